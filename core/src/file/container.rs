//! The fixed-width outside of a model file, which firmware checks without a parser.

use bytemuck::{Pod, Zeroable};

use super::{LoadError, VERSION};
use crate::meaning::Scaling;
use crate::numbers::word_aligned;

/// The first four bytes of every model file.
#[doc(hidden)]
pub const MAGIC: [u8; 4] = *b"MOTE";

// A table would take 1 KB of a chip's flash, to speed up a check that runs once.
#[cfg(target_os = "none")]
type Table = crc::NoTable;
#[cfg(not(target_os = "none"))]
type Table = crc::Table<16>;

/// The CRC-32 of zlib and Ethernet.
#[doc(hidden)]
pub static CRC: crc::Crc<u32, Table> = crc::Crc::<u32, Table>::new(&crc::CRC_32_ISO_HDLC);

/// The start of a model file. The header, scalings, parameters and CRC follow, each on a whole word.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
#[doc(hidden)]
pub struct Prefix {
    pub magic: [u8; 4],
    pub version: u32,
    pub file_bytes: u32,
    pub header_bytes: u32,
    /// A hash of the plan, and of the sections that change answers.
    pub fingerprint: [u8; 8],
    /// How many input scalings there are: 1, one for each channel, or 0 if they are unknown.
    pub input_scalings: u32,
    /// How many output scalings there are: one for each output, or 0.
    pub output_scalings: u32,
}

/// A whole file with the right checksum.
#[derive(Clone, Copy)]
pub(crate) struct Container<'a>(&'a [u32]);

const PREFIX_WORDS: usize = size_of::<Prefix>() / 4;
const SCALING_WORDS: usize = size_of::<Scaling>() / 4;

impl<'a> Container<'a> {
    /// Checks the file at the start of `bytes`. What follows it, such as erased flash, is ignored.
    pub fn check(bytes: &'a [u8]) -> Result<Self, LoadError> {
        if bytes.is_empty() || bytes.iter().zip(MAGIC).any(|(&byte, magic)| byte != magic) {
            return Err(LoadError::Foreign);
        }
        let cut = |needed: usize| {
            let bytes =
                bytes.get(..needed).ok_or(LoadError::Truncated { needed, given: bytes.len() })?;
            bytemuck::try_cast_slice::<u8, u32>(bytes).map(Self).map_err(|_| LoadError::Unaligned)
        };
        let prefix = cut(size_of::<Prefix>())?.prefix();
        let file_bytes = prefix.file_bytes as usize;
        if !file_bytes.is_multiple_of(4) || file_bytes <= size_of::<Prefix>() {
            return Err(LoadError::Corrupt);
        }
        // Every version keeps the length and the checksum, so damage is not taken for a new format.
        let container = cut(file_bytes)?;
        let (contents, crc) = container.0.split_at(container.0.len() - 1);
        if CRC.checksum(bytemuck::cast_slice(contents)) != crc[0] {
            return Err(LoadError::Corrupt);
        }
        if prefix.version > VERSION {
            return Err(LoadError::Newer { version: prefix.version });
        }
        let parts = [prefix.header_bytes / 4, prefix.input_scalings, prefix.output_scalings];
        let bounded = parts.iter().all(|&part| part < 1 << 26);
        if prefix.version > 0 && bounded && container.parameters_start() <= contents.len() {
            Ok(container)
        } else {
            Err(LoadError::Invalid)
        }
    }

    pub fn bytes(self) -> &'a [u8] {
        bytemuck::cast_slice(self.0)
    }

    pub fn prefix(self) -> &'a Prefix {
        &bytemuck::cast_slice(&self.0[..PREFIX_WORDS])[0]
    }

    pub fn fingerprint(self) -> u64 {
        u64::from_le_bytes(self.prefix().fingerprint)
    }

    pub fn header(self) -> &'a [u8] {
        &self.bytes()[size_of::<Prefix>()..][..self.prefix().header_bytes as usize]
    }

    /// The input's, and the output's.
    pub fn scalings(self) -> (&'a [Scaling], &'a [Scaling]) {
        let all = bytemuck::cast_slice(&self.0[self.scalings_start()..self.parameters_start()]);
        all.split_at(self.prefix().input_scalings as usize)
    }

    pub fn parameters(self) -> &'a [u32] {
        &self.0[self.parameters_start()..self.0.len() - 1]
    }

    fn scalings_start(self) -> usize {
        PREFIX_WORDS + word_aligned(self.prefix().header_bytes as usize) / 4
    }

    fn parameters_start(self) -> usize {
        let Prefix { input_scalings, output_scalings, .. } = *self.prefix();
        self.scalings_start() + (input_scalings + output_scalings) as usize * SCALING_WORDS
    }
}
