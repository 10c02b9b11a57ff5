//! Short pieces of assembly, with what the simulator and the hazard tracker must make of them written beside each line.
//!
//! A piece starts with `== TITLE` and `on TARGET[/64]... [SETTING=VALUE]...`. A comment after an instruction is one of:
//! - `v1 = 00000005 ...`: what the trace shows for it, the last time it runs. Several are joined by `, `.
//! - `error: TEXT`, `warning: TEXT`: it draws a message that contains the text.
//! - `needed: TEXT`: without it the run fails with that text.
//! - in `hazards/`, a hazard's name: the tracker inserts this instruction, for that reason.
//!
//! The kernel starts with its arguments' address in s[0:1]. The only argument is a buffer in which dword N holds N.

use std::collections::BTreeMap;
use std::path::Path;

use datatest_stable::Result;
use opsmith_isa::hazard::{Hazard, Tracker};
use opsmith_isa::object::{self, Argument, ArgumentKind, CodeObject, Input, Kernel};
use opsmith_isa::{Inst, Target, WaveSize, encode, parse};
use opsmith_job::{Arg, ArgKind, Job};
use opsmith_sim::{Nudge, Options};

struct Piece<'a> {
    target: Target,
    settings: BTreeMap<&'a str, &'a str>,
    lines: Vec<(Inst, &'a str)>,
}

/// What a run said about each instruction, by its index.
#[derive(Default)]
struct Report {
    writes: BTreeMap<usize, String>,
    messages: BTreeMap<usize, String>,
}

fn each_piece(text: &str, test: fn(&Piece) -> Result<()>) -> Result<()> {
    let mut failures = Vec::new();
    for piece in text.split("== ").skip(1) {
        let mut lines = piece.lines().filter(|line| !line.is_empty());
        let title = lines.next().ok_or("a piece needs a title")?;
        let words = lines.next().and_then(|line| line.strip_prefix("on ")).ok_or("a piece needs targets")?.split(' ');
        for name in words.clone().filter(|word| !word.contains('=')) {
            let target = match name.strip_suffix("/64") {
                Some(name) => name.parse::<Target>()?.with_wave(WaveSize::Wave64)?,
                None => name.parse()?,
            };
            let lines = lines.clone().map(|line| {
                let (code, comment) = line.split_once("//").unwrap_or((line, ""));
                Ok((parse(code.trim(), target).map_err(|error| format!("{code}: {}", error.message))?, comment.trim()))
            });
            let settings = words.clone().filter_map(|word| word.split_once('=')).collect();
            let outcome = lines.collect::<Result<_>>().and_then(|lines| test(&Piece { target, settings, lines }));
            failures.extend(outcome.err().map(|error| format!("{title}, on {name}: {error}")));
        }
    }
    failures.iter().for_each(|failure| eprintln!("{failure}"));
    if failures.is_empty() { Ok(()) } else { Err(format!("{} pieces fail", failures.len()).into()) }
}

impl Piece<'_> {
    fn number(&self, setting: &str, default: u32) -> Result<u32> {
        Ok(self.settings.get(setting).map_or(Ok(default), |value| value.parse())?)
    }

    fn run(&self, without: Option<usize>) -> Result<Report> {
        let (mut code, mut indices) = (Vec::new(), BTreeMap::new());
        let end = (parse("s_endpgm", self.target)?, "");
        for (index, (inst, _)) in self.lines.iter().chain([&end]).enumerate().filter(|line| Some(line.0) != without) {
            indices.insert(4 * code.len() as u64, index);
            code.extend(encode(inst, self.target)?.words());
        }
        let mut kernel = Kernel::new("main", code);
        kernel.arguments = vec![Argument::new(ArgumentKind::GlobalBuffer, 0, 8)];
        (kernel.vgprs, kernel.sgprs) = (self.number("vgprs", 16)?, self.number("sgprs", 24)?);
        (kernel.lds_bytes, kernel.scratch_bytes) = (self.number("lds", 0)?, self.number("scratch", 0)?);
        kernel.inputs.insert(Input::KernargSegmentPtr);
        if self.settings.contains_key("descriptor") {
            kernel.inputs.insert(Input::PrivateSegmentBuffer);
        }
        kernel.float_mode.ieee = self.number("ieee", 1)? != 0;
        let bytes = object::write(self.target, &[kernel])?;
        let entry = CodeObject::read(&bytes)?.kernels()[0].entry;

        let mut job = Job::new([1; 3]);
        job.group_size = Some([self.number("items", 1)?, 1, 1]);
        job.args = vec![Arg::new(ArgKind::Buffer(None), (0..100u32).flat_map(u32::to_le_bytes).collect::<Vec<_>>())];
        let mut options = Options::default();
        options.step_limit = 30_000;
        options.nudge = match self.settings.get("nudge") {
            Some(&"up") => Nudge::Up,
            Some(_) => Nudge::Down,
            None => Nudge::None,
        };
        let index_at = |address: u64| indices.get(&(address - entry)).copied().unwrap_or(usize::MAX);
        let hex = |text: &str| {
            text.split(':').next().and_then(|digits| u64::from_str_radix(digits.trim(), 16).ok()).unwrap_or(entry)
        };
        let mut report = Report::default();
        let outcome = opsmith_sim::trace(&bytes, &job, &options, 0, |text| {
            report
                .writes
                .insert(index_at(hex(text)), text.lines().skip(1).map(str::trim).collect::<Vec<_>>().join(", "));
        });
        match outcome {
            Ok(outcome) => report.messages.extend(outcome.warnings.iter().map(|warning| {
                (index_at(hex(warning.split(" at 0x").nth(1).unwrap_or_default())), format!("warning: {warning}"))
            })),
            Err(error) => {
                _ = report
                    .messages
                    .insert(index_at(error.site.as_ref().ok_or(error.clone())?.address), format!("error: {error}"))
            }
        }
        Ok(report)
    }
}

