//! Turns one entry point into a program that selection can walk: scalar IR with only `if`, `loop` and `block`, whose
//! resources are kernel arguments and whose variables have addresses.

mod arguments;
mod images;
mod memory;
mod tables;

use opsmith_backend::{control, resources, survey};
use opsmith_ir::{
    self as ir, AddressSpace, Attribute, Constant, Denormals, Diagnostic, FloatControls, Inst, Module, Op,
    OpaqueOperand, Stage, Type, TypeData, Value,
};
use opsmith_isa::object::{self, Kernel};
use opsmith_isa::{Feature, Opcode, Target, occupancy};

use crate::Options;
use crate::graphics::abi::Abi;
use crate::rules::Coverage;
pub(crate) use images::{Level, Variant};
pub(crate) use memory::Home;

pub(crate) struct Program {
    /// It has one entry point.
    pub(crate) module: Module,
    pub(crate) target: Target,
    /// Its place in a graphics pipeline, unless it is dispatched.
    pub(crate) stage: Option<Abi>,
    pub(crate) group_size: Option<[u32; 3]>,
    pub(crate) max_group_size: u32,
    pub(crate) arguments: arguments::Arguments,
    /// By the numbers that `access_image` and `update_image` carry.
    pub(crate) images: Vec<Variant>,
    pub(crate) survey: survey::Survey,
    pub(crate) memory: memory::Layout,
    pub(crate) keeps_positions: bool,
    known_zeros: opsmith_opt::KnownZeros,
    /// The one mode that the hardware has for f16 and f64 together.
    shared_controls: FloatControls,
}

impl Program {
    pub(crate) fn new(
        mut module: Module,
        stage: Option<Abi>,
        target: Target,
        options: &Options,
    ) -> Result<Self, Diagnostic> {
        let entry = module.entry_points[0].clone();
        let refuse = |message: String| Diagnostic::new(module.functions[entry.function].position, message);
        if stage.is_none() && !matches!(entry.stage, Stage::Compute | Stage::Kernel) {
            return Err(refuse(format!(
                "`{}` is a {:?} shader, and only kernels and compute, vertex and fragment shaders compile for {target}",
                entry.name, entry.stage
            )));
        }
        let group_size = entry.workgroup_size.map(|size| size.map(|axis| module.pool.bits(axis).unwrap_or(0) as u32));
        let limit = occupancy::limits(target).group_size;
        let invocations = group_size.map(|size| size.iter().fold(1u32, |product, &axis| product.saturating_mul(axis)));
        let max_group_size = invocations.or(entry.max_workgroup_invocations).unwrap_or(limit);
        if !(1..=limit).contains(&max_group_size) {
            return Err(refuse(format!(
                "a workgroup has {max_group_size} invocations, and {target} allows 1 to {limit}"
            )));
        }

        let mut modes = entry.modes.iter().filter(|mode| mode.name == "SubgroupSize").flat_map(|mode| &mode.operands);
        if let Some(&OpaqueOperand::Word(lanes)) = modes.find(|&it| *it != OpaqueOperand::Word(target.wave.lanes())) {
            return Err(refuse(format!(
                "`{}` asks for subgroups of {lanes}, and these waves have {} lanes (see --wave)",
                entry.name,
                target.wave.lanes()
            )));
        }

        let arguments = arguments::Arguments::bind(&mut module, options.robust_buffers)?;
        let buffers =
            resources::Arguments { segment: arguments.segment, buffers: &arguments.buffers, holds_records: false };
        resources::rewrite(&mut module, &buffers, options.robust_buffers)?;
        let mut images = images::lower(&mut module, &arguments, target)?;
        let known_zeros = opsmith_opt::lower(&mut module, &Coverage { target, stage: entry.stage })?.swap_remove(0);
        let function = module.entry_points[0].function;
        control::simplify(&mut module.pool, &mut module.functions[function]);
        images::drop_unused_channels(&mut module.functions[function], &mut images);
        let survey = survey::Survey::of(&module.pool, &module.functions[function]);
        let memory = memory::Layout::new(&module, &arguments, &survey, target)?;
        let shared_controls = shared_controls(&module, target)?;
        Ok(Self {
            module,
            target,
            stage,
            group_size,
            max_group_size,
            arguments,
            images,
            survey,
            memory,
            keeps_positions: options.keep_positions,
            known_zeros,
            shared_controls,
        })
    }

    pub(crate) fn function(&self) -> &ir::Function {
        &self.module.functions[self.module.entry_points[0].function]
    }

    /// The bits that an integer may have set.
    pub(crate) fn possible(&self, value: Value) -> u64 {
        self.known_zeros.possible(&self.module.pool, self.function(), value)
    }

