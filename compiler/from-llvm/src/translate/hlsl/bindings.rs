//! A global for each resource, and at the end a binding for each.

use std::collections::BTreeMap;

use opsmith_ir::{Attribute, Binding, Builder, Constant, Diagnostic, Flags, Global, GlobalId, Op, TypeData, Value};
use opsmith_library::Special;
use rustc_hash::FxHashMap;

use super::buffers::ResourceType;
use crate::syntax::{self, Kind, Metadata, SymbolId, TypeId};
use crate::translate::memory::offset;
use crate::translate::{Body, Context};
use crate::{Resource, Result};

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) enum Register {
    Stated(u32),
    /// It gets a free binding, in the order of these numbers.
    Implicit(u32),
    /// The same, for the counter that DirectX keeps with the resource of this index.
    Counter(usize),
}

/// What tells one resource from another.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Declaration {
    /// `None` for a counter.
    pub(super) ty: Option<TypeId>,
    pub(super) space: u32,
    pub(super) register: Register,
}

struct Declared {
    declaration: Declaration,
    kind: ResourceType,
    global: GlobalId,
    /// 0 for an unbounded array.
    count: u32,
    /// clang makes a counter for every structured buffer, and few are counted.
    is_idle: bool,
}

#[derive(Default)]
pub(in crate::translate) struct Resources {
    pub(super) types: FxHashMap<TypeId, ResourceType>,
    declared: Vec<Declared>,
    indices: FxHashMap<Declaration, usize>,
    /// The global that holds the handle of each member of a constant buffer, and the member's place there.
    members: Option<FxHashMap<SymbolId, (SymbolId, usize)>>,
    /// The resource of each such global.
    constant_buffers: FxHashMap<SymbolId, usize>,
}

impl Context<'_> {
    /// The index of a resource, which is new if it has not been seen.
    pub(super) fn declare(&mut self, declaration: Declaration, count: u32, name: Option<String>) -> Result<usize> {
        if let Some(&index) = self.resources.indices.get(&declaration) {
            return Ok(index);
        }
        let kind = match declaration.ty {
            Some(ty) => self.resource_type(ty)?,
            None => self.counter_type(),
        };
        let count = if count == u32::MAX { 0 } else { count };
        let len = (count > 0).then(|| self.ir.pool.i32(count));
        let array = TypeData::Array { element: kind.ty, len, stride: None };
        let mut global = Global::new(if count == 1 { kind.ty } else { self.ir.pool.intern(array) }, kind.space);
        (global.name, global.position) = (name, self.position);
        let (global, is_idle) = (self.ir.globals.push(global), declaration.ty.is_none());
        self.resources.indices.insert(declaration, self.resources.declared.len());
        self.resources.declared.push(Declared { declaration, kind, global, count, is_idle });
        Ok(self.resources.declared.len() - 1)
    }

    /// Gives each resource its binding. Also gives a diagnostic for each that shares one with another kind.
    pub(in crate::translate) fn bind_resources(&mut self) -> Result<(Vec<Resource>, Vec<Diagnostic>)> {
        let mut declared = std::mem::take(&mut self.resources.declared);
        declared.sort_by_key(|resource| (resource.is_idle, resource.declaration.register));
        let (mut resources, mut clashes) = (Vec::<Resource>::new(), Vec::new());
        let mut taken = BTreeMap::new();
        for Declared { declaration: Declaration { space: set, register, .. }, kind, global, count, is_idle } in declared
        {
            let global = &mut self.ir.globals[global];
            let name = global.name.clone().unwrap_or_default();
            let (letter, register) =
                (kind.class.letter(), if let Register::Stated(number) = register { Some(number) } else { None });
            let shift = self
                .options
                .shifts
                .iter()
                .rfind(|shift| shift.class == kind.class && shift.space.is_none_or(|space| space == set));
            let shift = shift.map_or(0, |shift| shift.by);
            let binding = match register {
                Some(register) => register.checked_add(shift),
                None => (shift..=u32::MAX).find(|&binding| !taken.contains_key(&Binding { set, binding })),
            };
            let too_high =
                || Diagnostic::new(global.position, format!("the shifted binding of `{name}` does not fit in 32 bits"));
            let binding = Binding { set, binding: binding.ok_or_else(too_high)? };
            global.binding = Some(binding);
            let first = *taken.entry(binding).or_insert(resources.len());
            if is_idle {
                continue;
            }
            if let Some(other) = resources.get(first).filter(|other| other.class != kind.class) {
                let message = format!(
                    "`{}` (register {}{}) and `{name}` (register {letter}{}) both become binding {} of set {set}; \
                     move one kind of register, as with `-fvk-{letter}-shift 100 {set}`",
                    other.name,
                    other.class.letter(),
                    other.register.unwrap_or_default(),
                    register.unwrap_or_default(),
                    binding.binding,
                );
                clashes.push(Diagnostic::new(global.position, message));
            }
            let (class, count) = (kind.class, (count > 0).then_some(count));
            resources.push(Resource { name, kind: kind.name(), class, register, count, binding });
        }
        resources.sort_by_key(|resource| resource.binding);
        Ok((resources, clashes))
    }

    /// The constant buffer whose handle is stored in `holder`. The optimizer may have moved that store past the loads
    /// of its members, so it is looked for and not waited for.
    fn constant_buffer(&mut self, holder: SymbolId) -> Result<usize> {
        if let Some(&index) = self.resources.constant_buffers.get(&holder) {
            return Ok(index);
        }
        let module = self.source;
        let creation = module.functions().find_map(|(_, function)| {
            let is_it = |inst: &&syntax::Inst<'_>| {
                matches!(inst.kind, Kind::Store { .. })
                    && module.operands(inst)[0].value == syntax::Value::Symbol(holder)
            };
            let syntax::Value::Local(handle) = module.operands(function.insts.iter().find(is_it)?)[1].value else {
                return None;
            };
            let call = function.insts.iter().find(|inst| inst.result == Some(handle))?;
            let [callee, first, second, rest @ ..] = module.operands(call) else { return None };
            let [first, second] = [first.value.integer()? as u32, second.value.integer()? as u32];
            let name = rest.last().and_then(|name| string(module, module.symbol_behind(name.value)?));
            match opsmith_library::Function::from_symbol(&module.symbol(module.symbol_behind(callee.value)?).name)?
                .special()?
            {
                Special::BoundResource => Some((call.ty, first, Register::Stated(second), name)),
                Special::UnboundResource => Some((call.ty, second, Register::Implicit(first), name)),
                _ => None,
            }
        });
        let unbound = || self.error(format_args!("nothing binds the constant buffer `{}`", module.symbol(holder).name));
        let (ty, space, register, name) = creation.ok_or_else(unbound)?;
        let index = self.declare(Declaration { ty: Some(ty), space, register }, 1, name)?;
        self.resources.constant_buffers.insert(holder, index);
        Ok(index)
    }
}

