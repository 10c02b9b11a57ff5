//! Cuts variables into slots, and finds which slots each construct must carry.

use std::ops::Range;

use opsmith_ir::{Arena, Inst, Pool, Region, Type, TypeData};
use rustc_hash::FxHashMap;

use super::survey::{Event, RootId, Survey};

/// The most leaves in one access, and the most bytes: longer ones stay in memory.
const MAX_LEAVES: usize = 512;
const MAX_BYTES: u32 = 1 << 16;
/// The most components that overlapping accesses of different types may be cut into.
const MAX_UNITS: u32 = 16;

/// Bytes of a variable that become one value: a scalar, a vector, or something without parts.
#[derive(Debug, Clone, Copy)]
pub(super) struct Slot {
    pub offset: i32,
    pub ty: Type,
}

#[derive(Debug, Default)]
pub(super) struct Slots {
    pub all: Vec<Slot>,
    of_root: Arena<RootId, Range<usize>>,
    /// For each construct, the slots that it changes and that live on outside it.
    pub carried: FxHashMap<Inst, Vec<usize>>,
}

/// Whether a type is promoted as a whole, and not by its elements.
pub(super) fn is_piece(pool: &Pool, ty: Type) -> bool {
    ty.is_scalar() || matches!(pool[ty], TypeData::Vector { .. }) || pool.element_count(ty).is_none()
}

fn for_each_piece(pool: &mut Pool, ty: Type, offset: i32, visit: &mut impl FnMut(i32, Type)) {
    if is_piece(pool, ty) {
        return visit(offset, ty);
    }
    for index in 0..pool.element_count(ty).unwrap_or(0) {
        let element = pool.element(ty, index).unwrap_or(Type::VOID);
        for_each_piece(pool, element, offset + pool.element_offset(ty, index) as i32, visit);
    }
}

type Piece = (RootId, i32, Type);

/// The type of the one slot that overlapping pieces share, which spans `len` bytes.
fn common_type(pool: &mut Pool, pieces: &[Piece], len: u32) -> Option<Type> {
    let (_, start, first) = pieces[0];
    if pieces.len() == 1 {
        return Some(first);
    }
    let components = || pieces.iter().map(|piece| pool.component(piece.2));
    let is_uniform = components().all(|component| component == pool.component(first));
    let cuts = pieces
        .iter()
        .fold(0, |cuts, piece| cuts | (piece.1 - start) as u32 | pool.layout(pool.component(piece.2)).size);
    let unit = 1 << cuts.trailing_zeros().min(3);
    let component = match components().find(|&component| pool.layout(component).size == unit) {
        Some(component) if is_uniform && component.is_scalar() => component,
        _ if components().any(|component| component.bits() < 8) => return None,
        fitting => fitting.or(Type::int(8 * unit))?,
    };
    (len / unit <= MAX_UNITS).then(|| pool.vector(component, (len / unit) as u8))
}

impl Slots {
    /// Pins the variables that cannot be cut. Gives nothing if no variable is left to promote.
    pub(super) fn of(pool: &mut Pool, survey: &mut Survey, region_count: usize) -> Option<Self> {
        let mut slots = Self { of_root: Arena::filled(survey.roots.len(), 0..0), ..Self::default() };
        let pieces = pieces(pool, survey);
        for mut pieces in pieces.chunk_by(|one, other| one.0 == other.0) {
            let (root, first) = (pieces[0].0, slots.all.len());
            while let Some(&(_, offset, _)) = pieces.first() {
                let mut end = offset + 1;
                let overlaps = |piece: &&Piece| {
                    (piece.1 < end).then(|| end = end.max(piece.1 + pool.layout(piece.2).size as i32)).is_some()
                };
                let (cluster, rest) = pieces.split_at(pieces.iter().take_while(overlaps).count());
                let ty = common_type(pool, cluster, (end - offset) as u32);
                survey.roots[root].is_pinned |= ty.is_none();
                slots.all.extend(ty.map(|ty| Slot { offset, ty }));
                pieces = rest;
            }
            slots.all.truncate(if survey.roots[root].is_pinned { first } else { slots.all.len() });
            slots.of_root[root] = first..slots.all.len();
        }
        (!slots.all.is_empty()).then(|| {
            slots.find_carried(pool, survey, region_count);
            slots
        })
    }

