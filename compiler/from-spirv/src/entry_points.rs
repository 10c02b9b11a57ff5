//! Entry points, their execution modes, and what those permit of floating-point arithmetic.

use opsmith_ir::{
    AddressSpace, Annotation, Constant, Denormals, EntryPoint, Flags, OpaqueOperand, Stage, Type, TypeData, Value,
};
use opsmith_spirv::{Decoration, ExecutionMode, ExecutionModel, FPFastMathMode, Id, Instruction};
use rustc_hash::FxHashMap;

use crate::annotations::fast_math;
use crate::{Reader, Result, generated};

const FLOATS: [Type; 3] = [Type::F16, Type::F32, Type::F64];
/// What a module gives up to have signed zeros, infinities and NaN treated loosely.
const SPECIAL_VALUES: [Flags; 3] = [Flags::NO_SIGNED_ZERO, Flags::NO_INF, Flags::NO_NAN];

#[derive(Default)]
pub(crate) struct Declarations<'a> {
    pub points: Vec<Instruction<'a>>,
    pub modes: Vec<Instruction<'a>>,
    /// The constant that is decorated `WorkgroupSize`, which overrides the modes.
    pub workgroup_size: Option<Value>,
    /// What every entry point permits of f16, f32 and f64.
    permitted: [Flags; 3],
    /// The widths at which a fast-math mask asks for special values to be kept.
    keeps_special_values: [bool; 3],
}

impl Declarations<'_> {
    /// In other stages a built-in stays a variable, since its decorations matter.
    pub(crate) fn are_all_compute(&self) -> bool {
        let is_compute = |model| matches!(ExecutionModel(model), ExecutionModel::GLCompute | ExecutionModel::Kernel);
        self.points.iter().all(|point| is_compute(point.arg(0)))
    }

    fn note_fast_math(&mut self, width: usize, permitted: Flags) {
        self.keeps_special_values[width] |= SPECIAL_VALUES.iter().any(|&flag| !permitted.contains(flag));
    }
}

impl<'a> Reader<'a> {
    pub(crate) fn entry_points(&mut self) -> Result<Vec<EntryPoint>> {
        // Vulkan would also let NaN and infinity be ignored, but real shaders count on both.
        let shader = Flags::FUSE | Flags::REASSOCIATE | Flags::APPROXIMATE | Flags::NO_SIGNED_ZERO;
        self.entries.permitted = [if self.is_kernel { Flags::FUSE } else { shader }; 3];
        self.line = None;
        let mut modes: FxHashMap<Id, Vec<Instruction>> = FxHashMap::default();
        self.entries.modes.iter().for_each(|&mode| modes.entry(mode.id(0)).or_default().push(mode));
        let points = self.entries.points.clone();
        let read = |point: Instruction<'a>| self.entry_point(point, modes.get(&point.id(1)).map_or(&[], Vec::as_slice));

        points.into_iter().map(read).collect()
    }

