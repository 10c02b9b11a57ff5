//! Spells out, in plain IR, what the hardware has no instruction for: arrays of buffers, buffer sizes, bounds checks,
//! and atomics on floats and on private memory.

use std::collections::BTreeMap;

use opsmith_ir::{
    Access, AddressSpace, Arena, Attribute, Builder, Constant, Diagnostic, Function, Global, GlobalId, Inst, Key,
    Module, Op, Ordering, Pool, Region, Sync, Type, TypeData, Value,
};
use rustc_hash::FxHashMap;

use crate::survey::{root_of, used_and_measured};

/// The bytes in the record of one buffer of an array, and the offset of its size.
pub const RECORD: (u32, u32) = (16, 8);

/// The argument of one buffer, or of an array of them.
#[derive(Debug, Clone, Copy)]
pub struct Buffer {
    pub offset: u32,
    /// The offset of the argument that holds its size, if there is one.
    pub size_offset: Option<u32>,
    /// Whether no other argument reaches its memory.
    pub is_restrict: bool,
}

/// Where a shader finds its buffers.
pub struct Arguments<'a> {
    /// The global that stands for all arguments.
    pub segment: Option<GlobalId>,
    pub buffers: &'a BTreeMap<GlobalId, Buffer>,
    /// Whether the argument of an array of buffers is its records, and not their address.
    pub holds_records: bool,
}

struct Rewriter<'a> {
    builder: Builder<'a>,
    globals: &'a Arena<GlobalId, Global>,
    arguments: &'a Arguments<'a>,
    segment: Value,
    is_robust: bool,
    /// The record of each buffer that was taken from an array.
    records: FxHashMap<Value, Value>,
}

pub fn rewrite(module: &mut Module, arguments: &Arguments, is_robust: bool) -> Result<(), Diagnostic> {
    refuse_nested_arrays(module)?;
    crate::workgroup::initialize(module)?;
    let Some(segment) = arguments.segment.map(|segment| module.address_of(segment)) else { return Ok(()) };
    let function = module.entry_points[0].function;
    let has_array = arguments.buffers.keys().any(|&id| is_descriptor_array(&module.pool, &module.globals[id]));
    let code = &module.functions[function];
    let is_affected = |inst| code[Inst::new(inst)].op == Op::ArrayLength || code[Inst::new(inst)].op.is_atomic();
    if !(is_robust || has_array || (0..code.inst_count()).any(is_affected)) {
        return Ok(());
    }

    let builder = Builder::new(&mut module.pool, &mut module.functions[function]);
    let mut rewriter =
        Rewriter { builder, globals: &module.globals, arguments, segment, is_robust, records: FxHashMap::default() };
    let body = std::mem::take(&mut rewriter.builder.function[Function::BODY].insts);
    rewriter.append(body)
}

/// Vulkan has no arrays of arrays of buffers, though glslang writes them.
fn refuse_nested_arrays(module: &Module) -> Result<(), Diagnostic> {
    let pool = &module.pool;
    let is_nested = |global: &Global| match (global.space, pool[global.ty]) {
        (AddressSpace::Storage | AddressSpace::Uniform, TypeData::Array { element, .. }) => {
            global.binding.is_some() && matches!(pool[element], TypeData::Array { .. })
        }
        _ => false,
    };
    let is_used = |id| used_and_measured(pool, &module.functions[module.entry_points[0].function]).0.contains(&id);
    match module.globals.iter().find(|&(id, global)| is_nested(global) && is_used(id)) {
        Some((_, global)) => {
            Err(Diagnostic::new(global.position, "an array of arrays of buffers cannot be compiled for AMD"))
        }
        None => Ok(()),
    }
}

