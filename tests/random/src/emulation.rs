//! Tests the emulation library: each operation at each type, lowered for the baseline, against its definition.

use fastrand::Rng;
use opsmith_ir::eval::{self, FloatModes};
use opsmith_ir::{Op, Pool, Slot, Type, text, verify};
use opsmith_job::{Arg, ArgKind, Job};
use opsmith_opt::Level;

use crate::Stage;
use crate::spirv::through_spirv;

const SCALARS: [Type; 7] = [Type::I8, Type::I16, Type::I32, Type::I64, Type::F16, Type::F32, Type::F64];
const CASES: usize = 96;

/// What is done to a subject before it runs.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    Lowered,
    KernelSpirv,
    ShaderSpirv,
}

/// One operation with its types. The last operand may be a constant.
struct Subject {
    op: Op,
    operands: Vec<Type>,
    result: Type,
    is_approximate: bool,
    constant: Option<u64>,
}

/// Every typing of `op` over the scalars, as its result and operands.
fn typings(op: Op) -> Vec<(Type, Vec<Type>)> {
    let (info, pool) = (op.info(), Pool::default());
    let slots: Vec<Slot> = info.results.iter().chain(info.operands).copied().collect();
    let mut all = vec![Vec::new()];
    for (place, &slot) in slots.iter().enumerate() {
        let choices = |types: &Vec<Type>| match (slot, slots[..place].iter().position(|&earlier| earlier == slot)) {
            (Slot::Fixed(ty), _) => vec![ty],
            (_, Some(earlier)) => vec![types[earlier]],
            (Slot::Whole('B', _), _) => vec![Type::BOOL],
            (Slot::Whole(_, kinds), _) => SCALARS.into_iter().filter(|&ty| pool.kind(ty).intersects(kinds)).collect(),
            _ => Vec::new(),
        };
        all = all.iter().flat_map(|types| choices(types).into_iter().map(|ty| [&types[..], &[ty]].concat())).collect();
    }
    all.into_iter().map(|types| (types[0], types[1..].to_vec())).collect()
}

