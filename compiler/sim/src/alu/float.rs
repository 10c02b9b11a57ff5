//! Floating-point operations and conversions.

use std::f64::consts::TAU;

use opsmith_isa::{Half, Inst, Opcode, Role};

use super::{Behaviour, Format, Lane, Rounding, Shape, Type, division, pair};
use crate::Nudge;
use crate::value::signed;

pub(super) fn behaviour(inst: &Inst, b: Behaviour) -> Option<Behaviour> {
    arithmetic(inst.opcode, b).or_else(|| selection(inst.opcode, b)).or_else(|| conversion(inst.opcode, b))
}

fn arithmetic(opcode: Opcode, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    let constant_factor = b.on(&[Role::Src0, Role::Imm, Role::Src1]);
    let constant_addend = b.on(&[Role::Src0, Role::Src1, Role::Imm]);
    Some(match opcode {
        SAddF16 | SAddF32 | VAddF16 | VAddF32 | VAddF64 | VPkAddF16 | VPkAddF32 => b.does(|l| l.add(l.x(), l.y())),
        SSubF16 | SSubF32 | VSubF16 | VSubF32 => b.does(|l| l.add(l.x(), -l.y())),
        VSubrevF16 | VSubrevF32 => b.does(|l| l.add(l.y(), -l.x())),
        SMulF16 | SMulF32 | VMulF16 | VMulF32 | VMulF64 | VPkMulF16 | VPkMulF32 => b.does(|l| l.mul(l.x(), l.y())),
        SFmacF16 | SFmacF32 | VFmaF16 | VFmaF32 | VFmaF64 | VFmacF16 | VFmacF32 | VFmacF64 | VPkFmaF16 | VPkFmaF32
        | VPkFmacF16 | VFmaLegacyF16 => b.does(fused),
        SFmamkF32 | VFmamkF16 | VFmamkF32 => constant_factor.does(fused),
        SFmaakF32 | VFmaakF16 | VFmaakF32 => constant_addend.does(fused),
        VMadF16 | VMadLegacyF16 | VMadF32 | VMacF16 | VMacF32 => b.does(unfused),
        VMadmkF16 | VMadmkF32 => constant_factor.does(unfused),
        VMadakF16 | VMadakF32 => constant_addend.does(unfused),
        VMulLegacyF32 => b.does(|l| legacy(l, |l| l.mul(l.x(), l.y()))),
        VMadLegacyF32 | VMacLegacyF32 => b.does(|l| legacy(l, unfused)),
        VFmaLegacyF32 | VFmacLegacyF32 => b.does(|l| legacy(l, fused)),
        VFmaMixF32 => b.shaped(Shape::Mixed(None)).does(fused),
        VMadMixF32 => b.shaped(Shape::Mixed(None)).does(unfused),
        VFmaMixloF16 => b.shaped(Shape::Mixed(Some(Half::Low))).does(|l| narrowed(l, fused)),
        VFmaMixhiF16 => b.shaped(Shape::Mixed(Some(Half::High))).does(|l| narrowed(l, fused)),
        VMadMixloF16 => b.shaped(Shape::Mixed(Some(Half::Low))).does(|l| narrowed(l, unfused)),
        VMadMixhiF16 => b.shaped(Shape::Mixed(Some(Half::High))).does(|l| narrowed(l, unfused)),
        VDot2F32F16 | VDot2cF32F16 | VDot2F16F16 => b.takes(Type::U32).shaped(Shape::Dot).does(|l| dot(l, Format::F16)),
        VDot2F32Bf16 | VDot2cF32Bf16 | VDot2Bf16Bf16 => {
            b.takes(Type::U32).shaped(Shape::Dot).does(|l| dot(l, Format::Bf16))
        }

        SFloorF16 | SFloorF32 | VFloorF16 | VFloorF32 | VFloorF64 => b.does(|l| l.round(l.x().floor())),
        SCeilF16 | SCeilF32 | VCeilF16 | VCeilF32 | VCeilF64 => b.does(|l| l.round(l.x().ceil())),
        STruncF16 | STruncF32 | VTruncF16 | VTruncF32 | VTruncF64 => b.does(|l| l.round(l.x().trunc())),
        SRndneF16 | SRndneF32 | VRndneF16 | VRndneF32 | VRndneF64 => b.does(|l| l.round(l.x().round_ties_even())),
        VFractF16 | VFractF32 | VFractF64 => b.does(|l| {
            let bits = l.format().fma([l.x(), 1.0, -l.x().floor()], 0, l.rounding());
            l.finish(bits - u64::from(l.format().decode(bits) == 1.0))
        }),
        VFrexpMantF16 | VFrexpMantF32 | VFrexpMantF64 => b.does(|l| l.round(libm::frexp(l.x()).0)),
        VFrexpExpI16F16 | VFrexpExpI32F32 | VFrexpExpI32F64 => b.does(|l| libm::frexp(l.x()).1 as u64),
        VLdexpF16 => b.source(1, Type::I16).does(scale),
        VLdexpF32 | VLdexpF64 => b.source(1, Type::I32).does(scale),

        VRcpF16 | VRcpF32 | VRcpF64 | VRcpIflagF32 | VSRcpF16 | VSRcpF32 => b.does(|l| estimate(l, f64::recip)),
        VRsqF16 | VRsqF32 | VRsqF64 | VSRsqF16 | VSRsqF32 => b.does(|l| estimate(l, |x| x.sqrt().recip())),
        VSqrtF16 | VSqrtF32 | VSqrtF64 | VSSqrtF16 | VSSqrtF32 => b.does(|l| estimate(l, f64::sqrt)),
        VExpF16 | VExpF32 | VExpLegacyF32 | VSExpF16 | VSExpF32 => b.does(|l| estimate(l, libm::exp2)),
        VLogF16 | VLogF32 | VLogLegacyF32 | VSLogF16 | VSLogF32 => b.does(|l| estimate(l, libm::log2)),
        VRcpLegacyF32 => b.does(|l| instead_of_infinity(l, f64::recip, 0)),
        VRsqLegacyF32 => b.does(|l| instead_of_infinity(l, |x| x.sqrt().recip(), 0)),
        VRcpClampF32 | VRcpClampF64 => b.does(|l| instead_of_infinity(l, f64::recip, l.format().infinity() - 1)),
        VRsqClampF32 | VRsqClampF64 => {
            b.does(|l| instead_of_infinity(l, |x| x.sqrt().recip(), l.format().infinity() - 1))
        }
        VLogClampF32 => b.does(|l| instead_of_infinity(l, libm::log2, l.format().infinity() - 1)),
        VSinF16 | VSinF32 => b.does(|l| nudged(l, sine(turns(l)))),
        VCosF16 | VCosF32 => b.does(|l| nudged(l, sine(0.25 - turns(l).abs()))),

        VDivScaleF32 | VDivScaleF64 => b.flags(division::scale),
        VDivFmasF32 | VDivFmasF64 => b.does(division::scaled_fma),
        VDivFixupF16 | VDivFixupLegacyF16 | VDivFixupF32 | VDivFixupF64 => b.does(division::fix_up),
        VTrigPreopF64 => b.source(1, Type::U32).does(division::two_over_pi),
        VCubeidF32 => b.does(|l| l.round(cube(l)[0])),
        VCubescF32 => b.does(|l| l.round(cube(l)[1])),
        VCubetcF32 => b.does(|l| l.round(cube(l)[2])),
        VCubemaF32 => b.does(|l| l.round(cube(l)[3])),
        _ => return None,
    })
}

