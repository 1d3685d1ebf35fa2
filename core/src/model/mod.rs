//! What a model is: an input shape and a list of layers, as a plain value.

#[cfg(not(slim))]
mod architecture;
#[cfg(not(slim))]
mod check;
#[cfg(not(slim))]
mod layer;
#[cfg(not(slim))]
pub(crate) mod message;
#[cfg(not(exported))]
pub mod zoo;

#[cfg(not(slim))]
pub use {
    crate::ops::{Activation, Cause, Op},
    crate::shape::{Axis, Padding, Window},
    architecture::Model,
    check::{MAX_WEIGHTS, ModelError},
    layer::*,
};

pub use crate::numbers::{Element, Format};
pub use crate::shape::{MAX_VALUES, Shape};

/// The most layers in a model.
pub const MAX_LAYERS: usize = 1024;
