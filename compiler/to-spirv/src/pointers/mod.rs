//! Rewrites what logical pointers cannot do, in the IR: byte offsets, accesses of another type than the one declared,
//! copies by size, and selects and phis of pointers.
//!
//! A pointer that is not a well-typed chain is never computed. Each use of it traces it back to a variable and an
//! [`Offset`](offset::Offset), and makes its own chain from there ([`transfer`]). One that passes through a select or a
//! region travels as two integers: which variable, and the offset ([`merges`]).

mod bulk;
mod merges;
mod offset;
mod transfer;

use opsmith_ir::{
    Access, AddressSpace, Arena, Attribute, Builder, Constant, Diagnostic, Flags, Function, Global, GlobalId, Inst,
    Module, Op, Region, Type, TypeData, Value,
};
use rustc_hash::FxHashMap;

use crate::profile::Profile;
use merges::Merges;
use offset::Offset;
use transfer::{Action, Cursor};

type Result<T> = std::result::Result<T, Diagnostic>;
/// Appends the code for one alternative, and gives its value if it has one.
type Arm<'f, L, T> = dyn FnMut(&mut L, T) -> Result<Option<Value>> + 'f;

pub(crate) fn legalize(module: &mut Module, profile: &Profile) -> Result<()> {
    for global in module.globals.values().iter().filter(|_| !profile.is_kernel) {
        let is_buffer =
            matches!(global.space, AddressSpace::Storage | AddressSpace::Uniform | AddressSpace::PushConstant);
        if let (true, TypeData::Struct(id)) = (is_buffer, module.pool[resource_type(&module.pool, global)]) {
            module.pool.struct_mut(id).is_block = true;
        }
    }
    for function in module.functions.values_mut() {
        let (builder, globals) = (Builder::new(&mut module.pool, function), &module.globals);
        let (pointees, replacements, merges) = Default::default();
        Legalizer { builder, globals, profile, pointees, replacements, merges }.run()?;
    }
    Ok(())
}

/// The type of a global, or of one of its descriptors if it is an array of them.
fn resource_type(pool: &opsmith_ir::Pool, global: &Global) -> Type {
    match pool[global.ty] {
        TypeData::Array { element, .. } if global.binding.is_some() => element,
        _ => global.ty,
    }
}

/// What SPIR-V could know of a logical pointer.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Pointee {
    /// Whatever it is used as: it is an address, or the input typed it.
    #[default]
    Any,
    Typed(Type),
    /// It cannot be computed.
    Raw,
}

/// Where a pointer points: so far into what `base` points to, or into what the merged pointer `base` does.
struct Place {
    base: Value,
    offset: Offset,
}

struct Legalizer<'a> {
    builder: Builder<'a>,
    globals: &'a Arena<GlobalId, Global>,
    profile: &'a Profile,
    pointees: Arena<Value, Pointee>,
    replacements: FxHashMap<Value, Value>,
    merges: Merges,
}

