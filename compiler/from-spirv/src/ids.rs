//! What each id stands for.

use opsmith_ir::{Builtin, FileId, Flags, FunctionId, Signedness, Type, Value};
use opsmith_spirv::{self as spv, Id};

use crate::flow::{BlockId, Home};
use crate::{Reader, Result};

#[derive(Clone, Copy)]
pub(crate) enum Entry {
    /// Not read yet, or nothing that the IR needs.
    Unknown,
    Type(TypeEntry),
    Value(ValueEntry),
    /// A pointer to a built-in variable, or to the component that `index` picks.
    Builtin {
        builtin: BuiltinVariable,
        index: Option<Id>,
    },
    Function(FunctionId),
    Block(BlockId),
    File(FileId),
}

#[derive(Clone, Copy)]
pub(crate) struct BuiltinVariable {
    pub builtin: Builtin,
    /// Whether it is that value times the workgroup size.
    pub counts_invocations: bool,
}

#[derive(Clone, Copy)]
pub(crate) struct TypeEntry {
    pub ty: Type,
    pub signedness: Signedness,
    /// Whether it is a `BufferBlock` struct, or an array of them.
    pub is_buffer_block: bool,
    /// A pointer's pointee, which may be declared later.
    pub pointee: Option<Id>,
    /// The depth and the size of the tree of types under it.
    pub depth: u16,
    pub weight: u32,
}

#[derive(Clone, Copy)]
pub(crate) struct ValueEntry {
    pub value: Value,
    pub home: Home,
    /// What a pointer points to, with the layout that the members on the way there gave it.
    pub pointee: Type,
    /// What accesses through it, or resources picked by it, inherit.
    pub inherited: Flags,
}

pub(crate) struct Ids(Vec<Entry>);

impl Ids {
    pub(crate) fn new(bound: usize) -> Self {
        Self(vec![Entry::Unknown; bound])
    }

    #[inline]
    pub(crate) fn get(&self, id: Id) -> &Entry {
        self.0.get(id.0 as usize).unwrap_or(&Entry::Unknown)
    }

    #[inline]
    pub(crate) fn set(&mut self, id: Id, entry: Entry) {
        // Ids are usually dense, and the table is sized for that.
        if id.0 as usize >= self.0.len() {
            self.0.resize(id.0 as usize + 1, Entry::Unknown);
        }
        self.0[id.0 as usize] = entry;
    }
}

impl Reader<'_> {
    #[inline]
    pub(crate) fn type_entry(&self, id: Id) -> Result<TypeEntry> {
        match self.ids.get(id) {
            Entry::Type(entry) => Ok(*entry),
            _ => Err(self.error(format_args!("{id} is not a type that was declared before"))),
        }
    }

    /// The declared type of the value `id`.
    pub(crate) fn type_entry_of(&self, id: Id) -> Result<TypeEntry> {
        self.type_entry(self.source.type_of(id).ok_or_else(|| self.not_a_value(id))?)
    }

    #[inline]
    pub(crate) fn value_entry(&self, id: Id) -> Result<ValueEntry> {
        match self.ids.get(id) {
            Entry::Value(entry) => Ok(*entry),
            _ => Err(self.not_a_value(id)),
        }
    }

    #[cold]
    fn not_a_value(&self, id: Id) -> opsmith_ir::Diagnostic {
        match self.ids.get(id) {
            Entry::Builtin { .. } => self.error(format_args!("the built-in variable {id} can only be loaded")),
            _ => self.error(format_args!("{id} is not a value that was defined before")),
        }
    }

    /// The value of `id` for an instruction that is appended now.
    #[inline]
    pub(crate) fn value(&mut self, id: u32) -> Result<Value> {
        let entry = self.value_entry(Id(id))?;
        if self.flow.is_open(entry.home) { Ok(entry.value) } else { self.escaped(Id(id)) }
    }

    pub(crate) fn constant(&self, id: u32) -> Result<Value> {
        let value = self.value_entry(Id(id))?.value;
        if value.is_constant() { Ok(value) } else { Err(self.error(format_args!("%{id} is not a constant"))) }
    }

    /// The bits of `id`, if it is a scalar constant that no specialization changes.
    pub(crate) fn number(&self, id: u32) -> Option<u64> {
        self.module.pool.bits(self.value_entry(Id(id)).ok()?.value)
    }

    #[inline]
    pub(crate) fn type_of(&self, value: Value) -> Type {
        self.function.type_of(&self.module.pool, value)
    }

    /// Makes `id`, whose type is `ty`, stand for `value`.
    #[inline]
    pub(crate) fn define(&mut self, id: Id, ty: TypeEntry, value: Value) {
        let pointee = ty.pointee.and_then(|id| self.type_entry(id).ok()).map_or(Type::VOID, |entry| entry.ty);
        self.define_pointer(id, value, pointee, self.flags & Flags::NON_UNIFORM);
    }

    #[inline]
    pub(crate) fn define_pointer(&mut self, id: Id, value: Value, pointee: Type, inherited: Flags) {
        let home = if value.is_constant() { Home::MODULE } else { self.flow.here() };
        self.ids.set(id, Entry::Value(ValueEntry { value, home, pointee, inherited }));
    }

    /// The function `id`, which may be defined later.
    pub(crate) fn function_id(&mut self, id: Id) -> Result<FunctionId> {
        match self.ids.get(id) {
            Entry::Function(function) => Ok(*function),
            _ if self.source.def(id).is_some_and(|def| def.op() == spv::Op::Function) => {
                let function = self.module.functions.push(opsmith_ir::Function::default());
                self.ids.set(id, Entry::Function(function));
                Ok(function)
            }
            _ => Err(self.error(format_args!("{id} is not a function"))),
        }
    }
}
