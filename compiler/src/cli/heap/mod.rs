//! The command's heap on Linux. The library leaves the choice of one to its user.
#![expect(unsafe_code, reason = "an allocator; docs/performance.md has its gain")]

mod large;
mod small;

use std::alloc::{GlobalAlloc, Layout};

use large::Large;
pub(super) use large::{keep_pages, use_huge_pages};
use small::Class;

struct Heap;

#[global_allocator]
static HEAP: Heap = Heap;

// SAFETY: a block's layout tells where it came from, and it goes back there.
unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        Class::of(layout).map_or_else(|| unsafe { Large.alloc(layout) }, Class::take)
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        let Some(class) = Class::of(layout) else { return unsafe { Large.alloc_zeroed(layout) } };
        let block = class.take();
        if !block.is_null() {
            unsafe { block.write_bytes(0, layout.size()) };
        }
        block
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        match Class::of(layout) {
            Some(class) => unsafe { class.give_back(block) },
            None => unsafe { Large.dealloc(block, layout) },
        }
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        let wanted = unsafe { Layout::from_size_align_unchecked(size, layout.align()) };
        match [layout, wanted].map(Class::of) {
            [None, None] => unsafe { Large.realloc(block, layout, size) },
            [old, new] if old == new => block,
            _ => unsafe { relocate(self, block, layout, size) },
        }
    }
}

/// Does [`GlobalAlloc::realloc`] by copying, and asks the same of its caller.
unsafe fn relocate(heap: &impl GlobalAlloc, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
    unsafe {
        let moved = heap.alloc(Layout::from_size_align_unchecked(size, layout.align()));
        if !moved.is_null() {
            moved.copy_from_nonoverlapping(block, layout.size().min(size));
            heap.dealloc(block, layout);
        }
        moved
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn blocks_of_many_sizes_stay_apart_as_they_grow_shrink_and_change_threads() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut blocks: Vec<Vec<u8>> = (0..=u8::MAX).map(|mark| vec![mark]).collect();
        for _ in 0..8 {
            let churn = || {
                for _ in 0..2000 {
                    let (mark, len) = (rng.u8(..), rng.usize(1..3000));
                    let block = &mut blocks[usize::from(mark)];
                    block.resize(len, mark);
                    block.shrink_to_fit();
                    assert!(vec![0_u8; len].iter().all(|&byte| byte == 0));
                }
            };
            std::thread::scope(|scope| scope.spawn(churn).join()).unwrap();
        }
        assert!(blocks.iter().zip(0..=u8::MAX).all(|(block, mark)| block.iter().all(|&byte| byte == mark)));
    }
}
