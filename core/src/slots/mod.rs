//! A/B flash slots, which replace their contents whole or not at all, whenever the power is cut.
//!
//! An update touches only the spare slot, and its last write is a seal with a higher generation.
//!
//! | After | Active slot | Spare slot | A restart finds |
//! |---|---|---|---|
//! | [`begin`](Slots::begin) | seal `n`, old | seal `n - 1`, or none | old |
//! | [`write`](Slots::write) | seal `n`, old | no seal, new | old |
//! | [`switch`](Slots::switch) | seal `n`, old | seal `n + 1`, new | new |
//!
//! The contents are any bytes: a model, or what a device has learnt. They are read as memory only
//! once [`Flash::try_read`] has shown them to be whole.

mod flash;
mod read;
mod seal;

use crate::file::CRC;
use flash::Block;
pub use flash::{Flash, FlashFailed, Mapped, NoFlash};
use seal::{SEAL_BYTES, Seal};

/// Why an update cannot go on. The active contents are as they were.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotError {
    /// The contents are larger than a slot.
    TooLarge {
        /// Their size.
        needed: usize,
        /// The slot's [`capacity`](Slots::capacity).
        available: usize,
    },
    /// No update is under way, or the bytes are more or fewer than were announced.
    OutOfOrder,
    /// An erase or write failed, or did not read back. The update must begin again.
    Flash,
}

/// Two slots, each half of a [`Flash`]. Writes are gathered into blocks of `BLOCK` bytes.
#[derive(Debug)]
pub struct Slots<F, const BLOCK: usize = 256> {
    flash: F,
    lineage: u32,
    active: Option<Sealed>,
    update: Option<Progress>,
    block: Block<BLOCK>,
}

#[derive(Clone, Copy, Debug)]
struct Sealed {
    slot: usize,
    seal: Seal,
}

#[derive(Clone, Copy, Debug)]
struct Progress {
    length: usize,
    received: usize,
    /// How much of the spare slot has been erased, from its start.
    erased: usize,
}

/// Empties both slots without reading them, by erasing the pages that hold their seals.
///
/// It is the way out for flash whose [`try_read`](Flash::try_read) faults on a torn word: call it
/// from the fault handler, or before opening the slots once several starts in a row have failed.
pub fn erase(flash: &mut impl Flash) -> Result<(), FlashFailed> {
    match slot_bytes(flash) {
        0 => Ok(()),
        second => flash.erase(0).and(flash.erase(second)),
    }
}

fn slot_bytes(flash: &impl Flash) -> usize {
    let page = flash.erase_bytes();
    (flash.total_bytes() / 2).checked_div(page).unwrap_or(0) * page
}

/// The seal is written on its own, so it shares no write unit with the contents.
fn seal_bytes(flash: &impl Flash) -> usize {
    SEAL_BYTES.max(flash.write_bytes())
}

impl<F: Flash> Slots<F> {
    /// Finds the newest whole contents that `accept` approves.
    ///
    /// Contents stored under another `lineage` are ignored. With the built-in model's checksum for
    /// it, firmware that brings a new model is not overruled by an older update.
    pub fn open(flash: F, lineage: u32, accept: impl FnMut(&[u8]) -> bool) -> Self {
        Self::open_with_block(flash, lineage, accept)
    }
}

impl<F: Flash, const BLOCK: usize> Slots<F, BLOCK> {
    /// As [`open`](Slots::open), with a smaller block to save RAM, or a larger one for flash that
    /// writes more than 256 bytes at once. The flash's write size must divide it.
    pub fn open_with_block(
        mut flash: F,
        lineage: u32,
        mut accept: impl FnMut(&[u8]) -> bool,
    ) -> Self {
        const { assert!(BLOCK.is_power_of_two() && BLOCK >= SEAL_BYTES) };
        let (slot_bytes, capacity) = (slot_bytes(&flash), Self::capacity_of(&flash));
        let mut seal = |offset| (capacity > 0).then(|| read::seal(&mut flash, offset, lineage))?;
        let seals = [seal(0), seal(slot_bytes)];
        // Newest first, so that contents which an erase may have begun on are seldom read at all.
        let [first, second] = seals.map(|seal| seal.map(|seal| seal.generation));
        let order = if second > first { [1, 0] } else { [0, 1] };
        let active = order.into_iter().find_map(|slot| {
            let seal = seals[slot].filter(|seal| seal.length <= capacity)?;
            let start = slot * slot_bytes + seal_bytes(&flash);
            let is_whole = read::is_whole(&mut flash, start, seal);
            (is_whole && accept(flash.part(start, seal.length)?)).then_some(Sealed { slot, seal })
        });
        Self { flash, lineage, active, update: None, block: Block([0; BLOCK]) }
    }

