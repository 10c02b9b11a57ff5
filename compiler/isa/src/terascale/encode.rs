//! From a program to its bytes.

use super::alu::SOURCE_FIELDS;
use super::generated::fields::{
    CACHE0_SOURCES, CACHE1_SOURCES, CACHE2_SOURCES, CACHE3_SOURCES, FILE_SOURCES, GPR_SOURCES, LITERAL_SOURCE,
    PARAMETER_SOURCES,
};
use super::locks::{self, Window};
use super::tables::Codes;
use super::{
    Alu, Cf, Clause, Dst, Error, Field, Group, Inst, Location, Locks, Opcode, Processor, Program, Property, Source,
    Special, Src, Symbol, Unit,
};

pub(super) const CACHE_SOURCES: [Codes; 4] = [CACHE0_SOURCES, CACHE1_SOURCES, CACHE2_SOURCES, CACHE3_SOURCES];
/// The 64-bit words of a fetch, which is also the alignment of its clause.
pub(super) const FETCH_WORDS: usize = 2;
/// The reach of an ALU clause's address.
const MAX_WORDS: usize = 1 << 22;

/// The bytes of a program: its control flow, then its fetch clauses, then its ALU clauses.
pub fn encode(program: &Program, processor: Processor) -> Result<Vec<u8>, Error> {
    let mut headers = Vec::with_capacity(program.cf.len());
    let mut bodies = Vec::with_capacity(program.cf.len());
    for (index, cf) in program.cf.iter().enumerate() {
        let (header, body) = clause(program, index, processor)?;
        if let Some(target) = cf.inst.target().filter(|&target| target >= program.cf.len()) {
            return Err(Location::Cf(index).error(format!("it jumps to {target}, after the last instruction")));
        }
        headers.push(header);
        bodies.push(body);
    }
    let sizes: Vec<_> = bodies.iter().map(Vec::len).collect();
    let places = lay_out(&program.cf, &sizes, |cf| cf.inst.get(Field::Addr) as u32 as usize);
    let mut words: Vec<Option<u64>> = vec![Some(0); program.cf.len()];
    for (index, ((mut header, body), place)) in headers.into_iter().zip(bodies).zip(places).enumerate() {
        let at = Location::Cf(index);
        if !body.is_empty() {
            if place + body.len() > MAX_WORDS {
                return Err(at.error(format!("its clause lies beyond word {MAX_WORDS}")));
            } else if header.opcode.has(Property::FetchClause) && place % FETCH_WORDS != 0 {
                return Err(at.error("a fetch clause must start at an even word"));
            }
            words.resize(words.len().max(place + body.len()), None);
            if words[place..].iter_mut().zip(body).any(|(old, word)| old.replace(word).is_some()) {
                return Err(at.error(format!("its clause at word {place} overlaps other code")));
            }
            header.set(Field::Addr, place);
        }
        words[index] = Some(header.pack(processor).map_err(|cause| at.error(cause))? as u64);
    }
    Ok(words.into_iter().flat_map(|word| word.unwrap_or(0).to_le_bytes()).collect())
}

/// Where each clause goes. Those that `given` puts at 0 follow all the others.
pub(super) fn lay_out(cf: &[Cf], sizes: &[usize], given: impl Fn(&Cf) -> usize) -> Vec<usize> {
    let mut places: Vec<_> = cf.iter().zip(sizes).map(|(cf, &size)| if size == 0 { 0 } else { given(cf) }).collect();
    let placed = places.iter().zip(sizes).filter(|(place, _)| **place != 0);
    let mut end = placed.map(|(place, size)| place + size).fold(cf.len(), usize::max);
    for (kind, align) in [(Property::FetchClause, FETCH_WORDS), (Property::AluClause, 1)] {
        for ((cf, size), place) in cf.iter().zip(sizes).zip(&mut places) {
            if *place == 0 && cf.inst.opcode.has(kind) {
                *place = end.next_multiple_of(align);
                end = *place + size;
            }
        }
    }
    places
}

