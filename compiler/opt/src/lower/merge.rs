//! Merges scalar accesses that lie side by side into accesses of up to four words. No other byte is touched.
//!
//! A merged load stands where the first of its parts stood, and a merged store where the last did. The walk that
//! follows tidies the conversions that this leaves.

use opsmith_ir::{
    Access, AddressSpace, Arena, Attribute, Builder, Flags, Function, Inst, Op, Pool, Region, Type, Value,
};
use smallvec::SmallVec;

use crate::place::{aligned, signed_constant};
use crate::rewrite::Class;

/// One scalar access that may still be merged.
#[derive(Debug, Clone, Copy)]
struct Part {
    /// Its pointer is this one plus `offset`.
    base: Value,
    flags: Flags,
    offset: i64,
    /// Its place in its region.
    time: usize,
    inst: Inst,
    size: u32,
    align: u32,
}

impl Part {
    fn end(&self) -> i64 {
        self.offset + i64::from(self.size)
    }
}

struct Merged {
    parts: SmallVec<[Part; 4]>,
    ty: Type,
    align: u32,
}

/// Stores are checked against at most so many earlier ones.
const MAX_PENDING_STORES: usize = 256;

#[derive(Default)]
struct Pending {
    loads: [Vec<Part>; Class::COUNT],
    stores: [Vec<Part>; Class::COUNT],
    /// By the time at which they stand.
    merged: Vec<(usize, Merged)>,
}

pub(super) fn merge_accesses(pool: &mut Pool, function: &mut Function) {
    let (mut regions, mut pending) = (vec![Function::BODY], Pending::default());
    let mut is_merged = Arena::filled(function.inst_count(), false);
    while let Some(region) = regions.pop() {
        for (time, &inst) in function[region].insts.iter().enumerate() {
            regions.extend(function.regions(inst).iter());
            pending.note(pool, function, time, inst);
        }
        (0..Class::COUNT).for_each(|class| pending.settle(pool, class, true, true));
        if !pending.merged.is_empty() {
            pending.merged.sort_unstable_by_key(|merged| merged.0);
            rebuild(Builder::new(pool, function), region, &pending.merged, &mut is_merged);
            pending.merged.clear();
        }
    }
}

impl Pending {
    fn note(&mut self, pool: &mut Pool, function: &Function, time: usize, inst: Inst) {
        let data = &function[inst];
        if !(data.op.reads() || data.op.writes() || data.op.is_structured()) {
            return;
        }
        let Some((class, part)) = part(pool, function, time, inst) else {
            let changing = (0..Class::COUNT).filter(|&class| class != Class::Unchanging as usize);
            return changing.for_each(|class| self.settle(pool, class, true, true));
        };
        let is_store = data.op == Op::Store;
        let is_apart =
            |other: &Part| other.base == part.base && (other.end() <= part.offset || part.end() <= other.offset);
        // A pending store may sink past this access, and a later load rise past it, only if they are apart.
        let stores = &self.stores[class];
        let blocks_stores = stores.len() > MAX_PENDING_STORES || !stores.iter().all(is_apart);
        self.settle(pool, class, is_store, blocks_stores);
        if is_store { &mut self.stores[class] } else { &mut self.loads[class] }.push(part);
    }

    fn settle(&mut self, pool: &mut Pool, class: usize, loads: bool, stores: bool) {
        for (parts, is_store, is_due) in
            [(&mut self.loads[class], false, loads), (&mut self.stores[class], true, stores)]
        {
            if is_due && parts.len() > 1 {
                parts.sort_unstable_by_key(|part| (part.base, part.offset));
                let is_next = |one: &Part, other: &Part| {
                    (one.base, one.flags, one.end()) == (other.base, other.flags, other.offset)
                };
                parts.chunk_by(is_next).for_each(|run| cut(pool, run, is_store, &mut self.merged));
            }
            parts.truncate(if is_due { 0 } else { parts.len() });
        }
    }
}

/// The class of memory that a plain access of a number reaches, and the access.
fn part(pool: &Pool, function: &Function, time: usize, inst: Inst) -> Option<(usize, Part)> {
    let (data, &pointer) = (&function[inst], function.operands(inst).first()?);
    let Attribute::Access(Access { ty, align }) = data.attribute else { return None };
    let space: AddressSpace = pool.space(function.type_of(pool, pointer))?;
    let class = Class::of(space, data.flags).filter(|_| ty.is_scalar())?;
    let step = function
        .producer(pointer)
        .filter(|&step| function[step].op == Op::PtrOffset)
        .map(|step| function.operands(step));
    let (base, offset) = step.and_then(|step| Some((step[0], signed_constant(pool, step[1])?))).unwrap_or((pointer, 0));
    Some((class as usize, Part { base, flags: data.flags, offset, time, inst, size: ty.bits() / 8, align }))
}

