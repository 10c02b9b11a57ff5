//! How many registers are live, before scheduling and as it moves instructions up.

use std::ops::Range;

use opsmith_ir::Arena;

use crate::allocate::Budget;
use crate::live::{Point, Ranges};
use crate::machine::{File, Function, Inst, Vreg};

/// One in so many scalar and vector registers is left over for the gaps between tuples.
const SLACK: [u32; 2] = [4, 8];

/// How many scalar and vector registers are live at each point, before scheduling.
pub(crate) struct Pressure {
    pub(super) ranges: Ranges,
    levels: [Vec<i32>; 2],
}

impl Pressure {
    pub(crate) fn of(function: &Function) -> Self {
        let ranges = Ranges::of(function);
        let levels = [File::Scalar, File::Vector].map(|file| {
            let vregs = function.vregs.iter().filter(|(_, info)| info.file == file);
            ranges.levels(vregs.flat_map(|(vreg, _)| ranges.exact(vreg)))
        });
        Self { ranges, levels }
    }

    /// The vector registers that the function needs as it stands.
    pub(crate) fn peak(&self) -> u32 {
        self.levels[1].iter().copied().max().unwrap_or(0) as u32
    }
}

/// The registers that are still free at each instruction of a stretch. Instructions are named by their first places in it.
pub(super) struct Headroom<'a> {
    function: &'a Function,
    pressure: &'a Pressure,
    limits: [i32; 2],
    /// The point after the stretch.
    end: Point,
    free: [Vec<i16>; 2],
    /// No more than the least of each.
    least: [i16; 2],
    /// The last instruction at which a move was found to lack registers. The next move often fails there too.
    bottlenecks: [usize; 2],
    /// How many instructions of the stretch have yet to read each register.
    reads: Arena<Vreg, u32>,
}

impl<'a> Headroom<'a> {
    pub(super) fn new(function: &'a Function, pressure: &'a Pressure, budget: Budget) -> Self {
        let limits =
            [budget.sgprs - budget.sgprs / SLACK[0], budget.vgprs - budget.vgprs / SLACK[1]].map(|it| it as i32);
        let (free, least, bottlenecks) = Default::default();
        let reads = Arena::filled(function.vregs.len(), 0);
        Self { function, pressure, limits, end: 0, free, least, bottlenecks, reads }
    }

    pub(super) fn enter(&mut self, insts: &[Inst], point: Point) {
        self.end = point + 2 * insts.len() as Point;
        for (file, free) in self.free.iter_mut().enumerate() {
            let levels = self.pressure.levels[file][point as usize..self.end as usize].as_chunks::<2>().0;
            free.clear();
            free.extend(levels.iter().map(|[read, write]| (self.limits[file] - read.max(write)).max(-1) as i16));
            self.least[file] = free.iter().copied().min().unwrap_or(0);
        }
        for inst in insts {
            self.function.reads(inst).iter().for_each(|&vreg| self.reads[vreg] += 1);
        }
    }

    /// How many more registers are live after `insts` than before, if they come next.
    fn growth(&self, insts: &[Inst]) -> [i16; 2] {
        let mut growth = [0; 2];
        let file = |vreg: Vreg| usize::from(self.function.file(vreg) == File::Vector);
        for inst in insts {
            for &vreg in self.function.reads(inst) {
                if self.reads[vreg] == 1 && self.pressure.ranges.hull(vreg).end <= self.end {
                    growth[file(vreg)] -= 1;
                }
            }
            self.function.writes(inst).iter().for_each(|&vreg| growth[file(vreg)] += 1);
        }
        growth
    }

    /// Whether the instructions at `moved` may overtake those from `oldest` on.
    pub(super) fn allows(&mut self, insts: &[Inst], oldest: usize, moved: Range<usize>) -> bool {
        let (growth, passed) = (self.growth(&insts[moved.clone()]), oldest..moved.start);
        (0..2).all(|file| {
            let (free, growth, known) = (&self.free[file], growth[file], &mut self.bottlenecks[file]);
            if growth <= self.least[file].max(0) {
                return true;
            } else if passed.contains(known) && free[*known] < growth {
                return false;
            }
            let fits = free[passed.clone()].iter().fold(i16::MAX, |least, &free| least.min(free)) >= growth;
            if !fits {
                *known = oldest + free[passed.clone()].iter().rposition(|&free| free < growth).unwrap_or(0);
            }
            fits
        })
    }

    /// Notes that the instructions at `placed` come next.
    pub(super) fn place(&mut self, insts: &[Inst], oldest: usize, placed: Range<usize>) {
        if placed.start > oldest {
            for (file, growth) in self.growth(&insts[placed.clone()]).into_iter().enumerate().filter(|it| it.1 != 0) {
                self.free[file][oldest..placed.start].iter_mut().for_each(|free| *free = free.saturating_sub(growth));
                self.least[file] = self.least[file].saturating_sub(growth.max(0));
            }
        }
        for inst in &insts[placed] {
            self.function.reads(inst).iter().for_each(|&vreg| self.reads[vreg] -= 1);
        }
    }
}
