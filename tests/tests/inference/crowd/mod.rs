//! Many models in one firmware and one start of QEMU, which take far longer than a model's runs.
//!
//! Each fixed model has its own constant plan and its own dispatch. They share the kernels' code.

use std::time::Duration;

use motenet::network::ModelFile;
use motenet_sim::Core;
use motenet_sim::build::{Crate, declaration};
use motenet_sim::qemu::Emulator;

/// A model, input tensors for it, and what to call it in a failure.
pub struct Job {
    pub name: String,
    pub model: ModelFile,
    pub inputs: Vec<u8>,
}

/// Each job's outputs from the loader.
pub fn loaded(jobs: &[Job], core: Core) -> Vec<Vec<u8>> {
    run(jobs, core, "", "|file, job| run(Mote::load(file).ok()?, job)")
}

/// Each job's outputs from fixed models of the first `shapes` jobs. Later jobs repeat those shapes.
pub fn fixed(jobs: &[Job], shapes: usize, core: Core) -> Vec<Vec<u8>> {
    let (mut types, mut runners) = (String::from("use motenet_core::Fixed;\n"), String::new());
    for (index, job) in jobs[..shapes].iter().enumerate() {
        types += &format!("mod net{index} {{ {} }}", declaration(job.model.mote()));
        runners += &format!("|file, job| run(net{index}::Net::load(file).ok()?, job),");
    }
    run(jobs, core, &types, &runners)
}

fn run(jobs: &[Job], core: Core, types: &str, runners: &str) -> Vec<Vec<u8>> {
    let (machine, folder) = (core.stand_in(), tempfile::tempdir().unwrap());
    let encoded = jobs.iter().flat_map(|Job { model, inputs, .. }| {
        let sizes = [model.bytes().len(), inputs.len()].map(|size| (size as u32).to_le_bytes());
        [sizes.as_flattened(), model.bytes(), inputs].concat()
    });
    std::fs::write(folder.path().join("jobs"), Vec::from_iter(encoded)).unwrap();
    let source = Crate::new("crowd.rs")
        .file("crowd.rs", include_str!("firmware.rs"))
        .file("runners.rs", format!("{types}static RUNNERS: &[Runner] = &[{runners}];"));
    let elf = source.firmware(machine).unwrap_or_else(|error| panic!("{error}"));
    let ended = Emulator::run(machine, &elf, folder.path(), Duration::from_secs(600));

    let outputs = std::fs::read(folder.path().join("outputs")).unwrap();
    let mut outputs = &outputs[..];
    let take = |Job { name, model, inputs }: &Job| {
        let plan = model.mote().plan();
        let taken = outputs.split_off(..inputs.len() / plan.input.bytes() * plan.output.bytes());
        let stopped = || panic!("{core} stopped at or just before {name}: {ended:?}");
        taken.map_or_else(stopped, <[u8]>::to_vec)
    };
    let outputs = jobs.iter().map(take).collect();
    ended.unwrap();
    outputs
}