fn selection(opcode: Opcode, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    use {maximum_number as max, minimum_number as min};
    Some(match opcode {
        SMinF16 | SMinF32 | VMinF16 | VMinF32 | VMinF64 | VPkMinF16 => b.does(|l| l.round(min(l, l.x(), l.y()))),
        SMaxF16 | SMaxF32 | VMaxF16 | VMaxF32 | VMaxF64 | VPkMaxF16 => b.does(|l| l.round(max(l, l.x(), l.y()))),
        VMin3F16 | VMin3F32 => b.does(|l| l.round(min(l, min(l, l.x(), l.y()), l.z()))),
        VMax3F16 | VMax3F32 => b.does(|l| l.round(max(l, max(l, l.x(), l.y()), l.z()))),
        VMinmaxF16 | VMinmaxF32 => b.does(|l| l.round(max(l, min(l, l.x(), l.y()), l.z()))),
        VMaxminF16 | VMaxminF32 => b.does(|l| l.round(min(l, max(l, l.x(), l.y()), l.z()))),
        VMed3F16 | VMed3F32 => b.does(|l| {
            let (x, y, z) = (l.x(), l.y(), l.z());
            let any_nan = x.is_nan() || y.is_nan() || z.is_nan();
            l.round(if any_nan { min(l, min(l, x, y), z) } else { maximum(minimum(x, y), minimum(maximum(x, y), z)) })
        }),
        SMinimumF16 | SMinimumF32 | VMinimumF16 | VMinimumF32 | VMinimumF64 | VPkMinimumF16 => {
            b.does(|l| l.round(minimum(l.x(), l.y())))
        }
        SMaximumF16 | SMaximumF32 | VMaximumF16 | VMaximumF32 | VMaximumF64 | VPkMaximumF16 => {
            b.does(|l| l.round(maximum(l.x(), l.y())))
        }
        VMinimum3F16 | VMinimum3F32 | VPkMinimum3F16 => b.does(|l| l.round(minimum(minimum(l.x(), l.y()), l.z()))),
        VMaximum3F16 | VMaximum3F32 | VPkMaximum3F16 => b.does(|l| l.round(maximum(maximum(l.x(), l.y()), l.z()))),
        VMinimummaximumF16 | VMinimummaximumF32 => b.does(|l| l.round(maximum(minimum(l.x(), l.y()), l.z()))),
        VMaximumminimumF16 | VMaximumminimumF32 => b.does(|l| l.round(minimum(maximum(l.x(), l.y()), l.z()))),
        VMinLegacyF32 => b.does(|l| l.finish(if l.x() < l.y() { l.a } else { l.b })),
        VMaxLegacyF32 => b.does(|l| l.finish(if l.x() >= l.y() { l.a } else { l.b })),
        _ => return None,
    })
}

