//! The GLSL front end of opsmith: source of any version from 100 up becomes Vulkan SPIR-V, through glslang.
//!
//! Each stage is preprocessed by the rules of its own version, raised to Vulkan GLSL if it is older than that, and
//! then parsed and linked with the others.
//!
//! # Invariants
//! - Every [`Message`] and every `OpLine` names a file and a line of the user's, whatever was included or raised.
//! - No file is opened: included text comes from the caller's [`Includer`].

mod builtins;
mod declarations;
mod fixed_function;
mod glslang;
mod log;
mod raise;
mod stage;
mod tokens;
mod version;

#[doc(hidden)]
pub use builtins::{expect_trimming, trim_builtins};
pub use log::{Message, Severity};
pub use raise::source_name;
pub use stage::Stage;

use glslang::{Program, Shader};
pub use version::Version;

/// The text of one stage.
#[derive(Debug, Clone, Copy)]
pub struct Unit<'a> {
    /// The name that messages give it, and from which its relative includes start.
    pub name: &'a str,
    /// The source.
    pub text: &'a str,
    /// The stage that it is written for.
    pub stage: Stage,
}

/// What `#include` asks for.
#[derive(Debug, Clone, Copy)]
#[non_exhaustive]
pub struct Include<'a> {
    /// The name as written.
    pub name: &'a str,
    /// The file that holds the directive, for `"name"`; `None` for `<name>`.
    pub relative_to: Option<&'a str>,
}

/// Finds an included file, and gives its name and text.
pub type Includer<'a> = dyn FnMut(Include<'_>) -> Option<(String, String)> + 'a;

/// How to compile.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Options {
    /// Macros, as names and replacement text.
    pub defines: Vec<(String, String)>,
    /// The minor version of SPIR-V 1 to write. Some extensions of GLSL need a recent one.
    pub spirv_minor: u8,
    /// Replaces the version that the source states.
    pub version: Option<Version>,
    /// The caller compares the stages' interfaces by location, so stages that number everything need not be linked.
    pub caller_matches_locations: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self { defines: Vec::new(), spirv_minor: 6, version: None, caller_matches_locations: false }
    }
}

/// The result of [`compile`].
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Output {
    /// A module for each unit, in their order. Pass its names through [`source_name`] before showing them.
    pub modules: Vec<Vec<u32>>,
    /// What deserves the author's attention.
    pub warnings: Vec<Message>,
}

