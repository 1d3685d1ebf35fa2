//! Batches: the order of samples, their scaled and augmented inputs, and their losses.

use fastrand::Rng;
use motenet_core::meaning::Scaling;
use motenet_core::train::Random;
use motenet_core::train::desktop::prefetch;
use motenet_core::train::passes::{Cpu, cross_entropy, squared_error};

use super::{Augment, Settings};
use crate::data::{Dataset, Samples, Targets, Values};
use crate::network::Interface;

/// Classes count as unbalanced if the commonest has over so many times the samples of the rarest.
const UNBALANCED: f32 = 1.5;

/// One split of the data, as training sees it.
#[derive(Clone, Copy)]
pub(super) struct Batches<'a> {
    pub samples: &'a Samples,
    pub interface: &'a Interface,
    /// What each class's loss is multiplied by. Empty if all count alike.
    pub class_weights: &'a [f32],
    pub smoothing: f32,
    pub augment: Augment,
}

/// Totals over some samples.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Tally {
    pub loss: f64,
    pub correct: usize,
}

impl std::iter::Sum for Tally {
    fn sum<I: Iterator<Item = Self>>(tallies: I) -> Self {
        let add = |a: Self, b: Self| Self { loss: a.loss + b.loss, correct: a.correct + b.correct };
        tallies.fold(Self::default(), add)
    }
}

impl Batches<'_> {
    /// Starts to fetch a sample from memory, which takes longer than scaling it.
    pub fn prefetch(&self, index: usize) {
        const MOST: usize = 1024;
        let values = self.samples.shape.values();
        let start = index * values..index * values + values.min(MOST);
        match &self.samples.values {
            Values::Bytes(all) => prefetch(&all[start]),
            Values::Floats(all) => prefetch(&all[start]),
        }
    }

    /// Writes a sample as the network is to see it. `scratch` is for [`Augment::warp`].
    pub fn input(&self, cpu: Cpu, index: usize, seed: u32, scratch: &mut [f32], input: &mut [f32]) {
        let mut random = Random::new(seed);
        let warps = self.augment.warps();
        cpu.run(
            #[inline(always)]
            || {
                let plain = if warps { &mut scratch[..input.len()] } else { &mut *input };
                self.samples.scaled(index, self.interface, plain);
                if warps {
                    self.augment.warp(self.samples.shape, &mut random, scratch, input);
                }
            },
        );
        self.augment.change_tone(&mut random, input);
        self.augment.add_noise(&mut random, input);
    }

    /// The loss of the network's output for a sample. Writes its gradient times `scale`.
    pub fn loss(&self, index: usize, output: &[f32], scale: f32, gradient: &mut [f32]) -> Tally {
        match &self.samples.targets {
            Targets::Classes(classes) => {
                let class = classes[index] as usize;
                let weight = self.class_weights.get(class).copied().unwrap_or(1.0);
                let loss = cross_entropy(output, class, self.smoothing, weight * scale, gradient);
                // Ties go to the lowest class. `after` starts with the class itself.
                let (before, after) = output.split_at(class);
                let beaten = before.iter().filter(|&&other| other < output[class]).count()
                    + after.iter().filter(|&&other| other <= output[class]).count();
                let wins = beaten == output.len();
                Tally { loss: (weight * loss).into(), correct: wins.into() }
            }
            Targets::Quantities(all) => {
                let targets = self.scaled(&all[index * output.len()..][..output.len()]);
                Tally { loss: squared_error(output, targets, scale, gradient).into(), correct: 0 }
            }
        }
    }

    /// Accuracy, or R², from the tally of every sample.
    pub fn score(&self, tally: Tally) -> f32 {
        let samples = self.samples.len();
        let Targets::Quantities(all) = &self.samples.targets else {
            return tally.correct as f32 / samples as f32;
        };
        let outputs = all.len() / samples;
        let mut squares = 0.0;
        for output in 0..outputs {
            let column = || self.scaled(all).skip(output).step_by(outputs).map(f64::from);
            let mean = column().sum::<f64>() / samples as f64;
            squares += column().map(|value| (value - mean).powi(2)).sum::<f64>();
        }
        if squares > 0.0 { (1.0 - tally.loss * outputs as f64 / squares) as f32 } else { 0.0 }
    }

    /// Whole samples' quantities, in the network's units. They are never clipped.
    fn scaled<'a>(&'a self, quantities: &'a [f32]) -> impl Iterator<Item = f32> + 'a {
        let scalings = &self.interface.output_scaling[..];
        let scalings = if scalings.is_empty() { &[Scaling::IDENTITY] } else { scalings };
        quantities.iter().zip(scalings.iter().cycle()).map(|(&raw, by)| (raw - by.offset) * by.gain)
    }
}

/// Whether classes with these counts of samples are weighted by default.
pub(crate) fn is_unbalanced(counts: &[usize]) -> bool {
    let present = || counts.iter().filter(|&&count| count > 0).map(|&count| count as f32);
    present().fold(0.0, f32::max) > UNBALANCED * present().fold(f32::MAX, f32::min)
}

/// Weights that give each class the same total, and a mean of 1; none if they are not wanted.
pub(super) fn class_weights(data: &Dataset, classes: usize, settings: &Settings) -> Vec<f32> {
    let counts = data.train.class_counts(classes);
    let present = counts.iter().filter(|&&count| count > 0);
    if !settings.class_weights.unwrap_or(is_unbalanced(&counts)) {
        return Vec::new();
    }
    let even = data.train.len() as f32 / present.count() as f32;
    counts.iter().map(|&count| if count > 0 { even / count as f32 } else { 1.0 }).collect()
}

/// The order in which samples are seen: a new shuffle for each epoch, which a batch may straddle.
/// It depends on the seed alone, so a resumed run finds its place again.
pub(super) struct Order {
    seed: u64,
    epoch: Option<usize>,
    shuffled: Vec<usize>,
}

impl Order {
    pub fn new(samples: usize, seed: u64) -> Self {
        Self { seed, epoch: None, shuffled: vec![0; samples] }
    }

    /// Fills `picks` with the samples that follow the first `seen` of the run.
    pub fn pick(&mut self, seen: usize, mut picks: &mut [usize]) {
        let (mut epoch, mut place) = (seen / self.shuffled.len(), seen % self.shuffled.len());
        while !picks.is_empty() {
            if self.epoch.replace(epoch) != Some(epoch) {
                self.shuffled.iter_mut().enumerate().for_each(|(index, slot)| *slot = index);
                stream(self.seed, Purpose::Order, epoch).shuffle(&mut self.shuffled);
            }
            let count = picks.len().min(self.shuffled.len() - place);
            let taken = picks.split_off_mut(..count).expect("there are at least so many");
            taken.copy_from_slice(&self.shuffled[place..][..count]);
            (epoch, place) = (epoch + 1, 0);
        }
    }
}

pub(super) enum Purpose {
    Weights,
    Order,
    Step,
}

/// An independent random stream for each seed, purpose and index.
pub(super) fn stream(seed: u64, purpose: Purpose, index: usize) -> Rng {
    let mix = |mut rng: Rng, part: u64| Rng::with_seed(rng.u64(..) ^ part).fork();
    mix(mix(Rng::with_seed(seed), purpose as u64), index as u64)
}
