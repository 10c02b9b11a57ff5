//! The shared vertex and fragment shaders, compiled for each TeraScale generation.

use anyhow::{Result, ensure};
use opsmith::{CompileOptions, Module, Source};
use opsmith_harness::{Context, Sample, parallel, spirv_samples};
use opsmith_spirv::{Capability, Decoded, Decoration, Op, StorageClass};

const PROCESSORS: [&str; 4] = ["r600", "rv770", "cypress", "cayman"];

const GL33_CAPABILITIES: [Capability; 7] = {
    use Capability as C;
    [C::Matrix, C::Shader, C::ClipDistance, C::ImageQuery, C::Sampled1D, C::SampledRect, C::SampledBuffer]
};

/// What later versions of OpenGL added, and SPIR-V has no capability for.
const LATER_OPS: [Op; 4] = [Op::ImageGather, Op::ImageDrefGather, Op::ImageQueryLod, Op::ImageQuerySamples];

/// Whether a module needs only what OpenGL 3.3 has. Anything in doubt counts as needing no more.
fn is_gl33(words: &[u32]) -> Result<bool> {
    let module = opsmith_spirv::Module::parse(words)?;
    Ok(module.instructions().all(|instruction| match module.decode(instruction) {
        Decoded::Capability { capability, .. } => GL33_CAPABILITIES.contains(&capability),
        Decoded::TypePointer { storage_class, .. } => storage_class != StorageClass::StorageBuffer,
        // 2 is an image that is used without a sampler.
        Decoded::TypeImage { sampled, .. } => sampled != 2,
        _ if instruction.op() == Op::Decorate => Decoration(instruction.arg(1)) != Decoration::BufferBlock,
        _ => !LATER_OPS.contains(&instruction.op()),
    }))
}

pub(crate) fn run(context: &Context) -> Result<()> {
    let mut samples = spirv_samples(context, 1)?;
    samples.retain(|sample| sample.name.starts_with("vert_") || sample.name.starts_with("frag_"));
    let read = |sample: &Sample| -> Result<_> {
        let source = Source::new(&sample.name, std::fs::read(&sample.binary)?);
        Ok((Module::read(&source, &Default::default())?, is_gl33(&sample.words)?))
    };
    let modules = parallel(&samples, read).into_iter().collect::<Result<Vec<_>>>()?;
    let wanted = modules.iter().filter(|(_, is_wanted)| *is_wanted).count();
    let (mut options, mut faults) = (CompileOptions::default(), 0);
    options.amd.check_allocation = true;
    for processor in PROCESSORS {
        let target = processor.parse()?;
        let outcomes = parallel(&modules, |(module, _)| module.compile(&target, &options).map(drop));
        let mut compiled = [0, 0];
        for (outcome, &(_, is_wanted)) in outcomes.iter().zip(&modules) {
            let Err(refusal) = outcome else {
                compiled[usize::from(is_wanted)] += 1;
                continue;
            };
            let is_fault = refusal.to_string().contains("internal error");
            faults += usize::from(is_fault);
            if is_fault || is_wanted || context.full {
                println!("  {}", refusal.to_string().lines().next().unwrap_or_default());
            }
        }
        let ([others, within], beyond) = (compiled, modules.len() - wanted);
        println!("{processor}: {within} of {wanted} within OpenGL 3.3 compile, and {others} of {beyond} beyond it");
        faults += usize::from(10 * within < 9 * wanted);
    }
    ensure!(faults == 0, "90% of those within OpenGL 3.3 should compile, and the rest be refused");
    Ok(())
}
