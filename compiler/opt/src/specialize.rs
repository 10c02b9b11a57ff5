//! Sets specialization constants, and folds what depends on them.

use opsmith_ir::eval::{self, FloatModes};
use opsmith_ir::{
    Annotation, Attribute, Constant, Diagnostic, Function, Inst, Key, Module, OpaqueId, OpaqueOperand, Pool, Position,
    Type, TypeData, Value,
};
use opsmith_job::Number;

/// What becomes of the specialization constants that are given no value.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Unset {
    /// They can still be set later.
    Keep,
    /// They take their defaults.
    Freeze,
}

/// Gives values to specialization constants by id. Ids that the module lacks are passed over, and the last value wins.
pub fn specialize(module: &mut Module, values: &[(u32, Number)], unset: Unset) -> Result<(), Diagnostic> {
    let pool = &mut module.pool;
    let mut map =
        Substitution { constants: vec![None; pool.constant_count()], types: vec![None; pool.type_count()], pool };
    let mut is_needed = false;
    for (index, value) in map.pool.constants().enumerate() {
        let ty = map.pool.type_of(value).unwrap_or(Type::VOID);
        match map.pool.get(value) {
            Some(&Constant::Spec { id, default }) => {
                let given = values.iter().rfind(|given| given.0 == id).map(|given| encode(map.pool, ty, *given));
                let bits = given.transpose()?.or((unset == Unset::Freeze).then_some(default));
                map.constants[index] = Some(bits.map_or(value, |bits| map.pool.scalar(ty, bits)));
                is_needed |= bits.is_some();
            }
            Some(Constant::Expression { .. }) => is_needed = true,
            _ => {}
        }
    }
    if !is_needed {
        return Ok(());
    }
    // In order of interning, so that recursion stays shallow.
    let constants: Vec<_> = map.pool.constants().take(map.constants.len()).map(|old| (old, map.value(old))).collect();
    let types = (0..map.types.len()).map(Type::new);
    let changed: Vec<_> = types.filter_map(|old| Some(map.ty(old)).filter(|&new| new != old)).collect();
    for function in module.functions.values_mut() {
        function.map_operands(|value| map.value(value));
        map.function(function);
    }
    for global in module.globals.values_mut() {
        (global.ty, global.initializer) = (map.ty(global.ty), global.initializer.map(|value| map.value(value)));
        map.annotations(&mut global.decorations);
    }
    for entry in &mut module.entry_points {
        entry.workgroup_size = entry.workgroup_size.map(|size| size.map(|axis| map.value(axis)));
        map.annotations(&mut entry.modes);
    }
    module.constant_names.retain_mut(|(value, _)| {
        let old = *value;
        *value = map.value(old);
        old == *value || map.pool.bits(*value).is_none()
    });
    constants.into_iter().filter(|(old, new)| old != new).for_each(|(old, new)| map.pool.retire(old, new));
    changed.into_iter().try_for_each(|ty| check_length(map.pool, ty))
}

fn encode(pool: &Pool, ty: Type, (id, number): (u32, Number)) -> Result<u64, Diagnostic> {
    if ty.is_float() {
        return Ok(ty.encode_float(number.to_f64()));
    }
    // Integers have no sign, so either reading of the bits will do.
    let range = -i128::from(ty.mask() / 2 + 1)..=ty.mask().into();
    match number.to_integer() {
        Some(whole) if ty == Type::BOOL => Ok((whole != 0).into()),
        Some(whole) if range.contains(&whole) => Ok(whole as u64),
        _ => {
            let ty = opsmith_ir::text::type_name(pool, ty);
            Err(Diagnostic::new(
                Position::Unknown,
                format!("specialization constant {id} is an {ty}, which {number} is not"),
            ))
        }
    }
}

fn check_length(pool: &Pool, ty: Type) -> Result<(), Diagnostic> {
    if let TypeData::Array { len: Some(len), .. } = pool[ty]
        && let Some(len) = pool.type_of(len).zip(pool.bits(len)).map(|(ty, bits)| ty.sign_extend(bits))
        && !(0..=i32::MAX.into()).contains(&len)
    {
        return Err(Diagnostic::new(
            Position::Unknown,
            format!("the specialization constants make an array's length {len}"),
        ));
    }
    Ok(())
}

