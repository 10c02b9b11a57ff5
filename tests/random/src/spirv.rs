//! Takes modules through the SPIR-V back end and front end.

use opsmith_ir::{Module, verify};
use opsmith_job::Job;
use opsmith_opt::Level;
use opsmith_spirv::Target;

/// Compiles a copy of `module` for `target`, and gives the words.
pub fn to_spirv(module: &Module, target: &str, level: Level) -> Result<Vec<u32>, String> {
    let (mut module, target) = (module.clone(), Target::parse(target).map_err(|fault| fault.to_string())?);
    let output = opsmith_opt::optimize(&mut module, level)
        .and_then(|()| opsmith_to_spirv::compile(&mut module, &target, &Default::default()));
    output.map(|output| output.words).map_err(|fault| fault.to_string())
}

fn from_spirv(words: &[u32]) -> Result<Module, String> {
    let binary = opsmith_spirv::Module::parse(words).map_err(|fault| fault.to_string())?;
    opsmith_from_spirv::read(&binary)
        .and_then(|module| verify(&module).map(|()| module))
        .map_err(|fault| fault.to_string())
}

/// What the front end makes of what the back end makes of `module`.
pub(crate) fn through_spirv(module: &Module, target: &str, level: Level) -> Result<Module, String> {
    from_spirv(&to_spirv(module, target, level)?)
}

/// Checks that a job gives the same bytes after a trip through SPIR-V.
pub fn check_spirv(module: &Module, job: &Job, target: &str, level: Level) -> Result<(), String> {
    let run =
        |module: &Module| opsmith_interp::run(module, job, &Default::default()).map_err(|fault| fault.to_string());
    let is_same = run(&through_spirv(module, target, level)?)?.buffers == run(module)?.buffers;
    if is_same { Ok(()) } else { Err(format!("{target}, {level:?}: the results differ")) }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use opsmith_ir::MAX_NESTING;

    use super::*;
    use crate::Program;

    fn assemble(text: &str) -> Vec<u32> {
        opsmith_spirv::assemble(text, &Default::default()).expect("the text is well formed")
    }

    #[test]
    fn spirv_keeps_the_results_of_random_programs() {
        for seed in 0..16 {
            let (target, level) =
                (["vulkan1.2", "vulkan1.3"][seed % 2], [Level::Minimal, Level::Portable][seed / 2 % 2]);
            let check = |module: &_, job: &_| check_spirv(module, job, target, level);
            Program::generate(seed as u64).check(check).unwrap_or_else(|report| panic!("{report}"));
        }
    }

    #[test]
    fn damaged_spirv_is_read_or_refused_without_the_validator() {
        let mut samples: Vec<_> = [
            include_str!("../../commands/spirv/fallthrough.spvasm"),
            include_str!("../../commands/spirv/values-beyond-regions.spvasm"),
            include_str!("../../commands/spirv/kernel-two-entries.spvasm"),
        ]
        .map(assemble)
        .into();
        let program = opsmith_ir::text::parse(&Program::generate(1).text()).expect("the program is well formed");
        samples.push(to_spirv(&program, "vulkan1.3", Level::Portable).expect("it compiles"));
        let rounds = std::env::var("ROUNDS").map_or(4000, |rounds| rounds.parse().expect("ROUNDS is a number"));
        let (mut rng, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for round in 0..rounds {
            let mut words = samples[if round % 16 == 0 { 3 } else { round % 3 }].clone();
            let module = opsmith_spirv::Module::parse(&words).expect("the sample is sound");
            let spans: Vec<_> = module.instructions().map(|it| it.offset()..it.offset() + it.words().len()).collect();
            let ([one, other], bound) =
                ([(); 2].map(|()| spans[rng.usize(..spans.len())].clone()), module.header().bound);
            match rng.u8(..5) {
                0 => drop(words.drain(one)),
                1 => drop(words.splice(one.start..one.start, words[other].to_vec())),
                2 => words[one.start] = words[one.start] & !0xffff | rng.u32(..400),
                _ => words[rng.usize(one)] = rng.u32(..bound),
            }
            match from_spirv(&words) {
                Ok(module) => drop(to_spirv(&module, "spv1.6", Level::Minimal)),
                Err(_) => refused += 1,
            }
        }
        assert!(refused > rounds / 4 && refused < rounds, "{refused} of {rounds} were refused");
    }

    /// So many selections, one within another, with a value that leaves them all.
    fn nested(depth: usize) -> Vec<u32> {
        let mut text = "OpCapability Shader OpMemoryModel Logical GLSL450 OpEntryPoint GLCompute %main \"main\" \
            OpExecutionMode %main LocalSize 1 1 1 %void = OpTypeVoid %bool = OpTypeBool %Main = OpTypeFunction %void \
            %true = OpConstantTrue %bool %main = OpFunction %void None %Main"
            .to_owned();
        for level in 0..depth {
            _ = write!(text, " %in{level} = OpLabel OpSelectionMerge %out{level} None");
            _ = write!(
                text,
                " OpBranchConditional %true %in{} %stop{level} %stop{level} = OpLabel OpReturn",
                level + 1
            );
        }
        _ = write!(text, " %in{depth} = OpLabel %deep = OpLogicalNot %bool %true");
        (0..depth).rev().for_each(|level| _ = write!(text, " OpBranch %out{level} %out{level} = OpLabel"));
        assemble(&(text + " %use = OpLogicalNot %bool %deep OpReturn OpFunctionEnd"))
    }

    #[test]
    fn nesting_meets_a_limit_before_the_stack_does() {
        let test = || {
            let mut module = from_spirv(&nested(MAX_NESTING - 1)).expect("it is within the limit");
            let target = Target::parse("vulkan1.3").expect("the target exists");
            opsmith_to_spirv::compile(&mut module, &target, &Default::default()).expect("it compiles");
            assert!(from_spirv(&nested(20 * MAX_NESTING)).is_err_and(|cause| cause.contains("nest over")));
        };
        // The size of a main thread's stack. Unoptimized frames are several times those of a release.
        let thread = std::thread::Builder::new().stack_size(8 << 20).spawn(test);
        thread.expect("a thread starts").join().expect("the test passes");
    }
}
