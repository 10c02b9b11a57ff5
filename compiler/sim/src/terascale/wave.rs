//! The state of one wave.

use std::collections::BTreeMap;
use std::rc::Rc;

use opsmith_isa::terascale::{Chan, Export, Select};

use super::clause::Clause;
use super::masks::Masks;
use crate::error::Result;
use crate::raster::Coefficients;
use crate::value::{Column, MAX_LANES, Value};

pub(super) const UNDEFINED: Column = [Value::UNDEFINED; MAX_LANES];

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Running,
    AtBarrier,
    Ended,
}

/// What was sent to one place.
pub(super) struct Exported {
    pub lanes: u64,
    pub channels: [Column; 4],
}

pub(super) struct Wave {
    /// Counted over the whole dispatch or draw.
    pub number: u64,
    /// Its place in its workgroup.
    pub place: u32,
    pub state: State,
    /// The control flow instruction that is next, or whose clause waits at a barrier.
    pub next: usize,
    pub suspended: Option<Box<Clause>>,
    pub masks: Masks,
    /// Four channels for each register that is declared, and then for each clause temporary.
    pub registers: Vec<Column>,
    /// For each quad, the inputs of its primitive.
    pub inputs: Vec<Rc<[Coefficients]>>,
    /// What `set_gradients_h` and `set_gradients_v` were last given.
    pub gradients: [Option<Box<[Column; 4]>>; 2],
    pub exports: BTreeMap<Export, Exported>,
}

/// Where a channel of a declared register is in [`Wave::registers`].
pub(super) fn register(gpr: usize, chan: Chan) -> usize {
    4 * gpr + chan as usize
}

impl Wave {
    pub(super) fn new(number: u64, registers: usize, masks: Masks) -> Self {
        let (suspended, inputs, gradients, exports) = Default::default();
        let (place, next, registers) = (0, 0, vec![UNDEFINED; 4 * registers]);
        Self { number, place, state: State::Running, next, suspended, masks, registers, inputs, gradients, exports }
    }

    /// Gives a lane the first channels of a register.
    pub(super) fn set(&mut self, gpr: usize, lane: usize, values: impl IntoIterator<Item = Value>) {
        Chan::ALL.into_iter().zip(values).for_each(|(chan, value)| self.registers[register(gpr, chan)][lane] = value);
    }

    /// A register's channels, through a swizzle. One that is masked is undefined.
    pub(super) fn swizzled(&self, gpr: usize, selects: [Select; 4]) -> [Column; 4] {
        selects.map(|select| match select {
            Select::Zero => [Value::ZERO; MAX_LANES],
            Select::One => [Value::from_f32(1.0); MAX_LANES],
            _ => Chan::ALL.get(select as usize).map_or(UNDEFINED, |&chan| self.registers[register(gpr, chan)]),
        })
    }

    /// What a lane got, or nothing for a helper or a killed pixel that went astray: nothing that it reads counts.
    pub(super) fn excuse<T>(&self, lane: usize, result: Result<T>) -> Result<Option<T>> {
        match result {
            Err(_) if self.masks.valid >> lane & 1 == 0 => Ok(None),
            result => result.map(Some).map_err(|fault| fault.in_lane(lane)),
        }
    }
}
