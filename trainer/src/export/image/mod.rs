//! Weights as the files that flashing tools and bootloaders take: alone, or merged into a firmware.

mod intel_hex;
mod uf2;

use std::ops::Range;
use std::path::Path;

use motenet_sim::Board;

use crate::{Error, Result};
use intel_hex::IntelHex;

/// A model, and where it should go.
pub struct Weights<'a> {
    pub model: &'a [u8],
    pub board: &'a Board,
    pub address: Option<u32>,
}

/// A file to flash.
pub struct Image {
    pub bytes: Vec<u8>,
    /// The lowest address that it holds.
    pub origin: u32,
    /// The flash that the model takes.
    pub place: Range<u32>,
    pub warnings: Vec<String>,
}

impl Weights<'_> {
    /// Raw bytes: the model, or else all from the start of a `firmware` to the model's end.
    pub fn bin(&self, firmware: Option<&Path>) -> Result<Image> {
        let (contents, image) = self.contents(firmware)?;
        let flash = &self.board.flash;
        let all = flash.start..flash.writable().end;
        if let Some((path, stray)) = firmware.zip(contents.first_outside(&all)) {
            let cause = format!("it has bytes at {stray:#x}, outside the flash that a bin holds");
            return Err(Error::in_file(path, cause).fix("use --format hex"));
        }
        Ok(Image { bytes: contents.flatten(flash.erased), ..image })
    }

    /// Intel HEX of the model, and of a `firmware`.
    pub fn hex(&self, firmware: Option<&Path>) -> Result<Image> {
        let (contents, image) = self.contents(firmware)?;
        Ok(Image { bytes: contents.emit().into_bytes(), ..image })
    }

    /// What a bin or a hex holds, and its image without the bytes.
    fn contents(&self, firmware: Option<&Path>) -> Result<(IntelHex, Image)> {
        let flash = &self.board.flash;
        let place = flash.place(self.model.len(), self.address)?;
        let mut warnings = Vec::from_iter(flash.warnings(&place));
        let mut contents = IntelHex::default();
        match firmware {
            Some(path) => contents = self.firmware(path, &place)?,
            None => warnings.extend(self.dangers(&place)),
        }
        contents.insert(place.start, self.model);
        let origin = contents.origin();
        Ok((contents, Image { bytes: Vec::new(), origin, place, warnings }))
    }

    /// Reads a firmware for this board that leaves the place free.
    fn firmware(&self, path: &Path, place: &Range<u32>) -> Result<IntelHex> {
        let Board { name, flash, .. } = self.board;
        let firmware = IntelHex::read(path)?;
        if firmware.first_inside(&(flash.start..flash.writable().end)).is_none() {
            let cause =
                format!("none of it lies in {name}'s flash, which is at {:#x}", flash.start);
            return Err(Error::in_file(path, cause).fix("check --board"));
        }
        let Some(taken) = firmware.first_inside(place) else { return Ok(firmware) };
        let span = format!("{:#x}..{:#x}", place.start, place.end);
        Err(Error::in_file(
            path,
            format!("it has bytes at {taken:#x}, in the weights' place {span}"),
        )
        .fix(
            "give --into a firmware without weights; if this is one, choose a free --address, \
                 for its library too",
        ))
    }

    /// The ways in which a file of the weights alone can cost a board its firmware.
    fn dangers(&self, place: &Range<u32>) -> impl Iterator<Item = String> {
        let wipe = self.board.wiped_by.as_ref().map(|loader| {
            format!(
                "this file holds no firmware, and {loader} may erase yours to write it; for that \
                 route, make one file of both with --into FIRMWARE.hex"
            )
        });
        let erased = self.board.flash.probe_erases(place.clone());
        let spill = (erased != *place).then(|| {
            format!(
                "probe-rs erases all of {:#x}..{:#x} to write this file; give it \
                 --restore-unwritten, or use `motenet flash`",
                erased.start, erased.end
            )
        });
        wipe.into_iter().chain(spill)
    }
}
