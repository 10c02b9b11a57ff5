use opsmith_spirv::reflect::{DescriptorKind, Length, Scalar};
use opsmith_spirv::*;

#[test]
fn reflection_gives_what_a_host_binds() {
    let words = assemble(include_str!("shader.spvasm"), &AssembleOptions::default()).unwrap();
    let reflection = reflect(&Module::parse(&words).unwrap());
    let size = [Length::Specialized { id: 7, default: 64 }, Length::Fixed(1), Length::Fixed(1)];
    assert_eq!(reflection.entry_points[0].workgroup_size, Some(size));
    let [buffers] = &reflection.bindings[..] else { panic!() };
    assert_eq!((buffers.set, buffers.binding, buffers.kind), (1, 2, DescriptorKind::StorageBuffer));
    assert_eq!((buffers.count, buffers.readable, buffers.writable), (Some(Length::Fixed(1)), false, true));
    let [settings] = &reflection.push_constants[..] else { panic!() };
    assert_eq!((&*settings.type_name, settings.size), ("struct Settings", Some(16)));
    assert_eq!((&*settings.members[1].name, settings.members[1].offset), ("scale", Some(12)));
    assert_eq!((reflection.spec_constants[0].id, reflection.spec_constants[0].default), (7, Scalar::Signed(64)));
}

#[test]
fn an_explanation_has_the_syntax_the_rules_and_the_needs() {
    let text = explain("SDot", Some(&Target::parse("vulkan1.1").unwrap())).unwrap();
    for part in [
        "%result = OpSDot %type",
        "must be an integer scalar",
        "SPIR-V 1.6 or SPV_KHR_integer_dot_product",
        "does not have it",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(explain("GLSL.std.450.Sqrt", None).unwrap().starts_with("Sqrt: instruction 31 of GLSL.std.450"));
    assert!(explain("OpIAd", None).unwrap_err().message().ends_with("did you mean `OpIAdd`?"));
}
