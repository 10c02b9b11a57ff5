//! What a stage is given and what it hands on, and its textures.

use opsmith_ir::{Attribute, Builtin, Op, Type};
use opsmith_isa::terascale::{self as isa, Argument, Chan, Content, Export, Opcode, Src, Stage};
use smallvec::SmallVec;

use super::{Selector, Term};
use crate::machine::{Inst, Kind, Operand, State, Word};
use crate::structure::Node;

impl Selector<'_> {
    pub(super) fn builtin(&mut self, builtin: Builtin, axis: u8) -> Term {
        let argument = match builtin {
            Builtin::LocalId => return self.input(0, Chan::ALL[usize::from(axis)]),
            Builtin::GroupId => return self.input(1, Chan::ALL[usize::from(axis)]),
            Builtin::GroupCount => Argument::GroupCount(axis),
            Builtin::GroupSize => Argument::GroupSize(axis),
            _ => return self.unsupported(&format!("the built-in {builtin:?}")),
        };
        let offset = self.resources.argument(argument);
        self.constant_word(&Content::Arguments, offset).into()
    }

    pub(super) fn stage_operation(&mut self) -> Option<Term> {
        let (data, operands) = (self.function[self.root], self.function.operands(self.root));
        let index = if let Attribute::Index(index) = data.attribute { index } else { 0 };
        let (vector, chan) = ((index / 4) as u8, Chan::ALL[index as usize % 4]);
        let parameter = |chan| Operand::from(Word::Fixed(Src::parameter(vector, chan)));
        Some(match data.op {
            Op::WaveInput => self.constant_word(&Content::Arguments, index).into(),
            Op::LaneInput => self.input(vector, chan),
            Op::Coefficient => {
                let flat = self.alu(Opcode::InterpLoadP0, &[parameter(chan).word.into()]);
                self.registers.all[flat.operand().vreg()?].chan = Some(chan);
                flat
            }
            Op::Interpolate => {
                let [i, j] = [0, 1].map(|axis| self.value(operands[axis]).operand());
                let sources: SmallVec<[_; 8]> =
                    [j, i, j, i].into_iter().zip(Chan::ALL).flat_map(|(at, chan)| [at, parameter(chan)]).collect();
                let opcode = [Opcode::InterpXy, Opcode::InterpZw][chan as usize / 2];
                Word::Register(self.wide(&[opcode; 4], &sources)[chan as usize]).into()
            }
            Op::AccessImage => {
                let mut address: SmallVec<[Operand; 4]> =
                    operands.iter().map(|&part| self.value(part).operand()).collect();
                if let [index] = &mut address[..] {
                    *index = self.in_register(index.word).into();
                }
                let len = self.len_of(self.type_of(self.function.result(self.root)));
                self.fetch(self.resources.fetches[index as usize].clone(), &address, len, State::NONE)
            }
            Op::KeepLanes => {
                let sources = [self.value(operands[0]).operand(), Operand::ZERO];
                let kill = Inst::new(Kind::Alu { opcode: Opcode::KilleInt, clamp: false }, None, &sources);
                self.effect(kill, State::EXPORTS.with(State::MEMORY))
            }
            Op::Export => {
                self.has_exported = true;
                let (place, is_last) = crate::graphics::exported(index);
                let export = isa::Inst::new(if is_last { Opcode::ExportDone } else { Opcode::Export });
                let export = export.exporting_to(place);
                let sources: SmallVec<[Operand; 4]> =
                    operands.iter().map(|&channel| self.value(channel).operand()).collect();
                self.effect(Inst::new(Kind::Export(Box::new(export)), None, &sources), State::EXPORTS)
            }
            _ => return None,
        })
    }

    /// A shader that cannot reach its end has lost its exports, without which it is not valid.
    pub(super) fn missing_exports(&mut self) -> Option<Node> {
        let places: &[_] = match self.resources.meta.stage {
            Stage::Vertex if !self.has_exported => &[Export::Position(0), Export::Parameter(0)],
            Stage::Fragment if !self.has_exported => &[Export::Color(0)],
            _ => return None,
        };
        for &place in places {
            let export = Box::new(isa::Inst::new(Opcode::ExportDone).exporting_to(place));
            self.effect(Inst::new(Kind::Export(export), None, &[Word::Undefined.into(); 4]), State::EXPORTS);
        }
        Some(Node::Code(std::mem::take(&mut self.insts)))
    }

    /// Appends an instruction that changes some state, and gives its result if it has one.
    pub(super) fn effect(&mut self, inst: Inst, writes: State) -> Term {
        self.insts.push_mut(Inst { writes, ..inst }).results[0]
            .map_or(Term::NOTHING, |vreg| Word::Register(vreg).into())
    }

    /// Appends a fetch of `len` words.
    pub(super) fn fetch(&mut self, parts: Vec<isa::Inst>, address: &[Operand], len: usize, reads: State) -> Term {
        let results = std::array::from_fn(|place| (place < len).then(|| self.registers.fresh(None)));
        self.insts.push(Inst { results, reads, ..Inst::new(Kind::Fetch(parts), None, address) });
        Term::of(Type::I32, &results.map(|result| result.map_or(Word::Undefined, Word::Register)))
    }
}
