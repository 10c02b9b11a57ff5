//! Where each virtual register is live.
//!
//! An instruction has two points: it reads at the even one and writes at the odd one after it. Each block has one
//! instruction's worth of points more than it needs, so that none is empty.

use std::ops::Range;

use opsmith_ir::{Arena, Key};
use smallvec::SmallVec;

use crate::machine::{Access, BlockId, File, Function, Inst, Tuple, Vreg};

pub(crate) type Point = u32;

/// The points from `start` up to, but without, `end`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) struct Span {
    pub(crate) start: Point,
    pub(crate) end: Point,
}

impl Span {
    pub(crate) const EMPTY: Self = Self { start: Point::MAX, end: 0 };

    /// The points at which the instruction at `point` holds an operand with this access.
    pub(crate) fn of_access(point: Point, access: Access) -> Self {
        Self { start: point + u32::from(access == Access::Write), end: point + 1 + u32::from(access.writes()) }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.start >= self.end
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub(crate) fn hull(self, other: Self) -> Self {
        Self { start: self.start.min(other.start), end: self.end.max(other.end) }
    }
}

/// Each instruction with its block and its first point.
pub(crate) fn numbered(function: &Function) -> impl Iterator<Item = (BlockId, Point, &Inst)> {
    let starts = function.blocks.iter().scan(0, |next: &mut Point, (id, block)| {
        Some((id, std::mem::replace(next, *next + 2 * (block.insts.len() as Point + 1)), block))
    });
    starts.flat_map(|(id, start, block)| {
        block.insts.iter().zip((start..).step_by(2)).map(move |(inst, point)| (id, point, inst))
    })
}

#[derive(Clone, Copy)]
struct Summary {
    hull: Span,
    block: BlockId,
    writes: u32,
    occurrences: u32,
    crosses_blocks: bool,
}

impl Summary {
    /// Whether its hull is its exact range.
    fn is_simple(&self) -> bool {
        self.writes == 1 && !self.crosses_blocks || self.hull.is_empty()
    }
}

#[derive(Clone, Copy)]
struct Occurrence {
    block: BlockId,
    span: Span,
    writes: bool,
}

/// The live ranges of a function.
pub(crate) struct Ranges {
    summaries: Arena<Vreg, Summary>,
    /// For a register that is not simple, its part of `spans`.
    exact: Arena<Vreg, Range<u32>>,
    spans: Vec<Span>,
    pub(crate) blocks: Arena<BlockId, Span>,
}

impl Ranges {
    pub(crate) fn of(function: &Function) -> Self {
        let unseen = Summary { hull: Span::EMPTY, block: BlockId(0), writes: 0, occurrences: 0, crosses_blocks: false };
        let mut summaries = Arena::<Vreg, _>::filled(function.vregs.len(), unseen);
        each_occurrence(function, |vreg, Occurrence { block, span, writes }| {
            let summary = &mut summaries[vreg];
            summary.crosses_blocks |= if summary.hull.is_empty() { !writes } else { summary.block != block };
            (summary.hull, summary.block) = (summary.hull.hull(span), block);
            summary.writes += u32::from(writes);
            summary.occurrences += 1;
        });
        // Until a register is traced, its range in `exact` is that of its occurrences.
        let mut total = 0;
        let room = |summary: &Summary| {
            let start = total;
            total += if summary.is_simple() { 0 } else { summary.occurrences };
            start..start
        };
        let mut exact: Arena<Vreg, _> = summaries.values().iter().map(room).collect();
        let mut occurrences = vec![Occurrence { block: BlockId(0), span: Span::EMPTY, writes: false }; total as usize];
        each_occurrence(function, |vreg, occurrence| {
            if !summaries[vreg].is_simple() {
                occurrences[exact[vreg].end as usize] = occurrence;
                exact[vreg].end += 1;
            }
        });

        let mut next = 0;
        let block_span = |block: &crate::machine::Block| {
            let start = next;
            next += 2 * (block.insts.len() as Point + 1);
            Span { start, end: next }
        };
        let blocks = function.blocks.values().iter().map(block_span).collect();
        let mut ranges = Self { exact, summaries, spans: Vec::with_capacity(occurrences.len()), blocks };
        let mut tracer = Tracer::new(function);
        for vreg in function.vregs.keys() {
            let Range { start, end } = ranges.exact[vreg];
            if start < end {
                ranges.add_exact(vreg, &occurrences[start as usize..end as usize], &mut tracer, function.file(vreg));
            }
        }
        ranges
    }

