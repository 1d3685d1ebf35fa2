//! Files that a release wrote still open, and give what they gave then. See `tests/stored`.

mod device;
mod make;

use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Once;

use motenet::network::ModelFile;
use motenet::recipe::Recipe;
use motenet::train::{self, Progress};
use motenet_core::plan::Kernels;
use serde_json::Value;

use crate::support::{Finished, Folder, number};

const STORED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored");
/// The step at which the checkpoint was saved.
const HALF_WAY: usize = 50;

/// A copy of each release's files.
fn releases() -> Vec<Folder> {
    static MADE: Once = Once::new();
    if std::env::var_os("MOTENET_STORE").is_some() {
        MADE.call_once(|| make::all(&Path::new(STORED).join("unreleased")));
    }
    let entries = std::fs::read_dir(STORED).unwrap().map(|entry| entry.unwrap().path());
    let releases: Vec<_> = entries.filter(|path| path.is_dir()).map(Folder::copy_of).collect();
    assert!(!releases.is_empty());
    releases
}

/// The names of the files with this extension, without it.
fn names(folder: &Folder, extension: &str) -> Vec<String> {
    let files = std::fs::read_dir(folder.path("")).unwrap().map(|entry| entry.unwrap().file_name());
    let stem = |name: std::ffi::OsString| Some(name.to_str()?.strip_suffix(extension)?.to_owned());
    let mut names: Vec<_> = files.filter_map(stem).collect();
    names.sort();
    names
}

fn recipe(folder: &Folder, name: &str) -> Recipe {
    Recipe::load(folder.path(format!("{name}.toml")).to_str().unwrap()).unwrap()
}

fn stored_answers(folder: &Folder) -> Value {
    serde_json::from_slice(&folder.read("answers.json")).unwrap()
}

/// The label or the quantities that a recipe's model gives for each sample of its data.
fn answers(folder: &Folder, name: &str) -> Value {
    let mut predict = folder.command(&format!("predict {name}.mote --json"));
    let results = Finished::of(predict.arg(recipe(folder, name).data.path)).exits(0).json();
    let answer = |one: &Value| one.get("label").unwrap_or(&one["values"]).clone();
    results["predictions"].as_array().unwrap().iter().map(answer).collect()
}

/// Trains `f32.toml` on the scalar path, which every CPU has, and gives the weights.
fn train(
    folder: &Folder,
    resume: bool,
    observer: impl FnMut(&Progress) -> ControlFlow<()> + Send,
) -> Vec<f32> {
    let mut recipe = recipe(folder, "f32");
    let data = recipe.load_data().unwrap().dataset;
    let checkpoint = Some(folder.path("checkpoint"));
    let options =
        train::Options { threads: 1, lanes: Some(1), checkpoint, resume, ..Default::default() };
    let graph = recipe.graph_for(&data).unwrap();
    let trained = train::train(graph.model(), &data, &recipe.train, &options, observer);
    trained.unwrap().network.layers.into_iter().flatten().flat_map(|one| one.weights).collect()
}

#[test]
fn models_give_their_output_bytes_and_use_every_kernel() {
    let mut unused = Kernels::ALL;
    for folder in releases() {
        for name in names(&folder, ".mote") {
            folder.json(&format!("predict {name}.mote {name}.inputs.npy --raw --out now.npy"));
            let stored = folder.read(&format!("{name}.outputs.npy"));
            assert_eq!(folder.read("now.npy"), stored, "{name}");
            unused = unused.without(folder.model(&name).mote().plan().kernels);
        }
    }
    assert_eq!(Vec::from_iter(unused.iter()), [], "store a model that uses these");
}

#[test]
fn models_keep_their_columns_scaling_and_labels() {
    for folder in releases() {
        for name in names(&folder, ".toml") {
            assert_eq!(answers(&folder, &name), stored_answers(&folder)[&name], "{name}");
        }
    }
}

#[test]
fn models_keep_their_treatments_and_conventions() {
    let stored = releases().into_iter().filter(|folder| folder.path("sections.mote").exists());
    let interfaces = Vec::from_iter(stored.map(|folder| folder.model("sections").interface()));
    assert!(!interfaces.is_empty());
    interfaces.iter().for_each(|stored| assert_eq!(*stored, crate::export::sensors::interface()));
}

#[test]
fn recipes_train_the_same_networks() {
    let layers = |file: ModelFile| -> Vec<_> {
        file.mote().steps().map(|step| (step.name(), step.needs().format, step.macs())).collect()
    };
    for folder in releases() {
        for name in names(&folder, ".toml") {
            let results = folder.json(&format!("train {name}.toml --out now --threads 1"));
            let score = results.get("test_accuracy").unwrap_or(&results["test_r2"]);
            assert!(number(score) > 0.8, "{name}: {results}");
            assert_eq!(layers(folder.model("now/model")), layers(folder.model(&name)));
        }
    }
}

#[test]
fn a_checkpoint_carries_on_to_the_same_weights() {
    for folder in releases() {
        let mut first = None;
        let weights = train(&folder, true, |progress| {
            first.get_or_insert(progress.step);
            ControlFlow::Continue(())
        });
        assert_eq!(first, Some(HALF_WAY + 1));
        let stored: Vec<f32> =
            serde_json::from_value(stored_answers(&folder)["checkpoint"].take()).unwrap();
        assert_eq!(weights.len(), stored.len());
        // Another release may add in another order.
        assert!(weights.iter().zip(stored).all(|(now, then)| (now - then).abs() < 0.01));
    }
}
