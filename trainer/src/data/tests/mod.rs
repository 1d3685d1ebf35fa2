//! Loads small files of each form, and checks the values that come out.

mod arrays;
mod columns;
mod folders;
mod logs;
mod pictures;
mod recordings;
mod scaling;
mod shapes;
mod splits;
mod tables;

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;

use motenet_core::model::Shape;

use super::{Account, Dataset, Loaded, Samples, Schema, Targets, load};
use crate::network::Interface;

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

fn table(text: impl AsRef<[u8]>) -> crate::Result<Loaded> {
    load(&Schema::new(Scratch::new().write("table.csv", text)), 1)
}

fn generated(header: &str, count: usize, row: impl FnMut(usize) -> String) -> String {
    (0..count).map(row).fold(format!("{header}\n"), |text, row| text + &row + "\n")
}

/// A seeded number from -1 to 1, with three decimals.
fn noise(row: usize, column: usize) -> f32 {
    let mut random = fastrand::Rng::with_seed((row * 1009 + column) as u64).fork();
    random.i32(-1000..=1000) as f32 / 1000.0
}

fn load_for(path: &Path, interface: &Interface, input: Shape) -> crate::Result<Samples> {
    super::load_for(path, interface, input).map(|matched| matched.samples)
}

#[track_caller]
fn assert_told(account: &Account, words: &str) {
    let all = Vec::from_iter(account.notes().chain(account.warnings()));
    assert!(all.iter().any(|text| text.contains(words)), "`{words}` is not in: {all:#?}");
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
