//! Notices when a small input asks for a lot of memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Far more than any input of the targets, all under 64 KB, gives cause for.
const HUGE_BYTES: usize = 32 << 20;

static LARGEST_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The system's allocator, which also keeps the size of the largest allocation.
pub struct Watched;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_BYTES.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

pub fn without_huge_allocations<T>(job: impl FnOnce() -> T) -> T {
    let result = job();
    let largest = LARGEST_BYTES.swap(0, Relaxed);
    assert!(largest < HUGE_BYTES, "an allocation of {largest} bytes");
    result
}
