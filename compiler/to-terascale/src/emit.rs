//! From packed and allocated blocks to the program: clauses, and control flow on the hardware's stack.

use opsmith_isa::terascale::{
    self as isa, Cf, Chan, Clause, Feature, Field, Group, Opcode, Processor, Program, Select, Src, Swizzle,
};

use crate::machine::{Block, End, Inst, Kind, Operand, Registers, Word};
use crate::pack::Packed;

/// The control-flow instruction whose clause a fetch belongs in.
pub(crate) fn clause_for(fetch: &isa::Inst, processor: Processor) -> Opcode {
    let is_apart = processor.has(Feature::VertexClause) && !processor.has(Feature::MixedFetchClause);
    if fetch.opcode == Opcode::Vfetch && is_apart { Opcode::Vtx } else { Opcode::Tex }
}

pub(crate) fn emit(blocks: Vec<Block<Packed>>, registers: &Registers, processor: Processor) -> Result<Program, String> {
    let mut emitter = Emitter { processor, registers, cf: Vec::new(), jumps: Vec::new(), loops: Vec::new() };
    for block in blocks {
        let has_code = !block.items.is_empty();
        block.items.into_iter().try_for_each(|step| emitter.step(step))?;
        emitter.end(block.end, has_code);
    }
    let mut program = Program { cf: emitter.cf };
    program.end(processor);
    program.avoid_push_errata(processor);
    Ok(program)
}

struct Emitter<'a> {
    processor: Processor,
    registers: &'a Registers,
    cf: Vec<Cf>,
    /// For each open `if`, the instruction that skips its current arm.
    jumps: Vec<usize>,
    /// For each open loop, its start and then its breaks.
    loops: Vec<Vec<usize>>,
}

impl Emitter<'_> {
    fn add(&mut self, inst: isa::Inst) -> usize {
        self.cf.push(Cf::new(inst));
        self.cf.len() - 1
    }

    fn aim(&mut self, jump: usize, target: usize) {
        self.cf[jump].inst.set(Field::Addr, target as u32);
    }

    fn end(&mut self, end: End, has_code: bool) {
        let next = self.cf.len();
        let last_alu = self.cf.last_mut().filter(|last| has_code && last.inst.opcode == Opcode::Alu);
        match end {
            End::If => {
                last_alu.into_iter().for_each(|test| test.inst.opcode = Opcode::AluPushBefore);
                self.add(isa::Inst::new(Opcode::Jump));
                self.jumps.push(next);
            }
            End::Else if let Some(jump) = self.jumps.pop() => {
                self.add(isa::Inst::new(Opcode::Else));
                self.aim(jump, next);
                self.jumps.push(next);
            }
            End::Join if let Some(jump) = self.jumps.pop() => {
                match last_alu {
                    Some(last) => last.inst.opcode = Opcode::AluPopAfter,
                    None => {
                        _ = self.add(
                            isa::Inst::new(Opcode::Pop).with(Field::PopCount, 1).with(Field::Addr, next as u32 + 1),
                        )
                    }
                }
                self.cf[jump].inst.set(Field::PopCount, 1);
                self.aim(jump, self.cf.len());
            }
            End::Loop => {
                self.add(isa::Inst::new(Opcode::LoopStartDx10));
                self.loops.push(vec![next]);
            }
            End::Break if let Some(open) = self.loops.last_mut() => {
                open.push(next);
                self.add(isa::Inst::new(Opcode::LoopBreak));
            }
            End::Repeat if let Some(open) = self.loops.pop() => {
                self.add(isa::Inst::new(Opcode::LoopEnd));
                self.aim(next, open[0] + 1);
                self.aim(open[0], next + 1);
                open[1..].iter().for_each(|&exit| self.aim(exit, next));
            }
            _ => {}
        }
    }

    fn step(&mut self, step: Packed) -> Result<(), String> {
        let registers = self.registers;
        match step {
            Packed::Group { ops, starts_clause } => {
                let locate = |word| match word {
                    Word::Register(vreg) => Src::gpr(registers.gpr(vreg), registers.chan(vreg)),
                    Word::Fixed(source) => source,
                    _ => Src::bits(0),
                };
                let slots = ops.map(|op| op.map(|op| op.resolve(op.result.map_or(0, |it| registers.gpr(it)), locate)));
                let mut group = Group { slots };
                group.choose_bank_swizzles(self.processor).map_err(|error| error.to_string())?;
                match self.cf.last_mut().filter(|_| !starts_clause) {
                    Some(Cf { clause: Clause::Alu(groups), .. }) => groups.push(group),
                    _ => self.cf.push(Cf::alu(Opcode::Alu, vec![group])),
                }
            }
            Packed::Other { inst, starts_clause } => self.other(inst, starts_clause),
        }
        Ok(())
    }

    /// The GPR that holds a vector, and where in it each element is.
    fn vector(&self, sources: &[Operand]) -> (u8, [Select; 4]) {
        let gpr = sources.iter().find_map(|source| source.vreg()).map_or(0, |vreg| self.registers.gpr(vreg));
        let select =
            |source: &Operand| source.vreg().map(|vreg| self.registers.chan(vreg).into()).or(source.swizzled());
        (gpr, std::array::from_fn(|place| sources.get(place).and_then(select).unwrap_or(Select::Mask)))
    }

    fn other(&mut self, Inst { kind, results, sources, .. }: Inst, starts_clause: bool) {
        match kind {
            Kind::Fetch(mut parts) => {
                for (part, sources) in parts.iter_mut().zip(sources.chunks(4)) {
                    let (gpr, selects) = self.vector(sources);
                    part.set(Field::SrcGpr, gpr);
                    part.set(Field::DstSel, Swizzle([Select::Mask; 4]));
                    match sources {
                        [index] => part.set(Field::SrcChan, index.vreg().map_or(Chan::X, |it| self.registers.chan(it))),
                        _ => part.set(
                            Field::SrcSel,
                            Swizzle(selects.map(|it| if it == Select::Mask { Select::Zero } else { it })),
                        ),
                    };
                }
                let (last, mut selects) = (parts.len() - 1, [Select::Mask; 4]);
                for (element, vreg) in Chan::ALL.into_iter().zip(results).filter_map(|(chan, it)| Some((chan, it?))) {
                    selects[self.registers.chan(vreg) as usize] = element.into();
                    parts[last].set(Field::DstGpr, self.registers.gpr(vreg));
                }
                parts[last].set(Field::DstSel, Swizzle(selects));
                match self.cf.last_mut().filter(|_| !starts_clause) {
                    Some(Cf { clause: Clause::Fetch(fetches), .. }) => fetches.append(&mut parts),
                    _ => self.cf.push(Cf::fetch(clause_for(&parts[0], self.processor), parts)),
                }
            }
            Kind::Export(export) => {
                let (gpr, selects) = self.vector(&sources);
                self.add(export.with(Field::Gpr, gpr).with(Field::Sel, Swizzle(selects)));
            }
            Kind::Write(write) => {
                let [data, index] = [&sources[..4], &sources[4..]].map(|vector| self.vector(vector).0);
                self.add(write.with(Field::Gpr, data).with(Field::IndexGpr, index));
            }
            Kind::Control(opcode) => _ = self.add(isa::Inst::new(opcode)),
            _ => {}
        }
    }
}
