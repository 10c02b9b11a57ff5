//! One slot's operation, and its operands.

use super::{Field, IndexMode, Inst, Omod, Opcode, Predicate, Special};

/// One of a register's four 32-bit values.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Chan {
    #[default]
    X,
    Y,
    Z,
    W,
}

impl Chan {
    /// All four, in order.
    pub const ALL: [Self; 4] = [Self::X, Self::Y, Self::Z, Self::W];
}

/// Where an operand comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Source {
    /// A register.
    Gpr(u8),
    /// A vector of a constant buffer, which the clause must lock.
    Constant {
        /// The buffer's slot.
        buffer: u8,
        /// The vector, in units of 16 bytes.
        index: u16,
    },
    /// A vector of the constant cache, where the locks do not say plainly which [`Self::Constant`] it is.
    Cache {
        /// The set of the cache.
        set: u8,
        /// The vector in it.
        index: u8,
    },
    /// A register of the constant file.
    File(u8),
    /// Bits that follow the group.
    Literal(u32),
    /// A fragment shader's input, for an interpolation.
    Parameter(u8),
    /// An inline constant, a result of the previous group, or some state.
    Special(Special),
}

/// An operand that is read.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Src {
    /// Where it comes from.
    pub source: Source,
    /// Its channel, if it has several.
    pub chan: Chan,
    /// Whether its sign is flipped.
    pub neg: bool,
    /// Whether its sign is cleared first.
    pub abs: bool,
    /// Whether the operation's index is added to its number.
    pub rel: bool,
}

const INLINE: [(Special, u32); 5] = [
    (Special::Zero, 0),
    (Special::One, 1f32.to_bits()),
    (Special::Half, 0.5f32.to_bits()),
    (Special::OneInt, 1),
    (Special::MinusOneInt, u32::MAX),
];

impl Source {
    /// Its bits, if it is a literal or an inline constant.
    pub fn bits(self) -> Option<u32> {
        match self {
            Self::Literal(bits) => Some(bits),
            Self::Special(special) => INLINE.iter().find(|inline| inline.0 == special).map(|inline| inline.1),
            _ => None,
        }
    }

    /// Whether it has four channels.
    pub fn is_vector(self) -> bool {
        self == Self::Special(Special::Pv) || !matches!(self, Self::Literal(_) | Self::Special(_))
    }

    /// Whether it is the head of a queue of shared memory.
    pub(crate) fn is_queue(self) -> bool {
        self.pops_queue() || matches!(self, Self::Special(Special::LdsOqA | Special::LdsOqB))
    }

    /// Whether reading it takes the heads off the queues of shared memory.
    pub fn pops_queue(self) -> bool {
        matches!(self, Self::Special(Special::LdsOqAPop | Special::LdsOqBPop))
    }
}

impl Src {
    /// An operand with no modifiers.
    pub const fn new(source: Source, chan: Chan) -> Self {
        Self { source, chan, neg: false, abs: false, rel: false }
    }

    /// A channel of a register.
    pub const fn gpr(gpr: u8, chan: Chan) -> Self {
        Self::new(Source::Gpr(gpr), chan)
    }

    /// A channel of a constant buffer's vector.
    pub const fn constant(buffer: u8, index: u16, chan: Chan) -> Self {
        Self::new(Source::Constant { buffer, index }, chan)
    }

    /// These bits: inline if they can be, and else a literal.
    pub fn bits(bits: u32) -> Self {
        let inline = INLINE.iter().find(|inline| inline.1 == bits);
        Self::new(inline.map_or(Source::Literal(bits), |inline| Source::Special(inline.0)), Chan::X)
    }

    /// A special source. Only [`Special::Pv`] has channels.
    pub const fn special(special: Special, chan: Chan) -> Self {
        Self::new(Source::Special(special), if matches!(special, Special::Pv) { chan } else { Chan::X })
    }

    /// A channel of a fragment shader's input.
    pub const fn parameter(input: u8, chan: Chan) -> Self {
        Self::new(Source::Parameter(input), chan)
    }
}

/// Where a result goes, beside PV or PS.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Dst {
    /// The register.
    pub gpr: u8,
    /// Its channel.
    pub chan: Chan,
    /// Whether the operation's index is added to the register's number.
    pub rel: bool,
    /// Whether the register is written.
    pub write: bool,
}

impl Dst {
    /// A channel of a register.
    pub const fn gpr(gpr: u8, chan: Chan) -> Self {
        Self { gpr, chan, rel: false, write: true }
    }

    /// No register.
    pub const fn none(chan: Chan) -> Self {
        Self { gpr: 0, chan, rel: false, write: false }
    }
}

