//! The flash that slots live in.

use core::ops::Range;
use core::sync::atomic::{Ordering, compiler_fence};

use embedded_storage::nor_flash::NorFlash;

/// An erase or a write did not succeed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct FlashFailed;

/// A stretch of NOR flash that is mapped into memory, so that models run from it in place.
///
/// [`Mapped`] makes one from any `embedded-storage` driver. Offsets count from the stretch's
/// start. It may erase to ones or to zeros, and no byte is written twice between erases.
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

    fn change<E>(
        &mut self,
        offset: usize,
        bytes: usize,
        unit: usize,
        operation: impl FnOnce(&mut D, u32) -> Result<(), E>,
    ) -> Result<(), FlashFailed> {
        // The flash on either side may hold the program.
        let is_inside = offset.saturating_add(bytes) <= self.offsets.len();
        if !(is_inside && offset.is_multiple_of(unit) && bytes.is_multiple_of(unit)) {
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
}
