//! What each ALU operation that stays within its slot and its lane computes.

use std::f64::consts::TAU;

use half::f16;
use opsmith_isa::terascale::{Alu, Feature, Omod, Opcode, Processor, Property};

use super::clause::SLOTS;
use super::wave::UNDEFINED;
use crate::Nudge;
use crate::value::{Column, Lanes, Value, float};

const ALL: u32 = u32::MAX;

/// How floats behave in a shader.
#[derive(Clone, Copy)]
pub(super) struct Mode {
    pub reads_denormals: bool,
    pub gives_denormals: bool,
    /// Whether `clamp` makes 0 of a NaN.
    pub clamps_nan: bool,
    pub nudge: Nudge,
}

fn flushed(number: f32, keeps: bool) -> f32 {
    if !keeps && number.is_subnormal() { 0f32.copysign(number) } else { number }
}

impl Mode {
    pub(super) fn read(self, bits: u32) -> f32 {
        flushed(f32::from_bits(bits), self.reads_denormals)
    }

    pub(super) fn give(self, number: f32) -> f32 {
        flushed(number, self.gives_denormals)
    }

    /// A product in which zero times anything is zero, unless it `is_ieee`.
    pub(super) fn product(self, x: f32, y: f32, is_ieee: bool) -> f32 {
        if !is_ieee && (x == 0.0 || y == 0.0) { 0.0 } else { self.give(x * y) }
    }

    /// Applies an operation's `omod` and `clamp`.
    pub(super) fn finish(self, alu: &Alu, result: &mut Column, lanes: u64) {
        let scale = match alu.omod {
            Omod::None if !alu.clamp => return,
            Omod::Mul2 => 2.0,
            Omod::Mul4 => 4.0,
            Omod::Div2 => 0.5,
            _ => 1.0,
        };
        for lane in Lanes(lanes).filter(|_| alu.opcode.has(Property::FloatResult)) {
            let number = match self.give(float(result[lane]) * scale) {
                number if !alu.clamp => number,
                number if number.is_nan() && self.clamps_nan => 0.0,
                number => number.clamp(0.0, 1.0) + 0.0,
            };
            result[lane] = derived(number, &[result[lane]]);
        }
    }
}

/// A float that is undefined if any bit that it came from is.
pub(super) fn derived(number: f32, sources: &[Value]) -> Value {
    Value {
        undefined: if sources.iter().any(|it| it.undefined != 0) { ALL.into() } else { 0 },
        ..Value::from_f32(number)
    }
}

/// One lane's sources: `a`, `b` and `c` as bits, and `x`, `y` and `z` as floats.
#[derive(Clone, Copy)]
struct Lane {
    a: u32,
    b: u32,
    c: u32,
    mode: Mode,
}

impl Lane {
    fn x(self) -> f32 {
        self.mode.read(self.a)
    }

    fn y(self) -> f32 {
        self.mode.read(self.b)
    }

    fn z(self) -> f32 {
        self.mode.read(self.c)
    }

    fn give(self, number: f32) -> u32 {
        self.mode.give(number).to_bits()
    }

    fn multiply_add(self, is_ieee: bool, scale: f32) -> u32 {
        self.give((self.mode.product(self.x(), self.y(), is_ieee) + self.z()) * scale)
    }

    /// An approximation of a function of `x`. That of 1 is exact wherever the manuals say so.
    fn estimate(self, function: impl Fn(f64) -> f64) -> f32 {
        let number = self.mode.give(function(self.x().into()) as f32);
        match self.mode.nudge {
            _ if !number.is_normal() || number == 1.0 => number,
            Nudge::None => number,
            Nudge::Up => f32::from_bits(number.to_bits() + 1),
            Nudge::Down => f32::from_bits(number.to_bits() - 1),
        }
    }

    /// The same, with another magnitude in place of an infinite one.
    fn bounded(self, function: fn(f64) -> f64, instead: f32) -> u32 {
        let number = self.estimate(function);
        self.give(if number.is_infinite() { instead.copysign(number) } else { number })
    }

    /// The sine of so many turns more than `x`. Outside its domain the manuals promise only an angle of 0, in turns.
    fn sine(self, phase: f64, takes_radians: bool) -> u32 {
        self.give(self.estimate(|x| {
            let turns = match takes_radians {
                true if x.abs() > std::f32::consts::PI.into() => f64::NAN,
                true => x / TAU,
                false if x.abs() > 256.0 && x.is_finite() => 0.0,
                false => x,
            } + phase;
            let turns = turns - turns.round();
            libm::sin(TAU * if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns })
        }))
    }

    /// The branch counter after a push.
    fn count(self, passes: bool) -> u32 {
        if passes && self.x() == 0.0 { 0 } else { self.give(self.x() + 1.0) }
    }
}

