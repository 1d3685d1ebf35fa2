//! A static library for C, and its members. A linker takes only those whose symbols a firmware uses.

use std::io::Cursor;

use ar_archive_writer::{ArchiveKind, DEFAULT_OBJECT_READER, NewArchiveMember};
use object::build::elf::Builder;
use object::write::{self, Comdat, Symbol, SymbolSection};
use object::{BinaryFormat, ComdatKind, Object, SectionKind, SymbolKind, SymbolScope, elf};

use super::Target;
use crate::{Error, Result};

/// The archive of these objects, by their file names.
pub fn pack(target: Target, members: &[(String, Vec<u8>)]) -> Result<Vec<u8>> {
    let is_darwin = target == Target::Host && cfg!(target_vendor = "apple");
    let kind = if is_darwin { ArchiveKind::Darwin } else { ArchiveKind::Gnu };
    let members = Vec::from_iter(members.iter().map(|(name, object)| {
        NewArchiveMember::new(object.as_slice(), &DEFAULT_OBJECT_READER, name.clone())
    }));
    let mut archive = Cursor::new(Vec::new());
    ar_archive_writer::write_archive_to_stream(&mut archive, &members, kind, false, None)
        .map_err(Error::new)?;
    Ok(archive.into_inner())
}

/// An ELF object with `suffix` after each name that it exports, and those names as they were.
pub fn renamed(object: &[u8], suffix: &str) -> Result<(Vec<u8>, Vec<String>)> {
    let mut object = Builder::read(object).map_err(Error::new)?;
    let mut names = Vec::new();
    for symbol in object.symbols.iter_mut().filter(|symbol| symbol.st_bind() != elf::STB_LOCAL) {
        names.push(symbol.name.to_string());
        symbol.name.to_mut().extend(suffix.bytes());
    }
    let mut bytes = Vec::new();
    object.write(&mut bytes).map_err(Error::new)?;
    Ok((bytes, names))
}

/// A symbol for an address, which brings other symbols into any firmware that uses it.
pub struct Claim<'a> {
    pub symbol: &'a str,
    pub address: u32,
    /// A firmware fails to link if two owners bring the same symbol.
    pub owner: &'a str,
    pub brings: &'a [String],
}

impl Claim<'_> {
    /// An object of no bytes, with the architecture and ABI of `like`.
    pub fn object(&self, like: &[u8]) -> Result<Vec<u8>> {
        let like = object::File::parse(like)?;
        let mut object =
            write::Object::new(BinaryFormat::Elf, like.architecture(), like.endianness());
        object.flags = like.flags();
        // Linkers let two absolute symbols share a name, so these lie in an empty section.
        let name = format!(".rodata.{}", self.owner);
        let empty = object.add_section(Vec::new(), name.into(), SectionKind::ReadOnlyData);
        let sh_flags = (elf::SHF_ALLOC | elf::SHF_GROUP).into();
        object.section_mut(empty).flags = object::SectionFlags::Elf { sh_flags };
        let mut define = |name: &str, scope, section, value: u32| {
            object.add_symbol(Symbol {
                name: name.into(),
                value: value.into(),
                size: 0,
                kind: SymbolKind::Data,
                scope,
                weak: false,
                section,
                flags: object::SymbolFlags::None,
            })
        };
        define(self.symbol, SymbolScope::Dynamic, SymbolSection::Absolute, self.address);
        for name in self.brings {
            define(name, SymbolScope::Dynamic, SymbolSection::Section(empty), 0);
        }
        // A linker keeps one group of each name, so an owner never clashes with itself.
        let symbol = define(self.owner, SymbolScope::Compilation, SymbolSection::Section(empty), 0);
        object.add_comdat(Comdat { kind: ComdatKind::Any, symbol, sections: vec![empty] });
        object.write().map_err(Error::new)
    }
}
