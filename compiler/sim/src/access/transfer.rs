//! What a memory instruction moves, whatever its address space. The names are regular, so they are read, not listed.

use opsmith_isa::{Half, Opcode};

use crate::alu::{Compute, Format, Function, Lane, Rounding, Type, maximum_number, minimum_number};
use crate::value::ones;

#[derive(Debug, Clone, Copy)]
pub(super) enum Kind {
    Load {
        signed: bool,
    },
    Store,
    /// The lane's `a` is the old value, `b` the data and `c` the second data, such as the value to compare with.
    Atomic(Function),
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Transfer {
    pub kind: Kind,
    /// The bytes at each address.
    pub size: u32,
    /// The half of the data register, for a `d16` form.
    pub half: Option<Half>,
    /// For an LDS instruction with two addresses, the unit of its offsets in elements.
    pub pair_stride: Option<u32>,
    /// The value to compare with comes before the one to store.
    pub compares_first: bool,
}

impl Transfer {
    pub(super) fn of(opcode: Opcode) -> Option<Self> {
        let prefixes = ["s_buffer_", "s_", "ds_", "buffer_", "flat_", "global_", "scratch_"];
        let name = prefixes.iter().find_map(|prefix| opcode.name().strip_prefix(prefix))?;
        let (name, half) = match (name.strip_suffix("_d16"), name.strip_suffix("_d16_hi")) {
            (Some(name), _) => (name, Some(Half::Low)),
            (_, Some(name)) => (name, Some(Half::High)),
            _ => (name, None),
        };
        let (verb, object) = name.split_once('_')?;
        let (verb, pair_stride) = match (verb.strip_suffix("2st64"), verb.strip_suffix('2')) {
            (Some(verb), _) => (verb, Some(64)),
            (_, Some(verb)) => (verb, Some(1)),
            _ => (verb, None),
        };
        let (kind, ty) = match verb {
            "load" | "read" => {
                data_type(object).map(|ty| (Kind::Load { signed: matches!(ty, Type::Signed(_)) }, ty))?
            }
            "store" | "write" => (Kind::Store, data_type(object)?),
            "atomic" => atomic(object)?,
            _ if pair_stride.is_some() => atomic(&format!("{verb}_{object}"))?,
            _ => atomic(name)?,
        };
        Some(Self { kind, size: ty.bits() / 8, half, pair_stride, compares_first: verb == "cmpst" })
    }
}

fn data_type(word: &str) -> Option<Type> {
    Some(match word {
        "byte" | "ubyte" => Type::Unsigned(8),
        "sbyte" => Type::Signed(8),
        "short" | "ushort" => Type::U16,
        "sshort" => Type::I16,
        "dword" => Type::U32,
        _ => match word.strip_prefix("dwordx") {
            Some(count) => Type::Unsigned(32 * count.parse::<u32>().ok()?),
            None => Type::named(word)?,
        },
    })
}

/// Reads a name such as `smin_x2`, `fcmpswap` or `pk_add_rtn_f16`.
pub(super) fn atomic(name: &str) -> Option<(Kind, Type)> {
    let name = name.replace("_rtn", "");
    let (operation, ty) = match name.rsplit_once('_').and_then(|(operation, ty)| Some((operation, Type::named(ty)?))) {
        Some(typed) => typed,
        None => {
            let (operation, bits) = name.strip_suffix("_x2").map_or((name.as_str(), 32), |operation| (operation, 64));
            match operation {
                "smin" | "smax" => (&operation[1..], Type::Signed(bits)),
                "umin" | "umax" => (&operation[1..], Type::Unsigned(bits)),
                "fmin" | "fmax" | "fcmpswap" => (&operation[1..], Type::Float(Type::Unsigned(bits).format())),
                _ => (operation, Type::Unsigned(bits)),
            }
        }
    };
    let compute: Compute = match (operation, ty) {
        ("pk_add", Type::F16) => |l| add_pairs(l, Format::F16),
        ("pk_add", _) => |l| add_pairs(l, Format::Bf16),
        ("add", Type::Float(_)) => |l| l.format().fma([l.x(), 1.0, l.y()], 0, Rounding::NearestEven),
        ("min", Type::Float(_)) => |l| l.round(minimum_number(l, l.x(), l.y())),
        ("max", Type::Float(_)) => |l| l.round(maximum_number(l, l.x(), l.y())),
        ("cmpswap" | "cmpst" | "cmpstore", Type::Float(_)) => |l| if l.x() == l.z() { l.b } else { l.a },
        ("cmpswap" | "cmpst" | "cmpstore", _) => |l| if l.a == l.c { l.b } else { l.a },
        ("swap" | "wrxchg", _) => |l| l.b,
        ("add", _) => |l| l.a.wrapping_add(l.b),
        ("sub", _) => |l| l.a.wrapping_sub(l.b),
        ("rsub", _) => |l| l.b.wrapping_sub(l.a),
        ("csub" | "sub_clamp", _) => |l| l.a.saturating_sub(l.b),
        ("cond_sub", _) => |l| l.a.checked_sub(l.b).unwrap_or(l.a),
        ("wrap", _) => |l| l.a.checked_sub(l.b).unwrap_or(l.a + l.c),
        ("min", _) => |l| l.i().min(l.j()) as u64,
        ("max", _) => |l| l.i().max(l.j()) as u64,
        ("and", _) => |l| l.a & l.b,
        ("or", _) => |l| l.a | l.b,
        ("xor", _) => |l| l.a ^ l.b,
        ("mskor", _) => |l| l.a & !l.b | l.c,
        ("inc", _) => |l| if l.a >= l.b { 0 } else { l.a + 1 },
        ("dec", _) => |l| if l.a == 0 || l.a > l.b { l.b } else { l.a - 1 },
        _ => return None,
    };
    let ty = if operation == "pk_add" { Type::U32 } else { ty };
    let function = Function { compute, sources: [ty; 3], result: ty, clamp: false, output_scale: 0, variant: 0 };
    Some((Kind::Atomic(function), ty))
}

fn add_pairs(l: &Lane, format: Format) -> u64 {
    let half = |bits: u64, at: u32| format.decode(bits >> at & ones(16));
    [0, 16].iter().map(|&at| format.fma([half(l.a, at), 1.0, half(l.b, at)], 0, Rounding::NearestEven) << at).sum()
}
