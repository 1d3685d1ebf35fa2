//! What a linked firmware holds.

use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Error, Result};

/// An ELF file that was linked with the script in `firmware/runtime`.
#[derive(Clone, Debug)]
pub struct Image {
    /// Code, constants and the initial values of statics.
    pub flash_bytes: usize,
    /// Statics.
    pub static_bytes: usize,
    /// The address of `code`.
    pub code_start: u32,
    /// The instructions.
    pub code: Vec<u8>,
    /// Each symbol's name and addresses, lowest first.
    pub symbols: Vec<(String, Range<u32>)>,
}

impl Image {
    /// Reads one.
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::at(path))?;
        let elf = object::File::parse(bytes.as_slice())?;
        let text =
            elf.section_by_name(".text").ok_or_else(|| Error::new("the firmware has no code"))?;
        let mut symbols = Vec::new();
        for symbol in elf.symbols() {
            // The lowest bit of a Thumb function's address is not part of it.
            let thumb = symbol.kind() == object::SymbolKind::Text;
            let start = symbol.address() as u32 & !u32::from(thumb);
            symbols.push((symbol.name()?.to_owned(), start..start + symbol.size() as u32));
        }
        symbols.sort_by_key(|(_, range)| range.start);
        let (code_start, code) = (text.address() as u32, text.data()?.to_vec());
        let mut image = Self { flash_bytes: 0, static_bytes: 0, code_start, code, symbols };
        image.flash_bytes = (image.symbol("_free_flash")?.start - code_start) as usize;
        image.static_bytes =
            (image.symbol("_free_ram")?.start - image.symbol("_data")?.start) as usize;
        Ok(image)
    }

    /// The addresses of the symbol of this name.
    pub fn symbol(&self, name: &str) -> Result<Range<u32>> {
        let found = self.symbols.iter().find(|(symbol, _)| symbol == name);
        found
            .map(|(_, range)| range.clone())
            .ok_or_else(|| Error::new(format!("the firmware has no symbol {name}")))
    }

    /// The address, and the function that holds it.
    pub(super) fn describe(&self, address: u32) -> String {
        match self.symbols.iter().find(|(_, range)| range.contains(&address)) {
            Some((name, _)) => format!("{address:#x}, in {name}"),
            None => format!("{address:#x}"),
        }
    }
}
