//! Whole files of AMD assembly and code objects, against llc, llvm-mc and ld.lld.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol};
use opsmith_harness::{Context, output, parallel};
use opsmith_isa::object::{CodeObject, Field};
use opsmith_isa::{Processor, Target, WaveSize, asm, decode, dis, encode, parse};

const PROCESSORS: [&str; 15] = [
    "gfx600", "gfx700", "gfx803", "gfx900", "gfx906", "gfx908", "gfx90a", "gfx942", "gfx950", "gfx1010", "gfx1030",
    "gfx1100", "gfx1150", "gfx1200", "gfx1250",
];
const TRIPLE: &str = "amdgcn-amd-amdhsa";

/// What must agree between two code objects, by name.
fn parts(bytes: &[u8]) -> Result<Vec<(String, Vec<u8>)>> {
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(bytes)?;
    let mut parts = vec![(
        "the header's flags".to_owned(),
        file.elf_header().e_flags.get(object::LittleEndian).0.to_le_bytes().to_vec(),
    )];
    for name in [".text", ".rodata", ".note", ".data"] {
        let data = file.section_by_name(name).map(|section| section.data()).transpose()?;
        parts.push((name.to_owned(), data.unwrap_or_default().to_vec()));
    }
    let describe = |it: object::read::elf::ElfSymbol64<_>| {
        Ok(format!("{} {:#x} {} {:?}\n", it.name()?, it.address(), it.size(), it.flags()))
    };
    let mut exports = file.dynamic_symbols().map(describe).collect::<Result<Vec<_>>>()?;
    exports.sort();
    parts.push(("the exported symbols".to_owned(), exports.concat().into_bytes()));
    Ok(parts)
}

fn compare(what: &str, ours: &[u8], theirs: &[u8]) -> Result<()> {
    for ((name, ours), (_, theirs)) in parts(ours)?.into_iter().zip(parts(theirs)?) {
        let at = ours.iter().zip(&theirs).take_while(|(a, b)| a == b).count() / 4 * 4;
        let near = |bytes: &[u8]| format!("{:02x?} of {}", &bytes[at..bytes.len().min(at + 8)], bytes.len());
        ensure!(
            ours == theirs,
            "{what}: {name} differs at {at:#x}: we have {}, and LLVM {}",
            near(&ours),
            near(&theirs)
        );
    }
    Ok(())
}

fn ours(text: &str, folder: Option<&Path>) -> Result<Vec<u8>> {
    let mut options = asm::Options::default();
    options.include_folders.extend(folder.map(Path::to_owned));
    match asm::assemble(text, &options) {
        Ok(assembled) => Ok(assembled.bytes),
        Err(errors) => bail!("{} in `{}`", errors.0[0], errors.0[0].position.text.trim()),
    }
}

/// The relocatable object that llvm-mc makes of `source`, and the code object that ld.lld makes of that.
fn llvm(context: &Context, source: &Path) -> Result<[Vec<u8>; 2]> {
    let text = std::fs::read_to_string(source)?;
    let id =
        text.split_once(&format!("\"{TRIPLE}--")).and_then(|(_, rest)| rest.split('"').next()).context("no target")?;
    let folder = tempfile::tempdir_in(context.scratch(""))?;
    let [relocatable, linked] = ["a.o", "a.hsaco"].map(|name| folder.path().join(name));
    let mut settings = id.split(':');
    let mut command = context.tool("llvm-mc-22")?;
    command.args(["-filetype=obj", "-triple", TRIPLE, "-mcpu", settings.next().unwrap_or(id)]);
    command.args(
        settings.map(|setting| setting.split_at(setting.len() - 1)).map(|(name, sign)| format!("-mattr={sign}{name}")),
    );
    command.args(text.contains(".amdhsa_wavefront_size32 0").then_some("-mattr=+wavefrontsize64"));
    output(command.arg("-I").arg(source.with_file_name("")).arg(source).arg("-o").arg(&relocatable))?;
    output(context.tool("ld.lld-22")?.args(["-shared", "--threads=1"]).arg(&relocatable).arg("-o").arg(&linked))?;
    Ok([std::fs::read(relocatable)?, std::fs::read(linked)?])
}

/// Checks that `source`, and our listings of what LLVM makes of it, assemble to what LLVM makes. Returns that object,
/// and its listing.
fn check_file(context: &Context, source: &Path) -> Result<(Vec<u8>, String)> {
    let text = std::fs::read_to_string(source)?;
    let [relocatable, linked] = llvm(context, source)?;
    compare("the source", &ours(&text, source.parent())?, &linked)?;
    let listing = dis::disassemble(&relocatable, &Default::default())?;
    compare("our listing of the relocatable", &ours(&listing, None).context("our listing")?, &linked)?;
    let listing = dis::disassemble(&linked, &Default::default())?;
    compare("our listing of the code object", &ours(&listing, None).context("our listing")?, &linked)?;
    Ok((linked, listing))
}

