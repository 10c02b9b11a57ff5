//! Code objects through the public API: the writer, occupancy, and input that is damaged or random.

use opsmith_isa::asm::{self, Options};
use opsmith_isa::object::{self, Argument, ArgumentKind, CodeObject, DataReference, Field, Input, Inputs, Kernel};
use opsmith_isa::occupancy::{self, Resources};
use opsmith_isa::{Processor, Target, WaveSize, dis, validate};

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn raw(target: Target) -> Options {
    let mut options = Options::from(target);
    options.raw = true;
    options
}

fn words(text: &str, target: Target) -> Vec<u32> {
    let bytes = asm::assemble(text, &raw(target)).unwrap().bytes;
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect()
}

/// A kernel with arguments, scratch and constants.
fn kernel(name: &str, target: Target) -> Kernel {
    let code = "s_getpc_b64 s[0:1]\ns_add_u32 s0, s0, 0x1000\ns_addc_u32 s1, s1, 0\nv_mov_b32 v8, s20\ns_endpgm";
    let mut kernel = Kernel::new(name, words(code, target));
    kernel.arguments.push(Argument::new(ArgumentKind::GlobalBuffer, 0, 8).named("out"));
    kernel.arguments.push(Argument::new(ArgumentKind::ByValue, 8, 4));
    (kernel.vgprs, kernel.sgprs, kernel.lds_bytes, kernel.scratch_bytes) = (9, 21, 512, 16);
    kernel.group_size = Some([8, 8, 1]);
    kernel.inputs = [Input::KernargSegmentPtr, Input::WorkgroupIdX].into_iter().collect();
    kernel.data = b"....here".to_vec();
    kernel.data_references.push(DataReference { pc: 1, low: 2, high: None, offset: 4 });
    kernel
}

#[test]
fn every_processor_gets_a_valid_object_that_lists_and_assembles_again() {
    for target in Processor::all().filter(|it| it.elf_machine().is_some()).map(Target::new) {
        let bytes = object::write(target, &[kernel("first", target), kernel("zweiter \"Kern\"", target)]).unwrap();
        assert_eq!(validate(&bytes), [], "{target}");
        let object = CodeObject::read(&bytes).unwrap();
        assert_eq!(object.target().processor, target.processor);
        assert_eq!(object.version(), Some(if target.processor.is_generic() { 6 } else { 5 }));
        for kernel in object.kernels() {
            let at = kernel.entry as usize;
            let distance = u32::from_le_bytes(object.image()[at + 8..at + 12].try_into().unwrap());
            assert_eq!(&object.image()[at + 4 + distance as usize..][..4], b"here", "{target}");
        }
        let listing = dis::disassemble(&bytes, &Default::default()).unwrap();
        let again = CodeObject::read(&asm::assemble(&listing, &Options::default()).unwrap().bytes).unwrap();
        let from = object.kernels()[0].descriptor_address as usize;
        assert!(again.image()[from..] == object.image()[from..], "{target}:\n{listing}");
        assert_eq!(again.metadata(), object.metadata());
    }
}

#[test]
fn registers_are_counted_in_granules_with_the_reserved_ones() {
    // 9 VGPRs and 21 SGPRs with VCC; the granule counts are those that llvm-mc gives.
    for (name, vgprs, sgprs, stated) in [
        ("gfx600", 2, 2, 23),
        ("gfx802", 2, 11, 23),
        ("gfx900", 2, 3, 25),
        ("gfx900:xnack-", 2, 2, 23),
        ("gfx942", 1, 3, 27),
        ("gfx1100", 1, 0, 23),
    ] {
        let object = CodeObject::read(&object::write(target(name), &[kernel("k", target(name))]).unwrap()).unwrap();
        let kernel = object.kernel("k").unwrap();
        let counts = [Field::GranulatedVgprCount, Field::GranulatedSgprCount].map(|field| kernel.descriptor.get(field));
        assert_eq!((counts, kernel.metadata.as_ref().unwrap().sgpr_count), ([vgprs, sgprs], stated), "{name}");
    }
}