/// Which bits of a result are undefined, given which bits of the sources are.
#[derive(Clone, Copy)]
enum Spread {
    Everywhere,
    /// As a carry goes.
    Upward,
    /// The result's bits are moved from the first source, and perhaps the second, as the others say.
    Moved(usize),
    /// Each bit of the result depends on the same bit of each source.
    Bitwise,
    /// The first source picks one of the others.
    Picked,
    /// All depends on the low half of the one source.
    LowHalf,
}

#[derive(Clone, Copy)]
pub(super) struct Behaviour {
    compute: fn(Lane) -> u32,
    spread: Spread,
}

impl Behaviour {
    pub(super) fn of(opcode: Opcode, processor: Processor, slot: usize) -> Option<Self> {
        let spreading = |spread| move |compute| Self { compute, spread };
        let whole = arithmetic(opcode, processor).or_else(|| comparison(opcode)).or_else(|| conversion(opcode, slot));
        (whole.or_else(|| integer(opcode)).map(spreading(Spread::Everywhere)))
            .or_else(|| choice(opcode).map(spreading(Spread::Picked)))
            .or_else(|| bits(opcode, processor))
    }

    pub(super) fn apply(self, [first, second, third]: &[Column; 3], lanes: u64, mode: Mode) -> Column {
        let mut result = UNDEFINED;
        for lane in Lanes(lanes) {
            let (a, b, c) = (first[lane], second[lane], third[lane]);
            let own = Lane { a: a.bits as u32, b: b.bits as u32, c: c.bits as u32, mode };
            let is_defined = a.undefined | b.undefined | c.undefined == 0;
            let undefined = if is_defined { 0 } else { self.undefined(own, [a, b, c].map(|it| it.undefined as u32)) };
            result[lane] = Value { bits: (self.compute)(own) as u64, undefined: undefined as u64 };
        }
        result
    }

    fn undefined(self, lane: Lane, masks @ [a, b, c]: [u32; 3]) -> u32 {
        match self.spread {
            Spread::Upward => ALL << (a | b | c).trailing_zeros(),
            Spread::LowHalf if a as u16 == 0 => 0,
            Spread::Picked if a == 0 => (self.compute)(Lane { b, c, ..lane }),
            Spread::Moved(1) if masks[1..] == [0; 2] => (self.compute)(Lane { a, ..lane }),
            Spread::Moved(2) if c == 0 => (self.compute)(Lane { a, b, ..lane }),
            Spread::Bitwise => (1..8).fold(0, |undefined, flips: u32| {
                let [a, b, c] = [0, 1, 2].map(|source| masks[source] * (flips >> source & 1));
                undefined
                    | (self.compute)(lane)
                        ^ (self.compute)(Lane { a: lane.a ^ a, b: lane.b ^ b, c: lane.c ^ c, ..lane })
            }),
            _ => ALL,
        }
    }
}

type Compute = fn(Lane) -> u32;

