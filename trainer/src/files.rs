//! Reads and writes whole files, with errors that name them.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use tempfile::{NamedTempFile, PersistError};

use crate::error::Kind;
use crate::{Error, Result};

/// Reads a file.
pub fn read(path: &Path) -> Result<Vec<u8>> {
    std::fs::read(path).map_err(|error| Error::in_file(path, error))
}

/// Reads a text file in UTF-8, or in the encoding that its byte-order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read(path)?;
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    std::io::read_to_string(decoder.strip_bom(true).build(bytes.as_slice()))
        .map_err(|error| Error::in_file(path, error).fix("save it as UTF-8 text"))
}

/// Refuses an `--out` that is one of the files being read.
pub fn check_apart<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(out) = out.canonicalize() else { return Ok(()) };
    match inputs.into_iter().find(|input| input.canonicalize().is_ok_and(|input| input == out)) {
        Some(input) => Err(Error::in_file(input, "--out would replace it, and it is an input")
            .fix("give --out another name")
            .kind(Kind::Usage)),
        None => Ok(()),
    }
}

/// Replaces a file in one step, creating its folder, so that a failure leaves the old one whole.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    place(path, bytes, NamedTempFile::persist)
}

/// As [`write()`], but fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    place(path, bytes, NamedTempFile::persist_noclobber)
}

fn place<'a>(
    path: &'a Path,
    bytes: &[u8],
    persist: fn(NamedTempFile, &'a Path) -> std::result::Result<File, PersistError>,
) -> Result<()> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    let replace = || -> std::io::Result<()> {
        std::fs::create_dir_all(folder)?;
        // Created as any other file is, since a temporary file's permissions would be private.
        let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
        file.write_all(bytes)?;
        file.as_file().sync_all()?;
        persist(file, path)?;
        Ok(())
    };
    replace().map_err(|error| Error::in_file(path, format!("cannot write it: {error}")))
}
