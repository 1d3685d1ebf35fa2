//! Max and average pooling, with channels in the lanes.

use super::window::GROUP;
use crate::train::node::Node;
use crate::train::simd::{Backend, Lanes, prefetch, vectorised};

impl Node {
    pub(in crate::train) fn max_pool(&self, backend: Backend, x: &[f32], y: &mut [f32]) {
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, group, c| {
                let mut largest = [l.splat(if spot.taps() == 0 { 0.0 } else { self.floor }); GROUP];
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |_, n, at| largest[n] = l.max(largest[n], l.load(&x[at + c..])),
                );
                group.store(l, y, spot.output + c, largest);
            }
        ));
    }

    pub(in crate::train) fn max_pool_backward(
        &self,
        backend: Backend,
        x: &[f32],
        y: &[f32],
        dy: &[f32],
        dx: &mut [f32],
    ) {
        let (inputs, outputs) = (GROUP * self.input.floats(), GROUP * self.output.floats());
        for (group, dx) in dx.chunks_mut(inputs).enumerate() {
            prefetch(&x[group * inputs..][..dx.len()]);
            if self.clears[0] {
                dx.fill(0.0);
            }
            let outputs = group * outputs..y.len().min((group + 1) * outputs);
            self.reward_winners(
                backend,
                &x[group * inputs..],
                &y[outputs.clone()],
                &dy[outputs],
                dx,
            );
        }
    }

    /// The first of the largest values takes the whole gradient.
    fn reward_winners(&self, backend: Backend, x: &[f32], y: &[f32], dy: &[f32], dx: &mut [f32]) {
        let x = &x[..dx.len()];
        vectorised!(backend, self.pitch(), |l| self.each_vector(
            l,
            y.len(),
            #[inline(always)]
            |spot, group, c| {
                let largest = group.load(l, y, spot.output + c);
                let mut left = group.load(l, dy, spot.output + c);
                for (left, largest) in left.iter_mut().zip(largest) {
                    *left = l.above(largest, l.splat(self.floor), *left, l.zero());
                }
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |_, n, at| {
                        let value = l.load(&x[at + c..]);
                        l.add_to(&mut dx[at + c..], l.above(largest[n], value, l.zero(), left[n]));
                        left[n] = l.above(largest[n], value, left[n], l.zero());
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
            |spot, group, c| {
                let (mut means, share) = ([l.zero(); GROUP], l.splat(spot.share()));
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |_, n, at| means[n] = l.mul_add(l.load(&x[at + c..]), share, means[n]),
                );
                group.store(l, y, spot.output + c, means);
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
            |spot, group, c| {
                let (gradients, share) =
                    (group.load(l, dy, spot.output + c), l.splat(spot.share()));
                self.each_input(
                    spot,
                    group,
                    #[inline(always)]
                    |_, n, at| l.add_to(&mut dx[at + c..], gradients[n] * share),
                );
            }
        ));
    }
}
