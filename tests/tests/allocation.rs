//! A training step allocates nothing. The counting allocator needs a test binary to itself.

use std::ops::ControlFlow;

use motenet::data::{Dataset, Samples};
use motenet::train::{Augment, Options, Settings, train};
use motenet_core::model::*;
use motenet_tests::fuzz::{Watched, allocations};

#[global_allocator]
static ALLOCATOR: Watched = Watched;

#[test]
fn a_training_step_allocates_nothing() {
    let shape = Shape::image(12, 12, 1);
    let pixels: Vec<u8> = (0..200 * shape.values()).map(|at| (at * at % 251) as u8).collect();
    let samples = Samples::new(shape, pixels, [0u32, 1].repeat(100)).unwrap();
    let mut data = Dataset::split(samples, 1).unwrap();
    data.validation = data.validation.select([]);
    #[rustfmt::skip]
    let layers = [
        conv(32, 3), batch_norm(), relu(), conv(16, 3).same(), relu(), max_pool(2),
        depthwise(3).same(), add(6), dense(100), tanh(), dropout(0.5), dense(2),
    ];
    let augment = Augment { shift: 1.0, noise: 0.1, ..Augment::default() };
    let settings = Settings { steps: Some(60), augment, ..Settings::default() };
    for (format, threads) in [(Format::Int8, 1), (Format::Int8, 2), (Format::Int4, 2)] {
        let (model, mut counts) = (Model::new(shape, &layers).weights(format), [0; 60]);
        let options = Options { threads, ..Options::default() };
        let observer = |progress: &motenet::train::Progress| {
            counts[progress.step - 1] = allocations();
            ControlFlow::Continue(())
        };
        train(model, &data, &settings, &options, observer).unwrap();
        // A thread allocates as it starts, which a busy machine can delay to any step.
        let allocating = counts.windows(2).filter(|pair| pair[1] > pair[0]).count();
        assert!(counts[0] > 0 && allocating <= 4 * (threads - 1), "{counts:?}");
    }
}
