//! Layers, and the functions that declare them.

use crate::numbers::Format;
use crate::ops::{Activation, Op, activation_layers};
use crate::shape::{Padding, Window};

/// One operation and the tensor that it reads.
///
/// Tensors are numbered: 0 is the model's input, and `n` is the output of the `n`th layer.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Layer {
    /// What the layer computes.
    pub op: Op,
    /// The tensor that it reads, if not the one before it.
    pub input: Option<usize>,
    /// How its weights are stored, if not as the model's.
    pub format: Option<Format>,
    /// Whether the planner may merge it into the layer that it reads.
    pub fusable: bool,
}

impl Layer {
    /// A layer that reads the one before it.
    pub const fn new(op: Op) -> Self {
        Self { op, input: None, format: None, fusable: true }
    }

    /// Reads this tensor instead of the one before it: 0 is the model's input, `n` the `n`th layer.
    pub const fn reading(mut self, tensor: usize) -> Self {
        self.input = Some(tensor);
        self
    }

    /// Stores this layer's weights in another format than the model's.
    pub const fn weights(mut self, format: Format) -> Self {
        self.format = Some(format);
        self
    }

    /// Keeps the layer a step of its own, so that its input and output may differ in scale.
    pub const fn unfused(mut self) -> Self {
        self.fusable = false;
        self
    }

    /// Moves the window this far at a time.
    ///
    /// # Panics
    /// This method, [`dilation`](Self::dilation) and [`same`](Self::same) need a layer with a
    /// window. In a constant, that is a compile error.
    pub const fn stride(mut self, stride: usize) -> Self {
        self.window_mut().stride = [stride; 2];
        self
    }

    /// Spreads the window's taps this far apart.
    pub const fn dilation(mut self, dilation: usize) -> Self {
        self.window_mut().dilation = [dilation; 2];
        self
    }

    /// Pads the input, so that a stride of 1 keeps its size.
    pub const fn same(mut self) -> Self {
        self.window_mut().padding = Padding::Same;
        self
    }

    const fn window_mut(&mut self) -> &mut Window {
        let window = self.op.window_mut();
        window.expect("only convolutions and pools have a stride, dilation or padding")
    }
}

/// A fully connected layer.
pub const fn dense(units: usize) -> Layer {
    Layer::new(Op::Dense { units })
}

/// A convolution with square filters.
pub const fn conv(filters: usize, kernel: usize) -> Layer {
    Layer::new(Op::Conv { filters, window: Window::new([kernel; 2]) })
}

/// A convolution along a signal.
pub const fn conv1d(filters: usize, kernel: usize) -> Layer {
    Layer::new(Op::Conv { filters, window: Window::new([1, kernel]) })
}

/// One square filter for each channel.
pub const fn depthwise(kernel: usize) -> Layer {
    Layer::new(Op::Depthwise { multiplier: 1, window: Window::new([kernel; 2]) })
}

/// One filter along a signal for each channel.
pub const fn depthwise1d(kernel: usize) -> Layer {
    Layer::new(Op::Depthwise { multiplier: 1, window: Window::new([1, kernel]) })
}

/// The largest value of each square.
pub const fn max_pool(size: usize) -> Layer {
    Layer::new(Op::MaxPool { window: Window::new([size; 2]) }).stride(size)
}

/// The largest value of each stretch of a signal.
pub const fn max_pool1d(size: usize) -> Layer {
    Layer::new(Op::MaxPool { window: Window::new([1, size]) }).stride(size)
}

/// The mean of each square.
pub const fn average_pool(size: usize) -> Layer {
    Layer::new(Op::AveragePool { window: Window::new([size; 2]) }).stride(size)
}

/// The mean of each stretch of a signal.
pub const fn average_pool1d(size: usize) -> Layer {
    Layer::new(Op::AveragePool { window: Window::new([1, size]) }).stride(size)
}

/// The mean of each channel over all positions.
pub const fn global_average_pool() -> Layer {
    Layer::new(Op::Mean { axis: None })
}

/// A residual connection: adds the output of layer `with`, counted from 1. 0 is the model's input.
pub const fn add(with: usize) -> Layer {
    Layer::new(Op::Add { with })
}

/// Batch normalisation. It costs nothing on the chip after a convolution or dense layer.
pub const fn batch_norm() -> Layer {
    Layer::new(Op::BatchNorm)
}

/// Zeroes a fraction of the values during training.
pub const fn dropout(rate: f32) -> Layer {
    Layer::new(Op::Dropout { rate })
}

activation_layers!();