/// Cuts a run of adjacent parts into merged accesses.
fn cut(pool: &mut Pool, mut run: &[Part], is_store: bool, merged: &mut Vec<(usize, Merged)>) {
    while let [first, _, ..] = run {
        let align =
            run.iter().take(16).map(|part| aligned(part.align, (part.offset - first.offset) as u32)).max().unwrap_or(1);
        let size = |count: usize| (run[count - 1].end() - first.offset) as u32;
        let fits = |&count: &usize| match size(count) {
            2 => align >= 2,
            size => align >= 4 && size <= 16 && size.is_multiple_of(4),
        };
        let is_whole = |part: &Part| ((part.offset - first.offset) as u32).is_multiple_of(part.size.min(4));
        let whole = run.iter().take(16).take_while(|part| is_whole(part)).count();
        let count = (2..=whole).rfind(fits).unwrap_or(1);
        if count > 1 {
            let ty = if size(count) == 2 { Type::I16 } else { pool.vector(Type::I32, size(count) as u8 / 4) };
            let times = run[..count].iter().map(|part| part.time);
            let time = if is_store { times.max() } else { times.min() };
            merged.push((time.unwrap_or(0), Merged { parts: run[..count].into(), ty, align }));
        }
        run = &run[count..];
    }
}

fn rebuild(mut builder: Builder<'_>, region: Region, merged: &[(usize, Merged)], is_merged: &mut Arena<Inst, bool>) {
    let mut merged = merged
        .iter()
        .inspect(|(_, it)| it.parts.iter().for_each(|part| is_merged[part.inst] = true))
        .collect::<Vec<_>>()
        .into_iter()
        .peekable();
    builder.region = region;
    for (time, inst) in std::mem::take(&mut builder.function[region].insts).into_iter().enumerate() {
        if let Some((_, merged)) = merged.next_if(|merged| merged.0 == time) {
            builder.position = builder.function[inst].position;
            emit(&mut builder, merged);
        }
        if !(is_merged[inst] && builder.function[inst].op == Op::Store) {
            builder.function[region].insts.push(inst);
        }
    }
}

/// The pointer of the lowest part. That part may come later, so its constant step is made anew.
fn pointer(builder: &mut Builder<'_>, first: &Part) -> Value {
    let own = builder.function.operands(first.inst)[0];
    let Some(step) = builder.function.producer(own).filter(|_| own != first.base) else { return own };
    let (flags, bytes) = (builder.function[step].flags, builder.function.operands(step)[1]);
    builder.flags = flags;
    let pointer = builder.typed(Op::PtrOffset, builder.type_of(own), &[first.base, bytes]);
    builder.flags = Flags::NONE;
    pointer
}

fn convert(builder: &mut Builder<'_>, value: Value, ty: Type) -> Value {
    let op = match builder.type_of(value).bits().cmp(&ty.bits()) {
        std::cmp::Ordering::Less => Op::Zext,
        std::cmp::Ordering::Equal => Op::Bitcast,
        std::cmp::Ordering::Greater => Op::Narrow,
    };
    if builder.type_of(value) == ty { value } else { builder.typed(op, ty, &[value]) }
}

fn shifted(builder: &mut Builder<'_>, op: Op, value: Value, bytes: u32) -> Value {
    let count = builder.pool.i32(8 * bytes);
    if bytes == 0 { value } else { builder.op(op, &[value, count]) }
}

fn emit(builder: &mut Builder<'_>, Merged { parts, ty, align }: &Merged) {
    let (first, access) = (&parts[0], Access { ty: *ty, align: *align });
    let (pointer, count) = (pointer(builder, first), builder.pool.components(*ty));
    let place = |part: &Part| (part.offset - first.offset) as u32;
    let integer = |part: &Part| Type::int(8 * part.size).unwrap_or(Type::I32);
    if builder.function[first.inst].op == Op::Load {
        let loaded = builder.load(access, pointer);
        builder.function.producer(loaded).inspect(|&load| builder.function[load].flags = first.flags);
        let word = |builder: &mut Builder<'_>, at: u32| {
            if count == 1 { convert(builder, loaded, Type::I32) } else { builder.extract(loaded, at / 4) }
        };
        for part in parts {
            let low = word(builder, place(part));
            let low = shifted(builder, Op::Lshr, low, place(part) % 4);
            let mut bits = convert(builder, low, integer(part));
            if part.size == 8 {
                let high = word(builder, place(part) + 4);
                let high = convert(builder, high, Type::I64);
                let high = shifted(builder, Op::Shl, high, 4);
                bits = builder.op(Op::Or, &[bits, high]);
            }
            let data = &mut builder.function[part.inst];
            (data.op, data.attribute, data.flags) = (Op::Bitcast, Attribute::None, Flags::NONE);
            builder.function.set_operands(part.inst, &[bits]);
        }
        return;
    }
    let mut words = SmallVec::<[Value; 4]>::new();
    for part in parts {
        let bits = convert(builder, builder.function.operands(part.inst)[1], integer(part));
        for half in (0..part.size).step_by(4) {
            let bits = shifted(builder, Op::Lshr, bits, half);
            let bits = convert(builder, bits, Type::I32);
            let bits = shifted(builder, Op::Shl, bits, place(part) % 4);
            let earlier = if place(part) % 4 == 0 { None } else { words.pop() };
            words.push(earlier.map_or(bits, |earlier| builder.op(Op::Or, &[earlier, bits])));
        }
    }
    let value = if count == 1 { convert(builder, words[0], *ty) } else { builder.typed(Op::Construct, *ty, &words) };
    let store = builder.store(access, pointer, value);
    builder.function[store].flags = first.flags;
}
