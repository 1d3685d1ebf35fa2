//! A plain, slow interpreter: one layer at a time, one value at a time, nothing fused.
//!
//! It shares no code with the core's planner or kernels, and is itself held to TensorFlow Lite
//! Micro's outputs. Tensors go in and out as little-endian bytes, as they do on a chip.

mod fixed_point;
mod float;
mod grid;
mod integer;

use motenet::import::Network;

/// The network's output for one input.
pub fn run(network: &Network, input: &[u8]) -> Vec<u8> {
    match network {
        Network::Integer(network) => integer::run(network, input),
        Network::Float(network) => float::run(network, input),
    }
}

/// The floats in a tensor's bytes.
pub fn floats(bytes: &[u8]) -> Vec<f32> {
    bytes.as_chunks().0.iter().map(|&bytes| f32::from_le_bytes(bytes)).collect()
}