#[test]
fn inputs_arrive_where_the_hardware_puts_them() {
    let inputs: Inputs = [Input::KernargSegmentPtr, Input::DispatchPtr, Input::WorkgroupIdY, Input::ScratchWaveOffset]
        .into_iter()
        .collect();
    let places = |target| {
        [Input::KernargSegmentPtr, Input::WorkgroupIdY, Input::ScratchWaveOffset]
            .map(|it| inputs.layout(target).sgpr(it))
    };
    assert_eq!(places(target("gfx900")), [Some(2), Some(4), Some(5)]);
    assert_eq!(places(target("gfx1100")), [Some(2), Some(15), None]);
    assert_eq!(places(target("gfx1100").with_wave(WaveSize::Wave64).unwrap()), [Some(2), Some(4), None]);
    assert_eq!(places(target("gfx1200")), [Some(2), None, None]);
}

#[test]
fn hidden_arguments_follow_the_explicit_ones() {
    let mut kernel = kernel("k", target("gfx1100"));
    assert_eq!(kernel.push_hidden(ArgumentKind::HiddenGroupSizeY), Some(16 + 14));
    assert_eq!(kernel.push_hidden(ArgumentKind::HiddenBlockCountX), Some(16));
    assert_eq!(kernel.push_hidden(ArgumentKind::HiddenBlockCountX), Some(16));
    assert_eq!(kernel.push_hidden(ArgumentKind::ByValue), None);
    assert_eq!(kernel.arguments.iter().map(|argument| argument.offset).collect::<Vec<_>>(), [0, 8, 16, 30]);
}

#[test]
fn a_kernel_beyond_a_limit_is_refused_with_it() {
    let refusal = |change: fn(&mut Kernel)| {
        let mut kernel = kernel("k", target("gfx600"));
        change(&mut kernel);
        object::write(target("gfx600"), &[kernel]).unwrap_err().to_string()
    };
    assert_eq!(refusal(|it| it.lds_bytes = 40_000), "kernel `k`: it needs 40000 bytes of LDS, and gfx600 allows 32768");
    assert_eq!(refusal(|it| it.agprs = 1), "kernel `k`: it needs 1 AGPRs, and gfx600 allows 0");
    assert!(refusal(|it| it.group_size = Some([1 << 16; 3])).contains("work-items in a workgroup"));
    assert!(refusal(|it| it.sgprs = 103).contains("the 102 that gfx600 has"));
}

#[test]
fn occupancy_is_the_tightest_of_its_limits() {
    let resources = |vgprs, sgprs, lds_bytes, group_size| {
        let mut it = Resources::default();
        (it.vgprs, it.sgprs, it.lds_bytes, it.group_size) = (vgprs, sgprs, lds_bytes, group_size);
        it
    };
    let waves = |name, vgprs, sgprs, lds_bytes, group_size| {
        occupancy::waves_per_simd(target(name), &resources(vgprs, sgprs, lds_bytes, group_size))
    };
    assert_eq!([24, 25, 64, 65, 129].map(|vgprs| waves("gfx900", vgprs, 16, 0, 64)), [10, 9, 4, 3, 1]);
    assert_eq!([96, 97, 256].map(|vgprs| waves("gfx1100", vgprs, 16, 0, 32)), [16, 12, 5]);
    assert_eq!(waves("gfx1102", 96, 16, 0, 32), 10);
    assert_eq!(waves("gfx600", 8, 72, 0, 64), 7);
    assert_eq!(waves("gfx900", 8, 16, 32768, 256), 2);
    assert_eq!(waves("gfx900", 65, 16, 0, 1024), 0);
    for target in Processor::all().map(Target::new) {
        for waves in 1..=occupancy::max_waves(target) {
            let fit = |vgprs| occupancy::waves_per_simd(target, &resources(vgprs, 0, 0, 0)) >= waves;
            let budget = occupancy::vgpr_budget(target, waves);
            assert!(
                fit(budget) && (budget == occupancy::limits(target).vgprs || !fit(budget + 1)),
                "{target}, {waves} waves"
            );
        }
    }
}

