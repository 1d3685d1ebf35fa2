//! Buffers that start on a cache line, since a vector that straddles two loads at half the speed.

use std::ops::{Deref, DerefMut, Range};

use crate::{Error, Result};

const LINE_FLOATS: usize = 16;
/// The most floats in one buffer: 8 GiB.
const MAX_FLOATS: usize = (8 << 28) - 1;

/// Aligned floats.
pub(super) struct Floats {
    storage: Vec<f32>,
    range: Range<usize>,
}

impl Floats {
    pub fn zeros(count: usize) -> Result<Self> {
        let mut storage = Vec::<f32>::new();
        if count > MAX_FLOATS || storage.try_reserve_exact(count + LINE_FLOATS).is_err() {
            let cause = format!("training needs {} MB of memory in one piece", count / 250_000);
            return Err(Error::new(cause).fix("use a smaller batch or a smaller model"));
        }
        storage.resize(count + LINE_FLOATS, 0.0);
        let start = storage.as_ptr().align_offset(LINE_FLOATS * size_of::<f32>()) % LINE_FLOATS;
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
