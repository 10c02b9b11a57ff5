//! Blocks from the system's allocator, or on request from huge pages.
//!
//! `as` and `dis` fill a few large blocks, and get huge pages for them. A compilation grows and frees many, and keeps the
//! pages that it has: in a virtual machine one huge page can take longer to arrive than a whole shader.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicU8, Ordering};

const HUGE_PAGE: usize = 2 << 20;

pub(super) struct Large;

/// Whether large blocks are mapped. The first of them settles that for good.
static MAPS: AtomicU8 = AtomicU8::new(UNSETTLED);
const UNSETTLED: u8 = 0;
const YES: u8 = 1;
const NO: u8 = 2;

/// Settles [`MAPS`] unless that is done, and says what it is.
fn settle(answer: u8) -> bool {
    MAPS.compare_exchange(UNSETTLED, answer, Ordering::Relaxed, Ordering::Relaxed).err().unwrap_or(answer) == YES
}

/// Gives huge pages to blocks of a megabyte or more. Has no effect once such a block has been allocated.
pub(crate) fn use_huge_pages() {
    settle(YES);
}

/// Stops glibc from growing a thread's heap page by page, and from giving back what the next pass will ask for again.
pub(crate) fn keep_pages() {
    #[cfg(target_env = "gnu")]
    for (setting, bytes) in [(libc::M_TOP_PAD, 16 << 20), (libc::M_MMAP_THRESHOLD, 4 << 20)] {
        // SAFETY: these settings may change at any time.
        unsafe { libc::mallopt(setting, bytes) };
    }
}

/// The length of the mapping that a block has to itself, if it is large.
fn mapped_length(size: usize, align: usize) -> Option<usize> {
    (size >= HUGE_PAGE / 2 && align <= HUGE_PAGE && settle(NO)).then(|| size.next_multiple_of(HUGE_PAGE))
}

/// Zeros that start at a multiple of a huge page, or null.
#[cold]
fn map(length: usize) -> *mut u8 {
    let (access, kind) = (libc::PROT_READ | libc::PROT_WRITE, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: the mapping is new, and only whole pages of it that lie outside the block are given back.
    unsafe {
        let whole = libc::mmap(null_mut(), length + HUGE_PAGE, access, kind, -1, 0);
        if whole == libc::MAP_FAILED {
            return null_mut();
        }
        let before = whole.addr().wrapping_neg() % HUGE_PAGE;
        let block = whole.byte_add(before);
        if before > 0 {
            libc::munmap(whole, before);
        }
        libc::munmap(block.byte_add(length), HUGE_PAGE - before);
        // If this fails, the pages are small.
        libc::madvise(block, length, libc::MADV_HUGEPAGE);
        block.cast()
    }
}

// SAFETY: a block's layout and `MAPS` tell whether it came from `map` or from `System`, and it goes back the same way.
unsafe impl GlobalAlloc for Large {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        mapped_length(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc(layout) }, map)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        mapped_length(layout.size(), layout.align()).map_or_else(|| unsafe { System.alloc_zeroed(layout) }, map)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match mapped_length(layout.size(), layout.align()) {
            Some(length) => _ = unsafe { libc::munmap(block.cast(), length) },
            None => unsafe { System.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        match [layout.size(), size].map(|size| mapped_length(size, layout.align())) {
            [None, None] => unsafe { System.realloc(block, layout, size) },
            [old, new] if old == new => block,
            _ => unsafe { super::relocate(self, block, layout, size) },
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{HUGE_PAGE, use_huge_pages};

    #[test]
    fn a_block_keeps_its_contents_as_it_grows_large_and_shrinks_again() {
        use_huge_pages();
        let mut bytes = vec![7_u8; 100];
        for size in [HUGE_PAGE / 2, HUGE_PAGE, 3 * HUGE_PAGE + 1] {
            bytes.reserve_exact(size - bytes.len());
            assert_eq!(bytes.as_ptr().addr() % HUGE_PAGE, 0);
            bytes.resize(size, 9);
        }
        bytes.truncate(101);
        bytes.shrink_to_fit();
        assert_eq!(bytes, [&[7; 100][..], &[9]].concat());
        assert_eq!(vec![0_u8; HUGE_PAGE].last(), Some(&0));
    }
}
