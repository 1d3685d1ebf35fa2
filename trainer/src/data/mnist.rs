//! MNIST, by Yann LeCun and Corinna Cortes (CC BY-SA 3.0), embedded so that it works offline.

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::model::Shape;

use super::array::idx;
use super::files::stream;
use super::samples::Part;
use super::{Dataset, Samples, Targets, Values};
use crate::network::Interface;

const SHAPE: Shape = Shape::image(28, 28, 1);
const VALIDATION: usize = 5000;

fn unpack(images: &'static [u8], labels: &'static [u8]) -> Samples {
    let [pixels, labels] = [images, labels].map(|file| {
        stream::unpacked(file).and_then(idx::parse).expect("the embedded files are whole").bytes
    });
    let targets = Targets::Classes(labels.into_iter().map(u32::from).collect());
    Samples { shape: SHAPE, values: Values::Bytes(pixels), targets }
}

/// The 60,000 images that train and validate.
pub(super) fn training() -> Samples {
    unpack(
        include_bytes!("../../mnist/train-images-idx3-ubyte.gz"),
        include_bytes!("../../mnist/train-labels-idx1-ubyte.gz"),
    )
}

/// The 10,000 test images.
pub(super) fn test() -> Samples {
    unpack(
        include_bytes!("../../mnist/t10k-images-idx3-ubyte.gz"),
        include_bytes!("../../mnist/t10k-labels-idx1-ubyte.gz"),
    )
}

/// The bundled set: the first 5,000 training images validate, and the other 55,000 train.
pub fn mnist() -> Dataset {
    let (training, test) = rayon::join(training, test);
    let mut parts = vec![Some(Part::Train); training.len()];
    parts[..VALIDATION].fill(Some(Part::Validation));
    let [train, validation, _] = training.divide(&parts);
    let interface = Interface {
        source: Source::Handwriting,
        labels: (0..10).map(|digit| digit.to_string()).collect(),
        input_scaling: vec![Scaling::PIXELS],
        ..Interface::new(Task::Classify)
    };
    Dataset { train, validation, test, interface }
}
