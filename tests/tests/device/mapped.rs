//! `Mapped` passes its driver only what lies within its range, and reads through it.

use std::ops::Range;

use motenet_core::embedded_storage::nor_flash::{
    ErrorType, NorFlash, NorFlashErrorKind, ReadNorFlash,
};
use motenet_core::slots::{Flash, FlashFailed, Mapped};

static MEMORY: [u8; 0x800] = [0xFF; _];
const TORN: u32 = 0x1400;

/// A driver with no checks of its own, which records the last range that it was told to change.
/// It reads units of `UNIT`, where each byte is its own offset, and fails at [`TORN`].
struct Recorder<'a, const UNIT: usize>(&'a mut Option<Range<u32>>);

impl<const UNIT: usize> ErrorType for Recorder<'_, UNIT> {
    type Error = NorFlashErrorKind;
}

impl<const UNIT: usize> ReadNorFlash for Recorder<'_, UNIT> {
    const READ_SIZE: usize = UNIT;

    fn read(&mut self, offset: u32, bytes: &mut [u8]) -> Result<(), Self::Error> {
        let range = offset..offset + bytes.len() as u32;
        assert!((offset as usize).is_multiple_of(UNIT) && bytes.len().is_multiple_of(UNIT));
        assert!(0x1000 <= range.start && range.end <= 0x1800, "{range:x?}");
        bytes.iter_mut().zip(range.clone()).for_each(|(byte, at)| *byte = at as u8);
        if range.contains(&TORN) { Err(NorFlashErrorKind::Other) } else { Ok(()) }
    }

    fn capacity(&self) -> usize {
        0x10000
    }
}

impl<const UNIT: usize> NorFlash for Recorder<'_, UNIT> {
    const WRITE_SIZE: usize = 4;
    const ERASE_SIZE: usize = 0x400;

    fn erase(&mut self, from: u32, to: u32) -> Result<(), Self::Error> {
        *self.0 = Some(from..to);
        Ok(())
    }

    fn write(&mut self, offset: u32, bytes: &[u8]) -> Result<(), Self::Error> {
        self.erase(offset, offset + bytes.len() as u32)
    }
}

/// What the driver changes for an erase at `offset` in `start..end`, and for a write of 8 bytes.
fn changed(start: u32, end: u32, offset: usize) -> [Option<Range<u32>>; 2] {
    [true, false].map(|erases| {
        let mut changed = None;
        assert!((start..end).len() <= MEMORY.len());
        // SAFETY: the memory is long enough, and never changes.
        let mut flash =
            unsafe { Mapped::new(Recorder::<1>(&mut changed), start..end, MEMORY.as_ptr()) };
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

fn read<const UNIT: usize>(offset: usize, length: usize) -> Result<Vec<u8>, FlashFailed> {
    let (mut bytes, mut changed) = (vec![0; length], None);
    // SAFETY: the memory is long enough, and never changes.
    let mut flash =
        unsafe { Mapped::new(Recorder::<UNIT>(&mut changed), 0x1000..0x1800, MEMORY.as_ptr()) };
    flash.try_read(offset, &mut bytes).map(|()| bytes)
}

#[test]
fn a_fallible_read_goes_through_the_driver_in_its_own_units() {
    for read in [read::<1>, read::<4>, read::<32>] {
        for (offset, length) in
            (0..40).flat_map(|offset| (0..70).map(move |length| (offset, length)))
        {
            let expected = Vec::from_iter((offset..offset + length).map(|at| at as u8));
            assert_eq!(read(offset, length), Ok(expected));
        }
        assert!(read(0x3C0, 0x40).is_ok() && read(0x7FF, 1).is_ok());
        for (offset, length) in [(0x3C0, 0x41), (0x7FF, 2), (usize::MAX, 2)] {
            assert_eq!(read(offset, length), Err(FlashFailed), "{offset:#x}");
        }
    }
    // A unit too large for the buffer leaves only the mapping.
    assert_eq!(read::<64>(0, 2), Ok(vec![0xFF; 2]));
}
