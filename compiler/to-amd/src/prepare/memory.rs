//! Gives each variable its address: in LDS, in scratch, or in the read-only data after the code.

use opsmith_ir::{
    AddressSpace, Arena, Attribute, Constant, Diagnostic, Function, Global, GlobalId, Inst, Module, Pool, Position,
    Type, TypeData, Value,
};
use opsmith_isa::{Target, occupancy};
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::survey::Survey;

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

/// Takes whole dwords for a `ty` at `end`, and gives their offset. Large things get the alignment of the widest access.
fn take(end: &mut u32, pool: &Pool, ty: Type, align: u32) -> u32 {
    let layout = pool.layout(ty);
    let align = layout.align.max(align).max(1 << layout.size.clamp(4, 16).ilog2());
    let offset = end.checked_next_multiple_of(align).unwrap_or(u32::MAX);
    *end = offset.saturating_add(layout.size).saturating_add(3) & !3;
    offset
}

/// Whether it is one of the workgroup's blocks, which are all views of the same memory.
pub(super) fn is_overlaid(pool: &Pool, global: &Global) -> bool {
    global.qualifiers.aliased && matches!(pool[global.ty], TypeData::Struct(id) if pool[id].is_block)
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
        layout.place_workgroup_memory(pool, used().filter(|(_, global)| global.space == AddressSpace::Workgroup));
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

    /// Aliased blocks share the start. An array whose length the dispatch decides comes after everything else.
    fn place_workgroup_memory<'a>(&mut self, pool: &Pool, globals: impl Iterator<Item = (GlobalId, &'a Global)>) {
        let mut globals: Vec<_> = globals.collect();
        let is_open =
            |global: &Global| matches!(pool[global.ty], TypeData::Array { .. }) && pool.layout(global.ty).size == 0;
        globals
            .sort_by_key(|(_, global)| (is_open(global), !is_overlaid(pool, global), pool.layout(global.ty).size < 16));
        for (id, global) in globals {
            let mut end = if is_overlaid(pool, global) { 0 } else { self.lds_bytes };
            let align = if is_open(global) { global.align.max(16) } else { global.align };
            self.homes[id] = Some(Home::Local(take(&mut end, pool, global.ty, align)));
            self.lds_bytes = self.lds_bytes.max(end);
        }
    }
}

fn first_bytes(pool: &Pool, global: &Global, len: u32) -> Result<Vec<u8>, Diagnostic> {
    let mut bytes = vec![0; len as usize];
    global.initializer.map_or(Ok(()), |first| write_constant(pool, global.ty, first, &mut bytes, global.position))?;
    Ok(bytes)
}

/// Writes `value` at the start of `bytes`, which are zero, as a `ty` lies in memory.
fn write_constant(pool: &Pool, ty: Type, value: Value, bytes: &mut [u8], position: Position) -> Result<(), Diagnostic> {
    match pool.get(value) {
        Some(Constant::Zero)
            if matches!(
                pool.space(ty),
                Some(AddressSpace::Function | AddressSpace::Private | AddressSpace::Workgroup)
            ) =>
        {
            bytes.iter_mut().take(4).for_each(|byte| *byte = u8::MAX);
        }
        Some(Constant::Zero | Constant::Undefined) => {}
        Some(Constant::Scalar(bits)) => bytes
            .iter_mut()
            .zip(&bits.to_le_bytes()[..pool.layout(ty).size as usize])
            .for_each(|(to, from)| *to = *from),
        Some(Constant::Composite(elements)) => {
            for (index, &element) in (0..).zip(elements) {
                let (inner, offset) = (pool.declared_element(ty, index).unwrap_or(ty), pool.element_offset(ty, index));
                write_constant(pool, inner, element, bytes.get_mut(offset as usize..).unwrap_or_default(), position)?;
            }
        }
        _ => return Err(Diagnostic::new(position, "an initializer that holds an address cannot be compiled for AMD")),
    }
    Ok(())
}
