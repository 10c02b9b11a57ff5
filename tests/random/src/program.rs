//! A whole random program, its job, and how a failing one is shrunk.

use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use opsmith_ir::{Module, text, verify};
use opsmith_job::{Arg, ArgKind, Job, Slot};

use crate::expression::{ARRAY_LEN, INPUT_WORDS, VARIABLES, Writer};
use crate::statement::Statement;

/// Two rows of 36: the last subgroup is partial at either size.
pub(crate) const INVOCATIONS: u32 = 72;
/// Each invocation's output has eight bytes for each variable, for the trace, and for each two elements of the array.
const OUTPUT_BYTES: u32 = 8 * (VARIABLES.len() as u32 + 1) + 4 * ARRAY_LEN;

/// A compute shader in IR text, with its input.
#[derive(Debug, Clone)]
pub struct Program {
    seed: u64,
    is_modest: bool,
    /// The first give the variables their values and must stay; the last write them out.
    start: Vec<Statement>,
    statements: Vec<Statement>,
}

fn plain(text: String) -> Statement {
    Statement { pieces: vec![text], bodies: Vec::new() }
}

impl Program {
    /// The program that a seed stands for.
    pub fn generate(seed: u64) -> Self {
        Self::new(seed, false)
    }

    /// The same with no subgroups and no doubles, and with the denormals of f32 flushed.
    pub fn modest(seed: u64) -> Self {
        Self::new(seed, true)
    }

    fn new(seed: u64, is_modest: bool) -> Self {
        let mut writer =
            Writer { rng: Rng::with_seed(seed), lines: String::new(), names: 0, counters: Vec::new(), is_modest };
        let (mut start, mut statements, mut end) = (Vec::new(), Vec::new(), Vec::new());
        for (place, (name, ty)) in writer.variables().into_iter().enumerate() {
            let zero = if ty == "bool" { "false" } else { "0" };
            start.push(plain(format!("%{name} = variable<{ty}>\nstore<{ty}> %{name}, {zero}\n")));
            let pointer = writer.line("ptr<storage>", format!("ptr_offset %own_input, {}", 8 * place));
            let first = match ty {
                "bool" => writer.line(ty, "ult %index, 40".to_owned()),
                "f16" | "f32" | "f64" => {
                    let whole = writer.line("i8", format!("load<i8> {pointer}"));
                    writer.line(ty, format!("stof {whole}"))
                }
                _ => writer.line(ty, format!("load<{ty}> {pointer}")),
            };
            statements.push(plain(format!("{}store<{ty}> %{name}, {first}\n", std::mem::take(&mut writer.lines))));
            let (last, pointer) = (writer.line(ty, format!("load<{ty}> %{name}")), writer.name('%'));
            let offset = 8 * place + 8;
            end.push(plain(format!(
                "{}{pointer} = ptr_offset %trace, {offset}\nstore<{ty}> {pointer}, {last}\n",
                std::mem::take(&mut writer.lines)
            )));
        }
        for _ in 0..writer.rng.usize(1..3) {
            let (label, count) = (writer.name('^'), writer.rng.usize(2..6));
            let body = writer.statements(count, 3, &[format!("break {label}")]);
            statements.push(Statement {
                pieces: vec![format!("block {label} {{\n"), "yield\n}\n".into()],
                bodies: vec![body],
            });
            statements.extend(writer.rng.bool().then(|| writer.exchange()));
        }
        statements.extend(writer.statements(2, 2, &["return".to_owned()]));
        let (array, offset) = (format!("[i32; {ARRAY_LEN}]"), OUTPUT_BYTES - 4 * ARRAY_LEN);
        end.push(plain(format!(
            "%all = load<{array}> %array\n%rest = ptr_offset %trace, {offset}\nstore<{array}> %rest, %all\n"
        )));
        statements.extend(end);
        Self { seed, is_modest, start, statements }
    }

