//! Rewrites a fragment shader's own code: discards, derivatives, interpolation functions, and the effects that helper
//! lanes must not have.
//!
//! A shader that needs whole quads keeps them to its end. One private flag says which lanes are living fragments.

use opsmith_ir::{Access, AddressSpace, Attribute, Function, GlobalId, Inst, Module, Op, Pool, Region, Type, Value};
use opsmith_spirv::{self as spv, BuiltIn, ext::Glsl};
use rustc_hash::FxHashMap;

use crate::interface::{Interface, Slot, all_operands, reach};
use crate::shell::Shell;

#[derive(Clone, Copy, PartialEq)]
pub struct Derivative {
    /// Its axis. With none, it is the sum of the magnitudes along both.
    pub along: Option<usize>,
    /// Whether each row and column of a quad has its own.
    pub is_fine: bool,
}

impl Derivative {
    fn of(op: spv::Op) -> Option<Self> {
        let along = match op {
            spv::Op::DPdx | spv::Op::DPdxCoarse | spv::Op::DPdxFine => Some(0),
            spv::Op::DPdy | spv::Op::DPdyCoarse | spv::Op::DPdyFine => Some(1),
            spv::Op::Fwidth | spv::Op::FwidthCoarse | spv::Op::FwidthFine => None,
            _ => return None,
        };
        Some(Self { along, is_fine: matches!(op, spv::Op::DPdxFine | spv::Op::DPdyFine | spv::Op::FwidthFine) })
    }
}

/// How a back end spells out what needs the hardware's help.
pub trait Quads {
    /// The derivative of an f32.
    fn derivative(&self, shell: &mut Shell, value: Value, kind: Derivative) -> Value;

    /// The result of an interpolation function, if it can be had.
    fn interpolate(&self, shell: &mut Shell, inst: Inst, kind: Glsl) -> Option<Value>;
}

/// What an instruction is to a fragment shader.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Terminate,
    Demote,
    AskIfHelper,
    Derivative(Derivative),
    Interpolate(Glsl),
    /// It writes memory that others see.
    Effect,
    /// It reads the other lanes of its quad.
    Quad,
}

pub fn role(pool: &Pool, function: &Function, inst: Inst) -> Option<Role> {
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
            _ => Derivative::of(opcode).map(Role::Derivative),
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

/// What the shader's own code does.
#[derive(Default)]
pub struct Survey {
    pub needs_quads: bool,
    pub drops_fragments: bool,
    pub demotes: bool,
    pub has_effects: bool,
    /// The inputs that it interpolates itself.
    pub interpolated: Vec<GlobalId>,
    pub needs_planes: bool,
}

impl Survey {
    pub fn of(module: &Module) -> Self {
        let (pool, function) = (&module.pool, &module.functions[module.entry_points[0].function]);
        let mut survey = Self::default();
        function.walk(Function::BODY, &mut |inst| match role(pool, function, inst) {
            Some(Role::Terminate) => survey.drops_fragments = true,
            Some(Role::Demote) => (survey.drops_fragments, survey.demotes) = (true, true),
            Some(Role::Derivative(_) | Role::Quad) => survey.needs_quads = true,
            Some(Role::Effect) => survey.has_effects = true,
            Some(Role::Interpolate(kind)) => {
                let input =
                    all_operands(pool, function, inst).first().and_then(|&pointer| reach(pool, function, pointer));
                survey.interpolated.extend(input.map(|(global, _)| global));
                survey.needs_planes |= kind != Glsl::InterpolateAtCentroid;
            }
            Some(Role::AskIfHelper) | None => {}
        });
        survey
    }
}

pub struct Rewriter<'a, 'b> {
    pub shell: &'a mut Shell<'b>,
    pub inputs: &'a Interface,
    /// The block that holds the shader's own code.
    pub body: Inst,
    /// The address of the flag.
    pub is_alive: Value,
    pub has_helpers: bool,
    pub quads: &'a dyn Quads,
    pub replaced: FxHashMap<Value, Value>,
}

impl Rewriter<'_, '_> {
    pub fn region(&mut self, region: Region) {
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
            Some(Role::Derivative(kind)) => {
                let operand = *all_operands(builder.pool, builder.function, inst).first()?;
                return Some(self.shell.each([operand], |shell, [part]| self.quads.derivative(shell, part, kind)));
            }
            Some(Role::Interpolate(function))
                if let Some(value) = self.quads.interpolate(self.shell, inst, function) =>
            {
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
}
