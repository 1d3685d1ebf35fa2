//! A flash's sectors, and where a model goes in them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::{Size, size};
use crate::{Error, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flash {
    /// The first address, as flashing tools see it.
    #[serde(default)]
    pub start: u32,
    #[serde(rename(deserialize = "size"), deserialize_with = "size::one")]
    pub bytes: u32,
    /// What a bootloader takes at the start.
    #[serde(rename(deserialize = "reserved"), deserialize_with = "size::one", default)]
    pub reserved_bytes: u32,
    /// The size of each sector, the unit of erasing. The last size repeats to the end.
    #[serde(rename(deserialize = "erase"), deserialize_with = "size::list", default = "pages")]
    pub erase_bytes: Vec<u32>,
    #[serde(rename(deserialize = "write"), deserialize_with = "size::one", default = "word")]
    pub write_bytes: u32,
    /// What a byte reads as after an erase.
    #[serde(default = "ones")]
    pub erased: u8,
    /// Whether the CPU reads the flash at these same addresses.
    #[serde(default = "yes")]
    pub mapped: bool,
}

fn pages() -> Vec<u32> {
    vec![4096]
}

fn word() -> u32 {
    4
}

fn ones() -> u8 {
    0xFF
}

fn yes() -> bool {
    true
}

impl Flash {
    /// The addresses that firmware and models may take.
    pub fn usable(&self) -> Range<u32> {
        self.start + self.reserved_bytes..self.start + self.bytes
    }

    /// Every sector's addresses, lowest first.
    pub fn sectors(&self) -> impl Iterator<Item = Range<u32>> {
        let end = self.usable().end;
        let repeated = self.erase_bytes.last().into_iter().cycle();
        self.erase_bytes.iter().chain(repeated).scan(self.start, move |next, &bytes| {
            let sector = *next..next.saturating_add(bytes).min(end);
            *next = sector.end;
            (!sector.is_empty()).then_some(sector)
        })
    }

    /// The sectors that must be erased to write at these addresses.
    pub fn covering(&self, range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        self.sectors().filter(move |sector| sector.start < range.end && range.start < sector.end)
    }

    /// The whole sectors that a model of `bytes` takes: from `address`, or else the last ones.
    pub fn place(&self, bytes: usize, address: Option<u32>) -> Result<Range<u32>> {
        self.place_within(self.usable(), bytes, address)
    }

    /// As [`place`](Self::place), where only `window` may be written.
    pub fn place_within(
        &self,
        window: Range<u32>,
        bytes: usize,
        address: Option<u32>,
    ) -> Result<Range<u32>> {
        let span = format!("{:#x}..{:#x}", window.start, window.end);
        let bytes = u32::try_from(bytes).unwrap_or(u32::MAX);
        let last = (self.sectors().map(|sector| sector.start))
            .filter(|start| window.contains(start) && bytes <= window.end - start)
            .last()
            .ok_or_else(|| Error::new(format!("{bytes} bytes do not fit the flash at {span}")))?;
        let start = address.unwrap_or(last);
        let refuse = |cause: String, better: u32| {
            Error::new(format!("address {start:#x} {cause}"))
                .fix(format!("use --address {better:#x}, or leave it out for the last sectors"))
        };
        if !window.contains(&start) {
            return Err(refuse(format!("is outside the flash that may be written, {span}"), last));
        }
        let room = window.end - start;
        if bytes > room {
            return Err(refuse(format!("leaves {room} bytes, but the model has {bytes}"), last));
        }
        let sectors: Vec<_> = self.covering(start..start + bytes.max(1)).collect();
        let first = &sectors[0];
        if first.start != start {
            let size = Size(first.end - first.start);
            let cause =
                format!("is not aligned: it is inside the {size} sector at {:#x}", first.start);
            return Err(refuse(cause, first.end.min(last)));
        }
        Ok(start..sectors[sectors.len() - 1].end)
    }

    pub(super) fn check(&self) -> std::result::Result<(), &'static str> {
        let unit = self.write_bytes.max(16);
        let is_sector = |&bytes: &u32| bytes > 0 && bytes.is_multiple_of(unit);
        if self.start.checked_add(self.bytes).is_none() {
            Err("the flash ends past the 32-bit address space")
        } else if self.reserved_bytes >= self.bytes {
            Err("flash.size must be larger than flash.reserved")
        } else if !self.write_bytes.is_power_of_two() {
            Err("flash.write must be a power of two")
        } else if self.erase_bytes.is_empty() || !self.erase_bytes.iter().all(is_sector) {
            Err("each size in flash.erase must be a multiple of 16 and of flash.write")
        } else if !self.start.is_multiple_of(unit) {
            Err("flash.start must be a multiple of 16 and of flash.write")
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::Board;

    #[test]
    fn a_model_takes_the_last_whole_sectors() {
        let place = |board, bytes| Board::find(board).unwrap().flash.place(bytes, None).unwrap();
        assert_eq!(place("microbit", 1024), 0x3_FC00..0x4_0000);
        assert_eq!(place("microbit", 1025), 0x3_F800..0x4_0000);
        assert_eq!(place("stm32f405", 10), 0x080E_0000..0x0810_0000);
        assert_eq!(place("stm32f405", 900 << 10), 0x0801_0000..0x0810_0000);
    }

    #[test]
    fn a_bad_address_is_refused_with_its_cause() {
        let flash = Board::find("pico").unwrap().flash;
        assert_eq!(flash.place(5000, Some(0x1010_0000)).unwrap(), 0x1010_0000..0x1010_2000);
        for (address, cause) in [
            (0x1010_0100, "not aligned"),
            (0x1000_0000, "outside"),
            (0x1020_0000, "outside"),
            (0x101F_F000, "leaves 4096 bytes"),
        ] {
            let message = flash.place(5000, Some(address)).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
