//! Encodes each block with the gaps that hazards need and with its clauses, and lays out the blocks.

use std::collections::BTreeSet;
use std::ops::Range;

use opsmith_ir::{Arena, Key, Position};
use opsmith_isa::hazard::Tracker;
use opsmith_isa::object::DataReference;
use opsmith_isa::{self as isa, Opcode, Property, Role, Target, Unit};

use super::convert::{encode, final_opcodes};
use super::dual::Window;
use crate::machine::{self, Block, BlockId, Exit, File, Function, Test};

/// The machine code of one kernel.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub(crate) words: Vec<u32>,
    pub(crate) instructions: usize,
    pub(crate) data_reference: Option<DataReference>,
    /// Where the instruction at each of these words came from.
    pub(crate) positions: Vec<(usize, Position)>,
}

pub(super) enum Failure {
    TooFar,
    Illegal(String),
}

/// The code of one block, with 0 for the offset of its branch.
#[derive(Clone, Default)]
struct Piece {
    words: Range<usize>,
    positions: Range<usize>,
    instructions: usize,
}

/// A run of loads by one unit.
struct Clause {
    unit: Unit,
    first_word: usize,
    length: u32,
}

/// Encodes blocks. One whose hazards turn out to depend on a later block is encoded again, and its old words are left.
struct Writer {
    target: Target,
    words: Vec<u32>,
    positions: Vec<(usize, Position)>,
    /// Those of the current block.
    instructions: usize,
    clause: Option<Clause>,
    /// The word of the last instruction that read the program counter.
    last_pc: usize,
    /// That word for the address of the kernel's data, and the literal that is added to it.
    data_words: Option<[usize; 2]>,
}

pub(super) fn assemble(function: &Function, target: Target) -> Result<Code, Failure> {
    let count: usize = function.blocks.values().iter().map(|block| block.insts.len() + 1).sum();
    let (words, positions) = (Vec::with_capacity(2 * count), Vec::new());
    let mut writer = Writer { target, words, positions, instructions: 0, clause: None, last_pc: 0, data_words: None };
    let (mut window, mut outcome) = (Window::new(target), Ok(()));
    let mut pieces = Arena::<BlockId, Piece>::filled(function.blocks.len(), Piece::default());
    let exits = function.blocks.values().iter().filter_map(|block| exit_opcode(block.exit)).collect::<BTreeSet<_>>();
    let tracker = Tracker::for_opcodes(target, function.opcodes().flat_map(final_opcodes).chain(exits));
    machine::solve(function, File::Scalar, tracker, Tracker::join, |block, tracker| {
        match writer.block(function, &function.blocks[block], &mut window, tracker) {
            Ok(piece) => pieces[block] = piece,
            Err(failure) => outcome = Err(failure),
        }
    });
    outcome.and_then(|()| lay_out(function, &pieces, &writer))
}

fn lay_out(function: &Function, pieces: &Arena<BlockId, Piece>, writer: &Writer) -> Result<Code, Failure> {
    let (target, mut code) = (writer.target, Code { words: Vec::with_capacity(writer.words.len()), ..Code::default() });
    let (mut starts, mut branches) = (Vec::with_capacity(pieces.len()), Vec::new());
    for (block, Piece { words, positions, instructions }) in pieces.iter() {
        let (start, exit) = (code.words.len(), function.blocks[block].exit);
        starts.push(start);
        let positions = writer.positions[positions.clone()].iter();
        code.positions.extend(positions.map(|&(word, position)| (word - words.start + start, position)));
        code.words.extend_from_slice(&writer.words[words.clone()]);
        code.instructions += instructions;
        let last = exit.target().zip(exit_opcode(exit)).filter(|_| !words.is_empty());
        branches.extend(last.map(|(to, opcode)| (code.words.len() - 1, to.index(), opcode)));
    }
    // The one place that takes the data's address is before any branch, so these words move no more.
    let placed = |word: usize| {
        let (piece, start) = pieces.values().iter().zip(&starts).find(|(piece, _)| piece.words.contains(&word))?;
        Some(word - piece.words.start + start)
    };
    code.data_reference = writer
        .data_words
        .and_then(|[pc, low]| Some(DataReference { pc: placed(pc)? + 1, low: placed(low)?, high: None, offset: 0 }));
    let offset = |starts: &[usize], at: usize, to: usize| starts[to] as i64 - at as i64 - 1;
    while let Some(faulty) = target.processor.faulty_branch_offset()
        && let Some(&(at, ..)) = branches.iter().find(|&&(at, to, _)| offset(&starts, at, to) == i64::from(faulty))
    {
        code.words.insert(at + 1, word(Opcode::SNop, 0, target)?);
        code.instructions += 1;
        starts
            .iter_mut()
            .chain(branches.iter_mut().map(|(other, ..)| other))
            .chain(code.positions.iter_mut().map(|(word, _)| word))
            .filter(|word| **word > at)
            .for_each(|word| *word += 1);
    }
    for (at, to, opcode) in branches {
        let offset = i16::try_from(offset(&starts, at, to)).map_err(|_| Failure::TooFar)?;
        code.words[at] = word(opcode, offset.into(), target)?;
    }
    Ok(code)
}

