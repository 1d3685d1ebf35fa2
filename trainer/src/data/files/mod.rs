//! Finds the files at a path, and tells what each holds.

pub mod content;
pub mod pattern;
pub mod stream;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::{Error, Result};

const MAX_DEPTH: usize = 32;

pub fn name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into()
}

/// Whether a file's name ends in one of `extensions`, in any case, gzipped or not.
pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    let name = name(path).to_lowercase();
    let split = name.trim_end_matches(".gz").rsplit_once('.');
    split.is_some_and(|(_, extension)| extensions.contains(&extension))
}

/// A folder's files and its folders, in order, without what operating systems leave there.
pub fn list(folder: &Path) -> Result<(Vec<PathBuf>, Vec<PathBuf>)> {
    let paths = std::fs::read_dir(folder).and_then(|all| all.map(|one| Ok(one?.path())).collect());
    let mut paths: Vec<PathBuf> = paths.map_err(Error::at(folder))?;
    paths.retain(|path| {
        let name = name(path);
        !name.starts_with(['.', '~']) && !["__MACOSX", "Thumbs.db", "desktop.ini"].contains(&&*name)
    });
    paths.sort();
    Ok(paths.into_iter().partition(|path| !path.is_dir()))
}

/// Every file under a folder, but for those that a run wrote.
pub fn walk(root: &Path) -> Result<Vec<PathBuf>> {
    let (mut all, mut seen) = (Vec::new(), HashSet::new());
    let mut pending = vec![(root.to_owned(), 0)];
    while let Some((folder, depth)) = pending.pop() {
        // Links can make a folder hold itself.
        let is_new = seen.insert(folder.canonicalize().map_err(Error::at(&folder))?);
        if !is_new || depth > 0 && folder.join("model.mote").exists() {
            continue;
        }
        if depth > MAX_DEPTH {
            return Err(Error::in_file(root, format!("its folders nest over {MAX_DEPTH} deep")));
        }
        let (files, folders) = list(&folder)?;
        all.extend(files);
        pending.extend(folders.into_iter().rev().map(|folder| (folder, depth + 1)));
    }
    Ok(all)
}

/// Reads files on every core. An error is the first faulty file's, whichever thread met it.
pub fn read_each<F: Sync, T: Send>(
    files: &[F],
    read: impl Fn(&F) -> Result<T> + Sync + Send,
) -> Result<Vec<T>> {
    files.par_iter().map(read).collect::<Vec<_>>().into_iter().collect()
}