impl Rewriter<'_> {
    fn append(&mut self, insts: Vec<Inst>) -> Result<(), Diagnostic> {
        insts.into_iter().try_for_each(|inst| self.instruction(inst))
    }

    fn keep(&mut self, inst: Inst) {
        self.builder.function[self.builder.region].insts.push(inst);
    }

    /// Makes the result of `old` that of the instruction which gives `new`, and which was the last to be appended.
    fn take_over(&mut self, old: Inst, new: Value) {
        let function = &mut *self.builder.function;
        if let Some(producer) = function.producer(new) {
            function.set_results(producer, &[function.result(old)]);
        }
    }

    fn instruction(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let data = self.builder.function[inst];
        for region in self.builder.function.regions(inst).iter() {
            let (outer, insts) = (
                std::mem::replace(&mut self.builder.region, region),
                std::mem::take(&mut self.builder.function[region].insts),
            );
            self.append(insts)?;
            self.builder.region = outer;
        }
        self.builder.position = data.position;
        match data.op {
            Op::Chain => self.chain(inst),
            Op::ArrayLength => self.array_length(inst)?,
            op if self.is_robust
                && (op.is_atomic() || matches!(op, Op::Load | Op::Store | Op::CopyMemory | Op::FillMemory)) =>
            {
                self.guard(inst)?
            }
            _ => self.access(inst),
        }
        Ok(())
    }

    fn global(&self, pointer: Value) -> Option<GlobalId> {
        if let Some(&Constant::Global(id)) = self.builder.pool.get(pointer) { Some(id) } else { None }
    }

    fn constant(&mut self, number: u32) -> Value {
        self.builder.pool.i32(number)
    }

    /// Replaces a step into an array of buffers by a load of the buffer's address.
    fn chain(&mut self, inst: Inst) {
        let operands = self.builder.function.operands(inst);
        let array = self
            .global(operands[0])
            .filter(|&id| is_descriptor_array(self.builder.pool, &self.globals[id]) && operands.len() > 1);
        let Some((id, buffer)) = array.and_then(|id| Some((id, *self.arguments.buffers.get(&id)?))) else {
            return self.keep(inst);
        };
        let (mut operands, builder) = (operands.to_vec(), &mut self.builder);
        let pointer_at = |builder: &mut Builder, place, ty| {
            let address = builder.load(Access::of(Type::I64), place);
            builder.typed(Op::IntToPtr, ty, &[address])
        };
        let (argument, constant, ty) = (
            at(builder, self.segment, buffer.offset),
            builder.pool.pointer(AddressSpace::Uniform),
            builder.type_of(operands[0]),
        );
        let table = if self.arguments.holds_records { argument } else { pointer_at(builder, argument, constant) };
        let record = builder.value(
            Op::PtrIndex,
            Attribute::Element(Type::I64, RECORD.0),
            builder.type_of(table),
            &[table, operands.remove(1)],
        );
        operands[0] = pointer_at(builder, record, ty);
        self.records.insert(operands[0], record);
        builder.function[inst].attribute =
            Attribute::Type(builder.pool.declared_element(self.globals[id].ty, 0).unwrap_or(Type::VOID));
        builder.function.set_operands(inst, &operands);
        self.keep(inst);
    }

    /// The start and the size in bytes of the buffer that `pointer` points into.
    fn buffer(&mut self, pointer: Value, purpose: &str) -> Result<(Value, Value), Diagnostic> {
        let root = root_of(self.builder.function, pointer);
        let argument =
            self.global(root).and_then(|id| Some((self.segment, self.arguments.buffers.get(&id)?.size_offset?)));
        let Some((holder, offset)) = argument.or(self.records.get(&root).map(|&record| (record, RECORD.1))) else {
            return Err(Diagnostic::new(
                self.builder.position,
                format!("{purpose} needs to know the buffer, but this pointer may point into several"),
            ));
        };
        let place = at(&mut self.builder, holder, offset);
        Ok((root, self.builder.load(Access::of(Type::I32), place)))
    }

    fn array_length(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (_, size) = self.buffer(self.builder.function.operands(inst)[0], "the length of an array")?;
        let (pool, Attribute::Type(block)) = (&*self.builder.pool, self.builder.function[inst].attribute) else {
            return Ok(());
        };
        let last = pool
            .element_count(block)
            .filter(|_| matches!(pool[block], TypeData::Struct(_)))
            .map(|count| count.saturating_sub(1));
        let (start, array) = last.map_or((0, block), |last| {
            (pool.element_offset(block, last), pool.declared_element(block, last).unwrap_or(block))
        });
        let (stride, start) = (self.constant(pool.stride(array).max(1)), self.constant(start));
        let bytes = self.builder.op(Op::UsubSat, &[size, start]);
        let (mut length, ty) =
            (self.builder.op(Op::Udiv, &[bytes, stride]), self.builder.type_of(self.builder.function.result(inst)));
        if ty != Type::I32 {
            length = self.builder.typed(if ty == Type::I64 { Op::Zext } else { Op::Narrow }, ty, &[length]);
        }
        self.take_over(inst, length);
        Ok(())
    }

    /// Makes an access happen only if it lies within its buffers.
    fn guard(&mut self, inst: Inst) -> Result<(), Diagnostic> {
        let (data, operands) = (self.builder.function[inst], self.builder.function.operands(inst).to_vec());
        let result = self.builder.function.results(inst).first().copied();
        let bytes = match (data.op, data.attribute) {
            (Op::CopyMemory | Op::FillMemory, _) if self.builder.type_of(operands[2]) == Type::I32 => operands[2],
            (Op::CopyMemory | Op::FillMemory, _) => self.builder.typed(Op::Narrow, Type::I32, &operands[2..]),
            (_, Attribute::Access(access)) => self.constant(self.builder.pool.layout(access.ty).size),
            _ => self.constant(
                self.builder.pool.layout(self.builder.type_of(result.unwrap_or(operands[operands.len() - 1]))).size,
            ),
        };
        let mut is_inside = Value::TRUE;
        for &pointer in &operands[..if data.op == Op::CopyMemory { 2 } else { 1 }] {
            if matches!(
                self.builder.pool.space(self.builder.type_of(pointer)),
                Some(AddressSpace::Storage | AddressSpace::Uniform)
            ) {
                let (start, size) = self.buffer(pointer, "a bounds check")?;
                let offset =
                    self.builder.value(Op::PtrDiff, Attribute::Element(Type::I8, 1), Type::I32, &[pointer, start]);
                let room = self.builder.op(Op::UsubSat, &[size, offset]);
                let fits = self.builder.op(Op::Ule, &[bytes, room]);
                is_inside = self.builder.op(Op::And, &[is_inside, fits]);
            }
        }
        if is_inside == Value::TRUE {
            self.access(inst);
            return Ok(());
        }
        let (branch, arms) = self.builder.construct(Op::If, &[is_inside], 2);
        let ty = result.map(|result| self.builder.type_of(result));
        self.builder.function.set_results(inst, &[]);
        self.builder.function.set_results(branch, result.as_slice());
        let (inner, zero) =
            (ty.map(|ty| self.builder.function.add_result(inst, ty)), ty.map(|ty| self.builder.pool.zero(ty)));
        let outer = std::mem::replace(&mut self.builder.region, arms.at(0));
        self.access(inst);
        self.builder.region = outer;
        self.end(arms.at(0), Op::Yield, Attribute::None, inner.as_slice());
        self.end(arms.at(1), Op::Yield, Attribute::None, zero.as_slice());
        Ok(())
    }

    fn end(&mut self, region: Region, op: Op, attribute: Attribute, values: &[Value]) {
        self.builder.within(region, |builder| builder.inst(op, attribute, values));
    }

    fn access(&mut self, inst: Inst) {
        let op = self.builder.function[inst].op;
        if !op.is_atomic() {
            return self.keep(inst);
        }
        let pointer = self.builder.function.operands(inst)[0];
        let is_private = matches!(
            self.builder.pool.space(self.builder.type_of(pointer)),
            Some(AddressSpace::Function | AddressSpace::Private)
        );
        let applied = op.name().strip_prefix("atomic_").and_then(Op::named);
        match op {
            Op::AtomicLoad | Op::AtomicStore => self.keep(inst),
            _ if is_private => self.plain_update(inst, applied),
            // Refused later, under its own name.
            _ if self.builder.type_of(self.builder.function.result(inst)).bits() < 32 => self.keep(inst),
            Op::AtomicFadd | Op::AtomicFmin | Op::AtomicFmax => self.compare_exchange_loop(inst, applied.unwrap_or(op)),
            _ => self.keep(inst),
        }
    }

    /// An atomic on memory that no other invocation sees.
    fn plain_update(&mut self, inst: Inst, applied: Option<Op>) {
        let (operands, old) = (self.builder.function.operands(inst).to_vec(), self.builder.function.result(inst));
        let access = Access::of(self.builder.type_of(old));
        let loaded = self.builder.load(access, operands[0]);
        self.take_over(inst, loaded);
        let new = match (applied, &operands[1..]) {
            (Some(op), &[value]) => self.builder.op(op, &[old, value]),
            (_, &[expected, value]) => {
                let is_expected = self.builder.op(Op::Ieq, &[old, expected]);
                self.builder.op(Op::Select, &[is_expected, value, old])
            }
            _ => operands[1],
        };
        self.builder.store(access, operands[0], new);
    }

    fn compare_exchange_loop(&mut self, inst: Inst, applied: Op) {
        let (&[pointer, value], Attribute::Sync(sync)) =
            (self.builder.function.operands(inst), self.builder.function[inst].attribute)
        else {
            return;
        };
        let (float, builder) = (self.builder.type_of(value), &mut self.builder);
        let int = Type::int(float.bits()).unwrap_or(float);
        let first = builder.value(
            Op::AtomicLoad,
            Attribute::Sync(Sync { ordering: Ordering::Relaxed, ..sync }),
            int,
            &[pointer],
        );
        let (repeat, regions) = builder.construct(Op::Loop, &[first], 2);
        let (expected, retried) =
            (builder.function.add_parameter(regions.at(0), int), builder.function.add_parameter(regions.at(1), int));
        let (old, seen, arms) = builder.within(regions.at(0), |builder| {
            let old = builder.typed(Op::Bitcast, float, &[expected]);
            let new = builder.op(applied, &[old, value]);
            let new = builder.typed(Op::Bitcast, int, &[new]);
            let seen = builder.value(Op::AtomicCompareExchange, Attribute::Sync(sync), int, &[pointer, expected, new]);
            let is_done = builder.op(Op::Ieq, &[seen, expected]);
            (old, seen, builder.construct(Op::If, &[is_done], 2).1)
        });
        builder.function.set_results(repeat, &[builder.function.result(inst)]);
        self.end(arms.at(0), Op::Break, Attribute::Target(repeat), &[old]);
        for (region, values) in [(arms.at(1), &[][..]), (regions.at(0), &[seen]), (regions.at(1), &[retried])] {
            self.end(region, Op::Yield, Attribute::None, values);
        }
    }
}

pub fn is_descriptor_array(pool: &Pool, global: &Global) -> bool {
    global.binding.is_some() && matches!(pool[global.ty], TypeData::Array { .. })
}

/// `pointer` plus a number of bytes.
pub fn at(builder: &mut Builder, pointer: Value, bytes: u32) -> Value {
    let bytes = builder.pool.i32(bytes);
    builder.op(Op::PtrOffset, &[pointer, bytes])
}
