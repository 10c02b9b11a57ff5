//! Addresses as a root, plus dynamic bytes, plus constant bytes.

use opsmith_ir::{AddressSpace, Attribute, Constant, Flags, Op, Type, TypeData, Value};
use smallvec::SmallVec;

use crate::place::{self, Dynamic, signed_constant};
use crate::walk::{Copying, Pass};
use crate::{Instruction, Rewriter};

/// How deep index arithmetic is searched for constants.
const MAX_DEPTH: u32 = 6;
/// Larger constants stay in the index: no instruction could hold them.
const MAX_MOVED: u64 = 1 << 20;
/// A dynamic offset that may be negative is raised by a multiple of this, which an instruction can take off again.
const BIAS: i64 = 2048;
/// On the constant step of an address, marks that the dynamic step before it may be negative.
const MAY_BE_NEGATIVE: Flags = Flags::KEEP;

#[derive(Debug, Clone, Copy)]
struct Address {
    root: Value,
    dynamic: Option<Value>,
    constant: i64,
    may_be_negative: bool,
}

impl Rewriter<'_> {
    fn address(&self, pointer: Value) -> Address {
        let mut address = Address { root: pointer, dynamic: None, constant: 0, may_be_negative: false };
        if let Some(&[base, bytes]) = self.operands_of(pointer, Op::PtrOffset)
            && let Some(constant) = signed_constant(self.pool, bytes)
        {
            let is_marked =
                self.function.producer(pointer).is_some_and(|inst| self.function[inst].flags == MAY_BE_NEGATIVE);
            address = Address { root: base, constant, may_be_negative: is_marked, ..address };
        }
        if let Some(&[root, bytes]) = self.operands_of(address.root, Op::PtrOffset) {
            address = Address { root, dynamic: Some(bytes), ..address };
        }
        address
    }

    fn pointer(&mut self, address: Address) -> Value {
        let ty = self.type_of(address.root);
        let base = address.dynamic.map_or(address.root, |bytes| self.typed(Op::PtrOffset, ty, &[address.root, bytes]));
        let is_marked = address.may_be_negative && address.dynamic.is_some_and(|bytes| !self.is_positive(bytes));
        let bytes = self.pool.scalar(place::offset_type(self.pool, ty), address.constant as u64);
        let flags = if is_marked { MAY_BE_NEGATIVE } else { Flags::NONE };
        self.value(Instruction { flags, ..Instruction::new(Op::PtrOffset, ty, &[base, bytes]) })
    }

    /// A lowered pointer plus constant bytes.
    pub(super) fn advance(&mut self, pointer: Value, bytes: u32) -> Value {
        if bytes == 0 {
            return pointer;
        }
        let address = self.address(pointer);
        self.pointer(Address { constant: address.constant + i64::from(bytes), ..address })
    }

    fn is_descriptor_array(&self, pointer: Value) -> bool {
        let Some(&Constant::Global(id)) = self.pool.get(pointer) else { return false };
        self.globals[id].binding.is_some() && matches!(self.pool[self.globals[id].ty], TypeData::Array { .. })
    }

    pub(super) fn lower_step(&mut self, new: Instruction<'_>) -> Value {
        let pointer = new.operands[0];
        if let (Attribute::Type(array), [_, index, rest @ ..], true) =
            (new.attribute, new.operands, self.is_descriptor_array(pointer))
        {
            let index = self.resize(*index, Type::I32, Op::Sext);
            let buffer = self.value(Instruction { operands: &[pointer, index], ..new });
            let attribute = Attribute::Type(self.pool.declared_element(array, 0).unwrap_or(array));
            return self.lower_step(Instruction { attribute, operands: &[&[buffer], rest].concat(), ..new });
        }
        let mut steps = SmallVec::<[Dynamic; 4]>::new();
        let Some(bytes) = place::step(self.pool, (new.op, new.attribute), new.operands, |step| steps.push(step)) else {
            self.refuse("an access chain goes into a type that this target does not support");
            return pointer;
        };
        let (mut address, ty) = (self.address(pointer), place::offset_type(self.pool, new.ty));
        address.constant = address.constant.wrapping_add(bytes);
        address.may_be_negative |= new.op != Op::Chain;
        for Dynamic { index, stride, .. } in steps {
            let index = self.resize(index, ty, Op::Sext);
            let (rest, constant) = self.split_constant(index, 0);
            let moved = ty.sign_extend(constant.wrapping_mul(stride.into()));
            let (index, moved) = if moved.unsigned_abs() < MAX_MOVED { (rest, moved) } else { (index, 0) };
            let bytes = self.with_constant(Op::Imul, index, stride.into());
            address.dynamic = Some(address.dynamic.map_or(bytes, |earlier| self.op(Op::Iadd, &[earlier, bytes])));
            address.constant = address.constant.wrapping_add(moved);
            address.may_be_negative |= moved != 0;
        }
        if let Some(bytes) = address.dynamic.and_then(|bytes| signed_constant(self.pool, bytes)) {
            (address.dynamic, address.constant) = (None, address.constant.wrapping_add(bytes));
        }
        self.pointer(address)
    }

    /// An integer as another one plus a constant, modulo its width.
    fn split_constant(&mut self, value: Value, depth: u32) -> (Value, u64) {
        let ty = self.type_of(value);
        if let Some(constant) = signed_constant(self.pool, value) {
            return (self.pool.zero(ty), constant as u64);
        }
        let Some(inst) = self.function.producer(value).filter(|_| depth < MAX_DEPTH) else { return (value, 0) };
        let (op, operands) = (self.function[inst].op, self.function.operands(inst));
        let (x, y) = match *operands {
            [x] if matches!(op, Op::Sext | Op::Zext) => {
                return self.split_extended(op, ty, x, depth).unwrap_or((value, 0));
            }
            [x, y] => (x, y),
            _ => return (value, 0),
        };
        let is_sum = op == Op::Iadd || (op == Op::Or && self.possible(x) & self.possible(y) == 0);
        let (op, [(x, a), (y, b)]) = match (op, self.pool.bits(y)) {
            _ if is_sum || op == Op::Isub => {
                (if is_sum { Op::Iadd } else { op }, [x, y].map(|it| self.split_constant(it, depth + 1)))
            }
            (Op::Imul | Op::Shl, Some(bits)) => (op, [self.split_constant(x, depth + 1), (y, bits)]),
            _ => return (value, 0),
        };
        let constant = match op {
            Op::Iadd => a.wrapping_add(b),
            Op::Isub => a.wrapping_sub(b),
            Op::Imul => a.wrapping_mul(b),
            _ => a << (b % u64::from(ty.bits())),
        };
        if constant == 0 { (value, 0) } else { (self.op(op, &[x, y]), constant) }
    }

    /// A constant passes an extension only if adding it does not wrap.
    fn split_extended(&mut self, extension: Op, ty: Type, narrow: Value, depth: u32) -> Option<(Value, u64)> {
        let own = self.type_of(narrow);
        let extend = |bits| if extension == Op::Sext { own.sign_extend(bits) as u64 } else { bits };
        if let Some(bits) = self.pool.bits(narrow) {
            return Some((self.pool.zero(ty), extend(bits)));
        }
        let inst = self.function.producer(narrow).filter(|_| depth < MAX_DEPTH)?;
        let promise = if extension == Op::Sext { Flags::NO_SIGNED_WRAP } else { Flags::NO_UNSIGNED_WRAP };
        if let (Op::Iadd, &[x, y]) = (self.function[inst].op, self.function.operands(inst))
            && self.function[inst].flags.contains(promise)
        {
            let parts = [x, y].map(|part| (part, self.split_extended(extension, ty, part, depth + 1)));
            parts.iter().find_map(|(_, split)| *split)?;
            let [(x, a), (y, b)] =
                parts.map(|(part, split)| split.unwrap_or_else(|| (self.typed(extension, ty, &[part]), 0)));
            return Some((self.op(Op::Iadd, &[x, y]), a.wrapping_add(b)));
        }
        let (rest, constant) = self.split_constant(narrow, depth.max(MAX_DEPTH / 2));
        let room = own.mask() >> u32::from(extension == Op::Sext);
        (constant != 0 && self.possible(rest).checked_add(constant)? <= room)
            .then(|| (self.typed(extension, ty, &[rest]), extend(constant)))
    }

    pub(super) fn lower_difference(&mut self, new: Instruction<'_>, stride: u32) -> Value {
        let ty = place::offset_type(self.pool, self.type_of(new.operands[0]));
        let addresses = [0, 1].map(|place| self.typed(Op::PtrToInt, ty, &[new.operands[place]]));
        let bytes = self.op(Op::Isub, &addresses);
        let count = self.with_constant(Op::Sdiv, bytes, stride.into());
        self.resize(count, new.ty, Op::Sext)
    }

    /// A power of two that a lowered pointer is known to be a multiple of.
    pub(super) fn alignment(&self, pointer: Value) -> u32 {
        let Address { root, dynamic, constant, .. } = self.address(pointer);
        let is_whole_buffer = root.is_constant() || self.operands_of(root, Op::Chain).is_some();
        let own = match (self.pool.get(root), self.pool.space(self.type_of(root))) {
            (Some(&Constant::Global(id)), _) if self.globals[id].align >= 4 => self.globals[id].align,
            (_, Some(AddressSpace::Storage | AddressSpace::Uniform | AddressSpace::PushConstant))
                if is_whole_buffer =>
            {
                4
            }
            _ => 1,
        };
        place::aligned(own, constant as u32 | dynamic.map_or(0, |bytes| self.possible(bytes) as u32))
    }
}

