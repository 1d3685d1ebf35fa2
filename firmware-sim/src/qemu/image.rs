//! What a linked firmware holds.

use std::ops::Range;
use std::path::Path;

use object::{Object, ObjectSection, ObjectSymbol};

use crate::{Error, Result};

/// An ELF file that was linked with the script in `firmware/runtime`.
pub struct Image {
    /// Code, constants and the initial values of statics.
    pub flash_bytes: usize,
    pub static_bytes: usize,
    pub code_start: u32,
    pub code: Vec<u8>,
    /// Each symbol's name and addresses, lowest first.
    pub symbols: Vec<(String, Range<u32>)>,
}

impl Image {
    pub fn open(path: &Path) -> Result<Self> {
        let bytes = std::fs::read(path).map_err(Error::at(path))?;
        let elf = object::File::parse(bytes.as_slice())?;
        let text = elf.section_by_name(".text").ok_or(Error::new("the firmware has no code"))?;
        let mut symbols = Vec::new();
        for symbol in elf.symbols() {
            // The lowest bit of a Thumb function's address is not part of it.
            let thumb = symbol.kind() == object::SymbolKind::Text;
            let start = symbol.address() as u32 & !u32::from(thumb);
            symbols.push((symbol.name()?.to_owned(), start..start + symbol.size() as u32));
        }
        symbols.sort_by_key(|(_, range)| range.start);
        let code_start = text.address() as u32;
        let code = text.data()?.to_vec();
        let image = Self { flash_bytes: 0, static_bytes: 0, code_start, code, symbols };
        let address = |name| image.symbol(name).map(|range| range.start as usize);
        let flash_bytes = address("_free_flash")? - code_start as usize;
        Ok(Self { flash_bytes, static_bytes: address("_free_ram")? - address("_data")?, ..image })
    }

    pub fn symbol(&self, name: &str) -> Result<Range<u32>> {
        let found = self.symbols.iter().find(|(symbol, _)| symbol == name);
        let missing = || Error::new(format!("the firmware has no symbol {name}"));
        Ok(found.ok_or_else(missing)?.1.clone())
    }

    /// The address, and the function that holds it.
    pub(super) fn describe(&self, address: u32) -> String {
        match self.symbols.iter().find(|(_, range)| range.contains(&address)) {
            Some((name, _)) => format!("{address:#x}, in {name}"),
            None => format!("{address:#x}"),
        }
    }
}
