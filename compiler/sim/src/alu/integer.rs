//! Integer and bit operations.

use opsmith_isa::{Inst, Opcode, Role};

use super::{Behaviour, Lane, Shape, Type, pair};
use crate::value::{ones, signed};

pub(super) fn behaviour(inst: &Inst, b: Behaviour) -> Option<Behaviour> {
    moves(inst.opcode, b).or_else(|| arithmetic(inst, b)).or_else(|| bitwise(inst, b))
}

fn moves(opcode: Opcode, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    Some(match opcode {
        SMovB32 | SMovB64 | VMovB16 | VMovB32 | VMovB64 | VAccvgprMovB32 | VAccvgprReadB32 | VAccvgprWriteB32 => b,
        SMovkI32 => b.on(&[Role::Simm16]),
        VPkMovB32 => b.shaped(Shape::PackedMove),
        VSwapB16 | VSwapB32 => b.on(&[Role::Src0]).shaped(Shape::Swap),
        SCselectB32 | SCselectB64 => b.does(|l| if l.flag { l.a } else { l.b }),
        SCmovB32 | SCmovB64 => b.on(&[Role::Src0, Role::Sdst]).does(|l| if l.flag { l.a } else { l.b }),
        SCmovkI32 => b.on(&[Role::Simm16, Role::Sdst]).does(|l| if l.flag { l.a } else { l.b }),
        VCndmaskB16 | VCndmaskB32 => b.masked().does(|l| if l.flag { l.b } else { l.a }),
        SSextI32I8 | SSextI32I16 | VCvtI32I16 | VCvtU32U16 => b.does(|l| l.i() as u64),
        SPackLlB32B16 => b.takes(Type::U32).does(|l| pair(l.a, l.b)),
        SPackLhB32B16 => b.takes(Type::U32).does(|l| pair(l.a, l.b >> 16)),
        SPackHlB32B16 => b.takes(Type::U32).does(|l| pair(l.a >> 16, l.b)),
        SPackHhB32B16 => b.takes(Type::U32).does(|l| pair(l.a >> 16, l.b >> 16)),
        VPackB32F16 => b.does(|l| pair(l.a, l.b)),
        VCvtPkU16U32 => b.gives(Type::U32).does(|l| pair(Type::U16.saturate(l.i()), Type::U16.saturate(l.j()))),
        VCvtPkI16I32 => b.gives(Type::U32).does(|l| pair(Type::I16.saturate(l.i()), Type::I16.saturate(l.j()))),
        VSatPkU8I16 => b.takes(Type::U32).gives(Type::U16).does(|l| {
            let byte = |bits| Type::Unsigned(8).saturate(signed(bits, 16).into());
            byte(l.a) | byte(l.a >> 16) << 8
        }),
        VAshrPkI8I32 | VAshrPkU8I32 => {
            b.source(2, Type::U32).gives(Type::U16).variant((opcode == VAshrPkI8I32).into()).does(|l| {
                let byte = if l.function.variant == 1 { Type::Signed(8) } else { Type::Unsigned(8) };
                byte.saturate(l.i() >> (l.c & 31)) | byte.saturate(l.j() >> (l.c & 31)) << 8
            })
        }
        _ => return None,
    })
}

