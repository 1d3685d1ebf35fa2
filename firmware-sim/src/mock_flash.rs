//! NOR flash in memory that is as strict as a chip, and can lose power in any operation.

use std::collections::BTreeSet;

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
    /// This many bytes are untouched, or all if there are fewer, and the rest are done.
    Suffix(usize),
    /// Each bit is done or untouched, at random from this seed.
    Bits(u64),
    /// The bytes are random, which is all that `embedded-storage` promises.
    Garbage(u64),
}

/// Error correction, with a word of one write. A plain read of a torn word always faults, whatever
/// its bytes look like. This says what [`Flash::try_read`] makes of one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ecc {
    /// It fails.
    Reported,
    /// It gives the bytes, as a word with half-charged cells may do on one read and not the next.
    Missed,
}

/// A [`Flash`] for tests.
///
/// # Panics
/// On what a chip forbids: an operation that is unaligned or out of range, and a write to bytes
/// that were written or torn since their last whole erase. [With ECC](Self::with_ecc), also on
/// lending a torn word as memory, so `bytes` panics if there is one anywhere.
#[derive(Clone, Debug)]
pub struct MockFlash {
    geometry: Geometry,
    /// Wide words, so that the bytes are aligned as flash is.
    words: Vec<u128>,
    writable: Vec<bool>,
    operations: usize,
    cut: Option<(usize, Tear)>,
    /// Whether the cut is only a dip in the power.
    recovers: bool,
    ecc: Option<Ecc>,
    /// Where the torn words start, if there is ECC. Each stays until its page is erased whole.
    torn: BTreeSet<usize>,
}

impl MockFlash {
    /// Flash of so many pages. It holds old data, so nothing can be written before an erase.
    pub fn new(geometry: Geometry, pages: usize) -> Self {
        let bytes = pages * geometry.erase_bytes;
        let words = vec![u128::from_le_bytes(*b"some old content"); bytes.div_ceil(16)];
        let (writable, torn) = (vec![false; bytes], BTreeSet::new());
        Self {
            geometry,
            words,
            writable,
            operations: 0,
            cut: None,
            recovers: false,
            ecc: None,
            torn,
        }
    }

    /// Makes the words that are torn from now on fault.
    pub fn with_ecc(self, ecc: Ecc) -> Self {
        Self { ecc: Some(ecc), ..self }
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
        Self { cut: Some((operation, tear)), recovers: false, ..self }
    }

    /// Tears the write with this number, which reports success, as do all that follow.
    pub fn dip_at(self, operation: usize, tear: Tear) -> Self {
        Self { cut: Some((operation, tear)), recovers: true, ..self }
    }

    fn stored(&self, offset: usize, length: usize) -> &[u8] {
        &bytemuck::cast_slice(&self.words)[..self.writable.len()][offset..][..length]
    }

    fn is_torn(&self, offset: usize, length: usize) -> bool {
        let first = offset - offset % self.geometry.write_bytes;
        length > 0 && self.torn.range(first..offset + length).next().is_some()
    }

    fn change(&mut self, offset: usize, new: &[u8]) -> Result<(), FlashFailed> {
        let number = self.operations;
        self.operations += 1;
        let range = offset..offset + new.len();
        let old = &mut bytemuck::cast_slice_mut::<_, u8>(&mut self.words)[range.clone()];
        let is_off = self.cut.is_some_and(|(operation, _)| operation <= number) && !self.recovers;
        match self.cut {
            Some((operation, tear)) if operation == number => {
                tear.apply(old, new);
                let words = tear.torn(new.len(), self.geometry.write_bytes).map(|at| offset + at);
                self.torn.extend(words.filter(|_| self.ecc.is_some()));
            }
            _ if is_off => return Err(FlashFailed),
            _ => old.copy_from_slice(new),
        }
        self.writable[range].fill(false);
        if is_off { Err(FlashFailed) } else { Ok(()) }
    }
}

impl Tear {
    /// Where, among `length` bytes, the words start that were under way.
    fn torn(self, length: usize, word: usize) -> impl Iterator<Item = usize> {
        let bytes = match self {
            Self::Prefix(at) | Self::Suffix(at) if at >= length => 0..0,
            Self::Prefix(at) | Self::Suffix(at) => at - at % word..at + 1,
            Self::Bits(_) | Self::Garbage(_) => 0..length,
        };
        bytes.step_by(word)
    }

    fn apply(self, old: &mut [u8], new: &[u8]) {
        match self {
            Self::Prefix(bytes) => {
                let done = bytes.min(new.len());
                old[..done].copy_from_slice(&new[..done]);
            }
            Self::Suffix(bytes) => {
                let untouched = bytes.min(new.len());
                old[untouched..].copy_from_slice(&new[untouched..]);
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
        self.part(0, self.total_bytes()).unwrap_or_default()
    }

    fn part(&self, offset: usize, length: usize) -> Option<&[u8]> {
        let is_torn = self.is_torn(offset, length);
        assert!(!is_torn, "a plain read of {length} bytes at {offset} faults on a torn word");
        Some(self.stored(offset, length))
    }

    fn total_bytes(&self) -> usize {
        self.writable.len()
    }

    fn try_read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), FlashFailed> {
        bytes.copy_from_slice(self.stored(offset, bytes.len()));
        let fails = self.ecc == Some(Ecc::Reported) && self.is_torn(offset, bytes.len());
        if fails { Err(FlashFailed) } else { Ok(()) }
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
        let page = offset..offset + erase_bytes;
        self.torn.retain(|word| !page.contains(word));
        self.writable[page].fill(true);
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
