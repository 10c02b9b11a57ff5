//! Instructions that are built by hand, which no text can stand for.

use crate::{
    DecodeError, DepCtr, DppCtrl, Form, Inst, Opcode, Operand, Processor, Property, Reg, Role, Target, Waitcnt, decode,
    encode,
};

fn target(name: &str) -> Target {
    name.parse().unwrap()
}

fn text(inst: &Inst, name: &str) -> String {
    encode(inst, target(name)).map_or_else(|error| error.to_string(), |_| inst.display(target(name)).to_string())
}

#[test]
fn a_negative_64_bit_integer_is_never_left_to_a_literal() {
    let load = |value: i64| Inst::new(Opcode::SMovB64).with(Role::Sdst, Reg::sgprs(0, 2)).with(Role::Src0, value);
    assert_eq!(text(&load(-16), "gfx900"), "s_mov_b64 s[0:1], -16");
    assert_eq!(text(&load(0x7fff_ffff), "gfx900"), "s_mov_b64 s[0:1], 0x7fffffff");
    for value in [-100, 0x8000_0000, 1 << 32] {
        assert_eq!(encode(&load(value), target("gfx900")).unwrap_err().role(), Some(Role::Src0));
    }
}

#[test]
fn an_atomic_with_a_destination_asks_for_its_result() {
    let add = Inst::new(Opcode::GlobalAtomicAdd).with(Role::Vaddr, Reg::vgprs(2, 2)).with(Role::Vdata, Reg::v(1));
    assert_eq!(text(&add, "gfx900"), "global_atomic_add v[2:3], v1, off");
    let add = add.with(Role::Vdst, Reg::v(0));
    assert_eq!(text(&add, "gfx900"), "global_atomic_add v0, v[2:3], v1, off glc");
    assert_eq!(text(&add, "gfx942"), "global_atomic_add v0, v[2:3], v1, off sc0");
    assert_eq!(text(&add, "gfx1200"), "global_atomic_add_u32 v0, v[2:3], v1, off th:TH_ATOMIC_RETURN");
}

#[test]
fn nothing_is_dropped_or_cut() {
    let read = Inst::new(Opcode::DsReadB32).with(Role::Vdst, Reg::v(0)).with(Role::Vaddr, Reg::v(1));
    for (role, value) in [(Role::Offset, 1_i64 << 32), (Role::Offset, -1), (Role::Glc, 1), (Role::Src0, 0)] {
        assert_eq!(encode(&read.with(role, value), target("gfx900")).unwrap_err().role(), Some(role));
    }
}

#[test]
fn packed_constants_have_llvms_meaning() {
    let wait = |name| Waitcnt { vm: Some(20), exp: None, lgkm: Some(0) }.pack(target(name).processor);
    assert_eq!(["gfx803", "gfx900", "gfx1100"].map(wait), [0x007e, 0x4074, 0x5007]);
    assert_eq!(DepCtr { va_vdst: Some(0), ..DepCtr::default() }.pack(), 0x0f9f);
    let shift = Inst::new(Opcode::VMovB32).in_form(Form::Dpp16).with(Role::Vdst, Reg::v(0)).with(Role::Src0, Reg::v(1));
    let with = |control: DppCtrl| shift.with(Role::DppCtrl, control);
    assert_eq!(text(&with(DppCtrl::RowShr(2)), "gfx900"), "v_mov_b32_dpp v0, v1 row_shr:2 row_mask:0xf bank_mask:0xf");
    assert!(encode(&with(DppCtrl::RowShr(16)), target("gfx900")).is_err());
    assert!((0..512).all(|bits| DppCtrl::unpack(bits).is_none_or(|control| control.pack() == bits)));
}

#[test]
fn a_missing_literal_is_a_truncation() {
    let bytes = [0xff, 0x02, 0x00, 0x7e, 0x00, 0x00, 0x40, 0x40];
    assert_eq!(decode(&bytes, target("gfx900")).unwrap().inst.get(Role::Src0), Some(Operand::from(3.0_f32)));
    assert!((0..bytes.len()).all(|length| decode(&bytes[..length], target("gfx900")) == Err(DecodeError::Truncated)));
}

