//! The first pass: everything outside functions.

use opsmith_ir::{
    AddressSpace, Addressing, Binding, Builtin, Constant, FileId, Flags, Global, Position, Qualifiers, Type, TypeData,
};
use opsmith_spirv::{AddressingModel, BuiltIn, Capability, Decoration, Extension, Id, Instruction, Op};

use crate::functions::Body;
use crate::ids::{BuiltinVariable, Entry};
use crate::{Reader, Result, generated};

/// The flags that each access to memory with these qualifiers gets.
pub(crate) fn access_flags(qualifiers: Qualifiers) -> Flags {
    let flag = |is_set, flag| if is_set { flag } else { Flags::NONE };
    flag(qualifiers.coherent, Flags::COHERENT) | flag(qualifiers.volatile, Flags::VOLATILE)
}

impl<'a> Reader<'a> {
    /// Reads the declarations, and finds the functions.
    pub(crate) fn declarations(&mut self) -> Result<Vec<Body<'a>>> {
        let mut bodies = Vec::new();
        let mut instructions = self.source.instructions();
        while let Some(inst) = instructions.next() {
            self.visit(inst);
            match inst.op() {
                Op::Function => bodies.push(self.scan_function(inst, &mut instructions)?),
                _ => self.declaration(inst)?,
            }
        }
        if self.module.spirv.capabilities.contains(&Capability::PhysicalStorageBufferAddresses.0) {
            self.note_pointees();
        }
        Ok(bodies)
    }

    fn declaration(&mut self, inst: Instruction<'a>) -> Result<()> {
        match inst.op() {
            Op::Capability => {
                self.is_kernel |= inst.arg(0) == Capability::Kernel.0;
                self.module.spirv.capabilities.push(inst.arg(0));
            }
            Op::Extension => self.module.spirv.extensions.push(inst.string(0).0.into_owned()),
            Op::MemoryModel => {
                self.module.spirv.memory_model = Some(inst.arg(1));
                self.module.pool.addressing = match AddressingModel(inst.arg(0)) {
                    AddressingModel::Physical32 => Addressing::Physical32,
                    AddressingModel::Physical64 => Addressing::Physical64,
                    _ => Addressing::Logical,
                };
            }
            Op::EntryPoint => self.entries.points.push(inst),
            Op::ExecutionMode | Op::ExecutionModeId => self.entries.modes.push(inst),
            Op::Line | Op::NoLine => self.set_line(inst),
            Op::Name | Op::MemberName => self.annotate(inst)?,
            Op::Variable => self.global(inst)?,
            // A set that is named after its extension declares that too, as far as drivers are concerned.
            Op::ExtInstImport => {
                let (name, extensions) = (inst.string(0).0.into_owned(), &mut self.module.spirv.extensions);
                if Extension::from_name(&name).is_some() && !extensions.contains(&name) {
                    extensions.push(name);
                }
            }
            Op::String | Op::ModuleProcessed | Op::Nop => {}
            Op::Source | Op::SourceContinued | Op::SourceExtension => {}
            op if op.is_annotation() => self.annotate(inst)?,
            op if op.is_type() => self.declare_type(inst)?,
            _ if self.is_debug_information(inst) => {}
            _ => self.declare_constant(inst)?,
        }
        Ok(())
    }

    /// Reads `OpLine` or `OpNoLine`.
    pub(crate) fn set_line(&mut self, inst: Instruction) {
        self.line =
            if inst.op() == Op::Line { self.source_position(inst.id(0), inst.arg(1), inst.arg(2)) } else { None };
    }

    /// A position in the file that the string `name` names.
    pub(crate) fn source_position(&mut self, name: Id, line: u32, column: u32) -> Option<Position> {
        let file = match *self.ids.get(name) {
            Entry::File(file) => file,
            _ => {
                let file = FileId(self.module.files.len().try_into().ok()?);
                self.module.files.push(self.string(name)?);
                self.ids.set(name, Entry::File(file));
                file
            }
        };
        (line != 0).then_some(Position::Source { file, line, column: column.try_into().unwrap_or(0) })
    }

    /// The text of the `OpString` `id`.
    pub(crate) fn string(&self, id: Id) -> Option<String> {
        Some(self.source.def(id).filter(|def| def.op() == Op::String)?.string(0).0.into_owned())
    }

    fn global(&mut self, inst: Instruction<'a>) -> Result<()> {
        let (id, pointer) = self.typed_result(inst)?;
        let (Some(pointee), TypeData::Pointer(space)) = (pointer.pointee, self.module.pool[pointer.ty]) else {
            return Err(self.error("its type is not a pointer"));
        };
        let builtin = self.annotations.find(id, Decoration::BuiltIn).map(|note| BuiltIn(note.word()));
        let counts_invocations = builtin == Some(BuiltIn::GlobalSize);
        let builtin = if counts_invocations { Some(Builtin::GroupCount) } else { builtin.and_then(generated::builtin) };
        if let Some(builtin) = builtin.filter(|_| self.entries.are_all_compute()) {
            self.ids.set(id, Entry::Builtin { builtin: BuiltinVariable { builtin, counts_invocations }, index: None });
            return Ok(());
        }
        let pointee = self.type_entry(pointee)?;
        let mut global = Global::new(pointee.ty, space);
        global.name = self.annotations.name(id);
        global.signedness = pointee.signedness;
        global.position = self.position;
        global.initializer = inst.args().get(1).map(|&value| self.constant(value)).transpose()?;
        self.decorate_global(id, &mut global)?;
        if space == AddressSpace::Function || pointee.ty == Type::VOID {
            return Err(self.error("a variable outside functions must hold something, and not in the Function class"));
        }
        let inherited = access_flags(global.qualifiers);
        let global = self.module.globals.push(global);
        let address = self.module.pool.constant(pointer.ty, Constant::Global(global));
        self.define_pointer(id, address, pointee.ty, inherited);
        Ok(())
    }

    fn decorate_global(&mut self, id: Id, global: &mut Global) -> Result<()> {
        const FIRST: Binding = Binding { set: 0, binding: 0 };
        for note in self.annotations.of(id) {
            match note.kind() {
                None => {}
                Some(Decoration::DescriptorSet) => global.binding.get_or_insert(FIRST).set = note.word(),
                Some(Decoration::Binding) => global.binding.get_or_insert(FIRST).binding = note.word(),
                Some(Decoration::Alignment) => global.align = self.alignment(note.word())?,
                Some(Decoration::LinkageAttributes) => global.linkage = note.linkage(),
                Some(Decoration::Constant) => global.qualifiers.read_only = true,
                _ if note.qualifies(&mut global.qualifiers) => {}
                _ => global.decorations.push(self.carried(note)?),
            }
        }
        Ok(())
    }

    pub(crate) fn alignment(&self, bytes: u32) -> Result<u32> {
        if bytes.is_power_of_two() || bytes == 0 {
            return Ok(bytes);
        }
        Err(self.error(format_args!("the alignment {bytes} is not a power of two")))
    }
}
