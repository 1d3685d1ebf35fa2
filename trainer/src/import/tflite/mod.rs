//! TensorFlow Lite: `read` gives a file's graph, and `lower` turns its operators into layers.

mod lower;
mod read;

pub use lower::lower;
