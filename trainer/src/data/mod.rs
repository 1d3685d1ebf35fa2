//! Labelled data, from the bundled set or a user's files.
//!
//! | Folder | Job |
//! |---|---|
//! | `files`, `table`, `array`, `pictures` | Each format, as people save it |
//! | `read` | Turns files into samples, strictly as a [`Schema`] says |
//! | `guess` | Fills in a schema's open keys, and says what it chose |
//! | `split` | Holds out samples that stand for the future |
//!
//! For a new model, [`load`] guesses, reads, splits and fits the scaling. A model that exists
//! brings its own schema to [`load_for`] and [`inputs_for`]. Values stay raw: the model scales them.

mod account;
mod answers;
mod array;
mod checks;
mod files;
mod guess;
pub(crate) mod line;
mod matching;
mod mnist;
pub(crate) mod names;
mod origins;
mod pictures;
mod read;
mod samples;
mod scaling;
mod schema;
mod split;
mod statistics;
mod table;
#[cfg(test)]
mod tests;
mod training;
mod values;

pub use account::{Account, Layers, Reader};
pub use array::{Array, Scalar, npy};
pub use checks::{clipped, range_warning};
pub use matching::{Inputs, Matched, calibration_for, inputs_for, load_for};
pub use mnist::mnist;
pub use origins::{Origin, Origins};
pub use samples::{Dataset, Samples, Targets};
pub use schema::{Goal, Ground, Kind, Missing, Schema, Split, is_bundled};
pub use split::count_once;
pub use training::{ENOUGH_TO_TEST, Loaded, load, load_as};
pub use values::Values;
