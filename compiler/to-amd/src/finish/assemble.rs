//! Picks each instruction's shortest encoding, inserts the gaps that hazards need, and lays out the blocks.

use opsmith_ir::{Arena, Key, Position};
use opsmith_isa::hazard::Tracker;
use opsmith_isa::object::DataReference;
use opsmith_isa::{self as isa, Feature, Opcode, Reg, Role, Special, Target};

use crate::machine::{self, Access, BlockId, Exit, File, Function, Inst, Kind, Place, Test, VCC};
use crate::rules;

/// The branch offset that some processors mishandle.
const FAULTY_OFFSET: i64 = 0x3f;

/// The machine code of one kernel.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub(crate) words: Vec<u32>,
    pub(crate) instructions: usize,
    pub(crate) data_reference: Option<DataReference>,
    /// Where the instruction at each of these words came from.
    pub(crate) positions: Vec<(usize, Position)>,
    /// The word after the last instruction that read the program counter.
    last_pc: usize,
}

pub(super) enum Failure {
    TooFar,
    Illegal(String),
}

pub(super) fn assemble(function: &Function, target: Target) -> Result<Code, Failure> {
    let convert_block = |block: &machine::Block| -> Result<Vec<_>, _> {
        block
            .insts
            .iter()
            .map(|inst| convert(function, inst, target))
            .chain(exit_instruction(block.exit).map(Ok))
            .collect()
    };
    let blocks: Arena<BlockId, _> = function.blocks.values().iter().map(convert_block).collect::<Result<_, _>>()?;
    let mut gaps = Arena::<BlockId, Vec<(usize, isa::Inst)>>::filled(blocks.len(), Vec::new());
    machine::solve(function, File::Scalar, Tracker::new(target), Tracker::join, |block, tracker| {
        gaps[block].clear();
        blocks[block]
            .iter()
            .enumerate()
            .for_each(|(index, inst)| tracker.step(inst, |gap| gaps[block].push((index, gap))));
    });

    let mut code = Code::default();
    let (mut starts, mut branches) = (Vec::with_capacity(blocks.len()), Vec::new());
    for (block, insts) in blocks.iter() {
        starts.push(code.words.len());
        let mut gaps = gaps[block].iter().peekable();
        for (index, inst) in insts.iter().enumerate() {
            while let Some((_, gap)) = gaps.next_if(|(before, _)| *before == index) {
                code.push(gap, target)?;
            }
            let position = function.blocks[block].insts.get(index).and_then(|inst| function.position(inst));
            code.positions.extend(position.map(|position| (code.words.len(), position)));
            code.push(inst, target)?;
        }
        branches.extend(
            function.blocks[block]
                .exit
                .target()
                .zip(insts.last())
                .map(|(to, inst)| (code.words.len() - 1, to.index(), inst)),
        );
    }
    let offset = |starts: &[usize], at: usize, to: usize| starts[to] as i64 - at as i64 - 1;
    while target.has(Feature::Offset3fBug)
        && let Some(&(at, ..)) = branches.iter().find(|&&(at, to, _)| offset(&starts, at, to) == FAULTY_OFFSET)
    {
        code.push(&isa::Inst::new(Opcode::SNop).with(Role::Simm16, 0), target)?;
        code.words[at + 1..].rotate_right(1);
        starts
            .iter_mut()
            .chain(branches.iter_mut().map(|(other, ..)| other))
            .chain(code.positions.iter_mut().map(|(word, _)| word))
            .filter(|word| **word > at)
            .for_each(|word| *word += 1);
    }
    for (at, to, inst) in branches {
        let offset = i16::try_from(offset(&starts, at, to)).map_err(|_| Failure::TooFar)?;
        code.words[at] = encode(&inst.with(Role::Simm16, i64::from(offset)), target)?.words()[0];
    }
    Ok(code)
}

