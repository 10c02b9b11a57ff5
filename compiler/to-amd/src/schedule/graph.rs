//! What must come before what in one stretch of code, and by how many cycles.

use std::ops::Range;

use opsmith_ir::Arena;
use opsmith_isa::timing::Cost;
use opsmith_isa::{Opcode, Property, Target, Unit};

use crate::by_opcode::ByOpcode;
use crate::live::{Point, Ranges};
use crate::machine::{File, Function, Inst, Vreg};

pub(super) type Cycle = u32;
/// A node's place in its stretch.
pub(super) type NodeId = usize;

/// One instruction, or a run that stays together because SCC is live within it.
pub(super) struct Node {
    first: u32,
    end: u32,
    /// How many edges into it come from nodes that are not placed yet.
    pub(super) predecessors: u32,
    /// When its operands are there.
    pub(super) ready: Cycle,
    /// The latency of the slowest load that it is, or that needs its result.
    pub(super) urgency: u16,
    pub(super) is_placed: bool,
    issue: u16,
    latency: u16,
    successors: List,
}

impl Node {
    pub(super) fn insts(&self) -> Range<usize> {
        self.first as usize..self.end as usize
    }
}

/// The place of a list's first link, counted from 1.
#[derive(Clone, Copy, Default, PartialEq)]
struct List(u32);

#[derive(Clone, Copy)]
struct Link {
    node: u32,
    /// For a successor, whether it needs the result and not just the order.
    is_data: bool,
    next: List,
}

/// Who last wrote a register or a kind of memory in the current stretch, and who has read it since.
#[derive(Clone, Copy, Default)]
struct Uses {
    stretch: u32,
    writer: Option<u32>,
    readers: List,
}

/// Memory that loads and stores of one kind may share.
#[derive(Clone, Copy)]
enum Memory {
    Device,
    Lds,
    Scratch,
}

/// What scheduling asks about an opcode.
#[derive(Clone, Copy)]
struct Traits {
    cost: Option<Cost>,
    memory: Option<Memory>,
    is_store: bool,
}

impl Traits {
    #[inline(never)]
    fn of(opcode: Opcode, target: Target) -> Self {
        let memory = match opcode.unit() {
            Unit::Lds | Unit::LdsDirect => Some(Memory::Lds),
            Unit::Scratch => Some(Memory::Scratch),
            Unit::Smem | Unit::Global | Unit::Flat | Unit::Buffer | Unit::Image => Some(Memory::Device),
            _ => None,
        };
        let is_store = opcode.access_bytes().is_some() && opcode.is(Property::MayStore);
        Self { cost: Some(Cost::of(opcode, target)), memory, is_store }
    }
}

pub(super) struct Graph<'a> {
    function: &'a Function,
    ranges: &'a Ranges,
    target: Target,
    traits: ByOpcode<Traits>,
    pub(super) nodes: Vec<Node>,
    links: Vec<Link>,
    stretch: u32,
    registers: Arena<Vreg, Uses>,
    memories: [Uses; 3],
    /// When each register that has been written has its value.
    arrivals: Arena<Vreg, Cycle>,
}

impl<'a> Graph<'a> {
    pub(super) fn new(function: &'a Function, ranges: &'a Ranges, target: Target) -> Self {
        let (traits, nodes, links, memories) =
            (ByOpcode::new(), Vec::with_capacity(64), Vec::with_capacity(128), Default::default());
        let registers = Arena::filled(function.vregs.len(), Uses::default());
        let arrivals = Arena::filled(function.vregs.len(), 0);
        Self { function, ranges, target, traits, nodes, links, stretch: 0, registers, memories, arrivals }
    }

    #[inline]
    fn traits(&mut self, inst: &Inst) -> Traits {
        // Most copies make no code.
        let Some(opcode) = inst.kind.opcode() else { return Traits { cost: None, memory: None, is_store: false } };
        *self.traits.get(opcode, || Traits::of(opcode, self.target))
    }

    /// Builds the graph of `insts`, which start at `point`, up to the first wall: something that changes EXEC or other
    /// state, waits, or controls caches. Says how many instructions stand before the wall, and how many with it.
    pub(super) fn build(&mut self, insts: &[Inst], point: Point) -> (usize, usize) {
        self.stretch += 1;
        self.nodes.clear();
        self.links.clear();
        let (mut first, mut end) = (0, 0);
        while first < insts.len() {
            end = self.end_of_run(insts, first, point);
            let mut is_wall = |inst: &Inst| inst.has_effect && !self.traits(inst).is_store;
            if insts[first..end].iter().any(&mut is_wall) {
                break;
            }
            self.add(insts, first..end);
            first = end;
        }
        for node in (0..self.nodes.len()).rev() {
            let users = self.links(self.nodes[node].successors).filter(|link| link.is_data);
            let urgency = users.map(|link| self.nodes[link.node as usize].urgency).max().unwrap_or(0);
            self.nodes[node].urgency = self.nodes[node].urgency.max(urgency);
        }
        (first, end)
    }