impl Subject {
    fn text(&self, route: Route) -> String {
        let name = |ty| text::type_name(&Pool::default(), ty);
        let (mut body, mut operands) = (String::new(), Vec::new());
        for (place, &ty) in self.operands.iter().enumerate() {
            body += &format!("%p{place} = ptr_offset %row, {}\n%x{place} = load<{}> %p{place}\n", 8 * place, name(ty));
            let constant = self.constant.filter(|_| place + 1 == self.operands.len());
            operands.push(constant.map_or(format!("%x{place}"), |bits| format!("{} {bits:#x}", name(ty))));
        }
        let (op, result, flags) = (self.op, name(self.result), if self.is_approximate { "[approximate]" } else { "" });
        let (start, parameters, rows) = match route {
            Route::ShaderSpirv => {
                ("struct $R { r: [i64] }\nglobal storage @r: $R set 0 binding 0\nentry compute", "", "@r")
            }
            _ => ("entry kernel", "%rows: ptr<global>", "%rows"),
        };
        format!(
            "opsmith-ir 1\n{start} \"k\" @k size ({CASES}, 1, 1)\nfunc @k({parameters}) {{\n%id = builtin<local_id 0>
             %row = ptr_index<i64 stride 40> {rows}, %id\n{body}%y: {result} = {op}{flags} {}
             %out = ptr_offset %row, 32\nstore<{result}> %out, %y\nreturn\n}}",
            operands.join(", ")
        )
    }

    fn operand(&self, place: usize, rng: &mut Rng) -> u64 {
        let ty = self.operands[place];
        let is_field = matches!(self.op, Op::Ubfe | Op::Sbfe | Op::Bfi) && place + 2 >= self.operands.len();
        let specials =
            [0.0, -0.0, 1.0, -1.0, 2.0, -3.0, 8.0, 0.5, 1.5, 2.5, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        let bits = match rng.u8(..6) {
            _ if is_field => rng.u64(..=u64::from(self.result.bits() / 2)),
            0 if ty.is_float() && !self.is_approximate => ty.encode_float(specials[rng.usize(..specials.len())]),
            1 if ty.is_float() && !self.is_approximate => rng.u64(..),
            2 if ty.is_float() => ty.encode_float(sign * rng.f64()),
            _ if ty.is_float() => ty.encode_float(sign * (1.0 + rng.f64()) * 2f64.powi(rng.i32(-8..5))),
            0 => rng.i64(-2..3) as u64,
            1 => (1u64 << rng.u32(..ty.bits())).wrapping_sub(rng.u64(..2)),
            2 => 12527448 + place as u64,
            3 => rng.u64(..) >> rng.u32(..64),
            _ => rng.u64(..),
        };
        self.constant.filter(|_| place + 1 == self.operands.len()).unwrap_or(bits & ty.mask())
    }

    /// Whether the IR says what these operands give, and the library is meant for them.
    fn is_defined(&self, [a, b, c, _]: [u64; 4]) -> bool {
        let [x, y, z] = [a, b, c].map(|bits| self.operands[0].decode_float(bits));
        let limit = 2f64.powi(self.result.bits() as i32);
        match self.op {
            Op::Udiv | Op::Sdiv | Op::Urem | Op::Srem | Op::Smod => b != 0,
            Op::Ftou => (0.0..limit).contains(&x),
            Op::Ftos => (-limit / 2.0..limit / 2.0).contains(&x),
            Op::Sin | Op::Cos | Op::Tan => x.abs() < 1e12 || !x.is_finite(),
            Op::Pow => !self.is_approximate || (x > 0.0 && y.abs() < 8.0),
            Op::Smoothstep => x < y && [x, y, z].iter().all(|it| it.abs() < 1e4 && it.abs() > 1e-4),
            Op::Rcp => self.result != Type::F64,
            Op::Rsqrt => !self.is_approximate || self.result != Type::F64,
            _ => true,
        }
    }

    fn accepts(&self, expected: u64, actual: u64) -> bool {
        if !self.result.is_float() || expected == actual {
            return expected == actual;
        }
        let (wanted, got) = (self.result.decode_float(expected), self.result.decode_float(actual));
        let ulps = match self.op {
            Op::Smoothstep => {
                return (wanted - got).abs() <= 8.0 * self.result.decode_float(self.result.encode_float(1.0) + 1) - 8.0;
            }
            // A nudge adds to the rounding, so a reciprocal here is half a unit worse than the hardware's.
            Op::Fdiv | Op::Sqrt | Op::Rsqrt if self.is_approximate => 3,
            _ if self.is_approximate && self.result == Type::F32 => {
                return (wanted - got).abs() <= 2e-5 * wanted.abs() || wanted.is_nan() && got.is_nan();
            }
            Op::Fdiv => u64::from(wanted.abs() < self.result.decode_float(self.result.mask() >> 9)),
            Op::Rcp | Op::Rsqrt => 2,
            // OpenCL's bounds. It gives none for lgamma, whose error near its zeros is that of a result near 1.
            Op::Lgamma if wanted.abs() < 1.0 => {
                return self.result.encode_float(wanted + 2.0).abs_diff(self.result.encode_float(got + 2.0)) <= 4;
            }
            Op::Pow | Op::Tgamma | Op::Lgamma | Op::Erf | Op::Erfc => 16,
            Op::Udiv | Op::Frem | Op::Fmod => 0,
            op if op.is_costly() => 4,
            _ => 0,
        };
        (wanted.is_nan() && got.is_nan()) || (wanted.is_finite() && expected.abs_diff(actual) <= ulps)
    }

    /// The first case that comes out wrong.
    fn failure(&self, route: Route, rng: &mut Rng) -> Option<String> {
        let module = text::parse(&self.text(route)).ok().filter(|module| verify(module).is_ok())?;
        let row =
            |_| std::array::from_fn(|place| if place < self.operands.len() { self.operand(place, rng) } else { 0 });
        let rows: Vec<[u64; 4]> = (0..CASES).map(row).collect();
        let mut job = Job::new([1; 3]);
        let bytes = rows.iter().flat_map(|row| row.iter().chain(&[0])).flat_map(|bits| bits.to_le_bytes());
        let slot = (route == Route::ShaderSpirv).then_some(opsmith_job::Slot { set: 0, binding: 0, element: None });
        job.args.push(Arg::new(ArgKind::Buffer(slot), bytes.collect::<Vec<_>>()));
        let name = self.text(route).lines().find(|line| line.contains("%y:"))?.trim().to_owned()
            + &format!(" on {:?}", self.operands[0]);
        let lowered = match route {
            Route::Lowered => Stage::Lowered.apply(&module, &job, 32).map_err(|fault| fault.to_string()),
            Route::KernelSpirv => through_spirv(&module, "spirv64", Level::Minimal),
            Route::ShaderSpirv => through_spirv(&module, "vulkan1.2", Level::Minimal),
        };
        let lowered = match lowered {
            Ok(lowered) => lowered,
            Err(fault) => return Some(format!("{name}: {fault}")),
        };
        let text = text::print(&lowered);
        let nudges: &[i8] =
            if ["rcp", "sqrt", "exp2", "log2"].iter().any(|op| text.contains(op)) { &[-1, 1] } else { &[0] };
        let types = [self.result, self.operands[0], self.operands[self.operands.len().min(2) - 1]];
        for &nudge in nudges {
            let mut options = opsmith_interp::Options::default();
            options.nudge = nudge;
            let outcome = opsmith_interp::run(&lowered, &job, &options).expect("the kernel runs");
            for (&row, bytes) in
                rows.iter().zip(outcome.buffers[&0].chunks(40)).filter(|(row, _)| self.is_defined(**row))
            {
                let actual = u64::from_le_bytes(*bytes.last_chunk()?);
                let expected = eval::scalar(self.op, types, row, &FloatModes::default()).expect("it has a definition");
                if !self.accepts(expected, actual) {
                    return Some(
                        format!("{name}, nudged by {nudge}: {row:#x?} gives {actual:#x}, not {expected:#x}")
                            .replace('\n', ""),
                    );
                }
            }
        }
        None
    }
}

