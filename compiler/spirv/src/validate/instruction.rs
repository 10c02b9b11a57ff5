//! The second pass: what each instruction needs, the ids that it uses, and which rules it then goes on to.

use super::control::Flow;
use super::outline::home;
use super::types::holds;
use super::{Checked, Limit, Reach, Spot, Validator};
use crate::error::one_of;
use crate::target::needs::{self, Finder, Need};
use crate::{Category, ExtSet, Id, Instruction, Op, Operand, Section};

/// What one function uses, for the checks of the entry points that reach it.
#[derive(Default)]
pub(super) struct Uses {
    pub(super) limits: Vec<Limit>,
    /// Each once, with a place where it is used.
    pub(super) variables: Vec<(Id, Spot)>,
    pub(super) calls: Vec<(Id, Spot)>,
}

/// Where the pass is.
struct Place<'f, 'a> {
    flow: Option<&'f Flow<'a>>,
    /// The block, counted from the function's first.
    block: usize,
    uses: Uses,
}

/// What the pass keeps from one instruction to the next.
struct Scratch<'m, 'a> {
    finder: Finder<'m, 'a>,
    needs: Vec<Need>,
    /// The places of the ids that come after some other operand.
    later_ids: Vec<usize>,
    /// By id: the offset of the last function that used a global variable.
    last_user: Vec<u32>,
}

impl<'m, 'a> Validator<'m, 'a> {
    pub(super) fn check_instructions(&self) -> Checked<Vec<Uses>> {
        let last_user = vec![0; self.module.id_limit()];
        let finder = Finder::new(self.module, false);
        let mut scratch = Scratch { finder, needs: Vec::new(), later_ids: Vec::new(), last_user };
        let (mut all_uses, mut functions) = (Vec::new(), self.functions.iter());
        let mut instructions = self.module.instructions().take_while(|instruction| !instruction.op().is_graph());
        while let Some(instruction) = instructions.next() {
            let mut place = Place { flow: None, block: 0, uses: Uses::default() };
            self.check_instruction(instruction, &mut place, &mut scratch)?;
            let Some(function) = (instruction.op() == Op::Function).then(|| functions.next()).flatten() else {
                continue;
            };
            let flow = self.control_flow(function)?;
            place.flow = Some(&flow);
            for instruction in instructions.by_ref().take_while(|instruction| instruction.op() != Op::FunctionEnd) {
                match instruction.op() {
                    Op::Label => {
                        place.block = self.homes[instruction.defined().index()] as usize - 1 - function.blocks.start
                    }
                    // Its label was checked with the control flow.
                    Op::Branch => {}
                    _ => self.check_instruction(instruction, &mut place, &mut scratch)?,
                }
            }
            if self.is_shader {
                self.check_structure(&flow)?;
            }
            all_uses.push(Uses { limits: self.limits.take(), ..place.uses });
        }
        self.check_distinct_types()?;
        Ok(all_uses)
    }

    #[inline]
    fn check_instruction(
        &self,
        instruction: Instruction<'a>,
        place: &mut Place<'_, 'a>,
        scratch: &mut Scratch<'m, 'a>,
    ) -> Checked {
        let Some(info) = instruction.op().info() else { return Ok(()) };
        let (words, mut unknown) = (instruction.words(), None);
        let leading = words.len() - instruction.args().len()..info.shape.end_of_leading_ids(words.len());
        needs::add(&mut scratch.needs, info.name, info.requirements, 0);
        scratch.later_ids.clear();
        if leading.end < words.len() && !info.shape.ends_in_literals {
            unknown = self.survey_operands(instruction, leading.end, scratch);
        }
        scratch.finder.implied.find(instruction, &mut scratch.needs);
        scratch.needs.iter().try_for_each(|need| self.check_need(instruction, need))?;
        scratch.needs.clear();

        let ids = leading.chain(scratch.later_ids.iter().copied());
        for word in ids.clone() {
            self.check_use(instruction, word, place, &mut scratch.last_user)?;
        }
        if let Some(operand @ Operand { kind, index, .. }) = unknown {
            return self.unknown(instruction.word(index), format_args!("{kind} {}", operand.word()), false);
        }
        // Only a module with an unknown opcode or a continued structure has types that are not known.
        let is_unknown = |id| self.types.of(id).has(holds::UNKNOWN) || self.types.get(id).has(holds::UNKNOWN);
        if self.types.any_unknown && ids.map(|word| Id(words[word])).chain(instruction.result_type()).any(is_unknown) {
            return Ok(());
        }
        self.check_signature(instruction, info, 0)?;
        self.check_rules(instruction, place)
    }

