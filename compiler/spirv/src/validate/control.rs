//! Functions, calls, branches and phis.

use std::cell::RefCell;
use std::ops::Range;

use super::dominators::{Dominators, Graph};
use super::outline::{Block, Function, home};
use super::types::{Type, class, shape};
use super::{Checked, Validator};
use crate::text::NumberType;
use crate::{Capability, Category, Decoration, Id, Instruction, LinkageType, LoopControl, Op, StorageClass, Version};

/// The control-flow graph of one function, whose blocks are counted from its first.
pub(super) struct Flow<'a> {
    pub(super) function: Instruction<'a>,
    pub(super) offsets: Range<usize>,
    pub(super) first_block: usize,
    pub(super) block_count: usize,
    /// With an edge for each target, so a block may be there twice.
    pub(super) successors: Graph,
    /// Sorted, and so with any repeats side by side.
    pub(super) predecessors: Graph,
    pub(super) dominators: Dominators,
    /// By block: the offset of the last phi that named it.
    marks: RefCell<Vec<usize>>,
}

impl<'a> Validator<'_, 'a> {
    pub(super) fn control_flow(&self, function: &Function<'a>) -> Checked<Flow<'a>> {
        let (blocks, mut edges) = (&self.blocks[function.blocks.clone()], Vec::new());
        for (index, Block { terminator, .. }) in blocks.iter().enumerate() {
            let mut add = |word: usize| {
                let target = self.block_named(*terminator, word, &function.blocks)?;
                ensure!(target != 0, terminator.word(word), "nothing may branch to a function's first block");
                edges.push((index as u32, target as u32));
                Ok(())
            };
            match terminator.op() {
                Op::Branch => add(1)?,
                Op::BranchConditional => (2..4).try_for_each(add)?,
                Op::Switch => {
                    let is_integer = self.types.of(terminator.id(0)).is(class::INT, shape::SCALAR);
                    ensure!(is_integer, terminator.at(0), "the selector must be an integer scalar");
                    let mut labels = self.module.operands(*terminator).skip(1).filter(|operand| operand.kind.is_id());
                    labels.try_for_each(|label| add(label.index))?;
                }
                _ => {}
            }
        }
        let successors = Graph::new(blocks.len(), edges.iter().copied());
        let predecessors = successors.reversed();
        let dominators = Dominators::new(&successors, &predecessors);
        for (index, block) in blocks.iter().enumerate().filter(|(index, _)| dominators.reaches(*index)) {
            let dominator = blocks[dominators.parent(index)].label.defined();
            ensure!(
                dominators.parent(index) <= index,
                block.label.whole(),
                "a block must come after its dominator {dominator}"
            );
        }
        let (offsets, first_block) = (function.start.offset()..function.end, function.blocks.start);
        let marks = RefCell::new(vec![0; blocks.len()]);
        Ok(Flow {
            function: function.start,
            offsets,
            first_block,
            block_count: blocks.len(),
            successors,
            predecessors,
            dominators,
            marks,
        })
    }

    /// The block whose label is at `word` of `user`, counted from the first of `blocks`.
    pub(super) fn block_named(&self, user: Instruction, word: usize, blocks: &Range<usize>) -> Checked<usize> {
        let label = Id(user.words()[word]);
        ensure!(self.op_of(label) == Op::Label, user.word(word), "{label} is not a label");
        let block = (self.homes[label.index()] as usize).wrapping_sub(1);
        ensure!(blocks.contains(&block), user.word(word), "{label} belongs to another function");
        Ok(block - blocks.start)
    }

    pub(super) fn check_function(&self, function: Instruction<'a>) -> Checked {
        let ty = self.types.get(function.id(1));
        ensure!(ty.op == Op::TypeFunction, function.at(1), "{} is not a function type", function.id(1));
        let (result, parameters) = (ty.element, self.members(ty).get(1..).unwrap_or_default());
        ensure!(function.result_type() == Some(result), function.at_type(), "{} returns {result}", ty.id);

        let is_line = |instruction: &Instruction| {
            matches!(instruction.op(), Op::Line | Op::NoLine) || self.is_debug_information(*instruction)
        };
        let mut following = self.module.instructions_from(function).skip(1).filter(|next| !is_line(next)).peekable();
        let mut count = 0;
        while let Some(parameter) = following.next_if(|next| next.op() == Op::FunctionParameter) {
            let expected = parameters.get(count).map(|ty| Id(*ty));
            ensure!(expected.is_some(), parameter.whole(), "{} has only {count} parameters", ty.id);
            let expected = expected.unwrap_or(Id(0));
            ensure!(parameter.result_type() == Some(expected), parameter.at_type(), "{} has {expected} here", ty.id);
            count += 1;
        }
        ensure!(
            count == parameters.len(),
            function.whole(),
            "it has {count} parameters, and {} has {}",
            ty.id,
            parameters.len()
        );

        let has_body = following.next().is_some_and(|next| next.op() == Op::Label);
        let is_import = self.is_imported(function.defined());
        ensure!(
            has_body != is_import,
            function.whole(),
            "a function must either have a body or be imported by LinkageAttributes"
        );
        Ok(())
    }

    pub(super) fn is_imported(&self, id: Id) -> bool {
        let linkage = self.decorations.find(id, None, Decoration::LinkageAttributes);
        linkage.is_some_and(|linkage| linkage.instruction.words().last() == Some(&LinkageType::Import.0))
    }

    pub(super) fn check_call(&self, call: Instruction<'a>) -> Checked {
        let callee = call.id(0);
        let Some(function) = self.module.def(callee).filter(|def| def.op() == Op::Function) else {
            return Err(call.at(0).fault(format_args!("{callee} is not a function")));
        };
        let result = self.types.result_of(function).id;
        ensure!(call.result_type() == Some(result), call.at_type(), "{callee} returns {result}");
        let parameters = self.members(self.types.get(function.id(1))).get(1..).unwrap_or_default();
        let arguments = call.args_from(1);
        ensure!(
            arguments.len() == parameters.len(),
            call.whole(),
            "{callee} takes {} arguments, not {}",
            parameters.len(),
            arguments.len()
        );
        for (index, (argument, parameter)) in (1..).zip(arguments.iter().zip(parameters)) {
            let (ty, expected) = (self.types.of(Id(*argument)), Id(*parameter));
            let is_same = ty.id == expected || self.options.before_hlsl_legalization && self.point_alike(ty, expected);
            ensure!(is_same, call.at(index), "{callee} takes {expected} here, not {}", ty.id);
            if self.is_logical_pointer(ty) {
                self.check_pointer_argument(call, index, ty.storage)?;
            }
        }
        Ok(())
    }

    fn point_alike(&self, given: &Type, expected: Id) -> bool {
        let expected = self.types.get(expected);
        given.is_pointer()
            && given.storage == expected.storage
            && self.match_logically(self.types.get(given.element), self.types.get(expected.element))
    }

    fn check_pointer_argument(&self, call: Instruction, index: usize, storage: StorageClass) -> Checked {
        use StorageClass as S;
        let is_variable = self.allows_variable_pointers(storage);
        let can_be_passed = is_variable
            || matches!(storage, S::UniformConstant | S::Function | S::Private | S::Workgroup | S::AtomicCounter)
            || storage.is_tile();
        ensure!(can_be_passed, call.at(index), "a pointer into {storage} cannot be an argument");
        let op = self.op_of(call.id(index));
        let is_whole = op.is_variable() || op == Op::FunctionParameter || is_variable || storage == S::UniformConstant;
        ensure!(is_whole, call.at(index), "a pointer argument must be a variable or a parameter");
        Ok(())
    }

    pub(super) fn check_terminator(&self, terminator: Instruction<'a>, flow: &Flow) -> Checked {
        let returned = self.types.result_of(flow.function);
        match terminator.op() {
            Op::Return => {
                ensure!(returned.op == Op::TypeVoid, terminator.whole(), "the function must return a {}", returned.id)
            }
            Op::ReturnValue => {
                let ty = self.types.of(terminator.id(0));
                ensure!(returned.op != Op::TypeVoid, terminator.whole(), "the function returns no value");
                ensure!(ty.id == returned.id, terminator.at(0), "the function returns {}, not {}", returned.id, ty.id);
            }
            Op::BranchConditional => {
                let is_boolean = self.types.of(terminator.id(0)).op == Op::TypeBool;
                ensure!(is_boolean, terminator.at(0), "the condition must be a Boolean scalar");
                ensure!(
                    matches!(terminator.args().len(), 3 | 5),
                    terminator.whole(),
                    "a branch has two weights or none"
                );
                let is_distinct = terminator.arg(1) != terminator.arg(2) || self.version < Version::V1_6;
                ensure!(is_distinct, terminator.at(2), "from SPIR-V 1.6 on, the two labels must differ");
            }
            Op::Switch => self.check_cases(terminator)?,
            _ => {}
        }
        Ok(())
    }

    fn check_cases(&self, switch: Instruction<'a>) -> Checked {
        let ty = self.module.literal_type(switch).and_then(|ty| NumberType::of(ty.op(), ty.args()));
        let mut seen = rustc_hash::FxHashSet::default();
        for case in self.module.operands(switch).filter(|operand| operand.kind.category() == Category::Number) {
            let spot = switch.word(case.index);
            ensure!(
                ty.is_none_or(|ty| ty.is_canonical(case.words)),
                spot,
                "this case does not fit the selector's type"
            );
            ensure!(seen.insert(case.words), spot, "this case appears twice");
            let most = self.options.limits.switch_branches;
            ensure!(seen.len() <= most as usize, spot, "a switch has at most {most} cases");
        }
        Ok(())
    }

    pub(super) fn check_loop_control(&self, merge: Instruction) -> Checked {
        let (control, unrolling) =
            (LoopControl(merge.arg(2)), LoopControl::Unroll | LoopControl::PeelCount | LoopControl::PartialCount);
        ensure!(merge.arg(0) != merge.arg(1), merge.at(1), "the merge block and the continue target must differ");
        let is_torn = control.contains(LoopControl::DontUnroll) && control.intersects(unrolling);
        ensure!(!is_torn, merge.at(2), "DontUnroll excludes Unroll, PeelCount and PartialCount");
        Ok(())
    }

    pub(super) fn check_phi(&self, phi: Instruction<'a>, flow: &Flow, block: usize) -> Checked {
        let ty = self.types.result_of(phi);
        ensure!(ty.op != Op::TypeVoid, phi.at_type(), "a phi cannot be void");
        let is_handle = matches!(ty.op, Op::TypeImage | Op::TypeSampler | Op::TypeSampledImage);
        ensure!(
            !is_handle
                || !self.is_shader
                || self.has(Capability::BindlessTextureNV)
                || self.options.before_hlsl_legalization,
            phi.at_type(),
            "a phi cannot be an {}",
            ty.op
        );
        let predecessors = flow.predecessors.of(block);
        let (expected, found) = (predecessors.chunk_by(u32::eq).count(), phi.args().len() / 2);
        ensure!(found == expected, phi.whole(), "the block has {expected} predecessors, and the phi has {found}");
        let mut seen = flow.marks.borrow_mut();
        for index in (0..phi.args().len()).step_by(2) {
            let (value, label) = (phi.id(index), phi.id(index + 1));
            let parent = self.block_named(phi, index + 4, &(flow.first_block..flow.first_block + flow.block_count))?;
            let is_predecessor = predecessors.binary_search(&(parent as u32)).is_ok();
            ensure!(is_predecessor, phi.at(index + 1), "{label} does not branch to this block");
            ensure!(seen[parent] != phi.offset(), phi.at(index + 1), "{label} appears twice");
            seen[parent] = phi.offset();
            ensure!(self.types.of(value).id == ty.id, phi.at(index), "{value} does not have the result's type");
            let home = self.homes[value.index()];
            if !matches!(home, home::GLOBAL | home::GLOBAL_VARIABLE | home::PARAMETER)
                && flow.dominators.reaches(parent)
            {
                let is_seen = flow.dominators.dominates(home as usize - 1 - flow.first_block, parent);
                ensure!(is_seen, phi.at(index), "the definition of {value} does not dominate {label}");
            }
        }
        Ok(())
    }
}
