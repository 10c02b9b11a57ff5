//! Small blocks, which a compilation makes and frees by the thousand.
//!
//! Each thread cuts them from chunks, and keeps those that it frees in one list for each size. The system never gets
//! them back.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// Every block's size and address are multiples of this.
const STEP: usize = 16;
const CLASSES: usize = 64;
const CHUNK_BYTES: usize = 32 << 10;

/// Blocks of one size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Class(usize);

struct Stock {
    /// The first free block of each class, or null. Each starts with the address of the next.
    free: [Cell<*mut u8>; CLASSES],
    /// What is left of the last chunk, and its length.
    rest: Cell<(*mut u8, usize)>,
}

thread_local! {
    // It has no destructor, so it can be used until the thread's very end.
    static STOCK: Stock = const { Stock { free: [const { Cell::new(null_mut()) }; CLASSES], rest: Cell::new((null_mut(), 0)) } };
}

impl Class {
    #[inline]
    pub(super) fn of(layout: Layout) -> Option<Self> {
        let index = layout.size().wrapping_sub(1) / STEP;
        (index < CLASSES && layout.align() <= STEP).then_some(Self(index))
    }

    /// A block, or null.
    #[inline]
    pub(super) fn take(self) -> *mut u8 {
        STOCK.with(|stock| {
            let block = stock.free[self.0].get();
            if block.is_null() {
                return stock.cut((self.0 + 1) * STEP);
            }
            // SAFETY: `give_back` wrote the link, and nothing else has had the block since.
            stock.free[self.0].set(unsafe { block.cast::<*mut u8>().read() });
            block
        })
    }

    /// # Safety
    /// `block` came from [`Self::take`] of this class, on any thread, and is not used again.
    #[inline]
    pub(super) unsafe fn give_back(self, block: *mut u8) {
        STOCK.with(|stock| unsafe { block.cast::<*mut u8>().write(stock.free[self.0].replace(block)) });
    }
}

impl Stock {
    #[inline(never)]
    fn cut(&self, bytes: usize) -> *mut u8 {
        let (mut start, mut len) = self.rest.get();
        if len < bytes {
            // SAFETY: the size is not zero, and the alignment is a power of two.
            (start, len) = (unsafe { System.alloc(Layout::from_size_align_unchecked(CHUNK_BYTES, STEP)) }, CHUNK_BYTES);
        }
        if !start.is_null() {
            self.rest.set((start.wrapping_add(bytes), len - bytes));
        }
        start
    }
}