    /// Notes the needs and the ids from the word `start` on, and gives the first operand that the grammar lacks.
    #[inline(never)]
    fn survey_operands(
        &self,
        instruction: Instruction<'a>,
        start: usize,
        scratch: &mut Scratch,
    ) -> Option<Operand<'a>> {
        self.module.operands(instruction).filter(|operand| operand.index >= start).fold(None, |unknown, operand| {
            if operand.kind.category() == Category::Id {
                scratch.later_ids.push(operand.index);
            }
            let is_known = scratch.finder.find_in(instruction, operand, &mut scratch.needs);
            unknown.or((!is_known).then_some(operand))
        })
    }

    fn check_need(&self, instruction: Instruction, need: &Need) -> Checked {
        let (subject, requirements, spot) = (need.subject, &need.requirements, instruction.word(need.word));
        let capabilities = requirements.capabilities;
        let is_enabled = capabilities.is_empty() || capabilities.iter().any(|capability| self.has(*capability));
        ensure!(is_enabled, spot, "{subject} needs the capability {}", one_of(capabilities));
        // An instruction's capability has already brought its extension, which may go by another name.
        let has =
            |extension| self.extensions.contains(&extension) || need.word == 0 && requirements.comes_with_capability();
        let version = self.version;
        let is_available = requirements.is_available(version, has);
        ensure!(
            is_available,
            spot,
            "{subject} {}, and this module is SPIR-V {version}",
            requirements.availability(version)
        );
        Ok(())
    }

    /// Checks that the id at `word` of `user` is defined, is the right sort of thing, and can be seen from there.
    #[inline(always)]
    fn check_use(
        &self,
        user: Instruction<'a>,
        word: usize,
        place: &mut Place<'_, 'a>,
        last_user: &mut [u32],
    ) -> Checked {
        let (id, spot) = (Id(user.words()[word]), user.word(word));
        let offset = self.module.offset_of(id);
        let is_usual = match self.types.is_value(id) {
            true => offset < user.offset(),
            false => takes_label(user.op(), word) && self.op_of(id) == Op::Label,
        };
        if !is_usual {
            self.check_unusual_use(user, word)?;
        }
        let Some(flow) = place.flow else { return Ok(()) };
        match self.homes.get(id.index()).copied().unwrap_or(home::GLOBAL) {
            home::GLOBAL => {}
            home::GLOBAL_VARIABLE => {
                if last_user[id.index()] != flow.offsets.start as u32 && !self.is_debug_information(user) {
                    last_user[id.index()] = flow.offsets.start as u32;
                    place.uses.variables.push((id, spot));
                }
            }
            home => {
                ensure!(flow.offsets.contains(&offset), spot, "{id} belongs to another function");
                let block = (home as usize).wrapping_sub(1 + flow.first_block);
                let is_exempt = || home == home::PARAMETER || user.op() == Op::Phi || self.op_of(id) == Op::Label;
                if block != place.block && !is_exempt() {
                    let is_seen =
                        !flow.dominators.reaches(place.block) || flow.dominators.dominates(block, place.block);
                    ensure!(is_seen, spot, "the definition of {id} does not dominate this use");
                    let is_combined = self.op_of(id) == Op::SampledImage;
                    ensure!(!is_combined, spot, "the result of OpSampledImage can only be used in its own block");
                }
            }
        }
        Ok(())
    }

    /// The use of anything but an earlier value, or a label where one belongs.
    #[inline(never)]
    fn check_unusual_use(&self, user: Instruction<'a>, word: usize) -> Checked {
        let (op, id, spot) = (user.op(), Id(user.words()[word]), user.word(word));
        let Some(def) = self.module.def(id) else {
            ensure!(self.unknown_ids.contains(&id), spot, "{id} is not defined");
            return Ok(());
        };
        let section = Section::of(op);
        if section.is_some_and(|section| section < Section::Globals) || op == Op::TypeForwardPointer {
            return Ok(());
        }
        let is_debug = self.is_debug_information(user);
        if def.offset() >= user.offset() {
            let is_old_debug = is_debug && !self.module.is_non_semantic(user.id(0));
            let looks_ahead = op == Op::Phi || is_old_debug || op.is_ext_inst() && op != Op::ExtInst;
            let is_forward_pointer = op.is_type() && def.op().is_pointer_type() && self.is_forward_declared(id, user);
            let may_be_ahead = matches!(def.op(), Op::Label | Op::Function) || is_forward_pointer;
            ensure!(looks_ahead || may_be_ahead, spot, "{id} is used before it is defined");
        }
        if is_debug || self.types.is_value(id) {
            return Ok(());
        }
        ensure!(!def.op().is_ext_inst(), spot, "{id} is non-semantic, so only non-semantic instructions can use it");
        // Without a signature, what an extension's instruction takes is not known.
        let is_untyped = op.info().is_some_and(|info| info.signature.is_none() && info.requirements.version.is_none());
        let is_allowed = match op {
            Op::ExtInst => word == 3 || self.module.ext_set(user.id(0)).is_none(),
            Op::FunctionCall => word == 3,
            Op::BranchConditional | Op::Switch => word > 1,
            _ => op.is_type() || op.is_naming_non_values() || is_untyped,
        };
        ensure!(is_allowed, spot, "{id} is not a value: it is defined by {}", def.op());
        Ok(())
    }

    fn is_forward_declared(&self, pointer: Id, user: Instruction) -> bool {
        self.forward_pointers.get(&pointer).is_some_and(|offset| *offset < user.offset())
    }

    #[inline]
    fn check_rules(&self, instruction: Instruction<'a>, place: &mut Place<'_, 'a>) -> Checked {
        let op = instruction.op();
        if op.is_derivative() {
            self.limit(instruction.whole(), op.name().unwrap_or_default(), Reach::Derivatives);
        }
        if op.is_making_variable_pointers() && self.types.result_of(instruction).is_pointer() {
            self.check_variable_pointer(instruction)?;
        }
        match (op, place.flow) {
            (Op::Load, _) => self.check_load(instruction),
            (Op::Store, _) => self.check_store(instruction),
            (Op::CopyMemory | Op::CopyMemorySized, _) => self.check_copy(instruction),
            (Op::Variable, _) => self.check_variable(instruction),
            (Op::ArrayLength, _) => self.check_array_length(instruction),
            (Op::PtrEqual | Op::PtrNotEqual | Op::PtrDiff, _) => self.check_pointer_comparison(instruction),
            (Op::ExtInst, _) => self.check_extended(instruction),
            (Op::Function, _) => self.check_function(instruction),
            (Op::FunctionCall, _) => {
                place.uses.calls.push((instruction.id(0), instruction.at(0)));
                self.check_call(instruction)
            }
            (Op::Phi, Some(flow)) => self.check_phi(instruction, flow, place.block),
            (Op::LoopMerge, _) => self.check_loop_control(instruction),
            (Op::BeginInvocationInterlockEXT | Op::EndInvocationInterlockEXT, _) => {
                self.limit(instruction.whole(), op.name().unwrap_or_default(), Reach::Interlock);
                Ok(())
            }
            (_, Some(flow)) if op.is_terminator() => self.check_terminator(instruction, flow),
            _ if op.is_access_chain() => self.check_access_chain(instruction, 0),
            _ if op.is_untyped_access_chain() => self.check_untyped_access_chain(instruction),
            _ if op.is_image() => self.check_image(instruction),
            _ if op.is_atomic() || op.is_barrier() || op.is_non_uniform() || op == Op::ReadClockKHR => {
                self.check_synchronization(instruction)
            }
            (Op::Line, _) | (_, None) if op != Op::Undef => self.check_declaration(instruction),
            _ => self.check_value(instruction, op, 0),
        }
    }

    fn check_extended(&self, instruction: Instruction<'a>) -> Checked {
        let (import, number) = (instruction.id(0), instruction.arg(1));
        ensure!(self.op_of(import) == Op::ExtInstImport, instruction.at(0), "{import} is not an OpExtInstImport");
        let set = self.module.ext_set(import);
        if self.is_debug_information(instruction) {
            let needs_void = set.is_some_and(|set| set != ExtSet::DebugPrintf && set.instruction(number).is_some());
            let is_void = self.types.result_of(instruction).op == Op::TypeVoid;
            ensure!(is_void || !needs_void, instruction.at_type(), "the result type must be OpTypeVoid");
            return Ok(());
        }
        match set.map(|set| (set, set.instruction(number))) {
            Some((_, Some(info))) => self.check_signature(instruction, info, 2),
            Some((set, None)) => self.unknown(instruction.at(1), format_args!("instruction {number} of {set}"), false),
            None => Ok(()),
        }
    }
}

/// Whether the word at this place of an instruction may be a label.
#[inline]
fn takes_label(op: Op, word: usize) -> bool {
    match op {
        Op::Phi | Op::SelectionMerge | Op::LoopMerge => true,
        Op::BranchConditional | Op::Switch => word > 1,
        _ => false,
    }
}