impl Writer {
    fn block(
        &mut self,
        function: &Function,
        block: &Block,
        window: &mut Window,
        tracker: &mut Tracker,
    ) -> Result<Piece, Failure> {
        let (first_word, first_position) = (self.words.len(), self.positions.len());
        window.run(function, &block.insts, |inst, code, origin| {
            self.issue(inst, code, tracker)?;
            let word = self.words.len() - code.words().len();
            self.positions.extend(function.position(origin).map(|position| (word, position)));
            Ok(())
        })?;
        if let Some(opcode) = exit_opcode(block.exit) {
            let mut exit = isa::Inst::new(opcode);
            if block.exit.target().is_some() {
                exit.set(Role::Simm16, 0);
            }
            self.issue(&exit, &encode(&exit, self.target)?, tracker)?;
        }
        self.close_clause()?;
        let (words, positions) = (first_word..self.words.len(), first_position..self.positions.len());
        Ok(Piece { words, positions, instructions: std::mem::take(&mut self.instructions) })
    }

    /// Appends an instruction, after the gaps that it needs.
    fn issue(&mut self, inst: &isa::Inst, code: &isa::Code, tracker: &mut Tracker) -> Result<(), Failure> {
        let mut gaps = Vec::new();
        tracker.step(inst, |gap| gaps.push(gap));
        for gap in &gaps {
            self.push(gap, &encode(gap, self.target)?)?;
        }
        self.push(inst, code)
    }

    fn push(&mut self, inst: &isa::Inst, code: &isa::Code) -> Result<(), Failure> {
        let unit = inst.opcode.is(Property::JoinsClause).then(|| inst.opcode.unit());
        match &mut self.clause {
            None if unit.is_none() => {}
            Some(clause) if Some(clause.unit) == unit && clause.length < self.target.processor.limits().max_clause => {
                clause.length += 1;
            }
            _ => {
                self.close_clause()?;
                self.clause = unit.map(|unit| Clause { unit, first_word: self.words.len(), length: 1 });
            }
        }
        code.words().iter().for_each(|&word| self.words.push(word));
        self.instructions += 1;
        if inst.opcode == Opcode::SGetpcB64 {
            self.last_pc = self.words.len() - 1;
        } else if code.literal_offset().is_some() && matches!(inst.get(Role::Src0), Some(isa::Operand::Literal(_))) {
            self.data_words = Some([self.last_pc, self.words.len() - 1]);
        }
        Ok(())
    }

    /// Hazards need not be told of an `s_clause`: it uses no register, and only lengthens the gap before its loads.
    fn close_clause(&mut self) -> Result<(), Failure> {
        if let Some(Clause { first_word, length: length @ 2.., .. }) = self.clause.take() {
            self.words.insert(first_word, word(Opcode::SClause, i64::from(length) - 1, self.target)?);
            self.positions.iter_mut().rev().take_while(|(word, _)| *word > first_word).for_each(|(word, _)| *word += 1);
            self.instructions += 1;
        }
        Ok(())
    }
}

/// An instruction of one word, whose operand is a number.
fn word(opcode: Opcode, number: i64, target: Target) -> Result<u32, Failure> {
    let mut inst = isa::Inst::new(opcode);
    inst.set(Role::Simm16, number);
    Ok(encode(&inst, target)?.words()[0])
}

fn exit_opcode(exit: Exit) -> Option<Opcode> {
    Some(match exit {
        Exit::Next => return None,
        Exit::End => Opcode::SEndpgm,
        Exit::Jump(_) => Opcode::SBranch,
        Exit::Branch(Test::FlagClear, _) => Opcode::SCbranchScc0,
        Exit::Branch(Test::FlagSet, _) => Opcode::SCbranchScc1,
        Exit::Branch(Test::NoLanes, _) | Exit::Skip(_) => Opcode::SCbranchExecz,
        Exit::Branch(Test::SomeLanes, _) => Opcode::SCbranchExecnz,
    })
}