/// An instruction with its count and locks, and the words of its clause.
fn clause(program: &Program, index: usize, processor: Processor) -> Result<(Inst, Vec<u64>), Error> {
    let (Cf { inst, clause }, at, limits) = (&program.cf[index], Location::Cf(index), processor.limits());
    let (mut header, mut words, name) = (inst.clone(), Vec::new(), inst.opcode.name());
    let (count, limit, unit) =
        match (clause, inst.opcode.has(Property::AluClause), inst.opcode.has(Property::FetchClause)) {
            _ if inst.opcode.unit() != Unit::Cf => return Err(at.error(format!("`{name}` belongs in a clause"))),
            (Clause::None, false, false) => return Ok((header, words)),
            (Clause::Alu(groups), true, _) => {
                if program.windows(index).iter().all(|window| window.count == 0) {
                    let mut locks = Locks::default();
                    if let Some(group) = groups.iter().position(|group| !locks.add_group(group)) {
                        let cause = "its constants do not fit in the clause's two locks of 32 vectors";
                        return Err(Location::Group(index, group, None).error(cause));
                    }
                    locks.apply(&mut header);
                }
                let windows = locks::windows(&header, index.checked_sub(1).map(|before| &program.cf[before].inst));
                for (place, group) in groups.iter().enumerate() {
                    let failed = |(slot, cause): (_, String)| Location::Group(index, place, slot).error(cause);
                    add_group(group, &windows, processor, &mut words).map_err(failed)?;
                }
                (words.len(), limits.alu_clause_words, "words")
            }
            (Clause::Fetch(fetches), _, true) => {
                for (place, fetch) in fetches.iter().enumerate() {
                    let bits = match fetch.opcode.unit() {
                        Unit::Fetch => fetch.pack(processor),
                        _ => Err(format!("`{}` is no fetch", fetch.opcode.name())),
                    };
                    let bits = bits.map_err(|cause| Location::Fetch(index, place).error(cause))?;
                    words.extend([bits as u64, (bits >> u64::BITS) as u64]);
                }
                (fetches.len(), limits.fetch_clause, "fetches")
            }
            _ => return Err(at.error(format!("`{name}` does not go with this kind of clause"))),
        };
    if !(1..=limit as usize).contains(&count) {
        return Err(at.error(format!("its clause has {count} {unit}, and must have from 1 to {limit} on {processor}")));
    }
    header.set(Field::Count, count);
    Ok((header, words))
}

fn add_group(
    group: &Group,
    windows: &[Window; 4],
    processor: Processor,
    words: &mut Vec<u64>,
) -> Result<(), (Option<usize>, String)> {
    group.check(processor).map_err(|error| (error.slot(), error.to_string()))?;
    let (mut group, literals) = (*group, group.literals());
    if let Some(chan) = group.filler(processor) {
        group.slots[chan as usize] = Some(Alu::new(Opcode::AluNop, Dst::none(chan), &[]));
    }
    let last = group.iter().last().map(|(slot, _)| slot);
    for (slot, alu) in group.iter() {
        let inst = fields(alu, &literals, windows, processor).map(|inst| inst.with(Field::Last, Some(slot) == last));
        words.push(inst.and_then(|inst| inst.pack(processor)).map_err(|cause| (Some(slot), cause))? as u64);
    }
    words.extend(
        literals.chunks(2).map(|pair| pair.iter().rev().fold(0, |word, &half| word << u32::BITS | u64::from(half))),
    );
    Ok(())
}

fn fields(alu: &Alu, literals: &[u32], windows: &[Window; 4], processor: Processor) -> Result<Inst, String> {
    let mut inst = alu.modifiers();
    inst.set(Field::DstChan, alu.dst.chan);
    if !alu.opcode.has(Property::Lds) {
        inst.set(Field::DstGpr, alu.dst.gpr);
        inst.set(Field::DstRel, alu.dst.rel);
        inst.set(Field::WriteMask, alu.dst.write);
    }
    for (src, (code, rel, chan, neg, abs)) in alu.sources().iter().zip(SOURCE_FIELDS) {
        inst.set(code, source_code(src, windows, processor)?);
        inst.set(rel, src.rel);
        inst.set(neg, src.neg);
        abs.into_iter().for_each(|abs| inst.set(abs, src.abs));
        match src.source {
            Source::Literal(bits) => inst.set(chan, literals.iter().position(|&other| other == bits).unwrap_or(0)),
            source if source.is_vector() => inst.set(chan, src.chan),
            _ => {}
        }
    }
    Ok(inst)
}

fn source_code(src: &Src, windows: &[Window; 4], processor: Processor) -> Result<i32, String> {
    let name = || format!("`{}`", Src::new(src.source, src.chan));
    let (codes, index) = match src.source {
        Source::Gpr(gpr) => (GPR_SOURCES, gpr),
        Source::File(index) => (FILE_SOURCES, index),
        Source::Parameter(index) => (PARAMETER_SOURCES, index),
        Source::Literal(_) => (LITERAL_SOURCE, 0),
        Source::Special(special) => {
            let on = Special::NAMES.iter().find(|symbol| symbol.1 == special.value()).map_or(0, |symbol| symbol.2);
            (Codes(special.value().into(), 1, on), 0)
        }
        Source::Cache { set, index } => {
            let is_locked = windows.get(usize::from(set)).is_some_and(|window| u16::from(index) < window.count);
            let codes = CACHE_SOURCES.get(usize::from(set)).filter(|_| is_locked);
            (*codes.ok_or_else(|| format!("the clause does not lock {}", name()))?, index)
        }
        Source::Constant { buffer, index } => {
            let (set, index) =
                locks::find(windows, buffer, index).ok_or_else(|| format!("the clause does not lock {}", name()))?;
            (CACHE_SOURCES[usize::from(set)], index)
        }
    };
    codes
        .code(index, processor)
        .ok_or_else(|| processor.lacks(name(), if i32::from(index) < codes.1 { codes.2 } else { 0 }))
}
