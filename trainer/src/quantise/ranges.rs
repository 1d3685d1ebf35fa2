//! Chooses each tensor's scale and zero point.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Op};
use motenet_core::ops::{Effect, Form};

use super::calibration::{Calibration, Extent, union};
use crate::network::Graph;

/// What the integer softmax always gives. A final sigmoid does too, so that 0 stands for a half.
const PROBABILITIES: Quantisation = Quantisation { scale: 1.0 / 256.0, zero_point: -128 };
/// Room at each end of the answer's range for samples not seen, as a share of it.
const ANSWER_MARGIN: f32 = 0.05;
const EVERYTHING: Extent = (f32::NEG_INFINITY, f32::INFINITY);

pub struct Ranges {
    /// For each tensor, the first of those that must share its quantisation.
    groups: Vec<usize>,
    /// For the first tensor of each group.
    quantisations: Vec<Quantisation>,
}

impl Ranges {
    /// Covers all that was seen, but for the `ignored` share of the samples at each end.
    pub fn new(calibration: &Calibration, ignored: f32) -> Self {
        let Calibration { graph, answer, .. } = *calibration;
        let groups = groups(graph);
        let wanted = wanted_by_readers(graph);
        // Every range holds 0, since padding and ReLU need it exactly.
        let mut extents = vec![(0.0, 0.0); groups.len()];
        for (tensor, &group) in groups.iter().enumerate() {
            let Some(seen @ (low, high)) = calibration.extent(tensor, ignored) else { continue };
            let margin = if tensor == answer { ANSWER_MARGIN * (high - low) } else { 0.0 };
            let declared = (tensor == 0).then(|| calibration.declared_input(seen)).flatten();
            let (low, high) = declared.unwrap_or((low - margin, high + margin));
            let needed = (low.max(wanted[tensor].0), high.min(wanted[tensor].1));
            extents[group] = union(extents[group], needed);
        }
        let mut quantisations: Vec<_> = extents.into_iter().map(covering).collect();
        for (index, op) in graph.ops() {
            let is_answer = groups[index + 1] == groups[answer];
            let last_sigmoid = op == Op::Activation(Activation::Sigmoid) && is_answer;
            if last_sigmoid || matches!(op, Op::Softmax { .. }) {
                quantisations[groups[index + 1]] = PROBABILITIES;
            }
        }
        Self { groups, quantisations }
    }

    pub fn quantisation(&self, tensor: usize) -> Quantisation {
        self.quantisations[self.groups[tensor]]
    }

    /// Widens a tensor's scale until values as large as `reach` fit i32 before they are clamped.
    /// It matters where a layer's output was always about zero, though its weights are large.
    pub fn make_room(&mut self, tensor: usize, reach: f32) {
        let scale = &mut self.quantisations[self.groups[tensor]].scale;
        *scale = scale.max(reach / (1 << 28) as f32);
    }
}

/// Spreads a range over int8. A tensor that was always zero gets `0..=1`.
fn covering((low, high): Extent) -> Quantisation {
    let scale = if high - low > 1e-12 { (high - low) / 255.0 } else { 1.0 / 255.0 };
    Quantisation { scale, zero_point: (-low / scale).round() as i32 - 128 }
}

/// Groups the tensors inside one step, and those on both sides of a layer that only moves bytes.
fn groups(graph: &Graph) -> Vec<usize> {
    let mut groups = Vec::from_iter(0..graph.shapes().len());
    for (layer, op) in graph.ops() {
        if op.effect() == Effect::Moves || graph.step_of(layer).is_none() {
            for read in graph.reads(layer) {
                let [a, b] = [groups[read], groups[layer + 1]];
                groups.iter_mut().filter(|group| **group == a.max(b)).for_each(|g| *g = a.min(b));
            }
        }
    }
    groups
}

/// For each tensor, the range beyond which its readers' results no longer change.
fn wanted_by_readers(graph: &Graph) -> Vec<Extent> {
    let mut wanted = vec![(0.0, 0.0); graph.layers.len()];
    for (layer, _) in graph.ops() {
        let extent = match graph.activation(layer).map(Activation::form) {
            Some(Form::Clamp(low, high)) => (low, high),
            Some(Form::Curve(curve)) => curve.useful_range(),
            Some(Form::Leaky(_)) | None => EVERYTHING,
        };
        graph.reads(layer).for_each(|read| wanted[read] = union(wanted[read], extent));
    }
    wanted.push(EVERYTHING);
    wanted
}