#[test]
fn random_words_come_back_unchanged() {
    for name in ["gfx600", "gfx700", "gfx803", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1200"] {
        let mut bytes = vec![0; 4 * 2000 + 3];
        fastrand::Rng::with_seed(4).fill(&mut bytes);
        let text = dis::disassemble_raw(&bytes, target(name), &Default::default());
        assert!(asm::assemble(&text, &raw(target(name))).unwrap().bytes == bytes, "{name}");
    }
}

/// Changes a few bytes of `bytes`, mostly to the values that break arithmetic.
fn damage(bytes: &[u8], random: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let (length, byte) =
            ([1, 1, 2, 8][random.usize(..4)], [0, 0xff, 0x80, random.u8(..), random.u8(..16)][random.usize(..5)]);
        bytes.iter_mut().skip(at).take(length).for_each(|old| *old = byte);
    }
    bytes
}

const SAMPLE: &str = r#"
.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.macro twice what:vararg
.rept 2
\what
.endr
.endm
.globl k, g
.type k,@function
k: s_getpc_b64 s[0:1]
s_add_u32 s0, s0, g@gotpcrel32@lo+4
s_addc_u32 s1, s1, g@gotpcrel32@hi+12
twice v_add_f32 v[1+1], -|v0|, 0.5 /* é */
.if (1f - k) || 'a'
.endif
1: s_cbranch_scc0 1b
s_endpgm
.size k, . - k
.rodata
.amdhsa_kernel k
.amdhsa_next_free_vgpr max(3, 4)
.amdhsa_next_free_sgpr 8
.end_amdhsa_kernel
.data
g: .quad k, g + 8
.asciz "a\n"
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels: []
.end_amdgpu_metadata
"#;

#[test]
fn damaged_objects_are_refused_or_read_but_never_crash() {
    let sound = asm::assemble(&SAMPLE.replace("1f - k", ". - k"), &Options::default()).unwrap().bytes;
    let mut relocatable = sound.clone();
    relocatable[16] = 1;
    let (mut random, mut refused) = (fastrand::Rng::with_seed(7), 0);
    let rounds = std::env::var("ROUNDS").map_or(3000, |rounds| rounds.parse().unwrap());
    for round in 0..rounds {
        let mut bytes = damage(if round % 4 == 0 { &relocatable } else { &sound }, &mut random);
        bytes.truncate(if round % 16 == 1 { random.usize(..bytes.len()) } else { bytes.len() });
        _ = dis::disassemble(&bytes, &Default::default());
        match CodeObject::read(&bytes) {
            Ok(object) => _ = (object.validate(), object.info().to_string(), object.load(u64::MAX)),
            Err(_) => refused += 1,
        }
    }
    assert!((rounds / 10..rounds * 9 / 10).contains(&refused), "{refused} were refused");
}

#[test]
fn damaged_text_is_refused_with_a_position_but_never_crashes() {
    let pieces: Vec<_> = SAMPLE
        .split_inclusive(|c: char| !c.is_alphanumeric())
        .chain(["é", "\\", "\"", "'", "-1", "/*", "\u{a0}"])
        .collect();
    let mut random = fastrand::Rng::with_seed(9);
    for _ in 0..std::env::var("ROUNDS").map_or(1500, |rounds| rounds.parse().unwrap()) {
        let mut changed = pieces[..pieces.len() - 7].to_vec();
        for _ in 0..random.usize(1..12) {
            let at = random.usize(..changed.len());
            changed[at] = if random.bool() {
                pieces[random.usize(..pieces.len())]
            } else {
                pieces[pieces.len() - 1 - random.usize(..7)]
            };
        }
        if let Err(errors) = asm::assemble(&changed.concat(), &Options::default()) {
            assert!(
                errors.0.iter().all(|error| error.position.text.get(error.position.span.clone()).is_some()),
                "{errors}"
            );
            assert!(errors.to_string().contains("error: "));
        }
    }
    for deep in ["(".repeat(100_000), "-".repeat(100_000), format!("x{}", "+x".repeat(100_000))] {
        let errors = asm::assemble(&format!(".long {deep}"), &raw(target("gfx900"))).unwrap_err();
        assert!(errors.to_string().contains("200"), "{errors}");
    }
}
