//! WGSL, through naga and SPIR-V.

mod overrides;
mod patch;

use std::panic::{AssertUnwindSafe, catch_unwind};

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

use super::{ReadOptions, spirv};
use crate::{Diagnostic, Module, Position, Result, Source};

pub(super) fn read(source: &Source, options: &ReadOptions) -> Result<Module> {
    let translate = || translate(source.name(), &source.text(), options.spirv_minor());
    catch_unwind(AssertUnwindSafe(translate))
        .unwrap_or_else(|_| Err(Diagnostic::error("naga crashed on this shader").into()))
}

fn translate(name: &str, text: &str, spirv_minor: u8) -> Result<Module> {
    let (module, info) = parse(text)?;
    if module.overrides.is_empty() {
        return spirv::generated(name, &write(&module, &info, name, text, spirv_minor)?);
    }
    let text = overrides::rewrite(text, &module)?;
    let mut module = parse(&text)?.0;
    let uses = overrides::take(&mut module);
    let words = write(&module, &validate(&module, &text)?, name, &text, spirv_minor)?;
    spirv::generated(name, &patch::apply(&words, &uses, &text)?)
}

fn parse(text: &str) -> Result<(naga::Module, ModuleInfo)> {
    let module = naga::front::wgsl::parse_str(text).map_err(|error| {
        let mut diagnostic = Diagnostic::error(error.message());
        diagnostic.notes.extend(error.notes().map(str::to_owned));
        diagnostic.at(error.labels().next().and_then(|(span, _)| position(span, text)))
    })?;
    let info = validate(&module, text)?;
    Ok((module, info))
}

fn validate(module: &naga::Module, text: &str) -> Result<ModuleInfo> {
    Validator::new(ValidationFlags::all(), Capabilities::all()).validate(module).map_err(|error| {
        // Both lists go from the outermost construct to the fault itself.
        let place = error.spans().last().and_then(|(span, _)| position(*span, text));
        explain(error.as_inner()).at(place).into()
    })
}

fn write(module: &naga::Module, info: &ModuleInfo, name: &str, text: &str, spirv_minor: u8) -> Result<Vec<u32>> {
    let options = spv::Options {
        lang_version: (1, spirv_minor),
        flags: spv::WriterFlags::DEBUG | spv::WriterFlags::LABEL_VARYINGS | spv::WriterFlags::CLAMP_FRAG_DEPTH,
        debug_info: Some(spv::DebugInfo { source_code: text, file_name: name, language: spv::SourceLanguage::WGSL }),
        // Buffers and images are left to the device's robust access, as they are for every other language.
        bounds_check_policies: BoundsCheckPolicies { index: BoundsCheckPolicy::Restrict, ..Default::default() },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::Polyfill,
        force_loop_bounding: false,
        ..Default::default()
    };
    Ok(spv::write_vec(module, info, &options, None).map_err(|error| explain(&error))?)
}

/// An error with its causes, in one sentence.
fn explain(error: &dyn std::error::Error) -> Diagnostic {
    let causes = std::iter::successors(Some(error), |error| error.source());
    Diagnostic::error(causes.map(ToString::to_string).collect::<Vec<_>>().join(": "))
}

fn position(span: naga::Span, text: &str) -> Option<Position> {
    let before = text.get(..span.to_range()?.start)?;
    let column = before.rsplit('\n').next()?.chars().count() + 1;
    Some(Position::text(before.matches('\n').count() as u32 + 1, column as u32))
}