fn check(subjects: impl IntoIterator<Item = Subject>) {
    check_by(Route::Lowered, subjects);
}

fn check_by(route: Route, subjects: impl IntoIterator<Item = Subject>) {
    let mut rng = Rng::with_seed(std::env::var("OPSMITH_SEED").map_or(1, |seed| seed.parse().expect("a number")));
    let failures: Vec<_> = subjects.into_iter().filter_map(|subject| subject.failure(route, &mut rng)).collect();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

fn subjects(is_approximate: bool) -> impl Iterator<Item = Subject> {
    let ops = Op::ALL.iter().copied().filter(|op| op.is_pure() && op.is_elementwise() && *op != Op::Select);
    ops.flat_map(move |op| {
        typings(op).into_iter().map(move |(result, operands)| Subject {
            op,
            operands,
            result,
            is_approximate,
            constant: None,
        })
    })
}

#[test]
fn every_operation_matches_its_definition() {
    check(subjects(false));
}

#[test]
fn approximate_operations_are_within_vulkan_precision() {
    let is_inexact = |op: Op| op.is_costly() || matches!(op, Op::Sqrt | Op::Rsqrt);
    check(subjects(true).filter(|subject| matches!(subject.result, Type::F16 | Type::F32) && is_inexact(subject.op)));
}

#[test]
fn division_by_constants_is_exact() {
    let divisions = subjects(false).filter(|subject| subject.op.is_costly() && subject.result.is_int());
    check(divisions.flat_map(|subject| {
        let mask = subject.result.mask();
        let divisors = [3, 7, 8, 10, 12527449, mask / 2, mask / 2 + 1, mask / 2 + 2, mask - 6, mask];
        divisors.map(|divisor| Subject {
            constant: Some(divisor & mask),
            operands: subject.operands.clone(),
            ..subject
        })
    }));
}

#[test]
fn what_is_selected_for_spirv_matches_its_definition() {
    // The others are one instruction each, whose precision is the driver's.
    let is_exact = |subject: &Subject| {
        !subject.result.is_float() || !(subject.op.is_costly() || matches!(subject.op, Op::Sqrt | Op::Rsqrt))
    };
    for route in [Route::KernelSpirv, Route::ShaderSpirv] {
        check_by(route, subjects(false).filter(is_exact));
    }
}
