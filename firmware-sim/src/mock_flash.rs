//! NOR flash in memory that is as strict as a chip, and can lose power in any operation.

use motenet_core::slots::{Flash, FlashFailed};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Geometry {
    pub erase_bytes: usize,
    pub write_bytes: usize,
    /// What each byte reads as after an erase.
    pub erased: u8,
}

/// What a power cut leaves of the erase or write that it interrupts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tear {
    /// This many bytes are done, or all if there are fewer, and the rest are untouched.
    Prefix(usize),
    /// Each bit is done or untouched, at random from this seed.
    Bits(u64),
    /// The bytes are random, which is all that `embedded-storage` promises.
    Garbage(u64),
}

/// A [`Flash`] for tests.
///
/// # Panics
/// On what a chip forbids: an operation that is unaligned or out of range, and a write to bytes
/// that were written or torn since their last whole erase.
#[derive(Clone, Debug)]
pub struct MockFlash {
    geometry: Geometry,
    /// Wide words, so that the bytes are aligned as flash is.
    words: Vec<u128>,
    writable: Vec<bool>,
    operations: usize,
    cut: Option<(usize, Tear)>,
}

impl MockFlash {
    /// Flash of so many pages. It holds old data, so nothing can be written before an erase.
    pub fn new(geometry: Geometry, pages: usize) -> Self {
        let bytes = pages * geometry.erase_bytes;
        let words = vec![u128::from_le_bytes(*b"some old content"); bytes.div_ceil(16)];
        Self { geometry, words, writable: vec![false; bytes], operations: 0, cut: None }
    }

    /// How many erases and writes were tried since the power came on.
    pub fn operations(&self) -> usize {
        self.operations
    }

    /// The same contents after a restart.
    pub fn restarted(&self) -> Self {
        Self { operations: 0, cut: None, ..self.clone() }
    }

    /// Tears the operation with this number, from 0, and fails all that follow.
    pub fn cut_at(self, operation: usize, tear: Tear) -> Self {
        Self { cut: Some((operation, tear)), ..self }
    }

    fn change(&mut self, offset: usize, new: &[u8]) -> Result<(), FlashFailed> {
        let number = self.operations;
        self.operations += 1;
        let range = offset..offset + new.len();
        let old = &mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[range.clone()];
        let cut = self.cut.filter(|&(operation, _)| operation <= number);
        match cut {
            Some((operation, _)) if operation < number => return Err(FlashFailed),
            Some((_, tear)) => tear.apply(old, new),
            None => old.copy_from_slice(new),
        }
        self.writable[range].fill(false);
        if cut.is_some() { Err(FlashFailed) } else { Ok(()) }
    }
}

impl Tear {
    fn apply(self, old: &mut [u8], new: &[u8]) {
        match self {
            Self::Prefix(bytes) => {
                let done = bytes.min(new.len());
                old[..done].copy_from_slice(&new[..done]);
            }
            Self::Bits(seed) => {
                let mut random = fastrand::Rng::with_seed(seed);
                old.iter_mut().zip(new).for_each(|(old, new)| *old ^= (*old ^ new) & random.u8(..));
            }
            Self::Garbage(seed) => fastrand::Rng::with_seed(seed).fill(old),
        }
    }
}

impl Flash for MockFlash {
    fn bytes(&self) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.writable.len()]
    }

    fn erase_bytes(&self) -> usize {
        self.geometry.erase_bytes
    }

    fn write_bytes(&self) -> usize {
        self.geometry.write_bytes
    }

    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed> {
        let Geometry { erase_bytes, erased, .. } = self.geometry;
        assert!(offset.is_multiple_of(erase_bytes), "an erase at {offset} is not on a page");
        self.change(offset, &vec![erased; erase_bytes])?;
        self.writable[offset..offset + erase_bytes].fill(true);
        Ok(())
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed> {
        let unit = self.geometry.write_bytes;
        let length = bytes.len();
        let aligned = offset.is_multiple_of(unit) && length.is_multiple_of(unit);
        assert!(aligned, "a write of {length} bytes at {offset} is not in units of {unit}");
        let erased = self.writable[offset..offset + length].iter().all(|&writable| writable);
        assert!(erased, "a write of {length} bytes at {offset} meets flash that is not erased");
        self.change(offset, bytes)
    }
}
