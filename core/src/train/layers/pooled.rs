//! The backward passes of a convolution before a max pool. Only each pool's winner has a gradient,
//! so these visit the gradients that are not zero, with whole rows of taps in the lanes.

use super::conv::transpose_with;
use crate::model::{Shape, Sweep};
use crate::train::node::Node;
use crate::train::shard::Pass;
use crate::train::simd::{BLOCK, Backend, TERMS, Terms, column_masks};

impl Node {
    pub(in crate::train) fn pooled_backward(&self, pass: &Pass, dy: &[f32], dx: &mut [f32]) {
        let (transposed, mut terms) = (pass.derived(self), Terms::new());
        let samples = dy.chunks_exact(self.output.floats());
        for (dy, dx) in samples.zip(dx.chunks_exact_mut(self.input.floats())) {
            self.each_spot(|spot| {
                let filters = dy[spot.output..][..self.pitch()].chunks(TERMS);
                for (dy, transposed) in filters.zip(transposed.chunks(TERMS * self.rows)) {
                    terms.set(pass.backend, [dy], self.rows);
                    if terms.len() == 0 {
                        continue;
                    }
                    let (run, pitch) = (spot.columns.len(), self.input.pitch);
                    self.each_tap(spot, run, |tap, input| {
                        let dx = &mut dx[input..][..run * pitch];
                        terms.product(pass.backend, &transposed[tap * pitch..], dx);
                    });
                }
            });
        }
    }

    pub(in crate::train) fn pooled_weight_gradient(
        &self,
        backend: Backend,
        x: &[f32],
        dy: &[f32],
        dw: &mut [f32],
        scratch: &mut [f32],
    ) {
        let (rows, columns, pitch) = (self.walk.rows, self.walk.columns, self.pitch());
        let (line, run) =
            (self.padded_input().width * self.input.pitch, columns.size * self.input.pitch);
        scratch.fill(0.0);
        let (transposed, padded) = scratch.split_at_mut(dw.len());
        let (mut terms, mut origins) = (Terms::new(), [0; TERMS]);
        for (x, dy) in
            x.chunks_exact(self.input.floats()).zip(dy.chunks_exact(self.output.floats()))
        {
            let lines = x.chunks_exact(self.input.shape.width * self.input.pitch);
            for (x, padded) in lines.zip(padded.chunks_exact_mut(line).skip(rows.before)) {
                padded[columns.before * self.input.pitch..][..x.len()].copy_from_slice(x);
            }
            for (part, dy) in dy.chunks(TERMS * pitch).enumerate() {
                for (origin, position) in origins.iter_mut().zip(part * TERMS..) {
                    let (row, column) = (position / columns.outputs, position % columns.outputs);
                    *origin = row * rows.stride * line + column * columns.stride * self.input.pitch;
                }
                for (block, transposed) in transposed.chunks_mut(BLOCK * self.rows).enumerate() {
                    let filters = block * BLOCK..pitch.min((block + 1) * BLOCK);
                    let row = |position: usize| &dy[position * pitch..][filters.clone()];
                    let masks = column_masks(backend, dy.len() / pitch, row);
                    for (filter, sums) in transposed.chunks_exact_mut(self.rows).enumerate() {
                        terms.set_columns(&masks, filter, |at| ([row(at)[filter]], origins[at]));
                        for (row, sums) in sums.chunks_exact_mut(run).enumerate() {
                            terms.product(backend, &padded[row * rows.dilation * line..], sums);
                        }
                    }
                }
            }
        }
        transpose_with(transposed, self.rows, dw, pitch, |from, to| *to += from);
    }

    /// The input with the zeros that its windows find around it.
    pub(in crate::train) const fn padded_input(&self) -> Shape {
        const fn side(sweep: Sweep, input: usize) -> usize {
            let reach = (sweep.outputs - 1) * sweep.stride + (sweep.size - 1) * sweep.dilation + 1;
            if reach > sweep.before + input { reach } else { sweep.before + input }
        }
        let Shape { height, width, .. } = self.input.shape;
        Shape::image(side(self.walk.rows, height), side(self.walk.columns, width), self.input.pitch)
    }
}
