//! Chooses each tensor's scale and zero point.

use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Model, Op};

use super::survey::{Extent, Survey};

/// What the integer softmax always gives. A final sigmoid does too, so that 0 stands for a half.
const PROBABILITIES: Quantisation = Quantisation { scale: 1.0 / 256.0, zero_point: -128 };
/// Room at each end of the answer's range for samples not seen, as a share of it.
const ANSWER_MARGIN: f32 = 0.05;
const EVERYTHING: Extent = (f32::NEG_INFINITY, f32::INFINITY);

/// The quantisation of every tensor.
pub struct Ranges {
    /// For each tensor, the first of those that must share its quantisation.
    groups: Vec<usize>,
    /// For the first tensor of each group.
    quantisations: Vec<Quantisation>,
}

impl Ranges {
    /// Covers all that was seen, but for the `ignored` share of the samples at each end.
    pub fn new(survey: &Survey, ignored: f32) -> Self {
        let (groups, wanted) = (groups(survey), wanted_by_readers(&survey.model));
        // Every range holds 0, since padding and ReLU need it exactly.
        let mut extents = vec![(0.0, 0.0); groups.len()];
        for (tensor, &group) in groups.iter().enumerate() {
            let Some(seen @ (low, high)) = survey.extent(tensor, ignored) else { continue };
            let margin = if tensor == survey.answer { ANSWER_MARGIN * (high - low) } else { 0.0 };
            let declared = (tensor == 0).then(|| survey.declared_input(seen)).flatten();
            let (low, high) = declared.unwrap_or((low - margin, high + margin));
            let needed = (low.max(wanted[tensor].0), high.min(wanted[tensor].1));
            extents[group] = union(extents[group], needed);
        }
        let mut quantisations: Vec<_> = extents.into_iter().map(covering).collect();
        for (index, layer) in survey.model.layers.iter().enumerate() {
            let is_answer = groups[index + 1] == groups[survey.answer];
            let last_sigmoid = layer.op == Op::Activation(Activation::Sigmoid) && is_answer;
            if last_sigmoid || matches!(layer.op, Op::Softmax { .. }) {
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

fn union(a: Extent, b: Extent) -> Extent {
    (a.0.min(b.0), a.1.max(b.1))
}

/// Groups the tensors inside one step, and those on both sides of a layer that only moves bytes.
fn groups(survey: &Survey) -> Vec<usize> {
    let model = &survey.model;
    let mut groups: Vec<usize> = (0..=model.layers.len()).collect();
    for (index, layer) in model.layers.iter().enumerate() {
        let moves_bytes = matches!(
            layer.op,
            Op::MaxPool { .. } | Op::AveragePool { .. } | Op::Pad { .. } | Op::Concat { .. }
        );
        if moves_bytes || survey.steps.iter().all(|step| step.layer != index) {
            for read in [Some(model.source(index)), layer.op.with()].into_iter().flatten() {
                let (a, b) = (groups[read], groups[index + 1]);
                groups.iter_mut().filter(|group| **group == a.max(b)).for_each(|g| *g = a.min(b));
            }
        }
    }
    groups
}

/// For each tensor, the range beyond which its readers' results no longer change.
fn wanted_by_readers(model: &Model) -> Vec<Extent> {
    let mut wanted = vec![(0.0, 0.0); model.layers.len()];
    for (index, layer) in model.layers.iter().enumerate() {
        let extent = match layer.op {
            Op::Activation(Activation::Tanh) => (-3.5, 3.5),
            Op::Activation(Activation::Sigmoid) => (-7.0, 7.0),
            Op::Activation(activation) => activation.bounds().unwrap_or(EVERYTHING),
            _ => EVERYTHING,
        };
        for read in [Some(model.source(index)), layer.op.with()].into_iter().flatten() {
            wanted[read] = union(wanted[read], extent);
        }
    }
    wanted.push(EVERYTHING);
    wanted
}
