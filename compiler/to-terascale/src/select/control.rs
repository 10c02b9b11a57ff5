//! Constructs and exits. What an exit carries is copied to registers that belong to its label.

use opsmith_backend::control::Label as IrLabel;
use opsmith_ir::{self as ir, Function, Op, Region, Value};
use opsmith_isa::terascale::Opcode;

use super::{Selector, Term};
use crate::machine::{Inst, Kind, Operand, Vreg, Word};
use crate::rules::{BRANCHES, COMPARISONS};
use crate::structure::{Label, Node, Receivers};

#[derive(Default)]
pub(super) struct Flow {
    pub(super) receivers: Receivers,
    /// The labels that enclose the current instruction.
    open: Vec<(IrLabel, Label)>,
    /// How many of the open constructs are loops.
    loops: usize,
}

impl Selector<'_> {
    pub(super) fn whole_function(&mut self) -> Vec<Node> {
        vec![self.block(IrLabel::End, Function::BODY)]
    }

    /// Gives each of `values` registers of its own.
    fn variables(&mut self, values: &[Value]) -> Vec<Vreg> {
        let mut all = Vec::with_capacity(values.len());
        for &value in values {
            let (ty, first) = (self.type_of(value), all.len());
            all.extend((0..self.len_of(ty)).map(|_| self.registers.fresh(None)));
            let words: smallvec::SmallVec<[Word; 4]> = all[first..].iter().copied().map(Word::Register).collect();
            self.terms[value] = Term::of(ty, &words);
        }
        all
    }

    /// Copies all values at once. Registers for which there are none get zeros.
    fn assign(&mut self, registers: &[Vreg], values: &[Value]) {
        let mut sources = Vec::with_capacity(registers.len());
        for &value in values {
            let (term, len) = (self.value(value), self.len_of(self.type_of(value)));
            sources.push(term.operand());
            sources.extend(term.words[1..len].iter().map(|&word| Operand::from(word)));
        }
        sources.resize(registers.len(), Operand::ZERO);
        for (place, source) in sources.iter_mut().enumerate() {
            if source.vreg().is_some_and(|vreg| registers[..place].contains(&vreg)) {
                let old = self.registers.fresh(None);
                self.insts.push(Inst::copy(old, std::mem::replace(source, old.into())));
            }
        }
        self.insts.extend(registers.iter().zip(sources).map(|(&to, from)| Inst::copy(to, from)));
    }

    fn end_code(&mut self, nodes: &mut Vec<Node>) {
        nodes.extend((!self.insts.is_empty()).then(|| Node::Code(std::mem::take(&mut self.insts))));
        // Clearing a table takes as long as it is large.
        self.computed = Default::default();
        self.is_writing = self.has_written || self.flow.loops > 0 && !self.program.survey.written.is_empty();
    }

    fn open(&mut self, label: IrLabel) -> (Label, Vec<Vreg>) {
        let registers = self.variables(label.receivers(self.function));
        let own = self.flow.receivers.push(registers.clone());
        self.flow.open.push((label, own));
        (own, registers)
    }

    fn block(&mut self, label: IrLabel, region: Region) -> Node {
        let (own, registers) = self.open(label);
        let body = self.region(region, &registers);
        self.flow.open.pop();
        Node::Block(own, body)
    }

    /// `yielded` receive what it yields.
    fn region(&mut self, region: Region, yielded: &[Vreg]) -> Vec<Node> {
        let (function, mut nodes) = (self.function, Vec::new());
        for &inst in &function[region].insts {
            self.root = inst;
            match function[inst].op {
                Op::If | Op::Loop | Op::Block => self.construct(inst, &mut nodes),
                Op::Yield | Op::Unreachable => self.assign(yielded, function.operands(inst)),
                Op::Break | Op::Continue | Op::Return => {
                    let target = IrLabel::of_exit(function, inst);
                    let Some(&(_, label)) = self.flow.open.iter().rfind(|open| open.0 == target) else { continue };
                    self.assign(&self.flow.receivers[label].clone(), function.operands(inst));
                    self.end_code(&mut nodes);
                    nodes.push(Node::Exit(label));
                }
                _ => self.instruction(inst),
            }
        }
        self.end_code(&mut nodes);
        nodes
    }

    #[inline(never)]
    fn construct(&mut self, inst: ir::Inst, nodes: &mut Vec<Node>) {
        let (function, regions) = (self.function, self.function.regions(inst));
        let node = match function[inst].op {
            Op::If => {
                let (test, is_reversed) = self.test(function.operands(inst)[0]);
                self.end_code(nodes);
                let results = self.variables(function.results(inst));
                Node::If(
                    test,
                    [is_reversed, !is_reversed].map(|second| self.region(regions.at(second.into()), &results)),
                )
            }
            Op::Loop => {
                let parameters = self.variables(function.parameters(regions.at(0)));
                self.assign(&parameters, function.operands(inst));
                self.flow.loops += 1;
                self.end_code(nodes);
                let (label, _) = self.open(IrLabel::After(inst));
                let mut body = vec![self.block(IrLabel::Continuing(inst), regions.at(0))];
                body.append(&mut self.region(regions.at(1), &parameters));
                self.flow.open.pop();
                self.flow.loops -= 1;
                Node::Loop(label, body)
            }
            _ => {
                self.end_code(nodes);
                self.block(IrLabel::After(inst), regions.at(0))
            }
        };
        nodes.push(node);
    }

    /// The test of a condition, and whether it passes where that is false.
    fn test(&mut self, condition: Value) -> (Inst, bool) {
        let (mut term, mut is_reversed) = (self.value(condition), false);
        while let Some((Opcode::NotInt, sources)) = self.producer(term) {
            (term, is_reversed) = (sources[0].word.into(), !is_reversed);
        }
        let fused = self.producer(term).and_then(|(opcode, sources)| {
            Some(Inst::new(Kind::Branch(BRANCHES[COMPARISONS.iter().position(|&it| it == opcode)?]), None, &sources))
        });
        let plain = || Inst::new(Kind::Branch(Opcode::PredSetneInt), None, &[term.operand(), Operand::ZERO]);
        (fused.unwrap_or_else(plain), is_reversed)
    }
}