fn conversion(opcode: Opcode, b: Behaviour) -> Option<Behaviour> {
    use Opcode::*;
    let two = b.gives(Type::U32);
    let byte = |index: u32| {
        b.takes(Type::U32).variant(8 * index).does(|l| l.round(f64::from((l.a >> l.function.variant) as u8)))
    };
    Some(match opcode {
        SCvtF16F32 | SCvtF32F16 | VCvtF16F32 | VCvtF32F16 | VCvtF32F64 | VCvtF64F32 | VCvtF32Bf16 => {
            b.does(|l| l.round(l.x()))
        }
        SCvtHiF32F16 => b.takes(Type::U32).does(|l| l.round(l.float(Format::F16, l.a >> 16))),
        SCvtF32I32 | SCvtF32U32 | VCvtF16I16 | VCvtF16U16 | VCvtF32I32 | VCvtF32U32 | VCvtF64I32 | VCvtF64U32 => {
            b.does(|l| l.round(l.i() as i64 as f64))
        }
        SCvtI32F32 | SCvtU32F32 | VCvtI16F16 | VCvtU16F16 | VCvtI32F32 | VCvtU32F32 | VCvtI32F64 | VCvtU32F64 => {
            b.does(|l| truncate(l.function.result, l.x()))
        }
        VCvtFlrI32F32 => b.does(|l| truncate(Type::I32, l.x().floor())),
        VCvtRpiI32F32 => b.does(|l| truncate(Type::I32, (l.x() + 0.5).floor())),
        VCvtF32Ubyte0 => byte(0),
        VCvtF32Ubyte1 => byte(1),
        VCvtF32Ubyte2 => byte(2),
        VCvtF32Ubyte3 => byte(3),
        VCvtOffF32I4 => b.does(|l| l.round(signed(l.a, 4) as f64 / 16.0)),
        VCvtNormI16F16 => b.does(|l| snorm(l.x())),
        VCvtNormU16F16 => b.does(|l| unorm(l.x())),
        VCvtPknormI16F16 | VCvtPknormI16F32 => two.does(|l| pair(snorm(l.x()), snorm(l.y()))),
        VCvtPknormU16F16 | VCvtPknormU16F32 => two.does(|l| pair(unorm(l.x()), unorm(l.y()))),
        VCvtPkI16F32 => two.does(|l| pair(truncate(Type::I16, l.x()), truncate(Type::I16, l.y()))),
        VCvtPkU16F32 => two.does(|l| pair(truncate(Type::U16, l.x()), truncate(Type::U16, l.y()))),
        SCvtPkRtzF16F32 | VCvtPkrtzF16F32 => two.does(|l| pack(l, Format::F16, Rounding::TowardZero)),
        VCvtPkF16F32 => two.does(|l| pack(l, Format::F16, l.mode.rounding(Format::F16))),
        VCvtPkBf16F32 => two.does(|l| pack(l, Format::Bf16, Rounding::NearestEven)),
        VCvtPkU8F32 => two.source(1, Type::U32).source(2, Type::U32).does(|l| {
            let whole = [f64::round_ties_even, f64::ceil, f64::floor, f64::trunc][l.rounding() as usize](l.x());
            let at = 8 * (l.b & 3);
            l.c & !(0xFF << at) | truncate(Type::Unsigned(8), whole) << at
        }),
        _ => return None,
    })
}

fn fused(l: &mut Lane) -> u64 {
    l.fma(l.x(), l.y(), l.z())
}

/// Rounds the product, and flushes the denormals of the result's format whatever the mode.
fn unfused(l: &mut Lane) -> u64 {
    let format = l.format();
    l.mode.flush_denormals(format);
    let product = format.flush(format.encode(l.x() * l.y(), l.rounding()));
    l.add(format.decode(product), l.z())
}

