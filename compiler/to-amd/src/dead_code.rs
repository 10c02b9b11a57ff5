//! Removes instructions whose results nothing needs. Selection leaves many: a rule that folds an operation into its user
//! does not stop it from being selected by itself.

use opsmith_ir::Arena;

use crate::machine::{Function, Vreg};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Need {
    Unknown,
    /// A write of it has been passed over, so a read calls for another walk.
    Denied,
    Needed,
}

pub(crate) fn remove(function: &mut Function) {
    let mut needs = Arena::<Vreg, _>::filled(function.vregs.len(), Need::Unknown);
    // The last instruction first. A backward walk meets reads before writes, but for those that a loop carries.
    let mut are_live = vec![false; function.blocks.values().iter().map(|block| block.insts.len()).sum()];
    let mut again = true;
    while std::mem::take(&mut again) {
        let mut flags = are_live.iter_mut();
        for block in function.blocks.values().iter().rev() {
            for (inst, is_live) in block.insts.iter().rev().zip(&mut flags).filter(|(_, is_live)| !**is_live) {
                let results = function.writes(inst);
                *is_live = inst.has_effect || results.iter().any(|&vreg| needs[vreg] == Need::Needed);
                if !*is_live {
                    results.iter().for_each(|&vreg| needs[vreg] = Need::Denied);
                    continue;
                }
                for &vreg in function.reads(inst) {
                    again |= std::mem::replace(&mut needs[vreg], Need::Needed) == Need::Denied;
                }
            }
        }
    }
    for block in function.blocks.values_mut() {
        block.insts.retain(|_| are_live.pop() == Some(true));
    }
}
