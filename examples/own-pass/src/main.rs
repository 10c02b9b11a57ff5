//! Builds a kernel, makes its additions saturate with a pass of its own, and compiles and runs it before and after.

use opsmith::ir::{self, Access, AddressSpace, Attribute, Builder, Builtin, Function, Op, Type};
use opsmith::job::{Arg, ArgKind, Job};

/// `numbers[id] += 100`, on bytes.
fn build() -> ir::Module {
    let (mut module, mut function) = (ir::Module::default(), Function::default());
    let pointer = module.pool.pointer(AddressSpace::Global);
    let bytes = module.pool.array(Type::I8, 4, Some(1));
    let hundred = module.pool.scalar(Type::I8, 100);
    let numbers = function.add_parameter(Function::BODY, pointer);

    let mut builder = Builder::new(&mut module.pool, &mut function);
    let id = builder.builtin(Builtin::LocalId, 0);
    let place = builder.value(Op::Chain, Attribute::Type(bytes), pointer, &[numbers, id]);
    let old = builder.load(Access::of(Type::I8), place);
    let new = builder.op(Op::Iadd, &[old, hundred]);
    builder.store(Access::of(Type::I8), place, new);
    builder.inst(Op::Return, Attribute::None, &[]);

    let function = module.functions.push(function);
    module.entry_points.push(ir::EntryPoint::new("brighten", function, ir::Stage::Kernel));
    module
}

/// The pass: every sum of bytes stops at 255.
fn saturate(module: &mut ir::Module) {
    for function in module.functions.values_mut() {
        let mut sums = Vec::new();
        function.walk(Function::BODY, &mut |inst| {
            if function[inst].op == Op::Iadd && function.type_of(&module.pool, function.result(inst)) == Type::I8 {
                sums.push(inst);
            }
        });
        for sum in sums {
            function[sum].op = Op::UaddSat;
        }
    }
}

fn run(ir: ir::Module) -> opsmith::Result<Vec<u8>> {
    // `from_ir` verifies what it is given, so a mistake in a pass is an error here and no wrong binary.
    let code = opsmith::Module::from_ir("brighten", ir)?.compile(&"gfx1100".parse()?, &Default::default())?;
    let mut job = Job::new([1, 1, 1]);
    job.group_size = Some([4, 1, 1]);
    job.args.push(Arg::new(ArgKind::Buffer(None), [0, 100, 200, 250]));
    Ok(opsmith::simulate(&code.bytes, &job, &Default::default())?.buffers[&0].clone())
}

fn main() -> opsmith::Result<()> {
    let mut module = build();
    let wrapped = run(module.clone())?;
    saturate(&mut module);
    print!("{}", ir::text::print(&module));
    let saturated = run(module)?;
    println!("before the pass: {wrapped:?}\nafter it: {saturated:?}");
    assert_eq!((wrapped, saturated), (vec![100, 200, 44, 94], vec![100, 200, 255, 255]));
    Ok(())
}

#[test]
fn runs() -> opsmith::Result<()> {
    main()
}
