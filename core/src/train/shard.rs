//! Runs a node's forward and backward passes on the samples of one arena.

#[cfg(feature = "std")]
use super::desktop::{statistics, wide, winograd};
use super::layers::pointwise::{self, add, reshape};
use super::layers::{conv, depthwise, norm, pool};
use super::layout::Layout;
use super::node::{FloatTensor, Kind, Node, Pass};

/// Runs the arm for a node's kind. Arms that the model does not use fold away.
macro_rules! by_kind {
    ($shard:ident, $node:ident, { $($(#[$cfg:meta])* $($kind:ident)|+ => $pass:expr,)* }) => {
        match $node.kind {
            $($(#[$cfg])* $(Kind::$kind)|+ => if $shard.kinds & ($(1 << Kind::$kind as u16)|+) != 0 { $pass },)*
        }
    };
}

/// Some of a batch's samples, in an arena of their own.
pub struct Shard<'a> {
    values: &'a mut [f32],
    gradients: &'a mut [f32],
    sums: &'a mut [f32],
    #[cfg_attr(not(feature = "std"), expect(dead_code))]
    scratch: &'a mut [f32],
    /// The place of its first sample in the batch.
    first: usize,
    samples: usize,
    kinds: u16,
}

impl<'a> Shard<'a> {
    /// Views an arena of [`Layout::arena`] floats, which were zero at first, as holding these
    /// samples of a batch.
    #[inline(always)]
    pub fn new(layout: &Layout, arena: &'a mut [f32], samples: core::ops::Range<usize>) -> Self {
        let (values, rest) = arena.split_at_mut(layout.values);
        let (gradients, rest) = rest.split_at_mut(layout.gradients);
        let (sums, scratch) = rest.split_at_mut(layout.sums);
        let first = samples.start;
        let samples = samples.len();
        Self { values, gradients, sums, scratch, first, samples, kinds: layout.kinds }
    }

    /// Fills one sample of the `input` node: `write` gives its values, which are then padded.
    #[inline(always)]
    pub fn load(&mut self, input: &Node, sample: usize, write: impl FnOnce(&mut [f32])) {
        let FloatTensor { shape, pitch, .. } = input.output;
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
        let FloatTensor { shape, values, gradient, .. } = node.output;
        let start = sample * node.output.floats();
        let y = &self.values[values + start..][..shape.values()];
        (y, &mut self.gradients[gradient + start..][..shape.values()])
    }

    /// The sums of the parameters' gradients. The backward pass adds to them.
    pub fn sums(&mut self) -> &mut [f32] {
        self.sums
    }

    /// Computes a node's output. A batch norm's statistics must be ready.
    #[inline(always)]
    pub fn forward(&mut self, pass: &Pass, node: &Node) {
        let (earlier, y) = self.values.split_at_mut(node.output.values);
        let y = &mut y[..self.samples * node.output.floats()];
        let values =
            |tensor: &FloatTensor| &earlier[tensor.values..][..self.samples * tensor.floats()];
        let in_place =
            matches!(node.kind, Kind::Activation | Kind::Deferred | Kind::Dropout | Kind::Add);
        if in_place && node.input.values != node.output.values {
            y.copy_from_slice(values(&node.input));
        }
        by_kind!(self, node, {
            Conv => conv::forward(node, pass, values(&node.input), y),
            #[cfg(feature = "std")]
            Winograd => winograd::forward(node, pass, values(&node.input), y, self.scratch),
            #[cfg(feature = "std")]
            Wide => unreachable!("a wide layer has its own pass"),
            Depthwise => depthwise::forward(node, pass, values(&node.input), y),
            MaxPool => pool::max(node, pass.cpu, values(&node.input), y),
            AveragePool => pool::average(node, pass.cpu, values(&node.input), y),
            Norm => norm::forward(node, pass, values(&node.input), y),
            Add => add(pass.cpu, values(&node.other), y),
            Reshape => reshape(&node.input, values(&node.input), &node.output, y, |x, y| *y = x),
            Dropout => pointwise::dropout(node, pass, self.first, y),
            Activation => pointwise::activate(node, pass.cpu, y),
            None | Deferred => (),
        });
    }

    /// Adds to the gradients of a node's weights and biases. This comes before its
    /// [`backward`](Self::backward), which may overwrite the output's gradient.
    #[inline(always)]
    pub fn parameter_gradients(&mut self, pass: &Pass, node: &Node) {
        if node.rows == 0 {
            return;
        }
        let x = &self.values[node.input.values..][..self.samples * node.input.floats()];
        let dy = &self.gradients[node.output.gradient..][..self.samples * node.output.floats()];
        let [weights, biases] = node.gradients();
        let (dw, db) = self.sums[weights.start..biases.end].split_at_mut(weights.len());
        by_kind!(self, node, {
            Norm => return norm::parameter_gradients(node, pass, x, dy, dw, db),
            Conv => conv::weight_gradient(node, pass.cpu, x, dy, dw),
            Depthwise => depthwise::weight_gradient(node, pass.cpu, x, dy, dw),
            // Their backward passes form the weights' gradient too.
            #[cfg(feature = "std")]
            Winograd | Wide => (),
            None | MaxPool | AveragePool | Add | Reshape | Dropout | Activation | Deferred => (),
        });
        if !node.centred {
            conv::bias_gradient(node, pass.cpu, dy, db);
        }
    }

    /// Backpropagates the gradient of a node's output to its inputs.
    #[inline(always)]
    pub fn backward(&mut self, pass: &Pass, node: &Node) {
        let Self { samples, first, .. } = *self;
        let values =
            |tensor: &FloatTensor| &self.values[tensor.values..][..samples * tensor.floats()];
        let x = values(&node.input);
        let y = values(&node.output);
        let (earlier, dy) = self.gradients.split_at_mut(node.output.gradient);
        let dy = &mut dy[..y.len()];
        if node.kind == Kind::Add && node.other.learns {
            add(pass.cpu, dy, gradient(earlier, &node.other, samples, node.clears[1]));
        }
        if !node.input.learns {
            return;
        }
        // A layer that worked on `dy` in place is done if its input shares that gradient.
        let shared = node.input.gradient == node.output.gradient;
        // A max pool is faster if it clears each part just before it writes it.
        let clear = node.clears[0] && node.kind != Kind::MaxPool;
        let dx = if shared { &mut [] } else { gradient(earlier, &node.input, samples, clear) };
        by_kind!(self, node, {
            Conv => return conv::backward(node, pass, dy, dx),
            #[cfg(feature = "std")]
            Winograd => {
                let dw = &mut self.sums[node.gradients()[0].clone()];
                return winograd::backward(node, pass, [x, dy], [dx, dw], self.scratch);
            },
            #[cfg(feature = "std")]
            Wide => unreachable!("a wide layer has its own pass"),
            Depthwise => return depthwise::backward(node, pass, dy, dx),
            MaxPool => return pool::max_backward(node, pass.cpu, x, y, dy, dx),
            AveragePool => return pool::average_backward(node, pass.cpu, dy, dx),
            Reshape => return reshape(&node.output, dy, &node.input, dx, |dy, dx| *dx += dy),
            Norm => norm::backward(node, pass, x, dy),
            Dropout => pointwise::dropout(node, pass, first, dy),
            Activation => pointwise::activate_backward(node, pass.cpu, x, y, dy),
            None | Add | Deferred => (),
        });
        if !shared {
            add(pass.cpu, dy, dx);
        }
    }
}

#[cfg(feature = "std")]
impl Shard<'_> {
    /// Measures a batch norm's input, for [`statistics::pool_moments`].
    pub fn measure(&mut self, pass: &Pass, node: &Node) {
        let x = &self.values[node.input.values..][..self.samples * node.input.floats()];
        statistics::measure(node, pass.cpu, x, &mut self.sums[statistics::moments(node)]);
    }

    /// Finishes a wide layer's output: its biases, plus what [`wide::forward_blocks`] wrote.
    pub fn forward_wide(&mut self, pass: &Pass, node: &Node, sums: wide::Exchange) {
        let y = &mut self.values[node.output.values..][..self.samples * node.output.floats()];
        y.chunks_exact_mut(node.pitch()).for_each(|y| y.copy_from_slice(pass.biases(node)));
        sums.add_to(pass.cpu, self.first, node.pitch(), y);
    }

    /// Takes its input's gradient from what [`wide::backward_blocks`] wrote.
    pub fn backward_wide(&mut self, pass: &Pass, node: &Node, gradients: wide::Exchange) {
        let dx = gradient(self.gradients, &node.input, self.samples, node.clears[0]);
        gradients.add_to(pass.cpu, self.first, node.rows, dx);
    }
}

/// A tensor's gradient for `count` samples. Passes add to it, since a residual branch may have
/// written first, so only the first writer may `clear` it.
fn gradient<'a>(all: &'a mut [f32], of: &FloatTensor, count: usize, clear: bool) -> &'a mut [f32] {
    let gradient = &mut all[of.gradient..][..count * of.floats()];
    if clear {
        gradient.fill(0.0);
    }
    gradient
}
