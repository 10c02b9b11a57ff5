//! Tests of the library that files cannot express.

use std::fmt::Write;

use opsmith::job::{Arg, ArgKind, Job};
use opsmith::{CompileOptions, Language, Module, ReadOptions, Source};

const LANES: u32 = 8;
const FUEL: u32 = 40;

/// Blocks that mix their number into a hash and branch on it, each to any others, until the fuel runs out.
struct Maze {
    targets: Vec<Vec<usize>>,
}

impl Maze {
    fn new(seed: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let count = random.usize(2..12);
        // The block after the last is the way out. Most branches go forward, as in real code.
        let mut targets = |from: usize| {
            (0..random.usize(1..4))
                .map(|_| if random.u8(..4) == 0 { random.usize(..=count) } else { random.usize(from + 1..=count) })
                .collect()
        };
        Self { targets: (0..count).map(&mut targets).collect() }
    }

    fn walk(&self, mut hash: u32) -> u32 {
        let (mut block, mut steps) = (0, 0);
        while let Some(targets) = self.targets.get(block) {
            (hash, steps) = (hash.wrapping_mul(0x9e37_79b1).wrapping_add(block as u32), steps + 1);
            let has_run_out = steps >= FUEL && targets.iter().any(|to| *to <= block);
            block = if has_run_out { usize::MAX } else { targets[(hash >> 16) as usize % targets.len()] };
        }
        hash
    }

    fn llvm(&self) -> String {
        let exit = self.targets.len();
        let mut sources = vec![Vec::new(); exit + 1];
        sources[0].push(("entry".to_owned(), "%lane".to_owned(), "0".to_owned()));
        for (from, targets) in self.targets.iter().enumerate() {
            let way = |label: &str| (format!("{label}{from}"), format!("%h{from}"), format!("%s{from}"));
            targets.iter().for_each(|to| sources[*to].push(way("go")));
            sources[exit].extend(targets.iter().any(|to| *to <= from).then(|| way("b")));
        }
        let mut text = "define spir_kernel void @maze(ptr addrspace(1) %out) {\nentry:\n".to_owned();
        text += "%lane = call i32 @llvm.spv.thread.id.i32(i32 0)\nbr label %b0\n";
        for (block, sources) in sources.iter().enumerate() {
            let hashes: Vec<_> = sources.iter().map(|(label, hash, _)| format!("[{hash}, %{label}]")).collect();
            let steps: Vec<_> = sources.iter().map(|(label, _, steps)| format!("[{steps}, %{label}]")).collect();
            _ = writeln!(text, "b{block}:");
            for (name, ways) in [("hash", hashes), ("steps", steps)] {
                // With one way in, a copy makes the value leave its loop without a phi to carry it.
                let value = match &ways[..] {
                    [] => "add i32 0, 0".to_owned(),
                    [only] => format!("add i32 0, {}", only[1..].split(',').next().unwrap_or_default()),
                    _ => format!("phi i32 {}", ways.join(", ")),
                };
                _ = writeln!(text, "%{name}{block} = {value}");
            }
            let Some(targets) = self.targets.get(block) else { break };
            let (b, count) = (block, targets.len());
            _ = writeln!(text, "%m{b} = mul i32 %hash{b}, u0x9e3779b1\n%h{b} = add i32 %m{b}, {b}");
            _ = writeln!(text, "%s{b} = add i32 %steps{b}, 1\n%e{b} = icmp uge i32 %s{b}, {FUEL}");
            _ = match targets.iter().any(|to| *to <= block) {
                true => writeln!(text, "br i1 %e{b}, label %b{exit}, label %go{b}"),
                false => writeln!(text, "br label %go{b}"),
            };
            _ = writeln!(text, "go{b}:\n%t{b} = lshr i32 %h{b}, 16\n%w{b} = urem i32 %t{b}, {count}");
            _ = match targets[..] {
                [x, y, z] => writeln!(text, "switch i32 %w{b}, label %b{x} [i32 1, label %b{y} i32 2, label %b{z}]"),
                [x, y] => writeln!(text, "%c{b} = icmp eq i32 %w{b}, 0\nbr i1 %c{b}, label %b{x}, label %b{y}"),
                _ => writeln!(text, "br label %b{}", targets[0]),
            };
        }
        text += "%p = getelementptr i32, ptr addrspace(1) %out, i32 %lane\n";
        format!(
            "{text}store i32 %hash{exit}, ptr addrspace(1) %p\nret void\n}}\ndeclare i32 @llvm.spv.thread.id.i32(i32)"
        )
    }
}

