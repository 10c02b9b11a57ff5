//! Turns one entry point into a program that selection can walk: scalar IR with only `if`, `loop` and `block`, whose
//! textures are fetches and whose variables have addresses.

mod arguments;
mod memory;
mod resources;
mod textures;

use std::collections::BTreeMap;

use opsmith_backend::resources::Buffer;
use opsmith_backend::survey::Survey;
use opsmith_backend::{control, images};
use opsmith_ir::{Attribute, Builtin, Denormals, Diagnostic, Function, GlobalId, Module, Op, Stage, Type};
use opsmith_isa::terascale::{Opcode, Processor};
use opsmith_opt::KnownZeros;

use crate::Options;
use crate::rules::Coverage;
pub(crate) use memory::Home;
pub(crate) use resources::{Resources, data_format, descriptor};

pub(crate) struct Program {
    /// It has one entry point.
    pub(crate) module: Module,
    pub(crate) processor: Processor,
    /// The most in a workgroup.
    pub(crate) invocations: u32,
    /// The GPRs that the hardware sets. Arrays come after them.
    pub(crate) input_gprs: u32,
    /// The global that stands for the arguments, and those that give buffers' addresses.
    pub(crate) segment: GlobalId,
    pub(crate) buffers: BTreeMap<GlobalId, Buffer>,
    pub(crate) survey: Survey,
    pub(crate) memory: memory::Layout,
    pub(crate) known_zeros: KnownZeros,
}

impl Program {
    pub(crate) fn new(mut module: Module, resources: &mut Resources, options: &Options) -> Result<Self, Diagnostic> {
        let (entry, processor) = (&module.entry_points[0], resources.processor);
        let (function, limit) = (entry.function, processor.limits().group_size);
        let group_size = entry.workgroup_size.map(|size| size.map(|axis| module.pool.bits(axis).unwrap_or(0) as u32));
        let stated =
            group_size.map(|size| size.into_iter().fold(1, u32::saturating_mul)).or(entry.max_workgroup_invocations);
        if let Some(count) = stated.filter(|count| !(1..=limit).contains(count)) {
            let message = format!("a workgroup has {count} invocations, and {processor} allows 1 to {limit}");
            return Err(Diagnostic::new(module.functions[function].position, message));
        }
        resources.meta.group_size = group_size;

        let globals = module.globals.clone();
        images::lower(&mut module, &mut |builder, request| textures::fetch(builder, &request, &globals, resources))?;
        let (segment, buffers) = arguments::bind(&mut module, resources, options.robust_buffers)?;
        let arguments =
            opsmith_backend::resources::Arguments { segment: Some(segment), buffers: &buffers, holds_records: true };
        opsmith_backend::resources::rewrite(&mut module, &arguments, options.robust_buffers)?;
        let known_zeros = opsmith_opt::lower(&mut module, &Coverage(processor))?.swap_remove(0);
        control::simplify(&mut module.pool, &mut module.functions[function]);
        let survey = Survey::of(&module.pool, &module.functions[function]);
        let memory = memory::Layout::new(&module, &survey, processor)?;
        let invocations = stated.unwrap_or(1);
        Ok(Self { module, processor, invocations, input_gprs: 0, segment, buffers, survey, memory, known_zeros })
    }

    pub(crate) fn function(&self) -> &Function {
        &self.module.functions[self.module.entry_points[0].function]
    }
}

/// Refuses what the processor is not compiled for, while it still has the name that the source gave it.
pub(crate) fn check_features(module: &Module, processor: Processor) -> Result<(), Diagnostic> {
    use Builtin::*;
    let (pool, entry) = (&module.pool, &module.entry_points[0]);
    let function = &module.functions[entry.function];
    let [half, single, _] = entry.float_controls;
    let mut found = match (single.round_to_zero || half.round_to_zero, single.denormals) {
        (true, _) => Some((function.position, "rounding towards zero".to_owned())),
        (_, Denormals::Preserve) if matches!(entry.stage, Stage::Vertex | Stage::Fragment) => {
            Some((function.position, "preserving the denormals of f32 in a graphics stage".to_owned()))
        }
        _ => None,
    };
    function.walk(Function::BODY, &mut |inst| {
        let (op, mut values) = (function[inst].op, function.results(inst).iter().chain(function.operands(inst)));
        let what = match function[inst].attribute {
            _ if found.is_some() => return,
            _ if values.any(|&value| pool.component(function.type_of(pool, value)) == Type::F64) => {
                "doubles (f64)".to_owned()
            }
            _ if matches!(op, Op::Fconvert | Op::PackHalf2x16 | Op::UnpackHalf2x16)
                && !Opcode::Flt16ToFlt32.is_on(processor) =>
            {
                format!("half floats (f16), as in this `{op}`,")
            }
            Attribute::Builtin(
                LocalId | LocalIndex | GlobalId | GroupId | GroupSize | GroupCount | GlobalOffset,
                _,
            ) => return,
            Attribute::Builtin(Dimensions, _) => "the number of a dispatch's dimensions".to_owned(),
            Attribute::Builtin(..) => "the built-in values of subgroups".to_owned(),
            Attribute::Image(_) | Attribute::Opaque(_) => return,
            _ if op.is_convergent() && !op.writes() && op != Op::Call => format!("subgroup operations (`{op}`)"),
            _ => return,
        };
        found = Some((function[inst].position, what));
    });
    found.map_or(Ok(()), |(position, what)| {
        Err(Diagnostic::new(position, format!("{what} cannot be compiled for {processor}")))
    })
}
