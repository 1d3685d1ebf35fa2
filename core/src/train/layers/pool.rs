//! Max and average pooling, with channels in the lanes.

use super::window::GROUP;
use crate::model::{Shape, Sweep};
use crate::train::node::Node;
use crate::train::simd::{Backend, Lanes, vectorised};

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
            if self.clears[0] && !self.overwrites(dx) {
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

    /// Whether a group's pass writes each float of `dx` once, and is the first to.
    fn overwrites(&self, dx: &[f32]) -> bool {
        let tiles = |sweep: Sweep, length| {
            sweep.before == 0
                && sweep.dilation == 1
                && sweep.size == sweep.stride
                && sweep.size * sweep.outputs >= length
        };
        let Shape { height, width, .. } = self.input.shape;
        self.clears[0]
            && dx.len() == GROUP * self.input.floats()
            && tiles(self.walk.rows, height)
            && tiles(self.walk.columns, width)
    }

    /// The first of the largest values takes the whole gradient.
    fn reward_winners(&self, backend: Backend, x: &[f32], y: &[f32], dy: &[f32], dx: &mut [f32]) {
        let (x, overwrites) = (&x[..dx.len()], self.overwrites(dx));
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
                        let reward = l.above(largest[n], value, l.zero(), left[n]);
                        match overwrites {
                            true => l.store(&mut dx[at + c..], reward),
                            false => l.add_to(&mut dx[at + c..], reward),
                        }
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
