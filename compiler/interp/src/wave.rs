//! One subgroup's registers and control flow.

use opsmith_ir::eval::Leaves;
use opsmith_ir::{Attribute, Diagnostic, Function, FunctionId, Inst, Linkage, Op, Region, Scope, Type, Value};
use opsmith_job::Stats;

use crate::memory::Memory;
use crate::program::Program;

/// The instructions that a wave runs before the next gets its turn.
const TURN: u32 = 4096;

/// Why a wave stopped.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Pause {
    Turn,
    Barrier,
    End,
}

/// A bit for each lane.
pub(crate) type Mask = u64;

pub(crate) fn lanes(mut mask: Mask) -> impl Iterator<Item = usize> + Clone {
    std::iter::from_fn(move || {
        let lane = (mask != 0).then_some(mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        lane
    })
}

/// A construct or a function that is running.
#[derive(Debug, Clone, Copy)]
struct Frame {
    function: FunctionId,
    /// None for a function's body.
    construct: Option<Inst>,
    /// Which of the construct's regions runs.
    place: usize,
    region: Region,
    next: usize,
    /// The lanes that have not run a region yet.
    unstarted: Mask,
    /// The lanes that wait at the start of the next region, with its parameters set.
    waiting: Mask,
    /// The lanes that wait after the construct.
    finished: Mask,
}

pub(crate) struct Wave<'a> {
    pub program: &'a Program<'a>,
    pub index: u32,
    pub group: [u32; 3],
    pub active: Mask,
    pub function: FunctionId,
    registers: Vec<u64>,
    frames: Vec<Frame>,
}

impl<'a> Wave<'a> {
    pub(crate) fn new(program: &'a Program<'a>, index: u32) -> Self {
        let (registers, function) = (vec![0; program.register_count], program.entry.function);
        Self { program, index, group: [0; 3], active: 0, function, registers, frames: Vec::new() }
    }

    pub(crate) fn start(&mut self, group: [u32; 3]) {
        let size = self.program.options.subgroup_size;
        self.group = group;
        self.active = Mask::MAX >> (64 - (self.program.invocations() - self.index * size).min(size));
        self.push(self.program.entry.function, None);
        for (&parameter, leaves) in self.code().parameters(Function::BODY).iter().zip(&self.program.arguments) {
            lanes(self.active).for_each(|lane| self.set(parameter, lane, leaves));
        }
    }

