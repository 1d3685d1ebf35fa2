//! Max and average pooling, with channels in the lanes.

use super::window::Spot;
use crate::train::layout::Node;
use crate::train::simd::{Backend, Lanes, vectorised};

impl Node {
    pub(in crate::train) fn max_pool(&self, backend: Backend, x: &[f32], y: &mut [f32]) {
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, origin, output| {
                let mut largest = l.splat(if spot.taps() == 0 { 0.0 } else { f32::MIN });
                self.each_tap(
                    spot,
                    1,
                    #[inline(always)]
                    |_, input| largest = l.max(largest, l.load(&x[origin + input..])),
                );
                l.store(&mut y[output..], largest);
            }
        ));
    }

    /// The first of the largest values takes the whole gradient.
    pub(in crate::train) fn max_pool_backward(
        &self,
        backend: Backend,
        x: &[f32],
        y: &[f32],
        dy: &[f32],
        dx: &mut [f32],
    ) {
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, origin, output| {
                let (largest, mut left) = (l.load(&y[output..]), l.load(&dy[output..]));
                self.each_tap(
                    spot,
                    1,
                    #[inline(always)]
                    |_, input| {
                        let value = l.load(&x[origin + input..]);
                        l.add_to(
                            &mut dx[origin + input..],
                            l.above(largest, value, l.zero(), left),
                        );
                        left = l.above(largest, value, left, l.zero());
                    },
                );
            }
        ));
    }

    pub(in crate::train) fn average_pool(&self, backend: Backend, x: &[f32], y: &mut [f32]) {
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, origin, output| {
                let mut sum = l.zero();
                self.each_tap(
                    spot,
                    1,
                    #[inline(always)]
                    |_, input| sum = sum + l.load(&x[origin + input..]),
                );
                l.store(&mut y[output..], sum / l.splat(spot.taps().max(1) as f32));
            }
        ));
    }

    pub(in crate::train) fn average_pool_backward(
        &self,
        backend: Backend,
        dy: &[f32],
        dx: &mut [f32],
    ) {
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            dy.len(),
            #[inline(always)]
            |spot, origin, output| {
                let share = l.load(&dy[output..]) / l.splat(spot.taps().max(1) as f32);
                self.each_tap(
                    spot,
                    1,
                    #[inline(always)]
                    |_, input| l.add_to(&mut dx[origin + input..], share),
                );
            }
        ));
    }

    /// As [`each_window`](Self::each_window), for each vector of channels.
    #[inline(always)]
    fn each_vector<L: Lanes>(
        &self,
        _: L,
        outputs: usize,
        mut visit: impl FnMut(&Spot, usize, usize),
    ) {
        self.each_window(
            outputs,
            #[inline(always)]
            |spot, sample, output| {
                for v in 0..self.pitch() / L::COUNT {
                    visit(spot, sample + v * L::COUNT, output + v * L::COUNT);
                }
            },
        );
    }
}
