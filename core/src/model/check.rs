//! Works out a model's shapes, and says in a sentence why a model cannot work.

use super::{Message, Model, Op, Shape, Window};

/// The most layers in a model.
pub const MAX_LAYERS: usize = 1024;
/// The most values in one tensor.
pub const MAX_VALUES: usize = 1 << 24;
/// The most weights in a model.
pub const MAX_WEIGHTS: usize = 1 << 26;

/// Why a model cannot work.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct ModelError {
    /// The layer at fault, counted from 1; 0 for the model as a whole.
    pub layer: usize,
    /// That layer's type.
    pub name: &'static str,
    /// What is wrong with it.
    pub cause: Cause,
}

/// What is wrong with a layer.
#[derive(Clone, Copy, Debug, PartialEq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum Cause {
    /// The model has no layers, or more than [`MAX_LAYERS`].
    LayerCount,
    /// A size, stride or dilation is zero.
    Zero,
    /// A tensor is past [`MAX_VALUES`], or the weights are past [`MAX_WEIGHTS`].
    TooLarge,
    /// The window is larger than its padded input.
    WindowTooLarge { size: [usize; 2], dilated: bool, input: Shape },
    /// The layer names a tensor that is not computed before it.
    NotEarlier { tensor: usize },
    /// Two shapes that must agree do not.
    Mismatch { first: Shape, second: Shape },
    /// The dropout rate is outside `0..1`.
    Rate,
    /// The layer mixes floats and integers.
    MixedTypes,
}

/// How many numbers a layer learns.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ParameterCounts {
    /// Weights, or batch norm's gains.
    pub weights: usize,
    /// Biases: one for each output channel.
    pub biases: usize,
}

impl Op {
    /// What the operation learns, given its input.
    pub const fn parameter_counts(&self, input: Shape) -> ParameterCounts {
        let (fan_in, biases) = match *self {
            Self::Dense { units } => (input.values(), units),
            Self::Conv { filters, window: Window { size, .. } } => {
                (Shape::image(size[0], size[1], input.channels).values(), filters)
            }
            Self::Depthwise { multiplier, window: Window { size, .. } } => {
                (size[0].saturating_mul(size[1]), input.channels.saturating_mul(multiplier))
            }
            Self::BatchNorm => (1, input.channels),
            Self::Constant { shape } => {
                return ParameterCounts { weights: shape.values(), biases: 0 };
            }
            _ => (0, 0),
        };
        ParameterCounts { weights: fan_in.saturating_mul(biases), biases }
    }

    /// The result's shape. `other` is that of the tensor named by [`with`](Self::with), if any.
    pub const fn output(&self, input: Shape, other: Shape) -> Result<Shape, Cause> {
        let mismatch = Err(Cause::Mismatch { first: input, second: other });
        let Shape { height, width, channels } = input;
        Ok(match *self {
            Self::Dense { units } => Shape::vector(units),
            Self::Conv { filters, window } => return slide(window, input, filters),
            Self::Depthwise { multiplier, window } => {
                return slide(window, input, channels.saturating_mul(multiplier));
            }
            Self::MaxPool { window } | Self::AveragePool { window } => {
                return slide(window, input, channels);
            }
            Self::Mean { axis: None } => Shape::vector(channels),
            Self::Mean { axis: Some(axis) } => input.resized(axis, 1),
            Self::Add { .. } | Self::Multiply { .. } => match input.broadcast(other) {
                Some(shape) => shape,
                None => return mismatch,
            },
            Self::Concat { axis, .. } if input.resized(axis, 1).equals(other.resized(axis, 1)) => {
                input.resized(axis, input.along(axis).saturating_add(other.along(axis)))
            }
            Self::Concat { .. } => return mismatch,
            Self::Pad { before, after } => Shape::image(
                height.saturating_add(before[0]).saturating_add(after[0]),
                width.saturating_add(before[1]).saturating_add(after[1]),
                channels.saturating_add(before[2]).saturating_add(after[2]),
            ),
            Self::Reshape { shape } if shape.values() != input.values() => {
                return Err(Cause::Mismatch { first: input, second: shape });
            }
            Self::Reshape { shape } | Self::Constant { shape } => shape,
            Self::Dropout { rate } if !(rate >= 0.0 && rate < 1.0) => return Err(Cause::Rate),
            _ => input,
        })
    }
}

const fn slide(window: Window, input: Shape, channels: usize) -> Result<Shape, Cause> {
    let Window { size, stride, dilation, .. } = window;
    match (window.over(input), size, stride, dilation) {
        (Some(walk), ..) => Ok(walk.output(channels)),
        (_, [0, _] | [_, 0], ..) | (_, _, [0, _] | [_, 0], _) | (.., [0, _] | [_, 0]) => {
            Err(Cause::Zero)
        }
        _ => {
            Err(Cause::WindowTooLarge { size, dilated: dilation[0] > 1 || dilation[1] > 1, input })
        }
    }
}

