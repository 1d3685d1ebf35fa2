//! Checkpoints. A run that accepts one trains on from it to its end.

use std::ops::ControlFlow::{Break, Continue};
use std::path::PathBuf;
use std::sync::LazyLock;

use motenet::data::{Dataset, Samples};
use motenet::train::{Options, Progress, Settings, train};
use motenet_core::model::{Model, Shape, batch_norm, dense, relu};

use super::{Target, file, scratch, with_mended_crc};

const MODEL: Model = Model::new(Shape::vector(2), &[dense(3), batch_norm(), relu(), dense(2)]);
const STEPS: usize = 8;

static DATA: LazyLock<Dataset> = LazyLock::new(|| {
    let classes = Vec::from_iter((0..20u32).map(|index| index % 2));
    let samples = Samples::new(MODEL.input, Vec::from_iter(0..40u8), classes);
    Dataset::split(samples.unwrap(), 1).unwrap()
});

pub const CHECKPOINT: Target = Target {
    name: "checkpoint",
    seeds: || {
        let stopped_at = |step| {
            assert!(run(scratch("checkpoint"), false, step));
            std::fs::read(scratch("checkpoint")).unwrap()
        };
        (1..=STEPS).map(stopped_at).collect()
    },
    accepts: |input| run(file("checkpoint", &with_mended_crc(input.to_vec())), true, usize::MAX),
};

fn run(checkpoint: PathBuf, resume: bool, last_step: usize) -> bool {
    let settings =
        Settings { batch: 4, steps: Some(STEPS), patience: Some(3), ..Settings::default() };
    let options =
        Options { threads: 1, checkpoint: Some(checkpoint), resume, ..Options::default() };
    let observer = |now: &Progress| if now.step < last_step { Continue(()) } else { Break(()) };
    let trained = train(MODEL, &DATA, &settings, &options, observer);
    trained.and_then(|trained| trained.network.encode(&DATA.interface)).is_ok()
}
