//! Switches. Their cases are read in any order, and then put in the order in which they fall through.

use opsmith_ir::{Case, Definition, Inst, Op, Regions, Value};
use opsmith_spirv::Instruction;
use rustc_hash::FxHashMap;

use super::constructs::Next;
use super::{BlockId, Exit, Role, Source, Time};
use crate::{Reader, Result};

/// A phi of a case that may be fallen into, and the parameter that stands for it.
pub(super) struct CasePhi<'a> {
    pub phi: Instruction<'a>,
    pub case: usize,
    pub value: Value,
}

struct Arm {
    target: BlockId,
    case: Case,
    /// The arm that it falls into, and how.
    fallthrough: Option<(usize, Exit)>,
}

impl<'a> Reader<'a> {
    #[inline(never)]
    pub(super) fn switch(&mut self, block: BlockId, branch: Instruction, merge: Option<BlockId>) -> Result<Next> {
        let selector = self.value(branch.arg(0))?;
        let mut arms = self.arms(selector, branch)?;
        if let [only] = &arms[..] {
            return self.selection(Op::Block, &[], &[only.target], merge, Source::Block(block));
        }
        let (inst, regions, results) = self.open_construct(Op::Switch, &[selector], arms.len());
        let (start, first_phi) = (self.flow.exit(inst, Source::Start).time, self.flow.case_phis.len());
        let outer_role = merge.map(|merge| (merge, self.swap_role(merge, Role::Break(results, inst))));
        for (place, arm) in arms.iter().enumerate() {
            if self.flow.blocks[arm.target].role == Role::Plain && !self.is_kernel {
                self.swap_role(arm.target, Role::Case(results, place));
            }
        }
        for (place, arm) in arms.iter_mut().enumerate() {
            let (outer, pending) = (self.open_region(regions.at(place), results)?, self.flow.fallthroughs.len());
            let next = match self.flow.blocks[arm.target].role == Role::Case(results, place) {
                true => self.enter(arm.target, Source::Case(block, place))?,
                false => Some((arm.target, Source::Block(block))),
            };
            self.follow(next)?;
            arm.fallthrough = self.flow.fallthroughs.drain(pending..).next();
            self.close_region(outer);
        }
        for (place, arm) in arms.iter().enumerate() {
            if self.flow.blocks[arm.target].role == Role::Case(results, place) {
                self.swap_role(arm.target, Role::Plain);
            }
        }
        outer_role.map(|(merge, role)| self.swap_role(merge, role));
        self.visit(branch);
        let order = self.order_arms(&mut arms, regions)?;
        self.pass_case_phis(first_phi, (inst, block, start), &arms, &order)?;
        Ok(self.close_construct(results, merge))
    }

    /// One arm for each distinct target, the default last unless it shares one.
    fn arms(&mut self, selector: Value, branch: Instruction) -> Result<Vec<Arm>> {
        let ty = self.type_of(selector);
        let pairs = branch.args()[2..].chunks_exact(if ty.bits() > 32 { 3 } else { 2 });
        if !ty.is_int() || !pairs.remainder().is_empty() {
            return Err(self.error("its selector is not an integer as wide as its literals"));
        }
        let literal =
            |words: &[u32]| words.iter().rev().fold(0, |bits, &word| bits << 32 | u64::from(word)) & ty.mask();
        let cases = pairs.filter_map(<[u32]>::split_last).map(|(&target, words)| (target, Some(literal(words))));
        let (mut arms, mut places) = (Vec::new(), FxHashMap::default());
        for (target, value) in cases.chain([(branch.arg(1), None)]) {
            let target = self.block(target)?;
            let place = *places.entry(target).or_insert_with(|| {
                arms.push(Arm { target, case: Case::default(), fallthrough: None });
                arms.len() - 1
            });
            arms[place].case.values.extend(value);
            arms[place].case.is_default |= value.is_none();
        }
        Ok(arms)
    }

    /// Moves each arm's instructions to the region before the arm that it falls into. Gives the arm of each region.
    #[inline(never)]
    fn order_arms(&mut self, arms: &mut [Arm], regions: Regions) -> Result<Vec<usize>> {
        let next = |place: &usize| arms[*place].fallthrough.map(|(next, _)| next);
        let mut entries = vec![0; arms.len()];
        (0..arms.len()).filter_map(|place| next(&place)).for_each(|target| entries[target] += 1);
        let firsts = (0..arms.len()).filter(|&place| entries[place] == 0);
        let order: Vec<_> =
            firsts.flat_map(|first| std::iter::successors(Some(first), next)).take(arms.len()).collect();
        if order.len() != arms.len() || entries.iter().any(|&count| count > 1) {
            return Err(self.error("its cases fall through in a circle, or two fall into one"));
        }
        let mut bodies: Vec<_> =
            regions.iter().map(|region| std::mem::take(&mut self.function[region].insts)).collect();
        for (region, &place) in regions.iter().zip(&order) {
            self.function[region].insts = std::mem::take(&mut bodies[place]);
            self.function[region].case = std::mem::take(&mut arms[place].case);
        }
        Ok(order)
    }

    /// Makes each phi of a case an argument of the switch, and so a parameter of every region.
    #[inline(never)]
    fn pass_case_phis(
        &mut self,
        first: usize,
        (switch, header, start): (Inst, BlockId, Time),
        arms: &[Arm],
        order: &[usize],
    ) -> Result<()> {
        let phis = self.flow.case_phis.split_off(first);
        for &CasePhi { phi, case, value } in &phis {
            self.select_phi(phi)?;
            let argument = self.phi_input(phi, Source::Block(header), start)?;
            self.flow.exit_operands.push((switch, argument));
            for (target, exit) in arms.iter().filter_map(|arm| arm.fallthrough) {
                let operand = match target == case {
                    true => self.phi_input(phi, exit.source, exit.time)?,
                    false => self.module.pool.undefined(self.type_of(value)),
                };
                self.flow.exit_operands.push((exit.inst, operand));
            }
        }
        for (region, &place) in self.function.regions(switch).iter().zip(order) {
            let parameter = |phi: &CasePhi| match phi.case == place {
                true => phi.value,
                false => self.function.create_value(self.type_of(phi.value), Definition::Parameter(region)),
            };
            let parameters: Vec<_> = phis.iter().map(parameter).collect();
            self.function.set_parameters(region, &parameters);
        }
        Ok(())
    }
}
