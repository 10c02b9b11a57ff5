//! Entry points, their interfaces and their execution modes.

use std::collections::BTreeSet;

use opsmith_ir::{Constant, Denormals, EntryPoint, Stage, Type, Value};
use opsmith_spirv::{BuiltIn, Decoration, ExecutionMode, Id, Op, StorageClass, Version};

use crate::Context;
use crate::forms::Form;
use crate::generated::names;
use crate::globals::has_ids;

impl Context<'_> {
    pub(crate) fn declare_entry_points(&mut self) {
        let (mut with_modes, mut has_size_constant) = (BTreeSet::new(), false);
        for entry in self.entry_points {
            self.position = self.functions[entry.function].position;
            let model = match entry.stage {
                Stage::Other(model) => model,
                stage => names::stage(stage).map_or(0, |model| model.0),
            };
            let function = self.function_ids[entry.function].id;
            let mut args = vec![model, function.0];
            opsmith_spirv::encode_string(&mut args, &entry.name);
            args.extend(self.interface(entry).into_iter().map(|id| id.0));
            self.out.emit(Op::EntryPoint, &args);
            // Modes belong to a function, however many entry points share it.
            if with_modes.insert(function) {
                entry
                    .workgroup_size
                    .into_iter()
                    .for_each(|size| self.workgroup_size(function, size, &mut has_size_constant));
                self.execution_modes(function, entry);
            }
        }
    }

    /// The variables that an entry point lists: before SPIR-V 1.4 its inputs and outputs, and from then on all.
    fn interface(&self, entry: &EntryPoint) -> BTreeSet<Id> {
        let mut interface: BTreeSet<_> =
            entry.interface.iter().filter_map(|&global| self.variables.id(global)).collect();
        let (mut pending, mut seen) = (vec![entry.function], BTreeSet::from([entry.function]));
        while let Some(function) = pending.pop() {
            let signature = &self.function_ids[function];
            interface.extend(&signature.variables);
            pending.extend(signature.callees.iter().filter(|&&callee| seen.insert(callee)));
        }
        if !self.profile.is_at_least(Version::V1_4) {
            interface
                .retain(|&id| matches!(self.variables.class(id), Some(StorageClass::Input | StorageClass::Output)));
        }
        interface
    }

    fn mode(&mut self, op: Op, function: Id, mode: ExecutionMode, operands: &[u32]) {
        self.out.emit(op, &[&[function.0, mode.0], operands].concat());
    }

    fn workgroup_size(&mut self, function: Id, size: [Value; 3], has_size_constant: &mut bool) {
        let is_fixed = size.iter().all(|&axis| self.pool.bits(axis).is_some());
        if !is_fixed && self.profile.has_size_by_ids() {
            let ids = size.map(|axis| self.constant_term(axis).id.0);
            return self.mode(Op::ExecutionModeId, function, ExecutionMode::LocalSizeId, &ids);
        }
        let defaults = size.map(|axis| match self.pool.get(axis) {
            Some(&Constant::Scalar(bits) | &Constant::Spec { default: bits, .. }) => (bits as u32).max(1),
            _ => 1,
        });
        self.mode(Op::ExecutionMode, function, ExecutionMode::LocalSize, &defaults);
        if is_fixed || std::mem::replace(has_size_constant, true) {
            return;
        }
        if self.entry_points.iter().any(|entry| entry.workgroup_size.is_some_and(|other| other != size)) {
            let target = &self.profile.target;
            self.refuse(format!(
                "entry points with different workgroup sizes, one still to be specialized, need LocalSizeId, which \
                 {target} lacks; set the constants, pick one entry point, or use vulkan1.3"
            ));
        }
        let parts = size.map(|axis| self.constant_as(axis, Form::plain(Type::I32)).id.0);
        let vector = Form::plain(self.pool.vector(Type::I32, 3));
        let constant = self.constant_composite(vector, &parts);
        self.out.decorate(constant.id, Decoration::built_in(BuiltIn::WorkgroupSize));
    }

    fn execution_modes(&mut self, function: Id, entry: &EntryPoint) {
        for (controls, ty) in entry.float_controls.iter().zip([Type::F16, Type::F32, Type::F64]) {
            let modes = [
                // A kernel keeps its denormals unasked.
                (controls.denormals == Denormals::Preserve && !self.profile.is_kernel, ExecutionMode::DenormPreserve),
                (controls.denormals == Denormals::Flush, ExecutionMode::DenormFlushToZero),
                (controls.round_to_zero, ExecutionMode::RoundingModeRTZ),
            ];
            for (_, mode) in modes.into_iter().filter(|(is_set, _)| *is_set) {
                self.mode(Op::ExecutionMode, function, mode, &[ty.bits()]);
            }
        }
        if self.forbids_contraction {
            self.mode(Op::ExecutionMode, function, ExecutionMode::ContractionOff, &[]);
        }
        for mode in &entry.modes {
            let mut operands = Vec::new();
            self.opaque_operands(&mode.operands, &[], &mut operands);
            let op = if has_ids(&mode.operands) { Op::ExecutionModeId } else { Op::ExecutionMode };
            self.mode(op, function, ExecutionMode(mode.kind), &operands);
        }
    }
}
