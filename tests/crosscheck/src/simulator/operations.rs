//! Programs that try each operation of `operations.txt` on hard inputs. lli says what they must give.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context as _, Result, bail};
use opsmith_harness::{Context, output};
use opsmith_isa::Target;
use opsmith_job::{Arg, ArgKind, Job, Number, Outcome, Scalar};

/// Each row has three inputs, and gives one result for each operation. A further row of results holds the `%cell`s.
const ROWS: usize = 64;
const SLOT: usize = 8;

/// A scalar, or a vector of `count` of them.
#[derive(Clone, Copy)]
struct Type {
    element: &'static str,
    count: usize,
}

struct Operation {
    line: &'static str,
    result: Type,
    /// The last generation for which llc's code is itself inexact.
    inexact_to: u8,
}

pub(super) struct Program {
    pub name: String,
    ty: Type,
    operations: Vec<Operation>,
}

/// A program on disk, with the results that the CPU gives.
pub(super) struct Prepared<'a> {
    pub program: &'a Program,
    pub source: PathBuf,
    inputs: Vec<u8>,
    expected: Vec<u8>,
}

impl Type {
    fn named(name: &'static str) -> Self {
        let vector =
            name.split_once('x').and_then(|(count, element)| Some(Self { element, count: count.parse().ok()? }));
        vector.unwrap_or(Self { element: name, count: 1 })
    }

    fn of(self, element: &str) -> String {
        if self.count == 1 { element.into() } else { format!("<{} x {element}>", self.count) }
    }

    fn scalar(self) -> Scalar {
        match self.element {
            "i8" => Scalar::I8,
            "i16" => Scalar::I16,
            "i32" => Scalar::I32,
            "half" => Scalar::F16,
            "float" => Scalar::F32,
            "double" => Scalar::F64,
            _ => Scalar::I64,
        }
    }

    /// Values at the ends of the range, small ones, and any bits. A NaN is quiet, since LLVM leaves the others open.
    fn sample(self, random: &mut fastrand::Rng) -> Vec<u8> {
        let (scalar, bits) = (self.scalar(), 8 * self.scalar().size());
        let mut element = || {
            let sign = u64::from(random.bool()) << (bits - 1);
            let number = |value| scalar.encode(Number::Float(value)).unwrap_or(0);
            let value = match random.u32(..10) {
                0 => sign | random.u64(..3),
                1 if scalar.is_float() => sign | (number(f64::INFINITY) - random.u64(..2)),
                1 => !sign - random.u64(..2),
                2 => sign | random.u64(..) >> (64 - bits + 4),
                3 | 4 => number(f64::from(random.i32(-8..8))),
                5 | 6 if scalar.is_float() => number((random.f64() - 0.5) * 2f64.powi(random.i32(-2..12))),
                _ => random.u64(..),
            };
            let is_nan = scalar.decode(&value.to_le_bytes()).to_f64().is_nan();
            (if is_nan { number(f64::NAN) } else { value }).to_le_bytes().into_iter().take(scalar.size())
        };
        let bytes: Vec<_> = (0..self.count).flat_map(|_| element()).collect();
        bytes.into_iter().chain(std::iter::repeat_with(|| random.u8(..0x7C))).take(SLOT).collect()
    }
}

pub(super) fn programs() -> Vec<Program> {
    let mut programs = Vec::new();
    for section in include_str!("operations.txt").split("\n[").skip(1) {
        let mut lines = section.lines().filter(|line| !line.is_empty());
        let mut header = lines.next().unwrap_or_default().trim_end_matches(']').split(' ');
        let name = header.next().unwrap_or_default();
        for type_name in header {
            let ty = Type::named(type_name);
            let operation = |line: &'static str| {
                let (line, note) = line.split_once(" # ").unwrap_or((line, ""));
                let (line, result) =
                    line.split_once(" => ").map_or((line, ty), |(line, result)| (line, Type::named(result)));
                let generation =
                    note.strip_prefix(ty.element).and_then(|note| note.strip_prefix(" to gfx")?.split_once(':'));
                Operation {
                    line,
                    result,
                    inexact_to: generation.and_then(|(major, _)| major.parse().ok()).unwrap_or(0),
                }
            };
            programs.push(Program {
                name: format!("{name}-{type_name}"),
                ty,
                operations: lines.clone().map(operation).collect(),
            });
        }
    }
    programs
}