impl Body<'_, '_> {
    /// The handle of one element of a resource.
    pub(super) fn handle(&mut self, resource: usize, index: Value) -> Value {
        let Declared { global, count, .. } = self.cx.resources.declared[resource];
        let (address, ty) = (self.cx.ir.address_of(global), self.cx.ir.globals[global].ty);
        if count == 1 {
            return address;
        }
        let flags = if self.handles.non_uniform.contains(&index) { Flags::NON_UNIFORM } else { Flags::NONE };
        let pointer = self.type_of(address);
        Builder { flags, ..self.build() }.value(Op::Chain, Attribute::Type(ty), pointer, &[address, index])
    }

    /// With a `place`, declares the counter of a buffer. Without one, gives the counter to be counted: `handle` is
    /// that already, or else the buffer's.
    pub(super) fn counter_of(&mut self, handle: Value, place: Option<(u32, Register)>) -> Result<Value> {
        let chain = self.function.producer(handle).filter(|inst| self.function[*inst].op == Op::Chain);
        let (address, index) = chain
            .map_or((handle, handle), |chain| (self.function.operands(chain)[0], self.function.operands(chain)[1]));
        let global =
            if let Some(&Constant::Global(global)) = self.cx.ir.pool.get(address) { Some(global) } else { None };
        let Some(owner) = self.cx.resources.declared.iter().position(|resource| Some(resource.global) == global) else {
            return self.cx.refuse("the counter of a buffer that is chosen at run time");
        };
        let Declared { declaration, global, count, .. } = self.cx.resources.declared[owner];
        let counter = match (declaration.ty, place) {
            (None, None) => owner,
            _ => {
                let (space, register) = place.unwrap_or((declaration.space, Register::Counter(owner)));
                let name = self.cx.ir.globals[global].name.as_ref().map(|name| format!("{name}.counter"));
                self.cx.declare(Declaration { ty: None, space, register }, count, name)?
            }
        };
        self.cx.resources.declared[counter].is_idle &= place.is_some();
        Ok(self.handle(counter, index))
    }

    /// The address of `symbol`, if `!hlsl.cbs` lists it as a member of a constant buffer.
    pub(in crate::translate) fn constant_buffer_member(&mut self, symbol: SymbolId) -> Result<Option<Value>> {
        let module = self.cx.source;
        let members = self.cx.resources.members.get_or_insert_with(|| {
            let symbol = |node: &Metadata<'_>| {
                if let Metadata::Value(operand) = node { module.symbol_behind(operand.value) } else { None }
            };
            let buffers = module.named("hlsl.cbs").filter_map(|list| Some((symbol(list.first()?)?, &list[1..])));
            let members = buffers.flat_map(|(holder, members)| {
                members.iter().enumerate().map(move |(place, member)| (member, (holder, place)))
            });
            members.filter_map(|(member, home)| Some((symbol(member)?, home))).collect()
        });
        let Some(&(holder, place)) = members.get(&symbol).filter(|_| self.cx.is_shader) else { return Ok(None) };
        let resource = self.cx.constant_buffer(holder)?;
        let Declared { global, kind, .. } = self.cx.resources.declared[resource];
        let TypeData::Struct(block) = self.cx.ir.pool[kind.ty] else { return Ok(None) };
        let Some(member) = self.cx.ir.pool.struct_mut(block).members.get_mut(place) else {
            return Err(self
                .cx
                .error(format_args!("`{}` lies past the end of its constant buffer", module.symbol(symbol).name)));
        };
        member.name = Some(module.symbol(symbol).name.to_string());
        let (bytes, address) = (member.offset.unwrap_or_default(), self.cx.ir.address_of(global));
        Ok(Some(offset(&mut self.build(), address, bytes.into())))
    }

    /// The text that a pointer to a string constant points to.
    pub(super) fn string_at(&mut self, pointer: Value) -> Option<String> {
        let &Constant::Global(global) = self.cx.ir.pool.get(pointer)? else { return None };
        string(self.cx.source, *self.cx.globals.iter().find(|(_, id)| **id == global)?.0)
    }
}

fn string(module: &syntax::Module<'_>, symbol: SymbolId) -> Option<String> {
    let syntax::Value::Expression(id) = module.variable(symbol)?.initializer?.value else { return None };
    let Kind::Bytes(text) = module.expressions[id as usize].kind else { return None };
    Some(syntax::Name::Text(text).to_string().trim_end_matches('\0').to_owned())
}
