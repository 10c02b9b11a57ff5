//! Proves an allocation right, by following which virtual register each channel of each GPR holds. It knows nothing of
//! live ranges.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::live::Step;
use crate::machine::{self, Block, Kind, Registers, Vreg};
use crate::pack::Packed;

type Contents = BTreeMap<(u8, usize), Vreg>;

pub(crate) fn check(blocks: &[Block<Packed>], registers: &Registers, reserved: Range<u32>) -> Result<(), String> {
    let place = |vreg: Vreg| (registers.gpr(vreg), registers.chan(vreg) as usize);
    let predecessors = machine::predecessors(blocks);
    // What holds at each block's end on every path that is known so far. It only ever shrinks.
    let mut after: Vec<Option<Contents>> = vec![None; blocks.len()];
    let mut has_changed = true;
    while std::mem::take(&mut has_changed) {
        for (number, block) in blocks.iter().enumerate() {
            let inputs = (number == 0).then(|| registers.inputs.iter().map(|&vreg| (place(vreg), vreg)).collect());
            let ways_in = predecessors[number].iter().filter_map(|&other| after[other].clone()).chain(inputs);
            let common = |one: Contents, other: Contents| {
                one.into_iter().filter(|(key, vreg)| other.get(key) == Some(vreg)).collect()
            };
            let Some(mut contents) = ways_in.reduce(common) else { continue };
            for step in &block.items {
                if let Some(vreg) = step.reads().find(|&vreg| contents.get(&place(vreg)) != Some(&vreg)) {
                    return Err(format!("block {number} reads {vreg:?} from {:?}, which may not hold it", place(vreg)));
                }
                if let Some(vreg) = step.writes().find(|&vreg| reserved.contains(&registers.gpr(vreg).into())) {
                    return Err(format!("block {number} writes {vreg:?} over an array"));
                }
                if !is_gathered(step, registers) {
                    return Err(format!("block {number} has a vector that is not in one GPR"));
                }
                contents.extend(step.writes().map(|vreg| (place(vreg), vreg)));
            }
            has_changed |= after[number].as_ref() != Some(&contents);
            after[number] = Some(contents);
        }
    }
    Ok(())
}

/// Whether each vector that a step reads or writes is where its instruction can name it.
fn is_gathered(step: &Packed, registers: &Registers) -> bool {
    let Packed::Other { inst, .. } = step else { return true };
    let is_in_one = |vregs: Vec<Vreg>| vregs.iter().all(|&vreg| registers.gpr(vreg) == registers.gpr(vregs[0]));
    let is_in_place = |(place, source): (usize, &machine::Operand)| {
        source
            .vreg()
            .is_none_or(|vreg| !matches!(inst.kind, Kind::Write(_)) || registers.chan(vreg) as usize == place % 4)
    };
    inst.sources.chunks(4).all(|vector| is_in_one(vector.iter().filter_map(|source| source.vreg()).collect()))
        && inst.sources.iter().enumerate().all(is_in_place)
        && is_in_one(inst.definitions().collect())
}
