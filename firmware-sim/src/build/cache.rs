//! The folder where builds are kept. Everything in it is named by its content, so that different
//! versions of motenet can share it, and it can be deleted at any time.
//!
//! ```text
//! core-HASH/    a copy of the core
//! crate/        the crate being built
//! target/       cargo's, holding each core and its dependencies, compiled once for each target
//! built/HASH    finished firmware and libraries
//! ```

use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::Tree;
use crate::{Error, Result};

const KEPT_FOR: Duration = Duration::from_secs(30 * 24 * 60 * 60);

/// `$MOTENET_CACHE`, or `motenet` in the user's cache folder.
pub(super) fn folder() -> Result<PathBuf> {
    let chosen = std::env::var_os("MOTENET_CACHE").filter(|folder| !folder.is_empty());
    let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("motenet")));
    let folder = folder.ok_or_else(|| unusable(Error::new("there is no cache folder")))?;
    let built = folder.join("built");
    let created = fs::create_dir_all(&built).and_then(|()| std::path::absolute(&folder));
    created.map_err(Error::at(&folder)).map_err(unusable)
}

fn unusable(error: Error) -> Error {
    error.fix("set MOTENET_CACHE to a folder that firmware can be built in")
}

/// Waits until no other build is running, in any process. Dropping the file unlocks it.
pub(super) fn lock(cache: &Path) -> Result<File> {
    let path = cache.join("lock");
    let lock = File::create(&path).and_then(|file| file.lock().map(|()| file));
    lock.map_err(Error::at(&path)).map_err(unusable)
}

pub(super) fn hash(content: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    content.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// Replaces a folder's content with these files.
pub(super) fn unpack(files: &Tree, folder: &Path) -> Result<()> {
    let _ = fs::remove_dir_all(folder);
    files.iter().try_for_each(|(name, bytes)| {
        let path = folder.join(name);
        let created = path.parent().map_or(Ok(()), fs::create_dir_all);
        created.and_then(|()| fs::write(&path, bytes)).map_err(Error::at(&path))
    })
}

/// Removes old builds, and cargo's files for one crate, which is never built twice.
pub(super) fn tidy(cache: &Path, outputs: &Path, crate_name: &str) {
    let entries = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten();
    let left = ["", "deps", ".fingerprint"].iter().flat_map(|name| entries(outputs.join(name)));
    let left = left.filter(|entry| entry.file_name().to_string_lossy().contains(crate_name));
    let old = entries(cache.join("built")).filter(|entry| {
        let built = entry.metadata().and_then(|metadata| metadata.modified());
        built.is_ok_and(|built| built.elapsed().is_ok_and(|age| age > KEPT_FOR))
    });
    for path in left.chain(old).map(|entry| entry.path()) {
        let _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
    }
}
