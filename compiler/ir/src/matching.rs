//! What the code that is generated from rules asks of a pass.

use std::collections::HashSet;
use std::fs::File;
use std::io::Write;
use std::sync::{LazyLock, Mutex};

use crate::{Attribute, Flags, Function, Inst, Kinds, Op, Pool, Type, Value};

/// Reads the IR for the left sides of rules.
pub trait Matcher {
    /// The module's types and constants.
    fn pool(&self) -> &Pool;

    /// The function that holds the instruction being matched.
    fn function(&self) -> &Function;

    /// The type of a value.
    #[inline]
    fn type_of(&self, value: Value) -> Type {
        self.function().type_of(self.pool(), value)
    }

    /// Whether the type of `value`, or its component, is of one of these kinds.
    #[inline]
    fn is(&self, value: Value, kinds: Kinds) -> bool {
        self.pool().kind(self.type_of(value)).intersects(kinds)
    }

    /// The instruction that gives `value`, and its operation.
    #[inline]
    fn made_by(&self, value: Value) -> Option<(Inst, Op)> {
        self.function().producer(value).map(|inst| (inst, self.function()[inst].op))
    }

    /// The instruction that gives `value`, if it is an `op`.
    #[inline]
    fn produced_by(&self, value: Value, op: Op) -> Option<Inst> {
        self.function().producer(value).filter(|&inst| self.function()[inst].op == op)
    }

    /// The operands of `inst`, if it has `N`.
    #[inline]
    fn operands<const N: usize>(&self, inst: Inst) -> Option<[Value; N]> {
        self.function().operands(inst).try_into().ok()
    }

    /// The result of `inst` and its type. Without one, any value and [`Type::VOID`].
    #[inline]
    fn root(&self, inst: Inst) -> (Value, Type) {
        self.function().results(inst).first().map_or((Value::FALSE, Type::VOID), |&it| (it, self.type_of(it)))
    }

    /// The flags of `inst`.
    #[inline]
    fn flags(&self, inst: Inst) -> Flags {
        self.function()[inst].flags
    }

    /// The index that `inst` carries.
    #[inline]
    fn index(&self, inst: Inst) -> Option<u64> {
        match self.function()[inst].attribute {
            Attribute::Index(index) => Some(index.into()),
            _ => None,
        }
    }

    /// The bits of a scalar constant, or of a vector of one.
    #[inline]
    fn number(&self, value: Value) -> Option<u64> {
        self.pool().splat_bits(value)
    }

    /// Whether `value` is the constant with the low bits of `bits`.
    #[inline]
    fn is_int(&self, value: Value, bits: u64) -> bool {
        self.number(value).is_some_and(|own| own == bits & self.pool().component(self.type_of(value)).mask())
    }

    /// Whether `value` is exactly this float constant, sign of zero included.
    #[inline]
    fn is_float(&self, value: Value, number: f64) -> bool {
        let decode = |bits| self.pool().component(self.type_of(value)).decode_float(bits);
        self.number(value).is_some_and(|bits| decode(bits).to_bits() == number.to_bits())
    }

    /// Notes that the rule at `position` was used.
    #[inline]
    fn fired(&self, position: &'static str) {
        if cfg!(debug_assertions) {
            log_rule(position);
        }
    }
}

/// Appends `position`, once, to the file that `OPSMITH_RULE_LOG` names. `cargo xtask coverage` sets it for the tests.
fn log_rule(position: &'static str) {
    type Log = Mutex<(File, HashSet<&'static str>)>;
    static LOG: LazyLock<Option<Log>> = LazyLock::new(|| {
        let file = File::options().append(true).open(std::env::var_os("OPSMITH_RULE_LOG")?).ok()?;
        Some(Mutex::new((file, HashSet::new())))
    });
    if let Some(Ok(mut log)) = LOG.as_ref().map(Mutex::lock)
        && log.1.insert(position)
    {
        _ = log.0.write_all(format!("{position}\n").as_bytes());
    }
}

/// Makes what the right sides of rules are built from.
pub trait Emitter: Matcher {
    /// What an expression on a right side gives.
    type Term: Copy;

    /// The term that stands for a value which the pattern named.
    fn term(&mut self, value: Value) -> Self::Term;

    /// The type of a term.
    fn term_type(&self, term: Self::Term) -> Type;

    /// A scalar constant with the low bits of `bits`, or a vector of them.
    fn constant(&mut self, ty: Type, bits: u64) -> Self::Term;

    /// `scalar`, or a vector of it if `like` is a vector.
    fn shaped(&mut self, scalar: Type, like: Type) -> Type;

    /// The float constant nearest to `number`, or a vector of them.
    fn float(&mut self, ty: Type, number: f64) -> Self::Term {
        self.constant(ty, self.pool().component(ty).encode_float(number))
    }
}
