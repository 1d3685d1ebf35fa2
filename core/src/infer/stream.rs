//! Cuts a stream of readings into the windows that a model was trained on.

use super::{InputError, Raw};
use crate::file::{Mote, Program};

/// The latest readings, as the model's input bytes. `BYTES` is the input's size, and `STRIDE` that
/// of its [`Source::Recording`](crate::meaning::Source::Recording). All zeros is an empty stream.
#[derive(Clone, Debug)]
#[repr(C)]
pub struct Stream<const BYTES: usize, const STRIDE: u32> {
    /// The checksum of the model whose scales the readings are stored in.
    model: u32,
    /// Readings until the next window is whole; 0 before the first.
    due: u32,
    /// Where the oldest reading starts in `ring`.
    oldest: u32,
    ring: [u8; BYTES],
}

impl<const BYTES: usize, const STRIDE: u32> Stream<BYTES, STRIDE> {
    /// An empty stream.
    pub const fn new() -> Self {
        Self { model: 0, due: 0, oldest: 0, ring: [0; BYTES] }
    }

    /// Forgets the readings so far, as after a gap. Changing the model does so too.
    pub fn restart(&mut self) {
        self.due = 0;
    }

    /// Takes one raw value for each channel. If that completes a window, it writes the window to
    /// `input` and gives `true`. A reading that is refused leaves the stream as it was.
    ///
    /// # Panics
    /// If `input`, or the model's input, does not have `BYTES` bytes.
    pub fn push<T: Raw>(
        &mut self,
        mote: &Mote<impl Program>,
        reading: &[T],
        input: &mut [u8],
    ) -> Result<bool, InputError> {
        let tensor = mote.plan().input;
        if self.due == 0 || self.model != mote.checksum() {
            self.model = mote.checksum();
            self.due = tensor.shape.positions() as u32;
            self.oldest = 0;
        }
        let start = self.oldest as usize;
        let end = start + tensor.shape.channels * tensor.element.bytes();
        mote.prepare(reading, &mut self.ring[start..end])?;
        self.oldest = if end == BYTES { 0 } else { end as u32 };
        self.due -= 1;
        if self.due > 0 {
            return Ok(false);
        }
        self.due = STRIDE;
        let (newer, older) = self.ring.split_at(self.oldest as usize);
        input[..older.len()].copy_from_slice(older);
        input[older.len()..].copy_from_slice(newer);
        Ok(true)
    }
}

impl<const BYTES: usize, const STRIDE: u32> Default for Stream<BYTES, STRIDE> {
    fn default() -> Self {
        Self::new()
    }
}
