//! Points on a straight line, for the `linear` recipe.

use motenet_core::meaning::Task;
use motenet_core::model::Shape;

use super::{Dataset, Samples};
use crate::network::Interface;

/// The name that stands for these points where a path is expected.
pub const NAME: &str = "straight-line";

/// 100 points in each split, with x uniform in 0..1 and y = 0.1x + 0.3. Neither is scaled.
pub(super) fn line(seed: u64) -> Dataset {
    let mut random = fastrand::Rng::with_seed(seed);
    let [train, validation, test] = std::array::from_fn(|_| {
        let x: Vec<f32> = (0..100).map(|_| random.f32()).collect();
        let y: Vec<f32> = x.iter().map(|x| 0.1 * x + 0.3).collect();
        Samples { shape: Shape::vector(1), values: x.into(), targets: y.into() }
    });
    let mut interface = Interface::new(Task::Regress);
    interface.labels.push("y".into());
    interface.columns.push("x".into());
    Dataset { train, validation, test, interface }
}
