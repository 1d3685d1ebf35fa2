//! Counts allocations, and notices when a small input asks for a lot of memory.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Far more than any input of the targets, all under 64 KB, gives cause for.
const HUGE_BYTES: usize = 32 << 20;

static COUNT: AtomicUsize = AtomicUsize::new(0);
static LARGEST_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The system's allocator, which also counts allocations and keeps the size of the largest.
pub struct Watched;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        COUNT.fetch_add(1, Relaxed);
        LARGEST_BYTES.fetch_max(layout.size(), Relaxed);
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// How many allocations [`Watched`] has made.
pub fn allocations() -> usize {
    COUNT.load(Relaxed)
}

pub fn without_huge_allocations<T>(job: impl FnOnce() -> T) -> T {
    let result = job();
    let largest = LARGEST_BYTES.swap(0, Relaxed);
    assert!(largest < HUGE_BYTES, "an allocation of {largest} bytes");
    result
}