/// The operation in one slot of a group.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Alu {
    /// What it does.
    pub opcode: Opcode,
    /// Its result.
    pub dst: Dst,
    /// Its operands. Those beyond the opcode's count mean nothing.
    pub src: [Src; 3],
    /// Whether its result is held between 0 and 1.
    pub clamp: bool,
    /// What its result is scaled by first.
    pub omod: Omod,
    /// The lanes that execute it.
    pub predicate: Predicate,
    /// Whether its test becomes the active mask after the clause.
    pub update_exec_mask: bool,
    /// Whether its test becomes the predicate.
    pub update_pred: bool,
    /// What its relative operands add.
    pub index_mode: IndexMode,
    /// The cycles in which it reads its registers.
    pub bank_swizzle: u8,
    /// The distance to the second address of an operation on shared memory.
    pub lds_offset: u8,
    /// Whether slot t's result is merged in as fog.
    pub fog_merge: bool,
}

/// The fields that [`Alu::modifiers`] sets.
pub(super) const MODIFIERS: [Field; 9] = [
    Field::Clamp,
    Field::Omod,
    Field::Predicate,
    Field::UpdateExecMask,
    Field::UpdatePred,
    Field::IndexMode,
    Field::Offset,
    Field::FogMerge,
    Field::BankSwizzle,
];

/// For each source: its code, and whether it is relative, its channel, whether it is negated, and its `abs`.
pub(super) const SOURCE_FIELDS: [(Field, Field, Field, Field, Option<Field>); 3] = [
    (Field::Src0, Field::Src0Rel, Field::Src0Chan, Field::Src0Neg, Some(Field::Src0Abs)),
    (Field::Src1, Field::Src1Rel, Field::Src1Chan, Field::Src1Neg, Some(Field::Src1Abs)),
    (Field::Src2, Field::Src2Rel, Field::Src2Chan, Field::Src2Neg, None),
];

impl Alu {
    /// An operation with no modifiers.
    pub fn new(opcode: Opcode, dst: Dst, sources: &[Src]) -> Self {
        Self {
            opcode,
            dst,
            src: std::array::from_fn(|index| sources.get(index).copied().unwrap_or(Src::gpr(0, Chan::X))),
            clamp: false,
            omod: Omod::None,
            predicate: Predicate::Off,
            update_exec_mask: false,
            update_pred: false,
            index_mode: IndexMode::ArX,
            bank_swizzle: 0,
            lds_offset: 0,
            fog_merge: false,
        }
    }

    /// The operands that its opcode reads.
    pub fn sources(&self) -> &[Src] {
        &self.src[..self.opcode.sources()]
    }

    /// Whether any operand is relative to the address register.
    pub(crate) fn uses_address(&self) -> bool {
        (self.dst.rel || self.sources().iter().any(|src| src.rel))
            && !matches!(self.index_mode, IndexMode::Loop | IndexMode::Global)
    }

    /// All but its operands, as fields.
    pub(super) fn modifiers(&self) -> Inst {
        let mut inst = Inst::new(self.opcode);
        inst.set(Field::Clamp, self.clamp);
        inst.set(Field::Omod, self.omod);
        inst.set(Field::Predicate, self.predicate);
        inst.set(Field::UpdateExecMask, self.update_exec_mask);
        inst.set(Field::UpdatePred, self.update_pred);
        inst.set(Field::IndexMode, self.index_mode);
        inst.set(Field::Offset, self.lds_offset);
        inst.set(Field::FogMerge, self.fog_merge);
        inst.set(Field::BankSwizzle, self.bank_swizzle);
        inst
    }

    pub(super) fn with_modifiers(self, inst: &Inst) -> Result<Self, String> {
        let reserved = |field: Field| format!("the value {} of {} is reserved", inst.get(field), field.name());
        Ok(Self {
            clamp: inst.is(Field::Clamp),
            omod: inst.symbol(Field::Omod).ok_or_else(|| reserved(Field::Omod))?,
            predicate: inst.symbol(Field::Predicate).ok_or_else(|| reserved(Field::Predicate))?,
            update_exec_mask: inst.is(Field::UpdateExecMask),
            update_pred: inst.is(Field::UpdatePred),
            index_mode: inst.symbol(Field::IndexMode).ok_or_else(|| reserved(Field::IndexMode))?,
            bank_swizzle: inst.get(Field::BankSwizzle) as u8,
            lds_offset: inst.get(Field::Offset) as u8,
            fog_merge: inst.is(Field::FogMerge),
            ..self
        })
    }
}