fn arithmetic(inst: &Inst, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    let words = b.takes(Type::U32).source(2, Type::U32).gives(Type::U32);
    Some(match inst.opcode {
        SAddU64 | VAddU16 | VAddI16 | VAddU32 | VAddI32 | VPkAddU16 | VPkAddI16 => b.does(|l| l.int(l.i() + l.j())),
        SSubU64 | VSubU16 | VSubI16 | VSubU32 | VSubI32 | VPkSubU16 | VPkSubI16 => b.does(|l| l.int(l.i() - l.j())),
        VSubrevU16 | VSubrevU32 => b.does(|l| l.int(l.j() - l.i())),
        SAddU32 | SAddI32 | VAddCoU32 => b.flags(|l| l.carrying(l.i() + l.j())),
        SAddkI32 => b.on(&[Role::Sdst, Role::Simm16]).flags(|l| l.carrying(l.i() + l.j())),
        SSubU32 | SSubI32 | VSubCoU32 => b.flags(|l| l.carrying(l.i() - l.j())),
        VSubrevCoU32 => b.flags(|l| l.carrying(l.j() - l.i())),
        SAddcU32 | VAddcU32 => b.masked().flags(|l| l.carrying(l.i() + l.j() + i128::from(l.flag))),
        SSubbU32 | VSubbU32 => b.masked().flags(|l| l.carrying(l.i() - l.j() - i128::from(l.flag))),
        VSubbrevU32 => b.masked().flags(|l| l.carrying(l.j() - l.i() - i128::from(l.flag))),
        SLshl1AddU32 => b.flags(|l| l.carrying(2 * l.i() + l.j())),
        SLshl2AddU32 => b.flags(|l| l.carrying(4 * l.i() + l.j())),
        SLshl3AddU32 => b.flags(|l| l.carrying(8 * l.i() + l.j())),
        SLshl4AddU32 => b.flags(|l| l.carrying(16 * l.i() + l.j())),
        VAdd3U32 => b.does(|l| l.a + l.b + l.c),
        VXadU32 => b.does(|l| (l.a ^ l.b) + l.c),
        VAddLshlU32 => b.does(|l| (l.a + l.b) << l.count(l.c)),
        VLshlAddU32 => b.does(|l| (l.a << l.count(l.b)) + l.c),
        VLshlAddU64 => b.does(|l| (l.a << if l.b & 7 > 4 { 0 } else { l.b & 7 }).wrapping_add(l.c)),
        SAbsI32 => b.does(|l| l.i().unsigned_abs() as u64),
        SAbsdiffI32 => b.does(|l| (l.a as i32).wrapping_sub(l.b as i32).unsigned_abs().into()),

        SMulI32 | SMulU64 | VMulLoU16 | VMulLoU32 | VMulLoI32 | VPkMulLoU16 => b.does(|l| l.a.wrapping_mul(l.b)),
        SMulkI32 => b.on(&[Role::Sdst, Role::Simm16]).does(|l| l.a * l.b),
        VMulU32U24 | VMulI32I24 => b.does(|l| l.int(l.i() * l.j())),
        SMulHiU32 | SMulHiI32 | VMulHiU32 | VMulHiI32 | VMulHiU32U24 | VMulHiI32I24 => {
            b.does(|l| ((l.i() * l.j()) >> 32) as u64)
        }
        VMadU16 | VMadI16 | VMadLegacyU16 | VMadLegacyI16 | VMadU32U16 | VMadI32I16 | VMadU32U24 | VMadI32I24
        | VPkMadU16 | VPkMadI16 => b.does(|l| l.int(l.i() * l.j() + l.k())),
        VMadU64U32 | VMadI64I32 => b.flags(|l| {
            let sum = l.i() * l.j() + l.k();
            l.flag = sum >> 64 & 1 != 0;
            l.int(sum)
        }),
        VDot2U32U16 | VDot4U32U8 | VDot8U32U4 => dot(b, 0),
        VDot2I32I16 | VDot2cI32I16 | VDot4I32I8 | VDot4cI32I8 | VDot8I32I4 | VDot8cI32I4 => dot(b, 3),
        VDot4I32Iu8 => dot(b.takes(Type::Unsigned(8)), inst.imm(Role::NegLo) as u32 & 3),
        VDot8I32Iu4 => dot(b.takes(Type::Unsigned(4)), inst.imm(Role::NegLo) as u32 & 3),

        SMinI32 | SMinU32 => b.flags(|l| choose(l, l.i() < l.j())),
        SMaxI32 | SMaxU32 => b.flags(|l| choose(l, l.i() > l.j())),
        VMinI16 | VMinU16 | VMinI32 | VMinU32 | VPkMinI16 | VPkMinU16 => b.does(|l| l.i().min(l.j()) as u64),
        VMaxI16 | VMaxU16 | VMaxI32 | VMaxU32 | VPkMaxI16 | VPkMaxU16 => b.does(|l| l.i().max(l.j()) as u64),
        VMin3I16 | VMin3U16 | VMin3I32 | VMin3U32 => b.does(|l| l.i().min(l.j()).min(l.k()) as u64),
        VMax3I16 | VMax3U16 | VMax3I32 | VMax3U32 => b.does(|l| l.i().max(l.j()).max(l.k()) as u64),
        VMed3I16 | VMed3U16 | VMed3I32 | VMed3U32 => b.does(|l| l.k().clamp(l.i().min(l.j()), l.i().max(l.j())) as u64),
        VMinmaxI32 | VMinmaxU32 => b.does(|l| l.i().min(l.j()).max(l.k()) as u64),
        VMaxminI32 | VMaxminU32 => b.does(|l| l.i().max(l.j()).min(l.k()) as u64),

        VSadU8 => words.does(|l| l.int(differences(l, 8, |_| true) + l.k())),
        VSadHiU8 => words.does(|l| l.int((differences(l, 8, |_| true) << 16) + l.k())),
        VSadU16 => words.does(|l| l.int(differences(l, 16, |_| true) + l.k())),
        VSadU32 => words.does(|l| l.int(differences(l, 32, |_| true) + l.k())),
        VMsadU8 => words.does(|l| l.int(differences(l, 8, |reference| reference != 0) + l.k())),
        VLerpU8 => words.does(|l| bytes(|at| ((l.a >> at & 0xFF) + (l.b >> at & 0xFF) + (l.c >> at & 1)) / 2)),
        _ => return None,
    })
}