    /// The slot that holds the byte at `offset`.
    pub(super) fn at(&self, root: RootId, offset: i32) -> usize {
        let range = self.of_root[root].clone();
        range.start + self.all[range].partition_point(|slot| slot.offset <= offset) - 1
    }

    pub(super) fn has_any(&self, root: RootId) -> bool {
        !self.of_root[root].is_empty()
    }

    /// Calls `visit` for each slot that an event touches, with whether the access spans it.
    fn touched(&self, pool: &mut Pool, event: Event, mut visit: impl FnMut(RootId, usize, bool)) {
        if let Event::Access { place, ty, .. } = event
            && self.has_any(place.root)
        {
            for_each_piece(pool, ty, place.offset, &mut |offset, ty| {
                let slot = self.at(place.root, offset);
                visit(place.root, slot, self.all[slot].ty == ty && place.component.is_none());
            });
        }
    }

    /// For each slot, how many constructs enclose all its life. A store that comes before all its other accesses, in a
    /// region that holds them all, starts that life.
    fn depths(&self, pool: &mut Pool, survey: &Survey, region_count: usize) -> Vec<u32> {
        let mut homes: Vec<Option<(Option<Region>, u32)>> = vec![None; self.all.len()];
        let (mut open, mut is_open) = (Vec::new(), Arena::filled(region_count, false));
        for &event in &survey.events {
            match event {
                Event::Enter(region) => (open.push(region), is_open[region] = true).1,
                Event::Leave(region) => (open.pop(), is_open[region] = false).1,
                Event::Access { is_store, .. } => self.touched(pool, event, |root, slot, is_whole| match homes[slot] {
                    None if is_store && is_whole => homes[slot] = Some((open.last().copied(), open.len() as u32)),
                    Some((region, _)) if region.is_none_or(|region| is_open[region]) => {}
                    _ => homes[slot] = Some((None, survey.roots[root].depth)),
                }),
                _ => {}
            }
        }
        homes.into_iter().map(|home| home.map_or(0, |home| home.1)).collect()
    }

    fn find_carried(&mut self, pool: &mut Pool, survey: &Survey, region_count: usize) {
        let depths = self.depths(pool, survey, region_count);
        let mut last_stores = vec![0; self.all.len()];
        // Each open construct, with when it began and what it carries.
        let mut open: Vec<(Inst, usize, Vec<usize>)> = Vec::new();
        for (time, &event) in (1..).zip(&survey.events) {
            match event {
                Event::Construct(inst) => open.push((inst, time, Vec::new())),
                Event::EndConstruct => {
                    self.carried.extend(open.pop().filter(|it| !it.2.is_empty()).map(|it| (it.0, it.2)))
                }
                Event::Access { is_store: true, .. } => self.touched(pool, event, |_, slot, _| {
                    let last = std::mem::replace(&mut last_stores[slot], time);
                    let enclosing = open[depths[slot] as usize..].iter_mut().rev();
                    enclosing.take_while(|construct| construct.1 > last).for_each(|construct| construct.2.push(slot));
                }),
                _ => {}
            }
        }
    }
}

/// Each distinct piece of the variables that are not pinned, in order.
fn pieces(pool: &mut Pool, survey: &mut Survey) -> Vec<Piece> {
    let (mut pieces, mut is_seen) = (Vec::new(), Arena::filled(survey.roots.len(), false));
    for event in &survey.events {
        let Event::Access { place, ty, .. } = *event else { continue };
        let root = &mut survey.roots[place.root];
        let is_first = !std::mem::replace(&mut is_seen[place.root], true);
        let initial = root.initializer.filter(|_| is_first).map(|_| (0, root.ty));
        for (offset, ty) in [(place.offset, ty)].into_iter().chain(initial) {
            root.is_pinned |= !ty.is_scalar() && (pool.leaf_count(ty) > MAX_LEAVES || pool.layout(ty).size > MAX_BYTES);
            if !root.is_pinned {
                for_each_piece(pool, ty, offset, &mut |offset, ty| pieces.push((place.root, offset, ty)));
            }
        }
    }
    pieces.sort_unstable();
    pieces.dedup();
    pieces
}
