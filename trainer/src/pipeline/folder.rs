//! A run's output folder. Its files are replaced together, and the set before them is kept.
//!
//! | Stage | The folder holds | If the process dies here |
//! |---|---|---|
//! | write | `.staging/`: the new files, and copies of the current ones | it is discarded |
//! | commit | `.staging/` renamed to `.ready/` | the next run finishes the moves |
//! | move | each file of `.ready/` renamed into place | the same |

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use crate::{Error, Result, files};

/// The model to put on a chip.
pub const MODEL: &str = "model.mote";
/// The same model before quantising.
pub const FLOAT_MODEL: &str = "float.mote";
pub const REPORT: &str = "report.html";
/// Which samples they have seen.
pub const SEEN: &str = ".seen";

const OUTPUTS: [&str; 4] = [SEEN, REPORT, FLOAT_MODEL, MODEL];
const PREVIOUS: &str = "previous";
const STAGING: &str = ".staging";
const READY: &str = ".ready";

/// An output folder that no other run is using.
pub struct Folder {
    path: PathBuf,
    /// The system releases it however the process ends.
    _lock: File,
}

impl Folder {
    /// Creates and locks the folder, and finishes any replacement that a dying run had committed.
    pub fn claim(path: &Path) -> Result<Self> {
        let lock = fs::create_dir_all(path).and_then(|()| File::create(path.join(".lock")));
        let lock = lock.map_err(unwritable(path))?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => Error::in_file(path, "another run is using this folder")
                .fix("wait for it to end, or choose another folder with --out"),
            TryLockError::Error(error) => unwritable(path)(error),
        })?;
        let folder = Self { path: path.to_owned(), _lock: lock };
        folder.settle().map_err(unwritable(path))?;
        Ok(folder)
    }

    pub fn checkpoint(&self) -> PathBuf {
        self.path.join("checkpoint")
    }

    /// Renames an earlier run's checkpoint, so that a fresh start does not overwrite it.
    pub fn set_checkpoint_aside(&self) -> Result<PathBuf> {
        let aside = self.path.join("checkpoint.old");
        fs::rename(self.checkpoint(), &aside).map_err(unwritable(&self.path))?;
        Ok(aside)
    }

    /// Replaces the whole set of outputs with these, moves the old set to `previous/`, and removes
    /// the checkpoint, whose work they now hold.
    pub fn replace(&self, outputs: &[(&str, &[u8])]) -> Result<()> {
        let commit = || fs::rename(self.path.join(STAGING), self.path.join(READY));
        let committed = self.stage(outputs).and_then(|()| commit().map_err(unwritable(&self.path)));
        let settled = self.settle().map_err(unwritable(&self.path));
        committed.and(settled)?;
        unless_missing(fs::remove_file(self.checkpoint())).map_err(unwritable(&self.path))
    }

    /// An empty staged file stands for one that the set does not have.
    fn stage(&self, outputs: &[(&str, &[u8])]) -> Result<()> {
        let staging = self.path.join(STAGING);
        let has_outputs = OUTPUTS.iter().any(|name| self.path.join(name).exists());
        for name in OUTPUTS {
            let new = outputs.iter().find(|(given, _)| *given == name);
            files::write(&staging.join(name), new.map_or(&[], |(_, bytes)| bytes))?;
            if has_outputs {
                let current = self.path.join(name);
                let old = if current.exists() { files::read(&current)? } else { Vec::new() };
                files::write(&staging.join(PREVIOUS).join(name), &old)?;
            }
        }
        // Anything in the way must fail now, while nothing has been replaced.
        let previous = self.path.join(PREVIOUS);
        if has_outputs {
            fs::create_dir_all(&previous).map_err(unwritable(&previous))?;
        }
        Ok(())
    }

    /// Moves committed files into place, and discards uncommitted ones. Safe to repeat.
    fn settle(&self) -> io::Result<()> {
        let ready = self.path.join(READY);
        // Freeing a replaced file takes milliseconds. Held open, they are freed after the last
        // rename, and the time in which the set is mixed is some microseconds. Not on Windows,
        // where only some file systems can replace an open file.
        let _replaced = cfg!(unix).then(|| OUTPUTS.map(|name| File::open(self.path.join(name))));
        let kept = OUTPUTS.map(|name| Path::new(PREVIOUS).join(name));
        for name in kept.into_iter().chain(OUTPUTS.map(PathBuf::from)) {
            let staged = ready.join(&name);
            unless_missing(fs::metadata(&staged).and_then(|file| match file.len() {
                0 => fs::remove_file(self.path.join(name)),
                _ => fs::rename(&staged, self.path.join(name)),
            }))?;
        }
        unless_missing(fs::remove_dir_all(ready))?;
        unless_missing(fs::remove_dir_all(self.path.join(STAGING)))
    }
}

fn unless_missing(result: io::Result<()>) -> io::Result<()> {
    result.or_else(|error| if error.kind() == ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

fn unwritable(path: &Path) -> impl Fn(io::Error) -> Error {
    let fix = "choose another with --out, or make room if the disk is full";
    move |error| Error::in_file(path, format!("cannot write in this folder: {error}")).fix(fix)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn contents(folder: &Path) -> [Option<String>; 3] {
        [REPORT, FLOAT_MODEL, MODEL].map(|name| fs::read_to_string(folder.join(name)).ok())
    }

    fn set(report: Option<&str>, model: &str) -> [Option<String>; 3] {
        [report, Some(model), Some(model)].map(|text| text.map(str::to_owned))
    }

    #[test]
    fn a_death_at_any_stage_leaves_the_old_set_or_the_new() {
        // 0 dies before the commit; the others after it, with one file fewer than that moved.
        for stage in 0..=2 {
            let root = tempfile::tempdir().unwrap();
            let (path, ready) = (root.path(), root.path().join(READY));
            let folder = Folder::claim(path).unwrap();
            folder.replace(&[(REPORT, b"page"), (FLOAT_MODEL, b"old"), (MODEL, b"old")]).unwrap();
            folder.stage(&[(FLOAT_MODEL, b"new"), (MODEL, b"new")]).unwrap();
            if stage >= 1 {
                fs::rename(path.join(STAGING), &ready).unwrap();
            }
            if stage >= 2 {
                fs::rename(ready.join(FLOAT_MODEL), path.join(FLOAT_MODEL)).unwrap();
            }
            drop(folder);

            Folder::claim(path).unwrap();
            let old = set(Some("page"), "old");
            let expected = match stage {
                0 => [old, [None, None, None]],
                _ => [set(None, "new"), old],
            };
            assert_eq!([contents(path), contents(&path.join(PREVIOUS))], expected, "stage {stage}");
        }
    }
}