    /// Its IR text, not indented.
    pub fn text(&self) -> String {
        let denormals = if self.is_modest { "flush" } else { "preserve" };
        let mut out = format!(
            "opsmith-ir 1
struct $Words block {{ words: [i32, stride 4] offset 0 }}
global storage @input: $Words set 0 binding 0 read_only
global storage @output: $Words set 0 binding 1
global storage @total: $Words set 0 binding 2
global workgroup @shared: [i32; {INVOCATIONS}]
entry compute \"main\" @main size (36, 2, 1) preserve f16 {denormals} f32 preserve f64
func @mix(%old: i32, %new: i32) -> i32 {{
%is_same = ieq %old, %new
if %is_same {{
return 7
}}
%spread = imul %old, 31
%sum = iadd %spread, %new
return %sum
}}
func @main() {{
%index = builtin<local_index>
%uniform = load<i32> @input
%uniform_small = and %uniform, 3
%own_input = ptr_index<i64 stride 8> @input, %index
%trace = ptr_index<i32 stride {OUTPUT_BYTES}> @output, %index
%array = variable<[i32; {ARRAY_LEN}]>
store<[i32; {ARRAY_LEN}]> %array, [i32; {ARRAY_LEN}] zero
"
        );
        self.start.iter().chain(&self.statements).for_each(|statement| statement.write(&mut out));
        out + "return\n}\n"
    }

    /// The job that runs it.
    pub fn job(&self) -> Job {
        let mut rng = Rng::with_seed(!self.seed);
        let word = |_| if rng.bool() { rng.u32(..) } else { rng.i32(-4..12) as u32 };
        let input = (0..INPUT_WORDS).map(word).flat_map(u32::to_le_bytes).collect();
        let buffers = (0..).zip([input, vec![0; (INVOCATIONS * OUTPUT_BYTES) as usize], vec![0; 4]]);
        let mut job = Job::new([1; 3]);
        job.args.extend(
            buffers.map(|(binding, bytes)| {
                Arg::new(ArgKind::Buffer(Some(Slot { set: 0, binding, element: None })), bytes)
            }),
        );
        job
    }

    fn module(&self) -> Result<Module, String> {
        text::parse(&self.text()).and_then(|module| verify(&module).map(|()| module)).map_err(|fault| fault.to_string())
    }

    /// Runs `test` on the program. If that fails or panics, the error has the smallest program found that fails too.
    pub fn check(mut self, test: impl Fn(&Module, &Job) -> Result<(), String>) -> Result<(), String> {
        let (seed, job) = (self.seed, self.job());
        let failure = |module: &Module| {
            catch_unwind(AssertUnwindSafe(|| test(module, &job))).unwrap_or(Err("a panic".into())).err()
        };
        let mut module =
            self.module().map_err(|fault| format!("seed {seed} is not a valid program: {fault}\n{}", self.text()))?;
        let Some(mut cause) = failure(&module) else { return Ok(()) };
        let mut step = 0;
        loop {
            let mut smaller = self.clone();
            if !reduce(&mut smaller.statements, &mut { step }) {
                break;
            }
            match smaller.module().ok().and_then(|module| Some((failure(&module)?, module))) {
                Some(found) => (self, (cause, module)) = (smaller, found),
                None => step += 1,
            }
        }
        let words: Vec<_> = job.args[0].bytes.chunks(4).flat_map(<[u8; 4]>::try_from).map(u32::from_le_bytes).collect();
        let (size, text) = (job.args[1].bytes.len(), text::print(&module));
        let buffers = format!(
            r#"{{"binding": 0, "type": "u32", "data": {words:?}}}, {{"binding": 1, "size": {size}}}, {{"binding": 2, "size": 4}}"#
        );
        Err(format!(
            "// seed {seed}: {}\n// job: {{\"groups\": [1], \"args\": [{buffers}]}}\n{text}",
            cause.replace('\n', " ")
        ))
    }
}

/// Makes the reduction with the number `step`: a statement is dropped, or gives way to one of its bodies.
fn reduce(statements: &mut Vec<Statement>, step: &mut usize) -> bool {
    for place in 0..statements.len() {
        let choices = 1 + statements[place].bodies.len();
        if *step < choices {
            let mut bodies = statements.remove(place).bodies;
            statements.splice(place..place, step.checked_sub(1).map_or_else(Vec::new, |body| bodies.swap_remove(body)));
            return true;
        }
        *step -= choices;
        if statements[place].bodies.iter_mut().any(|body| reduce(body, step)) {
            return true;
        }
    }
    false
}