struct Substitution<'a> {
    pool: &'a mut Pool,
    constants: Vec<Option<Value>>,
    types: Vec<Option<Type>>,
}

impl Substitution<'_> {
    fn value(&mut self, value: Value) -> Value {
        let Some(index) = value.constant_index().filter(|&index| index < self.constants.len()) else { return value };
        if let Some(known) = self.constants[index] {
            return known;
        }
        let ty = self.ty(self.pool.type_of(value).unwrap_or(Type::VOID));
        let mut constant = self.pool.get(value).cloned().unwrap_or(Constant::Undefined);
        let mut folded = None;
        match &mut constant {
            Constant::Composite(parts) => parts.iter_mut().for_each(|part| *part = self.value(*part)),
            Constant::Opaque(id) => *id = self.opaque(*id),
            Constant::Expression { op, attribute, operands } => {
                operands.iter_mut().for_each(|operand| *operand = self.value(*operand));
                *attribute = self.attribute(*attribute);
                folded = eval::fold(self.pool, (*op, *attribute), ty, operands, &FloatModes::default());
            }
            _ => {}
        }
        *self.constants[index].insert(folded.unwrap_or_else(|| self.pool.constant(ty, constant)))
    }

    fn ty(&mut self, ty: Type) -> Type {
        if let Some(known) = self.types.get(ty.index()).copied().unwrap_or(Some(ty)) {
            return known;
        }
        let new = match self.pool[ty] {
            TypeData::Array { element, len, stride } => {
                let (element, len) = (self.ty(element), len.map(|len| self.value(len)));
                self.pool.intern(TypeData::Array { element, len, stride })
            }
            TypeData::Opaque(id) => {
                let id = self.opaque(id);
                self.pool.intern(TypeData::Opaque(id))
            }
            TypeData::Struct(id) => {
                let old: Vec<_> = self.pool[id].members.iter().map(|member| member.ty).collect();
                if old.into_iter().all(|member| self.ty(member) == member) {
                    ty
                } else {
                    let mut declaration = self.pool[id].clone();
                    declaration.members.iter_mut().for_each(|member| member.ty = self.ty(member.ty));
                    self.pool.declare_struct(declaration)
                }
            }
            _ => ty,
        };
        *self.types[ty.index()].insert(new)
    }

    fn opaque(&mut self, id: OpaqueId) -> OpaqueId {
        let mut opaque = self.pool[id].clone();
        self.opaque_operands(&mut opaque.operands);
        self.annotations(&mut opaque.decorations);
        opaque.pointee = opaque.pointee.map(|ty| self.ty(ty));
        self.pool.intern_opaque(opaque)
    }

    fn annotations(&mut self, annotations: &mut [Annotation]) {
        annotations.iter_mut().for_each(|annotation| self.opaque_operands(&mut annotation.operands));
    }

    fn opaque_operands(&mut self, operands: &mut [OpaqueOperand]) {
        for operand in operands {
            match operand {
                OpaqueOperand::Type(ty, _) => *ty = self.ty(*ty),
                OpaqueOperand::Constant(value, _) => *value = self.value(*value),
                _ => {}
            }
        }
    }

    fn attribute(&mut self, mut attribute: Attribute) -> Attribute {
        match &mut attribute {
            Attribute::Type(ty) | Attribute::Element(ty, _) => *ty = self.ty(*ty),
            Attribute::Access(access) => access.ty = self.ty(access.ty),
            Attribute::Opaque(id) => *id = self.opaque(*id),
            _ => {}
        }
        attribute
    }

    fn function(&mut self, function: &mut Function) {
        for value in function.values() {
            let ty = self.ty(function.type_of(self.pool, value));
            function.set_type(value, ty);
        }
        for inst in (0..function.inst_count()).map(Inst::new) {
            function[inst].attribute = self.attribute(function[inst].attribute);
        }
        let pointees = function.parameter_details.iter_mut().flat_map(|details| &mut details.pointee);
        pointees.map(|pointee| &mut pointee.ty).chain(&mut function.result_types).for_each(|ty| *ty = self.ty(*ty));
        self.annotations(&mut function.decorations);
    }
}
