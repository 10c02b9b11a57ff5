//! The SPIR-V tools: text to words and back, modules to verdicts, target names to targets, and grammars to Rust.

use std::fmt::Write;
use std::path::Path;
use std::sync::LazyLock;

use datatest_stable::Result;
use opsmith_codegen::{Output, spirv};
use opsmith_spirv::*;
use opsmith_tests::{edits, expect};

/// Prints each instruction beside its words, and checks that the text and the other byte order give them back.
fn text(path: &Path, source: String) -> Result<()> {
    let words = assemble(&source, &AssembleOptions::default())?;
    let module = Module::parse(&words)?;
    let mut actual = disassemble(&module, &DisassembleOptions::default());
    assert_eq!(assemble(&actual, &AssembleOptions::default())?, words, "the text is of another module");
    assert_eq!(words_from_bytes(&words.iter().flat_map(|word| word.to_be_bytes()).collect::<Vec<_>>())?, words);
    for instruction in module.instructions() {
        writeln!(actual, "; {:x?}", instruction.words())?;
    }
    expect(&path.with_extension("expected"), &actual)
}

/// Each line is a text that must be refused, when it is assembled or when its words are read.
fn refused(path: &Path, source: String) -> Result<()> {
    let mut actual = String::new();
    for line in source.lines() {
        let read = assemble(line, &AssembleOptions::default()).and_then(|words| Module::parse(&words).map(drop));
        writeln!(actual, "{line}\n    {}", read.err().ok_or(format!("`{line}` is accepted"))?)?;
    }
    expect(&path.with_extension("expected"), &actual)
}

/// `cargo xtask crosscheck spirv-rules` confirms these verdicts with spirv-val.
fn verdicts(path: &Path, source: String) -> Result<()> {
    let mut actual = String::new();
    for edit in edits(&source)? {
        let mut options = ValidateOptions::default();
        options.scalar_block_layout = edit.arguments.contains(&"--scalar-block-layout");
        options.uniform_buffer_standard_layout = edit.arguments.contains(&"--uniform-buffer-standard-layout");
        options.before_hlsl_legalization = edit.arguments.contains(&"--before-hlsl-legalization");
        if let [_, flag, number] = edit.arguments[..] {
            let limits = &mut options.limits;
            *match flag {
                "--max-struct-members" => &mut limits.struct_members,
                "--max-local-variables" => &mut limits.local_variables,
                "--max-global-variables" => &mut limits.global_variables,
                "--max-function-args" => &mut limits.function_args,
                "--max-control-flow-nesting-depth" => &mut limits.control_flow_nesting_depth,
                "--max-access-chain-indexes" => &mut limits.access_chain_indexes,
                "--max-id-bound" => &mut limits.id_bound,
                _ => return Err(format!("{flag} is no limit").into()),
            } = number.parse()?;
        }
        let (words, map) = assemble_with_lines(&edit.text, &AssembleOptions::default())?;
        let verdict = match validate(&Module::parse(&words)?, &Target::parse(edit.arguments[0])?, &options) {
            Ok(warnings) => warnings.iter().fold("valid".to_owned(), |text, it| format!("{text}; {}", it.message())),
            Err(error) => {
                let error = error.in_source(&map);
                let operand =
                    error.instruction().zip(error.operand()).map(|(line, operand)| format!(" at `{}`", &line[operand]));
                format!("INVALID{}: {}", operand.unwrap_or_default(), error.message())
            }
        };
        writeln!(actual, "{}\n    {verdict}", edit.line)?;
    }
    expect(&path.with_extension("expected"), &actual)
}

/// Each line is a target's name, and perhaps a list of extensions.
fn targets(path: &Path, source: String) -> Result<()> {
    let mut actual = String::new();
    for line in source.lines() {
        let (name, list) = line.split_once(' ').unzip();
        let target = Target::parse(name.unwrap_or(line));
        let description = target.and_then(|target| list.into_iter().try_fold(target, Target::with_extensions)).map(|target| {
            let target = target.with_input_extensions([Extension::SPV_KHR_shader_clock]);
            let probes = "SPV_KHR_shader_clock SPV_KHR_8bit_storage SPV_KHR_linkonce_odr SPV_AMD_shader_trinary_minmax \
                          SPV_INTEL_function_pointers";
            let allowed = probes.split(' ').filter_map(Extension::from_name).filter(|it| target.allows(*it));
            let (addressing, environment, api) = (target.addressing(), target.environment(), target.api());
            let api = match api {
                Api::Vulkan(version) => format!("Vulkan {version}"),
                Api::OpenCl(version) => format!("OpenCL {version}"),
                _ => "no API".to_owned(),
            };
            format!("SPIR-V {}, {addressing:?}, {environment:?}, {api}, {:?}", target.version(), allowed.collect::<Vec<_>>())
        });
        writeln!(actual, "{line}\n    {}", description.unwrap_or_else(|error| format!("error: {error}")))?;
    }
    expect(&path.with_extension("expected"), &actual)
}

fn generate(root: &Path) -> opsmith_codegen::Result<String> {
    static IMPORT: LazyLock<spirv::Import> =
        LazyLock::new(|| spirv::Import::vendored(Path::new("..")).expect("it is sound"));
    let (model, mut output) = (spirv::Model::read_with(&IMPORT, root)?, Output::default());
    model.emit(&mut output)?;
    let warnings = model.unknown_fields.iter().map(|field| format!("warning: {field}\n"));
    Ok(warnings.chain(output.files().map(|(_, text)| text.to_owned())).collect())
}

/// A file is dropped among the overlays: `x.grammar.json` as a fragment, and `x.groups.json` in place of `groups.json`.
/// What is expected is the diagnostic, or the generated lines that mention the fragment's own names.
fn grammar(path: &Path, source: String) -> Result<()> {
    let root = tempfile::tempdir()?;
    let folder = root.path().join(spirv::FOLDER);
    std::fs::create_dir_all(&folder)?;
    for entry in
        std::fs::read_dir(Path::new("..").join(spirv::FOLDER))?.flatten().filter(|entry| entry.path().is_file())
    {
        std::fs::copy(entry.path(), folder.join(entry.file_name()))?;
    }
    let name = path.file_name().and_then(|name| name.to_str()).ok_or("no name")?;
    let overlay = name.split_once('.').map(|(_, rest)| rest).filter(|rest| folder.join(rest).exists());
    std::fs::write(folder.join(overlay.unwrap_or(name)), source)?;
    let is_own = |line: &&str| line.to_lowercase().contains("acme") || line.starts_with("warning");
    let actual = match generate(root.path()) {
        Ok(text) => text.lines().filter(is_own).map(|line| format!("{}\n", line.trim())).collect(),
        Err(error) => format!("error: {error}\n"),
    };
    expect(&path.with_extension("expected"), &actual)
}

datatest_stable::harness! {
    { test = text, root = "spirv/text", pattern = r"\.spvasm$" },
    { test = refused, root = "spirv/text", pattern = r"\.lines$" },
    { test = verdicts, root = "spirv/validate", pattern = r"\.spvasm$" },
    { test = targets, root = "spirv/targets", pattern = r"\.lines$" },
    { test = grammar, root = "spirv/grammars", pattern = r"\.json$" },
}
