//! Optimiser steps: SGD, momentum and Adam, with L2 regularisation or decoupled weight decay.

use core::ops::Range;

use super::node::Node;
use super::simd::{Cpu, Lanes, vectorised};

/// The decay rates of Adam's first and second moments.
const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// Averages below this become zero. They would otherwise decay into denormals, which are slow.
const NEGLIGIBLE: f32 = 1e-30;

#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Method {
    Sgd,
    /// SGD with this momentum.
    Momentum(f32),
    Adam,
}

impl Method {
    /// How many floats of state it keeps for each parameter.
    pub const fn slots(self) -> usize {
        match self {
            Self::Sgd => 0,
            Self::Momentum(_) => 1,
            Self::Adam => 2,
        }
    }
}

/// Parameters, with the optimiser's state for each.
#[doc(hidden)]
pub struct Parameters<'a> {
    pub values: &'a mut [f32],
    /// As long as the values for each of the method's [slots](Method::slots), and otherwise empty.
    pub state: [&'a mut [f32]; 2],
}

impl<'a> Parameters<'a> {
    pub fn part(&mut self, range: Range<usize>) -> Parameters<'_> {
        let state =
            self.state.each_mut().map(|slot| slot.get_mut(range.clone()).unwrap_or_default());
        Parameters { values: &mut self.values[range], state }
    }

    /// The first `count` of them, and the rest.
    pub fn split_at(self, count: usize) -> (Self, Self) {
        let [first, second] = self.state.map(|slot| slot.split_at_mut(count.min(slot.len())));
        let (values, rest) = self.values.split_at_mut(count);
        let rest = Self { values: rest, state: [first.1, second.1] };
        (Self { values, state: [first.0, second.0] }, rest)
    }
}

/// One step of an optimiser.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    method: Method,
    rate: f32,
    /// Adam's bias corrections, as factors of the rate and of epsilon.
    corrections: [f32; 2],
    l2: f32,
    /// Decoupled weight decay, as a factor of each parameter.
    shrink: f32,
}

impl Update {
    /// The update of step `step`, counted from 0.
    #[inline]
    pub fn new(method: Method, rate: f32, step: usize) -> Self {
        let mut corrections = [1.0; 2];
        if method == Method::Adam {
            let [mean, square] =
                BETAS.map(|beta| 1.0 - libm::expf((step as f32 + 1.0) * libm::logf(beta)));
            corrections = [libm::sqrtf(square) / mean, libm::sqrtf(square)];
        }
        Self { method, rate, corrections, l2: 0.0, shrink: 1.0 }
    }

    /// Also pulls parameters towards zero. `l2` times each is added to its gradient, and `decay`
    /// times the rate is taken from it directly, as AdamW does.
    pub fn regularised(self, l2: f32, decay: f32) -> Self {
        Self { l2, shrink: 1.0 - self.rate * decay, ..self }
    }

    /// The rate, if this is plain SGD: no momentum and no regularisation.
    #[cfg(feature = "std")]
    pub(super) fn plain_rate(&self) -> Option<f32> {
        (self.method == Method::Sgd && self.l2 == 0.0 && self.shrink == 1.0).then_some(self.rate)
    }

    /// Updates parameters from the `sums` of their gradients, and zeroes those for the next batch.
    fn apply(&self, cpu: Cpu, parameters: &mut Parameters, sums: &mut [f32]) {
        vectorised!(cpu, sums.len(), |l| self.apply_on(l, parameters, sums));
    }

    #[inline(always)]
    pub(super) fn apply_on<L: Lanes>(&self, l: L, parameters: &mut Parameters, sums: &mut [f32]) {
        let Parameters { values, state: [means, squares] } = parameters;
        let epsilon = l.splat(EPSILON * self.corrections[1]);
        let pairs = values.chunks_exact_mut(L::COUNT).zip(sums.chunks_exact_mut(L::COUNT));
        let means = means.chunks_exact_mut(L::COUNT);
        // A loop for each method, so that none asks which it is.
        match self.method {
            Method::Sgd => {
                for (value, sum) in pairs {
                    self.descend(l, self.take_gradient(l, value, sum), value);
                }
            }
            Method::Momentum(kept) => {
                for ((value, sum), velocity) in pairs.zip(means) {
                    let gradient = self.take_gradient(l, value, sum);
                    self.descend(l, decay(l, velocity, kept, gradient), value);
                }
            }
            Method::Adam => {
                let averages = means.zip(squares.chunks_exact_mut(L::COUNT));
                for ((value, sum), (mean, square)) in pairs.zip(averages) {
                    let gradient = self.take_gradient(l, value, sum);
                    let mean = decay(l, mean, BETAS[0], gradient * l.splat(1.0 - BETAS[0]));
                    let squared = gradient * gradient * l.splat(1.0 - BETAS[1]);
                    let spread = l.sqrt(decay(l, square, BETAS[1], squared)) + epsilon;
                    self.descend(l, mean / spread, value);
                }
            }
        }
    }

    /// Gives a vector's gradient with its L2 term, and zeroes its sum.
    #[inline(always)]
    fn take_gradient<L: Lanes>(&self, l: L, value: &[f32], sum: &mut [f32]) -> L::V {
        let gradient = l.mul_add(l.splat(self.l2), l.load(value), l.load(sum));
        l.store(sum, l.zero());
        gradient
    }

    #[inline(always)]
    fn descend<L: Lanes>(&self, l: L, step: L::V, value: &mut [f32]) {
        let rate = l.splat(self.rate * self.corrections[0]);
        l.store(value, l.load(value) * l.splat(self.shrink) - rate * step);
    }
}

impl Node {
    /// Updates its parameters from their gradients among `sums`, and leaves those zero. Only
    /// weights are regularised, and a wide layer's are left to its backward pass.
    #[inline]
    pub fn update(&self, cpu: Cpu, update: &Update, all: &mut Parameters, sums: &mut [f32]) {
        let ([weights, biases], plain) = (self.gradients(), update.regularised(0.0, 0.0));
        let update = if self.is_norm() { &plain } else { update };
        for (update, values, gradients) in
            [(update, self.weights(), weights), (&plain, self.biases(), biases)]
        {
            if !gradients.is_empty() {
                update.apply(cpu, &mut all.part(values), &mut sums[gradients]);
            }
        }
    }
}

/// An exponential moving average: `average = kept * average + fresh`.
#[inline(always)]
fn decay<L: Lanes>(l: L, average: &mut [f32], kept: f32, fresh: L::V) -> L::V {
    let new = l.mul_add(l.load(average), l.splat(kept), fresh);
    let new = l.above(l.splat(NEGLIGIBLE), l.max(l.zero() - new, new), l.zero(), new);
    l.store(average, new);
    new
}