    fn entry_point(&mut self, inst: Instruction<'a>, modes: &[Instruction<'a>]) -> Result<EntryPoint> {
        self.visit(inst);
        let stage = generated::stage(ExecutionModel(inst.arg(0))).unwrap_or(Stage::Other(inst.arg(0)));
        let (name, interface) = inst.string(2);
        let mut entry = EntryPoint::new(name, self.function_id(inst.id(1))?, stage);
        for address in interface.iter().filter_map(|&id| self.constant(id).ok()) {
            if let Some(&Constant::Global(global)) = self.module.pool.get(address)
                && !matches!(self.module.globals[global].space, AddressSpace::Private | AddressSpace::Workgroup)
            {
                entry.interface.push(global);
            }
        }
        for &mode in modes {
            self.visit(mode);
            self.execution_mode(&mut entry, mode)?;
        }
        let has_workgroups =
            entry.workgroup_size.is_some() || matches!(stage, Stage::Compute | Stage::Task | Stage::Mesh);
        if let Some(size) = self.entries.workgroup_size.filter(|_| has_workgroups) {
            if self.module.pool[self.type_of(size)] != (TypeData::Vector { element: Type::I32, len: 3 }) {
                return Err(self.error("the WorkgroupSize constant is not three 32-bit integers"));
            }
            entry.workgroup_size = Some([self.extract(size, 0)?, self.extract(size, 1)?, self.extract(size, 2)?]);
        }
        Ok(entry)
    }

    fn execution_mode(&mut self, entry: &mut EntryPoint, inst: Instruction<'a>) -> Result<()> {
        let mode = ExecutionMode(inst.arg(1));
        let width = FLOATS.iter().position(|ty| ty.bits() == inst.arg(2));
        match (mode, width) {
            (ExecutionMode::LocalSize, _) => {
                entry.workgroup_size = Some([2, 3, 4].map(|place| self.module.pool.i32(inst.arg(place))));
            }
            (ExecutionMode::LocalSizeId, _) => {
                let [x, y, z] = [2, 3, 4].map(|place| {
                    let size = self.constant(inst.arg(place))?;
                    self.resize(size, Type::I32, false)
                });
                entry.workgroup_size = Some([x?, y?, z?]);
            }
            (ExecutionMode::DenormPreserve, Some(width)) => entry.float_controls[width].denormals = Denormals::Preserve,
            (ExecutionMode::DenormFlushToZero, Some(width)) => entry.float_controls[width].denormals = Denormals::Flush,
            (ExecutionMode::RoundingModeRTZ, Some(width)) => entry.float_controls[width].round_to_zero = true,
            (ExecutionMode::SignedZeroInfNanPreserve, Some(width)) => {
                self.entries.permitted[width] = self.entries.permitted[width].without(Flags::NO_SIGNED_ZERO);
                self.entries.keeps_special_values[width] = true;
            }
            (ExecutionMode::ContractionOff, _) => self.entries.permitted = [Flags::NONE; 3],
            _ if mode.is_fast_math_default() => self.fast_math_default(inst)?,
            _ => entry.modes.push(self.annotation(mode.name(), mode.0, inst, 2)?),
        }
        Ok(())
    }

    fn fast_math_default(&mut self, inst: Instruction) -> Result<()> {
        let ty = self.type_entry(inst.id(2))?.ty;
        if let Some(width) = FLOATS.iter().position(|&float| float == ty) {
            let permitted = fast_math(FPFastMathMode(self.number(inst.arg(3)).unwrap_or(0) as u32));
            self.entries.note_fast_math(width, permitted);
            self.entries.permitted[width] = self.entries.permitted[width] & (permitted | Flags::APPROXIMATE);
        }
        Ok(())
    }

    /// What the floating-point instruction `id` permits. One of `types` is made of floats.
    pub(crate) fn float_flags(&mut self, id: Id, types: [Type; 2]) -> Flags {
        let pool = &self.module.pool;
        let component = |ty| pool.component(pool.declared_element(ty, 0).unwrap_or(ty));
        let width = types.iter().find_map(|&ty| FLOATS.iter().position(|&float| float == component(ty))).unwrap_or(1);
        let mut flags = self.entries.permitted[width];
        if let Some(note) = self.annotations.find(id, Decoration::FPFastMathMode) {
            let permitted = fast_math(FPFastMathMode(note.word()));
            self.entries.note_fast_math(width, permitted);
            flags = permitted | flags & Flags::APPROXIMATE;
        }
        if self.annotations.find(id, Decoration::NoContraction).is_some() {
            flags = flags & Flags::APPROXIMATE;
        }
        flags
    }

    /// Adds the entry points to the module. A shader that wants special values kept says so in one way.
    pub(crate) fn finish_entry_points(&mut self, mut entry_points: Vec<EntryPoint>) {
        let mode = ExecutionMode::SignedZeroInfNanPreserve;
        for (ty, _) in
            FLOATS.iter().zip(self.entries.keeps_special_values).filter(|(_, keeps)| *keeps && !self.is_kernel)
        {
            let operands = vec![OpaqueOperand::Word(ty.bits())];
            let annotation = Annotation { name: mode.to_string(), kind: mode.0, operands };
            entry_points.iter_mut().for_each(|entry| entry.modes.push(annotation.clone()));
        }
        self.module.entry_points = entry_points;
    }
}
