//! The types that tie a [`Learner`](super::Learner)'s buffers and arguments to its model.

use core::fmt;

use super::layout::{Layout, Setup};
use super::loss::{cross_entropy, squared_error};
use super::node::Node;
use crate::Fixed;
use crate::model::{Model, Shape};

/// A model with its training layout as a constant. [`model!`](crate::model!) declares one.
pub trait Trainable: Fixed {
    #[doc(hidden)]
    const LAYOUT: Layout;
    #[doc(hidden)]
    const NODES: &'static [Node];
    /// Its weights and biases: `[f32; N]`.
    type Parameters: Floats + AsRef<[f32]> + AsMut<[f32]>;
    /// Its activations and all gradients: `[f32; N]`.
    type Workspace: Floats + AsMut<[f32]>;
}

/// Lays out a constant model for a chip: one sample at a time, in the least memory. `N` is one
/// more than its layers.
pub const fn chip_layout<const N: usize>(model: &Model) -> (Layout, [Node; N]) {
    let setup = Setup { lanes: 1, samples: 1, statistics: false, wide: false };
    let (mut shapes, mut nodes) = ([Shape::vector(1); N], [Node::EMPTY; N]);
    match model.shapes(&mut shapes) {
        Ok(()) => (Layout::new(model, &shapes, setup, &mut nodes), nodes),
        Err(error) => error.fail(),
    }
}

/// Implements [`Trainable`] for a type that has a `MODEL`.
#[doc(hidden)]
#[macro_export]
macro_rules! trainable {
    ($name:ident) => {
        const _: () = {
            use $crate::train::Trainable;
            use $crate::train::passes::{Layout, Node, chip_layout};
            const LAID_OUT: (Layout, [Node; $name::MODEL.layers.len() + 1]) =
                chip_layout(&$name::MODEL);

            impl Trainable for $name {
                const LAYOUT: Layout = LAID_OUT.0;
                const NODES: &'static [Node] = &LAID_OUT.1;
                type Parameters = [f32; LAID_OUT.0.parameters];
                type Workspace = [f32; LAID_OUT.0.arena()];
            }
        };
    };
}

/// A float, or an array of these.
pub trait Floats: Copy {
    /// All zero.
    const ZEROS: Self;
}

impl Floats for f32 {
    const ZEROS: Self = 0.0;
}

impl<T: Floats, const N: usize> Floats for [T; N] {
    const ZEROS: Self = [T::ZEROS; N];
}

/// As many floats as the array `A` has: that array, or one of nalgebra's vectors.
#[diagnostic::on_unimplemented(
    message = "this model needs `{A}` here",
    label = "this is `{Self}`",
    note = "give an array or a nalgebra `SVector` with one f32 for each value"
)]
pub trait Values<A> {
    /// The floats.
    fn values(&self) -> &[f32];
}

#[diagnostic::do_not_recommend]
impl<const N: usize> Values<[f32; N]> for [f32; N] {
    fn values(&self) -> &[f32] {
        self
    }
}

#[cfg(feature = "nalgebra")]
#[diagnostic::do_not_recommend]
impl<const N: usize> Values<[f32; N]> for nalgebra::SVector<f32, N> {
    fn values(&self) -> &[f32] {
        self.as_slice()
    }
}

/// Why a sample was not learnt. The learner is as it was.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LearnError {
    /// The model has no output for this class.
    UnknownClass(usize),
    /// The input holds a NaN or an infinity.
    BadInput,
    /// The loss is not finite: the target is not, or the learning rate is too high.
    Diverged,
}

impl fmt::Display for LearnError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::UnknownClass(class) => write!(f, "the model has no class {class}"),
            Self::BadInput => f.write_str("the input holds a NaN or an infinity"),
            Self::Diverged => f.write_str("the loss is not finite; lower the learning rate"),
        }
    }
}

impl core::error::Error for LearnError {}

/// The right answer for a model whose outputs are the array `A`: a class's index, which is judged
/// by cross-entropy, or a reference to the wanted outputs, which are judged by squared error.
#[diagnostic::on_unimplemented(
    message = "this model's answer is a class (`usize`) or `&{A}`",
    label = "this is `{Self}`"
)]
pub trait Answer<A> {
    /// The loss of `output`. Writes its gradient.
    fn loss(self, output: &[f32], gradient: &mut [f32]) -> Result<f32, LearnError>;
}

impl<A> Answer<A> for usize {
    fn loss(self, logits: &[f32], gradient: &mut [f32]) -> Result<f32, LearnError> {
        if self >= logits.len() {
            return Err(LearnError::UnknownClass(self));
        }
        Ok(cross_entropy(logits, self, 0.0, 1.0, gradient))
    }
}

impl<A, V: Values<A>> Answer<A> for &V {
    fn loss(self, output: &[f32], gradient: &mut [f32]) -> Result<f32, LearnError> {
        Ok(squared_error(output, self.values().iter().copied(), 1.0, gradient))
    }
}
