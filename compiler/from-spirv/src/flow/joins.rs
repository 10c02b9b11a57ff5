//! Phis, and values that are used beyond their region.

use opsmith_ir::{AddressSpace, Attribute, Definition, Op, Type, Value};
use opsmith_spirv::{self as spv, Id, Instruction};
use smallvec::SmallVec;

use super::switch::CasePhi;
use super::{BlockId, Exit, JoinId, Outline, Place, Source, Time};
use crate::ids::Entry;
use crate::{Reader, Result};

/// How many instructions may be recomputed for one use.
const MAX_RECOMPUTED: usize = 16;

impl<'a> Reader<'a> {
    pub(super) fn phis(&self, block: BlockId) -> SmallVec<[Instruction<'a>; 4]> {
        let Outline { code, phis_end, .. } = &self.flow.blocks[block].outline;
        self.code[code.start..*phis_end].iter().copied().filter(|inst| inst.op() == spv::Op::Phi).collect()
    }

    /// What the phis of `block` give when control comes from `source` now.
    #[inline(never)]
    pub(super) fn phi_inputs(&mut self, block: BlockId, source: Source) -> Result<Vec<Value>> {
        if let Some(entries) = self.dispatched(block) {
            return self.dispatch_inputs(&entries, source);
        }
        let (subject, position) = (self.subject, self.position);
        let mut values = Vec::new();
        for phi in self.phis(block) {
            self.select_phi(phi)?;
            values.push(self.phi_input(phi, source, self.flow.now)?);
        }
        (self.subject, self.position) = (subject, position);
        Ok(values)
    }

    #[inline(never)]
    pub(super) fn define_phis(&mut self, block: BlockId, values: &[Value]) -> Result<()> {
        if values.is_empty() {
            return Ok(());
        }
        if let Some(entries) = self.dispatched(block) {
            return self.define_dispatched(&entries, values);
        }
        for (phi, &value) in self.phis(block).into_iter().zip(values) {
            let (id, ty) = self.typed_result(phi)?;
            self.flags = self.annotations.flags(id);
            self.define(id, ty, value);
        }
        Ok(())
    }

    /// Leaves with each parent of `phi` what it gives, so that no exit has to search for it.
    pub(super) fn select_phi(&mut self, phi: Instruction) -> Result<()> {
        self.visit(phi);
        let (id, _) = self.typed_result(phi)?;
        for pair in phi.args().chunks_exact(2) {
            let parent = self.block(pair[1])?;
            self.flow.blocks[parent].phi_input = (id, Id(pair[0]));
        }
        Ok(())
    }

    /// What the selected `phi` gives when control comes from `source`, as a value that is visible at `time`.
    pub(super) fn phi_input(&mut self, phi: Instruction<'a>, source: Source, time: Time) -> Result<Value> {
        let (id, ty) = self.typed_result(phi)?;
        match source {
            Source::Start | Source::Redirected(..) | Source::Dispatch => {
                Err(self.error("it stands in a function's first block"))
            }
            Source::Case(_, case) if phi.args().len() > 2 => {
                let value = self.function.create_value(ty.ty, Definition::Parameter(self.flow.region));
                self.flow.case_phis.push(CasePhi { phi, case, value });
                Ok(value)
            }
            Source::Block(parent) | Source::Case(parent, _) => match self.flow.blocks[parent].phi_input {
                (selected, input) if selected == id => self.visible_at(input, time),
                _ => Err(self.error("it has no value for one of the blocks that branch to it")),
            },
            Source::Join(join) => self.widen(join, ty.ty, |reader, exit| reader.phi_input(phi, exit.source, exit.time)),
        }
    }

    /// Gives a join one more value, for which each exit passes what `operand` says.
    pub(super) fn widen(
        &mut self,
        join: JoinId,
        ty: Type,
        operand: impl Fn(&mut Self, Exit) -> Result<Value>,
    ) -> Result<Value> {
        for place in 0..self.flow.joins[join].exits.len() {
            let exit = self.flow.joins[join].exits[place];
            let value = operand(self, exit)?;
            self.flow.exit_operands.push((exit.inst, value));
        }
        let join = &mut self.flow.joins[join];
        let definition = match join.place {
            Place::Results(inst) => Definition::Result(inst),
            Place::Parameters(region) => Definition::Parameter(region),
        };
        let value = self.function.create_value(ty, definition);
        join.values.push(value);
        Ok(value)
    }

    /// The value of `id` at `time`, passed out of its region through as many joins as it takes.
    fn visible_at(&mut self, id: Id, time: Time) -> Result<Value> {
        let entry = self.value_entry(id)?;
        let (mut home, mut last_join, flow) = (entry.home, None, &self.flow);
        let not_dominated = || self.error(format_args!("the definition of {id} does not dominate this use"));
        // The joins of earlier functions are gone.
        if entry.home.since < flow.started && !entry.value.is_constant() {
            return Err(not_dominated());
        }
        while time >= flow.scopes[home.scope].end {
            let scope = flow.scopes[home.scope];
            let is_continuing = |join: &JoinId| time < flow.scopes[flow.joins[*join].home.scope].end;
            let join = scope.continuing.filter(is_continuing).or(scope.results).ok_or_else(not_dominated)?;
            (home, last_join) = (flow.joins[join].home, Some(join));
        }
        if time < home.since {
            return Err(not_dominated());
        }
        let Some(join) = last_join else { return Ok(entry.value) };
        if let Some(&value) = flow.exported.get(&(id, join)) {
            return Ok(value);
        }
        let value = self.widen(join, self.type_of(entry.value), |reader, exit| reader.visible_at(id, exit.time))?;
        self.flow.exported.insert((id, join), value);
        Ok(value)
    }

    /// The value of `id`, whose region has ended, for an instruction that is appended now.
    #[cold]
    pub(crate) fn escaped(&mut self, id: Id) -> Result<Value> {
        let entry = self.value_entry(id)?;
        let is_recomputed = entry.home.since >= self.flow.started && self.cannot_be_merged(entry.value);
        let Some(definition) = self.source.def(id).filter(|_| is_recomputed && self.flow.recomputed < MAX_RECOMPUTED)
        else {
            return self.visible_at(id, self.flow.now);
        };
        if definition.op() == spv::Op::Phi {
            return self.visible_at(id, self.flow.now);
        }
        let (is_outermost, state) = (self.flow.recomputed == 0, (self.subject, self.position, self.flags));
        self.flow.recomputed += 1;
        self.instruction(definition)?;
        let value = self.value_entry(id)?.value;
        self.ids.set(id, Entry::Value(entry));
        (self.subject, self.position, self.flags) = state;
        if is_outermost {
            self.flow.recomputed = 0;
        }
        Ok(value)
    }

    /// Whether `value` is a pointer or a handle, which a shader may not pass through a phi, and can be made again.
    fn cannot_be_merged(&self, value: Value) -> bool {
        let (Some(inst), pool) = (self.function.producer(value), &self.module.pool) else { return false };
        let space = |value| pool.space(self.type_of(value));
        match (self.function[inst].op, self.function[inst].attribute) {
            (Op::Chain | Op::PtrIndex | Op::SampledImage | Op::ImageOf | Op::TexelPointer, _) => true,
            (Op::Load, _) => space(self.function.operands(inst)[0]) == Some(AddressSpace::Handle),
            (Op::Opaque, Attribute::Opaque(id)) => {
                let effects = pool[id].effects;
                !(effects.reads || effects.writes || effects.convergent)
                    && (space(value).is_some() || self.is_opaque(self.type_of(value)))
            }
            _ => false,
        }
    }
}
