//! The code around a vertex shader: its inputs before it, and its exports after it.

use opsmith_backend::interface::{Interface, REFUSED, Slot, Varying};
use opsmith_backend::shell::{Channels, Shell};
use opsmith_ir::{Builtin, Diagnostic, Module, Op, Type};
use opsmith_isa::object::pal::{Registers, Setting, Stage, VertexAttribute, export};
use opsmith_isa::{Feature, Target};
use opsmith_job::Pipeline;
use opsmith_spirv::BuiltIn;

use super::abi::{self, Abi, Export, User, export_all};
use super::fetch;

const OUTPUTS: [BuiltIn; 4] = [BuiltIn::Position, BuiltIn::PointSize, BuiltIn::ClipDistance, BuiltIn::CullDistance];
const MAX_DISTANCES: usize = 8;
/// The most vertices, and the most primitives, in a primitive shader's subgroup.
const SUBGROUP: u32 = 128;

pub(super) struct Vertex<'a> {
    pub(super) target: Target,
    pub(super) state: &'a Pipeline,
    pub(super) inputs: &'a Interface,
    pub(super) outputs: &'a Interface,
    /// What each parameter is, with a bit for each of its channels that is wanted.
    pub(super) parameters: &'a [(Varying, u8)],
    pub(super) registers: &'a mut Registers,
}

