//! Comparisons. There are hundreds, and their names say all: `v_cmpx_nlt_f16`, `s_cmpk_lg_u32`.

use std::cmp::Ordering;

use opsmith_isa::{Inst, Role};

use super::{Behaviour, Lane, Type};

// A condition is the set of relations for which it holds.
const LESS: u32 = 1;
const EQUAL: u32 = 2;
const GREATER: u32 = 4;
const UNORDERED: u32 = 8;
const ALWAYS: u32 = 15;

pub(super) fn behaviour(inst: &Inst, mut base: Behaviour) -> Option<Behaviour> {
    let mut words = inst.opcode.name().split('_').skip(1);
    match words.next()? {
        "cmp" | "cmpx" | "cmps" | "cmpsx" => {}
        "cmpk" => base = base.on(&[Role::Src0, Role::Simm16]),
        _ => return None,
    }
    Some(match (words.next()?, base.function.result) {
        ("class", ty) => base.source(1, if ty.bits() == 16 { Type::U16 } else { Type::U32 }).flags(class),
        (name, Type::Float(_)) => base.variant(condition(name)?).flags(|l| holds(l, l.x().partial_cmp(&l.y()))),
        (name, _) => base.variant(condition(name)?).flags(|l| holds(l, Some(l.i().cmp(&l.j())))),
    })
}

fn condition(name: &str) -> Option<u32> {
    Some(match name {
        "f" => 0,
        "lt" => LESS,
        "eq" => EQUAL,
        "le" => LESS | EQUAL,
        "gt" => GREATER,
        "lg" | "ne" => LESS | GREATER,
        "ge" => GREATER | EQUAL,
        "o" => ALWAYS ^ UNORDERED,
        "u" => UNORDERED,
        "t" | "tru" => ALWAYS,
        _ => ALWAYS ^ condition(name.strip_prefix('n')?)?,
    })
}

fn holds(l: &mut Lane, relation: Option<Ordering>) -> u64 {
    let relation = match relation {
        Some(Ordering::Less) => LESS,
        Some(Ordering::Equal) => EQUAL,
        Some(Ordering::Greater) => GREATER,
        None => UNORDERED,
    };
    l.condition(l.function.variant & relation != 0)
}

/// The mask's bits: the two NaNs, then from minus infinity through the zeros to plus infinity.
fn class(l: &mut Lane) -> u64 {
    let format = l.format();
    let magnitude = l.a & (format.sign() - 1);
    let size =
        [0, (1 << format.fraction_bits()) - 1, format.infinity() - 1].iter().filter(|&&top| magnitude > top).count();
    let bit = match l.a & format.sign() {
        _ if magnitude > format.infinity() => (magnitude >> (format.fraction_bits() - 1) & 1) as usize,
        0 => 6 + size,
        _ => 5 - size,
    };
    l.condition(l.b >> bit & 1 != 0)
}