fn conclude(results: impl IntoIterator<Item = Result<()>>, what: &str) -> Result<()> {
    let results: Vec<_> = results.into_iter().collect();
    let failures: Vec<_> = results.iter().filter_map(|result| result.as_ref().err()).collect();
    failures.iter().take(30).for_each(|failure| println!("{failure:#}"));
    println!("{} of {} {what} agree", results.len() - failures.len(), results.len());
    ensure!(failures.is_empty(), "{} differ", failures.len());
    Ok(())
}

/// The files of tests/amd-files, but for those that say that they are our own dialect.
pub(crate) fn files(context: &Context) -> Result<()> {
    let mut results = Vec::new();
    for entry in std::fs::read_dir(opsmith_harness::root().join("tests/amd-files/good"))? {
        let path = entry?.path();
        if path.extension().is_some_and(|it| it == "s") && !std::fs::read_to_string(&path)?.starts_with("; own:") {
            results.push(
                check_file(context, &path)
                    .map(drop)
                    .with_context(|| path.file_name().unwrap_or_default().display().to_string()),
            );
        }
    }
    conclude(results, "files")
}

/// Each of `processors` in each of its wave sizes.
fn in_each_wave(processors: impl Iterator<Item = Processor>) -> Vec<Target> {
    let sizes = |processor| [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Target::new(processor).with_wave(wave));
    processors.flat_map(sizes).flatten().collect()
}

/// Every directive of a descriptor on every processor: the same bytes where we take it, and a refusal where we do not.
pub(crate) fn descriptors(context: &Context) -> Result<()> {
    const VALUES: [u32; 26] =
        [0, 1, 2, 3, 7, 8, 15, 16, 31, 32, 63, 64, 90, 91, 96, 97, 100, 101, 102, 103, 105, 256, 257, 512, 513, 1025];
    let processors =
        Processor::all().filter(|it| context.full || PROCESSORS.contains(&it.name()) || it.name() == "gfx802");
    let targets = in_each_wave(processors.filter(|it| it.elf_machine().is_some() && context.selects(it.name())));
    let check = |&target: &Target| {
        let header = format!(".amdgcn_target \"{TRIPLE}--{target}\"\n");
        let (mut accepted, mut refused) = (header.clone(), Vec::new());
        for field in Field::all().filter(|&field| !field.is_computed() && field != Field::WavefrontSize32) {
            let mut first_refused = None;
            for value in VALUES {
                let kernel = kernel_with(target, field, value);
                match ours(&format!("{header}{kernel}"), None) {
                    Ok(_) => accepted += &kernel,
                    Err(_) => _ = first_refused.get_or_insert((field, value, kernel)),
                }
            }
            // llvm-mc cuts a count of named barriers down to its bits, without a word. Most other fields are one bit,
            // whose limit is not worth a process.
            let is_checked = |value| (field != Field::NamedBarrierCount || value == 0) && value != 2;
            refused.extend(first_refused.filter(|refusal| is_checked(refusal.1)));
        }
        let path = context.scratch(format!("{target}-{}.s", target.wave.lanes()));
        std::fs::write(&path, &accepted)?;
        check_file(context, &path)?;
        for (field, value, kernel) in refused {
            std::fs::write(&path, format!("{header}{kernel}"))?;
            ensure!(llvm(context, &path).is_err(), "only we refuse {} {value}", field.name());
        }
        Ok(())
    };
    conclude(parallel(&targets, |target| check(target).with_context(|| describe(target))), "targets")
}

fn describe(target: &Target) -> String {
    format!("{target} in wave{}", target.wave.lanes())
}

fn kernel_with(target: Target, field: Field, value: u32) -> String {
    let name = format!("{}_{value}", field.name());
    let mut text =
        format!(".text\n.globl {name}\n.p2align 8\n{name}: s_endpgm\n.rodata\n.p2align 6\n.amdhsa_kernel {name}\n");
    let wave = (Field::WavefrontSize32, u32::from(target.wave == WaveSize::Wave32));
    let others = [(Field::NextFreeVgpr, 100), (Field::NextFreeSgpr, 11), (Field::AccumOffset, 4), wave];
    for (field, value) in
        others.into_iter().filter(|it| it.0 != field && it.0.exists_on(target.processor)).chain([(field, value)])
    {
        _ = writeln!(text, ".amdhsa_{} {value}", field.name());
    }
    text + ".end_amdhsa_kernel\n"
}

