//! The functions that kernels and HLSL shaders call without defining them: LLVM's intrinsics and OpenCL's built-ins.
//!
//! What each means is a row of `grammars/library`. Most rows are formulas over the IR's operations, which
//! [`Function::emit`] appends to a function. The rest are [`Special`]: the front end gives them their meaning.
//!
//! # Invariants
//! - A call with the wrong types is refused or makes IR that the verifier refuses. It never panics.
//! - A vector that the target environment has no type for is an array, and is worked on element by element.

mod convert;
mod formula;
#[rustfmt::skip]
mod generated;
mod helpers;
mod lanes;
mod names;

use opsmith_ir::{Builder, Type, Value};

pub use convert::{Conversion, Rounding};
pub use lanes::Lanes;

/// A function of the library, with what its name says about a call.
#[derive(Debug, Clone, Copy)]
pub struct Function {
    clauses: &'static [Clause],
    /// Whether its first argument, or what that points to, is a float or has a sign.
    class: Option<Class>,
    rounding: Option<Rounding>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Class {
    Float,
    Signed,
    Unsigned,
}

/// What a function means for some of its calls.
#[derive(Debug)]
struct Clause {
    name: &'static str,
    /// The least number of arguments.
    parameters: usize,
    class: Option<Class>,
    lanes: Option<u8>,
    widen: Option<Widen>,
    /// How many memory orders may follow the parameters, before a scope.
    orders: usize,
    meaning: Meaning,
}

#[derive(Debug)]
enum Meaning {
    Formula(&'static [formula::Step], formula::Input),
    Special(Special),
    /// Says what feature it belongs to.
    Refused(&'static str),
}

/// How to extend integers of an odd width so that a function still gives the right low bits.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Widen {
    /// With zeros.
    Zero,
    /// With the sign.
    Sign,
}

/// The functions that need more of the program than their arguments' values.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "`grammars/library` says which functions each stands for")]
pub enum Special {
    Nothing,
    Identity,
    CopyMemory,
    MoveMemory,
    FillMemory,
    GroupCopy,
    StridedGroupCopy,
    DispatchPacket,
    ImplicitArguments,
    SpecializationConstant,
    Discard,
    BoundResource,
    UnboundResource,
    BoundCounter,
    UnboundCounter,
    NonUniformIndex,
    ResourceElement,
    ResourceLength,
    UpdateCounter,
    LoadElement,
    StoreElement,
    LoadRow,
}

impl Function {
    /// The front end's part, if the function is one of those.
    pub fn special(self) -> Option<Special> {
        if let Meaning::Special(special) = self.clauses[0].meaning { Some(special) } else { None }
    }

    /// Whether it takes one more argument than its callers give: workgroup memory with a result for each subgroup.
    pub fn needs_scratch(self) -> bool {
        let is_across = |step: &formula::Step| matches!(step.action, formula::Action::Across(_));
        matches!(self.clauses[0].meaning, Meaning::Formula(steps, _) if steps.iter().any(is_across))
    }

    /// How it takes integers of a width that the IR lacks, if it does.
    pub fn widen(self) -> Option<Widen> {
        self.clauses[0].widen
    }

    /// The same function with a rounding mode, which conversions and stores of halves heed.
    #[must_use]
    pub fn rounding(self, rounding: Rounding) -> Self {
        Self { rounding: Some(rounding), ..self }
    }

    /// Appends a call's instructions, and gives its result unless `result` is void. The error continues a sentence
    /// that starts with the function's name.
    pub fn emit(self, builder: &mut Builder<'_>, arguments: &[Value], result: Type) -> Result<Option<Value>, String> {
        let first = arguments.first().map_or(Type::VOID, |first| builder.type_of(*first));
        let class = if builder.scalar_of(first).is_float() { Some(Class::Float) } else { self.class };
        let fits = |clause: &&Clause| {
            clause.parameters <= arguments.len()
                && (clause.class.is_none() || clause.class == class)
                && clause.lanes.is_none_or(|lanes| u32::from(lanes) == builder.lanes_of(first))
        };
        let misfit = || "is called with the wrong number or types of arguments".to_owned();
        let clause = self.clauses.iter().find(fits).ok_or_else(misfit)?;
        match clause.meaning {
            Meaning::Formula(steps, value) => {
                let call = formula::Call { function: self, clause, arguments, result };
                call.evaluate(builder, steps, value).ok_or_else(misfit)
            }
            Meaning::Refused(feature) => Err(format!("needs {feature}, which is not supported")),
            Meaning::Special(_) => Err("is not supported here".to_owned()),
        }
    }
}
