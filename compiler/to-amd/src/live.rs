//! Where each virtual register is live.
//!
//! An instruction has two points: it reads at the even one and writes at the odd one after it. Each block has one
//! instruction's worth of points more than it needs, so that none is empty.

use opsmith_ir::Arena;
use smallvec::SmallVec;

use crate::machine::{Access, Block, BlockId, File, Function, Inst, Kind, Vreg};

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

/// A write with the reads that follow it in its block, or the reads that come before any write there.
#[derive(Clone, Copy)]
struct Run {
    block: BlockId,
    span: Span,
    writes: bool,
    /// The register's run before this one, counted from 1 among the finished ones.
    previous: u32,
}

#[derive(Clone, Copy)]
struct Summary {
    hull: Span,
    /// Its part of [`Ranges::spans`], or an empty one if its hull stands for its range.
    exact: Span,
    writes: u8,
    crosses_blocks: bool,
    is_copied: bool,
}

/// The live ranges of a function.
pub(crate) struct Ranges {
    summaries: Arena<Vreg, Summary>,
    spans: Vec<Span>,
    pub(crate) blocks: Arena<BlockId, Span>,
}

/// Gathers the runs of every register in one walk.
struct Runs {
    summaries: Arena<Vreg, Summary>,
    latest: Arena<Vreg, Run>,
    finished: Vec<Run>,
}

impl Runs {
    fn of(function: &Function) -> Self {
        let (count, none) = (function.vregs.len(), Span::EMPTY);
        let unseen = Summary { hull: none, exact: none, writes: 0, crosses_blocks: false, is_copied: false };
        let latest = Arena::filled(count, Run { block: BlockId(u32::MAX), span: none, writes: false, previous: 0 });
        let mut runs = Self { summaries: Arena::filled(count, unseen), latest, finished: Vec::with_capacity(count) };
        let mut point = 0;
        for (block, data) in function.blocks.iter() {
            for inst in &data.insts {
                runs.note(function, inst, block, point);
                point += 2;
            }
            point += 2;
        }
        runs
    }

    #[inline]
    fn note(&mut self, function: &Function, inst: &Inst, block: BlockId, point: Point) {
        let (reads, writes) = (function.reads(inst), function.writes(inst));
        for &vreg in reads {
            match &mut self.latest[vreg] {
                run if run.block == block => run.span.end = point + 1,
                _ => self.begin(vreg, block, Span::of_access(point, Access::Read), false),
            }
        }
        for (index, &vreg) in writes.iter().enumerate() {
            let access = if index < inst.early_writes() { Access::EarlyWrite } else { Access::Write };
            self.begin(vreg, block, Span::of_access(point, access), true);
        }
        if let (Kind::Copy, &[to], &[from]) = (inst.kind, writes, reads) {
            self.summaries[to].is_copied = true;
            self.summaries[from].is_copied = true;
        }
    }

    #[inline(always)]
    fn begin(&mut self, vreg: Vreg, block: BlockId, span: Span, writes: bool) {
        let (summary, run) = (&mut self.summaries[vreg], &mut self.latest[vreg]);
        let mut previous = 0;
        if run.span.is_empty() {
            (summary.hull.start, summary.crosses_blocks) = (span.start, !writes);
        } else {
            summary.crosses_blocks |= run.block != block;
            self.finished.push(*run);
            previous = self.finished.len() as u32;
        }
        summary.writes = summary.writes.saturating_add(writes.into());
        *run = Run { block, span, writes, previous };
    }
}

