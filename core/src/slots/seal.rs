//! The commit record: 16 bytes at the start of a slot, which say that its contents are whole.
//!
//! | Offset | Little-endian `u32` |
//! |---|---|
//! | 0 | The lineage, mixed with a marker |
//! | 4 | The generation, from 1 |
//! | 8 | The length of the contents |
//! | 12 | The contents' CRC-32, XOR that of the 12 bytes above |
//!
//! Erased flash is never a seal: zeros have no generation, and ones no possible length.

use crate::file::CRC;

pub const SEAL_BYTES: usize = 16;
const MARKER: u32 = u32::from_le_bytes(*b"slot");

#[derive(Clone, Copy, Debug)]
pub struct Seal {
    pub generation: u32,
    pub length: usize,
}

impl Seal {
    /// Reads a slot's seal, if it matches the contents at the start of `room`.
    pub fn parse(stored: &[u8], lineage: u32, room: &[u8]) -> Option<Self> {
        let stored: &[u8; SEAL_BYTES] = stored.first_chunk()?;
        let [_, generation, length, _] = bytemuck::cast::<_, [u32; 4]>(*stored).map(u32::from_le);
        let contents = room.get(..length as usize)?;
        let whole = generation > 0 && Self::emit(lineage, generation, contents) == *stored;
        whole.then_some(Self { generation, length: contents.len() })
    }

    pub fn emit(lineage: u32, generation: u32, contents: &[u8]) -> [u8; SEAL_BYTES] {
        let mut words = [lineage ^ MARKER, generation, contents.len() as u32, 0].map(u32::to_le);
        words[3] =
            (CRC.checksum(contents) ^ CRC.checksum(bytemuck::cast_slice(&words[..3]))).to_le();
        bytemuck::cast(words)
    }
}