impl Code {
    fn push(&mut self, inst: &isa::Inst, target: Target) -> Result<(), Failure> {
        self.words.extend_from_slice(encode(inst, target)?.words());
        self.instructions += 1;
        // The one place that takes the data's address is before any branch, so these words never move.
        if inst.opcode == Opcode::SGetpcB64 {
            self.last_pc = self.words.len();
        } else if matches!(inst.get(Role::Src0), Some(isa::Operand::Literal(_))) {
            self.data_reference =
                Some(DataReference { pc: self.last_pc, low: self.words.len() - 1, high: None, offset: 0 });
        }
        Ok(())
    }
}

fn encode(inst: &isa::Inst, target: Target) -> Result<isa::Code, Failure> {
    isa::encode(inst, target).map_err(|error| illegal(inst, &error))
}

fn illegal(inst: &isa::Inst, error: &isa::EncodeError) -> Failure {
    Failure::Illegal(format!("{} with {:?}: {error}", inst.opcode.name(), inst.operands().collect::<Vec<_>>()))
}

fn exit_instruction(exit: Exit) -> Option<isa::Inst> {
    let opcode = match exit {
        Exit::Next => return None,
        Exit::End => Opcode::SEndpgm,
        Exit::Jump(_) => Opcode::SBranch,
        Exit::Branch(Test::FlagClear, _) => Opcode::SCbranchScc0,
        Exit::Branch(Test::FlagSet, _) => Opcode::SCbranchScc1,
        Exit::Branch(Test::NoLanes, _) | Exit::Skip(_) => Opcode::SCbranchExecz,
        Exit::Branch(Test::SomeLanes, _) => Opcode::SCbranchExecnz,
    };
    Some(exit.target().map_or(isa::Inst::new(opcode), |_| isa::Inst::new(opcode).with(Role::Simm16, 0)))
}

fn convert(function: &Function, inst: &Inst, target: Target) -> Result<isa::Inst, Failure> {
    let mut real = match inst.kind {
        Kind::Machine(opcode) => isa::Inst::new(opcode),
        Kind::Formed(opcode, form) => isa::Inst::new(opcode).in_form(form),
        other => return Err(Failure::Illegal(format!("{other:?} was not expanded"))),
    };
    for operand in function.operands(inst) {
        let value: isa::Operand = match operand.place {
            Place::Virtual(tuple) => match (function.file(tuple), operand.physical, tuple.len) {
                (File::Flag, ..) => continue,
                (File::Vector, first, len) => Reg::vgprs(first, len).into(),
                (File::Scalar, VCC, 2) => Special::Vcc.into(),
                (File::Scalar, VCC, _) => Special::VccLo.into(),
                (File::Scalar, VCC.., _) => Special::VccHi.into(),
                (File::Scalar, first, len) => Reg::sgprs(first, len).into(),
            },
            Place::Special(special) => special.into(),
            Place::Trap(index) => Reg::new(isa::RegFile::Ttmp, index, 1).into(),
            Place::Imm(bits) => bits.into(),
            Place::DataOffset => isa::Operand::Literal(0),
        };
        real.set(operand.role, value);
        if operand.access == Access::Update {
            real.set(Role::Vdst, value);
        }
        if operand.mods != isa::SrcMods::default() {
            real.set_mods(operand.role, operand.mods);
        }
    }
    if let Some(short) = accumulating(&real, target) {
        return Ok(short);
    }
    match inst.kind {
        Kind::Machine(opcode) if opcode.unit() == isa::Unit::Valu => {
            isa::shortest(&real, target).map_err(|error| illegal(&real, &error))
        }
        _ => Ok(real),
    }
}

/// The short form of a multiply-add whose result replaces its addend.
fn accumulating(inst: &isa::Inst, target: Target) -> Option<isa::Inst> {
    let opcode = rules::ACCUMULATING[rules::MULTIPLY_ADDS.iter().position(|&opcode| opcode == inst.opcode)?];
    let mut short = *inst;
    short.opcode = opcode;
    let is_in_place = inst.get(Role::Vdst) == inst.get(Role::Src2) && inst.mods(Role::Src2) == isa::SrcMods::default();
    (is_in_place && target.processor.supports(opcode))
        .then(|| isa::shortest(&short, target).ok())?
        .filter(|short| short.form == isa::Form::E32)
}