fn bitwise(inst: &Inst, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    let on_destination = b.on(&[Role::Src0, Role::Sdst]);
    Some(match inst.opcode {
        SNotB32 | SNotB64 | VNotB16 | VNotB32 => b.does(|l| !l.a),
        SAndB32 | SAndB64 | SAndSaveexecB32 | SAndSaveexecB64 | VAndB16 | VAndB32 => b.does(|l| l.a & l.b),
        SOrB32 | SOrB64 | SOrSaveexecB32 | SOrSaveexecB64 | VOrB16 | VOrB32 => b.does(|l| l.a | l.b),
        SXorB32 | SXorB64 | SXorSaveexecB32 | SXorSaveexecB64 | VXorB16 | VXorB32 => b.does(|l| l.a ^ l.b),
        SNandB32 | SNandB64 | SNandSaveexecB32 | SNandSaveexecB64 => b.does(|l| !(l.a & l.b)),
        SNorB32 | SNorB64 | SNorSaveexecB32 | SNorSaveexecB64 => b.does(|l| !(l.a | l.b)),
        SXnorB32 | SXnorB64 | SXnorSaveexecB32 | SXnorSaveexecB64 | VXnorB32 => b.does(|l| !(l.a ^ l.b)),
        SAndn2B32 | SAndn2B64 | SAndn2SaveexecB32 | SAndn2SaveexecB64 | SAndn2WrexecB32 | SAndn2WrexecB64 => {
            b.does(|l| l.a & !l.b)
        }
        SAndn1SaveexecB32 | SAndn1SaveexecB64 | SAndn1WrexecB32 | SAndn1WrexecB64 => b.does(|l| !l.a & l.b),
        SOrn2B32 | SOrn2B64 | SOrn2SaveexecB32 | SOrn2SaveexecB64 => b.does(|l| l.a | !l.b),
        SOrn1SaveexecB32 | SOrn1SaveexecB64 => b.does(|l| !l.a | l.b),
        VOr3B32 => b.does(|l| l.a | l.b | l.c),
        VXor3B32 => b.does(|l| l.a ^ l.b ^ l.c),
        VAndOrB32 => b.does(|l| l.a & l.b | l.c),
        VLshlOrB32 => b.does(|l| l.a << l.count(l.b) | l.c),
        VBfiB32 => b.does(|l| l.a & l.b | !l.a & l.c),
        VBitop3B16 | VBitop3B32 => b.variant(inst.imm(Role::Bitop3) as u32).does(|l| {
            let pick = |set: u32, bits: u64| if set != 0 { bits } else { !bits };
            let rows = (0..8).filter(|row| l.function.variant >> row & 1 != 0);
            rows.fold(0, |all, row| all | pick(row & 4, l.a) & pick(row & 2, l.b) & pick(row & 1, l.c))
        }),

        SLshlB32 | SLshlB64 | VLshlB32 | VLshlB64 => b.does(|l| l.a << l.count(l.b)),
        SLshrB32 | SLshrB64 | SAshrI32 | SAshrI64 | VLshrB32 | VLshrB64 | VAshrI32 | VAshrI64 => {
            b.does(|l| (l.i() >> l.count(l.b)) as u64)
        }
        VLshlrevB16 | VLshlrevB32 | VLshlrevB64 | VPkLshlrevB16 => b.does(|l| l.b << l.count(l.a)),
        VLshrrevB16 | VLshrrevB32 | VLshrrevB64 | VPkLshrrevB16 | VAshrrevI16 | VAshrrevI32 | VAshrrevI64
        | VPkAshrrevI16 => b.does(|l| (l.j() >> l.count(l.a)) as u64),
        VAlignbitB32 => b.source(2, Type::U16).does(|l| (l.a << 32 | l.b) >> (l.c & 31)),
        VAlignbyteB32 => b.source(2, Type::U16).does(|l| (l.a << 32 | l.b) >> (8 * (l.c & 3))),
        VPermB32 => b.does(permute_bytes),

        SBfmB32 | SBfmB64 | VBfmB32 => b.does(|l| ones(l.count(l.a)) << l.count(l.b)),
        SBfeU32 | SBfeI32 | SBfeU64 | SBfeI64 => b.does(|l| extract(l, (l.b >> 16) as u32 & 127)),
        VBfeU32 | VBfeI32 => b.does(|l| extract(l, l.count(l.c))),
        SBitset0B32 | SBitset0B64 => on_destination.does(|l| l.b & !(1 << l.count(l.a))),
        SBitset1B32 | SBitset1B64 => on_destination.does(|l| l.b | 1 << l.count(l.a)),
        SBitcmp0B32 | SBitcmp0B64 => b.flags(|l| l.condition(l.a >> l.count(l.b) & 1 == 0)),
        SBitcmp1B32 | SBitcmp1B64 => b.flags(|l| l.condition(l.a >> l.count(l.b) & 1 == 1)),
        SBrevB32 | SBrevB64 | VBfrevB32 => b.does(|l| l.a.reverse_bits() >> (64 - l.width())),
        SBitreplicateB64B32 => b.does(|l| (0..32).map(|bit| (3 * (l.a >> bit & 1)) << (2 * bit)).sum()),
        SWqmB32 | SWqmB64 => b.does(|l| busy_quads(l.a).map(|quad| 0xF << (4 * quad)).sum()),
        SQuadmaskB32 | SQuadmaskB64 => b.does(|l| busy_quads(l.a).map(|quad| 1 << quad).sum()),

        SBcnt0I32B32 | SBcnt0I32B64 => b.does(|l| inverted(l).count_ones().into()),
        SBcnt1I32B32 | SBcnt1I32B64 | VBcntU32B32 => b.does(|l| u64::from(l.a.count_ones()) + l.b),
        VMbcntLoU32B32 => b.does(|l| u64::from((l.a & ones(l.index as u32)).count_ones()) + l.b),
        VMbcntHiU32B32 => b.does(|l| u64::from((l.a << 32 & ones(l.index as u32)).count_ones()) + l.b),
        SFf0I32B32 | SFf0I32B64 => b.does(|l| first_one(inverted(l))),
        SFf1I32B32 | SFf1I32B64 | VFfblB32 => b.does(|l| first_one(l.a)),
        SFlbitI32B32 | SFlbitI32B64 | SFlbitI32 | SFlbitI32I64 | VFfbhU32 | VFfbhI32 => b.does(|l| {
            let bits = if l.i() < 0 { inverted(l) } else { l.a };
            first_one(bits.reverse_bits() >> (64 - l.function.sources[0].bits()))
        }),
        _ => return None,
    })
}