fn says(message: &str, severity: &str, text: &str) -> bool {
    message.starts_with(severity) && message.contains(text)
}

fn simulate(piece: &Piece) -> Result<()> {
    let Report { writes, mut messages } = piece.run(None)?;
    for (index, (inst, comment)) in piece.lines.iter().enumerate() {
        let message = messages.remove(&index);
        let (right, found) = match comment.split_once(": ") {
            Some((severity @ ("error" | "warning"), text)) => {
                (message.as_ref().is_some_and(|it| says(it, severity, text)), message)
            }
            _ if message.is_some() => (false, message),
            Some(("needed", text)) => {
                let message = piece.run(Some(index))?.messages.into_values().next();
                (message.as_ref().is_some_and(|it| says(it, "error", text)), message)
            }
            _ => {
                (comment.is_empty() || writes.get(&index).is_some_and(|it| it == comment), writes.get(&index).cloned())
            }
        };
        if !right {
            return Err(format!("`{}` should give `{comment}`, not {found:?}", inst.display(piece.target)).into());
        }
    }
    messages.into_values().next().map_or(Ok(()), |message| Err(message.into()))
}

fn insert_gaps(piece: &Piece) -> Result<()> {
    let line = |inst: &Inst, hazard: &str| format!("{} // {hazard}\n", inst.display(piece.target));
    let (mut tracker, mut actual) = (Tracker::new(piece.target), String::new());
    for (inst, _) in piece.lines.iter().filter(|(_, hazard)| hazard.is_empty()) {
        let mut asker = tracker.clone();
        tracker.step(inst, |fix| {
            actual += &line(&fix, asker.required(inst).map_or("?", |gap| gap.hazard.name()));
            asker.advance(&fix);
        });
        actual += &line(inst, "");
    }
    let expected: String = piece.lines.iter().map(|(inst, hazard)| line(inst, hazard)).collect();
    if actual == expected { Ok(()) } else { Err(format!("the tracker makes\n{actual}").into()) }
}

fn simulator(_: &Path, text: String) -> Result<()> {
    each_piece(&text, simulate)
}

fn hazards(_: &Path, text: String) -> Result<()> {
    each_piece(&text, insert_gaps)
}

fn every_hazard_has_a_piece(_: &Path) -> Result<()> {
    let files = std::fs::read_dir("hazards")?.map(|entry| std::fs::read_to_string(entry?.path()));
    let text = files.collect::<std::io::Result<String>>()?;
    let untested = Hazard::all().iter().find(|hazard| !text.contains(&format!("// {}\n", hazard.name())));
    untested.map_or(Ok(()), |hazard| Err(format!("no piece in tests/hazards meets {}", hazard.name()).into()))
}

datatest_stable::harness! {
    { test = simulator, root = "simulator", pattern = r"\.s$" },
    { test = hazards, root = "hazards", pattern = r"\.s$" },
    { test = every_hazard_has_a_piece, root = "../grammars/amd/overlays", pattern = r"^hazards\.json$" },
}
