//! From float weights to an integer model file that answers nearly the same.
//!
//! Calibration finds the range that each tensor needs. Weights are then rounded channel by channel,
//! and the result's score is compared with the float model's.

mod blame;
mod calibration;
mod quantities;
mod ranges;
mod scale;
#[cfg(test)]
mod tests;
mod weights;

use motenet_core::meaning::Task;
use motenet_core::model::{Format, Op};

use crate::data::{Samples, Targets};
use crate::evaluate::evaluate;
use crate::network::{FloatMatrix, FloatNetwork, IntegerNetwork, Interface, ModelFile};
use crate::{Error, Result};
use calibration::Calibration;
use ranges::Ranges;
pub use scale::fake_quantise;

/// The most accuracy, or R², that quantising may cost.
const TOLERANCE: f64 = 0.02;
/// The other ranges to try: each ignores this share of the samples at either end of each tensor.
const IGNORED_SHARES: [f32; 4] = [0.002, 0.01, 0.05, 0.25];
/// Enough validation samples to see a loss of [`TOLERANCE`].
const JUDGED_SAMPLES: usize = 2000;

/// Makes the model file, with weights in the formats that the network's graph names.
///
/// Ranges come from `samples`, which should be training data. If they cost over two points on
/// `validation`, others are tried; if the best still does, the error names the layer most to blame.
/// With no validation samples, nothing is checked.
pub fn quantise(
    network: &FloatNetwork,
    interface: &Interface,
    samples: &Samples,
    validation: &Samples,
) -> Result<ModelFile> {
    let network = network.folded();
    let float = network.encode(interface)?;
    if network.graph.model().format == Format::F32 {
        return Ok(float);
    }
    let calibration = Calibration::new(&network.graph, &float, samples)?;
    let attempt = |ignored| round(&network, &calibration, ignored)?.encode(interface);
    let mut best = attempt(0.0)?;
    if validation.is_empty() {
        return Ok(best);
    }

    let judged = validation.select(calibration::spread(validation.len(), JUDGED_SAMPLES));
    let reference = evaluate(&float, &judged)?.scores;
    let mut scores = evaluate(&best, &judged)?.scores;
    if reference.score() - scores.score() <= TOLERANCE {
        return Ok(best);
    }
    for ignored in IGNORED_SHARES {
        let other = attempt(ignored)?;
        let other_scores = evaluate(&other, &judged)?.scores;
        if other_scores.score() > scores.score() {
            (best, scores) = (other, other_scores);
        }
    }
    // In a small split, one borderline sample is over two points and shows no fault.
    let one_sample = if interface.task == Task::Classify { 1.5 / judged.len() as f64 } else { 0.0 };
    let tolerance = (TOLERANCE * narrowness(samples, &judged)).max(one_sample);
    // A model that does worse than the mean has nothing to lose.
    if reference.score() - scores.score() <= tolerance || reference.score() <= 0.0 {
        return Ok(best);
    }
    let culprit = blame::culprit(&network.graph, &float, &best, &judged)?;
    let loss = format!("{} from {} to {}", scores.measure(), reference.shown(), scores.shown());
    let cause = format!("quantising takes the validation {loss}, even with other ranges");
    Err(Error { message: format!("{cause}; {}", culprit.message), ..culprit })
}

/// How many times a quantity varies more in training than in the samples that are judged, or 1.
/// Without the rare large answers, a split's R² makes much of a small error.
fn narrowness(training: &Samples, judged: &Samples) -> f64 {
    let variance = |samples: &Samples| {
        let Targets::Quantities(all) = &samples.targets else { return 1.0 };
        let values = all.iter().step_by(all.len() / samples.len()).map(|&value| f64::from(value));
        let mean = values.clone().sum::<f64>() / samples.len() as f64;
        values.map(|value| (value - mean).powi(2)).sum::<f64>() / samples.len() as f64
    };
    (variance(training) / variance(judged)).max(1.0)
}

/// Rounds every weight, with ranges that leave out the `ignored` share of the samples.
fn round(network: &FloatNetwork, seen: &Calibration, ignored: f32) -> Result<IntegerNetwork> {
    let mut ranges = Ranges::new(seen, ignored);
    let graph = network.graph.with_format(network.graph.model().format)?;
    for step in graph.steps().iter().filter(|step| step.needs().format.is_some()) {
        let input = ranges.quantisation(graph.source(step.layer));
        for matrix in &network.layers[step.layer] {
            ranges.make_room(step.last_layer + 1, weights::largest_output(matrix, input.scale));
        }
    }
    let tensors = Vec::from_iter((0..graph.shapes().len()).map(|t| ranges.quantisation(t)));

    let round = |layer: usize, matrix: &FloatMatrix| {
        let source = graph.source(layer);
        let Some(limit) = graph.storage(layer).and_then(Format::limit) else {
            return weights::round_constant(matrix, tensors[layer + 1]);
        };
        // Only coarse weights shift an output's mean enough to be worth correcting.
        let shape = graph.input_of(layer);
        let is_dense = matches!(graph.layers[layer].op, Op::Dense { .. });
        let period = if is_dense { shape.values() } else { shape.channels };
        let means = if limit == i8::MAX { Vec::new() } else { seen.means(source, period) };
        weights::round(matrix, limit, tensors[source].scale, &means)
    };
    let layers = network.layers.iter().enumerate();
    let layers = layers.map(|(at, all)| all.iter().map(|one| round(at, one)).collect()).collect();
    Ok(IntegerNetwork { graph, tensors, layers })
}
