//! UF2, for a bootloader's drive. Those that we know erase only the sectors that a file names.

use super::{Image, Weights};
use crate::{Error, Result};

const MAGIC: [u32; 3] = [0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30];
const HAS_FAMILY: u32 = 0x2000;

/// The only payload size that every UF2 bootloader takes. Blocks must be aligned to it.
const PAYLOAD_BYTES: u32 = 256;

impl Weights<'_> {
    /// UF2 of the model alone.
    pub fn uf2(&self) -> Result<Image> {
        let (name, flash) = (&self.board.name, &self.board.flash);
        let uf2 = self.board.uf2.ok_or_else(|| {
            Error::new(format!("{name} has no UF2 bootloader"))
                .fix("use `motenet flash` with a probe, or --format hex --into FIRMWARE.hex")
        })?;
        let mut bytes = self.model.to_vec();
        bytes.resize(bytes.len().next_multiple_of(PAYLOAD_BYTES as usize), flash.erased);
        let (first, end) = (uf2.start.unwrap_or(0), uf2.end.unwrap_or(u32::MAX));
        let usable = flash.usable();
        let place = match self.address {
            None => {
                flash.place_within(usable.start.max(first)..usable.end.min(end), bytes.len())?
            }
            Some(_) => flash.place(bytes.len(), self.address)?,
        };
        let start = place.start;
        if start < first {
            let cause = format!("address {start:#x} is outside the flash that UF2 may write");
            return Err(Error::new(cause).fix(format!("give --address {first:#x} or more")));
        }
        if !start.is_multiple_of(PAYLOAD_BYTES) {
            let cause = format!("address {start:#x} is not aligned to a UF2 block");
            return Err(
                Error::new(cause).fix(format!("give --address a multiple of {PAYLOAD_BYTES}"))
            );
        }

        let mut warnings = Vec::from_iter(flash.warnings(&place));
        if place.end > end {
            warnings.push(format!(
                "the UF2 bootloader ignores what lies from {end:#x} up, so this file will not \
                 load; use `motenet flash` with a probe, or a lower --address"
            ));
        }
        // Only a user's board can have a bootloader that it does not list as kept.
        let shared = flash.place(self.model.len(), self.address)?.start;
        if shared != start {
            warnings.push(format!(
                "the other formats go to {shared:#x} on {name}; give them --address {start:#x}"
            ));
        }
        Ok(Image { bytes: blocks(&bytes, start, uf2.family), origin: start, place, warnings })
    }
}

fn blocks(bytes: &[u8], address: u32, family: u32) -> Vec<u8> {
    let payloads = bytes.chunks(PAYLOAD_BYTES as usize);
    let count = payloads.len() as u32;
    let blocks = payloads.zip(0..).flat_map(|(payload, number)| {
        let start = address + number * PAYLOAD_BYTES;
        let header = [MAGIC[0], MAGIC[1], HAS_FAMILY, start, PAYLOAD_BYTES, number, count, family];
        let mut block = [header.map(u32::to_le_bytes).as_flattened(), payload].concat();
        block.resize(508, 0);
        block.into_iter().chain(MAGIC[2].to_le_bytes())
    });
    blocks.collect()
}
