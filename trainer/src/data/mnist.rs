//! MNIST, by Yann LeCun and Corinna Cortes (CC BY-SA 3.0), embedded so that it works offline.

use std::io::Read;

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::model::Shape;

use super::{Dataset, Samples, Targets, Values};
use crate::network::Interface;

const SHAPE: Shape = Shape::image(28, 28, 1);
const VALIDATION: usize = 5000;

fn unpack(gzip: &[u8], header_bytes: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    flate2::read::GzDecoder::new(gzip)
        .read_to_end(&mut bytes)
        .expect("the embedded files are whole");
    bytes.drain(..header_bytes);
    bytes
}

fn samples(pixels: Vec<u8>, labels: &[u8]) -> Samples {
    let targets = Targets::Classes(labels.iter().map(|&label| label.into()).collect());
    Samples { shape: SHAPE, values: Values::Bytes(pixels), targets }
}

/// The bundled set: the first 5,000 training images validate, and the other 55,000 train.
pub fn mnist() -> Dataset {
    let mut pixels = unpack(include_bytes!("../../mnist/train-images-idx3-ubyte.gz"), 16);
    let labels = unpack(include_bytes!("../../mnist/train-labels-idx1-ubyte.gz"), 8);
    let validation = pixels.drain(..VALIDATION * SHAPE.values()).collect();
    Dataset {
        validation: samples(validation, &labels[..VALIDATION]),
        train: samples(pixels, &labels[VALIDATION..]),
        test: samples(
            unpack(include_bytes!("../../mnist/t10k-images-idx3-ubyte.gz"), 16),
            &unpack(include_bytes!("../../mnist/t10k-labels-idx1-ubyte.gz"), 8),
        ),
        interface: Interface {
            task: Task::Classify,
            source: Source::Handwriting,
            labels: (0..10).map(|digit| digit.to_string()).collect(),
            columns: Vec::new(),
            input_scaling: vec![Scaling::PIXELS],
            output_scaling: Vec::new(),
            output_rank: 1,
        },
    }
}