fn choose(l: &mut Lane, first: bool) -> u64 {
    l.flag = first;
    if first { l.a } else { l.b }
}

fn inverted(l: &Lane) -> u64 {
    !l.a & ones(l.function.sources[0].bits())
}

fn first_one(bits: u64) -> u64 {
    if bits == 0 { u64::MAX } else { bits.trailing_zeros().into() }
}

fn busy_quads(mask: u64) -> impl Iterator<Item = u32> {
    (0..16).filter(move |quad| mask >> (4 * quad) & 0xF != 0)
}

/// Makes a dword from the byte at each bit position.
fn bytes(byte: impl Fn(u32) -> u64) -> u64 {
    [0, 8, 16, 24].into_iter().map(|at| (byte(at) & 0xFF) << at).sum()
}

fn permute_bytes(l: &mut Lane) -> u64 {
    let both = l.a << 32 | l.b;
    bytes(|at| match l.c >> at & 0xFF {
        byte @ 0..8 => both >> (8 * byte),
        sign @ 8..12 => 0xFF * (both >> (16 * (sign - 8) + 15) & 1),
        12 => 0,
        _ => 0xFF,
    })
}

/// A field of `count` bits, at the offset in the second source.
fn extract(l: &Lane, count: u32) -> u64 {
    let (shifted, count) = ((l.i() >> l.count(l.b)) as u64, count.min(l.width()));
    match l.function.result {
        Type::Signed(_) if count > 0 => signed(shifted, count) as u64,
        _ => shifted & ones(count),
    }
}

/// The sum of the absolute differences of the fields whose second value `counts`.
fn differences(l: &Lane, bits: u32, counts: fn(u64) -> bool) -> i128 {
    let fields = (0..32 / bits).map(|field| [l.a, l.b].map(|source| source >> (field * bits) & ones(bits)));
    fields.filter(|&[_, b]| counts(b)).map(|[a, b]| i128::from(a.abs_diff(b))).sum()
}

/// A dot product of the fields of two dwords. A bit of `signs` says that a source's fields are signed.
fn dot(b: Behaviour, signs: u32) -> Behaviour {
    b.variant(b.function.sources[0].bits() << 2 | signs).takes(Type::U32).does(|l| {
        let (bits, signs) = (l.function.variant >> 2, l.function.variant & 3);
        let field =
            |source: u64, sign: u32| if sign != 0 { signed(source, bits) } else { (source & ones(bits)) as i64 };
        let products =
            (0..32 / bits).map(|at| field(l.a >> (at * bits), signs & 1) * field(l.b >> (at * bits), signs & 2));
        l.int(i128::from(products.sum::<i64>()) + l.k())
    })
}