    pub(crate) fn code(&self) -> &'a Function {
        &self.program.module.functions[self.function]
    }

    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.code().type_of(&self.program.module.pool, value)
    }

    /// The lane's place in its workgroup.
    pub(crate) fn invocation(&self, lane: usize) -> u32 {
        self.index * self.program.options.subgroup_size + lane as u32
    }

    pub(crate) fn get(&self, value: Value, lane: usize) -> &[u64] {
        if value.is_constant() {
            return self.program.constant_leaves(value).unwrap_or(&[]);
        }
        let register = self.program.registers[self.function][value];
        &self.registers[register.start + lane * register.leaves..][..register.leaves]
    }

    pub(crate) fn set(&mut self, value: Value, lane: usize, leaves: &[u64]) {
        let register = self.program.registers[self.function][value];
        self.registers[register.start + lane * register.leaves..][..register.leaves].copy_from_slice(leaves);
    }

    /// Copies `values` to `places`, which belong to `function`, all at once.
    fn hand(&mut self, mask: Mask, values: &[Value], function: FunctionId, places: &[Value]) {
        let mut leaves = Leaves::new();
        for lane in lanes(if values.is_empty() { 0 } else { mask }) {
            leaves.clear();
            values.iter().for_each(|&value| leaves.extend_from_slice(self.get(value, lane)));
            let mut rest = &leaves[..];
            for register in places.iter().map(|&place| self.program.registers[function][place]) {
                let own;
                (own, rest) = rest.split_at(register.leaves);
                self.registers[register.start + lane * own.len()..][..own.len()].copy_from_slice(own);
            }
        }
    }

    pub(crate) fn run(&mut self, memory: &mut Memory, stats: &mut Stats) -> Result<Pause, Diagnostic> {
        for _ in 0..TURN {
            let Some(frame) = self.frames.last_mut() else { return Ok(Pause::End) };
            let function = &self.program.module.functions[frame.function];
            let inst = function[frame.region].insts[frame.next];
            frame.next += 1;
            let data = &function[inst];
            stats.instructions += 1;
            stats.memory_operations += u64::from(matches!(data.op, Op::Load | Op::Store) || data.op.is_atomic());
            self.step(inst, memory, stats).map_err(|cause| {
                Diagnostic::new(data.position, format!("`{}` in workgroup {:?}: {cause}", data.op, self.group))
            })?;
            if matches!(data.attribute, Attribute::Barrier(scope, _) if scope > Scope::Subgroup) {
                return Ok(Pause::Barrier);
            }
        }
        Ok(Pause::Turn)
    }

    fn step(&mut self, inst: Inst, memory: &mut Memory, stats: &Stats) -> Result<(), String> {
        let (function, limit) = (self.code(), self.program.options.step_limit);
        if stats.instructions > limit {
            return Err(format!("the run has passed its step limit of {limit} instructions"));
        }
        if function.operands(inst).iter().any(|&it| it.is_constant() && self.program.constant_leaves(it).is_none()) {
            return Err("one of its constants cannot be interpreted".to_owned());
        }
        match function[inst].attribute {
            Attribute::Opaque(id) => {
                return Err(format!("{} cannot be interpreted", self.program.module.pool[id].name));
            }
            Attribute::Callee(callee) => return self.call(inst, callee),
            Attribute::Regions(_) => self.push(self.function, Some(inst)),
            _ if function[inst].op.is_terminator() => self.exit(inst)?,
            _ => return self.execute(inst, memory),
        }
        self.advance();
        Ok(())
    }

    fn push(&mut self, function: FunctionId, construct: Option<Inst>) {
        let unstarted = if construct.is_some() { std::mem::take(&mut self.active) } else { 0 };
        let (place, region) = (usize::MAX, Function::BODY);
        self.frames.push(Frame { function, construct, place, region, next: 0, unstarted, waiting: 0, finished: 0 });
        self.function = function;
    }

    fn call(&mut self, inst: Inst, id: FunctionId) -> Result<(), String> {
        let callee = &self.program.module.functions[id];
        if let Linkage::Import(name) = &callee.linkage {
            return Err(format!("`{name}` is defined in another module"));
        }
        if self.frames.iter().any(|frame| frame.function == id) {
            return Err(format!("`{}` is recursive", callee.name.as_deref().unwrap_or("a function")));
        }
        self.hand(self.active, self.code().operands(inst), id, callee.parameters(Function::BODY));
        self.push(id, None);
        Ok(())
    }

    /// Sends the active lanes to where a terminator leads.
    fn exit(&mut self, inst: Inst) -> Result<(), String> {
        let (function, mask) = (self.code(), std::mem::take(&mut self.active));
        let (op, values) = (function[inst].op, function.operands(inst));
        let depth = match (op, function[inst].attribute) {
            (Op::Unreachable, _) => return Err("it was reached".to_owned()),
            (Op::Kill, _) => return Ok(()),
            (Op::Return, _) => self.frames.iter().rposition(|frame| frame.construct.is_none()),
            (_, Attribute::Target(target)) => self.frames.iter().rposition(|frame| frame.construct == Some(target)),
            _ => self.frames.len().checked_sub(1),
        };
        let depth = depth.ok_or("it leads nowhere")?;
        let frame = self.frames[depth];
        let Some(construct) = frame.construct else {
            if let Some(&caller) = self.frames[..depth].last() {
                let code = &self.program.module.functions[caller.function];
                self.hand(mask, values, caller.function, code.results(code[caller.region].insts[caller.next - 1]));
            }
            self.frames[depth].finished |= mask;
            return Ok(());
        };
        if op == Op::Break || (op == Op::Yield && function[construct].op != Op::Loop) {
            self.frames[depth].finished |= mask;
            self.hand(mask, values, self.function, function.results(construct));
        } else {
            let regions = function.regions(construct);
            self.frames[depth].waiting |= mask;
            self.hand(mask, values, self.function, function.parameters(regions.at((frame.place + 1) % regions.len())));
        }
        Ok(())
    }

    /// Finds the next lanes to run, once none is active.
    fn advance(&mut self) {
        while self.active == 0
            && let Some(mut frame) = self.frames.pop()
        {
            match frame.construct.filter(|_| frame.unstarted | frame.waiting != 0) {
                Some(construct) => {
                    let regions = self.code().regions(construct);
                    frame.place = frame.place.wrapping_add(1) % regions.len();
                    (frame.region, frame.next) = (regions.at(frame.place), 0);
                    let starting = self.start_region(construct, frame);
                    frame.unstarted &= !starting;
                    self.active = starting | std::mem::take(&mut frame.waiting);
                    self.frames.push(frame);
                }
                None => {
                    self.active = frame.finished;
                    self.function = self.frames.last().unwrap_or(&frame).function;
                }
            }
        }
    }

    /// The unstarted lanes that start with the frame's region. It gives them its parameters.
    fn start_region(&mut self, construct: Inst, frame: Frame) -> Mask {
        let function = self.code();
        let (op, operands) = (function[construct].op, function.operands(construct));
        let starts = |&lane: &usize| match op {
            Op::If => frame.place == 1 || self.get(operands[0], lane)[0] != 0,
            Op::Switch => {
                let matches = |region: Region| function[region].case.values.contains(&self.get(operands[0], lane)[0]);
                matches(frame.region)
                    || (function[frame.region].case.is_default && !function.regions(construct).iter().any(matches))
            }
            _ => true,
        };
        let mask = lanes(frame.unstarted).filter(starts).map(|lane| 1 << lane).sum();
        let arguments = &operands[function[construct].op.info().operands.len()..];
        self.hand(mask, arguments, self.function, function.parameters(frame.region));
        mask
    }
}