impl Shape {
    const fn check(self) -> Result<Self, Cause> {
        match self.values() {
            0 => Err(Cause::Zero),
            1..=MAX_VALUES => Ok(self),
            _ => Err(Cause::TooLarge),
        }
    }
}

impl Model<'_> {
    /// Checks the model, and writes the shape of each tensor: the input's, then each layer's.
    ///
    /// # Panics
    /// If `shapes` has no room for one more than the layers.
    pub const fn shapes(&self, shapes: &mut [Shape]) -> Result<(), ModelError> {
        if self.layers.is_empty() || self.layers.len() > MAX_LAYERS {
            return Err(ModelError { layer: 0, name: "", cause: Cause::LayerCount });
        }
        shapes[0] = match self.input.check() {
            Ok(shape) => shape,
            Err(cause) => return Err(ModelError { layer: 0, name: "", cause }),
        };
        let (mut index, mut weights) = (0, 0usize);
        while index < self.layers.len() {
            shapes[index + 1] = match self.layer_shape(index, shapes) {
                Ok(shape) => shape,
                Err(cause) => return Err(self.error(index, cause)),
            };
            let counts = self.layers[index].op.parameter_counts(shapes[self.source(index)]);
            weights = weights.saturating_add(counts.weights);
            if weights > MAX_WEIGHTS {
                return Err(self.error(index, Cause::TooLarge));
            }
            index += 1;
        }
        Ok(())
    }

    const fn layer_shape(&self, index: usize, shapes: &[Shape]) -> Result<Shape, Cause> {
        let (op, source) = (&self.layers[index].op, self.source(index));
        let other = match op.with() {
            Some(tensor) => tensor,
            None => source,
        };
        let latest = if source > other { source } else { other };
        if latest > index {
            return Err(Cause::NotEarlier { tensor: latest });
        }
        match op.output(shapes[source], shapes[other]) {
            Ok(shape) => shape.check(),
            error => error,
        }
    }

    pub(crate) const fn error(&self, index: usize, cause: Cause) -> ModelError {
        ModelError { layer: index + 1, name: self.layers[index].op.name(), cause }
    }
}

impl ModelError {
    /// The fault, as a sentence.
    pub const fn message(&self) -> Message {
        let subject = match self.layer {
            0 => Message::new().text("the model "),
            layer => {
                Message::new().text("layer ").number(layer).text(" (").text(self.name).text(") ")
            }
        };
        match self.cause {
            Cause::LayerCount => {
                subject.text("must have from 1 to ").number(MAX_LAYERS).text(" layers")
            }
            Cause::Zero => subject.text("has a size, stride or dilation of 0"),
            Cause::TooLarge => subject
                .text("passes the limit of ")
                .number(MAX_VALUES)
                .text(" values in a tensor or ")
                .number(MAX_WEIGHTS)
                .text(" weights in a model"),
            Cause::WindowTooLarge { size, dilated, input } => subject
                .text("has a ")
                .sizes(&size)
                .text(if dilated { " dilated" } else { "" })
                .text(" window, but its input is only ")
                .sizes(&[input.height, input.width]),
            Cause::NotEarlier { tensor } => {
                subject.text("reads layer ").number(tensor).text(", which does not come before it")
            }
            Cause::Mismatch { first, second } => subject
                .text("needs matching shapes, but has ")
                .sizes(&[first.height, first.width, first.channels])
                .text(" and ")
                .sizes(&[second.height, second.width, second.channels]),
            Cause::Rate => subject.text("needs a rate of at least 0 and below 1"),
            Cause::MixedTypes => subject.text("mixes floats and integers"),
        }
    }

    /// The likely remedy.
    pub const fn fix(&self) -> &'static str {
        match self.cause {
            Cause::LayerCount => "change the list of layers",
            Cause::Zero => "use 1 or more",
            Cause::TooLarge => "use fewer units or filters, or pool the input first",
            Cause::WindowTooLarge { .. } => "use a smaller window, or \"same\" padding",
            Cause::NotEarlier { .. } => "name an earlier layer, counting from 1; 0 is the input",
            Cause::Mismatch { .. } => {
                "give both branches the same filters, strides and \"same\" padding"
            }
            Cause::Rate => "use a rate such as 0.5",
            Cause::MixedTypes => "make every layer's weights f32, or none",
        }
    }

    /// Stops with the fault and its remedy. In a constant, this is the compile error.
    pub const fn fail(&self) -> ! {
        panic!("{}", self.message().text("; ").text(self.fix()).as_str())
    }
}

impl core::fmt::Display for ModelError {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.write_str(self.message().as_str())
    }
}

impl core::error::Error for ModelError {}