impl Vertex<'_> {
    pub(super) fn abi(&self) -> Abi {
        Abi { stage: Abi::vertex_stage(self.target), parameters: self.parameters.len() as u32 }
    }

    /// Rewrites the entry point, and says which attributes it fetches.
    pub(super) fn wrap(&mut self, module: &mut Module) -> Result<Vec<VertexAttribute>, Diagnostic> {
        let is_unknown = |slot| matches!(slot, Slot::BuiltIn(builtin, _) if !OUTPUTS.contains(&builtin));
        if let Some(leaf) = self.outputs.used().find(|leaf| is_unknown(leaf.slot)) {
            return Err(self.outputs.refusal(leaf, REFUSED));
        }
        self.set_stage();
        let mut shell = Shell::new(module);
        let attributes = if self.abi().stage == Stage::Primitive {
            let (lane, info) = (shell.builder.builtin(Builtin::Lane, 0), shell.wave_input(abi::WAVE_INFO));
            let [has_vertex, has_primitive] = [0, 8].map(|low| {
                let count = shell.field(Op::Ubfe, info, low, 8);
                shell.op(Op::Ult, &[lane, count])
            });
            shell.when(has_primitive, |shell| {
                let primitive = shell.indexed(Op::LaneInput, abi::PRIMITIVE, Type::F32, &[]);
                export_all(shell, &[(Export::to(export::PRIMITIVE), [Some(primitive), None, None, None])]);
            });
            shell.when(has_vertex, |shell| self.shade(shell))?
        } else {
            self.shade(&mut shell)?
        };
        shell.effect(Op::Return, &[]);
        Ok(attributes)
    }

    fn set_stage(&mut self) {
        use Setting::*;
        let (abi, registers) = (self.abi(), &mut *self.registers);
        (0..6).for_each(|index| registers.set_element(ViewportTransform, index, true));
        registers.set(PositionHasW, true);
        registers.set(LastParameter, abi.parameters.max(1) - 1);
        registers.set(NoParameters, abi.parameters == 0 && self.target.has(Feature::OptionalExportSpace));
        registers.set(PrimitiveGroups, 2 * u32::from(self.target.has(Feature::Gfx9Insts)));
        if abi.stage == Stage::Primitive {
            let ones = [
                PrimitiveShaders,
                PassesPrimitives,
                AllocatesExports,
                PrimitiveFormat,
                VerticesPerThread,
                PrimitivesPerThread,
            ];
            ones.into_iter().for_each(|setting| registers.set(setting, true));
            let sizes = [SubgroupVertices, SubgroupPrimitives, SubgroupInstances, MostSubgroupVertices];
            sizes.into_iter().for_each(|setting| registers.set(setting, SUBGROUP));
            registers.set(FirstStage, 2u32);
        }
    }

    fn shade(&mut self, shell: &mut Shell) -> Result<Vec<VertexAttribute>, Diagnostic> {
        let abi = self.abi();
        let [base_vertex, base_instance, draw] =
            [User::BaseVertex, User::BaseInstance, User::DrawIndex].map(|it| shell.wave_input(abi.sgpr(it)));
        let [vertex, instance] =
            abi::vertex_id_registers(self.target).map(|it| shell.indexed(Op::LaneInput, it, Type::I32, &[]));
        let (vertex, instance) =
            (shell.op(Op::Iadd, &[vertex, base_vertex]), shell.op(Op::Iadd, &[instance, base_instance]));
        let attributes = fetch::attributes(shell, self.inputs, self.state, [vertex, instance], self.target)?;
        for leaf in self.inputs.used() {
            let Slot::BuiltIn(builtin, index) = leaf.slot else { continue };
            let value = match builtin {
                BuiltIn::VertexIndex | BuiltIn::VertexId => vertex,
                BuiltIn::InstanceIndex => instance,
                BuiltIn::BaseVertex => base_vertex,
                BuiltIn::BaseInstance => base_instance,
                BuiltIn::DrawIndex => draw,
                _ => shell.common_input(builtin, index).ok_or_else(|| self.inputs.refusal(leaf, REFUSED))?,
            };
            let value = shell.join(&[value], leaf.ty);
            shell.store(leaf, value);
        }
        shell.place_body();

        let positions = self.positions(shell)?;
        // Fragments may start once the positions are out, so what goes through memory must come before.
        if abi.stage == Stage::Primitive {
            self.export_parameters(shell);
            export_all(shell, &positions);
        } else {
            export_all(shell, &positions);
            self.export_parameters(shell);
        }
        Ok(attributes)
    }

    fn positions(&mut self, shell: &mut Shell) -> Result<Vec<(Export, Channels)>, Diagnostic> {
        let [position, size, clips, culls] = OUTPUTS.map(|builtin| self.outputs.builtin(builtin));
        let distances = [clips.as_slice(), &culls].concat();
        if let Some(leaf) = distances.get(MAX_DISTANCES) {
            return Err(self
                .outputs
                .refusal(leaf, &format!("{{}} makes more than {MAX_DISTANCES} clip and cull distances")));
        }
        let vectors = shell.position_vectors([&position, &size, &distances]);

        let registers = &mut *self.registers;
        registers.set(Setting::HasPointSize, !size.is_empty());
        registers.set(Setting::HasExtras, !size.is_empty());
        registers.set(
            Setting::ExtrasOnSideBus,
            !size.is_empty() || vectors.len() > 1 && self.target.has(Feature::Gfx103Insts),
        );
        for index in 0..distances.len() as u32 {
            // A primitive that is wholly clipped is culled too.
            registers.set_element(Setting::Clips, index, index < clips.len() as u32);
            registers.set_element(Setting::Culls, index, true);
            registers.set_element(Setting::HasDistances, index / 4, true);
        }
        (0..vectors.len() as u32).for_each(|index| registers.set_element(Setting::PositionFormat, index, 4u32));
        Ok((export::POSITION..).map(Export::to).zip(vectors).collect())
    }

    fn export_parameters(&self, shell: &mut Shell) {
        let mut all: Vec<(u32, Channels)> = Vec::new();
        for (parameter, &(varying, wanted)) in (export::PARAMETER..).zip(self.parameters) {
            let channels = shell.varying(self.outputs, varying, wanted);
            all.extend((channels != [None; 4]).then_some((parameter, channels)));
        }
        all.into_iter().for_each(|(parameter, channels)| shell.export(Export::to(parameter).index(), channels));
    }
}
