//! Fuzz targets: one for each parser that motenet has of its own.
//!
//! `tests/fuzz` drives them with libFuzzer, and `tests/damage.rs` with seeded mutations.

mod checkpoint;
mod data;
mod memory;
mod model;
pub mod serial;

use std::path::PathBuf;

use fastrand::Rng;
pub use memory::{Watched, allocations};
pub use model::{is_quick, mended_model};

/// A parser, with whatever uses its result.
pub struct Target {
    /// What `tests/fuzz` calls it.
    pub name: &'static str,
    /// Good inputs to start from.
    pub seeds: fn() -> Vec<Vec<u8>>,
    accepts: fn(&[u8]) -> bool,
}

pub const TARGETS: [Target; 7] = [
    model::MOTE,
    model::TFLITE,
    data::IDX,
    data::TABLE,
    data::RECIPE,
    checkpoint::CHECKPOINT,
    serial::SERIAL,
];

impl Target {
    pub fn named(name: &str) -> &'static Self {
        let target = TARGETS.iter().find(|target| target.name == name);
        target.unwrap_or_else(|| panic!("the targets are {:?}", TARGETS.map(|target| target.name)))
    }

    /// `count` damaged copies of the seeds, the same every time.
    pub fn mutations(&self, count: usize) -> impl Iterator<Item = Vec<u8>> {
        (self.seeds)().into_iter().cycle().zip(0..count as u64).map(|(mut input, number)| {
            mutate(&mut Rng::with_seed(number), &mut input);
            input
        })
    }

    /// Whether the input was accepted.
    ///
    /// # Panics
    /// On any fault that the input finds. Under [`Watched`], a huge allocation is one.
    pub fn accepts(&self, input: &[u8]) -> bool {
        memory::without_huge_allocations(|| (self.accepts)(input))
    }
}

/// Changes a few of the bytes, mostly to values that sizes and indices find awkward.
fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        // Headers come first.
        let end = if rng.bool() { bytes.len() } else { bytes.len().min(256) };
        let at = rng.usize(..end);
        match (rng.u8(..20), bytes[at & !3..].first_chunk_mut()) {
            (0, _) => return bytes.truncate(at),
            (1..4, Some(word)) => {
                *word = rng.choice([0, -1, -2, 70_000, i32::MAX, i32::MIN]).unwrap().to_le_bytes();
            }
            (4..8, Some(word)) => word[0] = rng.u8(..40),
            (8..12, _) => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
            (12..16, _) => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = rng.u8(..),
        }
    }
}

/// A path of this thread's own, in a folder that ends with the thread.
fn scratch(name: &str) -> PathBuf {
    thread_local! {
        static FOLDER: tempfile::TempDir = tempfile::tempdir().unwrap();
    }
    FOLDER.with(|folder| folder.path().join(name))
}

/// Writes a [`scratch`] file.
fn file(name: &str, bytes: &[u8]) -> PathBuf {
    let path = scratch(name);
    // Some file systems wait for the disk when a file is overwritten.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Makes the last four bytes the CRC-32 of the rest, so that the checks behind it are reached.
pub fn with_mended_crc(mut bytes: Vec<u8>) -> Vec<u8> {
    if let Some((contents, crc)) = bytes.split_last_chunk_mut() {
        *crc = motenet_core::file::CRC.checksum(contents).to_le_bytes();
    }
    bytes
}
