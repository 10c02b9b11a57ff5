//! Sweeps every row of the AMD tables against llvm-mc and llvm-objdump, on one processor of each instruction set and
//! in each wave size. `BLESS=1` records a sample of what LLVM confirms, for the plain tests.

mod differences;
mod generate;
mod llvm;
mod mutate;
pub(crate) mod words;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, ensure};
use fastrand::Rng;
use opsmith_harness::{Context, parallel};
use opsmith_isa::{Encoding, Feature, Processor, Target, WaveSize};

use self::differences::{DIFFERENCES, Finding, Kind};
use self::llvm::Llvm;

/// How many lines of each sort are recorded for a target.
const RECORDED_LINES: usize = 60;
const EXAMPLES_SHOWN: usize = 32;

/// One target for each distinct set of encodings, and each wave size.
fn targets(context: &Context) -> Vec<Target> {
    let mut seen = BTreeSet::new();
    let processors = Processor::all().filter(|processor| context.selects(processor.name()));
    let targets = processors.flat_map(|processor| {
        [WaveSize::Wave32, WaveSize::Wave64]
            .into_iter()
            .filter_map(move |wave| Target::new(processor).with_wave(wave).ok())
    });
    let rows = |target: Target| Encoding::all().filter(|encoding| encoding.exists_on(target)).collect::<Vec<_>>();
    targets.filter(|&target| seen.insert((target.wave, rows(target)))).collect()
}

fn label(target: Target) -> String {
    format!("{target}-wave{}", target.wave.lanes())
}

fn hex(words: &[u32]) -> String {
    words.iter().map(|word| format!("{word:08x}")).collect::<Vec<_>>().join(" ")
}

/// Our words for a line, or our reason to refuse it.
fn assemble(line: &str, target: Target) -> Result<Vec<u32>, String> {
    let inst = opsmith_isa::parse(line, target).map_err(|error| error.message)?;
    Ok(opsmith_isa::encode(&inst, target).map_err(|error| format!("parsed, but {error}"))?.words().to_vec())
}

/// Our text for some words, if they are one legal instruction.
fn legal_text(words: &[u32], target: Target) -> Option<String> {
    let bytes: Vec<_> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
    let inst = opsmith_isa::decode(&bytes, target).ok()?.inst;
    (opsmith_isa::encode(&inst, target).ok()?.words() == words).then(|| inst.display(target).to_string())
}

#[derive(Default)]
struct Sweep {
    rows: usize,
    reached: BTreeSet<Encoding>,
    legal: usize,
    disassembled: usize,
    mutants: usize,
    refused: usize,
    findings: Vec<Finding>,
    recorded: Vec<String>,
}

impl Sweep {
    fn run(context: &Context, target: Target) -> Result<Self> {
        let mut rng = Rng::with_seed(label(target).bytes().fold(0, |seed, byte| seed * 3 + u64::from(byte)));
        let mut sweep = Self::default();
        // LLVM takes halves of registers on some processors only when it is asked to.
        let mut cases: [Vec<generate::Case>; 2] = Default::default();
        for encoding in Encoding::all().filter(|encoding| encoding.exists_on(target)) {
            sweep.rows += 1;
            for case in generate::cases(encoding, target, if context.full { 12 } else { 2 }, &mut rng) {
                sweep.reached.insert(encoding);
                cases[usize::from(case.is_true16 && !target.has(Feature::RealTrue16))].push(case);
            }
        }
        for (true16, cases) in [false, true].into_iter().zip(cases).filter(|(_, cases)| !cases.is_empty()) {
            let llvm = Llvm { context, target, true16 };
            let confirmed = sweep.compare_legal(&llvm, &cases)?;
            sweep.record(confirmed, &mut rng);
            let mutants: Vec<_> = cases.iter().map(|case| mutate::mutant(&case.text, &mut rng)).collect();
            let confirmed = sweep.compare_mutants(&llvm, &mutants)?;
            sweep.record(confirmed, &mut rng);
        }
        Ok(sweep)
    }

    fn record(&mut self, lines: Vec<String>, rng: &mut Rng) {
        let mut chosen = rng.choose_multiple(lines, RECORDED_LINES);
        chosen.sort_by(|a, b| a.split_once('\t').map(|(_, text)| text).cmp(&b.split_once('\t').map(|(_, text)| text)));
        self.recorded.append(&mut chosen);
    }

    fn note(&mut self, kind: Kind, target: Target, line: &str, ours: String, theirs: String) {
        self.findings.push(Finding { kind, target, line: line.into(), ours, theirs, meaning: None });
    }

    /// Our text must give our bytes in both assemblers, and LLVM must print our bytes as we do.
    fn compare_legal(&mut self, llvm: &Llvm, cases: &[generate::Case]) -> Result<Vec<String>> {
        let target = llvm.target;
        let assembled = llvm.assemble(&cases.iter().map(|case| case.text.as_str()).collect::<Vec<_>>())?;
        let printed = llvm.disassemble(&cases.iter().map(|case| case.words.as_slice()).collect::<Vec<_>>())?;
        let mut confirmed = Vec::new();
        for (index, (case, theirs)) in cases.iter().zip(assembled).enumerate() {
            let before = self.findings.len();
            match assemble(&case.text, target) {
                Ok(words) if words == case.words => {}
                other => self.note(Kind::RoundTrip, target, &case.text, hex(&case.words), format!("{other:x?}")),
            }
            match theirs {
                Ok(words) if words == case.words => {}
                Ok(words) => self.note(Kind::Bytes, target, &case.text, hex(&case.words), hex(&words)),
                Err(message) => self.note(Kind::OnlyWeAccept, target, &case.text, hex(&case.words), message),
            }
            if let Some(text) = printed.as_ref().map(|lines| &lines[index]).filter(|&text| *text != case.text) {
                self.note(Kind::Text, target, &case.text, hex(&case.words), text.clone());
            }
            confirmed.extend((self.findings.len() == before).then(|| format!("{} =\t{}", hex(&case.words), case.text)));
        }
        self.legal += cases.len();
        self.disassembled += printed.map_or(0, |lines| lines.len());
        Ok(confirmed)
    }

