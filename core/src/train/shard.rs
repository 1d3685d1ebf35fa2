//! Runs a node's forward and backward passes on the samples of one arena.

use super::layers::{Exchange, add, reshape};
use super::layout::Layout;
use super::node::{Kind, Kinds, Node, Tensor};
use super::simd::Backend;

/// Runs the arm for a node's kind, if there is one. Arms that the model does not use fold away.
macro_rules! by_kind {
    ($shard:ident, $node:ident, { $($($kind:ident)|+ => $pass:expr,)* }) => {
        match $node.kind {
            $($(Kind::$kind)|+ if $($shard.kinds.has(Kind::$kind))||+ => $pass,)*
            _ => {}
        }
    };
}

/// What every shard of a batch shares during a pass.
#[derive(Clone, Copy)]
pub struct Pass<'a> {
    /// The instructions that the layout was made for.
    pub backend: Backend,
    /// Weights and biases.
    pub parameters: &'a [f32],
    /// Transposed weights and batch statistics.
    pub derived: &'a [f32],
    /// The seed of this step's dropout, or none to keep every value.
    pub dropout: Option<u32>,
}

impl<'a> Pass<'a> {
    pub(super) fn weights(&self, node: &Node) -> &'a [f32] {
        &self.parameters[node.weights()]
    }

    pub(super) fn biases(&self, node: &Node) -> &'a [f32] {
        &self.parameters[node.biases()]
    }

    pub(super) fn derived(&self, node: &Node) -> &'a [f32] {
        &self.derived[node.derived.0..][..node.derived.1]
    }
}

/// Some of a batch's samples, in an arena of their own.
pub struct Shard<'a> {
    values: &'a mut [f32],
    gradients: &'a mut [f32],
    sums: &'a mut [f32],
    scratch: &'a mut [f32],
    /// The place of its first sample in the batch.
    first: usize,
    samples: usize,
    kinds: Kinds,
}

impl<'a> Shard<'a> {
    /// Views an arena of [`Layout::arena`] floats, which were zero at first, as holding these
    /// samples of a batch.
    #[inline(always)]
    pub fn new(layout: &Layout, arena: &'a mut [f32], samples: core::ops::Range<usize>) -> Self {
        let (values, rest) = arena.split_at_mut(layout.values);
        let (gradients, rest) = rest.split_at_mut(layout.gradients);
        let (sums, scratch) = rest.split_at_mut(layout.sums);
        Self {
            values,
            gradients,
            sums,
            scratch,
            first: samples.start,
            samples: samples.len(),
            kinds: layout.kinds,
        }
    }

    /// Has `write` put one of its samples, as plain values, into the tensor of the `input` node.
    #[inline(always)]
    pub fn load(&mut self, input: &Node, sample: usize, write: impl FnOnce(&mut [f32])) {
        let Tensor { shape, pitch, .. } = input.output;
        let values = &mut self.values[sample * input.output.floats()..][..input.output.floats()];
        write(&mut values[..shape.values()]);
        if pitch != shape.channels {
            for position in (0..shape.positions()).rev() {
                let from = position * shape.channels;
                values.copy_within(from..from + shape.channels, position * pitch);
                values[position * pitch..][shape.channels..pitch].fill(0.0);
            }
        }
    }

    /// One sample's output from `node`, and the gradient that a loss is to give it. The output
    /// must be a single position, unless the layout is scalar.
    pub fn output(&mut self, node: &Node, sample: usize) -> (&[f32], &mut [f32]) {
        let (output, start) = (&node.output, sample * node.output.floats());
        let values = output.shape.values();
        (
            &self.values[output.values + start..][..values],
            &mut self.gradients[output.gradient + start..][..values],
        )
    }

    /// The sums of the parameters' gradients. The backward pass adds to them.
    pub fn sums(&mut self) -> &mut [f32] {
        self.sums
    }