fn read(name: &str, bytes: impl Into<Vec<u8>>) -> opsmith::Result<Module> {
    Module::read(&Source::new(name, bytes), &ReadOptions::default())
}

#[test]
fn any_control_flow_keeps_its_meaning() -> opsmith::Result<()> {
    let mut job = Job::new([1, 1, 1]);
    job.group_size = Some([LANES, 1, 1]);
    job.args = vec![Arg::new(ArgKind::Buffer(None), vec![0; 4 * LANES as usize])];
    for seed in 0..300 {
        let maze = Maze::new(seed);
        let expected: Vec<_> = (0..LANES).flat_map(|lane| maze.walk(lane).to_le_bytes()).collect();
        let module = read(&format!("maze-{seed}.ll"), maze.llvm())?;
        assert_eq!(module.run(&job, &Default::default())?.buffers[&0], expected, "seed {seed}");
        if seed % 5 == 0 {
            let spirv = module.compile(&"spirv64".parse()?, &CompileOptions::default())?.bytes;
            assert_eq!(read("maze.spv", spirv)?.run(&job, &Default::default())?.buffers[&0], expected, "seed {seed}");
            let code = module.compile(&"gfx1100".parse()?, &CompileOptions::default())?.bytes;
            assert_eq!(opsmith::simulate(&code, &job, &Default::default())?.buffers[&0], expected, "seed {seed}");
        }
    }
    Ok(())
}

#[test]
fn damaged_llvm_ir_is_read_or_refused() {
    let samples = [
        include_str!("../../tests/commands/llvm/old-syntax.ll"),
        include_str!("../../tests/commands/llvm/odd-widths.ll"),
        include_str!("../../tests/commands/llvm/amdgcn-dispatch.ll"),
        include_str!("../../tests/commands/llvm/copies.ll"),
        include_str!("../../tests/commands/llvm/two-entry-loop.ll"),
        include_str!("../../tests/commands/hlsl/constructors.ll"),
        include_str!("../../tests/commands/hlsl/counters-and-padding.ll"),
        include_str!("../../tests/commands/hlsl/typed-buffer.ll"),
        include_str!("../../tests/commands/inline-types/layout.ll"),
    ];
    let cut = |text: &'static str| {
        text.lines().filter(|line| !line.starts_with(';')).flat_map(|line| line.split(' ').chain(["\n"]))
    };
    let words: Vec<_> = samples.into_iter().flat_map(cut).collect();
    let rounds = std::env::var("ROUNDS").map_or(3000, |rounds| rounds.parse().expect("ROUNDS is a number"));
    let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
    for round in 0..rounds {
        let mut text: Vec<_> = cut(samples[round % samples.len()]).collect();
        let place = random.usize(..text.len());
        // A word that starts alike often still parses, and so reaches the translator.
        let is_alike = |word: &&&str| word.get(..1) == text[place].get(..1) || round % 4 == 0;
        let alike: Vec<_> = words.iter().filter(is_alike).collect();
        text[place] = alike[random.usize(..alike.len())];
        if let Err(error) = read("damaged.ll", text.join(" ")) {
            assert!(error.diagnostics().iter().all(|diagnostic| diagnostic.file.is_some()), "{error}");
            refused += 1;
        }
    }
    assert!(refused > rounds / 4 && refused < rounds);
}

