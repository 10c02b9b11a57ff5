//! Gives a job's arguments to a kernel's parameters and a shader's resources.

use std::collections::BTreeMap;

use opsmith_ir::eval::Leaves;
use opsmith_ir::{AddressSpace, Binding, Function, Global, Type, TypeData};
use opsmith_job::ArgKind;

use crate::image;
use crate::memory::{Memory, Shape, Sharing};
use crate::program::{Program, describe};

impl Program<'_> {
    /// Gives each argument's bytes their place, and the entry point its parameters. `own_copies` come from
    /// [`Self::place_argument_variables`].
    pub(crate) fn bind_job(&mut self, own_copies: &[u64], memory: &mut Memory) -> Result<(), String> {
        for (index, arg) in self.job.args.iter().enumerate() {
            let (name, sharing) = match arg.kind {
                ArgKind::Buffer(_) => (format!("the buffer of argument {index}"), Sharing::Dispatch(Some(index))),
                ArgKind::Handle(_) => (format!("the image of argument {index}"), Sharing::Dispatch(Some(index))),
                _ => ("the push constants".to_owned(), Sharing::Dispatch(None)),
            };
            self.buffers.push(memory.add(name, arg.bytes.len() as u64, sharing)?);
        }
        let contents: Vec<_> =
            self.job.args.iter().map(|arg| arg.bytes_with_addresses(|index| self.buffers[index])).collect();
        self.bind_parameters(&contents, own_copies, memory)?;
        self.buffers.iter().zip(contents).for_each(|(&address, bytes)| memory.initialize(address, bytes));
        Ok(())
    }

    /// The address of each kernel argument that is workgroup memory or the kernel's own copy, and 0 for the rest.
    pub(crate) fn place_argument_variables(&self, memory: &mut Memory) -> Result<Vec<u64>, String> {
        let details = &self.module.functions[self.entry.function].parameter_details;
        let place = |(index, arg): (usize, &opsmith_job::Arg)| match (arg.kind, details.get(index)) {
            (ArgKind::Local(size), _) => memory.add(format!("argument {index}"), size.into(), Sharing::Workgroup),
            (ArgKind::ByValue, Some(details)) if details.by_value => {
                let declared = details.pointee.map_or(0, |pointee| self.module.pool.layout(pointee.ty).size);
                memory.add(
                    format!("argument {index}"),
                    (arg.bytes.len() as u64).max(declared.into()),
                    Sharing::Invocation,
                )
            }
            _ => Ok(0),
        };
        self.job.args.iter().enumerate().map(place).collect()
    }

    fn bind_parameters(&mut self, contents: &[Vec<u8>], own: &[u64], memory: &mut Memory) -> Result<(), String> {
        let (pool, function) = (&self.module.pool, &self.module.functions[self.entry.function]);
        let parameters = function.parameters(Function::BODY);
        if parameters.len() > contents.len() {
            let (name, wanted, given) = (&self.entry.name, parameters.len(), contents.len());
            return Err(format!("`{name}` takes {wanted} arguments, and the job gives {given}"));
        }
        for (index, (&parameter, arg)) in parameters.iter().zip(&self.job.args).enumerate() {
            let ty = function.type_of(pool, parameter);
            let (shape, space) = (Shape::of(pool, ty), pool.space(ty));
            let mut leaves = Leaves::new();
            match arg.kind {
                ArgKind::Buffer(_) if space.is_some_and(|space| space != AddressSpace::Workgroup) => {
                    leaves.push(self.buffers[index])
                }
                ArgKind::Local(_) | ArgKind::ByValue if own[index] != 0 && space.is_some() => {
                    memory.initialize(own[index], contents[index].clone());
                    leaves.push(own[index]);
                }
                ArgKind::ByValue if contents[index].len() as u64 >= shape.extent => {
                    shape.read(&contents[index], &mut leaves)
                }
                _ => {
                    let ty = opsmith_ir::text::type_name(pool, ty);
                    return Err(format!("argument {index} of the job does not suit a parameter of type {ty}"));
                }
            }
            self.arguments.push(leaves);
        }
        Ok(())
    }

    /// The address of a global that the module does not own. If the job lacks it, the fault waits for its first use.
    pub(crate) fn bind_resource(&self, global: &Global, memory: &mut Memory) -> Result<u64, String> {
        let name = describe("global", global.name.as_ref());
        let lack = match (global.space, global.binding) {
            (AddressSpace::PushConstant, _) => {
                match self.job.args.iter().position(|arg| arg.kind == ArgKind::PushConstants) {
                    Some(index) => return Ok(self.buffers[index]),
                    None => "the job has no push constants".to_owned(),
                }
            }
            (AddressSpace::Storage | AddressSpace::Uniform | AddressSpace::Handle, Some(Binding { set, binding })) => {
                let (pool, place) = (&self.module.pool, format!("set {set}, binding {binding}"));
                let is_array = matches!(pool[global.ty], TypeData::Array { .. });
                let ty = pool.declared_element(global.ty, 0).filter(|_| is_array).unwrap_or(global.ty);
                let mut elements = BTreeMap::new();
                for (element, index) in self.job.elements(set, binding) {
                    elements.insert(element.into(), self.bind_element(ty, index, &place, memory)?);
                }
                let kind = if global.space == AddressSpace::Handle { "image or sampler" } else { "buffer" };
                let lack = format!("the job has no {kind} for {place}");
                match elements.get(&0) {
                    _ if is_array => return memory.add(lack, 0, Sharing::Descriptors(elements)),
                    Some(&address) => return Ok(address),
                    None => lack,
                }
            }
            (space, _) => format!("a job cannot provide {name}, which is in the `{space}` space"),
        };
        memory.add(lack, 0, Sharing::Absent)
    }

    /// The address at which a shader finds an argument, as a buffer or a handle of type `ty`.
    fn bind_element(&self, ty: Type, index: usize, place: &str, memory: &mut Memory) -> Result<u64, String> {
        let (pool, arg) = (&self.module.pool, &self.job.args[index]);
        let wanted = match pool.is_handle(ty) {
            true => image::mismatch(pool[ty], arg.handle()),
            false if arg.is_buffer() => return Ok(self.buffers[index]),
            false => Some("a buffer".to_owned()),
        };
        if let Some(wanted) = wanted {
            return memory.add(
                format!("the shader uses {wanted} at {place}, which argument {index} is not"),
                0,
                Sharing::Absent,
            );
        }
        let address = memory.add(format!("the handle at {place}"), 8, Sharing::Dispatch(None))?;
        memory.initialize(address, image::handles(index).to_le_bytes().into());
        Ok(address)
    }
}
