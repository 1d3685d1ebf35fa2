//! Writes a release's stored files, from its recipes and the Keras fixtures.

use std::ops::ControlFlow;
use std::path::Path;

use motenet::data::npy;
use motenet::network::ModelFile;
use motenet_core::file::CRC;
use motenet_core::model::{Element, Shape};
use motenet_core::slots::Flash;
use motenet_core::wire::{CHUNK_BYTES, Framer, Offer, Request};

use super::{HALF_WAY, answers, device, names, train};
use crate::export::sensors;
use crate::support::Folder;

/// With the recipes, these use every kernel.
const IMPORTED: [&str; 7] = [
    "branches",
    "pools",
    "residual",
    "signal",
    "standardised",
    "float_sequence",
    "float_hard_swish",
];

pub fn all(release: &Path) {
    let folder = Folder::copy_of(release);
    let mut lines = Vec::new();
    for name in names(&folder, ".toml") {
        folder.json(&format!("train {name}.toml --out trained --threads 1"));
        folder.write(&format!("{name}.mote"), folder.read("trained/model.mote"));
        lines.push(format!("{name:?}: {}", answers(&folder, &name)));
    }
    let fixtures = Folder::copy_of(release.join("../../keras/fixtures"));
    for name in IMPORTED {
        fixtures.json(&format!("import {name}.tflite --out imported.mote"));
        folder.write(&format!("{name}.mote"), fixtures.read("imported.mote"));
    }
    let sensors = sensors::model(Shape::signal(2, 6), &sensors::interface());
    folder.write("sections.mote", sensors.bytes());
    for name in names(&folder, ".mote") {
        let file = folder.model(&name);
        let (input, path) = (file.mote().plan().input, folder.path(format!("{name}.inputs.npy")));
        npy::write(&path, &[3, input.shape.values()], input.element, &noise(&file, 3)).unwrap();
        let predict = format!("predict {name}.mote {name}.inputs.npy --raw");
        folder.json(&format!("{predict} --out {name}.outputs.npy"));
    }

    let weights = train(&folder, false, |_| ControlFlow::Continue(()));
    lines.push(format!("\"checkpoint\": {weights:?}"));
    folder.write("answers.json", format!("{{\n{}\n}}\n", lines.join(",\n")));
    train(&folder, false, |progress| match progress.step {
        HALF_WAY => ControlFlow::Break(()),
        _ => ControlFlow::Continue(()),
    });
    converse(&folder);

    std::fs::remove_dir_all(folder.path("trained")).unwrap();
    for name in names(&folder, "") {
        std::fs::write(release.join(&name), folder.read(&name)).unwrap();
    }
}

fn noise(file: &ModelFile, samples: usize) -> Vec<u8> {
    let (input, mut random) = (file.mote().plan().input, fastrand::Rng::with_seed(1));
    let values = 0..samples * input.shape.values();
    match input.element {
        Element::F32 => values.flat_map(|_| (2.0 * random.f32() - 1.0).to_le_bytes()).collect(),
        _ => values.map(|_| random.u8(..)).collect(),
    }
}

/// Three updates, each with its test sample, and some refusals.
fn converse(folder: &Folder) {
    device::start(folder, &[], |device| {
        let (mut text, mut sequence) = (String::new(), 120);
        let mut ask = |request: Request| {
            sequence += 1;
            let frame = Framer::default().emit(sequence, &request).unwrap().to_vec();
            let described = format!("{request:?}");
            let name = described.split([' ', '(']).next().unwrap();
            text += &format!("# {name}\n{}", device::exchange(device, &frame));
        };
        for file in ["table", "regression", "int4"].map(|name| folder.model(name)) {
            let input = noise(&file, 1);
            ask(Request::Hello);
            ask(Request::Begin(Offer::of(file.mote())));
            let offsets = (0..).step_by(CHUNK_BYTES);
            for (bytes, offset) in file.bytes().chunks(CHUNK_BYTES).zip(offsets) {
                ask(Request::Write { offset, bytes });
            }
            ask(Request::Check { signature: &[] });
            ask(Request::Input { offset: 0, bytes: &input });
            ask(Request::Run { input_checksum: CRC.checksum(&input) });
            ask(Request::Output { offset: 0 });
            ask(Request::Switch { output_checksum: CRC.checksum(&file.run(&input).outputs) });
        }
        ask(Request::Check { signature: &[] });
        ask(Request::Run { input_checksum: 0 });
        ask(Request::Begin(Offer { arena_bytes: 4096, ..Offer::of(folder.model("int8").mote()) }));
        ask(Request::Hello);
        folder.write("serial.txt", text);
        folder.write("slots.bin", device.flash().bytes());
    });
}
