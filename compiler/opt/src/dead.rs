//! Removes instructions, constructs, parameters and results that no effect depends on.

use opsmith_ir::{Arena, Attribute, Definition, Flags, Function, Inst, InstData, Op, Pool, Region, Value};

use crate::Values;
use crate::edge::Destination;

#[derive(Debug, Clone, Copy, Default)]
struct InstFacts {
    /// The construct that holds it.
    parent: Option<Inst>,
    /// For a construct, the last terminator that names it or ends one of its regions. For a terminator, the one before.
    edge: Option<Inst>,
    destination: Option<Destination>,
    is_construct: bool,
    is_live: bool,
}

struct Liveness<'a> {
    pool: &'a Pool,
    function: &'a Function,
    insts: Arena<Inst, InstFacts>,
    owners: Arena<Region, Option<Inst>>,
    /// For each result or parameter of a construct, its place among them.
    places: Arena<Value, u32>,
    is_live: Arena<Value, bool>,
    live_insts: Vec<Inst>,
    live_values: Vec<Value>,
}

fn has_effect(pool: &Pool, data: &InstData) -> bool {
    match data.attribute {
        Attribute::Opaque(id) => pool[id].effects.writes || data.op.is_terminator(),
        _ => data.op.writes() || data.op == Op::Return || data.flags.contains(Flags::VOLATILE),
    }
}

pub(crate) fn remove(pool: &Pool, function: &mut Function) {
    let mut liveness = Liveness {
        pool,
        function,
        insts: Arena::filled(function.inst_count(), InstFacts::default()),
        owners: Arena::filled(function.region_count(), None),
        places: Arena::filled(function.value_count(), 0),
        is_live: Arena::filled(function.value_count(), false),
        live_insts: Vec::with_capacity(function.inst_count() / 4),
        live_values: Vec::new(),
    };
    liveness.survey(Function::BODY, None);
    function.parameters(Function::BODY).iter().for_each(|&parameter| liveness.is_live[parameter] = true);
    liveness.propagate();
    let Liveness { insts, is_live, .. } = liveness;
    sweep(function, Function::BODY, &insts, &is_live);
    function.value_names.retain(|named| is_live.get(named.0) == Some(&true));
}

