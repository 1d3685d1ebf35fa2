//! Compiles a library for C: one object that imports no symbols, and exports only its own.
//!
//! Rust's archive carries `memcpy` and soft floats too. Left in, they would replace the C program's
//! own; left out, the C library's would run instead of the ones that were simulated. So the ones in
//! use are linked into the object, and made private to it.

use std::fs;
use std::path::{Path, PathBuf};

use object::build::elf::Builder;
use object::read::archive::ArchiveFile;
use object::{Object, ObjectSymbol, elf};

use super::{Crate, Target, Toolchain, toolchain};
use crate::{Error, Result};

/// Unwinding tables would make a C linker pull in its unwinder.
const SCRIPT: &str = "SECTIONS { /DISCARD/ : { *(.ARM.exidx* .ARM.extab* .eh_frame* .llvm* .debug* .comment .note*) } }";

impl Crate {
    /// Builds an object that exports the crate's `extern "C"` functions, and gives its file.
    pub fn object(self, target: Target) -> Result<PathBuf> {
        self.build(target, "[lib]\ncrate-type = ['staticlib']", |outputs, name| {
            let msvc = outputs.join(format!("{name}.lib"));
            let path = if msvc.exists() { msvc } else { outputs.join(format!("lib{name}.a")) };
            let archive = fs::read(&path).map_err(Error::at(&path))?;
            let own = own_object(&archive, name)?;
            if target == Target::Host { Ok(own.into()) } else { self_contained(&path, own) }
        })
    }
}

/// The object that link-time optimisation made of the crate and all that it depends on.
fn own_object<'a>(archive: &'a [u8], name: &str) -> Result<&'a [u8]> {
    let mut members = ArchiveFile::parse(archive)?.members().flatten();
    let own = members.find(|member| member.name().starts_with(name.as_bytes()));
    Ok(own.ok_or_else(|| Error::new("rustc's archive lacks the crate's object"))?.data(archive)?)
}

fn self_contained(archive: &Path, own: &[u8]) -> Result<Vec<u8>> {
    let own = object::File::parse(own)?;
    let exported = own.symbols().filter(|symbol| symbol.scope() == object::SymbolScope::Dynamic);
    // Assembly kernels are global too, under Rust's mangled names, which start with `_`.
    let exported = exported.filter_map(|symbol| symbol.name().ok());
    let exported: Vec<_> = exported.filter(|name| !name.starts_with('_')).collect();

    let [script, linked] = ["x", "o"].map(|extension| archive.with_extension(extension));
    fs::write(&script, SCRIPT).map_err(Error::at(&script))?;
    let mut linker = Toolchain::get()?.linker();
    linker.args(["--relocatable", "--gc-sections", "--force-group-allocation"]);
    linker.args(exported.iter().map(|name| format!("--undefined={name}")));
    toolchain::run(linker.arg("-T").arg(&script).arg(archive).arg("-o").arg(&linked))?;

    let linked = fs::read(&linked).map_err(Error::at(&linked))?;
    let mut object = Builder::read(linked.as_slice()).map_err(Error::new)?;
    for symbol in &mut object.symbols {
        if !exported.iter().any(|name| name.as_bytes() == symbol.name.as_slice()) {
            // What is still undefined was used only by code that the linker dropped.
            symbol.delete |= symbol.section.is_none();
            symbol.set_st_info(elf::STB_LOCAL, symbol.st_type());
        }
    }
    // With these, a linker refuses another float ABI, or extensions newer than itself. The header
    // checks the core instead.
    for section in &mut object.sections {
        section.delete |= matches!(&*section.name, b".ARM.attributes" | b".riscv.attributes");
    }
    let mut bytes = Vec::new();
    object.write(&mut bytes).map_err(Error::new)?;
    Ok(bytes)
}
