//! The first pass: checks the module's logical layout, and gathers what the other checks look up.

use std::ops::Range;

use super::{Checked, Spot, Validator};
use crate::target::needs::with_implied;
use crate::{AddressingModel, Capability, ExtSet, Extension, Id, Instruction, Op, Section, StorageClass};

/// What `Validator::homes` holds for an id that is not in a block. One that is has that block's index plus one.
pub(super) mod home {
    pub(in crate::validate) const GLOBAL: u32 = 0;
    pub(in crate::validate) const GLOBAL_VARIABLE: u32 = u32::MAX;
    pub(in crate::validate) const PARAMETER: u32 = u32::MAX - 1;
}

pub(super) struct Function<'a> {
    pub(super) start: Instruction<'a>,
    /// The offset of its `OpFunctionEnd`.
    pub(super) end: usize,
    pub(super) blocks: Range<usize>,
}

pub(super) struct Block<'a> {
    pub(super) label: Instruction<'a>,
    pub(super) merge: Option<Instruction<'a>>,
    pub(super) terminator: Instruction<'a>,
}

/// What may come next.
#[derive(Debug, Clone, Copy, PartialEq)]
enum State {
    Outside,
    Parameters,
    BetweenBlocks,
    Variables,
    Phis,
    Body,
    /// After a merge instruction.
    Branch(Op),
}