/// llc's assembly for real kernels. Without `--full`, each processor gets a different few.
pub(crate) fn compiled(context: &Context) -> Result<()> {
    let mut kernels: Vec<(String, PathBuf)> = Vec::new();
    for (folder, prefix) in [("cases/tinygrad", ""), ("bench/llvm", "bench-")] {
        for entry in std::fs::read_dir(context.shared(folder)?)? {
            let path = entry?.path();
            let name = format!("{prefix}{}", path.file_stem().unwrap_or_default().display());
            let path = if path.is_dir() { path.join("shader.ll") } else { path };
            kernels.extend(path.extension().is_some_and(|it| it == "ll").then_some((name, path)));
        }
    }
    kernels.sort();
    let mut jobs = Vec::new();
    for (index, processor) in PROCESSORS.into_iter().enumerate() {
        let chosen = kernels.iter().skip(if context.full { 0 } else { index }).step_by(if context.full {
            1
        } else {
            PROCESSORS.len()
        });
        jobs.extend(
            chosen
                .map(|(name, path)| (format!("{processor}/{name}"), processor, path))
                .filter(|job| context.selects(&job.0)),
        );
    }
    let results = parallel(&jobs, |(name, processor, path)| {
        let source = context.cached(format!("{name}.s"), |to| compile(context, path, processor, to))?;
        if std::fs::metadata(&source)?.len() == 0 {
            return Ok(false);
        }
        let (linked, listing) = check_file(context, &source)?;
        let code = listing.split(".section").next().unwrap_or_default();
        ensure!(
            !code.contains(".long"),
            "we print an instruction as data: {}",
            code.lines().find(|it| it.contains(".long")).unwrap_or("")
        );
        let problems = CodeObject::read(&linked)?.validate();
        ensure!(problems.is_empty(), "we find it invalid: {}", problems[0]);
        Ok(true)
    });
    let crashed =
        jobs.iter().zip(&results).filter(|(_, result)| matches!(result, Ok(false))).map(|(job, _)| job.0.as_str());
    println!(
        "left out, since llc crashes: {}",
        Some(crashed.collect::<Vec<_>>().join(" ")).filter(|it| !it.is_empty()).unwrap_or("none".into())
    );
    let checked = jobs.iter().zip(results).filter(|(_, result)| !matches!(result, Ok(false)));
    conclude(checked.map(|(job, result)| result.map(drop).with_context(|| job.0.clone())), "kernels")
}

/// Writes llc's assembly to `to`, or nothing if llc crashes.
fn compile(context: &Context, path: &Path, processor: &str, to: &Path) -> Result<()> {
    let optimized = tempfile::NamedTempFile::new_in(context.scratch(""))?;
    let target = ["-mtriple", TRIPLE, "-mcpu", processor];
    output(context.tool("opt-22")?.arg("-O2").args(target).arg(path).arg("-o").arg(optimized.path()))?;
    let mut llc = context.tool("llc-22")?;
    let text = output(llc.env("LLVM_DISABLE_SYMBOLIZATION", "1").args(target).arg(optimized.path()).args(["-o", "-"]));
    Ok(std::fs::write(to, text.unwrap_or_default())?)
}

/// Seeded words for each generation, a million with `--full`, through `dis` and `as`. This needs no outside tool.
pub(crate) fn random_words(context: &Context) -> Result<()> {
    let words = if context.full { 1_000_000 } else { 50_000 };
    let targets =
        in_each_wave(PROCESSORS.into_iter().filter(|name| context.selects(name)).filter_map(Processor::from_name));
    let check = |&target: &Target| {
        let mut bytes = vec![0; 4 * words];
        fastrand::Rng::with_seed(u64::from(target.wave.lanes()) << 8 | target.processor.index() as u64)
            .fill(&mut bytes);
        let text = dis::disassemble_raw(&bytes, target, &Default::default());
        let mut options = asm::Options::from(target);
        options.raw = true;
        let again = asm::assemble(&text, &options);
        ensure!(
            again.is_ok_and(|again| again.bytes == bytes),
            "the words come back changed:{}",
            culprits(&bytes, target)
        );
        let instructions = text.lines().filter(|line| line.starts_with('\t') && !line.starts_with("\t.")).count();
        println!("{}: {words} words, {instructions} instructions", describe(&target));
        Ok(())
    };
    conclude(parallel(&targets, |target| check(target).with_context(|| describe(target))), "targets")
}

/// One example of each instruction in `bytes` whose text does not give its words back.
fn culprits(mut bytes: &[u8], target: Target) -> String {
    let mut examples = BTreeMap::new();
    while !bytes.is_empty() {
        let decoded = decode(bytes, target).ok();
        let words;
        (words, bytes) = bytes.split_at(decoded.as_ref().map_or(4, |decoded| decoded.size));
        let code = decoded.and_then(|it| Some((it.inst, encode(&it.inst, target).ok()?)));
        let Some((inst, code)) =
            code.filter(|(_, code)| code.words().iter().flat_map(|word| word.to_le_bytes()).eq(words.iter().copied()))
        else {
            continue;
        };
        let text = inst.display(target).to_string();
        let again = parse(&text, target).map(|inst| encode(&inst, target).map(|code| code.words().to_vec()).ok());
        if !again.as_ref().is_ok_and(|again| again.as_deref() == Some(code.words())) {
            examples.insert(inst.opcode.name(), format!("\n  {:08x?} `{text}` gives {again:08x?}", code.words()));
        }
    }
    examples.into_values().take(12).collect()
}
