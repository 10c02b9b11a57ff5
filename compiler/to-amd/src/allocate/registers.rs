//! What each register of one file is taken for.

use smallvec::SmallVec;

use crate::live::{Point, Span};
use crate::machine::{Constraint, Vreg};

/// Consecutive registers that something needs.
pub(super) struct Request {
    pub(super) owner: Owner,
    pub(super) len: u8,
    /// When it needs which of them. In the gaps, the lanes that are active have no use for the register.
    pub(super) spans: SmallVec<[(u8, Span); 2]>,
    /// From the first point at which any lane of it matters to the last.
    pub(super) hull: Span,
    pub(super) constraint: Constraint,
}

#[derive(Clone, Copy)]
pub(super) enum Owner {
    /// By its leader's first register.
    Web(Vreg),
    /// An operand of a spilled web, by its index in the function.
    Operand(usize),
}

impl Request {
    pub(super) fn for_operand(index: usize, span: Span, len: u8, constraint: Constraint) -> Self {
        let spans = (0..len).map(|dword| (dword, span)).collect();
        Self { owner: Owner::Operand(index), len, spans, hull: span, constraint }
    }

    /// By their starts. Inputs come first, as their places are fixed; wide tuples before narrow ones, which fit anywhere.
    pub(super) fn in_order(requests: &[Self]) -> impl Iterator<Item = &Self> {
        let key = |(index, request): (usize, &Self)| {
            let is_placed_later = !matches!(request.constraint, Constraint::Input(_));
            let rank = u64::from(is_placed_later) << 40 | u64::from(request.hull.start) << 8 | u64::from(!request.len);
            u128::from(rank) << 64 | index as u128
        };
        let mut keys: Vec<_> = requests.iter().enumerate().map(key).collect();
        // They are nearly in order already, which this sort makes use of.
        keys.sort();
        keys.into_iter().map(|key| &requests[key as usize])
    }
}

/// Requests must come in the order of their starts.
pub(super) struct Registers {
    /// The end of the last span that had begun when it was taken. This alone rules out most registers.
    busy_until: Vec<Point>,
    /// The spans that had not, the latest first.
    reserved: Vec<Vec<Span>>,
    /// The last point at which it holds something in any lane, active or not.
    lanes_until: Vec<Point>,
    used: usize,
}

impl Registers {
    pub(super) fn new(count: usize) -> Self {
        Self { busy_until: vec![0; count], reserved: vec![Vec::new(); count], lanes_until: vec![0; count], used: 0 }
    }

    /// How many there are up to the last that was taken.
    pub(super) fn used(&self) -> usize {
        self.used
    }

    fn is_free(&self, register: usize, span: Span) -> bool {
        let next = || self.reserved[register].iter().rfind(|other| other.end > span.start);
        self.busy_until[register] <= span.start && next().is_none_or(|other| other.start >= span.end)
    }

    pub(super) fn fits(&self, first: usize, request: &Request) -> bool {
        let is_free = |&(dword, span): &(u8, Span)| {
            let register = first + usize::from(dword);
            self.is_free(register, span)
                && (request.constraint != Constraint::WholeWave || self.lanes_until[register] <= span.start)
        };
        first + usize::from(request.len) <= self.busy_until.len() && request.spans.iter().all(is_free)
    }

    pub(super) fn find(&self, request: &Request, align: usize) -> Option<usize> {
        let &(dword, span) = request.spans.first()?;
        let candidates =
            self.busy_until.get(dword.into()..)?.iter().enumerate().filter(|&(_, &until)| until <= span.start);
        candidates.map(|(first, _)| first).find(|&first| first & (align - 1) == 0 && self.fits(first, request))
    }

    pub(super) fn take(&mut self, first: usize, request: &Request) -> usize {
        for &(dword, span) in &request.spans {
            let register = first + usize::from(dword);
            let reserved = &mut self.reserved[register];
            while reserved.pop_if(|other| other.end <= request.hull.start).is_some() {}
            if span.start == request.hull.start {
                self.busy_until[register] = span.end;
            } else {
                reserved.insert(reserved.partition_point(|other| other.start > span.start), span);
            }
            self.lanes_until[register] = self.lanes_until[register].max(request.hull.end);
            self.used = self.used.max(register + 1);
        }
        first
    }
}
