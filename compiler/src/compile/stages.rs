//! Finds the stages of a graphics pipeline among modules.

use opsmith_ir::Stage;

use crate::{Diagnostic, Error, Module, Result};

const STAGES: [Stage; 2] = [Stage::Vertex, Stage::Fragment];

pub(super) fn is_graphics(module: &Module) -> bool {
    module.ir.entry_points.iter().any(|entry| STAGES.contains(&entry.stage))
}

/// The modules that the vertex and the fragment shader are in. There is at least one.
pub(super) struct Stages<'a>([Option<&'a Module>; 2]);

impl<'a> Stages<'a> {
    /// Also gives the IR of each stage, with its entry point alone.
    pub(super) fn of(
        modules: &'a [Module],
        target: impl std::fmt::Display,
    ) -> Result<(Self, [Option<opsmith_ir::Module>; 2])> {
        let (mut owners, mut stages) = ([None, None], [None, None]);
        for module in modules {
            for entry in &module.ir.entry_points {
                let refuse = |cause: &str| {
                    Diagnostic::error(format!("`{}` is a {:?} shader, {cause}", entry.name, entry.stage))
                        .in_file(&module.name)
                };
                let Some(place) = STAGES.iter().position(|&stage| stage == entry.stage) else {
                    return Err(refuse(&format!(
                        "and a pipeline for {target} has only a vertex and a fragment shader"
                    ))
                    .into());
                };
                if owners[place].replace(module).is_some() {
                    return Err(refuse("and the pipeline has one already")
                        .with_note("--entry picks one entry point")
                        .into());
                }
                stages[place].insert(module.ir.clone()).entry_points = vec![entry.clone()];
            }
        }
        match owners {
            [None, None] => Err(Diagnostic::error("the pipeline has no entry point").into()),
            _ => Ok((Self(owners), stages)),
        }
    }

    pub(super) fn owners(&self) -> impl Iterator<Item = &'a Module> {
        self.0.into_iter().flatten()
    }

    /// Puts each of a back end's refusals in the file of its stage.
    pub(super) fn refusal(&self, refusals: Vec<(Stage, opsmith_ir::Diagnostic)>) -> Error {
        let place = |(stage, refusal)| {
            let owner = self.0[usize::from(stage == Stage::Fragment)].or(self.owners().next())?;
            Some(owner.refusal(refusal).diagnostics().to_vec())
        };
        refusals.into_iter().filter_map(place).flatten().collect()
    }
}
