//! Tells what a file holds, by its first bytes, and what to do about a format that is not read.

use std::path::Path;

use super::{has_extension, name, stream};
use crate::{Error, Result};

pub const TABLES: [&str; 2] = ["csv", "tsv"];
/// These hold a table or somebody's notes.
pub const TEXTS: [&str; 7] = ["txt", "log", "dat", "data", "tab", "arff", "json"];
/// Those that cannot be read are refused, and not passed over.
pub const PICTURES: [&str; 14] = [
    "png", "jpg", "jpeg", "jfif", "bmp", "pgm", "ppm", "pbm", "pnm", "gif", "tif", "tiff", "webp",
    "heic",
];
pub const NPY_MAGIC: &[u8] = b"\x93NUMPY";

/// Formats that are not read: their extensions, what they are, and the way out.
const FOREIGN: [(&[&str], &str, &str); 7] = [
    (&["xlsx", "xls", "xlsm", "ods", "numbers"], "a spreadsheet", "save it as \"CSV UTF-8\""),
    (&["parquet", "feather", "pkl", "pickle"], "a data frame", "save it with pandas' `to_csv`"),
    (&["h5", "hdf5", "mat", "pt"], "a store of arrays", "save x and y with `numpy.savez`"),
    (&["zip", "tar", "tgz", "7z", "rar", "xz", "bz2", "zst"], "an archive", "unpack it first"),
    (&["cbor"], "CBOR", "export it from Edge Impulse as JSON or CSV"),
    (&["wav", "mp3", "flac", "ogg", "m4a"], "sound", "save its samples as CSV, one to a row"),
    (&["db", "sqlite"], "a database", "export one table as CSV"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Content {
    Sheet,
    Array,
    Archive,
    Picture,
}

impl Content {
    pub fn of(path: &Path) -> Result<Self> {
        let magic = stream::magic(path)?;
        let starts =
            |start: &[u8]| magic.trim_ascii_start().to_ascii_lowercase().starts_with(start);
        let is_utf16 = magic.starts_with(&[0xFF, 0xFE]) || magic.starts_with(&[0xFE, 0xFF]);
        let is_text = is_utf16 || !magic.iter().any(|byte| matches!(byte, 0..=8 | 14..=26));
        let refuse = |cause: &str, fix| Err(Error::in_file(path, cause).fix(fix));
        match () {
            _ if magic.is_empty() => refuse("it is empty", "download or copy it again"),
            _ if starts(b"<!doctype") || starts(b"<html") || starts(b"<?xml") => {
                refuse("it is a web page, and not data", "download the file itself")
            }
            _ if starts(b"version https://") => {
                refuse("it is a Git LFS pointer, and not data", "fetch it with `git lfs pull`")
            }
            _ if magic.starts_with(NPY_MAGIC) || is_idx(&magic) => Ok(Self::Array),
            _ if let Some(error) = foreign(path) => Err(error),
            _ if magic.starts_with(b"PK\x03\x04") => Ok(Self::Archive),
            // Some formats' magic bytes are letters that a table's header may start with.
            _ if image::guess_format(&magic).is_ok() && !is_plain(&magic) => Ok(Self::Picture),
            _ if has_extension(path, &PICTURES) => Ok(Self::Picture),
            _ if is_text && !is_named_as_array(path) => Ok(Self::Sheet),
            _ if is_named_as_array(path) => {
                refuse("it is damaged: it does not start as an array", "download or save it again")
            }
            _ => refuse("its format is unknown", "save it as CSV, PNG, JPEG, IDX, .npy or .npz"),
        }
    }
}

fn is_plain(bytes: &[u8]) -> bool {
    bytes.iter().all(|byte| matches!(byte, b' '..=b'~' | b'\t'..=b'\r'))
}

pub fn is_idx(magic: &[u8]) -> bool {
    matches!(magic, [0, 0, 0x08 | 0x09 | 0x0B..=0x0E, 1..=4, ..])
}

pub fn is_named_as_array(path: &Path) -> bool {
    has_extension(path, &["npy"]) || name(path).trim_end_matches(".gz").ends_with("-ubyte")
}

/// The refusal for a file whose name is that of a data format which is not read.
pub fn foreign(path: &Path) -> Option<Error> {
    let (_, what, fix) = FOREIGN.iter().find(|(extensions, ..)| has_extension(path, extensions))?;
    let extension = name(path).trim_end_matches(".gz").rsplit('.').next()?.to_lowercase();
    let cause = format!("it is {what} (.{extension}), which motenet does not read");
    Some(Error::in_file(path, cause).fix(fix))
}
