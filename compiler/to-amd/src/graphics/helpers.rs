//! Rewrites a fragment shader's own code: discards, derivatives, interpolation functions, and the effects that helper
//! lanes must not have.
//!
//! A shader that needs whole quads keeps them to its end. One private flag says which lanes are living fragments.

use opsmith_ir::{Access, AddressSpace, Attribute, Function, GlobalId, Inst, Op, Pool, Region, Type, Value};
use opsmith_spirv::{self as spv, BuiltIn, ext::Glsl};
use rustc_hash::FxHashMap;

use super::interface::{Interface, Slot, Spot, all_operands, reach};
use super::interpolate::{Planes, differences, is_flat};
use super::shell::Shell;

/// What an instruction is to a fragment shader.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Terminate,
    Demote,
    AskIfHelper,
    Derivative(spv::Op),
    Interpolate(Glsl),
    /// It writes memory that others see.
    Effect,
    /// It reads the other lanes of its quad.
    Quad,
}

pub(super) fn role(pool: &Pool, function: &Function, inst: Inst) -> Option<Role> {
    let (op, attribute) = (function[inst].op, function[inst].attribute);
    if let Attribute::Opaque(id) = attribute {
        let (opcode, glsl) = (spv::Op(pool[id].opcode as u16), Glsl(pool[id].opcode));
        return match (pool[id].set.as_deref(), opcode) {
            (Some(set), _) => {
                let is_known =
                    matches!(glsl, Glsl::InterpolateAtCentroid | Glsl::InterpolateAtSample | Glsl::InterpolateAtOffset);
                (is_known && spv::ExtSet::from_import_name(set) == Some(spv::ExtSet::Glsl))
                    .then_some(Role::Interpolate(glsl))
            }
            (_, spv::Op::TerminateInvocation) => Some(Role::Terminate),
            (_, spv::Op::DemoteToHelperInvocation) => Some(Role::Demote),
            (_, spv::Op::IsHelperInvocationEXT) => Some(Role::AskIfHelper),
            _ => differences(opcode).map(|_| Role::Derivative(opcode)),
        };
    }
    let space = function.operands(inst).first().map(|&first| pool.space(function.type_of(pool, first)));
    let is_shared = space
        .is_some_and(|it| !matches!(it, Some(AddressSpace::Function | AddressSpace::Private | AddressSpace::Output)));
    // Votes and reductions are better off with no helpers.
    let is_wave_wide =
        op.is_uniform() || op.is_per_lane() && op.is_elementwise() || matches!(op, Op::Elect | Op::InverseBallot);
    match op {
        Op::Kill => Some(Role::Terminate),
        _ if op.writes() => (is_shared && op != Op::AtomicLoad).then_some(Role::Effect),
        _ => (op.is_convergent() && !is_wave_wide).then_some(Role::Quad),
    }
}

pub(super) struct Rewriter<'a, 'b> {
    pub(super) shell: &'a mut Shell<'b>,
    pub(super) inputs: &'a Interface,
    /// The block that holds the shader's own code.
    pub(super) body: Inst,
    /// The address of the flag.
    pub(super) is_alive: Value,
    pub(super) has_helpers: bool,
    /// For each input that the shader interpolates, the variables with its three coefficients.
    pub(super) coefficients: &'a FxHashMap<GlobalId, [GlobalId; 3]>,
    /// Those with perspective, and the linear ones.
    pub(super) planes: [Planes; 2],
    pub(super) samples: u32,
    pub(super) replaced: FxHashMap<Value, Value>,
}

impl Rewriter<'_, '_> {
    pub(super) fn region(&mut self, region: Region) {
        let outer = std::mem::replace(&mut self.shell.builder.region, region);
        for inst in std::mem::take(&mut self.shell.builder.function[region].insts) {
            self.shell.builder.function.regions(inst).iter().for_each(|inner| self.region(inner));
            self.shell.builder.position = self.shell.builder.function[inst].position;
            if let Some(value) = self.instruction(inst) {
                self.replaced.insert(self.shell.builder.function.result(inst), value);
            }
        }
        self.shell.builder.region = outer;
    }