fn arithmetic(opcode: Opcode, processor: Processor) -> Option<Compute> {
    use Opcode::*;
    Some(match opcode {
        Add => |l| l.give(l.x() + l.y()),
        Mul => |l| l.mode.product(l.x(), l.y(), false).to_bits(),
        MulIeee => |l| l.give(l.x() * l.y()),
        Muladd => |l| l.multiply_add(false, 1.0),
        MuladdM2 => |l| l.multiply_add(false, 2.0),
        MuladdM4 => |l| l.multiply_add(false, 4.0),
        MuladdD2 => |l| l.multiply_add(false, 0.5),
        MuladdIeee => |l| l.multiply_add(true, 1.0),
        MuladdIeeeM2 => |l| l.multiply_add(true, 2.0),
        MuladdIeeeM4 => |l| l.multiply_add(true, 4.0),
        MuladdIeeeD2 => |l| l.multiply_add(true, 0.5),
        Fma => |l| l.give(libm::fmaf(l.x(), l.y(), l.z())),
        Max => |l| l.give(if l.x() >= l.y() { l.x() } else { l.y() }),
        Min => |l| l.give(if l.x() < l.y() { l.x() } else { l.y() }),
        MaxDx10 => |l| l.give(if l.x() >= l.y() || l.y().is_nan() { l.x() } else { l.y() }),
        MinDx10 => |l| l.give(if l.x() < l.y() || l.y().is_nan() { l.x() } else { l.y() }),
        Fract => |l| l.give(l.x() - l.x().floor()),
        Trunc => |l| l.give(l.x().trunc()),
        Ceil => |l| l.give(l.x().ceil()),
        Floor => |l| l.give(l.x().floor()),
        Rndne => |l| l.give(l.x().round_ties_even()),
        ExpIeee => |l| l.give(l.estimate(libm::exp2)),
        SqrtIeee => |l| l.give(l.estimate(f64::sqrt)),
        LogIeee => |l| l.bounded(libm::log2, f32::INFINITY),
        LogClamped => |l| l.bounded(libm::log2, f32::MAX),
        RecipIeee => |l| l.bounded(f64::recip, f32::INFINITY),
        RecipClamped => |l| l.bounded(f64::recip, f32::MAX),
        RecipFf => |l| l.bounded(f64::recip, 0.0),
        RecipsqrtIeee => |l| l.bounded(inverse_root, f32::INFINITY),
        RecipsqrtClamped => |l| l.bounded(inverse_root, f32::MAX),
        RecipsqrtFf => |l| l.bounded(inverse_root, 0.0),
        Sin if processor.has(Feature::TrigRadians) => |l| l.sine(0.0, true),
        Cos if processor.has(Feature::TrigRadians) => |l| l.sine(0.25, true),
        Sin => |l| l.sine(0.0, false),
        Cos => |l| l.sine(0.25, false),
        _ => return None,
    })
}

fn inverse_root(x: f64) -> f64 {
    x.sqrt().recip()
}

fn one_if(holds: bool) -> u32 {
    f32::from(holds).to_bits()
}

fn ones_if(holds: bool) -> u32 {
    if holds { ALL } else { 0 }
}

fn comparison(opcode: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match opcode {
        Sete | Kille | PredSetne => |l| one_if(l.x() == l.y()),
        Setne | Killne | PredSete => |l| one_if(l.x() != l.y()),
        Setgt | Killgt => |l| one_if(l.x() > l.y()),
        Setge | Killge => |l| one_if(l.x() >= l.y()),
        PredSetgt => |l| one_if(l.x() > l.y()) ^ one_if(true),
        PredSetge => |l| one_if(l.x() >= l.y()) ^ one_if(true),
        SeteDx10 => |l| ones_if(l.x() == l.y()),
        SetneDx10 => |l| ones_if(l.x() != l.y()),
        SetgtDx10 => |l| ones_if(l.x() > l.y()),
        SetgeDx10 => |l| ones_if(l.x() >= l.y()),
        SeteInt => |l| ones_if(l.a == l.b),
        SetneInt => |l| ones_if(l.a != l.b),
        SetgtInt => |l| ones_if(l.a as i32 > l.b as i32),
        SetgeInt => |l| ones_if(l.a as i32 >= l.b as i32),
        SetgtUint => |l| ones_if(l.a > l.b),
        SetgeUint => |l| ones_if(l.a >= l.b),
        KilleInt | PredSetneInt => |l| one_if(l.a == l.b),
        KillneInt | PredSeteInt => |l| one_if(l.a != l.b),
        KillgtInt => |l| one_if(l.a as i32 > l.b as i32),
        KillgeInt => |l| one_if(l.a as i32 >= l.b as i32),
        KillgtUint => |l| one_if(l.a > l.b),
        KillgeUint => |l| one_if(l.a >= l.b),
        PredSetgtInt => |l| one_if(l.a as i32 <= l.b as i32),
        PredSetgeInt => |l| one_if((l.a as i32) < l.b as i32),
        PredSetgtUint => |l| one_if(l.a <= l.b),
        PredSetgeUint => |l| one_if(l.a < l.b),
        PredSetePush => |l| l.count(l.y() == 0.0),
        PredSetnePush => |l| l.count(l.y() != 0.0),
        PredSetgtPush => |l| l.count(l.y() > 0.0),
        PredSetgePush => |l| l.count(l.y() >= 0.0),
        PredSetePushInt => |l| l.count(l.b == 0),
        PredSetnePushInt => |l| l.count(l.b != 0),
        PredSetgtPushInt => |l| l.count(l.b as i32 > 0),
        PredSetgePushInt => |l| l.count(l.b as i32 >= 0),
        PredSetltPushInt => |l| l.count((l.b as i32) < 0),
        PredSetlePushInt => |l| l.count(l.b as i32 <= 0),
        PredSetInv => |l| if l.x() == 0.0 || l.x() == 1.0 { one_if(l.x() == 0.0) } else { l.a },
        PredSetPop => |l| if l.x() <= l.y() { 0 } else { l.give(l.x() - l.y()) },
        PredSetRestore => |l| l.give(l.x() + 0.0),
        PredSetClr => |_| f32::MAX.to_bits(),
        _ => return None,
    })
}

