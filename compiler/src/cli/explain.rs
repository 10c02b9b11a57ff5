//! `opsmith explain`.

use clap::Args;
use opsmith::{Diagnostic, Target};
use opsmith_isa::terascale;

use super::{Result, files, parse_target};

#[derive(Args)]
#[command(after_help = "Examples:\n  opsmith explain OpIAdd\n  opsmith explain v_fma_f32 --target gfx1100")]
pub(super) struct Options {
    /// An instruction, such as OpIAdd, v_fma_f32 or muladd_ieee
    mnemonic: String,
    /// Describe it for this target only
    #[arg(long, value_parser = parse_target)]
    target: Option<Target>,
}

pub(super) fn run(options: &Options) -> Result {
    let name = options.mnemonic.to_ascii_lowercase();
    let processor = match options.target {
        Some(Target::TeraScale(processor)) => Some(Some(processor)),
        // A name that SPIR-V has too, such as `floor`, needs a target.
        None if terascale::Opcode::named(&options.mnemonic).is_some() && spirv(options).is_err() => Some(None),
        _ => None,
    };
    if let Some(processor) = processor {
        return files::print(&terascale::explain(&name, processor).map_err(Diagnostic::error)?);
    }
    let is_amd = match &options.target {
        Some(target) => matches!(target, Target::Amd(_)),
        None => {
            let unit = options.mnemonic.split_inclusive('_').next().filter(|unit| unit.ends_with('_'));
            unit.is_some_and(|unit| opsmith_isa::Opcode::all().any(|opcode| opcode.name().starts_with(unit)))
                || opsmith_isa::Opcode::from_mnemonic(&options.mnemonic).next().is_some()
        }
    };
    files::print(&if is_amd { amd(options)? } else { spirv(options)? })
}

fn spirv(options: &Options) -> Result<String> {
    let target = match &options.target {
        Some(Target::Spirv(target)) => Some(target),
        _ => None,
    };
    Ok(opsmith_spirv::explain(&options.mnemonic, target)?)
}

fn amd(options: &Options) -> Result<String> {
    let (name, target) = (options.mnemonic.to_ascii_lowercase(), super::amd::target(options.target.as_ref())?);
    if let Some(text) = opsmith_isa::explain(&name, target) {
        return Ok(text);
    }
    // The parser knows which processors have an instruction, and which names are close.
    let newest =
        opsmith_isa::Processor::all().max_by_key(|processor| processor.version()).map(opsmith_isa::Target::new);
    let refusal = target.or(newest).and_then(|target| opsmith_isa::parse(&name, target).err());
    Err(Diagnostic::error(refusal.map_or(format!("there is no instruction `{name}`"), |error| error.message)).into())
}