    fn end_of_run(&self, insts: &[Inst], first: usize, point: Point) -> usize {
        let (mut index, mut end) = (first, first + 1);
        while index < end {
            let last = self.function.writes(&insts[index]).last();
            if let Some(&flag) = last.filter(|&&vreg| self.function.file(vreg) == File::Flag) {
                end = end.max((self.ranges.hull(flag).end - point).div_ceil(2) as usize);
            }
            index += 1;
        }
        end
    }

    fn add(&mut self, insts: &[Inst], run: Range<usize>) {
        let (id, function) = (self.nodes.len(), self.function);
        self.nodes.push(Node {
            first: run.start as u32,
            end: run.end as u32,
            predecessors: 0,
            ready: 0,
            urgency: 0,
            is_placed: false,
            issue: 0,
            latency: 0,
            successors: List::default(),
        });
        for inst in &insts[run] {
            let Traits { cost, memory, .. } = self.traits(inst);
            let node = &mut self.nodes[id];
            if let Some(cost) = cost {
                node.latency = node.latency.max(node.issue.saturating_add(cost.latency as u16));
                node.issue = node.issue.saturating_add(cost.issue as u16);
            }
            if memory.is_some() && !inst.has_effect {
                node.urgency = node.latency;
            }
            if let Some(memory) = memory.filter(|_| !inst.is_invariant) {
                self.memories[memory as usize] = self.touch(self.memories[memory as usize], inst.has_effect, false);
            }
            for &vreg in function.reads(inst) {
                let uses = self.current(self.registers[vreg]);
                if uses.writer.is_none() {
                    self.nodes[id].ready = self.nodes[id].ready.max(self.arrivals[vreg]);
                }
                if !self.ranges.is_written_once(vreg) {
                    self.registers[vreg] = self.touch(uses, false, true);
                } else if let Some(writer) = uses.writer {
                    self.follow(writer, true);
                }
            }
            for &vreg in function.writes(inst) {
                self.registers[vreg] = self.touch(self.registers[vreg], true, false);
            }
        }
    }

    fn current(&self, uses: Uses) -> Uses {
        if uses.stretch == self.stretch { uses } else { Uses { stretch: self.stretch, ..Uses::default() } }
    }

    /// Orders the last node after the others that use something, and counts it among them.
    fn touch(&mut self, uses: Uses, writes: bool, needs_result: bool) -> Uses {
        let (uses, id) = (self.current(uses), self.nodes.len() as u32 - 1);
        uses.writer.into_iter().for_each(|writer| self.follow(writer, needs_result));
        if !writes {
            return Uses { readers: self.prepend(id, false, uses.readers), ..uses };
        }
        let mut readers = uses.readers;
        while let Some(reader) = self.head(readers) {
            self.follow(reader.node, false);
            readers = reader.next;
        }
        Uses { writer: Some(id), readers: List::default(), ..uses }
    }

    /// Makes the last node a successor of `earlier`.
    fn follow(&mut self, earlier: u32, is_data: bool) {
        let (earlier, id) = (earlier as usize, self.nodes.len() - 1);
        if earlier != id {
            self.nodes[earlier].successors = self.prepend(id as u32, is_data, self.nodes[earlier].successors);
            self.nodes[id].predecessors += 1;
        }
    }

    fn prepend(&mut self, node: u32, is_data: bool, next: List) -> List {
        self.links.push(Link { node, is_data, next });
        List(self.links.len() as u32)
    }

    fn head(&self, list: List) -> Option<Link> {
        self.links.get((list.0 as usize).wrapping_sub(1)).copied()
    }

    fn links(&self, list: List) -> impl Iterator<Item = Link> {
        std::iter::successors(self.head(list), |link| self.head(link.next))
    }

    /// Places `node` at the cycle `start`, and gives the first at which another can follow.
    pub(super) fn issue(&mut self, insts: &[Inst], node: NodeId, start: Cycle) -> Cycle {
        let node = &mut self.nodes[node];
        node.is_placed = true;
        for inst in &insts[node.insts()] {
            self.function.writes(inst).iter().for_each(|&vreg| self.arrivals[vreg] = start + Cycle::from(node.latency));
        }
        start + Cycle::from(node.issue)
    }

    /// Takes edges out of `node`, which issued at `start`, until one is the last into its successor, and gives that.
    pub(super) fn next_released(&mut self, node: NodeId, start: Cycle) -> Option<NodeId> {
        let arrival = start + Cycle::from(self.nodes[node].latency);
        loop {
            let link = self.head(self.nodes[node].successors)?;
            self.nodes[node].successors = link.next;
            let successor = &mut self.nodes[link.node as usize];
            successor.ready = successor.ready.max(if link.is_data { arrival } else { 0 });
            successor.predecessors -= 1;
            if successor.predecessors == 0 {
                return Some(link.node as usize);
            }
        }
    }
}