fn choice(opcode: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match opcode {
        Cnde => |l| if l.x() == 0.0 { l.b } else { l.c },
        Cndgt => |l| if l.x() > 0.0 { l.b } else { l.c },
        Cndge => |l| if l.x() >= 0.0 { l.b } else { l.c },
        CndeInt => |l| if l.a == 0 { l.b } else { l.c },
        CndgtInt => |l| if l.a as i32 > 0 { l.b } else { l.c },
        CndgeInt => |l| if l.a as i32 >= 0 { l.b } else { l.c },
        _ => return None,
    })
}

/// The low bits of a whole number. Only infinities saturate.
fn wrapped(whole: f32) -> u32 {
    if whole.is_finite() { (f64::from(whole) % 2f64.powi(32)) as i64 as u32 } else { whole as i32 as u32 }
}

fn saturated(whole: f32) -> u32 {
    (if whole.is_nan() { f32::INFINITY.copysign(whole) } else { whole } as i32).max(-i32::MAX) as u32
}

/// The address register has nine bits, and its least value stands for any that is too large.
fn address(index: i32) -> u32 {
    (if (-256..256).contains(&index) { index } else { -256 }) as u32
}

fn conversion(opcode: Opcode, slot: usize) -> Option<Compute> {
    use Opcode::*;
    Some(match opcode {
        FltToInt if slot < SLOTS - 1 => |l| wrapped(l.x().round_ties_even()),
        FltToInt | FltToIntTrunc => |l| wrapped(l.x().trunc()),
        FltToIntFloor => |l| saturated(l.x().floor()),
        FltToIntRpi => |l| saturated((f64::from(l.x()) + 0.5).floor() as f32),
        FltToUint => |l| l.x() as u32,
        IntToFlt => |l| l.give(l.a as i32 as f32),
        UintToFlt => |l| l.give(l.a as f32),
        Ubyte0Flt => |l| l.give(l.a.to_le_bytes()[0].into()),
        Ubyte1Flt => |l| l.give(l.a.to_le_bytes()[1].into()),
        Ubyte2Flt => |l| l.give(l.a.to_le_bytes()[2].into()),
        Ubyte3Flt => |l| l.give(l.a.to_le_bytes()[3].into()),
        OffsetToFlt => |l| l.give(((l.a << 28) as i32 >> 28) as f32 / 16.0),
        Flt32ToFlt16 => |l| f16::from_f32(l.x()).to_bits().into(),
        MovaInt | MovaGprInt => |l| address(l.a as i32),
        Mova => |l| address((l.x() + 0.5).floor() as i32),
        MovaFloor => |l| address(l.x().floor() as i32),
        _ => return None,
    })
}

fn low24(bits: u32) -> u64 {
    u64::from(bits & 0xFF_FFFF)
}

fn signed24(bits: u32) -> i64 {
    ((bits << 8) as i32 >> 8).into()
}

fn differences(l: Lane) -> u32 {
    l.a.to_le_bytes().into_iter().zip(l.b.to_le_bytes()).map(|(a, b)| u32::from(a.abs_diff(b))).sum()
}

