//! Memory operations that a wave has issued and not yet waited for.

use std::collections::VecDeque;

use crate::clock::Clock;
use crate::error::{Result, fault};
use crate::kernel::Kernel;
use crate::operand::Use;
use crate::wave::Place;

/// Operations that finish in the order of their issue, but for the scalar ones.
///
/// Two queues may share a hardware counter. A count of at most N then still means that an operation with N later ones
/// in its own queue has finished, and says nothing of a scalar one unless N is 0.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Queue {
    /// Vector memory. From GFX10 on it has only the loads.
    Vector,
    Lds,
    Scalar,
    /// Exports, and on GFX6 stores, that have yet to read their data; and loads of a fragment's inputs.
    Export,
    /// Image instructions with a sampler, where they do not keep the order of the loads.
    Sample,
}

impl Queue {
    pub(crate) const COUNT: usize = Self::Sample as usize + 1;
}

/// An operation's place in its queue.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Ticket {
    queue: Queue,
    number: u64,
    /// A sample and a load write their registers in any order, even where they finish in one.
    is_sample: bool,
}

/// Registers that an operation has yet to write, or to read.
#[derive(Debug)]
struct Pending {
    /// It is over once either of these is.
    tickets: [Ticket; 2],
    used: Use,
    lanes: u64,
    address: u64,
}

#[derive(Debug, Default)]
pub(crate) struct Waits {
    issued: [u64; Queue::COUNT],
    finished: [u64; Queue::COUNT],
    pending: Vec<Pending>,
    /// When each queue's unfinished operations are estimated to finish.
    estimates: [VecDeque<u64>; Queue::COUNT],
    pub clock: Clock,
    /// The union of [`filter`] over `pending`.
    filter: u64,
    /// The LDS dwords of unfinished stores, each with the store's address.
    lds_stores: Vec<(Ticket, usize, u64)>,
}

/// A summary of a place's registers: two places whose summaries share no bit share no register.
pub(crate) fn filter(place: Place) -> u64 {
    match place {
        Place::Scalar { slot, dwords } => (crate::value::ones(dwords as u32) as u32).rotate_left(slot as u32).into(),
        Place::Vector { index, dwords } => filter(Place::Scalar { slot: index, dwords }) << 32,
        _ => 0,
    }
}

/// The first register that two places share.
fn overlap(a: Place, b: Place) -> Option<Place> {
    let ((Place::Scalar { slot: first, .. }, Place::Scalar { slot: second, .. })
    | (Place::Vector { index: first, .. }, Place::Vector { index: second, .. })) = (a, b)
    else {
        return None;
    };
    (first < second + b.dwords() && second < first + a.dwords()).then(|| a.part(second.saturating_sub(first), 1))
}

impl Waits {
    /// Counts an operation. The hardware stalls rather than let a counter overflow, which finishes the oldest.
    pub(crate) fn issue(&mut self, queue: Queue, kernel: &Kernel) -> Ticket {
        self.issued[queue as usize] += 1;
        self.estimates[queue as usize].push_back(self.clock.result());
        self.wait(queue, kernel.counter_limit(queue));
        Ticket { queue, number: self.issued[queue as usize], is_sample: false }
    }

    pub(crate) fn issue_sample(&mut self, kernel: &Kernel) -> Ticket {
        Ticket { is_sample: true, ..self.issue(kernel.sample_queue, kernel) }
    }

    /// Waits until a queue's counter is at most `count`.
    pub(crate) fn wait(&mut self, queue: Queue, count: u64) {
        let finished = self.issued[queue as usize].saturating_sub(count);
        if finished <= self.finished[queue as usize] || queue == Queue::Scalar && count > 0 {
            return;
        }
        let newly = finished - std::mem::replace(&mut self.finished[queue as usize], finished);
        self.estimates[queue as usize].drain(..newly as usize).for_each(|cycle| self.clock.stall_until(cycle));
        let open = |ticket: &Ticket| ticket.number > self.finished[ticket.queue as usize];
        self.pending.retain(|pending| pending.tickets.iter().all(open));
        self.lds_stores.retain(|(ticket, ..)| open(ticket));
        self.filter = self.pending.iter().fold(0, |all, pending| all | filter(pending.used.place));
    }

    /// Notes that the operation at `address` will write its result.
    pub(crate) fn expect(&mut self, ticket: Ticket, used: Use, lanes: u64, address: u64, kernel: &Kernel) -> Result {
        if self.filter & filter(used.place) != 0 {
            self.check_one(&used, lanes, Some(ticket), kernel)?;
        }
        self.hold([ticket; 2], used, lanes, address);
        Ok(())
    }

    /// Notes that registers are in use until one of two operations finishes.
    pub(crate) fn hold(&mut self, tickets: [Ticket; 2], used: Use, lanes: u64, address: u64) {
        self.filter |= filter(used.place);
        self.pending.push(Pending { tickets, used, lanes, address });
    }

    pub(crate) fn note_lds_store(&mut self, ticket: Ticket, dword: usize, address: u64) {
        self.lds_stores.push((ticket, dword, address));
    }

    /// Each LDS dword that an unfinished store writes, and the store's address.
    pub(crate) fn lds_stores(&self) -> impl Iterator<Item = (usize, u64)> {
        self.lds_stores.iter().map(|&(_, dword, address)| (dword, address))
    }

    /// Checks an instruction's uses, whose [`filter`]s make `summary`.
    #[inline(always)]
    pub(crate) fn check(&self, uses: &[Use], summary: u64, exec: u64, kernel: &Kernel) -> Result {
        if self.filter & summary == 0 {
            return Ok(());
        }
        uses.iter().try_for_each(|used| self.check_one(used, exec, None, kernel))
    }

    /// `own` is the ticket that the instruction has just taken, if `used` is its result.
    fn check_one(&self, used: &Use, exec: u64, own: Option<Ticket>, kernel: &Kernel) -> Result {
        let per_lane = matches!(used.place, Place::Vector { .. });
        for pending in self.pending.iter().rev() {
            let Some(register) = overlap(used.place, pending.used.place) else { continue };
            let Ticket { queue, number, is_sample } = pending.tickets[0];
            let lanes = pending.lanes & if per_lane && !used.every_lane { exec } else { u64::MAX };
            let apart = used.half.zip(pending.used.half).is_some_and(|(a, b)| a != b);
            let follows = own.is_some_and(|own| own.queue == queue);
            let in_order =
                follows && kernel.writes_in_order(queue) && own.is_some_and(|own| own.is_sample == is_sample);
            if lanes == 0 || apart || !(used.writes || pending.used.writes) || in_order {
                continue;
            }
            let later =
                if queue == Queue::Scalar { 0 } else { self.issued[queue as usize] - number - u64::from(follows) };
            let fault = fault!(
                Wait,
                "{} is {} before the instruction at {:#x} has {} it: `{}` must come first",
                kernel.register_name(register),
                if used.writes { "overwritten" } else { "read" },
                pending.address,
                if pending.used.writes { "loaded" } else { "read" },
                kernel.wait_text(queue, later),
            );
            return Err(if per_lane { fault.in_lane(lanes.trailing_zeros() as usize) } else { fault });
        }
        Ok(())
    }
}
