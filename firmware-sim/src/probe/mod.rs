//! Writes a model's file into flash through a debug probe, and leaves the firmware alone.

mod tool;

use std::fs;
use std::ops::Range;

use motenet_core::file::{CRC, MAGIC, Prefix};

use crate::board::Flash;
use crate::{Board, Error, Result};
use tool::Tool;

/// How far below the sectors to look for the start of a larger model that ends in them.
const LOOK_BACK_BYTES: u32 = 256 << 10;

/// A board behind a debug probe.
pub struct Probe<'a> {
    tool: Tool<'a>,
    flash: &'a Flash,
}

impl<'a> Probe<'a> {
    /// `selector` picks one of several probes, as `VID:PID[:SERIAL]`.
    pub fn new(board: &'a Board, selector: Option<&'a str>) -> Result<Self> {
        let chip = board.probe_chip.as_deref().ok_or_else(|| {
            Error::new(format!("board {} does not say what probe-rs calls its chip", board.name))
                .fix("use --port, or a board file with a `probe_chip` from `probe-rs chip list`")
        })?;
        Ok(Self { tool: Tool { chip, probe: selector }, flash: &board.flash })
    }

    /// Fails if writing `model` at the start of these sectors would lose anything but a model.
    pub fn check_vacant(&self, sectors: Range<u32>, model: &[u8]) -> Result<()> {
        if !self.flash.mapped {
            return Err(Error::new("a probe cannot read this chip's flash, to see what is there")
                .fix("check your partition table, then use --force"));
        }
        let (start, mut contents) = (sectors.start, self.tool.read(sectors.clone())?);
        let erased = self.flash.erased;
        // Bytes that are blank, or about to be written again, are no loss.
        let first_lost = |contents: &[u8]| {
            let lost = |(index, &byte)| byte != erased && model.get(index) != Some(&byte);
            contents.iter().enumerate().position(lost).map(|index| start + index as u32)
        };
        self.blank_models(start, &mut contents)?;
        let first_sector = self.flash.covering(sectors).next().unwrap_or_default();
        if first_lost(&contents).is_some_and(|address| first_sector.contains(&address))
            && let Some(below) =
                self.flash.covering(start.saturating_sub(LOOK_BACK_BYTES)..start).next()
        {
            let mut wider = [self.tool.read(below.start..start)?, contents].concat();
            self.blank_models(below.start, &mut wider)?;
            contents = wider.split_off((start - below.start) as usize);
        }
        first_lost(&contents).map_or(Ok(()), |address| {
            Err(Error::new(format!("the flash at {address:#x} holds something other than a model"))
                .fix("choose another --address, or use --force to erase it"))
        })
    }

    /// Writes and verifies a model, and restarts the firmware.
    pub fn write(&self, address: u32, model: &[u8]) -> Result<()> {
        // A copy, so that the bytes written are the ones that were checked.
        let folder = crate::temporary_folder()?;
        let file = folder.path().join("model.bin");
        fs::write(&file, model).map_err(Error::at(&file))?;
        self.tool.download(&file, address)?;
        self.tool.reset()
    }

    /// Blanks each whole model in `contents`, which were read from `origin` on. Only those that
    /// start on a sector count, since one elsewhere is the firmware's built-in model.
    fn blank_models(&self, origin: u32, contents: &mut [u8]) -> Result<()> {
        let read_end = origin + contents.len() as u32;
        for sector in self.flash.covering(origin..read_end) {
            let known = &mut contents[(sector.start - origin) as usize..];
            let end = stated_bytes(known).and_then(|bytes| sector.start.checked_add(bytes));
            let Some(end) = end.filter(|&end| end <= self.flash.usable().end) else { continue };
            let length = known.len().min((end - sector.start) as usize);
            let mut file = known[..length].to_vec();
            if end > read_end {
                file.extend(self.tool.read(read_end..end)?);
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
