//! Where the parts of an image instruction's address lie in its registers.

use opsmith_isa::{Feature, Role};
use opsmith_job::Dimension;

use crate::descriptors::Shape;
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::operand::{Operands, Use};
use crate::value::Value;
use crate::wave::{Place, Wave};

/// What an opcode's suffixes say, and the registers that the instruction names.
#[derive(Debug)]
pub(super) struct Address {
    /// The last is the start of as many as the rest of the address takes.
    registers: Vec<Place>,
    offset: bool,
    bias: bool,
    reference: bool,
    gradients: bool,
    /// `_l` or `_mip`.
    level: bool,
    clamp: bool,
    pub level_zero: bool,
    narrow: bool,
    narrow_gradients: bool,
}

/// One number of an address.
#[derive(Debug, Clone, Copy)]
pub(super) struct Part {
    register: Place,
    /// The lowest of its bits, if it has 16.
    half: Option<u32>,
}

/// The parts that an address has for an image of some shape.
#[derive(Debug, Default)]
pub(super) struct Parts {
    pub offset: Option<Part>,
    pub bias: Option<Part>,
    pub reference: Option<Part>,
    pub gradients: Option<[[Option<Part>; 3]; 2]>,
    pub point: [Option<Part>; 3],
    pub slice: Option<Part>,
    pub sample: Option<Part>,
    pub level: Option<Part>,
    pub clamp: Option<Part>,
}

impl Part {
    pub(super) fn integer(self, wave: &Wave, lane: usize) -> Value {
        let value = wave.read(self.register, lane);
        self.half.map_or(value, |low| value.field(low, 16))
    }

    pub(super) fn float(self, wave: &Wave, lane: usize) -> Value {
        let value = self.integer(wave, lane);
        if self.half.is_some() { value.widened() } else { value }
    }
}

impl Address {
    /// Gives nothing if a suffix is unknown.
    pub(super) fn prepare(operands: &mut Operands, suffixes: &[&str]) -> Result<Option<Self>> {
        const KNOWN: [&str; 10] = ["o", "b", "c", "d", "cd", "l", "mip", "cl", "lz", "g16"];
        let (inst, has) = (operands.inst, |suffix| suffixes.contains(&suffix));
        let mut registers = Vec::new();
        for role in inst.operands().map(|(role, _)| role).filter(|role| role.is_address()) {
            let first = operands.place(role)?.part(0, 1);
            registers.push(operands.note(Use::read(first)));
        }
        let narrow = inst.flag(Role::A16);
        Ok(suffixes.iter().all(|suffix| KNOWN.contains(suffix)).then(|| Self {
            registers,
            offset: has("o"),
            bias: has("b"),
            reference: has("c"),
            gradients: has("d") || has("cd"),
            level: has("l") || has("mip"),
            clamp: has("cl"),
            level_zero: has("lz"),
            narrow,
            narrow_gradients: has("g16") || narrow && !operands.kernel.target.has(Feature::G16),
        }))
    }

    /// Lays the address out, and checks its registers: before GFX10 only the descriptor tells how many they are.
    /// With no shape there are no coordinates.
    pub(super) fn parts(&self, shape: Option<Shape>, wave: &Wave, kernel: &Kernel) -> Result<Parts> {
        let axes = shape.map_or(0, |shape| match shape.dimension {
            Dimension::D1 => 1,
            Dimension::D3 => 3,
            _ => 2,
        });
        let (last, mut halves) = (self.registers.len().saturating_sub(1), 0usize);
        let register =
            |at: usize| self.registers.get(at.min(last)).map_or(Place::NONE, |it| it.part(at - at.min(last), 1));
        let mut take = |is_present: bool, is_narrow: bool, starts_register: bool| {
            is_present.then(|| {
                let at = if starts_register || !is_narrow { halves.next_multiple_of(2) } else { halves };
                halves = at + if is_narrow { 1 } else { 2 };
                Part { register: register(at / 2), half: is_narrow.then_some(16 * (at as u32 % 2)) }
            })
        };
        let parts = Parts {
            offset: take(self.offset, false, true),
            bias: take(self.bias, self.narrow, true),
            reference: take(self.reference, false, true),
            gradients: (self.gradients)
                .then(|| [(); 2].map(|()| [0, 1, 2].map(|axis| take(axis < axes, self.narrow_gradients, axis == 0)))),
            point: [0, 1, 2].map(|axis| take(axis < axes, self.narrow, axis == 0)),
            slice: take(shape.is_some_and(|shape| shape.has_slices), self.narrow, false),
            sample: take(shape.is_some_and(|shape| shape.has_samples), self.narrow, false),
            level: take(self.level, self.narrow, false),
            clamp: take(self.clamp, self.narrow, false),
        };
        for used in (self.registers.len()..halves.div_ceil(2)).map(register) {
            if matches!(used, Place::Vector { index, .. } if index >= kernel.vgprs) {
                let count = kernel.vgprs;
                return Err(fault!(
                    Register,
                    "the address runs past the {count} VGPRs that the kernel descriptor allocates"
                ));
            }
            wave.waits.check(&[Use::read(used)], u64::MAX, wave.exec(), kernel)?;
        }
        Ok(parts)
    }
}
