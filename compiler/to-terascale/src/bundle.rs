//! Brings the operands of each fetch, export and memory write together in one GPR.
//!
//! A value is computed straight into its place if nothing else has claimed it, and is otherwise copied. Swizzles leave
//! the channels open, for packing to pick.

use opsmith_isa::terascale::Chan;
use smallvec::SmallVec;

use crate::machine::{Block, Bundle, Inst, Kind, Operand, Registers, Word};

pub(crate) fn bundle(blocks: &mut [Block<Inst>], registers: &mut Registers) {
    for block in blocks {
        let mut done = Vec::with_capacity(block.items.len() + 8);
        for mut inst in block.items.drain(..) {
            if matches!(inst.kind, Kind::Fetch(_) | Kind::Export(_) | Kind::Write(_)) {
                let has_swizzle = !matches!(inst.kind, Kind::Write(_));
                inst.sources.chunks_mut(4).for_each(|vector| gather(vector, has_swizzle, registers, &mut done));
            }
            if matches!(inst.kind, Kind::Fetch(_)) && inst.definitions().count() > 1 {
                let bundle = registers.bundles.push(SmallVec::new());
                inst.definitions().for_each(|vreg| registers.join(vreg, bundle));
            }
            done.push(inst);
        }
        block.items = done;
    }
}

#[derive(Clone, Copy)]
struct Member {
    operand: Operand,
    chan: Option<Chan>,
    is_copy: bool,
}

/// A bundle that would hold all the operands of a vector.
struct Plan {
    host: Option<Bundle>,
    members: SmallVec<[Member; 5]>,
    /// The member that each operand becomes.
    picks: [Option<usize>; 4],
}

impl Plan {
    fn new(host: Option<Bundle>, vector: &[Operand], has_swizzle: bool, registers: &Registers) -> Option<Self> {
        let present = host.iter().flat_map(|&host| &registers.bundles[host]);
        let members =
            present.map(|&vreg| Member { operand: vreg.into(), chan: registers.all[vreg].chan, is_copy: false });
        let mut plan = Self { host, members: members.collect(), picks: [None; 4] };
        for (place, &operand) in vector.iter().enumerate() {
            if !(operand.word == Word::Undefined || has_swizzle && operand.swizzled().is_some()) {
                plan.picks[place] = Some(plan.add(operand, (!has_swizzle).then_some(Chan::ALL[place]), registers)?);
            }
        }
        (plan.members.len() <= 4).then_some(plan)
    }

    fn add(&mut self, operand: Operand, wanted: Option<Chan>, registers: &Registers) -> Option<usize> {
        let is_free = |chan: Option<Chan>| chan.is_none() || self.members.iter().all(|member| member.chan != chan);
        let suits = |own: Option<Chan>| wanted.is_none() || own == wanted || own.is_none() && is_free(wanted);
        if let Some(place) = self.members.iter().position(|member| member.operand == operand && suits(member.chan)) {
            self.members[place].chan = self.members[place].chan.or(wanted);
            return Some(place);
        }
        let is_new = self.members.iter().all(|member| member.operand != operand);
        let own = operand.plain_vreg().map(|vreg| registers.all[vreg]);
        let member = match own.filter(|own| is_new && own.bundle.is_none() && suits(own.chan) && is_free(own.chan)) {
            Some(own) => Member { operand, chan: own.chan.or(wanted), is_copy: false },
            None => is_free(wanted).then_some(Member { operand, chan: wanted, is_copy: true })?,
        };
        self.members.push(member);
        Some(self.members.len() - 1)
    }
}

fn gather(vector: &mut [Operand], has_swizzle: bool, registers: &mut Registers, code: &mut Vec<Inst>) {
    let hosts = vector.iter().filter_map(|operand| registers.all[operand.plain_vreg()?].bundle);
    let plans =
        [None].into_iter().chain(hosts.map(Some)).filter_map(|host| Plan::new(host, vector, has_swizzle, registers));
    let Some(plan) = plans.min_by_key(|plan| plan.members.iter().filter(|member| member.is_copy).count()) else {
        return;
    };
    let bundle = plan.host.or_else(|| (plan.members.len() > 1).then(|| registers.bundles.push(SmallVec::new())));
    for (place, member) in plan.members.iter().enumerate() {
        let vreg = member.operand.vreg().filter(|_| !member.is_copy).unwrap_or_else(|| {
            let copy = registers.fresh(None);
            code.push(Inst::copy(copy, member.operand));
            copy
        });
        registers.all[vreg].chan = member.chan;
        if let (Some(bundle), None) = (bundle, registers.all[vreg].bundle) {
            registers.join(vreg, bundle);
        }
        vector
            .iter_mut()
            .zip(plan.picks)
            .filter(|(_, pick)| *pick == Some(place))
            .for_each(|(it, _)| *it = vreg.into());
    }
}
