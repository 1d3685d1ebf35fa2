//! Loads small files of each form, and checks the values that come out.

mod arrays;
mod pictures;
mod recordings;
mod scaling;
mod tables;

use std::io::Write;
use std::path::PathBuf;

use flate2::Compression;
use flate2::write::GzEncoder;

use super::{Dataset, Loaded, Samples, Schema, Targets, load};

struct Scratch(tempfile::TempDir);

impl Scratch {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn path(&self) -> PathBuf {
        self.0.path().into()
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, bytes).unwrap();
        path
    }
}

fn loaded(path: PathBuf) -> Loaded {
    load(&Schema::new(path), 1).unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn assert_refused<T>(result: crate::Result<T>, words: &str) {
    let error = result.err().unwrap_or_else(|| panic!("no error, where `{words}` was expected"));
    assert!(error.to_string().contains(words), "`{words}` is not in: {error}");
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// Each sample's answer, as text, and its raw values.
fn rows(samples: &Samples, labels: &[String]) -> Vec<(String, Vec<f32>)> {
    let row = |index: usize| {
        let mut raw = vec![0.0; samples.shape.values()];
        samples.raw(index, &mut raw);
        match &samples.targets {
            Targets::Classes(classes) => (labels[classes[index] as usize].clone(), raw),
            Targets::Quantities(quantities) => (quantities[index].to_string(), raw),
        }
    };
    (0..samples.len()).map(row).collect()
}

/// The distinct rows of all three splits, in order of their values.
fn all_rows(data: &Dataset) -> Vec<(String, Vec<f32>)> {
    let splits = [&data.train, &data.validation, &data.test];
    let mut all = splits.map(|split| rows(split, &data.interface.labels)).concat();
    all.sort_by(|a, b| a.1.partial_cmp(&b.1).unwrap());
    all.dedup();
    all
}
