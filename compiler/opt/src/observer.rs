//! A look at the IR between the steps of a compilation.

use std::fmt;
use std::sync::Arc;

use opsmith_ir::Module;

/// A step that leaves a whole module behind.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Pass {
    /// The front end.
    Read,
    /// Setting the specialization constants.
    Specialize,
    /// Inlining, promotion, simplification and unrolling.
    Optimize,
    /// What a back end does before it selects instructions. One for machine code does it for each entry point.
    Lower,
}

/// Is shown the module after each [`Pass`]. The default one does nothing.
#[derive(Clone, Default)]
pub struct Observer(Option<Arc<Look>>);

type Look = dyn Fn(Pass, &Module) + Send + Sync;

impl Observer {
    /// An observer that calls `look`.
    pub fn new(look: impl Fn(Pass, &Module) + Send + Sync + 'static) -> Self {
        Self(Some(Arc::new(look)))
    }

    /// Shows it what `pass` has left.
    pub fn after(&self, pass: Pass, module: &Module) {
        if let Some(look) = &self.0 {
            look(pass, module);
        }
    }
}

impl fmt::Debug for Observer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Observer")
    }
}