impl Legalizer<'_> {
    fn run(mut self) -> Result<()> {
        let function = &*self.builder.function;
        self.pointees = Arena::filled(function.value_count(), Pointee::Any);
        for (&value, details) in function.parameters(Function::BODY).iter().zip(&function.parameter_details) {
            if let Some(access) = details.pointee.filter(|_| self.is_logical(value)) {
                self.pointees[value] = Pointee::Typed(access.ty);
            }
        }
        self.find_merges();
        self.region(Function::BODY)?;
        if !self.replacements.is_empty() {
            self.builder.function.map_operands(|value| self.replacements.get(&value).copied().unwrap_or(value));
        }
        self.retype_merges();
        Ok(())
    }

    fn error(&self, cause: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::new(self.builder.position, format_args!("{cause}, which {} cannot express", self.profile.target))
    }

    fn is_logical(&self, value: Value) -> bool {
        self.builder.pool.space(self.builder.type_of(value)).is_some_and(|space| !self.profile.is_physical(space))
    }

    fn pointee(&self, pointer: Value) -> Pointee {
        match self.builder.pool.get(pointer) {
            Some(&Constant::Global(global)) if self.is_logical(pointer) => Pointee::Typed(self.globals[global].ty),
            Some(Constant::Expression { .. }) if self.is_logical(pointer) => Pointee::Raw,
            _ => self.pointees.get(pointer).copied().unwrap_or_default(),
        }
    }

    fn points_to(&self, pointer: Value, ty: Type) -> bool {
        [Pointee::Any, Pointee::Typed(ty)].contains(&self.pointee(pointer))
    }

    fn region(&mut self, region: Region) -> Result<()> {
        let insts = std::mem::take(&mut self.builder.function[region].insts);
        self.builder.function[region].insts.reserve(insts.len());
        let outer = std::mem::replace(&mut self.builder.region, region);
        for inst in insts {
            if self.instruction(inst)? {
                self.builder.function[region].insts.push(inst);
            }
            for inner in self.builder.function.regions(inst).iter() {
                self.region(inner)?;
            }
        }
        self.builder.region = outer;
        Ok(())
    }

    fn set_pointee(&mut self, inst: Inst, pointee: Pointee) {
        let result = self.builder.function.result(inst);
        if self.is_logical(result) {
            self.pointees.grow(self.builder.function.value_count(), Pointee::Any);
            self.pointees[result] = pointee;
        }
    }

    /// Says whether `inst` stays. If not, what replaces it has been appended.
    #[inline(never)]
    fn instruction(&mut self, inst: Inst) -> Result<bool> {
        let data = self.builder.function[inst];
        let first = self.builder.function.operands(inst).first().copied().unwrap_or(Value::FALSE);
        self.builder.position = data.position;
        match (data.op, data.attribute) {
            (Op::Variable, Attribute::Access(access)) => self.set_pointee(inst, Pointee::Typed(access.ty)),
            (Op::Chain, Attribute::Type(ty)) if self.points_to(first, ty) => {
                let pointee = self.chain_end(inst, ty);
                self.set_pointee(inst, Pointee::Typed(pointee));
            }
            (Op::PtrIndex, Attribute::Element(ty, _))
                if self.is_variable_pointer(first) && self.points_to(first, ty) => {}
            (Op::Chain | Op::PtrIndex | Op::PtrOffset | Op::CastSpace, _) if self.is_logical(first) => {
                self.set_pointee(inst, Pointee::Raw);
                return Ok(false);
            }
            (Op::Load | Op::Store, Attribute::Access(access)) if !self.points_to(first, access.ty) => {
                self.check_operands(inst, 1)?;
                let stored = self.builder.function.operands(inst).get(1).copied();
                return self.access(inst, access, stored.map_or(Action::Load, Action::Store));
            }
            (Op::CopyMemory | Op::FillMemory, Attribute::Access(access)) => return self.bulk(inst, access),
            (op, _) if op.is_atomic() => {
                let function = &*self.builder.function;
                let ty = self
                    .builder
                    .type_of(*function.results(inst).first().or(function.operands(inst).last()).unwrap_or(&first));
                if !self.points_to(first, ty) {
                    return self.access(inst, Access::of(ty), Action::Atomic(inst));
                }
            }
            (op, _) if op == Op::Select || op.is_structured() || op.is_terminator() && op != Op::Return => {
                self.pass_merged(inst)?
            }
            (Op::PtrEq, _) if self.raw_operand(inst, 0).is_some() || self.cannot_be_merged(first) => {
                return self.compare(inst);
            }
            (_, Attribute::Opaque(id)) if !self.builder.function.results(inst).is_empty() => {
                self.check_operands(inst, 0)?;
                self.set_pointee(inst, self.builder.pool[id].pointee.map_or(Pointee::Any, Pointee::Typed));
            }
            _ => self.check_operands(inst, 0)?,
        }
        Ok(true)
    }

    fn is_variable_pointer(&self, pointer: Value) -> bool {
        let space = self.builder.pool.space(self.builder.type_of(pointer));
        self.profile.has_variable_pointers && matches!(space, Some(AddressSpace::Storage | AddressSpace::Workgroup))
    }

    fn raw_operand(&self, inst: Inst, from: usize) -> Option<Value> {
        self.builder.function.operands(inst)[from..]
            .iter()
            .copied()
            .find(|&operand| self.pointee(operand) == Pointee::Raw)
    }

    fn check_operands(&self, inst: Inst, from: usize) -> Result<()> {
        match self.raw_operand(inst, from) {
            Some(_) => {
                Err(self
                    .error(format_args!("`{}` takes a computed pointer as a value", self.builder.function[inst].op)))
            }
            None => Ok(()),
        }
    }

    fn chain_end(&mut self, chain: Inst, ty: Type) -> Type {
        let pool = &mut *self.builder.pool;
        let step = |ty, &index| pool.element(ty, pool.bits(index).unwrap_or(0) as u32).unwrap_or(Type::VOID);
        self.builder.function.operands(chain)[1..].iter().fold(ty, step)
    }

    /// The operation that derives `pointer` from another in the same memory, and its operands.
    fn derivation(&self, pointer: Value) -> Option<(Op, Attribute, &[Value])> {
        let function = &*self.builder.function;
        let (op, attribute, operands) = match (self.builder.pool.get(pointer), function.producer(pointer)) {
            (Some(Constant::Expression { op, attribute, operands }), _) => (*op, *attribute, &operands[..]),
            (_, Some(inst)) => (function[inst].op, function[inst].attribute, function.operands(inst)),
            _ => return None,
        };
        let is_derived = matches!(op, Op::Chain | Op::PtrIndex | Op::PtrOffset | Op::CastSpace);
        // Descriptors have no addresses, so the one that is picked is memory of its own.
        let picks_descriptor = || match self.builder.pool.get(operands[0]) {
            Some(&Constant::Global(global)) => {
                resource_type(self.builder.pool, &self.globals[global]) != self.globals[global].ty
            }
            _ => false,
        };
        (is_derived && !(op == Op::Chain && picks_descriptor())).then_some((op, attribute, operands))
    }

    fn place(&self, mut pointer: Value) -> Place {
        let (mut offset, pool) = (Offset::default(), &*self.builder.pool);
        while let Some((op, attribute, operands)) = self.derivation(pointer) {
            match (op, attribute) {
                (Op::Chain, Attribute::Type(mut ty)) => {
                    for &index in &operands[1..] {
                        let member = pool.bits(index).unwrap_or(0) as u32;
                        match pool[ty] {
                            TypeData::Struct(_) => offset.constant += i64::from(pool.element_offset(ty, member)),
                            _ => offset.add(pool, index, pool.stride(ty)),
                        }
                        ty = pool.declared_element(ty, member).unwrap_or(Type::VOID);
                    }
                }
                (Op::PtrIndex, Attribute::Element(_, stride)) => offset.add(pool, operands[1], stride),
                (Op::PtrOffset, _) => offset.add(pool, operands[1], 1),
                _ => {}
            }
            pointer = operands[0];
        }
        Place { base: pointer, offset }
    }

    fn cursor(&self, root: Value, offset: Offset) -> Result<Cursor> {
        match self.pointee(root) {
            Pointee::Typed(ty) => Ok(Cursor { pointer: root, ty, offset }),
            _ => Err(self.error("a pointer that was loaded or made from an integer is offset or cast")),
        }
    }

    /// Replaces a load, a store or an atomic access.
    fn access(&mut self, inst: Inst, access: Access, action: Action) -> Result<bool> {
        let place = self.place(self.builder.function.operands(inst)[0]);
        let value = self.access_at(place, access, action, self.builder.function[inst].flags)?;
        self.replacements.extend(self.builder.function.results(inst).first().copied().zip(value));
        Ok(false)
    }

    fn access_at(&mut self, place: Place, access: Access, action: Action, flags: Flags) -> Result<Option<Value>> {
        let natural = self.builder.pool.layout(access.ty).align;
        let align = if access.align == 0 { natural } else { natural.min(access.align) };
        let (ty, result) = (access.ty, action.result(&mut self.builder, access.ty));
        self.at_each_root(place, result, &mut |this, mut cursor| {
            cursor.offset.align(&mut this.builder, align);
            this.transfer(cursor, ty, action, flags)
        })
    }

    /// Appends an `if` that gives a value of type `result`, if there is one.
    fn branch(&mut self, condition: Value, result: Option<Type>, side: &mut Arm<Self, usize>) -> Result<Option<Value>> {
        let ((inst, regions), outer) = (self.builder.construct(Op::If, &[condition], 2), self.builder.region);
        for (place, region) in regions.iter().enumerate() {
            self.builder.region = region;
            let value = side(self, place)?;
            self.builder.inst(Op::Yield, Attribute::None, value.as_slice());
        }
        self.builder.region = outer;
        Ok(result.map(|ty| self.builder.function.add_result(inst, ty)))
    }

    /// Runs `each` for the one of `choices` whose start is the greatest that is not above `selector`.
    fn choose<T: Copy>(
        &mut self,
        selector: Value,
        choices: &[(u32, T)],
        result: Option<Type>,
        each: &mut Arm<Self, (u32, T)>,
    ) -> Result<Option<Value>> {
        match *choices {
            [] => Ok(result.map(|ty| self.builder.pool.undefined(ty))),
            [only] => each(self, only),
            _ => {
                let halves: [_; 2] = choices.split_at(choices.len() / 2).into();
                let limit = self.builder.pool.i32(halves[1][0].0);
                let is_below = self.builder.op(Op::Ult, &[selector, limit]);
                self.branch(is_below, result, &mut |this, side| this.choose(selector, halves[side], result, each))
            }
        }
    }
}
