//! Moves parameters against their gradients: SGD with momentum, and Adam.

use core::ops::Range;

use super::node::Node;
use super::simd::{Cpu, Lanes, vectorised};

/// How fast Adam forgets past gradients, and their squares.
const BETAS: [f32; 2] = [0.9, 0.999];
const EPSILON: f32 = 1e-8;
/// Averages below this become zero. They would otherwise fade into denormal numbers, which are slow.
const NEGLIGIBLE: f32 = 1e-30;

/// How gradients become steps.
#[derive(Clone, Copy, Debug, PartialEq)]
#[doc(hidden)]
pub enum Method {
    Sgd,
    /// Descent along a velocity, of which each step keeps this share.
    Momentum(f32),
    /// Adam, with betas of 0.9 and 0.999.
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
        let values = self.values.split_at_mut(count);
        (
            Self { values: values.0, state: [first.0, second.0] },
            Self { values: values.1, state: [first.1, second.1] },
        )
    }
}

/// One step of an optimiser.
#[derive(Clone, Copy, Debug)]
pub struct Update {
    method: Method,
    rate: f32,
    /// What Adam multiplies the rate and its epsilon by, since its averages start from zero.
    corrections: [f32; 2],
    l2: f32,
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

    /// The rate, if a step is no more than that times the gradient.
    #[cfg(feature = "std")]
    pub(super) fn plain_rate(&self) -> Option<f32> {
        (self.method == Method::Sgd && self.l2 == 0.0 && self.shrink == 1.0).then_some(self.rate)
    }

    /// Updates parameters from their gradients, and leaves those zero for the next batch.
    pub fn apply(&self, cpu: Cpu, parameters: &mut Parameters, gradients: &mut [f32]) {
        vectorised!(cpu, gradients.len(), |l| self.apply_on(l, parameters, gradients));
    }

    #[inline(always)]
    pub(super) fn apply_on<L: Lanes>(
        &self,
        l: L,
        parameters: &mut Parameters,
        gradients: &mut [f32],
    ) {
        let Parameters { values, state: [means, squares] } = parameters;
        let (rate, l2) = (l.splat(self.rate * self.corrections[0]), l.splat(self.l2));
        let (shrink, epsilon) = (l.splat(self.shrink), l.splat(EPSILON * self.corrections[1]));
        let mut means = means.chunks_exact_mut(L::COUNT);
        let mut squares = squares.chunks_exact_mut(L::COUNT);
        let method = self.method;
        for (to, from) in
            values.chunks_exact_mut(L::COUNT).zip(gradients.chunks_exact_mut(L::COUNT))
        {
            let value = l.load(to);
            let gradient = l.mul_add(l2, value, l.load(from));
            let step = match (method, means.next(), squares.next()) {
                (Method::Momentum(kept), Some(velocity), _) => fade(l, velocity, kept, gradient),
                (Method::Adam, Some(mean), Some(square)) => {
                    let mean = fade(l, mean, BETAS[0], gradient * l.splat(1.0 - BETAS[0]));
                    let squared = gradient * gradient * l.splat(1.0 - BETAS[1]);
                    mean / (l.sqrt(fade(l, square, BETAS[1], squared)) + epsilon)
                }
                _ => gradient,
            };
            l.store(to, value * shrink - rate * step);
            l.store(from, l.zero());
        }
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

/// Keeps a share of a running average, and adds `fresh` to it.
#[inline(always)]
fn fade<L: Lanes>(l: L, average: &mut [f32], kept: f32, fresh: L::V) -> L::V {
    let faded = l.mul_add(l.load(average), l.splat(kept), fresh);
    let faded = l.above(l.splat(NEGLIGIBLE), l.max(l.zero() - faded, faded), l.zero(), faded);
    l.store(average, faded);
    faded
}
