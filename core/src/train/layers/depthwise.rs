//! Depthwise convolution, with channels in the lanes.

use crate::train::layout::Node;
use crate::train::shard::Pass;
use crate::train::simd::{Backend, Lanes, vectorised};

impl Node {
    pub(in crate::train) fn depthwise(&self, pass: &Pass, x: &[f32], y: &mut [f32]) {
        let (weights, biases, pitch) = (pass.weights(self), pass.biases(self), self.pitch());
        vectorised!(pass.backend, self.filter_lanes(), |l| self.each_window(
            y.len(),
            #[inline(always)]
            |spot, sample, output| {
                for (filter, channel) in self.filters(l) {
                    let mut sum = l.load(&biases[filter..]);
                    self.each_tap(
                        spot,
                        1,
                        #[inline(always)]
                        |tap, input| {
                            let weight = l.load(&weights[tap * pitch + filter..]);
                            sum = l.mul_add(l.load(&x[sample + input + channel..]), weight, sum);
                        },
                    );
                    l.store(&mut y[output + filter..], sum);
                }
            }
        ));
    }

    pub(in crate::train) fn depthwise_backward(&self, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
        self.spread(pass.backend, dy, pass.weights(self), dx, |weight, input| (weight, input));
    }

    pub(in crate::train) fn depthwise_weight_gradient(
        &self,
        backend: Backend,
        x: &[f32],
        dy: &[f32],
        dw: &mut [f32],
    ) {
        self.spread(backend, dy, x, dw, |weight, input| (input, weight));
    }

    /// For each tap, adds the output's gradient times a `factor` to a `sum`. `roles` says which of
    /// the tap's weight and its input is where the factor is read, and which where the sum is.
    #[inline(always)]
    fn spread(
        &self,
        backend: Backend,
        dy: &[f32],
        factors: &[f32],
        sums: &mut [f32],
        roles: impl Fn(usize, usize) -> (usize, usize),
    ) {
        vectorised!(backend, self.filter_lanes(), |l| self.each_window(
            dy.len(),
            #[inline(always)]
            |spot, sample, output| {
                for (filter, channel) in self.filters(l) {
                    let gradient = l.load(&dy[output + filter..]);
                    self.each_tap(
                        spot,
                        1,
                        #[inline(always)]
                        |tap, input| {
                            let (factor, sum) =
                                roles(tap * self.pitch() + filter, sample + input + channel);
                            l.add_to(&mut sums[sum..], gradient * l.load(&factors[factor..]));
                        },
                    );
                }
            }
        ));
    }

    /// Filters that share an input channel cannot lie in one vector.
    fn filter_lanes(&self) -> usize {
        if self.input.shape.channels == self.output.shape.channels { self.pitch() } else { 1 }
    }

    /// The first filter of each vector, and the input channel that it reads.
    #[inline(always)]
    fn filters<L: Lanes>(&self, _: L) -> impl Iterator<Item = (usize, usize)> {
        let (filters, channels) = (self.output.shape.channels, self.input.shape.channels);
        let multiplier = if L::COUNT == 1 { filters / channels } else { 1 };
        (0..filters.div_ceil(L::COUNT)).map(move |v| (v * L::COUNT, v * L::COUNT / multiplier))
    }
}