/// Zero times anything is zero.
fn legacy(l: &mut Lane, operation: fn(&mut Lane) -> u64) -> u64 {
    if l.x() == 0.0 || l.y() == 0.0 {
        (l.a, l.b) = (0, 0);
    }
    operation(l)
}

/// Computes in f32, and then rounds again to the result's format.
fn narrowed(l: &mut Lane, operation: fn(&mut Lane) -> u64) -> u64 {
    let result = std::mem::replace(&mut l.function.result, Type::F32);
    let wide = Format::F32.decode(operation(l));
    l.function.result = result;
    l.round(wide)
}

fn dot(l: &mut Lane, format: Format) -> u64 {
    let product = |at: u32| l.float(format, l.a >> at & 0xFFFF) * l.float(format, l.b >> at & 0xFFFF);
    l.round(product(0) + product(16) + l.z())
}

fn scale(l: &mut Lane) -> u64 {
    l.finish(l.format().scaled(l.x(), l.j().clamp(-5000, 5000) as i32, l.rounding()))
}

/// A function that the hardware approximates. Those of f32 flush denormals whatever the mode.
fn estimate(l: &mut Lane, function: fn(f64) -> f64) -> u64 {
    if l.format() == Format::F32 {
        l.mode.flush_denormals(Format::F32);
    }
    nudged(l, function(l.x()))
}

fn instead_of_infinity(l: &mut Lane, function: fn(f64) -> f64, magnitude: u64) -> u64 {
    let (bits, format) = (estimate(l, function), l.format());
    if bits & !format.sign() == format.infinity() { bits & format.sign() | magnitude } else { bits }
}

/// Every format's approximations have the precision of f32: those of f64 no more, and those of f16 before rounding.
fn nudged(l: &Lane, exact: f64) -> u64 {
    if !exact.is_normal() {
        return l.round(exact);
    }
    let (fraction, exponent) = libm::frexp(exact);
    let bits = (fraction as f32).to_bits();
    let bits = match l.nudge {
        Nudge::None => bits,
        Nudge::Up => bits + 1,
        Nudge::Down => bits - 1,
    };
    l.finish(l.format().scaled(f32::from_bits(bits).into(), exponent, Rounding::NearestEven))
}

/// The first source as an angle from -0.5 to 0.5 turns.
fn turns(l: &Lane) -> f64 {
    match l.x() {
        x if x.is_finite() && x.abs() > 256.0 && l.mode.short_trig_range => 0.0,
        x if x.abs() <= 0.5 => x,
        x => x - x.round(),
    }
}

/// The sine of at most half a turn. Mirroring at the quarter keeps the zeros exact.
fn sine(turns: f64) -> f64 {
    libm::sin(TAU * if turns.abs() > 0.25 { 0.5f64.copysign(turns) - turns } else { turns })
}

/// The face that a direction points at, the two coordinates on it, and twice the major axis.
fn cube(l: &Lane) -> [f64; 4] {
    let (x, y, z) = (l.x(), l.y(), l.z());
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// A NaN wins, and -0 is less than +0.
fn minimum(a: f64, b: f64) -> f64 {
    if a.is_nan() || !b.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

fn maximum(a: f64, b: f64) -> f64 {
    -minimum(-a, -b)
}

/// A number wins over a NaN, but for a signalling one in IEEE mode.
pub(crate) fn minimum_number(l: &Lane, a: f64, b: f64) -> f64 {
    const QUIET: u64 = 1 << 51;
    let signals = |value: &f64| value.is_nan() && value.to_bits() & QUIET == 0 && l.mode.honours_signalling_nans();
    match [a, b].into_iter().find(signals) {
        Some(nan) => f64::from_bits(nan.to_bits() | QUIET),
        None if b.is_nan() => a,
        None if a.is_nan() => b,
        None => minimum(a, b),
    }
}

pub(crate) fn maximum_number(l: &Lane, a: f64, b: f64) -> f64 {
    -minimum_number(l, -a, -b)
}

/// Saturates, and turns NaN into 0.
fn truncate(ty: Type, value: f64) -> u64 {
    ty.saturate((value as i64).into())
}

fn snorm(value: f64) -> u64 {
    truncate(Type::I16, (value.clamp(-1.0, 1.0) * 32767.0).round_ties_even())
}

fn unorm(value: f64) -> u64 {
    truncate(Type::U16, (value * 65535.0).round_ties_even())
}

fn pack(l: &Lane, format: Format, rounding: Rounding) -> u64 {
    let [low, high] = [l.x(), l.y()].map(|value| format.encode(value, rounding));
    if l.mode.keeps_denormal_outputs(format) { pair(low, high) } else { pair(format.flush(low), format.flush(high)) }
}
