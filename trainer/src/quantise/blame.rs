//! Finds the layer where an integer model departs most from its float original.

use motenet_core::model::Format;
use motenet_core::plan::Step;

use super::calibration::{spread, trace};
use crate::data::Samples;
use crate::network::{Graph, ModelFile};
use crate::{Error, Result};

const SAMPLES: usize = 200;

/// Names the layer that adds the most error to what its inputs already had.
pub fn culprit(graph: &Graph, float: &ModelFile, int: &ModelFile, data: &Samples) -> Result<Error> {
    let mut distances = vec![0.0; graph.shapes().len()];
    for sample in spread(data.len(), SAMPLES) {
        let exact = tensors(float, data, sample)?;
        for ((tensor, exact), (_, rounded)) in exact.iter().zip(tensors(int, data, sample)?) {
            distances[*tensor] += distance(exact, &rounded);
        }
    }
    let added = |step: &Step| {
        let given = graph.reads(step.layer).map(|tensor| distances[graph.origin(tensor)]);
        distances[step.last_layer + 1] - given.fold(0.0, f32::max)
    };
    let worst = int.mote().steps().max_by(|a, b| added(a).total_cmp(&added(b)));
    let Some(step) = worst.filter(|step| added(step) > distances[0]) else {
        return Ok(Error::new("most is lost at the input, before layer 1")
            .fix("remove or rescale inputs with a few huge values, or export weights = \"f32\""));
    };
    let fix = if matches!(graph.storage(step.layer), Some(Format::Int4 | Format::Ternary)) {
        "give that layer weights = \"int8\", or train with quantisation_aware = true"
    } else {
        "its values span too wide a range for int8: add batch_norm after it, train with \
         weight_decay, or export weights = \"f32\""
    };
    Ok(Error::new(format!("most is lost in {}", graph.describe(step.layer))).fix(fix))
}

/// The number and real values of the input and of each step's output.
fn tensors(file: &ModelFile, samples: &Samples, sample: usize) -> Result<Vec<(usize, Vec<f32>)>> {
    let mote = file.mote();
    let mut tensors = Vec::new();
    let mut arena = vec![0; mote.plan().arena_bytes / 4];
    trace(&mut mote.session(&mut arena).map_err(Error::new)?, samples, sample, |step, bytes| {
        let (tensor, element, quantisation) = match step {
            Some(step) => (step.last_layer + 1, step.output.element, mote.quantisation(step)),
            None => (0, mote.plan().input.element, mote.io_quantisation().input),
        };
        tensors.push((tensor, element.read(bytes, quantisation).collect()));
    })?;
    Ok(tensors)
}

/// From 0 to 1. Each value is judged against its own size, so a huge one cannot hide the rest.
fn distance(exact: &[f32], rounded: &[f32]) -> f32 {
    let sizes = exact.iter().zip(rounded).map(|(a, b)| ((a - b).abs(), a.abs() + b.abs()));
    let shares = sizes.filter(|&(_, size)| size > 0.0).map(|(gap, size)| gap / size);
    shares.clone().sum::<f32>() / shares.count().max(1) as f32
}
