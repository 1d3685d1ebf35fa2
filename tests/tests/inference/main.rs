//! Holds inference to independent answers: TensorFlow Lite Micro's, and a plain interpreter's.

mod chips;
mod crowd;
mod file;
mod plan;
mod random;
mod sections;
mod tflite;