impl Program {
    /// Expands the shorthands of one instruction.
    fn expand(&self, text: &str) -> String {
        let (ty, bits) = (self.ty, 8 * self.ty.scalar().size());
        let mut text = text.replace("BITS-1", &(bits - 1).to_string()).replace("BITS", &bits.to_string());
        if let Some((name, arguments)) = text.split_once('(').filter(|(name, _)| !name.contains(' ')) {
            text = format!("call T @llvm.{name}(T {}", arguments.replace(", ", ", T "));
        }
        let constant = |rest: &str| match rest.split_once(')') {
            Some((value, rest)) if ty.count == 1 => format!("{value}{rest}"),
            _ => format!("splat ({} {rest}", ty.element),
        };
        let mut pieces = text.split("K(");
        let text: String = pieces.next().map(String::from).into_iter().chain(pieces.map(constant)).collect();
        text.replace('T', &ty.of(ty.element)).replace("B ", &format!("{} ", ty.of("i1")))
    }

    /// `@row`, which runs every operation on one row.
    fn row(&self) -> String {
        let mut text =
            include_str!("operations.ll").replace("ROWS", &ROWS.to_string()).replace('T', &self.ty.of(self.ty.element));
        let mut values = 1;
        for (index, Operation { line, result, .. }) in self.operations.iter().enumerate() {
            let at = index * (ROWS + 1) * SLOT;
            _ = writeln!(text, "  %cell{index} = getelementptr i8, ptr addrspace(1) %out, i64 {}", at + ROWS * SLOT);
            for instruction in line.trim_start_matches('~').split("; ") {
                let instruction = self.expand(instruction).replace("%cell", &format!("%cell{index}"));
                let instruction =
                    instruction.replace('$', &format!("%v{values}")).replace('^', &format!("%v{}", values - 1));
                if !instruction.starts_with("store") {
                    values += 1;
                    _ = write!(text, "  %v{values} =");
                }
                _ = writeln!(text, "  {instruction}");
            }
            _ = writeln!(text, "  %to{index} = getelementptr i8, ptr addrspace(1) %results, i64 {at}");
            _ = writeln!(
                text,
                "  store {} %v{values}, ptr addrspace(1) %to{index}, align 8",
                result.of(result.element)
            );
        }
        text + "  ret void\n}\n"
    }

    fn result_bytes(&self) -> usize {
        self.operations.len() * (ROWS + 1) * SLOT
    }

    /// Writes the kernels.
    pub(super) fn write(&self, context: &Context) -> Result<PathBuf> {
        let kernel = |name, id| {
            format!(
                "define amdgpu_kernel void @{name}(ptr addrspace(1) noalias readonly %in, ptr addrspace(1) noalias %out) \
                 \"amdgpu-flat-work-group-size\"=\"1,{ROWS}\" {{\n  %id = call i32 @llvm.amdgcn.{id}.id.x()\n  \
                 call void @row(ptr addrspace(1) %in, ptr addrspace(1) %out, i32 %id)\n  ret void\n}}\n"
            )
        };
        let source = context.scratch(format!("{}.ll", self.name));
        std::fs::write(
            &source,
            [self.row(), kernel("divergent", "workitem"), kernel("uniform", "workgroup")].concat(),
        )?;
        Ok(source)
    }