/// The last walk. Where the back end takes dynamic offsets to be unsigned, it raises those that may be negative.
pub(super) struct Finishing;

impl Pass for Finishing {
    fn instruction(&mut self, rewriter: &mut Rewriter<'_>, new: Instruction<'_>) -> Option<Value> {
        if (new.op, new.flags) != (Op::PtrOffset, MAY_BE_NEGATIVE) {
            return Copying.instruction(rewriter, new);
        }
        let mut address = rewriter.address(new.operands[0]);
        address.constant = address.constant.wrapping_add(signed_constant(rewriter.pool, new.operands[1]).unwrap_or(0));
        let wraps = rewriter
            .backend
            .zip(rewriter.pool.space(new.ty))
            .is_some_and(|(backend, space)| backend.offsets_wrap(space));
        let is_at_risk = |&bytes: &Value| rewriter.type_of(bytes) == Type::I32 && !rewriter.is_positive(bytes);
        if let Some(bytes) = address.dynamic.filter(is_at_risk).filter(|_| !wraps && address.constant > 0) {
            let bias = (address.constant + BIAS - 1) / BIAS * BIAS;
            address.dynamic = Some(rewriter.with_constant(Op::Iadd, bytes, bias as u64));
            address.constant -= bias;
        }
        Some(rewriter.pointer(Address { may_be_negative: false, ..address }))
    }
}
