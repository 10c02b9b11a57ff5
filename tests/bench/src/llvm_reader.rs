//! The LLVM IR reader's speed, and how the structurizer's cost grows.

use std::fmt::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use opsmith_harness::{Context, measure};

const BLOCKS: usize = 10_000;

/// The shortest of some readings: parsing, structurizing and translating, without the verifier.
fn time(texts: &[String], runs: usize) -> Result<Duration> {
    let mut shortest = Duration::MAX;
    for _ in 0..runs {
        let start = Instant::now();
        for text in texts {
            std::hint::black_box(opsmith_from_llvm::read(text, &Default::default())?);
        }
        shortest = shortest.min(start.elapsed());
    }
    Ok(shortest)
}

pub(crate) fn speed(context: &Context) -> Result<()> {
    let mut texts = Vec::new();
    for entry in std::fs::read_dir(context.shared("bench/llvm")?)? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "ll") {
            texts.push(std::fs::read_to_string(path)?);
        }
    }
    let (bytes, time) = (texts.iter().map(String::len).sum::<usize>(), time(&texts, 50)?);
    let speed = bytes as f64 / 1e6 / time.as_secs_f64();
    println!("{} modules, {bytes} bytes: {time:.2?}, {speed:.0} MB/s", texts.len());
    ensure!(speed >= 50.0, "the reader should take at least 50 MB/s");
    Ok(())
}

/// Each shape gives the two successors of a block in a chain of `count`.
type Shape = fn(usize, usize) -> [usize; 2];

const SHAPES: [(&str, Shape); 4] = [
    ("ifs", |block, _| [block + 1, block + 2 - block % 2]),
    ("early exits", |block, count| [block + 1, count]),
    ("nested loops", |block, _| [block + 1, if block % 8 >= 4 { block / 8 * 8 + 7 - block % 8 } else { block + 1 }]),
    ("two-entry loops", |block, _| [block + 1, [block + 2, block + 1, block.saturating_sub(1), block + 1][block % 4]]),
];

fn kernel(shape: Shape, count: usize) -> String {
    let mut text = "define spir_kernel void @k(ptr addrspace(1) %p) {\n  br label %b0\n".to_owned();
    for block in 0..count {
        let [first, second] = shape(block, count).map(|to| to.min(count));
        _ = writeln!(text, "b{block}:\n  %x{block} = load volatile i32, ptr addrspace(1) %p");
        _ = writeln!(
            text,
            "  %c{block} = icmp eq i32 %x{block}, 0\n  br i1 %c{block}, label %b{first}, label %b{second}"
        );
    }
    format!("{text}b{count}:\n  ret void\n}}\n")
}

pub(crate) fn growth(context: &Context) -> Result<()> {
    // Each size gets a new process. In one process the smaller would reuse its memory, and only the larger pay for new pages.
    let cost = |shape, count| {
        let path = context.scratch("kernel.ll");
        std::fs::write(&path, kernel(shape, count))?;
        measure(context.opsmith()?.arg("validate").arg(&path), 7)
    };
    let (mut worst, start_up) = (0f64, cost(SHAPES[0].1, 1)?.time);
    for (name, shape) in SHAPES {
        let costs = [cost(shape, BLOCKS)?, cost(shape, 10 * BLOCKS)?];
        let costs = costs.map(|it| (it.time.saturating_sub(start_up).as_secs_f64() * 1e3, it.megabytes));
        let [(small_ms, small_mb), (ms, mb)] = costs;
        let ratios = [ms / small_ms, mb / small_mb];
        println!(
            "{name:16} {small_ms:6.1} -> {ms:6.1} ms ({:4.1}x)  {small_mb:4.0} -> {mb:4.0} MB ({:4.1}x)",
            ratios[0], ratios[1]
        );
        worst = ratios.into_iter().fold(worst, f64::max);
    }
    ensure!(worst < 15.0, "ten times the blocks should cost under 15 times the time and memory");
    Ok(())
}