    /// Appends `inst`, or what stands for it. Gives its new result, if it has one.
    fn instruction(&mut self, inst: Inst) -> Option<Value> {
        let (builder, flag) = (&mut self.shell.builder, Access::of(Type::BOOL));
        match role(builder.pool, builder.function, inst) {
            Some(role @ (Role::Terminate | Role::Demote)) => {
                builder.store(flag, self.is_alive, Value::FALSE);
                if role == Role::Terminate {
                    builder.inst(Op::Break, Attribute::Target(self.body), &[]);
                }
            }
            Some(Role::AskIfHelper) => return Some(self.is_helper()),
            Some(Role::Derivative(op)) => {
                let (operand, differences) =
                    (*all_operands(builder.pool, builder.function, inst).first()?, differences(op)?);
                return Some(self.shell.each([operand], |shell, [part]| shell.derivative(part, differences)));
            }
            Some(Role::Interpolate(function)) if let Some(value) = self.interpolate(inst, function) => {
                return Some(value);
            }
            Some(Role::Effect) if self.has_helpers => self.guard(inst),
            _ if self.reads_helper_flag(inst) => return Some(self.is_helper()),
            _ => self.keep(inst),
        }
        None
    }

    fn keep(&mut self, inst: Inst) {
        let builder = &mut self.shell.builder;
        builder.function[builder.region].insts.push(inst);
    }

    fn reads_helper_flag(&self, inst: Inst) -> bool {
        let (pool, function) = (&*self.shell.builder.pool, &*self.shell.builder.function);
        let Some(leaf) = self.inputs.at(Slot::BuiltIn(BuiltIn::HelperInvocation, 0)) else { return false };
        function[inst].op == Op::Load
            && reach(pool, function, function.operands(inst)[0]).is_some_and(|it| it.0 == leaf.global)
    }

    fn is_helper(&mut self) -> Value {
        let is_alive = self.shell.builder.load(Access::of(Type::BOOL), self.is_alive);
        self.shell.op(Op::Not, &[is_alive])
    }

    /// Runs `inst` in living fragments only. Helpers get zero from it.
    fn guard(&mut self, inst: Inst) {
        let builder = &mut self.shell.builder;
        let is_alive = builder.load(Access::of(Type::BOOL), self.is_alive);
        let ((branch, arms), results) =
            (builder.construct(Op::If, &[is_alive], 2), builder.function.results(inst).to_vec());
        builder.function.set_results(inst, &[]);
        builder.function.set_results(branch, &results);
        builder.function[arms.at(0)].insts.push(inst);
        let types: Vec<_> = results.iter().map(|&result| builder.type_of(result)).collect();
        let inner: Vec<_> = types.iter().map(|&ty| builder.function.add_result(inst, ty)).collect();
        let zeros: Vec<_> = types.iter().map(|&ty| builder.pool.zero(ty)).collect();
        for (arm, values) in arms.iter().zip([inner, zeros]) {
            builder.within(arm, |builder| builder.inst(Op::Yield, Attribute::None, &values));
        }
    }

    fn interpolate(&mut self, inst: Inst, kind: Glsl) -> Option<Value> {
        let (pool, function) = (&*self.shell.builder.pool, &*self.shell.builder.function);
        let (operands, access) =
            (all_operands(pool, function, inst), Access::of(function.type_of(pool, function.result(inst))));
        let (global, bytes) = reach(pool, function, *operands.first()?)?;
        let leaf = self.inputs.leaves.iter().find(|leaf| leaf.global == global && bytes.contains(&leaf.offset))?;
        if is_flat(leaf) {
            let pointer = rebase(self.shell, operands[0], global);
            return Some(self.shell.builder.load(access, pointer));
        }
        let (is_linear, shell) = (leaf.interpolation.is_linear, &mut *self.shell);
        let planes = &self.planes[usize::from(is_linear)];
        let at = match kind {
            Glsl::InterpolateAtCentroid => shell.barycentrics(is_linear, Spot::Centroid),
            Glsl::InterpolateAtSample => {
                let offset = shell.sample_offset(*operands.get(1)?, self.samples);
                shell.barycentrics_at(planes, offset)
            }
            _ => {
                let offset = *operands.get(1)?;
                let offset = [0, 1].map(|axis| {
                    let along = shell.builder.extract(offset, axis);
                    shell.convert(Op::Fconvert, along, Type::F32)
                });
                shell.barycentrics_at(planes, offset)
            }
        };
        let coefficients = self.coefficients.get(&global)?.map(|twin| {
            let pointer = rebase(shell, operands[0], twin);
            shell.builder.load(access, pointer)
        });
        Some(shell.each(coefficients, |shell, parts| shell.evaluate(parts, at)))
    }
}

/// The place in `twin` that `pointer` is in its own global.
fn rebase(shell: &mut Shell, pointer: Value, twin: GlobalId) -> Value {
    let Some(step) = shell.builder.function.producer(pointer) else { return shell.address(twin) };
    let (attribute, mut operands) =
        (shell.builder.function[step].attribute, shell.builder.function.operands(step).to_vec());
    operands[0] = rebase(shell, operands[0], twin);
    shell.builder.value(Op::Chain, attribute, shell.builder.type_of(pointer), &operands)
}