    /// Computes a node's output. A batch norm's statistics must be ready, and for a wide node `wide`
    /// is what [`Node::forward_blocks`] wrote.
    #[inline(always)]
    pub fn forward(&mut self, pass: &Pass, node: &Node, wide: Exchange) {
        let (backend, samples) = (pass.backend, self.samples);
        let (earlier, y) = self.values.split_at_mut(node.output.values);
        let y = &mut y[..samples * node.output.floats()];
        let values = |tensor: &Tensor| &earlier[tensor.values..][..samples * tensor.floats()];
        let in_place = node.input.values == node.output.values;
        if !in_place
            && matches!(node.kind, Kind::Activation | Kind::Deferred | Kind::Dropout | Kind::Add)
        {
            y.copy_from_slice(values(&node.input));
        }
        by_kind!(self, node, {
            Conv => node.conv(pass, values(&node.input), y),
            Winograd => node.winograd(pass, values(&node.input), y, self.scratch),
            Wide => node.wide(pass, wide, self.first, y),
            Depthwise => node.depthwise(pass, values(&node.input), y),
            MaxPool => node.max_pool(backend, values(&node.input), y),
            AveragePool => node.average_pool(backend, values(&node.input), y),
            Norm => node.norm(pass, values(&node.input), y),
            Add => add(backend, values(&node.other), y),
            Reshape => reshape(&node.input, values(&node.input), &node.output, y, |x, y| *y = x),
            Dropout => node.dropout(pass, self.first, y),
            Activation => node.activate(backend, y),
        });
    }

    /// Measures a batch norm's input, for [`Node::pool_moments`].
    pub fn measure(&mut self, backend: Backend, node: &Node) {
        let x = &self.values[node.input.values..][..self.samples * node.input.floats()];
        node.measure(backend, x, &mut self.sums[node.moments()]);
    }

    /// Adds to the gradients of a node's parameters. This comes before its
    /// [`backward`](Self::backward), which may overwrite the output's gradient.
    #[inline(always)]
    pub fn learn(&mut self, pass: &Pass, node: &Node) {
        if node.rows == 0 {
            return;
        }
        let x = &self.values[node.input.values..][..self.samples * node.input.floats()];
        let dy = &self.gradients[node.output.gradient..][..self.samples * node.output.floats()];
        let [weights, biases] = node.gradients();
        let (dw, db) = self.sums[weights.start..biases.end].split_at_mut(weights.len());
        by_kind!(self, node, {
            Norm => return node.norm_gradients(pass, x, dy, dw, db),
            Conv => node.conv_weight_gradient(pass.backend, x, dy, dw),
            Depthwise => node.depthwise_weight_gradient(pass.backend, x, dy, dw),
        });
        if !node.centred {
            node.bias_gradient(pass.backend, dy, db);
        }
    }

    /// Passes the gradient of a node's output on to its inputs. For a wide node, `wide` is what
    /// [`Node::learn_blocks`] wrote.
    #[inline(always)]
    pub fn backward(&mut self, pass: &Pass, node: &Node, wide: Exchange) {
        let (backend, samples) = (pass.backend, self.samples);
        let values = |tensor: &Tensor| &self.values[tensor.values..][..samples * tensor.floats()];
        let (x, y) = (values(&node.input), values(&node.output));
        let (earlier, dy) = self.gradients.split_at_mut(node.output.gradient);
        let dy = &mut dy[..y.len()];
        if node.kind == Kind::Add && node.other.learns {
            add(backend, dy, gradient(earlier, &node.other, samples, node.clears[1]));
        }
        if !node.input.learns {
            return;
        }
        by_kind!(self, node, {
            Norm => node.norm_backward(pass, x, dy),
            Dropout => node.dropout(pass, self.first, dy),
            Activation => node.activation.backward(backend, y, dy),
        });
        if node.input.gradient == node.output.gradient {
            return;
        }
        // A max pool has so little else to do that it clears each part just before it writes it.
        let dx =
            gradient(earlier, &node.input, samples, node.clears[0] && node.kind != Kind::MaxPool);
        by_kind!(self, node, {
            Conv => node.conv_backward(pass, dy, dx),
            Winograd => {
                let dw = &mut self.sums[node.gradients()[0].clone()];
                node.winograd_backward(pass, [x, dy], [dx, dw], self.scratch);
            },
            Wide => wide.add_to(backend, self.first, node.rows, dx),
            Depthwise => node.depthwise_backward(pass, dy, dx),
            MaxPool => node.max_pool_backward(backend, x, y, dy, dx),
            AveragePool => node.average_pool_backward(backend, dy, dx),
            Reshape => reshape(&node.output, dy, &node.input, dx, |dy, dx| *dx += dy),
            Add | Norm | Dropout | Activation | Deferred => add(backend, dy, dx),
        });
    }
}

/// A tensor's gradient, ready to be added to, since a residual branch may have written first.
fn gradient<'a>(all: &'a mut [f32], tensor: &Tensor, samples: usize, clear: bool) -> &'a mut [f32] {
    let gradient = &mut all[tensor.gradient..][..samples * tensor.floats()];
    if clear {
        gradient.fill(0.0);
    }
    gradient
}
