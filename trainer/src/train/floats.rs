//! Buffers that start on a cache line, since a vector that straddles two loads at half the speed.

use std::ops::{Deref, DerefMut, Range};

use crate::{Error, Result};

const LINE_FLOATS: usize = 16;
const PAGE_FLOATS: usize = 1024;
/// The most floats in one buffer: 8 GiB.
const MAX_FLOATS: usize = (8 << 28) - 1;

pub(super) struct Floats {
    storage: Vec<f32>,
    range: Range<usize>,
}

impl Floats {
    pub fn zeros(count: usize) -> Result<Self> {
        Self::staggered(count, 0)
    }

    /// Zeros that start so many thirds of the way into a page. Buffers that are read side by side
    /// would otherwise compete for the same few cache sets.
    pub fn staggered(count: usize, thirds: usize) -> Result<Self> {
        let mut storage = Vec::<f32>::new();
        if count > MAX_FLOATS || storage.try_reserve_exact(count + 2 * PAGE_FLOATS).is_err() {
            let cause = format!("training needs {} MB of memory in one piece", count / 250_000);
            return Err(Error::new(cause).fix("use a smaller batch or a smaller model"));
        }
        storage.resize(count + 2 * PAGE_FLOATS, 0.0);
        let page = storage.as_ptr().align_offset(PAGE_FLOATS * size_of::<f32>()) % PAGE_FLOATS;
        let start = page + thirds * (PAGE_FLOATS / 3 / LINE_FLOATS * LINE_FLOATS);
        Ok(Self { storage, range: start..start + count })
    }
}

impl Deref for Floats {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        &self.storage[self.range.clone()]
    }
}

impl DerefMut for Floats {
    fn deref_mut(&mut self) -> &mut [f32] {
        &mut self.storage[self.range.clone()]
    }
}
