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
    /// The contents' CRC-32. Damage to any field shows as a mismatch here.
    pub checksum: u32,
}

impl Seal {
    /// Reads a seal of this lineage. Its contents are still to be checked.
    pub fn parse(stored: [u8; SEAL_BYTES], lineage: u32) -> Option<Self> {
        let [marked, generation, length, check] =
            bytemuck::cast::<_, [u32; 4]>(stored).map(u32::from_le);
        let checksum = check ^ CRC.checksum(&stored[..12]);
        let is_ours = marked == lineage ^ MARKER && generation > 0;
        is_ours.then_some(Self { generation, length: length as usize, checksum })
    }

    pub fn emit(self, lineage: u32) -> [u8; SEAL_BYTES] {
        let mut words = [lineage ^ MARKER, self.generation, self.length as u32, 0].map(u32::to_le);
        words[3] = (self.checksum ^ CRC.checksum(bytemuck::cast_slice(&words[..3]))).to_le();
        bytemuck::cast(words)
    }
}
