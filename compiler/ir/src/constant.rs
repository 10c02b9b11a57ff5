//! Constants. They are [`Value`]s that belong to the module, and are visible everywhere.

use crate::{Attribute, GlobalId, Op, OpaqueId, Value};

/// What a constant [`Value`] stands for.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Constant {
    /// The bits of a boolean or a number, zero-extended.
    Scalar(u64),
    /// One constant for each element. A vector is always spelled out, unless it is undefined.
    Composite(Box<[Value]>),
    /// A null pointer, or an array, a struct or a matrix of zeros.
    Zero,
    /// Any value, perhaps another at each use.
    Undefined,
    /// The address of a global.
    Global(GlobalId),
    /// A scalar that the user may set before the module runs.
    Spec {
        /// The number by which it is set.
        id: u32,
        /// Its bits if it is not.
        default: u64,
    },
    /// A pure operation on constants that cannot be folded yet.
    Expression {
        /// The operation.
        op: Op,
        /// What it carries.
        attribute: Attribute,
        /// Its operands.
        operands: Box<[Value]>,
    },
    /// A SPIR-V constant that the IR has no form for.
    Opaque(OpaqueId),
}
