//! Depthwise convolution, with channels in the lanes.

use super::window::GROUP;
use crate::train::node::Node;
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, vectorised};

impl Node {
    pub(in crate::train) fn depthwise(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        let (weights, biases, pitch) = (pass.weights(self), pass.biases(self), self.pitch());
        vectorised!(pass.backend, self.filter_lanes(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, group, filter| {
                let (mut sums, x) =
                    ([l.load(&biases[filter..]); GROUP], &x[self.channel(l, filter)..]);
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |tap, n, at| {
                        let weight = l.load(&weights[tap * pitch + filter..]);
                        sums[n] = l.mul_add(l.load(&x[at..]), weight, sums[n]);
                    },
                );
                group.store(l, y, spot.output + filter, sums);
            }
        ));
    }

    pub(in crate::train) fn depthwise_backward(&self, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
        let (weights, pitch) = (pass.weights(self), self.pitch());
        vectorised!(pass.backend, self.filter_lanes(), |l| self.each_vector(
            l,
            dy.len(),
            #[inline(always)]
            |spot, group, filter| {
                let gradients = group.load(l, dy, spot.output + filter);
                let dx = &mut dx[self.channel(l, filter)..];
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |tap, n, at| {
                        let weight = l.load(&weights[tap * pitch + filter..]);
                        l.add_to(&mut dx[at..], gradients[n] * weight);
                    },
                );
            }
        ));
    }

    pub(in crate::train) fn depthwise_weight_gradient(
        &self,
        backend: Backend,
        x: &[f32],
        dy: &[f32],
        dw: &mut [f32],
    ) {
        vectorised!(backend, self.filter_lanes(), |l| self.each_vector(
            l,
            dy.len(),
            #[inline(always)]
            |spot, group, filter| {
                let gradients = group.load(l, dy, spot.output + filter);
                let x = &x[self.channel(l, filter)..];
                self.each_tap(
                    spot,
                    1,
                    #[inline(always)]
                    |tap, input| {
                        let mut sum = l.zero();
                        for (sample, gradient) in group.inputs.into_iter().zip(gradients) {
                            sum = l.mul_add(l.load(&x[sample + input..]), gradient, sum);
                        }
                        l.add_to(&mut dw[tap * self.pitch() + filter..], sum);
                    },
                );
            }
        ));
    }

    /// Filters that share an input channel cannot lie in one vector.
    fn filter_lanes(&self) -> usize {
        if self.input.shape.channels == self.output.shape.channels { self.pitch() } else { 1 }
    }

    /// The input channel that a filter reads.
    #[inline(always)]
    fn channel<L: Lanes>(&self, _: L, filter: usize) -> usize {
        match L::COUNT {
            1 => filter / (self.output.shape.channels / self.input.shape.channels),
            _ => filter,
        }
    }
}