    fn add_exact(&mut self, vreg: Vreg, occurrences: &[Occurrence], tracer: &mut Tracer, file: File) {
        let (summary, first) = (&mut self.summaries[vreg], self.spans.len());
        tracer.trace(vreg, occurrences, file, &self.blocks);
        tracer.found.sort_unstable_by_key(|span| span.start);
        for &span in &tracer.found {
            // Spans that merely touch hold different values, unless there is only one write.
            match self.spans[first..].last_mut() {
                Some(last) if last.overlaps(span) || last.end == span.start && summary.writes == 1 => {
                    *last = last.hull(span)
                }
                _ => self.spans.push(span),
            }
            summary.hull = summary.hull.hull(span);
        }
        self.exact[vreg] = first as u32..self.spans.len() as u32;
        // Lanes that have left a loop keep their results in the register while the wave goes round again.
        let mut holder = tracer.loop_of[occurrences[0].block].filter(|_| file == File::Vector);
        while let Some(Loop { first, parent, .. }) =
            holder.map(|index| tracer.loops[index]).filter(|it| self.blocks[it.last].end < summary.hull.end)
        {
            summary.hull.start = summary.hull.start.min(self.blocks[first].start);
            holder = parent;
        }
    }

    /// From the first point at which any lane of `vreg` matters to the last.
    pub(crate) fn hull(&self, vreg: Vreg) -> Span {
        self.summaries[vreg].hull
    }

    /// Where `vreg` is live along the edges of its file, in order.
    pub(crate) fn exact(&self, vreg: Vreg) -> &[Span] {
        match &self.summaries[vreg] {
            summary if summary.hull.is_empty() => &[],
            summary if summary.is_simple() => std::slice::from_ref(&summary.hull),
            _ => &self.spans[self.exact[vreg].start as usize..self.exact[vreg].end as usize],
        }
    }

    /// How many of `spans` hold each point.
    pub(crate) fn levels<'a>(&self, spans: impl Iterator<Item = &'a Span>) -> Vec<i32> {
        let mut levels = vec![0; self.blocks.values().last().map_or(0, |block| block.end as usize) + 1];
        for span in spans.filter(|span| !span.is_empty()) {
            levels[span.start as usize] += 1;
            levels[span.end as usize] -= 1;
        }
        (1..levels.len()).for_each(|point| levels[point] += levels[point - 1]);
        levels
    }

    pub(crate) fn is_written_once(&self, vreg: Vreg) -> bool {
        self.summaries[vreg].writes == 1
    }

    pub(crate) fn is_local(&self, vreg: Vreg) -> bool {
        !self.summaries[vreg].crosses_blocks
    }
}

/// Visits each read and write in order, an instruction's reads first.
#[inline]
fn each_occurrence(function: &Function, mut visit: impl FnMut(Vreg, Occurrence)) {
    let mut point = 0;
    for (block, data) in function.blocks.iter() {
        for inst in &data.insts {
            let mut note = |tuple: Tuple, access: Access| {
                let occurrence = Occurrence { block, span: Span::of_access(point, access), writes: access.writes() };
                tuple.iter().for_each(|vreg| visit(vreg, occurrence));
            };
            let operands = function.operands(inst);
            let mut first_write = operands.len();
            for (index, operand) in operands.iter().enumerate() {
                let Some(tuple) = operand.tuple() else { continue };
                if operand.access.writes() {
                    first_write = first_write.min(index);
                }
                if operand.access.reads() {
                    note(tuple, Access::Read);
                }
            }
            for operand in operands[first_write..].iter().filter(|it| it.access.writes()) {
                let access = if operand.access == Access::Update { Access::Write } else { operand.access };
                operand.tuple().into_iter().for_each(|tuple| note(tuple, access));
            }
            point += 2;
        }
        point += 2;
    }
}

#[derive(Clone, Copy)]
struct Loop {
    first: BlockId,
    last: BlockId,
    parent: Option<usize>,
}

