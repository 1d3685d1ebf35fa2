//! From float weights to an integer model file that answers nearly the same.
//!
//! The float model runs on training samples, to find what range each tensor needs. Weights are
//! then rounded channel by channel, and the result is held against the float model's score.

mod blame;
mod ranges;
mod survey;
#[cfg(test)]
mod tests;
mod weights;

use motenet_core::meaning::{Quantisation, Task};
use motenet_core::model::{Element, Format, Op};
use motenet_core::plan::{Step, Work};

use crate::data::Samples;
use crate::evaluate::evaluate;
use crate::network::{FloatNetwork, IntegerLayer, IntegerNetwork, Interface, ModelFile};
use crate::{Error, Result};
use ranges::Ranges;
use survey::Survey;

/// The most accuracy, or R², that quantising may cost.
const TOLERANCE: f64 = 0.02;
/// The other ranges to try: each ignores this share of the samples at either end of each tensor.
const IGNORED_SHARES: [f32; 4] = [0.002, 0.01, 0.05, 0.25];
/// Enough validation samples to see a loss of [`TOLERANCE`].
const JUDGED_SAMPLES: usize = 2000;

/// Makes the model file, with weights in the formats that the network's architecture names.
///
/// Ranges come from `calibration`, which should be training data. If they cost over two points on
/// `validation`, others are tried; if the best still does, the error names the layer most to blame.
/// With no validation samples, nothing is checked.
pub fn quantise(
    network: &FloatNetwork,
    interface: &Interface,
    calibration: &Samples,
    validation: &Samples,
) -> Result<ModelFile> {
    let network = network.folded()?;
    let float = network.encode(interface)?;
    if network.architecture.format == Format::F32 {
        return Ok(float);
    }
    let survey = Survey::take(&network, &float, interface, calibration)?;
    let attempt =
        |ignored| round(&network, &survey, Ranges::new(&survey, ignored))?.encode(interface);
    let mut best = attempt(0.0)?;
    if validation.is_empty() {
        return Ok(best);
    }

    let judged = validation.select(survey::spread(validation.len(), JUDGED_SAMPLES));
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
    if reference.score() - scores.score() <= TOLERANCE.max(one_sample) {
        return Ok(best);
    }
    let culprit = blame::culprit(&network.architecture, &float, &best, &judged)?;
    let (measure, before, after) = (scores.measure(), reference.shown(), scores.shown());
    let message = format!(
        "quantising takes the validation {measure} from {before} to {after}, even with other \
         ranges; {}",
        culprit.message
    );
    Err(Error { message, ..culprit })
}

/// Rounds every weight, for tensors of these ranges.
fn round(network: &FloatNetwork, survey: &Survey, mut ranges: Ranges) -> Result<IntegerNetwork> {
    let (model, shapes) = (network.architecture.model(), network.architecture.shapes()?);
    for step in survey.steps.iter().filter(|step| step.fan_in() > 0) {
        let input = ranges.quantisation(model.source(step.layer));
        let reach = weights::largest_output(&network.layers[step.layer], input.scale);
        ranges.make_room(step.last_layer + 1, reach);
    }
    let tensors: Vec<Quantisation> = (0..shapes.len()).map(|t| ranges.quantisation(t)).collect();

    let round_step = |step: &Step| {
        let (layer, source) = (&network.layers[step.layer], model.source(step.layer));
        let format = match step.work {
            Work::Dense { .. } | Work::Conv { .. } => model.format_of(step.layer),
            Work::Depthwise { .. } => Format::Int8,
            Work::Constant => return weights::round_constant(layer, tensors[step.layer + 1]),
            _ => return IntegerLayer::default(),
        };
        // Only coarse weights shift an output's mean enough to be worth correcting.
        let means = match (format, step.work) {
            (Format::Int8, _) => Vec::new(),
            (_, Work::Dense { .. }) => survey.means(source, shapes[source].values()),
            _ => survey.means(source, shapes[source].channels),
        };
        weights::round_layer(
            layer,
            format.limit().unwrap_or(i8::MAX),
            tensors[source].scale,
            &means,
        )
    };
    let mut layers = vec![IntegerLayer::default(); model.layers.len()];
    survey.steps.iter().for_each(|step| layers[step.layer] = round_step(step));

    let mut architecture = network.architecture.clone();
    architecture.input_element = None;
    for layer in &mut architecture.layers {
        if let Op::Convert { to } = &mut layer.op {
            *to = Element::I8;
        }
    }
    Ok(IntegerNetwork { architecture, tensors, layers })
}