impl Ranges {
    pub(crate) fn of(function: &Function) -> Self {
        let Runs { summaries, latest, finished } = Runs::of(function);
        let mut next = 0;
        let block_span = |block: &Block| {
            let start = next;
            next += 2 * (block.insts.len() as Point + 1);
            Span { start, end: next }
        };
        let blocks = function.blocks.values().iter().map(block_span).collect();
        let mut ranges = Self { summaries, spans: Vec::with_capacity(2 * finished.len()), blocks };
        let (mut tracer, mut own) = (Tracer::new(function), Vec::<Run>::new());
        for (vreg, last) in latest.iter() {
            let summary = &mut ranges.summaries[vreg];
            summary.hull.end = last.span.end;
            if last.span.is_empty() || last.writes && last.previous == 0 {
                continue;
            }
            own.clear();
            let before = |run: &Run| finished.get((run.previous as usize).wrapping_sub(1)).copied();
            own.extend(std::iter::successors(Some(*last), before));
            own.reverse();
            // The gaps in a range matter only to copies, and to lanes that leave a loop with a value from within it.
            let is_plain = own[0].writes && summary.writes == 1 && !summary.is_copied;
            match is_plain.then(|| tracer.reach(own[0].block, last.block)).flatten() {
                Some(Reach::LastRead) => {}
                Some(Reach::EndOf(block)) => summary.hull.end = ranges.blocks[block].end,
                None => ranges.add_exact(vreg, &own, &mut tracer, function.file(vreg)),
            }
        }
        ranges
    }

    fn add_exact(&mut self, vreg: Vreg, runs: &[Run], tracer: &mut Tracer, file: File) {
        let (summary, first) = (&mut self.summaries[vreg], self.spans.len());
        tracer.trace(vreg, runs, file, &self.blocks);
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
        summary.exact = Span { start: first as u32, end: self.spans.len() as u32 };
        // Lanes that have left a loop keep their results in the register while the wave goes round again.
        let mut holder = tracer.loop_of[runs[0].block].filter(|_| file == File::Vector);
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

    /// Where `vreg` is live along the edges of its file, in order. Gaps that no copy could use may be left out.
    pub(crate) fn exact(&self, vreg: Vreg) -> &[Span] {
        match &self.summaries[vreg] {
            summary if summary.hull.is_empty() => &[],
            summary if summary.exact.is_empty() => std::slice::from_ref(&summary.hull),
            summary => &self.spans[summary.exact.start as usize..summary.exact.end as usize],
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

#[derive(Clone, Copy)]
struct Loop {
    first: BlockId,
    last: BlockId,
    parent: Option<usize>,
}

/// How far a value lives that is written once.
enum Reach {
    LastRead,
    EndOf(BlockId),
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
            for block in function.blocks.keys() {
                function.successors(block, file).for_each(|to| lists[to].push(block));
            }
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

    /// The reach of a value that is written in one block and last read in another, unless that is after the former's loop.
    fn reach(&self, write: BlockId, read: BlockId) -> Option<Reach> {
        if self.loop_of[write].is_some_and(|index| self.loops[index].last < read) {
            return None;
        }
        let around = std::iter::successors(self.loop_of[read], |&index| self.loops[index].parent);
        let outermost = around.map(|index| self.loops[index]).take_while(|it| it.first > write).last();
        Some(outermost.map_or(Reach::LastRead, |it| Reach::EndOf(it.last)))
    }

    fn outermost_unwritten_loop(&self, block: BlockId) -> Option<Loop> {
        let mut around = std::iter::successors(self.loop_of[block], |&index| self.loops[index].parent).peekable();
        around.peek()?;
        let (before, after) = self.writers.split_at(self.writers.partition_point(|&writer| writer < block));
        let is_unwritten =
            |it: &Loop| before.last() < Some(&it.first) && after.first().is_none_or(|&next| next > it.last);
        around.map(|index| self.loops[index]).take_while(is_unwritten).last()
    }

    fn trace(&mut self, vreg: Vreg, runs: &[Run], file: File, blocks: &Arena<BlockId, Span>) {
        let (vreg, predecessors) = (Some(vreg), &self.predecessors[usize::from(file == File::Vector)]);
        self.found.clear();
        self.writers.clear();
        for run in runs {
            if run.writes {
                self.writers.push(run.block);
                self.found.push(run.span);
            } else {
                self.found.push(Span { start: blocks[run.block].start, ..run.span });
                predecessors[run.block].iter().for_each(|&block| self.pending.push(block));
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
            let last = runs[..runs.partition_point(|run| run.block <= block)].last();
            match last.filter(|run| run.block == block && run.writes) {
                Some(write) => self.found.push(Span { start: write.span.start, end: blocks[block].end }),
                None => {
                    self.found.push(blocks[block]);
                    predecessors[block].iter().for_each(|&block| self.pending.push(block));
                }
            }
        }
    }
}
