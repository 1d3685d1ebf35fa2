//! What a regression's ranges must keep, so that its rare, large answers are not cut off.

use motenet_core::meaning::Scaling;

/// One sample in this many, at each end of a quantity's range, has a rare answer.
const RARE: usize = 20;

/// The training targets.
pub struct Quantities<'a> {
    all: &'a [f32],
    /// For each quantity, the lowest and highest target that is not rare.
    usual: Vec<(f32, f32)>,
    /// The lowest and highest target of any quantity, as the network gives them.
    pub extent: (f32, f32),
    /// The samples with the very lowest and highest of each quantity.
    pub extremes: Vec<usize>,
}

impl<'a> Quantities<'a> {
    /// `all` has the targets of `samples` samples. `most` limits the extremes at each end.
    pub fn new(all: &'a [f32], samples: usize, scaling: &[Scaling], most: usize) -> Self {
        let each = all.len() / samples;
        let mut usual = Vec::new();
        let mut extent = (f32::INFINITY, f32::NEG_INFINITY);
        let mut extremes = Vec::new();
        for quantity in 0..each {
            let value = |sample: usize| all[sample * each + quantity];
            let mut order = Vec::from_iter(0..samples);
            order.sort_by(|&a, &b| value(a).total_cmp(&value(b)));
            let ends = |rank: usize| [order[rank], order[samples - 1 - rank]];
            usual.push(ends(samples.div_ceil(RARE).min(samples - 1)).map(value).into());
            extremes.extend((0..most.min(samples)).flat_map(ends));
            // Not `apply`, which would clip them.
            let Scaling { offset, gain, .. } = *scaling.get(quantity).unwrap_or(&Scaling::IDENTITY);
            for end in ends(0).map(|sample| (value(sample) - offset) * gain) {
                extent = (extent.0.min(end), extent.1.max(end));
            }
        }
        Self { all, usual, extent, extremes }
    }

    /// Whether one of a sample's targets is among the lowest or highest few.
    pub fn is_rare(&self, sample: usize) -> bool {
        let mut targets = self.all[sample * self.usual.len()..].iter().zip(&self.usual);
        targets.any(|(target, (low, high))| target < low || target > high)
    }

    /// Whether answers lie so far beyond every target that a glitch in the input must have made them.
    pub fn is_wild(&self, (lowest, highest): (f32, f32)) -> bool {
        let (low, high) = self.extent;
        lowest < low - (high - low) || highest > high + (high - low)
    }
}
