//! Labelled data, from the bundled set or a user's files.

mod mnist;
mod samples;

pub use mnist::mnist;
pub use samples::{Dataset, Samples, Targets, Values};
