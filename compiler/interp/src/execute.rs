//! The instructions that each lane runs for itself.

use opsmith_ir::eval::{self, Leaves};
use opsmith_ir::{Attribute, Builtin, Flags, ImageUse, Inst, Op, Pool, Type, TypeData};
use smallvec::SmallVec;

use crate::memory::{Memory, Sharing, row_stride};
use crate::wave::{Wave, lanes};

/// The result of an operation on pointers, or nothing for any other operation.
pub(crate) fn address(
    pool: &Pool,
    memory: &Memory,
    (op, attribute): (Op, Attribute),
    result: Type,
    operands: &[(Type, &[u64])],
) -> Result<Option<u64>, String> {
    let bits = |place: usize| operands[place].1[0];
    let signed = |place: usize| operands[place].0.sign_extend(bits(place));
    let number = match (op, attribute) {
        (Op::Chain, Attribute::Type(mut ty)) => {
            let (mut address, mut stride) = (bits(0), None);
            for place in 1..operands.len() {
                let index = signed(place);
                address = match (pool[ty], memory.object(address).ok().filter(|_| place == 1)) {
                    (_, Some(object)) if let Sharing::Descriptors(buffers) = &object.sharing => {
                        let buffer = buffers.get(&(index as u64));
                        *buffer.ok_or_else(|| format!("{}, element {index}", object.name))?
                    }
                    (TypeData::Struct(_), _) => address.wrapping_add(pool.element_offset(ty, index as u32).into()),
                    _ => address
                        .wrapping_add_signed(index.wrapping_mul(stride.unwrap_or_else(|| pool.stride(ty)).into())),
                };
                (stride, ty) = (row_stride(pool, ty), pool.declared_element(ty, index as u32).unwrap_or(Type::VOID));
            }
            address
        }
        (Op::PtrIndex, Attribute::Element(_, stride)) => {
            bits(0).wrapping_add_signed(signed(1).wrapping_mul(stride.into()))
        }
        (Op::PtrOffset, _) => bits(0).wrapping_add_signed(signed(1)),
        (Op::PtrEq, _) => (bits(0) == bits(1)).into(),
        (Op::PtrDiff, Attribute::Element(_, stride)) => {
            (bits(0).wrapping_sub(bits(1)) as i64 / i64::from(stride)) as u64
        }
        (Op::PtrToInt | Op::IntToPtr | Op::CastSpace, _) => bits(0),
        (Op::ArrayLength, Attribute::Type(ty)) => {
            let (object, last) = (memory.object(bits(0))?, pool.element_count(ty).unwrap_or(1) - 1);
            let start = bits(0).saturating_add(pool.element_offset(ty, last).into());
            let stride = pool.declared_element(ty, last).map_or(1, |array| pool.stride(array).max(1));
            (object.address + object.size).saturating_sub(start) / u64::from(stride)
        }
        _ => return Ok(None),
    };
    Ok(Some(number & if result.is_scalar() { result.mask() } else { u64::MAX >> (64 - 8 * pool.layout(result).size) }))
}

/// The operation that an atomic applies in memory.
fn applied(op: Op) -> Option<Op> {
    Op::named(op.name().strip_prefix("atomic_")?).filter(|op| op.is_pure())
}