impl<'a> Validator<'_, 'a> {
    pub(super) fn outline(&mut self) -> Checked {
        let (mut section, mut state, mut has_memory_model) = (Section::Capabilities, State::Outside, false);
        for instruction in self.module.instructions() {
            if state != State::Outside {
                state = self.in_function(instruction, state, &mut section)?;
            } else {
                let (op, next) = (instruction.op(), self.section_of(instruction, section)?);
                ensure!(next >= section, instruction.whole(), "{op} must come before the module's {}", title(section));
                let in_order = if op == Op::MemoryModel {
                    !has_memory_model
                } else {
                    has_memory_model || next < Section::MemoryModel
                };
                ensure!(
                    in_order,
                    instruction.whole(),
                    "a module has one OpMemoryModel, after its imports and before all else"
                );
                has_memory_model |= op == Op::MemoryModel;
                if section < Section::Globals && next >= Section::Globals {
                    self.finish_decorations()?;
                }
                section = next;
                state = self.outside_functions(instruction)?;
            }
            if let Some(id) = instruction.result() {
                self.define(instruction, id, state)?;
            }
        }
        let end = Spot::Header(self.module.words().len());
        ensure!(has_memory_model, end, "the module has no OpMemoryModel");
        ensure!(state == State::Outside, end, "the module ends inside a function");
        if section < Section::Globals {
            self.finish_decorations()?;
        }
        Ok(())
    }

    fn finish_decorations(&mut self) -> Checked {
        self.decorations.finish().map_err(|last| last.whole().fault(format_args!("groups apply too many decorations")))
    }

    fn section_of(&self, instruction: Instruction, current: Section) -> Checked<Section> {
        let op = instruction.op();
        Ok(match Section::of(op) {
            // A decoration may name one, and an id is defined before a decoration's parameter uses it.
            _ if op.is_other_global() && current <= Section::Annotations => Section::Annotations,
            Some(section) => section,
            None if current == Section::Graphs => current,
            None if op == Op::Function => current.max(Section::Declarations),
            None if op.is_variable() || op.is_undefined() => Section::Globals,
            None if matches!(op, Op::Line | Op::NoLine) || self.is_debug_information(instruction) => {
                current.max(Section::Globals)
            }
            None if op.info().is_none() => current,
            None => return Err(instruction.whole().fault(format_args!("{op} must be in a block of a function"))),
        })
    }

    /// Whether it is an extended instruction that has no effect.
    pub(super) fn is_debug_information(&self, instruction: Instruction) -> bool {
        instruction.op().is_ext_inst() && {
            let import = self.module.import(instruction.id(0));
            import.non_semantic || matches!(import.set, Some(ExtSet::DebugInfo | ExtSet::OpenClDebugInfo))
        }
    }

    fn outside_functions(&mut self, instruction: Instruction<'a>) -> Checked<State> {
        match instruction.op() {
            op if op.is_capability() => {
                self.capabilities.extend(with_implied(Capability(instruction.arg(instruction.args().len() - 1))));
                self.is_shader = self.has(Capability::Shader);
            }
            op if op.is_extension() => {
                let extension = Extension::from_name(&instruction.string(usize::from(op != Op::Extension)).0);
                self.extensions.extend(extension);
                // These came before the capabilities that do the same.
                self.capabilities.extend(match extension {
                    Some(Extension::SPV_AMD_gpu_shader_half_float) => Some(Capability::Float16),
                    Some(Extension::SPV_AMD_gpu_shader_int16) => Some(Capability::Int16),
                    _ => None,
                });
            }
            Op::MemoryModel => self.addressing = AddressingModel(instruction.arg(0)),
            Op::EntryPoint => self.entry_points.push(instruction),
            Op::ExecutionMode | Op::ExecutionModeId => self.modes.push(instruction),
            Op::TypeForwardPointer => self.forward_declare(instruction)?,
            Op::TypeStructContinuedINTEL => self.types.continue_last(),
            Op::Function => {
                let blocks = self.blocks.len()..self.blocks.len();
                self.functions.push(Function { start: instruction, end: 0, blocks });
                return Ok(State::Parameters);
            }
            op if op.is_annotation() => self.decorations.add(instruction),
            op if op.is_type() && op.has_result() => self.declare_type(instruction)?,
            op if op.is_variable() => {
                let is_local = StorageClass(instruction.arg(0)) == StorageClass::Function;
                ensure!(!is_local, instruction.at(0), "a variable in Function memory must be in a function");
                self.global_variables.push(instruction);
            }
            op if op.info().is_none() => self.unknown_instruction(instruction, true)?,
            _ => {}
        }
        Ok(State::Outside)
    }

    /// An id that nothing else defines, where a result would be, is taken for the result. It may be a type or a value.
    fn unknown_instruction(&mut self, instruction: Instruction, is_global: bool) -> Checked {
        let is_free = |id: &Id| (1..self.module.id_limit()).contains(&id.index()) && self.module.def(*id).is_none();
        let candidates = instruction.args().iter().take(2).map(|word| Id(*word));
        let result = candidates.filter(is_free).find(|id| !self.unknown_ids.contains(id));
        self.unknown(instruction.whole(), format_args!("{}", instruction.op()), is_global && result.is_some())?;
        if let Some(id) = result {
            self.unknown_ids.insert(id);
            self.types.add_unknown(id);
        }
        Ok(())
    }

    #[inline]
    fn in_function(&mut self, instruction: Instruction<'a>, state: State, section: &mut Section) -> Checked<State> {
        use State::*;
        let (op, whole) = (instruction.op(), instruction.whole());
        let in_block = !matches!(state, Parameters | BetweenBlocks);
        if let Branch(merge) = state {
            let other = if merge == Op::LoopMerge { Op::Branch } else { Op::Switch };
            ensure!(
                op == Op::BranchConditional || op == other,
                whole,
                "only OpBranchConditional or {other} can follow {merge}"
            );
        }
        Ok(match op {
            Op::Line | Op::NoLine => state,
            _ if self.is_debug_information(instruction) => state,
            Op::FunctionParameter => {
                ensure!(state == Parameters, whole, "a parameter must follow OpFunction or another parameter");
                state
            }
            Op::Label | Op::FunctionEnd => {
                ensure!(!in_block, whole, "the block before this does not end in a branch or a return");
                self.end_or_label(instruction, state == Parameters, section)?
            }
            _ if !in_block => {
                return Err(
                    whole.fault(format_args!("{op} is not in a block: OpLabel or OpFunctionEnd must come here"))
                );
            }
            Op::Phi => {
                ensure!(state == Phis, whole, "OpPhi must be at the start of a block, and not of a function's first");
                state
            }
            Op::LoopMerge | Op::SelectionMerge => {
                self.blocks.last_mut().into_iter().for_each(|block| block.merge = Some(instruction));
                Branch(op)
            }
            _ if op.is_terminator() => {
                self.blocks.last_mut().into_iter().for_each(|block| block.terminator = instruction);
                BetweenBlocks
            }
            _ if op.is_variable() => {
                ensure!(state == Variables, whole, "a function's variables must be at the start of its first block");
                let is_local = StorageClass(instruction.arg(0)) == StorageClass::Function;
                ensure!(is_local, instruction.at(0), "a variable in a function must be in Function memory");
                state
            }
            _ if op.info().is_none() => self.unknown_instruction(instruction, false).map(|()| Body)?,
            _ => {
                ensure!(op != Op::Function && Section::of(op).is_none(), whole, "{op} cannot be in a function");
                Body
            }
        })
    }

    fn end_or_label(&mut self, instruction: Instruction<'a>, is_first: bool, section: &mut Section) -> Checked<State> {
        if instruction.op() == Op::Label {
            *section = Section::Definitions;
            self.blocks.push(Block { label: instruction, merge: None, terminator: instruction });
            return Ok(if is_first { State::Variables } else { State::Phis });
        }
        let is_late = is_first && *section == Section::Definitions;
        ensure!(!is_late, instruction.whole(), "functions without a body must come before those with one");
        if let Some(function) = self.functions.last_mut() {
            (function.end, function.blocks.end) = (instruction.offset(), self.blocks.len());
        }
        Ok(State::Outside)
    }

    #[inline]
    fn define(&mut self, instruction: Instruction<'a>, id: Id, state: State) -> Checked {
        let (op, bound) = (instruction.op(), self.module.header().bound);
        ensure!(self.module.offset_of(id) == instruction.offset(), instruction.whole(), "{id} is defined twice");
        ensure!(id.0 < bound, instruction.whole(), "the id {} is not below the header's bound of {bound}", id.0);
        self.homes[id.index()] = match state {
            State::Outside if op.is_variable() => home::GLOBAL_VARIABLE,
            State::Parameters if op == Op::FunctionParameter => home::PARAMETER,
            State::Outside | State::Parameters => home::GLOBAL,
            _ => self.blocks.len() as u32,
        };
        if let Some(ty) = instruction.result_type() {
            if !self.types.is_type(ty) {
                let is_later = self.module.offset_of(ty) > instruction.offset() && self.op_of(ty).is_type();
                let cause = if is_later { "is used before it is declared" } else { "is not a type" };
                return Err(instruction.at_type().fault(format_args!("{ty} {cause}")));
            }
            let is_special = op == Op::Function || op.is_ext_inst() && self.module.is_non_semantic(instruction.id(0));
            self.types.add_value(id, ty, is_special);
        }
        Ok(())
    }
}

fn title(section: Section) -> &'static str {
    match section {
        Section::Capabilities => "capabilities",
        Section::Extensions => "extensions",
        Section::Imports => "imports",
        Section::MemoryModel | Section::HandleAddressing => "memory model",
        Section::EntryPoints => "entry points",
        Section::ExecutionModes => "execution modes",
        Section::Sources => "strings and sources",
        Section::Names => "names",
        Section::Processes => "OpModuleProcessed",
        Section::Annotations => "decorations",
        Section::Globals => "types, constants and global variables",
        Section::Declarations | Section::Definitions => "functions",
        Section::Graphs => "graphs",
    }
}
