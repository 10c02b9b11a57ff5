//! From the IR's exits, which may leave any construct, to the hardware's, which leave the innermost loop.
//!
//! A block with few exits becomes nested `if`s where it can, and else a loop of one trip. An exit that passes loops on its
//! way sets a flag, which is tested after each.

use opsmith_ir::{Arena, key};
use opsmith_isa::terascale::Opcode;

use crate::machine::{Block, End, Inst, Kind, Operand, Registers, Vreg, Word};

/// The most exits that are turned into nesting. Each takes a level of the stack, where a loop takes four or eight.
const MAX_NESTED_EXITS: usize = 6;

key! {
    /// The end of a block or a loop.
    pub(crate) Label
}

pub(crate) enum Node {
    Code(Vec<Inst>),
    If(Inst, [Vec<Node>; 2]),
    Block(Label, Vec<Node>),
    Loop(Label, Vec<Node>),
    Exit(Label),
}

/// For each label, the registers that are written on every way to it.
pub(crate) type Receivers = Arena<Label, Vec<Vreg>>;

pub(crate) fn flatten(nodes: Vec<Node>, mut receivers: Receivers, registers: &mut Registers) -> Vec<Block<Inst>> {
    let nodes = without_blocks(nodes, &mut receivers);
    let mut flattener = Flattener { receivers, registers, blocks: Vec::new(), insts: Vec::new(), loops: Vec::new() };
    flattener.nodes(nodes);
    flattener.end(End::Stop);
    flattener.blocks
}

fn count_exits(nodes: &[Node], label: Label) -> usize {
    let count = |node: &Node| match node {
        Node::Code(_) => 0,
        Node::If(_, arms) => arms.iter().map(|arm| count_exits(arm, label)).sum(),
        Node::Block(_, body) | Node::Loop(_, body) => count_exits(body, label),
        Node::Exit(target) => usize::from(*target == label),
    };
    nodes.iter().map(count).sum()
}

fn always_exits(nodes: &[Node]) -> bool {
    nodes.iter().any(|node| match node {
        Node::If(_, arms) => arms.iter().all(|arm| always_exits(arm)),
        _ => matches!(node, Node::Exit(_)),
    })
}

fn retarget(nodes: &mut [Node], from: Label, to: Label) {
    for node in nodes {
        match node {
            Node::If(_, arms) => arms.iter_mut().for_each(|arm| retarget(arm, from, to)),
            Node::Block(_, body) | Node::Loop(_, body) => retarget(body, from, to),
            Node::Exit(target) if *target == from => *target = to,
            _ => {}
        }
    }
}

fn without_blocks(nodes: Vec<Node>, receivers: &mut Receivers) -> Vec<Node> {
    let mut done = Vec::with_capacity(nodes.len());
    for node in nodes {
        match node {
            Node::If(test, arms) => done.push(Node::If(test, arms.map(|arm| without_blocks(arm, receivers)))),
            Node::Loop(label, body) => done.push(Node::Loop(label, without_blocks(body, receivers))),
            Node::Block(label, body) => {
                let mut body = without_blocks(body, receivers);
                if count_exits(&body, label) <= MAX_NESTED_EXITS {
                    absorb(&mut body, label, receivers);
                }
                if count_exits(&body, label) == 0 {
                    done.append(&mut body);
                } else {
                    body.extend((!always_exits(&body)).then_some(Node::Exit(label)));
                    done.push(Node::Loop(label, body));
                }
            }
            _ => done.push(node),
        }
    }
    done
}

/// Removes such exits as can get to `label` by running off the end of `nodes`, after which it stands.
fn absorb(nodes: &mut Vec<Node>, label: Label, receivers: &mut Receivers) {
    let Some(place) = nodes.iter().position(|node| count_exits(std::slice::from_ref(node), label) > 0) else { return };
    let mut rest = nodes.split_off(place + 1);
    match &mut nodes[place] {
        Node::Exit(_) => nodes.truncate(place),
        Node::If(_, arms) => {
            match arms.each_ref().map(|arm| always_exits(arm)) {
                [false, false] if !rest.is_empty() => return nodes.append(&mut rest),
                [true, true] => {}
                [first_exits, _] => arms[usize::from(first_exits)].append(&mut rest),
            }
            arms.iter_mut().for_each(|arm| absorb(arm, label, receivers));
        }
        Node::Loop(inner, body) if rest.is_empty() => {
            retarget(body, label, *inner);
            let outer = receivers[label].clone();
            receivers[*inner].extend(outer);
        }
        _ => nodes.append(&mut rest),
    }
}

struct OpenLoop {
    label: Label,
    /// The block before it.
    before: usize,
    /// Set by the lanes that are on their way out of it from an inner loop.
    flag: Option<Vreg>,
    /// The outer loops that lanes leave from within it.
    passing: Vec<Label>,
}

struct Flattener<'a> {
    receivers: Receivers,
    registers: &'a mut Registers,
    blocks: Vec<Block<Inst>>,
    insts: Vec<Inst>,
    loops: Vec<OpenLoop>,
}

impl Flattener<'_> {
    fn end(&mut self, end: End) {
        self.blocks.push(Block { items: std::mem::take(&mut self.insts), end });
    }

    fn nodes(&mut self, nodes: Vec<Node>) {
        for node in nodes {
            match node {
                Node::Code(insts) if self.insts.is_empty() => self.insts = insts,
                Node::Code(mut insts) => self.insts.append(&mut insts),
                Node::If(test, arms) => {
                    self.insts.push(test);
                    self.end(End::If);
                    for (arm, end) in arms.into_iter().zip([End::Else, End::Join]) {
                        self.nodes(arm);
                        self.end(end);
                    }
                }
                Node::Block(label, body) | Node::Loop(label, body) => self.whole_loop(label, body),
                Node::Exit(label) => {
                    let flag = self.flag_for(label);
                    self.insts.extend(flag.map(|flag| Inst::copy(flag, Word::Bits(u32::MAX).into())));
                    self.end(End::Break);
                }
            }
        }
    }

    fn whole_loop(&mut self, label: Label, body: Vec<Node>) {
        self.loops.push(OpenLoop { label, before: self.blocks.len(), flag: None, passing: Vec::new() });
        self.end(End::Loop);
        self.nodes(body);
        self.end(End::Repeat);
        let Some(OpenLoop { before, flag, passing, .. }) = self.loops.pop() else { return };
        if flag.is_some() || !passing.is_empty() {
            // Flags add paths that no lane takes. Without a write on those, a result would be live from the start.
            let cleared = flag.iter().chain(&self.receivers[label]);
            self.blocks[before].items.extend(cleared.map(|&vreg| Inst::copy(vreg, Operand::ZERO)));
        }
        for outer in passing {
            self.flag_for(outer);
            let Some(flag) = self.loops.iter().find(|open| open.label == outer).and_then(|open| open.flag) else {
                continue;
            };
            self.insts.push(Inst::new(Kind::Branch(Opcode::PredSetneInt), None, &[flag.into(), Operand::ZERO]));
            [End::If, End::Break, End::Join].into_iter().for_each(|end| self.end(end));
        }
    }

    /// Notes an exit to `label`, and gives its flag unless that is the end of the innermost loop.
    fn flag_for(&mut self, label: Label) -> Option<Vreg> {
        let innermost = self.loops.last_mut().filter(|open| open.label != label)?;
        if !innermost.passing.contains(&label) {
            innermost.passing.push(label);
        }
        let target = self.loops.iter_mut().find(|open| open.label == label)?;
        Some(*target.flag.get_or_insert_with(|| self.registers.fresh(None)))
    }
}
