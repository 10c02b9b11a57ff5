//! What a runtime does: it reads a shader once, compiles it for several targets and constants at a time, and lays out a
//! kernel's arguments from the reflection alone. The simulator stands in for the GPU.
//!
//! Run it with `cargo run --example runtime`.

use opsmith::job::{Arg, ArgKind, Job, Number, Slot};
use opsmith::{ArgumentKind, CompileOptions, Compiled, Module, ReadOptions, Source};

const SHADER: &str = "
#version 450
layout(local_size_x = 4) in;
layout(constant_id = 0) const uint FACTOR = 1;
layout(set = 0, binding = 0) buffer Numbers { uint numbers[]; };
layout(push_constant) uniform Offset { uint offset; };
void main() {
    uint index = gl_GlobalInvocationID.x;
    if (index < numbers.length()) numbers[index] = index * FACTOR + offset + gl_NumWorkGroups.x;
}";

/// Where the buffer would be on a GPU.
const ADDRESS: u64 = 0x7f00_0000_0000;

fn compile(module: &Module, target: &str, factor: i128) -> opsmith::Result<Compiled> {
    let mut options = CompileOptions::default();
    options.constants.push((0, Number::Int(factor)));
    module.compile(&target.parse()?, &options)
}

fn main() -> opsmith::Result<()> {
    let module = Module::read(&Source::new("ramp.comp", SHADER), &ReadOptions::default())?;
    let (spirv, code) = std::thread::scope(|scope| {
        let spirv = scope.spawn(|| compile(&module, "vulkan1.3", 2));
        (spirv.join().expect("compiling does not panic"), compile(&module, "gfx1100", 10))
    });
    println!("SPIR-V: {} bytes", spirv?.bytes.len());

    let code = code?;
    let kernel = &code.entry_points[0];
    println!("{}: workgroups of {:?}, {:?}", kernel.name, kernel.group_size, kernel.resources);
    // This is the block that HIP's or HSA's dispatch takes.
    let mut block = Vec::new();
    for argument in &kernel.arguments {
        let value: u64 = match (argument.kind, argument.name.as_deref()) {
            (_, Some("set0_binding0")) => ADDRESS,
            (_, Some("set0_binding0_size")) => 16,
            (_, Some("push_constants")) => 5,
            (
                ArgumentKind::HiddenBlockCountX | ArgumentKind::HiddenBlockCountY | ArgumentKind::HiddenBlockCountZ,
                _,
            ) => 1,
            (kind, _) if kind.is_hidden() => 0,
            (_, name) => panic!("nothing is bound to {name:?}"),
        };
        println!("  {:3}: {} = {value:#x}", argument.offset, argument.name.as_deref().unwrap_or(argument.kind.name()));
        block.resize(argument.offset as usize, 0);
        block.extend(value.to_le_bytes().into_iter().take(argument.size as usize));
    }
    println!("arguments: {block:02x?}");

    let mut job = Job::new([1, 1, 1]);
    job.args.push(Arg::new(ArgKind::Buffer(Some(Slot { set: 0, binding: 0, element: None })), [0; 16]));
    job.args.push(Arg::new(ArgKind::PushConstants, 5u32.to_le_bytes()));
    let outcome = opsmith::simulate(&code.bytes, &job, &Default::default())?;
    let numbers: Vec<_> = outcome.buffers[&0].as_chunks().0.iter().map(|bytes| u32::from_le_bytes(*bytes)).collect();
    println!("numbers: {numbers:?}");
    assert_eq!(numbers, [6, 16, 26, 36]);
    Ok(())
}

#[test]
fn runs() -> opsmith::Result<()> {
    main()
}
