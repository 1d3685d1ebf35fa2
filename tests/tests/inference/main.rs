//! Holds inference to independent answers: TensorFlow Lite Micro's, and a plain interpreter's.

mod chips;
mod damage;
mod random;
mod tflite;
