//! Layers, and the functions that declare them.

use super::{Axis, Element, Format, Padding, Shape, Window};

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

/// What a layer computes.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Op {
    /// Connects every input value to each of `units` outputs. Weights are `[input value][unit]`.
    Dense { units: usize },
    /// Convolution. Weights are `[row][column][input channel][filter]`.
    Conv { filters: usize, window: Window },
    /// Convolves each channel with `multiplier` filters of its own. Weights are
    /// `[row][column][input channel][multiplier]`.
    Depthwise { multiplier: usize, window: Window },
    /// The largest value in each window.
    MaxPool { window: Window },
    /// The mean of each window's positions that lie inside the input.
    AveragePool { window: Window },
    /// The mean along an axis, which keeps a size of 1, or over all positions if there is none.
    Mean { axis: Option<Axis> },
    /// Adds tensor `with`. Either operand repeats along the axes where its size is 1.
    Add { with: usize },
    /// Multiplies by tensor `with`. Either operand repeats along the axes where its size is 1.
    Multiply { with: usize },
    /// Appends tensor `with` along an axis.
    Concat { with: usize, axis: Axis },
    /// Surrounds the input with zeros. Both arrays are `[height, width, channels]`.
    Pad { before: [usize; 3], after: [usize; 3] },
    /// The same values in another shape.
    Reshape { shape: Shape },
    /// A stored tensor, whose values are the layer's weights. It reads nothing.
    Constant { shape: Shape },
    /// Standardises each channel over the batch, then applies a learnt gain and bias.
    BatchNorm,
    /// Zeroes this fraction of its values during training.
    Dropout { rate: f32 },
    /// A function of each value.
    Activation(Activation),
    /// Turns the channels of each position into probabilities.
    Softmax { beta: f32 },
    /// Quantises, dequantises or requantises.
    Convert { to: Element },
}

/// A function applied to each value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Activation {
    /// `max(x, 0)`.
    Relu,
    /// Clamps to `0..=6`.
    Relu6,
    /// Clamps to `-1..=1`.
    Relu1,
    /// Multiplies negative values by this slope.
    LeakyRelu(f32),
    /// The hyperbolic tangent.
    Tanh,
    /// `1 / (1 + exp(-x))`.
    Sigmoid,
}

impl Activation {
    /// The lowest and highest result, for the activations that only clamp.
    pub const fn bounds(self) -> Option<(f32, f32)> {
        match self {
            Self::Relu => Some((0.0, f32::INFINITY)),
            Self::Relu6 => Some((0.0, 6.0)),
            Self::Relu1 => Some((-1.0, 1.0)),
            _ => None,
        }
    }
}

impl Op {
    /// The name that recipes and messages use.
    pub const fn name(&self) -> &'static str {
        match self {
            Self::Dense { .. } => "dense",
            Self::Conv { .. } => "conv",
            Self::Depthwise { .. } => "depthwise",
            Self::MaxPool { .. } => "max_pool",
            Self::AveragePool { .. } => "average_pool",
            Self::Mean { axis: None } => "global_average_pool",
            Self::Mean { .. } => "mean",
            Self::Add { .. } => "add",
            Self::Multiply { .. } => "multiply",
            Self::Concat { .. } => "concat",
            Self::Pad { .. } => "pad",
            Self::Reshape { .. } => "reshape",
            Self::Constant { .. } => "constant",
            Self::BatchNorm => "batch_norm",
            Self::Dropout { .. } => "dropout",
            Self::Activation(Activation::Relu) => "relu",
            Self::Activation(Activation::Relu6) => "relu6",
            Self::Activation(Activation::Relu1) => "relu1",
            Self::Activation(Activation::LeakyRelu(_)) => "leaky_relu",
            Self::Activation(Activation::Tanh) => "tanh",
            Self::Activation(Activation::Sigmoid) => "sigmoid",
            Self::Softmax { .. } => "softmax",
            Self::Convert { .. } => "convert",
        }
    }

    /// The second tensor that the operation reads, if it has one.
    pub const fn with(&self) -> Option<usize> {
        match *self {
            Self::Add { with } | Self::Multiply { with } | Self::Concat { with, .. } => Some(with),
            _ => None,
        }
    }

    /// The operation's window, if it has one.
    pub const fn window(&self) -> Option<Window> {
        let mut op = *self;
        match op.window_mut() {
            Some(window) => Some(*window),
            None => None,
        }
    }

    /// The operation's window, to change, if it has one.
    pub const fn window_mut(&mut self) -> Option<&mut Window> {
        match self {
            Self::Conv { window, .. }
            | Self::Depthwise { window, .. }
            | Self::MaxPool { window }
            | Self::AveragePool { window } => Some(window),
            _ => None,
        }
    }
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
        self.op
            .window_mut()
            .expect("only convolutions and pools have a stride, dilation or padding")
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

/// `max(x, 0)`.
pub const fn relu() -> Layer {
    Layer::new(Op::Activation(Activation::Relu))
}

/// The hyperbolic tangent.
pub const fn tanh() -> Layer {
    Layer::new(Op::Activation(Activation::Tanh))
}

/// `1 / (1 + exp(-x))`.
pub const fn sigmoid() -> Layer {
    Layer::new(Op::Activation(Activation::Sigmoid))
}
