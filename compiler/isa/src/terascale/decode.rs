//! From bytes to a program.

use super::alu::SOURCE_FIELDS;
use super::encode::{CACHE_SOURCES, FETCH_WORDS, lay_out};
use super::generated::fields::{FILE_SOURCES, GPR_SOURCES, LITERAL_SOURCE, PARAMETER_SOURCES};
use super::group::{SLOT_NAMES, TRANS};
use super::locks::{self, SET_FIELDS, Window};
use super::{
    Alu, Cf, Chan, Clause, Dst, Error, Feature, Field, Group, Inst, Location, Locks, Opcode, Processor, Program,
    Property, Slots, Source, Special, Src, Symbol, Unit,
};

/// The program in `bytes`. Its control flow ends where the first clause starts.
///
/// Places and locks that the encoder would choose anyway are left unset. Groups are not checked.
pub fn decode(bytes: &[u8], processor: Processor) -> Result<Program, Error> {
    let (words, rest) = bytes.as_chunks();
    if !rest.is_empty() {
        return Err(Error::new(format!("the code has {} bytes, which is no multiple of 8", bytes.len())));
    }
    let words: Vec<_> = words.iter().copied().map(u64::from_le_bytes).collect();
    let (mut program, mut sizes) = (Program::default(), Vec::new());
    let (mut end, mut room) = (words.len(), words.len());
    while program.cf.len() < end {
        let (index, at) = (program.cf.len(), Location::Cf(program.cf.len()));
        let mut inst = instruction(words[index].into(), Unit::Cf, processor).map_err(|cause| at.error(cause))?;
        let is_fetch = inst.opcode.has(Property::FetchClause);
        if !is_fetch && !inst.opcode.has(Property::AluClause) {
            program.cf.push(Cf::new(inst));
            sizes.push(0);
            continue;
        }
        let place = inst.get(Field::Addr) as u32 as usize;
        let size = inst.get(Field::Count) as usize * if is_fetch { FETCH_WORDS } else { 1 };
        let body = words.get(place..).and_then(|rest| rest.get(..size)).filter(|_| place > index);
        let body = body.ok_or_else(|| at.error(format!("its clause at word {place} is not between it and the end")))?;
        room = room.checked_sub(size).ok_or_else(|| at.error("its clause overlaps others"))?;
        end = end.min(place);
        inst.reset(Field::Count);
        let clause = if is_fetch {
            let fetch = |(place, &[low, high]): (usize, &[u64; FETCH_WORDS])| {
                let bits = u128::from(high) << u64::BITS | u128::from(low);
                instruction(bits, Unit::Fetch, processor).map_err(|cause| Location::Fetch(index, place).error(cause))
            };
            Clause::Fetch(body.as_chunks().0.iter().enumerate().map(fetch).collect::<Result<_, _>>()?)
        } else {
            Clause::Alu(groups(&mut inst, program.cf.last().map(|cf| &cf.inst), body, index, processor)?)
        };
        program.cf.push(Cf { inst, clause });
        sizes.push(size);
    }
    forget_usual_places(&mut program, &sizes, &words);
    Ok(program)
}

fn forget_usual_places(program: &mut Program, sizes: &[usize], words: &[u64]) {
    let places = lay_out(&program.cf, sizes, |_| 0);
    if program.cf.iter().zip(places).any(|(cf, place)| place != 0 && cf.inst.get(Field::Addr) as usize != place) {
        return;
    }
    program.cf.iter_mut().filter(|cf| cf.clause != Clause::None).for_each(|cf| cf.inst.reset(Field::Addr));
    // A zero word that aligns the fetch clauses is no instruction.
    let length = program.cf.len();
    if program.cf.iter().any(|cf| !cf.fetches().is_empty())
        && words[length - 1] == 0
        && program.cf.iter().all(|cf| cf.inst.target() != Some(length - 1))
    {
        program.cf.pop();
    }
}

fn instruction(word: u128, unit: Unit, processor: Processor) -> Result<Inst, String> {
    let opcode = Opcode::identify(word, unit, processor);
    Inst::unpack(opcode.ok_or_else(|| format!("{word:#018x} is no instruction of {processor}"))?, word, processor)
}

