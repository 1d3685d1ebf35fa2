//! The flash that slots live in.

use core::ops::Range;
use core::sync::atomic::{Ordering, compiler_fence};

use embedded_storage::nor_flash::NorFlash;

/// An erase, a write or a read did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlashFailed;

/// Aligned, since many flash drivers move a word or two at a time.
#[derive(Debug)]
#[repr(align(8))]
pub struct Block<const BYTES: usize>(pub [u8; BYTES]);

/// How much is read at once, into a buffer on the stack.
pub const READ_BYTES: usize = 32;

/// A stretch of NOR flash that is mapped into memory, so that models run from it in place.
///
/// [`Mapped`] makes one from any `embedded-storage` driver. Offsets count from the stretch's
/// start. It may erase to ones or to zeros, and no byte is written twice between erases.
///
/// Flash with error correction (ECC) faults on a plain read of a word that a power cut tore, so it
/// needs a [`try_read`](Self::try_read) of its own. Slots read as memory only what that has read.
pub trait Flash {
    /// What it holds.
    fn bytes(&self) -> &[u8];
    /// The size of the pages that it erases.
    fn erase_bytes(&self) -> usize;
    /// The size that every write's offset and length are a multiple of.
    fn write_bytes(&self) -> usize;
    /// Erases the page that starts at `offset`.
    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed>;
    /// Writes to erased flash. `bytes` are in RAM, aligned to 8.
    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed>;

    /// Copies out what it holds at `offset`, or fails where a plain read would fault.
    fn try_read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), FlashFailed> {
        copy_out(self, offset, bytes)
    }

    /// Part of [`bytes`](Self::bytes). Slots read memory only through this, so a mock can watch.
    fn part(&self, offset: usize, length: usize) -> Option<&[u8]> {
        self.bytes().get(offset..)?.get(..length)
    }

    /// The length of [`bytes`](Self::bytes).
    fn total_bytes(&self) -> usize {
        self.bytes().len()
    }
}

fn copy_out(
    flash: &(impl Flash + ?Sized),
    offset: usize,
    to: &mut [u8],
) -> Result<(), FlashFailed> {
    flash.part(offset, to.len()).map(|part| to.copy_from_slice(part)).ok_or(FlashFailed)
}

/// No flash at all, for a device that only runs its built-in model.
#[derive(Clone, Copy, Debug)]
pub struct NoFlash;

impl Flash for NoFlash {
    fn bytes(&self) -> &[u8] {
        &[]
    }

    fn erase_bytes(&self) -> usize {
        1
    }

    fn write_bytes(&self) -> usize {
        1
    }

    fn erase(&mut self, _: usize) -> Result<(), FlashFailed> {
        Err(FlashFailed)
    }

    fn write(&mut self, _: usize, _: &[u8]) -> Result<(), FlashFailed> {
        Err(FlashFailed)
    }
}

/// Part of the flash behind an `embedded-storage` driver, and the address where it can be read.
///
/// An erase or a write that is unaligned, or would leave that part, fails, and changes nothing.
/// `try_read` is the driver's `read`, if its `READ_SIZE` divides 32. Many drivers fault there on a
/// torn word, where they could fail: [`erase`](super::erase) then gets a device started again.
#[derive(Debug)]
pub struct Mapped<D> {
    driver: D,
    offsets: Range<u32>,
    address: *const u8,
}

#[allow(unsafe_code, reason = "only the application knows where its flash is mapped")]
impl<D: NorFlash> Mapped<D> {
    /// The driver's `offsets`, which start on a page and are readable from `address` on.
    ///
    /// # Safety
    /// Those bytes must stay readable while this value lives, hold no part of the program, and
    /// change only through this value.
    pub unsafe fn new(driver: D, offsets: Range<u32>, address: *const u8) -> Self {
        Self { driver, offsets, address }
    }

    /// The flash on either side may hold the program.
    fn holds(&self, offset: usize, bytes: usize) -> bool {
        offset.saturating_add(bytes) <= self.offsets.len()
    }

    fn change<E>(
        &mut self,
        offset: usize,
        bytes: usize,
        unit: usize,
        operation: impl FnOnce(&mut D, u32) -> Result<(), E>,
    ) -> Result<(), FlashFailed> {
        if !(self.holds(offset, bytes) && offset.is_multiple_of(unit) && bytes.is_multiple_of(unit))
        {
            return Err(FlashFailed);
        }
        let result = operation(&mut self.driver, self.offsets.start + offset as u32);
        // The controller changed memory behind the compiler's back.
        compiler_fence(Ordering::SeqCst);
        result.map_err(|_| FlashFailed)
    }
}

#[allow(unsafe_code, reason = "reads the mapping that `new` was promised")]
impl<D: NorFlash> Flash for Mapped<D> {
    fn bytes(&self) -> &[u8] {
        // SAFETY: `new` requires the bytes to be readable, and they change only through `&mut self`.
        unsafe { core::slice::from_raw_parts(self.address, self.offsets.len()) }
    }

    fn erase_bytes(&self) -> usize {
        D::ERASE_SIZE
    }

    fn write_bytes(&self) -> usize {
        D::WRITE_SIZE
    }

    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed> {
        self.change(offset, D::ERASE_SIZE, D::ERASE_SIZE, |driver, from| {
            driver.erase(from, from + D::ERASE_SIZE as u32)
        })
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed> {
        self.change(offset, bytes.len(), D::WRITE_SIZE, |driver, at| driver.write(at, bytes))
    }

    fn try_read(&mut self, mut offset: usize, mut bytes: &mut [u8]) -> Result<(), FlashFailed> {
        if !(self.holds(offset, bytes.len()) && READ_BYTES.is_multiple_of(D::READ_SIZE)) {
            return copy_out(self, offset, bytes);
        }
        let mut block = Block([0; READ_BYTES]);
        while !bytes.is_empty() {
            // The driver reads only whole units.
            let skipped = offset % D::READ_SIZE;
            let (next, rest) = bytes.split_at_mut(bytes.len().min(READ_BYTES - skipped));
            let end = skipped + next.len();
            let units = &mut block.0[..end.next_multiple_of(D::READ_SIZE)];
            let at = self.offsets.start + (offset - skipped) as u32;
            self.driver.read(at, units).map_err(|_| FlashFailed)?;
            next.copy_from_slice(&units[skipped..end]);
            (offset, bytes) = (offset + next.len(), rest);
        }
        Ok(())
    }
}
