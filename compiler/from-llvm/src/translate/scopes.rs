//! Carries a value out of the regions that it was defined in.
//!
//! In LLVM a value is visible wherever its block dominates. That agrees with the tree of regions except after a loop,
//! so such a value becomes a result of each construct on its way out, when it is first used there. Time is the count of
//! instructions made so far, which is their order in the program.

use opsmith_ir::{Function, Inst, Key, Pool, Region, Value};
use rustc_hash::FxHashMap;

/// Where and when a value was defined.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Origin {
    pub(super) region: Region,
    pub(super) time: u32,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct ConstructId(usize);

struct Construct {
    inst: Inst,
    parent: Region,
    end: u32,
    /// The terminators that give it its results.
    exits: Vec<Inst>,
}

#[derive(Clone, Copy)]
struct Span {
    construct: Option<ConstructId>,
    end: u32,
}

const OPEN: u32 = u32::MAX;

#[derive(Default)]
pub(super) struct Scopes {
    constructs: Vec<Construct>,
    /// By region. The function's body is absent, or has no construct.
    spans: Vec<Span>,
    carried: FxHashMap<(ConstructId, Value, Origin), Option<Value>>,
}

impl Scopes {
    pub(super) fn add(&mut self, function: &Function, inst: Inst, parent: Region) -> ConstructId {
        let id = ConstructId(self.constructs.len());
        self.constructs.push(Construct { inst, parent, end: OPEN, exits: Vec::new() });
        self.spans.resize(function.region_count(), Span { construct: None, end: OPEN });
        function.regions(inst).iter().for_each(|region| self.spans[region.index()].construct = Some(id));
        id
    }

    pub(super) fn inst(&self, id: ConstructId) -> Inst {
        self.constructs[id.0].inst
    }

    pub(super) fn add_exit(&mut self, id: ConstructId, exit: Inst) {
        self.constructs[id.0].exits.push(exit);
    }

    /// Ends a region, and gives the one around its construct.
    pub(super) fn close(&mut self, function: &Function, region: Region) -> Region {
        let span = &mut self.spans[region.index()];
        span.end = function.inst_count() as u32;
        let Some(id) = span.construct else { return region };
        self.constructs[id.0].end = span.end;
        self.constructs[id.0].parent
    }

    #[inline]
    pub(super) fn is_open(&self, region: Region) -> bool {
        self.spans.get(region.index()).is_none_or(|span| span.end == OPEN)
    }

    /// What stands for `value` at `time`, unless no path from its definition leads there.
    pub(super) fn carry(
        &mut self,
        function: &mut Function,
        pool: &mut Pool,
        value: Value,
        origin: Origin,
        time: u32,
    ) -> Option<Value> {
        if origin.time > time {
            return None;
        }
        let (mut region, mut outermost) = (origin.region, None);
        while let Some(&Span { construct: Some(id), .. }) =
            self.spans.get(region.index()).filter(|span| span.end <= time)
        {
            (region, outermost) = (self.constructs[id.0].parent, Some(id));
        }
        let Some(id) = outermost else { return Some(value) };
        if self.constructs[id.0].end > time {
            return None;
        }
        if let Some(&result) = self.carried.get(&(id, value, origin)) {
            return result;
        }
        let exits = self.constructs[id.0].exits.clone();
        let given: Vec<_> =
            exits.iter().map(|exit| self.carry(function, pool, value, origin, exit.index() as u32)).collect();
        let result = given.iter().any(Option::is_some).then(|| {
            let ty = function.type_of(pool, value);
            for (exit, given) in exits.into_iter().zip(given) {
                function.add_operand(exit, given.unwrap_or_else(|| pool.undefined(ty)));
            }
            function.add_result(self.inst(id), ty)
        });
        self.carried.insert((id, value, origin), result);
        result
    }
}
