//! Writes a model's file into flash through a debug probe, and leaves the firmware alone.

mod tool;

use std::ops::Range;

use motenet_core::file::{CRC, MAGIC, Prefix};

use crate::board::Flash;
use crate::{Board, Error, Result};

/// How far below the sectors to look for the start of a larger model that ends in them.
const LOOK_BACK_BYTES: u32 = 256 << 10;

/// The route that needs no probe.
const MERGE: &str = "merge the weights into your firmware with `motenet export --format hex --into \
                     FIRMWARE.hex`, and upload that as usual";

pub struct Probe<'a> {
    chip: &'a str,
    selector: Option<&'a str>,
    flash: Flash,
}

impl<'a> Probe<'a> {
    /// `selector` picks one of several probes, as `VID:PID[:SERIAL]`.
    pub fn new(board: &'a Board, selector: Option<&'a str>) -> Result<Self> {
        let chip = board.probe_chip.as_deref().ok_or_else(|| {
            Error::new(format!("board {} does not say what probe-rs calls its chip", board.name))
                .fix(format!("{MERGE}; or use --port, or a board file with a `probe_chip`"))
        })?;
        // A user's board file need not say how much probe-rs erases on a chip that we know.
        let is_twin = |known: &Board| known.probe_chip == board.probe_chip;
        let known = Board::all().into_iter().find(is_twin).map(|twin| twin.flash.probe_erase_bytes);
        let probe_erase_bytes = board.flash.probe_erase_bytes.max(known.unwrap_or(0));
        Ok(Self { chip, selector, flash: Flash { probe_erase_bytes, ..board.flash.clone() } })
    }

    /// The block that probe-rs erases and writes back, if it is more than these sectors.
    pub fn rewrites(&self, sectors: Range<u32>) -> Option<Range<u32>> {
        Some(self.flash.probe_erases(sectors.clone())).filter(|erased| *erased != sectors)
    }

    /// Fails if writing `model` at the start of these sectors would lose anything but a model.
    pub fn check_vacant(&self, sectors: Range<u32>, model: &[u8]) -> Result<()> {
        if !self.flash.mapped {
            return Err(Error::new("a probe cannot read this chip's flash, to see what is there")
                .fix("check your partition table, then use --force"));
        }
        let start = sectors.start;
        let mut contents = self.read(sectors.clone())?;
        // Bytes that are blank, or about to be written again, are no loss.
        let first_lost = |contents: &[u8]| {
            let lost =
                |(index, &byte)| byte != self.flash.erased && model.get(index) != Some(&byte);
            contents.iter().enumerate().position(lost).map(|index| start + index as u32)
        };
        self.blank_models(start, &mut contents)?;
        let first_sector = self.flash.covering(sectors).next().unwrap_or_default();
        let look_back = start.saturating_sub(LOOK_BACK_BYTES)..start;
        if first_lost(&contents).is_some_and(|address| first_sector.contains(&address))
            && let Some(below) = self.flash.covering(look_back).next()
        {
            let mut wider = [self.read(below.start..start)?, contents].concat();
            self.blank_models(below.start, &mut wider)?;
            contents = wider.split_off((start - below.start) as usize);
        }
        let Some(address) = first_lost(&contents) else { return Ok(()) };
        Err(Error::new(format!("the flash at {address:#x} holds something other than a model"))
            .fix("choose another --address, or use --force to erase it"))
    }

    /// Blanks each whole model in `contents`, which were read from `origin` on. Only those that
    /// start on a sector count, since one elsewhere is the firmware's built-in model.
    fn blank_models(&self, origin: u32, contents: &mut [u8]) -> Result<()> {
        let read_end = origin + contents.len() as u32;
        for sector in self.flash.covering(origin..read_end) {
            let known = &mut contents[(sector.start - origin) as usize..];
            let end = stated_bytes(known).and_then(|bytes| sector.start.checked_add(bytes));
            let Some(end) = end.filter(|&end| end <= self.flash.writable().end) else { continue };
            let length = known.len().min((end - sector.start) as usize);
            let mut file = known[..length].to_vec();
            if end > read_end {
                file.extend(self.read(read_end..end)?);
            }
            let stored = file.split_last_chunk();
            if stored.is_some_and(|(body, &crc)| CRC.checksum(body) == u32::from_le_bytes(crc)) {
                known[..length].fill(self.flash.erased);
            }
        }
        Ok(())
    }
}

/// The size of the model file that `bytes` claim to start.
fn stated_bytes(bytes: &[u8]) -> Option<u32> {
    let prefix: Prefix = bytemuck::pod_read_unaligned(bytes.get(..size_of::<Prefix>())?);
    (prefix.magic == MAGIC && prefix.file_bytes.is_multiple_of(4)).then_some(prefix.file_bytes)
}
