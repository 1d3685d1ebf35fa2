//! Lists folders, and finds the class of each file in them.

use std::path::{Path, PathBuf};

use rayon::prelude::*;

use super::names;
use super::samples::Part;
use crate::{Error, Result};

/// What a folder holds, in order, without what operating systems leave there.
pub(super) struct Listing {
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

/// A picture or a recording, and the class and split that its path gives.
pub(super) struct ClassFile {
    pub path: PathBuf,
    pub class: String,
    pub part: Option<Part>,
}

pub(super) fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Whether a file's name ends in one of `extensions`, in any case, gzipped or not.
pub(super) fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = name(path).to_lowercase();
    let split = name.trim_end_matches(".gz").rsplit_once('.');
    split.is_some_and(|(_, extension)| extensions.contains(&extension))
}

pub(super) fn list(folder: &Path) -> Result<Listing> {
    let paths = std::fs::read_dir(folder).and_then(|all| all.map(|one| Ok(one?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(Error::at(folder))?;
    paths.retain(|path| !name(path).starts_with(['.', '~']) && name(path) != "__MACOSX");
    paths.sort();
    let (folders, files) = paths.into_iter().partition(|path| path.is_dir());
    Ok(Listing { files, folders })
}

/// Every file under `root`, which holds a folder for each class, or `train` and `test` folders
/// that do. Where there are no such folders, `walk_01.csv` is of the class `walk`.
pub(super) fn class_files(root: &Path) -> Result<Vec<ClassFile>> {
    let listing = list(root)?;
    let part = |folder: &PathBuf| Part::named(&name(folder));
    if !listing.folders.iter().any(|folder| part(folder) == Some(Part::Train)) {
        return classes(listing, None);
    }
    let mut files = Vec::new();
    for folder in &listing.folders {
        // Beside folders that are not splits, `train` is a class, as among vehicles.
        let Some(part) = part(folder) else { return classes(list(root)?, None) };
        files.extend(classes(list(folder)?, Some(part))?);
    }
    Ok(files)
}

fn classes(listing: Listing, part: Option<Part>) -> Result<Vec<ClassFile>> {
    let mut files = Vec::new();
    for folder in &listing.folders {
        let class = name(folder).trim().to_owned();
        let paths = files_under(folder, 3)?.into_iter();
        files.extend(paths.map(|path| ClassFile { path, class: class.clone(), part }));
    }
    if files.is_empty() {
        files.extend(listing.files.into_iter().map(|path| {
            let name = name(&path);
            let stem = name.split('.').next().unwrap_or_default();
            let class = names::numbered(stem).0.trim_end_matches(['_', '-', ' ']);
            ClassFile { class: if class.is_empty() { stem } else { class }.into(), path, part }
        }));
    }
    Ok(files)
}

/// The depth is bounded, since links can make a folder hold itself.
fn files_under(folder: &Path, depth: usize) -> Result<Vec<PathBuf>> {
    let Listing { mut files, folders } = list(folder)?;
    for folder in folders.iter().filter(|_| depth > 1) {
        files.extend(files_under(folder, depth - 1)?);
    }
    Ok(files)
}

/// Reads files on every core. An error is the first faulty file's, whichever thread met it.
pub(super) fn read_each<T: Send>(
    files: &[ClassFile],
    read: impl Fn(&ClassFile) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    files.par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
