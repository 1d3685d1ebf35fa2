mod gradients;
mod reference;
mod runs;

use motenet_core::meaning::Task;
use motenet_core::model::Shape;

use crate::data::{Dataset, Samples, Targets, Values};
use crate::network::Interface;

/// Unscaled data that uses the same samples in every split.
fn dataset(shape: Shape, values: Vec<f32>, targets: Targets) -> Dataset {
    let task = if matches!(targets, Targets::Classes(_)) { Task::Classify } else { Task::Regress };
    let samples = Samples { shape, values: Values::Floats(values), targets };
    let interface = Interface::new(task);
    Dataset { train: samples.clone(), validation: samples.clone(), test: samples, interface }
}