#[test]
fn text_reads_alike_however_it_was_saved() -> opsmith::Result<()> {
    let samples = [
        ("größe.ll", include_str!("../../tests/commands/llvm/copies.ll")),
        #[cfg(feature = "glsl")]
        ("größe.frag", include_str!("../../tests/commands/glsl/es-100.frag")),
        #[cfg(feature = "wgsl")]
        ("größe.wgsl", include_str!("../../tests/commands/wgsl/overrides.wgsl")),
    ];
    for (name, text) in samples {
        let target = if name.ends_with(".ll") { "spirv64" } else { "vulkan1.3" }.parse()?;
        let compile =
            |bytes: Vec<u8>| Ok::<_, opsmith::Error>(read(name, bytes)?.compile(&target, &Default::default())?.bytes);
        let windows =
            format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n").replace("  ", "\t").replace("$ ", "é "));
        let utf16 = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
        let clean = compile(text.into())?;
        assert_eq!(compile(text.replace('\n', "\r").into())?, clean, "{name}");
        assert_eq!((compile(windows.into())?, compile(utf16)?), (clean.clone(), clean), "{name}");
    }
    Ok(())
}

#[test]
fn contents_tell_the_language_before_the_extension() {
    let language = |name: &str, bytes: &[u8]| Source::new(name, bytes).language().map_err(|error| error.to_string());
    assert_eq!(language("a.txt", b"/* licence */\n#version 450\n"), Ok(Language::Glsl));
    assert_eq!(language("a.s", b"; SPIR-V\nOpCapability Shader\n"), Ok(Language::SpirvAssembly));
    assert_eq!(language("a.ir", b"; ModuleID\nsource_filename = \"a\"\n"), Ok(Language::Llvm));
    assert_eq!(language("-", b"@compute @workgroup_size(1) fn main() {}"), Ok(Language::Wgsl));
    assert_eq!(language("a.wgsl", b"// Was [numthreads(8, 8, 1)]\n"), Ok(Language::Wgsl));
    for (bytes, remedy) in
        [(&b"BC\xc0\xde"[..], "llvm-dis a.ll"), (b"DXBC", "-emit-llvm"), (b"\x7fELF", "not for an AMD")]
    {
        assert!(language("a.ll", bytes).is_err_and(|message| message.contains(remedy)));
    }
}

#[test]
fn nesting_meets_a_limit() {
    let deep = format!("@a = global {}i32{} zeroinitializer", "[1 x ".repeat(10_000), "]".repeat(10_000));
    assert!(read("deep.ll", deep).is_err_and(|error| error.to_string().contains("at most 100 deep")));
}

#[cfg(feature = "glsl")]
#[test]
fn linked_stages_match_by_name() -> opsmith::Result<()> {
    use opsmith::ir::{AddressSpace, TypeData};
    let vertex = Source::new("a.vert", include_str!("../../tests/commands/glsl/fixed-function.vert"));
    let fragment = Source::new("a.frag", include_str!("../../tests/commands/glsl/fixed-function.frag"));
    let modules = Module::read_linked(&[&vertex, &fragment], &ReadOptions::default())?;
    let interface =
        |stage: usize, space| modules[stage].ir().globals.values().iter().filter(move |global| global.space == space);
    for input in interface(1, AddressSpace::Input) {
        let output = interface(0, AddressSpace::Output)
            .find(|output| output.name == input.name)
            .expect("an output of that name");
        assert!(!input.decorations.is_empty() && input.decorations == output.decorations, "{:?}", input.name);
    }
    assert_eq!(interface(1, AddressSpace::Input).count(), 5);
    let [first, second] = [0, 1].map(|stage| {
        let (block, pool) =
            (interface(stage, AddressSpace::Uniform).next().expect("a block of uniforms"), &modules[stage].ir().pool);
        let TypeData::Struct(id) = pool[block.ty] else { panic!("a block is a struct") };
        (
            block.binding,
            pool[id].members.iter().find(|member| member.name.as_deref() == Some("gain")).expect("gain").offset,
        )
    });
    assert_eq!(first, second);
    Ok(())
}