    /// The most bytes that a slot holds. 0 if the flash has fewer than two pages, or a write size
    /// that does not divide the block and the page.
    pub fn capacity(&self) -> usize {
        Self::capacity_of(&self.flash)
    }

    /// The contents in use, if any were ever stored. They are as aligned as the flash is, up to 16.
    pub fn active(&self) -> Option<&[u8]> {
        self.active.map(|Sealed { slot, seal }| self.contents(slot, seal.length))
    }

    /// Starts an update of `length` bytes, and drops any unfinished one. It erases nothing yet.
    pub fn begin(&mut self, length: usize) -> Result<(), SlotError> {
        self.update = None;
        let available = self.capacity();
        if length > available || available == 0 {
            return Err(SlotError::TooLarge { needed: length, available });
        }
        self.update = Some(Progress { length, received: 0, erased: 0 });
        Ok(())
    }

    /// How many bytes of the update have arrived, if one is under way.
    pub fn received(&self) -> Option<usize> {
        self.update.map(|update| update.received)
    }

    /// Stores the update's next bytes, of any number, erasing each page as it is reached.
    pub fn write(&mut self, mut bytes: &[u8]) -> Result<(), SlotError> {
        let fits = |update: &mut Progress| bytes.len() <= update.length - update.received;
        let mut update = self.update.take_if(fits).ok_or(SlotError::OutOfOrder)?;
        while !bytes.is_empty() {
            let held = update.received % BLOCK;
            let (next, rest) = bytes.split_at(bytes.len().min(BLOCK - held));
            let filled = held + next.len();
            self.block.0[held..filled].copy_from_slice(next);
            update.received += next.len();
            bytes = rest;
            if filled == BLOCK || update.received == update.length {
                let offset = seal_bytes(&self.flash) + update.received - filled;
                self.program(&mut update, offset, filled)?;
            }
        }
        self.update = Some(update);
        Ok(())
    }

    /// The new contents as they lie in flash, once all have arrived. Check them before the switch.
    pub fn staged(&self) -> Option<&[u8]> {
        let update = self.update.filter(|update| update.received == update.length)?;
        Some(self.contents(self.spare(), update.length))
    }

    /// Makes the staged contents the active ones, now and after a restart.
    pub fn switch(&mut self) -> Result<(), SlotError> {
        let generation = self.generation().saturating_add(1);
        let staged = self.staged().ok_or(SlotError::OutOfOrder)?;
        let seal = Seal { generation, length: staged.len(), checksum: CRC.checksum(staged) };
        let mut update = self.update.take().ok_or(SlotError::OutOfOrder)?;
        self.block.0[..SEAL_BYTES].copy_from_slice(&seal.emit(self.lineage));
        self.program(&mut update, 0, SEAL_BYTES)?;
        self.active = Some(Sealed { slot: self.spare(), seal });
        Ok(())
    }

    /// Replaces the contents with bytes that are all at hand.
    pub fn store(&mut self, bytes: &[u8]) -> Result<(), SlotError> {
        self.begin(bytes.len())?;
        self.write(bytes)?;
        self.switch()
    }

    /// The flash.
    pub fn flash(&self) -> &F {
        &self.flash
    }

    fn capacity_of(flash: &F) -> usize {
        let unit = flash.write_bytes();
        if !BLOCK.is_multiple_of(unit) || !flash.erase_bytes().is_multiple_of(unit) {
            return 0;
        }
        slot_bytes(flash).saturating_sub(seal_bytes(flash))
    }

    /// Writes the block's first `length` bytes at `offset` in the spare slot, and reads them back.
    fn program(
        &mut self,
        update: &mut Progress,
        offset: usize,
        length: usize,
    ) -> Result<(), SlotError> {
        let start = self.spare() * slot_bytes(&self.flash);
        let padded = length.next_multiple_of(self.flash.write_bytes());
        while update.erased < offset + padded {
            self.flash.erase(start + update.erased).map_err(|_| SlotError::Flash)?;
            update.erased += self.flash.erase_bytes();
        }
        self.block.0[length..padded].fill(0xFF);
        let (offset, block) = (start + offset, &self.block.0[..padded]);
        self.flash.write(offset, block).map_err(|_| SlotError::Flash)?;
        // A write that a dip in the power tore may report success, and fault on a plain read.
        read::each(&mut self.flash, offset, padded, |_| ()).map_err(|_| SlotError::Flash)?;
        if self.flash.part(offset, padded) == Some(block) { Ok(()) } else { Err(SlotError::Flash) }
    }

    fn generation(&self) -> u32 {
        self.active.map_or(0, |active| active.seal.generation)
    }

    fn spare(&self) -> usize {
        self.active.map_or(0, |active| 1 - active.slot)
    }

    fn contents(&self, slot: usize, length: usize) -> &[u8] {
        let start = slot * slot_bytes(&self.flash) + seal_bytes(&self.flash);
        self.flash.part(start, length).unwrap_or_default()
    }
}