/// Follows one register at a time backwards from its reads to its writes.
struct Tracer {
    /// Along the wave's edges, and along the lanes'.
    predecessors: [Arena<BlockId, SmallVec<[BlockId; 2]>>; 2],
    loops: Vec<Loop>,
    loop_of: Arena<BlockId, Option<usize>>,
    /// The last register that was found live at each block's end.
    live_out: Arena<BlockId, Option<Vreg>>,
    /// The blocks that write the register, in order.
    writers: Vec<BlockId>,
    pending: Vec<BlockId>,
    found: Vec<Span>,
}

impl Tracer {
    fn new(function: &Function) -> Self {
        let count = function.blocks.len();
        let predecessors = [File::Scalar, File::Vector].map(|file| {
            let mut lists = Arena::<BlockId, SmallVec<_>>::filled(count, SmallVec::new());
            function
                .blocks
                .keys()
                .for_each(|block| function.successors(block, file).into_iter().for_each(|to| lists[to].push(block)));
            lists
        });
        let (mut loops, mut open) = (Vec::<Loop>::new(), None::<usize>);
        let loop_of = function.blocks.keys().map(|block| {
            while let Some(ended) = open.map(|index| loops[index]).filter(|open| open.last < block) {
                open = ended.parent;
            }
            if let Some(&last) = predecessors[0][block].iter().max().filter(|&&latch| latch >= block) {
                loops.push(Loop { first: block, last, parent: open });
                open = Some(loops.len() - 1);
            }
            open
        });
        let loop_of = loop_of.collect();
        Self {
            predecessors,
            loops,
            loop_of,
            live_out: Arena::filled(count, None),
            writers: Vec::new(),
            pending: Vec::new(),
            found: Vec::new(),
        }
    }

    fn outermost_unwritten_loop(&self, block: BlockId) -> Option<Loop> {
        let mut around = std::iter::successors(self.loop_of[block], |&index| self.loops[index].parent).peekable();
        around.peek()?;
        let (before, after) = self.writers.split_at(self.writers.partition_point(|&writer| writer < block));
        let is_unwritten =
            |it: &Loop| before.last() < Some(&it.first) && after.first().is_none_or(|&next| next > it.last);
        around.map(|index| self.loops[index]).take_while(is_unwritten).last()
    }

    fn trace(&mut self, vreg: Vreg, occurrences: &[Occurrence], file: File, blocks: &Arena<BlockId, Span>) {
        let (vreg, predecessors) = (Some(vreg), &self.predecessors[usize::from(file == File::Vector)]);
        self.found.clear();
        self.writers.clear();
        self.writers.extend(occurrences.iter().filter(|it| it.writes).map(|it| it.block));
        for local in occurrences.chunk_by(|a, b| a.block == b.block) {
            if !local[0].writes {
                self.found.push(Span { start: blocks[local[0].block].start, end: local[0].span.end });
                self.pending.extend(&predecessors[local[0].block]);
            }
            for occurrence in local {
                match self.found.last_mut() {
                    Some(current) if !occurrence.writes => current.end = occurrence.span.end,
                    _ => self.found.push(occurrence.span),
                }
            }
        }
        while let Some(block) = self.pending.pop() {
            if std::mem::replace(&mut self.live_out[block], vreg) == vreg {
                continue;
            }
            // It is live all through a loop that does not write it.
            if let Some(Loop { first, last, .. }) = self.outermost_unwritten_loop(block) {
                if block == first || std::mem::replace(&mut self.live_out[first], vreg) != vreg {
                    self.found.push(blocks[first].hull(blocks[last]));
                    self.pending.extend(predecessors[first].iter().filter(|&&entry| entry < first));
                }
                continue;
            }
            let earlier =
                &occurrences[..occurrences.partition_point(|occurrence| occurrence.block.index() <= block.index())];
            match earlier
                .iter()
                .rev()
                .take_while(|occurrence| occurrence.block == block)
                .find(|occurrence| occurrence.writes)
            {
                Some(write) => self.found.push(Span { start: write.span.start, end: blocks[block].end }),
                None => {
                    self.found.push(blocks[block]);
                    self.pending.extend(&predecessors[block]);
                }
            }
        }
    }
}
