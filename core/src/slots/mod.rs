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
//! The contents are any bytes: a model, or what a device has learnt.

mod flash;
mod seal;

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

/// Aligned, since many flash drivers read their source a word or two at a time.
#[derive(Debug)]
#[repr(align(8))]
struct Block<const BYTES: usize>([u8; BYTES]);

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
    pub fn open_with_block(flash: F, lineage: u32, mut accept: impl FnMut(&[u8]) -> bool) -> Self {
        const { assert!(BLOCK.is_power_of_two() && BLOCK >= SEAL_BYTES) };
        let block = Block([0; BLOCK]);
        let mut slots = Self { flash, lineage, active: None, update: None, block };
        for slot in 0..2 {
            let stored = slots.flash.bytes().get(slot * slots.slot_bytes()..).unwrap_or_default();
            let room = slots.contents(slot, slots.capacity());
            let Some(seal) = Seal::parse(stored, lineage, room) else { continue };
            if seal.generation > slots.generation() && accept(slots.contents(slot, seal.length)) {
                slots.active = Some(Sealed { slot, seal });
            }
        }
        slots
    }

    /// The most bytes that a slot holds. 0 if the flash has fewer than two pages, or a write size
    /// that does not divide the block and the page.
    pub fn capacity(&self) -> usize {
        let unit = self.flash.write_bytes();
        if !BLOCK.is_multiple_of(unit) || !self.flash.erase_bytes().is_multiple_of(unit) {
            return 0;
        }
        self.slot_bytes().saturating_sub(self.seal_bytes())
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
                let offset = self.seal_bytes() + update.received - filled;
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
        let (stored, length) = (Seal::emit(self.lineage, generation, staged), staged.len());
        let mut update = self.update.take().ok_or(SlotError::OutOfOrder)?;
        self.block.0[..SEAL_BYTES].copy_from_slice(&stored);
        self.program(&mut update, 0, SEAL_BYTES)?;
        self.active = Some(Sealed { slot: self.spare(), seal: Seal { generation, length } });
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

    /// Writes the block's first `length` bytes at `offset` in the spare slot, and reads them back.
    fn program(
        &mut self,
        update: &mut Progress,
        offset: usize,
        length: usize,
    ) -> Result<(), SlotError> {
        let start = self.spare() * self.slot_bytes();
        let padded = length.next_multiple_of(self.flash.write_bytes());
        while update.erased < offset + padded {
            self.flash.erase(start + update.erased).map_err(|_| SlotError::Flash)?;
            update.erased += self.flash.erase_bytes();
        }
        self.block.0[length..padded].fill(0xFF);
        let (offset, block) = (start + offset, &self.block.0[..padded]);
        self.flash.write(offset, block).map_err(|_| SlotError::Flash)?;
        let written = self.flash.bytes().get(offset..offset + padded);
        if written == Some(block) { Ok(()) } else { Err(SlotError::Flash) }
    }

    fn generation(&self) -> u32 {
        self.active.map_or(0, |active| active.seal.generation)
    }

    fn spare(&self) -> usize {
        self.active.map_or(0, |active| 1 - active.slot)
    }

    fn slot_bytes(&self) -> usize {
        let page = self.flash.erase_bytes();
        (self.flash.bytes().len() / 2).checked_div(page).unwrap_or(0) * page
    }

    /// The seal is written on its own, so it shares no write unit with the contents.
    fn seal_bytes(&self) -> usize {
        SEAL_BYTES.max(self.flash.write_bytes())
    }

    fn contents(&self, slot: usize, length: usize) -> &[u8] {
        let start = slot * self.slot_bytes() + self.seal_bytes();
        self.flash.bytes().get(start..start + length).unwrap_or_default()
    }
}
