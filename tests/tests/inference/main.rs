//! Holds inference to independent answers: TensorFlow Lite Micro's, and a plain interpreter's.

mod damage;
mod random;
mod tflite;
