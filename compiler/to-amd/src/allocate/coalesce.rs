//! Joins the two sides of copies into webs that share one place, where they never hold different values at once.

use std::cmp::Reverse;

use opsmith_ir::Arena;
use opsmith_isa::Target;
use rustc_hash::FxHashMap;

use super::alignment;
use crate::live::{Point, Ranges, Span, numbered};
use crate::machine::{Constraint, Function, Kind, Tuple, Vreg};

/// The webs of a function. Each is named by its widest tuple, the leader, within which all its members lie.
pub(super) struct Webs {
    /// The register of a leader that each register shares its place with.
    pub(super) home: Arena<Vreg, Vreg>,
    /// For a leader's register, the hull of all that share its place.
    pub(super) hulls: Arena<Vreg, Span>,
    has_timeline: Arena<Vreg, bool>,
    timelines: FxHashMap<Vreg, Vec<(Span, Content)>>,
}

/// A value, named by the register that first held it and by which of that register's spans.
type Content = (Vreg, usize);

struct Coalescer<'a> {
    function: &'a Function,
    ranges: &'a Ranges,
    target: Target,
    home: Arena<Vreg, Vreg>,
    /// The values that copies make, and the ones that they equal.
    copied: FxHashMap<Content, Content>,
    /// What each place that a copy touches holds, in order and without overlaps.
    timelines: FxHashMap<Vreg, Vec<(Span, Content)>>,
}

impl Webs {
    pub(super) fn of(function: &Function, ranges: &Ranges, target: Target) -> Self {
        let (home, copied, timelines) = (function.vregs.keys().collect(), FxHashMap::default(), FxHashMap::default());
        let mut coalescer = Coalescer { function, ranges, target, home, copied, timelines };
        let mut copies = Vec::new();
        for (block, point, inst) in numbered(function).filter(|(.., inst)| inst.kind == Kind::Copy) {
            if let [to, from] = function.operands(inst)
                && let (Some(to), Some(from)) = (to.tuple(), from.tuple())
                && coalescer.may_join(to.first, from.first)
            {
                coalescer.note_copy(to.first, from.first, point);
                copies.push((function.blocks[block].depth, to.first, from.first));
            }
        }
        copies.sort_by_key(|&(depth, ..)| Reverse(depth));
        copies.into_iter().for_each(|(_, to, from)| coalescer.join(to, from));

        let home: Arena<Vreg, Vreg> = function.vregs.keys().map(|vreg| coalescer.find(vreg)).collect();
        let mut hulls = Arena::<Vreg, _>::filled(home.len(), Span::EMPTY);
        home.iter().for_each(|(vreg, &home)| hulls[home] = hulls[home].hull(ranges.hull(vreg)));
        let mut has_timeline = Arena::filled(home.len(), false);
        coalescer.timelines.keys().for_each(|&place| has_timeline[place] = true);
        Self { home, hulls, has_timeline, timelines: coalescer.timelines }
    }

    /// Visits the spans in which a leader's register is taken, in order. Only joined ones have gaps worth filling.
    pub(super) fn each_span(&self, place: Vreg, mut visit: impl FnMut(Span)) {
        if !self.has_timeline[place] {
            return visit(self.hulls[place]);
        }
        let timeline = &self.timelines[&place];
        timeline.chunk_by(|(a, _), (b, _)| a.end == b.start).for_each(|run| visit(run[0].0.hull(run[run.len() - 1].0)));
    }
}

impl Coalescer<'_> {
    fn may_join(&self, a: Vreg, b: Vreg) -> bool {
        let is_free = |vreg| matches!(self.function.vregs[vreg].constraint, Constraint::None | Constraint::PrefersVcc);
        self.function.file(a) == self.function.file(b) && is_free(a) && is_free(b)
    }

    fn name(&self, vreg: Vreg, span: usize) -> Content {
        (vreg, if self.ranges.is_written_once(vreg) { 0 } else { span })
    }

    fn content(&self, vreg: Vreg, span: usize) -> Content {
        let name = self.name(vreg, span);
        self.copied.get(&name).copied().unwrap_or(name)
    }

    fn note_copy(&mut self, to: Vreg, from: Vreg, point: Point) {
        let span_at = |vreg, point| self.ranges.exact(vreg).partition_point(|span| span.end <= point);
        self.copied.insert(self.name(to, span_at(to, point + 1)), self.content(from, span_at(from, point)));
    }

    fn find(&mut self, mut vreg: Vreg) -> Vreg {
        while self.home[vreg] != vreg {
            self.home[vreg] = self.home[self.home[vreg]];
            vreg = self.home[vreg];
        }
        vreg
    }

    fn take_timeline(&mut self, place: Vreg) -> Vec<(Span, Content)> {
        let own = |this: &Self| {
            this.ranges
                .exact(place)
                .iter()
                .enumerate()
                .map(|(index, &span)| (span, this.content(place, index)))
                .collect()
        };
        self.timelines.remove(&place).unwrap_or_else(|| own(self))
    }

    fn join(&mut self, a: Vreg, b: Vreg) {
        let mut pair = [self.find(a), self.find(b)];
        let vregs = &self.function.vregs;
        pair.sort_by_key(|&vreg| vregs[vreg].tuple.len);
        let (inner, outer) = (vregs[pair[0]], vregs[pair[1]]);
        let Some(offset) = outer.offset(pair[1]).checked_sub(inner.offset(pair[0])) else { return };
        let is_aligned = offset % alignment(self.target, inner.file, inner.tuple.len) == 0;
        if inner.tuple != outer.tuple && offset + inner.tuple.len <= outer.tuple.len && is_aligned {
            self.merge(inner.tuple, outer.tuple.part(offset, inner.tuple.len));
        }
    }

    /// Moves the web led by `inner` into `outer`, a part of another leader, unless they conflict.
    fn merge(&mut self, inner: Tuple, outer: Tuple) {
        let places = || inner.iter().zip(outer.iter());
        let timelines: Vec<_> = places().map(|(a, b)| [self.take_timeline(a), self.take_timeline(b)]).collect();
        let conflicts = timelines.iter().any(|[a, b]| if a.len() < b.len() { conflict(a, b) } else { conflict(b, a) });
        for ((inner, outer), [mut short, mut long]) in places().zip(timelines) {
            if conflicts {
                self.timelines.extend([(inner, short), (outer, long)]);
                continue;
            }
            if short.len() > long.len() {
                std::mem::swap(&mut short, &mut long);
            }
            for (span, content) in short {
                let overlapped = overlapped(&long, span);
                let span = long[overlapped.clone()].iter().fold(span, |all, (other, _)| all.hull(*other));
                long.splice(overlapped, [(span, content)]);
            }
            self.timelines.insert(outer, long);
            self.home[inner] = outer;
        }
    }
}

fn overlapped(timeline: &[(Span, Content)], span: Span) -> std::ops::Range<usize> {
    let first = timeline.partition_point(|(other, _)| other.end <= span.start);
    first..first + timeline[first..].iter().take_while(|(other, _)| other.start < span.end).count()
}

fn conflict(short: &[(Span, Content)], long: &[(Span, Content)]) -> bool {
    short.iter().any(|&(span, content)| long[overlapped(long, span)].iter().any(|&(_, other)| other != content))
}
