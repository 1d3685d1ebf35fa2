//! Holds inference to independent answers: TensorFlow Lite Micro's, and a plain interpreter's.

mod random;
mod tflite;
