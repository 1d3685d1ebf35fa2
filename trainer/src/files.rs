//! Reads and writes whole files, with errors that name them.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::{Error, Failure, Result};

/// Room for a model with the most weights that there may be, as floats.
const MAX_FILE_BYTES: u64 = 320 << 20;
const MAX_TEXT_BYTES: u64 = 2 << 20;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    read_at_most(path, MAX_FILE_BYTES)
}

pub fn read_at_most(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || {
        let file = File::open(path)?;
        // A pipe or a device does not know its length.
        let length = file.metadata()?.len();
        if length <= limit {
            let mut bytes = Vec::new();
            bytes.try_reserve_exact(length as usize)?;
            if file.take(limit + 1).read_to_end(&mut bytes)? as u64 <= limit {
                return Ok(bytes);
            }
        }
        Err(io::Error::other(format!("it is larger than the limit of {} MiB", limit >> 20)))
    };
    read().map_err(Error::at(path))
}

/// Reads a short text file in UTF-8, or in the encoding that its byte-order mark names.
pub fn read_text(path: &Path) -> Result<String> {
    let bytes = read_at_most(path, MAX_TEXT_BYTES)?;
    let mut decoder = encoding_rs_io::DecodeReaderBytesBuilder::new();
    io::read_to_string(decoder.strip_bom(true).build(bytes.as_slice()))
        .map_err(|error| Error::in_file(path, error).fix("save it as UTF-8 text"))
}

/// The folder that holds a file, which is `.` for a bare name.
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Refuses an `--out` that is one of the files being read.
pub fn check_apart<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(out) = out.canonicalize() else { return Ok(()) };
    let is_out = |input: &&PathBuf| input.canonicalize().is_ok_and(|input| input == out);
    let Some(input) = inputs.into_iter().find(is_out) else { return Ok(()) };
    let error = Error::in_file(input, "--out would replace it, and it is an input");
    Err(error.fix("give --out another name").kind(Failure::Usage))
}

/// Replaces a file in one step, creating its folder, so that a failure leaves the old one whole.
///
/// A link, a pipe or a device stays what it is, and the bytes go through it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let replace = |path: &Path| Ok(beside(path, bytes)?.persist(path).map(drop)?);
    let written = match path.metadata() {
        Ok(old) if !old.is_file() => std::fs::write(path, bytes),
        Ok(_) => path.canonicalize().and_then(|file| replace(&file)),
        Err(_) => replace(path),
    };
    written.map_err(|error| unwritable(path, error))
}

/// As [`write()`], but fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    let created = beside(path, bytes).and_then(|file| Ok(file.persist_noclobber(path)?));
    created.map(drop).map_err(|error| unwritable(path, error))
}

/// A whole temporary file in the folder of `path`.
fn beside(path: &Path, bytes: &[u8]) -> io::Result<NamedTempFile> {
    let folder = folder_of(path);
    std::fs::create_dir_all(folder)?;
    // Created as any other file is, since a temporary file's permissions would be private.
    let file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.as_file().write_all(bytes)?;
    file.as_file().sync_all()?;
    Ok(file)
}

fn unwritable(path: &Path, error: io::Error) -> Error {
    Error::in_file(path, format!("cannot write it: {error}"))
}