    pub(super) fn prepare(&self, context: &Context) -> Result<Prepared<'_>> {
        let mut random = fastrand::Rng::with_seed(7);
        let inputs: Vec<u8> = (0..3 * ROWS).flat_map(|_| self.ty.sample(&mut random)).collect();
        let (row, source) = (self.row(), self.write(context)?);
        let mut host =
            row.replace("addrspacecast", "bitcast").replace(", addrspace(5)", "").replace(" syncscope(\"agent\")", "");
        host = [1, 3, 5].iter().fold(host, |text, space| text.replace(&format!(" addrspace({space})"), ""));
        let (size, escaped) =
            (self.result_bytes(), inputs.iter().map(|byte| format!("\\{byte:02X}")).collect::<String>());
        _ = writeln!(host, "@in = global [{} x i8] c\"{escaped}\", align 8", inputs.len());
        _ = writeln!(host, "@out = global [{size} x i8] zeroinitializer, align 8\ndeclare i64 @write(i32, ptr, i64)");
        _ = writeln!(
            host,
            "define i32 @main() {{\n  br label %loop\nloop:\n  %id = phi i32 [0, %0], [%next, %loop]\n  \
             call void @row(ptr @in, ptr @out, i32 %id)\n  %next = add i32 %id, 1\n  %done = icmp eq i32 %next, {ROWS}\n  \
             br i1 %done, label %end, label %loop\nend:\n  call i64 @write(i32 1, ptr @out, i64 {size})\n  ret i32 0\n}}"
        );
        let path = context.scratch(format!("{}-host.ll", self.name));
        std::fs::write(&path, host)?;
        let expected = output(context.tool("lli-22")?.arg(path))?;
        anyhow::ensure!(expected.len() == size, "lli wrote {} bytes of {size}", expected.len());
        Ok(Prepared { program: self, source, inputs, expected })
    }
}

impl Prepared<'_> {
    /// A job for each kernel: one with a row in each lane, and one with a row in each workgroup, for the scalar unit.
    pub(super) fn jobs(&self) -> [Job; 2] {
        [("divergent", 1, ROWS as u32), ("uniform", ROWS as u32, 1)].map(|(entry, groups, size)| {
            let mut job = Job::new([groups, 1, 1]);
            (job.entry, job.group_size) = (Some(entry.into()), Some([size, 1, 1]));
            job.args = [self.inputs.clone(), vec![0; self.expected.len()]]
                .map(|bytes| Arg::new(ArgKind::Buffer(None), bytes))
                .into();
            job
        })
    }

    /// Compares bit for bit, but for NaNs' payloads, and gives how many results that was.
    pub(super) fn judge(&self, outcome: &Outcome, target: Target) -> Result<usize> {
        let actual = outcome.buffers.get(&1).context("there are no results")?;
        let mut wrong = Vec::new();
        let judged = self
            .program
            .operations
            .iter()
            .enumerate()
            .filter(|(_, it)| target.processor.version().major > it.inexact_to);
        for (index, Operation { line, result, .. }) in judged.clone() {
            let values = |bytes: &[u8], ty: Type| -> Vec<_> {
                bytes.chunks(ty.scalar().size()).take(ty.count).map(|bytes| ty.scalar().decode(bytes)).collect()
            };
            let same = |(a, b): (&Number, &Number)| a.to_string() == b.to_string() || line.starts_with('~') && a == b;
            wrong.extend((0..=ROWS).find_map(|row| {
                let [got, expected] =
                    [actual, &self.expected].map(|bytes| values(&bytes[(index * (ROWS + 1) + row) * SLOT..], *result));
                (!got.iter().zip(&expected).all(same)).then(|| {
                    let inputs: Vec<_> = self
                        .inputs
                        .chunks(SLOT)
                        .skip(3 * row)
                        .take(3)
                        .map(|bytes| values(bytes, self.program.ty))
                        .collect();
                    format!("`{line}` on {inputs:?} gives {got:?}, and lli {expected:?}")
                })
            }));
        }
        if !wrong.is_empty() {
            bail!(wrong.join("\n    "));
        }
        Ok(judged.count() * ROWS)
    }
}