#[test]
fn the_decoders_own_check_agrees_with_encoding_again() {
    let (mut rng, mut decoded, mut verdicts) = (fastrand::Rng::with_seed(5), crate::Decoded::blank(), [0; 2]);
    for encoding in crate::Encoding::all() {
        let processors: Vec<_> = encoding.processors().collect();
        let target = Target::new(processors[rng.usize(..processors.len())]);
        for sparse in [u128::MAX, rng.u128(..), rng.u128(..) & rng.u128(..)] {
            let operands = rng.u128(..) & sparse & !(encoding.fixed_mask() | encoding.ignored_mask());
            let bytes = [encoding.bits() | operands, rng.u128(..)].map(u128::to_le_bytes).concat();
            let Ok(is_exact) = super::decode_exactly(&mut decoded, &bytes, target) else { continue };
            let again = encode(&decoded.inst, target).is_ok_and(|code| code.is(&bytes[..decoded.size]));
            assert_eq!(is_exact, again, "{:?} on {target}", decoded.inst);
            verdicts[usize::from(is_exact)] += 1;
        }
    }
    assert!(verdicts.iter().all(|&count| count > 5000), "{verdicts:?}");
}

#[test]
fn a_register_that_an_operand_surely_holds_passes_the_closer_look() {
    let mut seen = std::collections::HashSet::new();
    let target = |name| target(name).with_wave(crate::WaveSize::Wave64).unwrap_or(target(name));
    for info in
        crate::Encoding::all().flat_map(crate::Encoding::operands).filter(|&it| seen.insert(std::ptr::from_ref(it)))
    {
        for target in ["gfx600", "gfx90a", "gfx1100", "gfx1250"].map(target) {
            for code in (0..512).filter(|code| !(8..96).contains(&(code % 128))) {
                let Some(register) = info.usual_at(code, target.wave, target.processor.usual_widths()) else {
                    continue;
                };
                assert_eq!(super::pack::register_code(info, register.reg(), target), Ok(code), "{info:?}");
                assert_eq!(code & !info.covered, info.implied, "{info:?}");
            }
        }
    }
}

#[test]
fn the_order_in_which_operands_are_set_means_nothing() {
    use std::hash::BuildHasher;
    let one = Inst::new(Opcode::VMovB32).with(Role::Vdst, Reg::v(0)).with(Role::Src0, 1_i64 << 40);
    let mut other = Inst::new(Opcode::VMovB32).with(Role::Src1, 1_i64 << 41).with(Role::Src0, 1_i64 << 40);
    assert_ne!(one, other);
    other.set(Role::Vdst, Reg::v(0));
    other.remove(Role::Src1);
    let hasher = std::hash::RandomState::new();
    assert_eq!((one, hasher.hash_one(one)), (other, hasher.hash_one(other)));
}

#[test]
fn a_load_into_registers_is_no_store_and_a_store_is_one() {
    let is_named = |opcode: &Opcode, verb: &str| opcode.name().split('_').skip(1).take(2).any(|word| word == verb);
    let loads = Opcode::all().filter(|opcode| is_named(opcode, "load") && !opcode.name().contains("lds"));
    assert_eq!(loads.filter(|opcode| opcode.is(Property::MayStore)).collect::<Vec<_>>(), []);
    let samples = Opcode::all().filter(|opcode| opcode.is(Property::Sampler));
    assert_eq!(samples.filter(|opcode| opcode.is(Property::MayStore)).collect::<Vec<_>>(), []);
    let stores = Opcode::all().filter(|opcode| is_named(opcode, "store"));
    assert_eq!(stores.filter(|opcode| !opcode.is(Property::MayStore)).collect::<Vec<_>>(), []);
}

#[test]
fn the_text_of_any_instruction_gives_its_bytes_and_no_part_of_it_panics() {
    let mut rng = fastrand::Rng::with_seed(4);
    for target in Processor::all().map(Target::new) {
        for _ in 0..150 {
            let bytes: Vec<u8> = (0..20).map(|index| rng.u8(..) & if index < 4 { 0xff } else { rng.u8(..) }).collect();
            let Ok(decoded) = decode(&bytes, target) else { continue };
            let Ok(code) = encode(&decoded.inst, target) else { continue };
            let text = decoded.inst.display(target).to_string();
            assert_eq!(crate::parse(&text, target).map(|inst| encode(&inst, target)), Ok(Ok(code)), "{text}");
            // Looking for the closest mnemonic is slow, so only the operands are damaged.
            let Some(operands) = text.find(' ') else { continue };
            let (head, tail) = text.split_at(rng.usize(operands + 1..text.len()));
            for damaged in [head.to_owned(), format!("{head}é{tail}"), format!("{head}\0[{tail}")] {
                let span = crate::parse(&damaged, target).err().map(|error| error.span);
                assert!(span.is_none_or(|span| damaged.get(span).is_some()), "{damaged}");
            }
        }
    }
}
