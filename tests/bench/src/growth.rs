//! What ten times the shader costs the whole compiler, in time and in memory.

use anyhow::{Context as _, Result, ensure};
use opsmith_harness::{Context, measure, output};
use serde_json::Value;

const RUNS: usize = 5;

/// A name, the smaller size, and what makes the functions and the body of `main` at a size.
type Shape = (&'static str, usize, fn(usize) -> [String; 2]);

fn each(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|index| line(index) + "\n").collect()
}

const SHAPES: [Shape; 7] = [
    ("long block", 2000, |count| {
        [String::new(), each(count, |n| format!("x = x * data[id + {n}u] + {n}u; data[id * {n}u] = x ^ id;"))]
    }),
    ("many branches", 1000, |count| {
        [
            String::new(),
            each(count, |n| format!("if (x > {n}u) {{ data[id + {n}u] = x; x += data[x]; }} else x ^= {n}u;")),
        ]
    }),
    ("many exits", 1000, |count| [String::new(), each(count, |n| format!("x += data[x]; if (x == {n}u) return;"))]),
    ("many loops", 500, |count| {
        [String::new(), each(count, |n| format!("for (uint i = id; i < data[{n}]; i++) x += data[i];"))]
    }),
    ("deep loops", 40, |count| {
        let open = each(count, |n| format!("for (uint i{n} = id; i{n} < data[{n}]; i{n}++) {{ x += data[i{n}];"));
        [String::new(), open + &each(count, |n| format!("data[x] = {n}u; }}"))]
    }),
    ("many live values", 500, |count| {
        let loads = each(count, |n| format!("uint v{n} = data[id * {n}u];"));
        [String::new(), loads + "data[x] = 0u;\n" + &each(count, |n| format!("x = x * v{} + v{n};", count - 1 - n))]
    }),
    ("many functions", 500, |count| {
        let function =
            |n| format!("uint f{n}(uint y) {{ if (y == {n}u) return data[y]; data[y] = {n}u; return y * 3u; }}");
        [each(count, function), each(count, |n| format!("x = f{n}(x);"))]
    }),
];

/// The least `compile_ms` for a module, and the memory of the whole process.
fn cost(context: &Context, target: &str) -> Result<[f64; 2]> {
    let mut command = context.opsmith()?;
    command.arg("compile").arg(context.scratch("shader.spv")).args(["--target", target, "--stats", "json", "-o"]);
    command.arg(context.scratch("out"));
    let mut least = f64::MAX;
    for _ in 0..RUNS {
        let stats: Value = serde_json::from_slice(&output(&mut command)?)?;
        least = least.min(stats["compile_ms"].as_f64().context("no time")?);
    }
    Ok([least, measure(&mut command, 0)?.megabytes])
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let (mut worst, targets) = (0f64, [&context.target, "vulkan1.3"]);
    for (name, size, make) in SHAPES.into_iter().filter(|(name, ..)| context.selects(name)) {
        let mut costs = Vec::new();
        for [functions, body] in [size, 10 * size].map(make) {
            let head = "#version 450\nlayout(local_size_x = 64) in;\nlayout(binding = 0) buffer Data { uint data[]; };";
            let main = format!("void main() {{\nuint id = gl_GlobalInvocationID.x, x = id;\n{body}data[id] = x;\n}}");
            std::fs::write(context.scratch("shader.comp"), format!("{head}\n{functions}{main}\n"))?;
            let mut glslang = context.tool("glslang")?;
            output(glslang.arg("-V").arg(context.scratch("shader.comp")).arg("-o").arg(context.scratch("shader.spv")))?;
            costs.push([cost(context, targets[0])?, cost(context, targets[1])?]);
        }
        for (target, ([small_ms, small_mb], [ms, mb])) in targets.iter().zip(costs[0].into_iter().zip(costs[1])) {
            let [time, memory] = [ms / small_ms, mb / small_mb];
            print!("{name:<18}{target:<10}{small_ms:6.1} -> {ms:6.1} ms ({time:4.1}x)");
            println!("  {small_mb:4.0} -> {mb:4.0} MB ({memory:4.1}x)");
            worst = worst.max(time).max(memory);
        }
    }
    ensure!(worst < 15.0, "ten times the shader should cost under 15 times the time and memory");
    Ok(())
}