impl Liveness<'_> {
    /// `owner` is the construct of `region`, with the region's place in it.
    fn survey(&mut self, region: Region, owner: Option<(Inst, usize)>) {
        let (function, parent) = (self.function, owner.map(|owner| owner.0));
        self.owners[region] = parent;
        (0..).zip(function.parameters(region)).for_each(|(place, &value)| self.places[value] = place);
        for &inst in &function[region].insts {
            let data = &function[inst];
            self.insts[inst].parent = parent;
            if has_effect(self.pool, data) {
                self.keep(inst);
            }
            if let Attribute::Regions(regions) = data.attribute {
                self.insts[inst].is_construct = true;
                (0..).zip(function.results(inst)).for_each(|(place, &value)| self.places[value] = place);
                regions.iter().enumerate().for_each(|(place, inner)| self.survey(inner, Some((inst, place))));
            } else if data.op.is_terminator() {
                self.link(inst, owner);
            }
        }
    }

    fn link(&mut self, exit: Inst, owner: Option<(Inst, usize)>) {
        if let Some((construct, destination)) = Destination::of(self.function, exit, owner) {
            self.insts[exit].destination = Some(destination);
            self.insts[exit].edge = self.insts[construct].edge.replace(exit);
        }
    }

    #[inline]
    fn keep(&mut self, inst: Inst) {
        if !std::mem::replace(&mut self.insts[inst].is_live, true) {
            self.live_insts.push(inst);
        }
    }

    #[inline]
    fn need(&mut self, value: Value) {
        if !value.is_constant() && !std::mem::replace(&mut self.is_live[value], true) {
            match self.function.producer(value).filter(|&inst| !self.insts[inst].is_construct) {
                Some(inst) => self.keep(inst),
                None => self.live_values.push(value),
            }
        }
    }

    fn for_each_edge(&mut self, construct: Inst, mut visit: impl FnMut(&mut Self, Inst)) {
        let mut next = self.insts[construct].edge;
        while let Some(edge) = next {
            visit(self, edge);
            next = self.insts[edge].edge;
        }
    }

    fn propagate(&mut self) {
        let function = self.function;
        loop {
            while let Some(inst) = self.live_insts.pop() {
                let (op, mut operands) = (function[inst].op, function.operands(inst));
                if op.is_structured() {
                    operands = &operands[..op.info().operands.len()];
                    self.for_each_edge(inst, Self::keep);
                } else if self.insts[inst].destination.is_some() {
                    operands = &[];
                }
                operands.iter().for_each(|&operand| self.need(operand));
                self.insts[inst].parent.inspect(|&parent| self.keep(parent));
            }
            let Some(value) = self.live_values.pop() else { return };
            self.need_sources(value);
        }
    }

    /// Marks what the edges carry to a result or a parameter of a construct.
    fn need_sources(&mut self, value: Value) {
        let (function, place) = (self.function, self.places[value] as usize);
        let (construct, region) = match function.definition(value) {
            Some(Definition::Result(inst)) => (inst, None),
            Some(Definition::Parameter(region)) if let Some(owner) = self.owners[region] => (owner, Some(region)),
            _ => return,
        };
        self.keep(construct);
        self.for_each_edge(construct, |liveness, edge| match liveness.insts[edge].destination {
            Some(Destination::Results(_)) if region.is_none() => liveness.need(function.operands(edge)[place]),
            Some(Destination::Parameters(own)) if region == Some(own) => liveness.need(function.operands(edge)[place]),
            _ => {}
        });
        let (op, regions) = (function[construct].op, function.regions(construct));
        if op == Op::Switch && region.is_some() {
            self.need(function.operands(construct)[place + 1]);
            regions.iter().for_each(|region| self.need(function.parameters(region)[place]));
        } else if region == Some(regions.at(0)) {
            self.need(function.operands(construct)[place]);
        }
    }
}

/// The `values` whose `receivers` are live.
fn wanted(values: &[Value], receivers: &[Value], is_live: &Arena<Value, bool>) -> Values {
    values.iter().zip(receivers).filter(|(_, receiver)| is_live[**receiver]).map(|(&value, _)| value).collect()
}

fn sweep(function: &mut Function, region: Region, facts: &Arena<Inst, InstFacts>, is_live: &Arena<Value, bool>) {
    let mut insts = std::mem::take(&mut function[region].insts);
    let end = insts.last().copied();
    insts.retain(|&inst| facts[inst].is_live || Some(inst) == end);
    for &inst in insts.iter().filter(|&&inst| facts[inst].is_construct || Some(inst) == end) {
        let regions = function.regions(inst);
        regions.iter().for_each(|inner| sweep(function, inner, facts, is_live));
        let (fixed, receivers) = match facts[inst].destination {
            Some(destination) => (0, destination.receivers(function)),
            None if regions.is_empty() => continue,
            None => (function[inst].op.info().operands.len(), function.parameters(regions.at(0))),
        };
        let are_live = |values: &[Value]| values.iter().all(|&value| is_live[value]);
        let is_whole = are_live(function.results(inst)) && regions.iter().all(|it| are_live(function.parameters(it)));
        if is_whole && are_live(receivers) {
            continue;
        }
        let (fixed, carried) = function.operands(inst).split_at(fixed);
        let operands: Values = fixed.iter().copied().chain(wanted(carried, receivers, is_live)).collect();
        function.set_operands(inst, &operands);
        // Every edge to a construct lies within it, so its own lists can shrink now.
        for inner in regions.iter() {
            function.set_parameters(inner, &wanted(function.parameters(inner), function.parameters(inner), is_live));
        }
        function.set_results(inst, &wanted(function.results(inst), function.results(inst), is_live));
    }
    function[region].insts = insts;
}
