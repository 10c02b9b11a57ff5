//! Gives each variable its address: in LDS, among the GPRs that hold arrays, or in a constant buffer of tables.

use opsmith_backend::layout::{first_bytes, place_workgroup_memory, take};
use opsmith_backend::survey::Survey;
use opsmith_ir::{AddressSpace, Arena, Attribute, Constant, Diagnostic, GlobalId, Inst, Module};
use opsmith_isa::terascale::Processor;
use rustc_hash::FxHashMap;

/// What one constant buffer holds.
const MAX_TABLE_BYTES: u32 = 1 << 16;

#[derive(Debug, Clone, Copy)]
pub(crate) enum Home {
    /// At this offset in LDS, or in the arrays.
    Local(u32),
    /// At this offset in the tables.
    Table(u32),
}

#[derive(Default)]
pub(crate) struct Layout {
    /// None for a resource.
    pub(crate) homes: Arena<GlobalId, Option<Home>>,
    pub(crate) variables: FxHashMap<Inst, u32>,
    pub(crate) lds_bytes: u32,
    pub(crate) private_bytes: u32,
    pub(crate) tables: Vec<u32>,
    /// What private globals start with, as dwords by their offsets.
    pub(crate) initializers: Vec<(u32, u32)>,
}

impl Layout {
    pub(super) fn new(module: &Module, survey: &Survey, processor: Processor) -> Result<Self, Diagnostic> {
        let (pool, entry, limits) = (&module.pool, &module.entry_points[0], processor.limits());
        let function = &module.functions[entry.function];
        let check = |what: &str, bytes: u32, limit: u32| match bytes > limit {
            true => Err(Diagnostic::new(
                function.position,
                format!("`{}` needs {bytes} bytes of {what}, and {processor} has {limit}", entry.name),
            )),
            false => Ok(()),
        };
        let check_private = |bytes| check("registers for its arrays", bytes, 16 * limits.gprs);
        let mut layout = Self { homes: Arena::filled(module.globals.len(), None), ..Self::default() };
        let used = || survey.globals.iter().map(|&id| (id, &module.globals[id]));
        layout.lds_bytes =
            place_workgroup_memory(pool, used(), |id, offset| layout.homes[id] = Some(Home::Local(offset)));
        check("workgroup memory", layout.lds_bytes, limits.lds_bytes)?;
        for &variable in &survey.variables {
            if let Attribute::Access(access) = function[variable].attribute {
                layout.variables.insert(variable, take(&mut layout.private_bytes, pool, access.ty, access.align));
            }
        }
        check_private(layout.private_bytes)?;
        for (id, global) in used() {
            let dwords = |len| -> Result<Vec<u32>, Diagnostic> {
                Ok(first_bytes(pool, global, len)?.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
            };
            match global.space {
                AddressSpace::Private => {
                    let offset = take(&mut layout.private_bytes, pool, global.ty, global.align);
                    check_private(layout.private_bytes)?;
                    if global.initializer.is_some_and(|first| pool.get(first) != Some(&Constant::Undefined)) {
                        layout.initializers.extend((offset..).step_by(4).zip(dwords(layout.private_bytes - offset)?));
                    }
                    layout.homes[id] = Some(Home::Local(offset));
                }
                AddressSpace::Constant | AddressSpace::Global
                    if global.initializer.is_some()
                        && (global.space == AddressSpace::Constant || global.qualifiers.read_only) =>
                {
                    let mut end = 4 * layout.tables.len() as u32;
                    let offset = take(&mut end, pool, global.ty, global.align);
                    check("constant tables", end, MAX_TABLE_BYTES)?;
                    layout.tables.resize(offset as usize / 4, 0);
                    layout.tables.extend(dwords(end - offset)?);
                    layout.homes[id] = Some(Home::Table(offset));
                }
                _ => {}
            }
        }
        Ok(layout)
    }
}
