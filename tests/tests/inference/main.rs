//! Holds inference to independent answers: TensorFlow Lite Micro's, and a plain interpreter's.

mod chips;
mod file;
mod many_fixed;
mod plan;
mod random;
mod tflite;
