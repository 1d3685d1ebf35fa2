//! A flash's sectors, and the areas in them that others keep.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::size;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Flash {
    /// The first address, as flashing tools see it.
    #[serde(default)]
    pub start: u32,
    #[serde(rename(deserialize = "size"), deserialize_with = "size::one")]
    pub bytes: u32,
    /// What a bootloader takes at the start. It is never written.
    #[serde(rename(deserialize = "reserved"), deserialize_with = "size::one", default)]
    pub reserved_bytes: u32,
    /// What bootloaders and SDKs keep elsewhere. Only an address that the user names goes there.
    #[serde(default)]
    pub kept: Vec<Kept>,
    /// The size of each sector, the unit of erasing. The last size repeats to the end.
    #[serde(rename(deserialize = "erase"), deserialize_with = "size::list", default = "pages")]
    pub erase_bytes: Vec<u32>,
    /// The aligned block that a probe erases at once, where that is more than a sector. Otherwise 0.
    #[serde(rename(deserialize = "probe_erase"), deserialize_with = "size::one", default)]
    pub probe_erase_bytes: u32,
    #[serde(rename(deserialize = "write"), deserialize_with = "size::one", default = "word")]
    pub write_bytes: u32,
    /// What a byte reads as after an erase.
    #[serde(default = "ones")]
    pub erased: u8,
    /// Whether the CPU reads the flash at these same addresses.
    #[serde(default = "yes")]
    pub mapped: bool,
    /// Whether it is a chip of its own, which the CPU reads slowly through a serial bus.
    #[serde(default)]
    pub external: bool,
}

/// An area of flash that a bootloader or an SDK uses.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Kept {
    pub start: u32,
    #[serde(rename(deserialize = "size"), deserialize_with = "size::one")]
    pub bytes: u32,
    /// What it is kept for, for messages.
    pub by: String,
}

impl Kept {
    pub fn range(&self) -> Range<u32> {
        self.start..self.start.saturating_add(self.bytes)
    }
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

fn overlap(one: &Range<u32>, other: &Range<u32>) -> bool {
    one.start < other.end && other.start < one.end
}

impl Flash {
    /// The addresses that a user may name: all but the reserved ones.
    pub fn writable(&self) -> Range<u32> {
        self.start + self.reserved_bytes..self.start + self.bytes
    }

    /// The addresses that firmware and models take: the longest stretch where nothing is kept.
    pub fn usable(&self) -> Range<u32> {
        let Range { start: first, end } = self.writable();
        let stretch = |start: u32| {
            let above = self.keepers(start..end).map(|kept| kept.start.max(start));
            start..above.min().unwrap_or(end)
        };
        let starts = self.kept.iter().map(|kept| kept.range().end.max(first));
        starts.chain([first]).map(stretch).max_by_key(Range::len).unwrap_or_default()
    }

    /// The kept areas that these addresses touch.
    pub(super) fn keepers(&self, range: Range<u32>) -> impl Iterator<Item = &Kept> {
        self.kept.iter().filter(move |kept| overlap(&kept.range(), &range))
    }

    /// Every sector's addresses, lowest first.
    pub fn sectors(&self) -> impl Iterator<Item = Range<u32>> {
        let end = self.writable().end;
        let repeated = self.erase_bytes.last().into_iter().cycle();
        self.erase_bytes.iter().chain(repeated).scan(self.start, move |next, &bytes| {
            let sector = *next..next.saturating_add(bytes).min(end);
            *next = sector.end;
            (!sector.is_empty()).then_some(sector)
        })
    }

    /// The sectors that must be erased to write at these addresses.
    pub fn covering(&self, range: Range<u32>) -> impl Iterator<Item = Range<u32>> {
        self.sectors().filter(move |sector| overlap(sector, &range))
    }

    /// All that a probe erases to write these whole sectors.
    pub fn probe_erases(&self, sectors: Range<u32>) -> Range<u32> {
        let unit = self.probe_erase_bytes.max(1);
        let end = sectors.end.checked_next_multiple_of(unit).unwrap_or(u32::MAX);
        (sectors.start / unit * unit).max(self.start)..end.min(self.writable().end)
    }

    pub(super) fn check(&self) -> Result<(), &'static str> {
        let unit = self.write_bytes.max(16);
        let is_sector = |&bytes: &u32| bytes > 0 && bytes.is_multiple_of(unit);
        let is_inside = |kept: &Kept| {
            kept.bytes > 0 && kept.start >= self.start && kept.range().end <= self.writable().end
        };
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
        } else if self.probe_erase_bytes.count_ones() > 1 {
            Err("flash.probe_erase must be a power of two")
        } else if !self.kept.iter().all(is_inside) {
            Err("each area of flash.kept must have a size, and lie in the flash")
        } else if self.usable().is_empty() {
            Err("flash.kept leaves no flash for the firmware")
        } else {
            Ok(())
        }
    }
}
