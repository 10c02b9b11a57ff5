//! GLSL, through SPIR-V.

use opsmith_glsl::{Includer, Message, Stage, Unit, source_name};
use opsmith_ir::{Key, Type, TypeData};

use super::{Include, ReadOptions, spirv};
use crate::{Diagnostic, Module, Position, Result, Source, Target};

/// One use of the front end, and the files that its messages may point into.
struct FrontEnd<'a> {
    sources: &'a [&'a Source],
    options: &'a ReadOptions,
    included: Vec<Source>,
}

impl FrontEnd<'_> {
    fn run<T>(
        &mut self,
        step: impl FnOnce(&[Unit<'_>], &opsmith_glsl::Options, &mut Includer<'_>) -> Result<T, Vec<Message>>,
    ) -> Result<T> {
        let texts: Vec<_> = self.sources.iter().map(|source| source.text()).collect();
        let mut units = Vec::new();
        for (source, text) in self.sources.iter().zip(&texts) {
            units.push(Unit { name: source.name(), text, stage: stage_of(source.name(), text, self.options)? });
        }
        let mut glsl = opsmith_glsl::Options::default();
        glsl.defines.clone_from(&self.options.defines);
        glsl.caller_matches_locations = matches!(self.options.target, Some(Target::Amd(_) | Target::TeraScale(_)));
        glsl.spirv_minor = self.options.spirv_minor();
        glsl.version = self.options.glsl_version.as_deref().map(str::parse).transpose().map_err(Diagnostic::error)?;
        let result = step(&units, &glsl, &mut |include| {
            let include = Include { name: include.name, relative_to: include.relative_to };
            let source = self.options.includer.as_ref()?.find(include)?;
            let found = (source.name().to_owned(), source.text().into_owned());
            self.included.push(source);
            Some(found)
        });
        result.map_err(|messages| self.diagnostics(messages).collect())
    }

    fn diagnostics(&self, messages: Vec<Message>) -> impl Iterator<Item = Diagnostic> {
        let files: Vec<_> = self.sources.iter().copied().chain(&self.included).collect();
        messages.into_iter().map(move |message| diagnostic(message, &files))
    }
}

pub(super) fn preprocess(source: &Source, options: &ReadOptions) -> Result<String> {
    let mut front_end = FrontEnd { sources: &[source], options, included: Vec::new() };
    front_end.run(|units, options, includer| opsmith_glsl::preprocess(&units[0], options, includer))
}

/// Reads the stages of one pipeline, and gives a module for each.
pub(super) fn read(sources: &[&Source], options: &ReadOptions) -> Result<Vec<Module>> {
    let mut front_end = FrontEnd { sources, options, included: Vec::new() };
    let output = front_end.run(opsmith_glsl::compile)?;
    let mut modules = Vec::new();
    for (source, words) in sources.iter().zip(&output.modules) {
        let mut module = spirv::generated(source.name(), words)?;
        restore_names(&mut module.ir);
        modules.push(module);
    }
    for warning in front_end.diagnostics(output.warnings) {
        let owner = sources.iter().position(|source| Some(source.name()) == warning.file.as_deref());
        modules[owner.unwrap_or(0)].warnings.push(warning);
    }
    Ok(modules)
}

fn stage_of(name: &str, text: &str, options: &ReadOptions) -> Result<Stage> {
    use opsmith_ir::Stage as Ir;
    let asked = options.stage.and_then(|stage| {
        Some(match stage {
            Ir::Vertex => Stage::Vertex,
            Ir::TessellationControl => Stage::TessellationControl,
            Ir::TessellationEvaluation => Stage::TessellationEvaluation,
            Ir::Geometry => Stage::Geometry,
            Ir::Task => Stage::Task,
            Ir::Mesh => Stage::Mesh,
            Ir::Fragment => Stage::Fragment,
            Ir::Compute => Stage::Compute,
            Ir::RayGeneration => Stage::RayGeneration,
            Ir::Intersection => Stage::Intersection,
            Ir::AnyHit => Stage::AnyHit,
            Ir::ClosestHit => Stage::ClosestHit,
            Ir::Miss => Stage::Miss,
            Ir::Callable => Stage::Callable,
            _ => return None,
        })
    });
    Stage::from_pragma(text).or(asked).or(Stage::from_path(name)).ok_or_else(|| {
        let extensions = Stage::extensions().collect::<Vec<_>>().join(", .");
        Diagnostic::error("cannot tell which stage this GLSL is for")
            .with_note(format!("pass -fshader-stage=STAGE, or end the file's name in one of .{extensions}"))
            .in_file(name)
            .into()
    })
}

fn diagnostic(message: Message, files: &[&Source]) -> Diagnostic {
    // glslang counts columns in preprocessed text, so the token is looked for in the user's.
    let column = || {
        let text = files.iter().find(|file| file.name() == message.file)?.text();
        let (line, token) = (text.lines().nth(message.line?.checked_sub(1)? as usize)?, message.token.as_deref()?);
        let joins = |a: Option<char>, b: Option<char>| [a, b].iter().all(|c| c.is_some_and(is_in_word));
        let mut places = line.match_indices(token).map(|(at, _)| at).filter(|&at| {
            !joins(line[..at].chars().last(), token.chars().next())
                && !joins(token.chars().last(), line[at + token.len()..].chars().next())
        });
        let only = places.next().filter(|_| places.next().is_none())?;
        Some(line[..only].chars().count() as u32 + 1)
    };
    let position = message.line.map(|line| Position::text(line, column().unwrap_or(0)));
    let diagnostic = match message.severity {
        opsmith_glsl::Severity::Error => Diagnostic::error(&message.text),
        opsmith_glsl::Severity::Warning => Diagnostic::warning(&message.text),
    };
    diagnostic.in_file(&message.file).at(position)
}

fn is_in_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

/// Gives back the names that raising old source had to change.
fn restore_names(ir: &mut opsmith_ir::Module) {
    let restore = |name: &mut Option<String>| {
        if let Some(name) = name {
            name.drain(..name.len() - source_name(name).len());
        }
    };
    ir.globals.values_mut().iter_mut().for_each(|global| restore(&mut global.name));
    ir.functions.values_mut().iter_mut().for_each(|function| restore(&mut function.name));
    for ty in (0..ir.pool.type_count()).map(Type::new) {
        if let TypeData::Struct(id) = ir.pool[ty] {
            let declaration = ir.pool.struct_mut(id);
            restore(&mut declaration.name);
            declaration.members.iter_mut().for_each(|member| restore(&mut member.name));
        }
    }
}
