//! Reads slots that a power cut may have torn, through [`Flash::try_read`] alone.

use super::flash::{Block, Flash, FlashFailed, READ_BYTES};
use super::seal::{SEAL_BYTES, Seal};

/// The seal at `offset`, if it can be read and is of this lineage.
pub fn seal(flash: &mut impl Flash, offset: usize, lineage: u32) -> Option<Seal> {
    let mut stored = Block([0; SEAL_BYTES]);
    flash.try_read(offset, &mut stored.0).ok()?;
    Seal::parse(stored.0, lineage)
}

/// Shows `visit` each byte from `offset` on, until a read fails.
pub fn each(
    flash: &mut impl Flash,
    offset: usize,
    length: usize,
    mut visit: impl FnMut(u8),
) -> Result<(), FlashFailed> {
    let mut block = Block([0; READ_BYTES]);
    for done in (0..length).step_by(READ_BYTES) {
        let piece = &mut block.0[..READ_BYTES.min(length - done)];
        flash.try_read(offset + done, piece)?;
        piece.iter().copied().for_each(&mut visit);
    }
    Ok(())
}

/// Whether the contents at `offset` can be read, and are those that were sealed.
pub fn is_whole(flash: &mut impl Flash, offset: usize, seal: Seal) -> bool {
    // zlib's CRC-32. Sharing the loop of `CRC.digest()` would enlarge C firmware that has no slots.
    let shift = |crc: u32, _| (crc >> 1) ^ ((crc & 1) * 0xEDB8_8320);
    let mut crc = u32::MAX;
    let read =
        each(flash, offset, seal.length, |byte| crc = (0..8).fold(crc ^ u32::from(byte), shift));
    read.is_ok() && !crc == seal.checksum
}