fn integer(opcode: Opcode) -> Option<Compute> {
    use Opcode::*;
    Some(match opcode {
        MaxInt => |l| (l.a as i32).max(l.b as i32) as u32,
        MinInt => |l| (l.a as i32).min(l.b as i32) as u32,
        MaxUint => |l| l.a.max(l.b),
        MinUint => |l| l.a.min(l.b),
        AddcUint => |l| l.a.overflowing_add(l.b).1.into(),
        SubbUint => |l| (l.b > l.a).into(),
        MulhiInt => |l| ((i64::from(l.a as i32) * i64::from(l.b as i32)) >> 32) as u32,
        MulhiUint => |l| ((u64::from(l.a) * u64::from(l.b)) >> 32) as u32,
        MulhiUint24 => |l| ((low24(l.a) * low24(l.b)) >> 32) as u32,
        MulhiInt24 => |l| ((signed24(l.a) * signed24(l.b)) >> 32) as u32,
        RecipUint => |l| u32::try_from((1 << 32) / u64::from(l.a.max(1))).unwrap_or(ALL),
        BcntInt => |l| l.a.count_ones(),
        FfbhUint => |l| if l.a == 0 { ALL } else { l.a.leading_zeros() },
        FfblInt => |l| if l.a == 0 { ALL } else { l.a.trailing_zeros() },
        FfbhInt => |l| if l.a == 0 || l.a == ALL { ALL } else { l.a.leading_zeros().max(l.a.leading_ones()) },
        BfmInt => |l| !(ALL << (l.a & 31)) << (l.b & 31),
        SadAccumUint => |l| l.c.wrapping_add(differences(l)),
        SadAccumHiUint => |l| l.c.wrapping_add(differences(l) << 16),
        LerpUint => |l| {
            let [a, b, c] = [l.a, l.b, l.c].map(|bits| bits.to_le_bytes().map(u16::from));
            u32::from_le_bytes([0, 1, 2, 3].map(|byte| ((a[byte] + b[byte] + (c[byte] & 1)) >> 1) as u8))
        },
        _ => return None,
    })
}

/// Shifts a field to the top, and gives it with the shift that brings it down.
fn field(l: Lane) -> (u32, u32) {
    match (l.b & 31, l.c & 31) {
        (_, 0) => (0, 0),
        (offset, width) if offset + width < 32 => (l.a << (32 - offset - width), 32 - width),
        (offset, _) => (l.a, offset),
    }
}

/// The operations after which some bits can be defined and others not.
fn bits(opcode: Opcode, processor: Processor) -> Option<Behaviour> {
    use {Opcode::*, Spread::*};
    let masks = processor.has(Feature::MaskedShifts);
    let (spread, compute): (_, Compute) = match opcode {
        Mov => (Moved(1), |l| l.a),
        NotInt => (Bitwise, |l| !l.a),
        AndInt => (Bitwise, |l| l.a & l.b),
        OrInt => (Bitwise, |l| l.a | l.b),
        XorInt => (Bitwise, |l| l.a ^ l.b),
        BfiInt => (Bitwise, |l| l.b & l.a | l.c & !l.a),
        AddInt => (Upward, |l| l.a.wrapping_add(l.b)),
        // The manuals swap the sources, and LLVM and Mesa do not.
        SubInt => (Upward, |l| l.a.wrapping_sub(l.b)),
        MulloInt | MulloUint => (Upward, |l| l.a.wrapping_mul(l.b)),
        MulUint24 | MuladdUint24 => (Upward, |l| l.c.wrapping_add((low24(l.a) * low24(l.b)) as u32)),
        MulInt24 | MuladdInt24 => (Upward, |l| l.c.wrapping_add((signed24(l.a) * signed24(l.b)) as u32)),
        LshlInt if masks => (Moved(1), |l| l.a.wrapping_shl(l.b)),
        LshrInt if masks => (Moved(1), |l| l.a.wrapping_shr(l.b)),
        AshrInt if masks => (Moved(1), |l| (l.a as i32).wrapping_shr(l.b) as u32),
        LshlInt => (Moved(1), |l| l.a.unbounded_shl(l.b)),
        LshrInt => (Moved(1), |l| l.a.unbounded_shr(l.b)),
        AshrInt => (Moved(1), |l| (l.a as i32).unbounded_shr(l.b) as u32),
        BfrevInt => (Moved(1), |l| l.a.reverse_bits()),
        BfeUint => (Moved(1), |l| field(l).0 >> field(l).1),
        BfeInt => (Moved(1), |l| (field(l).0 as i32 >> field(l).1) as u32),
        BitAlignInt => (Moved(2), |l| ((u64::from(l.a) << 32 | u64::from(l.b)) >> (l.c & 31)) as u32),
        ByteAlignInt => (Moved(2), |l| ((u64::from(l.a) << 32 | u64::from(l.b)) >> (8 * (l.c & 3))) as u32),
        Flt16ToFlt32 => (LowHalf, |l| f16::from_bits(l.a as u16).to_f32().to_bits()),
        _ => return None,
    };
    Some(Behaviour { compute, spread })
}
