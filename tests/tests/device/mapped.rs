//! `Mapped` passes its driver only the erases and writes that lie within its range.

use std::convert::Infallible;
use std::ops::Range;

use motenet_core::embedded_storage::nor_flash::{ErrorType, NorFlash, ReadNorFlash};
use motenet_core::slots::{Flash, Mapped};

/// A driver with no checks of its own, which records the last range that it was told to change.
struct Recorder<'a>(&'a mut Option<Range<u32>>);

impl ErrorType for Recorder<'_> {
    type Error = Infallible;
}

impl ReadNorFlash for Recorder<'_> {
    const READ_SIZE: usize = 1;

    fn read(&mut self, _: u32, _: &mut [u8]) -> Result<(), Infallible> {
        unreachable!("reads go through the mapping")
    }

    fn capacity(&self) -> usize {
        0x10000
    }
}

impl NorFlash for Recorder<'_> {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 0x400;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Infallible> {
        *self.0 = Some(from..to);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Infallible> {
        self.erase(offset, offset + bytes.len() as u32)
    }
}

/// What the driver changes for an erase at `offset` in `start..end`, and for a write of 8 bytes.
fn changed(start: u32, end: u32, offset: usize) -> [Option<Range<u32>>; 2] {
    static MEMORY: [u8; 0x800] = [0xFF; _];
    [true, false].map(|erases| {
        let mut changed = None;
        assert!((start..end).len() <= MEMORY.len());
        // SAFETY: the memory is long enough, and never changes.
        let mut flash = unsafe { Mapped::new(Recorder(&mut changed), start..end, MEMORY.as_ptr()) };
        assert_eq!(flash.bytes().len(), end.saturating_sub(start) as usize);
        let result = if erases { flash.erase(offset) } else { flash.write(offset, &[0; 8]) };
        assert_eq!(result.is_ok(), changed.is_some());
        changed
    })
}

#[test]
fn erases_and_writes_stay_within_the_range() {
    assert_eq!(changed(0x1000, 0x1800, 0), [Some(0x1000..0x1400), Some(0x1000..0x1008)]);
    assert_eq!(changed(0x1000, 0x1800, 0x400), [Some(0x1400..0x1800), Some(0x1400..0x1408)]);
    assert_eq!(changed(0x1000, 0x1800, 0x7F8), [None, Some(0x17F8..0x1800)]);
    assert_eq!(changed(0x1000, 0x1800, 4), [None, Some(0x1004..0x100C)]);
    // The last two would wrap round, as a `u32` and as a `usize`.
    for offset in [1, 0x7FC, 0x800, 0x8000, usize::MAX - u32::MAX as usize, usize::MAX - 3] {
        assert_eq!(changed(0x1000, 0x1800, offset), [None, None], "{offset:#x}");
    }
    // Half a page, a reversed range, and the top of the address space.
    assert_eq!(changed(0x1000, 0x1600, 0x400), [None, Some(0x1400..0x1408)]);
    assert_eq!(changed(0x1800, 0x1000, 0), [None, None]);
    assert_eq!(changed(0xFFFF_FC00, u32::MAX, 0), [None, Some(0xFFFF_FC00..0xFFFF_FC08)]);
}
