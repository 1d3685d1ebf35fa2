//! Labelled data, from the bundled set or a user's files.
//!
//! A reader for each form (tables, arrays, pictures, recordings) finds samples and their answers.
//! For a new model, [`load`] splits them and fits their scaling. For one that exists, [`load_for`]
//! and [`inputs_for`] put them in its terms. Values stay raw: the model scales them.

mod answers;
mod array;
mod folders;
mod form;
mod found;
pub(crate) mod line;
mod matching;
mod mnist;
pub(crate) mod names;
mod options;
mod pictures;
mod recordings;
mod samples;
mod scaling;
mod split;
mod stream;
mod table;
#[cfg(test)]
mod tests;
mod training;

pub use array::{Array, Scalar, npy};
use found::{Details, Found};
pub use matching::{Inputs, calibration_for, inputs_for, load_for};
pub use mnist::mnist;
pub use options::{DataOptions, Goal, is_bundled};
pub use samples::{Dataset, Samples, Targets, Values};
pub use scaling::range_warning;
pub use training::{ENOUGH_TO_TEST, Loaded, load};