    /// The kernel as far as it is known before selection.
    pub(crate) fn kernel(&self) -> Kernel {
        let entry = &self.module.entry_points[0];
        let mut kernel = Kernel::new(&entry.name, Vec::new());
        kernel.arguments.clone_from(&self.arguments.list);
        (kernel.group_size, kernel.max_group_size) = (self.group_size, self.max_group_size);
        (kernel.lds_bytes, kernel.data) = (self.memory.lds_bytes, self.memory.data.clone());
        // Selection and allocation may still rule this out.
        kernel.wgp_mode = self.stage.is_none() && !self.target.has(Feature::LdsMisalignedBug);
        let single = entry.float_controls[1];
        let denormals = |flushes| if flushes { object::Denormals::Flush } else { object::Denormals::Keep };
        let rounding = |to_zero| if to_zero { object::Rounding::Zero } else { object::Rounding::NearestEven };
        let mode = &mut kernel.float_mode;
        mode.denormals_32 = denormals(self.flushes_f32());
        mode.denormals_16_64 = denormals(self.shared_controls.denormals == Denormals::Flush);
        (mode.round_32, mode.round_16_64) =
            (rounding(single.round_to_zero), rounding(self.shared_controls.round_to_zero));
        // IEEE mode would make a minimum or maximum with a signalling NaN give NaN.
        mode.ieee = false;
        kernel
    }

    /// Whether f32 denormals become zero. A shader that does not mind gets that where it allows a faster multiply-add.
    pub(crate) fn flushes_f32(&self) -> bool {
        let entry = &self.module.entry_points[0];
        let is_faster = !self.target.has(Feature::FastFmaf) && self.target.processor.supports(Opcode::VMadF32);
        match entry.float_controls[1].denormals {
            Denormals::Unspecified => entry.stage != Stage::Kernel && is_faster,
            asked => asked == Denormals::Flush,
        }
    }

    /// Whether nothing in the dispatch can write what `pointer` points to.
    pub(crate) fn is_never_written(&self, pointer: Value) -> bool {
        let (pool, function, written) = (&self.module.pool, self.function(), &self.survey.written);
        if matches!(
            pool.space(function.type_of(pool, pointer)),
            Some(AddressSpace::Uniform | AddressSpace::PushConstant | AddressSpace::Constant)
        ) {
            return true;
        }
        let argument = |root| self.arguments.buffer_of(pool, function, root);
        let own = argument(survey::root_of(function, pointer));
        let is_apart = |&root: &Value| {
            own.zip(argument(root)).is_some_and(|(a, b)| a.offset != b.offset && (a.is_restrict || b.is_restrict))
        };
        let writes_texels = || self.images.iter().any(|it| it.kind.is_none() && it.data_words > 0);
        written.iter().all(is_apart) && (own.is_some_and(|own| own.is_restrict) || !writes_texels())
    }

    /// Names an instruction that no rule takes.
    pub(crate) fn cannot_compile(&self, inst: Inst) -> String {
        let (pool, function) = (&self.module.pool, self.function());
        let what = match function[inst].attribute {
            Attribute::Opaque(opaque) => pool[opaque].name.clone(),
            Attribute::Callee(callee) => {
                format!("a call of `{}`", self.module.functions[callee].name.as_deref().unwrap_or("a function"))
            }
            _ if function[inst].op == Op::Kill => "`kill`".to_owned(),
            _ => {
                let values = function.results(inst).iter().chain(function.operands(inst));
                let ty = values
                    .take(1)
                    .map(|&value| format!(" of {}", ir::text::type_name(pool, function.type_of(pool, value))));
                format!("`{}`{}", function[inst].op, ty.collect::<String>())
            }
        };
        format!("{what} cannot be compiled for {}", self.target)
    }

    pub(crate) fn describe_constant(&self, value: Value) -> String {
        let pool = &self.module.pool;
        match (pool.get(value), pool.type_of(value).map(|ty| (ty, pool[ty]))) {
            (Some(&Constant::Opaque(opaque)), _) | (_, Some((_, TypeData::Opaque(opaque)))) => {
                pool[opaque].name.clone()
            }
            (_, ty) => format!(
                "a constant expression{}",
                ty.map_or(String::new(), |(ty, _)| format!(" of {}", ir::text::type_name(pool, ty)))
            ),
        }
    }
}

/// The float controls of whichever of f16 and f64 the entry point uses. If it uses both, they must agree.
fn shared_controls(module: &Module, target: Target) -> Result<FloatControls, Diagnostic> {
    let entry = &module.entry_points[0];
    let ([half, _, double], function) = (entry.float_controls, &module.functions[entry.function]);
    let effect = |controls: FloatControls| (controls.denormals == Denormals::Flush, controls.round_to_zero);
    let uses = |ty| function.values().any(|value| function.type_of(&module.pool, value) == ty);
    if effect(half) == effect(double) || !uses(Type::F64) {
        Ok(half)
    } else if !uses(Type::F16) {
        Ok(double)
    } else {
        let message =
            format!("f16 and f64 ask for different rounding or denormal modes, and {target} has one for both");
        Err(Diagnostic::new(function.position, message))
    }
}
