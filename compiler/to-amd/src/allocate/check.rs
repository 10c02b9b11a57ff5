//! Proves an allocation right without live ranges: it follows which virtual registers each place holds, and checks that
//! every read finds its own.

use std::collections::BTreeSet;

use super::spill::NOWHERE;
use crate::machine::{self, Access, File, Function, Inst, Kind, Operand, Vreg};

/// Pairs of a place and a virtual register whose current value it holds on every path. Slots follow the registers.
type Holdings = BTreeSet<(Vreg, u16)>;

/// Says what is wrong with the allocation of `function`, if anything.
pub(crate) fn check(function: &Function) -> Result<(), String> {
    let mut fault = None;
    for file in [File::Scalar, File::Vector] {
        let meet = |entry: &mut Holdings, other: &Holdings| {
            let before = entry.len();
            entry.retain(|pair| other.contains(pair));
            entry.len() < before
        };
        // Holdings only shrink from one visit to the next, so a read that fails once fails in the end.
        machine::solve(function, file, Holdings::new(), meet, |block, holdings| {
            for (index, inst) in function.blocks[block].insts.iter().enumerate() {
                if let Err((vreg, place)) = step(function, file, inst, holdings) {
                    fault.get_or_insert(format!(
                        "{block:?}, instruction {index} ({:?}): {file:?} {place} does not hold {vreg:?}",
                        inst.kind
                    ));
                }
            }
        });
    }
    fault.map_or(Ok(()), Err)
}

fn step(function: &Function, file: File, inst: &Inst, holdings: &mut Holdings) -> Result<(), (Vreg, u16)> {
    let dwords = |wanted: fn(Access) -> bool| -> Vec<(Vreg, u16)> {
        let is_wanted = |operand: &&Operand| {
            wanted(operand.access) && operand.tuple().is_some_and(|tuple| function.file(tuple) == file)
        };
        function
            .operands(inst)
            .iter()
            .filter(is_wanted)
            .flat_map(|operand| operand.vregs().zip(operand.physical..))
            .collect()
    };
    let early = dwords(|access| access == Access::EarlyWrite);
    holdings.retain(|(_, place)| early.iter().all(|(_, clobbered)| clobbered != place));
    let (reads, writes) = (dwords(Access::reads), dwords(Access::writes));
    if let Some(&missing) = reads.iter().find(|pair| !holdings.contains(pair)) {
        return Err(missing);
    }
    match (inst.kind, &reads[..], &writes[..]) {
        (Kind::Spill(slot), ..) => {
            reads.iter().zip(NOWHERE + slot..).for_each(|(&(_, from), to)| transfer(holdings, to, from))
        }
        (Kind::Reload(slot), ..) => {
            writes.iter().zip(NOWHERE + slot..).for_each(|(&(_, to), from)| transfer(holdings, to, from))
        }
        (Kind::Copy, &[(_, from)], &[(vreg, to)]) => {
            transfer(holdings, to, from);
            holdings.retain(|&(other, _)| other != vreg);
            holdings.insert((vreg, to));
        }
        _ => {
            for &(vreg, to) in &writes {
                holdings.retain(|&(other, place)| other != vreg && place != to);
                holdings.insert((vreg, to));
            }
        }
    }
    Ok(())
}

fn transfer(holdings: &mut Holdings, to: u16, from: u16) {
    let moved: Vec<_> = holdings.iter().filter(|(_, place)| *place == from).map(|&(vreg, _)| (vreg, to)).collect();
    // A place that has the value already still stands for whatever else it stood for.
    if !moved.iter().any(|pair| holdings.contains(pair)) {
        holdings.retain(|&(_, place)| place != to);
    }
    holdings.extend(moved);
}

#[cfg(test)]
mod tests {
    use opsmith_isa::Role;

    use super::*;
    use crate::machine::{Block, BlockId, Exit, Test};

    /// A loop that reads a value from before it, and then writes another to `register`.
    fn looping(register: u16) -> Function {
        let mut function = Function::default();
        let [outer, inner] = [(); 2].map(|()| function.fresh(File::Scalar, 1));
        let mut mention = |access, tuple, physical| {
            function.create(Kind::Mention, &[Operand { physical, ..Operand::new(Role::Src0, access, tuple) }], true)
        };
        let (before, body) = (
            vec![mention(Access::Write, outer, 0)],
            vec![mention(Access::Read, outer, 0), mention(Access::Write, inner, register)],
        );
        for (insts, exit) in
            [(before, Exit::Next), (body, Exit::Branch(Test::FlagSet, BlockId(1))), (Vec::new(), Exit::End)]
        {
            function.blocks.push(Block { insts, exit, ..Block::default() });
        }
        function
    }

    #[test]
    fn copies_of_one_value_may_share_a_place_and_those_of_two_may_not() {
        let [first, second, copy] = [0, 1, 2].map(Vreg);
        for (source, is_kept) in [(0, true), (1, false)] {
            let mut holdings = Holdings::from([(first, 0), (second, 1), (first, 9), (copy, 9)]);
            transfer(&mut holdings, 9, source);
            assert_eq!(holdings.contains(&(copy, 9)), is_kept);
        }
    }

    #[test]
    fn a_value_that_is_overwritten_before_the_next_round_is_caught() {
        assert_eq!(check(&looping(1)), Ok(()));
        assert!(check(&looping(0)).is_err_and(|fault| fault.contains("Scalar 0 does not hold")));
    }
}
