use opsmith_spirv::*;

/// A compute shader whose body is what `body` adds.
fn shader(version: Version, body: impl FnOnce(&mut Builder)) -> Builder {
    let mut b = Builder::new(version);
    let void = b.type_void();
    let signature = b.type_function(void, &[]);
    let main = b.function(void, FunctionControl::None, signature);
    b.label();
    body(&mut b);
    b.r#return();
    b.function_end();
    b.entry_point(ExecutionModel::GLCompute, main, "main", &[]);
    b.execution_mode(main, ExecutionMode::local_size(1, 1, 1));
    b.memory_model(AddressingModel::Logical, MemoryModel::GLSL450);
    b
}

fn args_of(builder: Builder, op: Op) -> Vec<Vec<u32>> {
    let words = builder.finish().unwrap();
    let module = Module::parse(&words).unwrap();
    module.instructions().filter(|found| found.op() == op).map(|found| found.args().to_vec()).collect()
}

#[test]
fn types_and_constants_are_made_once() {
    let mut b = Builder::new(Version::V1_0);
    let uint = b.type_int(32, 0);
    assert_eq!(b.type_int(32, 0), uint);
    assert_ne!(b.type_int(32, 1), uint);
    let four = b.constant(uint, 4);
    assert_eq!(b.constant(uint, 4), four);
    assert_ne!(b.spec_constant(uint, 4), b.spec_constant(uint, 4));
    assert_ne!(b.type_struct(&[uint]), b.type_struct(&[uint]));
    let strided = b.distinct().type_array(uint, four);
    assert_ne!(b.type_array(uint, four), strided);
}

#[test]
fn a_narrow_constant_is_extended_by_its_signedness() {
    let mut b = Builder::new(Version::V1_0);
    let (short, ushort, half, long) = (b.type_int(16, 1), b.type_int(16, 0), b.type_float(16), b.type_int(64, 1));
    b.constant(short, 65236);
    b.constant(ushort, -300_i64 as u64);
    b.constant(half, 0xc000);
    b.constant(long, -2_i64 as u64);
    assert_eq!(args_of(b, Op::Constant), [vec![0xffff_fed4], vec![0xfed4], vec![0xc000], vec![0xffff_fffe, u32::MAX]]);
}

#[test]
fn a_case_is_as_wide_as_its_selector() {
    let b = shader(Version::V1_0, |b| {
        let ulong = b.type_int(64, 0);
        let selector = b.undef(ulong);
        b.switch(selector, Id(20), &[(0x1_0000_0002, Id(21))]);
    });
    let words = b.finish().unwrap();
    let module = Module::parse(&words).unwrap();
    let switch = module.instructions().find(|found| found.op() == Op::Switch).unwrap();
    assert_eq!((switch.words().len(), switch.args_from(2)), (6, &[2, 1, 21][..]));
    let Decoded::Switch { target, .. } = module.decode(switch) else { panic!() };
    assert_eq!(target.iter().map(|(case, label)| (case.bits(), label)).collect::<Vec<_>>(), [(0x1_0000_0002, Id(21))]);
}

#[test]
fn parameters_of_a_mask_follow_its_lowest_bit_first() {
    let b = shader(Version::V1_0, |b| {
        let operands = ImageOperands::const_offset(Id(33)) | ImageOperands::grad(Id(31), Id(32));
        b.image_sample_explicit_lod(Id(1), Id(20), Id(21), operands);
    });
    let words = b.finish().unwrap();
    let module = Module::parse(&words).unwrap();
    let sample = module.instructions().find(|found| found.op() == Op::ImageSampleExplicitLod).unwrap();
    assert_eq!(sample.args(), [20, 21, 0xc, 31, 32, 33]);
    let Decoded::ImageSampleExplicitLod { image_operands, .. } = module.decode(sample) else { panic!() };
    assert_eq!(image_operands.parameters_of(ImageOperands::ConstOffset), Some(&[33][..]));
    assert_eq!(image_operands.parameters_of(ImageOperands::Lod), None);
}

#[test]
fn needs_are_declared_for_the_target() {
    let build = |target: &Target| {
        let mut b = shader(target.version(), |b| {
            let (half, float) = (b.type_float(16), b.type_float(32));
            let pointer = b.type_pointer(StorageClass::StorageBuffer, half);
            let variable = b.variable(pointer, StorageClass::StorageBuffer);
            let loaded = b.load(half, variable);
            b.f_convert(float, loaded);
        });
        b.declare_needs(target).map(|()| (args_of(b.clone(), Op::Capability).concat(), args_of(b, Op::Extension).len()))
    };
    let capabilities = vec![Capability::Shader.0, Capability::StorageBuffer16BitAccess.0];
    assert_eq!(build(&Target::parse("vulkan1.1").unwrap()), Ok((capabilities.clone(), 0)));
    let old = Target::parse("vulkan1.0").unwrap();
    assert_eq!(build(&old.clone().with_extensions("khr").unwrap()), Ok((capabilities, 2)));
    let refusal = build(&old).unwrap_err().to_string();
    assert!(refusal.contains("SPIR-V 1.3") && refusal.contains("SPV_KHR_16bit_storage"), "{refusal}");
}

#[test]
fn a_copy_of_each_instruction_is_the_same_module() {
    let text = "OpCapability Shader %set = OpExtInstImport \"NonSemantic.Notes\" OpMemoryModel Logical GLSL450 \
        OpEntryPoint Vertex %main \"main\" %void = OpTypeVoid %long = OpTypeInt 64 1 %two = OpConstant %long 2 \
        %same = OpConstant %long 2 %pair = OpTypeArray %long %two %pointer = OpTypePointer Function %pair \
        %type = OpTypeFunction %void %main = OpFunction %void None %type %start = OpLabel \
        %local = OpVariable %pointer Function OpReturn OpFunctionEnd %note = OpExtInst %void %set 1 %main";
    let words = assemble(text, &AssembleOptions::default()).unwrap();
    let module = Module::parse(&words).unwrap();
    let mut b = Builder::replacing(&module);
    module.instructions().for_each(|instruction| b.copy(instruction));
    let long = b.type_int(64, 1);
    assert_eq!((long, b.constant(long, 2)), (Id(4), Id(5)));
    assert_eq!(b.finish().unwrap(), words);
}