/// Compiles the stages of one pipeline. Varyings and loose uniforms that lack numbers are matched by name.
///
/// ```
/// use opsmith_glsl::{Options, Stage, Unit, compile};
///
/// let text = "void main() { gl_FragColor = vec4(1.0); }";
/// let unit = Unit { name: "white.frag", text, stage: Stage::Fragment };
/// let output = compile(&[unit], &Options::default(), &mut |_| None).unwrap();
/// assert_eq!(output.modules.len(), 1);
/// ```
pub fn compile(units: &[Unit<'_>], options: &Options, includer: &mut Includer<'_>) -> Result<Output, Vec<Message>> {
    let mut messages = Vec::new();
    let mut preprocessed = Vec::new();
    for (index, unit) in units.iter().enumerate() {
        if let Some(twin) = units[..index].iter().find(|other| other.stage == unit.stage) {
            let cause = format!("a pipeline has one {} stage, and `{}` is that already", unit.stage, twin.name);
            return Err(vec![Message::error(unit.name, None, cause)]);
        }
        preprocessed.push(expand(unit, options, includer, &mut messages));
    }
    let Some(preprocessed) = preprocessed.into_iter().collect::<Option<Vec<_>>>() else { return Err(messages) };

    let coordinate_sets = preprocessed.iter().map(|(_, body)| fixed_function::coordinate_sets(body)).max();
    let raise = |(unit, (version, body)): (&Unit<'_>, &(Version, String))| match version.needs_raising()
        || raise::counts_instances(body, *version)
    {
        true => raise::raise(body, *version, unit.stage, coordinate_sets.unwrap_or(1)),
        false => format!("{}\n{body}", version.directive()),
    };
    let texts: Vec<_> = units.iter().zip(&preprocessed).map(raise).collect();
    let _builtins = builtins::provide(texts.iter().map(String::as_str));
    let mut shaders = Vec::new();
    for (unit, text) in units.iter().zip(&texts) {
        let (shader, log) = Shader::parse(text, unit.stage, options.spirv_minor);
        log::read(&log, unit.name, shader.is_none(), &mut messages);
        if units.len() == 1 && shader.is_some() {
            messages.extend(declarations::warn_of_numbered_varyings(text, unit));
        }
        shaders.push(shader);
    }
    let Some(shaders) = shaders.into_iter().collect::<Option<Vec<_>>>() else { return Err(messages) };

    // glslang wants names and types to agree too, and shows only one side if they do not.
    let are_apart = options.caller_matches_locations && texts.iter().all(|text| declarations::are_all_numbered(text));
    let linked_at_once = if are_apart { 1 } else { units.len().max(1) };
    let mut modules = Vec::new();
    for (shaders, units) in shaders.chunks(linked_at_once).zip(units.chunks(linked_at_once)) {
        let mut program = match Program::link(shaders) {
            Ok(program) => program,
            Err(log) => {
                log::read(&log, units.last().map_or("", |unit| unit.name), true, &mut messages);
                return Err(messages);
            }
        };
        for unit in units {
            let (words, log) = program.generate(unit.stage, &tokens::quotable(unit.name));
            log::read(&log, unit.name, words.is_empty(), &mut messages);
            modules.push(words);
        }
    }
    match messages.iter().any(|message| message.severity == Severity::Error) {
        true => Err(messages),
        false => Ok(Output { modules, warnings: messages }),
    }
}

/// The text of a stage with its includes and macros expanded.
pub fn preprocess(unit: &Unit<'_>, options: &Options, includer: &mut Includer<'_>) -> Result<String, Vec<Message>> {
    let mut messages = Vec::new();
    match expand(unit, options, includer, &mut messages) {
        Some((version, body)) => Ok(format!("{}\n{}{body}", version.directive(), glslang::PREAMBLE)),
        None => Err(messages),
    }
}

/// Gives the unit's version, and its text after the `#version` line with each `#line` naming a file.
fn expand(
    unit: &Unit<'_>,
    options: &Options,
    includer: &mut Includer<'_>,
    messages: &mut Vec<Message>,
) -> Option<(Version, String)> {
    if let Some(offset) = unit.text.find('\0') {
        let line = 1 + unit.text[..offset].matches('\n').count() as u32;
        messages.push(Message::error(unit.name, Some(line), "GLSL source cannot hold a NUL character"));
        return None;
    }
    let restated = options.version.map(|version| version.impose(unit.text));
    let text = restated.as_deref().unwrap_or(unit.text);
    let version = Version::of(text);
    let text = raise::without_absorbed_extensions(text, version);
    let defines: String = options.defines.iter().map(|(name, text)| format!("#define {name} {text}\n")).collect();
    let spirv_minor = (!version.needs_raising()).then_some(options.spirv_minor);
    let mut resolve = |include: Include<'_>| {
        // glslang knows the outermost file by no name.
        let relative_to = include.relative_to.map(|name| if name.is_empty() { unit.name } else { name });
        includer(Include { relative_to, ..include }).map(|(name, text)| (tokens::quotable(&name), text))
    };
    let _builtins = builtins::provide([&text, defines.as_str()]);
    let (output, log) = glslang::preprocess(&text, &defines, unit.stage, spirv_minor, &mut resolve);
    log::read(&log, unit.name, output.is_none(), messages);
    Some((version, version::name_the_lines(&output?, &tokens::quotable(unit.name))))
}