fn groups(
    header: &mut Inst,
    before: Option<&Inst>,
    mut words: &[u64],
    index: usize,
    processor: Processor,
) -> Result<Vec<Group>, Error> {
    let (windows, mut groups) = (locks::windows(header, before), Vec::new());
    while !words.is_empty() {
        let at = Location::Group(index, groups.len(), None);
        groups.push(group(&mut words, &windows, processor).map_err(|cause| at.error(cause))?);
    }
    let (mut locks, mut bare) = (Locks::default(), header.clone());
    SET_FIELDS.as_flattened().iter().for_each(|&field| bare.reset(field));
    if before.is_none_or(|before| before.opcode != Opcode::AluExt) && groups.iter().all(|group| locks.add_group(group))
    {
        let mut chosen = bare.clone();
        locks.apply(&mut chosen);
        if chosen == *header {
            *header = bare;
        }
    }
    Ok(groups)
}

/// Takes one group off `words`.
fn group(words: &mut &[u64], windows: &[Window; 4], processor: Processor) -> Result<Group, String> {
    const CUT_SHORT: &str = "the clause ends inside this group";
    let (mut group, mut literal_words) = (Group::default(), 0);
    loop {
        let inst = instruction((*words.split_off_first().ok_or(CUT_SHORT)?).into(), Unit::Alu, processor)?;
        // The hardware fetches a literal even for a source that the opcode does not have.
        for (code, _, chan, ..) in SOURCE_FIELDS {
            if LITERAL_SOURCE.index(inst.get(code), processor).is_some() {
                literal_words = literal_words.max(inst.get(chan) as usize / 2 + 1);
            }
        }
        let alu = operation(&inst, windows, processor)?;
        let slot = match alu.opcode.slots(processor) {
            Some(Slots::Trans) => TRANS,
            Some(Slots::Any) if processor.has(Feature::Trans) && group.slots[alu.dst.chan as usize].is_some() => TRANS,
            _ => alu.dst.chan as usize,
        };
        if group.slots[slot..].iter().any(Option::is_some) {
            return Err(format!("`{}` needs slot {}, which is taken or passed", alu.opcode.name(), SLOT_NAMES[slot]));
        }
        group.slots[slot] = Some(alu);
        if inst.is(Field::Last) {
            break;
        }
    }
    let literals = words.split_off(..literal_words).ok_or(CUT_SHORT)?;
    for src in group.slots.iter_mut().flatten().flat_map(|alu| &mut alu.src) {
        if let Source::Literal(bits) = &mut src.source {
            let place = std::mem::take(&mut src.chan) as u32;
            *bits = (literals[place as usize / 2] >> (place % 2 * u32::BITS)) as u32;
        }
    }
    Ok(group)
}

/// An operation whose literals have only their channels yet.
fn operation(inst: &Inst, windows: &[Window; 4], processor: Processor) -> Result<Alu, String> {
    let chan = |field| Chan::ALL[inst.get(field) as usize];
    let dst = Dst {
        gpr: inst.get(Field::DstGpr) as u8,
        chan: chan(Field::DstChan),
        rel: inst.is(Field::DstRel),
        write: inst.is(Field::WriteMask) && !inst.opcode.has(Property::Lds),
    };
    let mut alu = Alu::new(inst.opcode, dst, &[]).with_modifiers(inst)?;
    for (src, (code, rel, channel, neg, abs)) in alu.src[..inst.opcode.sources()].iter_mut().zip(SOURCE_FIELDS) {
        let (code, rel) = (inst.get(code), inst.is(rel));
        let source =
            source(code, rel, windows, processor).ok_or_else(|| format!("{code} is no source of {processor}"))?;
        let chan = if source.is_vector() || source == Source::Literal(0) { chan(channel) } else { Chan::X };
        *src = Src { source, chan, neg: inst.is(neg), abs: abs.is_some_and(|abs| inst.is(abs)), rel };
    }
    Ok(alu)
}

fn source(code: i32, rel: bool, windows: &[Window; 4], processor: Processor) -> Option<Source> {
    let cached = |(set, codes): (u8, super::tables::Codes)| {
        let (place, window) = (codes.index(code, processor)?, windows[usize::from(set)]);
        let (buffer, index) = (window.buffer, window.first + u16::from(place));
        let is_plain = !rel && locks::find(windows, buffer, index) == Some((set, place));
        Some(if is_plain { Source::Constant { buffer, index } } else { Source::Cache { set, index: place } })
    };
    (GPR_SOURCES.index(code, processor).map(Source::Gpr))
        .or_else(|| LITERAL_SOURCE.index(code, processor).map(|_| Source::Literal(0)))
        .or_else(|| (0..).zip(CACHE_SOURCES).find_map(cached))
        .or_else(|| FILE_SOURCES.index(code, processor).map(Source::File))
        .or_else(|| PARAMETER_SOURCES.index(code, processor).map(Source::Parameter))
        .or_else(|| Special::from_value(code).map(Source::Special))
}
