//! Gives each variable its address: in LDS, in scratch, or in the read-only data after the code.

use opsmith_backend::layout::{first_bytes, place_workgroup_memory, take};
use opsmith_backend::survey::Survey;
use opsmith_ir::{AddressSpace, Arena, Attribute, Constant, Diagnostic, Function, GlobalId, Inst, Module, Value};
use opsmith_isa::{Target, occupancy};
use rustc_hash::FxHashMap;

use super::arguments::Arguments;

/// The most read-only data that a kernel may have.
const MAX_DATA_BYTES: u32 = 1 << 28;

/// Where a global is.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Home {
    /// Its address is an argument.
    PointerArgument { offset: u32, bytes: u32 },
    /// It is the arguments themselves.
    Arguments,
    /// At this offset in LDS or scratch.
    Local(u32),
    /// At this offset in the kernel's data.
    Data(u32),
}

#[derive(Default)]
pub(crate) struct Layout {
    pub(crate) homes: Arena<GlobalId, Option<Home>>,
    pub(crate) variables: FxHashMap<Inst, u32>,
    pub(crate) lds_bytes: u32,
    pub(crate) scratch_bytes: u32,
    pub(crate) data: Vec<u8>,
    /// The first bytes of private globals, by their offsets in scratch.
    pub(crate) private_initializers: Vec<(u32, Vec<u8>)>,
}

impl Layout {
    pub(super) fn new(
        module: &Module,
        arguments: &Arguments,
        survey: &Survey,
        target: Target,
    ) -> Result<Self, Diagnostic> {
        let (pool, function) = (&module.pool, &module.functions[module.entry_points[0].function]);
        let mut layout = Self { homes: Arena::filled(module.globals.len(), None), ..Self::default() };
        let used = || survey.globals.iter().map(|&id| (id, &module.globals[id]));
        layout.lds_bytes =
            place_workgroup_memory(pool, used(), |id, offset| layout.homes[id] = Some(Home::Local(offset)));
        for &variable in &survey.variables {
            if let Attribute::Access(access) = function[variable].attribute {
                layout.variables.insert(variable, take(&mut layout.scratch_bytes, pool, access.ty, access.align));
            }
        }
        let limits = occupancy::limits(target);
        let check = |position, what: &str, bytes: u32, limit: u32| match bytes > limit {
            true => Err(Diagnostic::new(
                position,
                format!("`{}` needs {bytes} bytes of {what}, and {target} allows {limit}", module.entry_points[0].name),
            )),
            false => Ok(()),
        };
        for (id, global) in used().filter(|(_, global)| global.space != AddressSpace::Workgroup) {
            let may_be_it = |&root: &Value| match pool.get(root) {
                Some(constant) => *constant == Constant::Global(id),
                None => !function.parameters(Function::BODY).contains(&root),
            };
            let is_writable = global.space == AddressSpace::Global && !global.qualifiers.read_only;
            let is_written = is_writable && survey.written.iter().any(may_be_it);
            layout.homes[id] = Some(match (global.space, arguments.buffers.get(&id)) {
                (_, Some(buffer)) => Home::PointerArgument { offset: buffer.offset, bytes: 8 },
                (AddressSpace::PushConstant, _) => Home::Arguments,
                (AddressSpace::Private, _) => {
                    let offset = take(&mut layout.scratch_bytes, pool, global.ty, global.align);
                    check(global.position, "private memory for each lane", layout.scratch_bytes, limits.scratch_bytes)?;
                    if global.initializer.is_some_and(|first| pool.get(first) != Some(&Constant::Undefined)) {
                        layout
                            .private_initializers
                            .push((offset, first_bytes(pool, global, layout.scratch_bytes - offset)?));
                    }
                    Home::Local(offset)
                }
                (AddressSpace::Constant | AddressSpace::Global, _) if global.initializer.is_some() && !is_written => {
                    let mut end = layout.data.len() as u32;
                    let offset = take(&mut end, pool, global.ty, global.align);
                    check(global.position, "constant data", end, MAX_DATA_BYTES)?;
                    layout.data.resize(offset as usize, 0);
                    layout.data.extend(first_bytes(pool, global, end - offset)?);
                    Home::Data(offset)
                }
                (space, _) => {
                    let name = global.name.as_ref().map_or(String::new(), |name| format!(" `{name}`"));
                    let message = format!(
                        "the {space:?} variable{name} cannot be compiled for {target}: a kernel's own globals must be constant, private or shared by a workgroup"
                    );
                    return Err(Diagnostic::new(global.position, message));
                }
            });
        }
        check(function.position, "workgroup memory", layout.lds_bytes, limits.lds_bytes)?;
        check(function.position, "private memory for each lane", layout.scratch_bytes, limits.scratch_bytes)?;
        Ok(layout)
    }
}
