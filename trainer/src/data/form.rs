//! Tells which form the data at a path is in. A file goes by its first bytes, not by its name.

use std::path::{Path, PathBuf};

use super::array::sets::{self, Set};
use super::folders::{self, ClassFile, Listing, has_extension};
use super::samples::Part;
use super::{pictures, stream, table};
use crate::{Error, Result};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Content {
    Sheet,
    Array,
    Archive,
    Picture,
}

impl Content {
    pub fn of(path: &Path) -> Result<Self> {
        let magic = stream::magic(path)?;
        let is_utf16 = magic.starts_with(&[0xFF, 0xFE]) || magic.starts_with(&[0xFE, 0xFF]);
        let is_binary = !is_utf16 && magic.iter().any(|byte| matches!(byte, 0..=8 | 14..=26));
        match () {
            _ if sets::is_array(&magic) => Ok(Self::Array),
            _ if magic.starts_with(b"PK\x03\x04") => Ok(Self::Archive),
            _ if pictures::is_picture(&magic) => Ok(Self::Picture),
            _ if is_binary || has_extension(path, &pictures::EXTENSIONS) => {
                Err(Error::in_file(path, "its format is unknown")
                    .fix("save it as CSV, PNG, JPEG, IDX, .npy or .npz"))
            }
            _ => Ok(Self::Sheet),
        }
    }
}

pub(super) enum Form {
    Sheet(PathBuf),
    Arrays(Set),
    Pictures(Vec<ClassFile>),
    Recordings(Vec<ClassFile>),
}

impl Form {
    pub fn of(path: &Path) -> Result<Self> {
        if !path.exists() {
            return Err(Error::in_file(path, "there is no such file or folder")
                .fix("give the path of your data, or `mnist` for the bundled set"));
        }
        if path.is_dir() {
            return Self::of_folder(path);
        }
        match Content::of(path)? {
            Content::Sheet => Ok(Self::Sheet(path.into())),
            Content::Array => Set::around(path).map(Self::Arrays),
            Content::Archive => Set::in_archive(path).map(Self::Arrays),
            Content::Picture => Err(Error::in_file(path, "one picture is not a data set")
                .fix("give a folder that holds a folder of pictures for each class")),
        }
    }

    fn of_folder(path: &Path) -> Result<Self> {
        let Listing { files, folders } = folders::list(path)?;
        let is_array = |file: &PathBuf| Content::of(file).is_ok_and(|is| is == Content::Array);
        if files.iter().any(is_array) {
            match Set::in_folder(path, &files) {
                Err(_) if !folders.is_empty() => {}
                set => return set.map(Self::Arrays),
            }
        }
        let (pictures, mut tables): (Vec<_>, Vec<_>) = (folders::class_files(path)?.into_iter())
            .partition(|file| has_extension(&file.path, &pictures::EXTENSIONS));
        // Beside CSV files, a text file is somebody's notes.
        let is_surely_table = |file: &ClassFile| has_extension(&file.path, &["csv", "tsv"]);
        let any_sure = tables.iter().any(is_surely_table);
        tables.retain(|file| {
            is_surely_table(file) || !any_sure && has_extension(&file.path, &table::EXTENSIONS)
        });
        let is_split = |file: &ClassFile| Part::named(&file.class).is_some();
        match &tables[..] {
            _ if pictures.len() >= tables.len().max(1) => Ok(Self::Pictures(pictures)),
            [] => Err(Error::in_file(path, "it holds no data").fix(
                "give a CSV file, a folder of IDX or .npy files, or a folder that holds a folder \
                 of pictures or CSV recordings for each class",
            )),
            [only] if only.path.parent() == Some(path) => Ok(Self::Sheet(only.path.clone())),
            all if all.iter().all(is_split) => Err(Error::in_file(path, "it holds several tables")
                .fix("give the training table's path, and the test table to `motenet eval`")),
            _ => Ok(Self::Recordings(tables)),
        }
    }
}