    /// Both assemblers must refuse a line, or give the same bytes.
    fn compare_mutants(&mut self, llvm: &Llvm, lines: &[String]) -> Result<Vec<String>> {
        let (target, mut confirmed, mut lenient) = (llvm.target, Vec::new(), Vec::new());
        for (line, theirs) in lines.iter().zip(llvm.assemble(&lines.iter().map(String::as_str).collect::<Vec<_>>())?) {
            match (assemble(line, target), theirs) {
                (Ok(ours), Ok(theirs)) if ours == theirs => confirmed.push(format!("{} <\t{line}", hex(&ours))),
                (Ok(ours), Ok(theirs)) => self.note(Kind::Bytes, target, line, hex(&ours), hex(&theirs)),
                (Ok(ours), Err(theirs)) => {
                    lenient.push((self.findings.len(), legal_text(&ours, target).unwrap_or_default(), ours.clone()));
                    self.note(Kind::OnlyWeAccept, target, line, hex(&ours), theirs);
                }
                (Err(ours), Ok(words)) => {
                    let (kind, meaning) = (Kind::OnlyLlvmAccepts, legal_text(&words, target));
                    self.findings.push(Finding {
                        kind,
                        target,
                        line: line.clone(),
                        ours,
                        theirs: hex(&words),
                        meaning,
                    });
                }
                (Err(_), Err(_)) => {
                    self.refused += 1;
                    confirmed.push(format!("refused <\t{line}"));
                }
            }
        }
        let respelled = llvm.assemble(&lenient.iter().map(|(_, text, _)| text.as_str()).collect::<Vec<_>>())?;
        for ((index, text, ours), theirs) in lenient.into_iter().zip(respelled) {
            self.findings[index].meaning = (theirs == Ok(ours)).then_some(text);
        }
        self.mutants += lines.len();
        Ok(confirmed)
    }
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let targets = targets(context);
    let sweeps = parallel(&targets, |&target| Sweep::run(context, target)).into_iter().collect::<Result<Vec<_>>>()?;
    let mut missed = Vec::new();
    for (&target, sweep) in targets.iter().zip(&sweeps) {
        let Sweep { rows, legal, disassembled, mutants, refused, .. } = sweep;
        println!(
            "{:<22} {} of {rows} rows, {legal} instructions, {disassembled} disassembled, {mutants} mutants, {refused} refused by both",
            label(target),
            sweep.reached.len(),
        );
        let own = Encoding::all().filter(|encoding| encoding.exists_on(target) && !sweep.reached.contains(encoding));
        missed.extend(own.map(|encoding| format!("{}: {encoding:?}", label(target))));
    }
    let reached: BTreeSet<_> = sweeps.iter().flat_map(|sweep| &sweep.reached).collect();
    println!("reached {} of the tables' {} rows", reached.len(), Encoding::all().len());

    let (mut intended, mut unexplained) = (vec![Vec::new(); DIFFERENCES.len()], BTreeMap::<_, Vec<&Finding>>::new());
    for finding in sweeps.iter().flat_map(|sweep| &sweep.findings) {
        match DIFFERENCES.iter().position(|difference| difference.explains(finding)) {
            Some(index) => intended[index].push(finding),
            None => unexplained.entry(finding.group()).or_default().push(finding),
        }
    }
    for (difference, findings) in DIFFERENCES.iter().zip(&intended) {
        println!("{:>7} intended: {}", findings.len(), difference.reason);
    }
    if let Some(path) = &context.save {
        let explained = DIFFERENCES.iter().map(|difference| difference.reason).zip(&intended);
        let all = explained.chain(unexplained.values().map(|findings| ("not intended", findings)));
        let entries = all.flat_map(|(reason, findings)| findings.iter().map(move |it| format!("{reason}\n{it}\n")));
        std::fs::write(path, entries.collect::<Vec<_>>().join("\n"))?;
    }
    let mut groups: Vec<_> = unexplained.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups.iter().take(EXAMPLES_SHOWN).for_each(|group| println!("{:>7} like {}", group.len(), group[0]));
    missed.iter().take(EXAMPLES_SHOWN / 4).for_each(|row| println!("not reached on {row}"));
    ensure!(groups.is_empty(), "{} differences are not intended", groups.iter().map(Vec::len).sum::<usize>());
    ensure!(missed.is_empty(), "{} rows were not reached", missed.len());

    if std::env::var_os("BLESS").is_some_and(|value| value == "1") {
        for (&target, sweep) in targets.iter().zip(&sweeps) {
            let path = opsmith_harness::root().join(format!("tests/amd-instructions/recorded/{}.txt", label(target)));
            std::fs::write(path, sweep.recorded.join("\n") + "\n")?;
        }
    }
    Ok(())
}