impl Wave<'_> {
    pub(crate) fn execute(&mut self, inst: Inst, memory: &mut Memory) -> Result<(), String> {
        let (function, pool) = (self.code(), &self.program.module.pool);
        let (op, operands, result) =
            (function[inst].op, function.operands(inst), function.results(inst).first().copied());
        let ty = result.map_or(Type::VOID, |result| self.type_of(result));
        if matches!(op, Op::Fence | Op::Barrier) || self.execute_in_subgroup(inst) {
            return Ok(());
        }
        let types: SmallVec<[Type; 4]> = operands.iter().map(|&operand| self.type_of(operand)).collect();
        let is_scalar = op.is_elementwise() && ty.is_scalar();
        let nudge = self.nudge(inst, pool.component(ty));
        let mut out = Leaves::new();
        for lane in lanes(self.active) {
            out.clear();
            if is_scalar {
                let mut bits = [0; 4];
                bits.iter_mut().zip(operands).for_each(|(bits, &operand)| *bits = self.get(operand, lane)[0]);
                let types = [ty, types[0], types[types.len().min(2) - 1]];
                out.push(eval::scalar(op, types, bits, &self.program.modes).ok_or("it cannot be interpreted")?);
            } else {
                let values: SmallVec<[_; 4]> =
                    types.iter().zip(operands).map(|(&ty, &it)| (ty, self.get(it, lane))).collect();
                self.execute_in_lane(inst, ty, &values, lane, memory, &mut out)
                    .map_err(|cause| format!("invocation {}: {cause}", self.invocation(lane)))?;
            }
            if nudge != 0 {
                let is_inexact = |bits: &&mut u64| pool.component(ty).decode_float(**bits).is_normal();
                out.iter_mut()
                    .filter(is_inexact)
                    .for_each(|bits| *bits = bits.wrapping_add_signed(nudge) & pool.component(ty).mask());
            }
            result.inspect(|&result| self.set(result, lane, &out));
        }
        Ok(())
    }

    /// What to add to the bits of an instruction's result.
    fn nudge(&self, inst: Inst, ty: Type) -> i64 {
        let (data, units) = (self.code()[inst], i64::from(self.program.options.nudge));
        let is_approximate = data.flags.contains(Flags::APPROXIMATE);
        match data.op {
            Op::Rcp | Op::Rsqrt if ty == Type::F64 && (is_approximate || data.op == Op::Rcp) => units << 29,
            Op::Rcp => units,
            Op::Rsqrt | Op::Sqrt | Op::Exp2 | Op::Log2 if is_approximate => units,
            _ => 0,
        }
    }

    fn execute_in_lane(
        &self,
        inst: Inst,
        result: Type,
        operands: &[(Type, &[u64])],
        lane: usize,
        memory: &mut Memory,
        out: &mut Leaves,
    ) -> Result<(), String> {
        let (program, pool, data) = (self.program, &self.program.module.pool, self.code()[inst]);
        let (operation, invocation) = ((data.op, data.attribute), self.invocation(lane));
        let bits = |place: usize| operands[place].1[0];
        match operation {
            (Op::Variable, _) => out.push(program.variables[&(self.function, inst)]),
            (_, Attribute::Builtin(builtin, component)) => {
                out.push(self.builtin(builtin, component.into(), lane)?.into())
            }
            (Op::SampledImage, _) => out.push(bits(0) & Type::I32.mask() | bits(1) << 32),
            (Op::ImageOf, _) => out.push(bits(0) & Type::I32.mask()),
            (op, attribute) if let Some(used) = ImageUse::of(op, attribute, self.code().operands(inst)) => {
                self.access_image((op, used), result, lane, memory, out)?;
            }
            (Op::Load | Op::Store, Attribute::Access(access)) => {
                let shape = &program.shapes[&access.ty];
                let bytes = memory.bytes(invocation, bits(0), shape.extent)?;
                if data.op == Op::Load { shape.read(bytes, out) } else { shape.write(operands[1].1, bytes) }
            }
            (Op::CopyMemory | Op::FillMemory, _) if bits(2) == 0 => {}
            (Op::CopyMemory, _) => {
                let bytes = memory.bytes(invocation, bits(1), bits(2))?.to_vec();
                memory.bytes(invocation, bits(0), bits(2))?.copy_from_slice(&bytes);
            }
            (Op::FillMemory, _) => memory.bytes(invocation, bits(0), bits(2))?.fill(bits(1) as u8),
            (op, _) if op.is_atomic() => {
                let ty = operands.get(1).map_or(result, |operand| operand.0);
                let size = pool.layout(pool.component(ty)).size as usize;
                let bytes = memory.bytes(invocation, bits(0), pool.layout(ty).size.into())?;
                for (place, bytes) in bytes.chunks_mut(size).enumerate() {
                    let old = bytes.iter().rfold(0, |all, &byte| all << 8 | u64::from(byte));
                    let operand = |index: usize| operands[index].1[place];
                    let new = match (op, applied(op)) {
                        (_, Some(op)) => {
                            eval::scalar(op, [pool.component(ty); 3], [old, operand(1), 0, 0], &program.modes)
                        }
                        (Op::AtomicLoad, _) => None,
                        (Op::AtomicCompareExchange, _) => (old == operand(1)).then(|| operand(2)),
                        _ => Some(operand(1)),
                    };
                    bytes.copy_from_slice(&new.unwrap_or(old).to_le_bytes()[..size]);
                    out.push(old);
                }
            }
            _ => match address(pool, memory, operation, result, operands)? {
                Some(bits) => out.push(bits),
                None => eval::operation(pool, operation, result, operands, &program.modes, out)
                    .ok_or("it cannot be interpreted")?,
            },
        }
        Ok(())
    }

    fn builtin(&self, builtin: Builtin, axis: usize, lane: usize) -> Result<u32, String> {
        let (program, index, size) = (self.program, self.invocation(lane), self.program.group_size);
        let local = [index % size[0], index / size[0] % size[1], index / size[0] / size[1]];
        let (own, all) = (1u128 << lane, (1u128 << program.options.subgroup_size) - 1);
        let word = |mask: u128| ((mask & all) >> (32 * axis)) as u32;
        Ok(match builtin {
            Builtin::LocalId => local[axis],
            Builtin::LocalIndex => index,
            Builtin::GlobalId => self.group[axis].wrapping_mul(size[axis]).wrapping_add(local[axis]),
            Builtin::GroupId => self.group[axis],
            Builtin::GroupSize => size[axis],
            Builtin::GroupCount => program.job.groups[axis],
            Builtin::GlobalOffset => 0,
            Builtin::Dimensions => {
                (1..3).rfind(|&axis| size[axis] > 1 || program.job.groups[axis] > 1).map_or(1, |n| n as u32 + 1)
            }
            Builtin::SubgroupSize => program.options.subgroup_size,
            Builtin::SubgroupCount => program.subgroup_count(),
            Builtin::SubgroupId => self.index,
            Builtin::Lane => lane as u32,
            Builtin::LanesEq => word(own),
            Builtin::LanesLt => word(own - 1),
            Builtin::LanesLe => word(2 * own - 1),
            Builtin::LanesGt => word(!(2 * own - 1)),
            Builtin::LanesGe => word(!(own - 1)),
            _ => return Err(format!("a job has no `{}`", builtin.name())),
        })
    }
}
