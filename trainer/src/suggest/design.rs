//! Rules of thumb for the layers and the settings, from the shape and the amount of the data.

use motenet_core::meaning::{Source, Task};
use motenet_core::model::{Layer, Shape, batch_norm, conv, conv1d, dense, dropout};
use motenet_core::model::{global_average_pool, max_pool, max_pool1d, relu};

use crate::data::Dataset;
use crate::train::{Augment, Optimizer, Schedule, Settings};

/// With this many samples, a model sees enough variety without augmentation.
const PLENTY: usize = 20_000;

/// The widths to try, widest first: a first convolution's filters, or a quarter of a hidden layer.
pub fn widths(data: &Dataset) -> impl Iterator<Item = usize> {
    let is_table = data.train.shape.positions() == 1;
    let is_small = data.train.len() < 2_000 && data.interface.labels.len() <= 16;
    let widest = if is_table && is_small { 8 } else { 16 };
    [16, 12, 8, 6, 4, 3, 2, 1].into_iter().filter(move |&width| width <= widest)
}

/// A network of this width that ends in one output for each class or quantity.
pub fn layers(data: &Dataset, width: usize) -> Vec<Layer> {
    let mut layers = match data.train.shape {
        Shape { height: 1, width: 1, .. } => [dense(4 * width), relu()].repeat(2),
        Shape { height: 1, width: length, channels } => for_signals(length, channels, width),
        shape => for_pictures(shape, width, data.train.len() >= PLENTY),
    };
    layers.push(dense(data.interface.labels.len()));
    layers
}

/// Convolutions and pools until the signal is short, then the mean over time.
fn for_signals(mut length: usize, channels: usize, width: usize) -> Vec<Layer> {
    // A convolution's scratch grows with its channels, so many are first mixed down to few.
    let mut layers = Vec::from_iter((channels > 3 * width).then(|| conv1d(2 * width, 1)));
    for block in 0..5 {
        let filters = if block == 0 { width } else { 2 * width };
        let stride = if length > 256 { length / 128 } else { 1 };
        let kernel = (2 * stride + 1).max(5);
        layers.extend([conv1d(filters, kernel).same().stride(stride), batch_norm(), relu()]);
        length = length.div_ceil(stride);
        if length < 20 && block > 0 {
            break;
        }
        if length >= 8 {
            layers.push(max_pool1d(2));
            length /= 2;
        }
    }
    layers.push(global_average_pool());
    layers
}

/// Convolutions and pools until the picture is small. With few samples it is pooled further, so
/// that the network need not learn each feature at each position.
fn for_pictures(shape: Shape, width: usize, is_plentiful: bool) -> Vec<Layer> {
    let mut side = shape.height.min(shape.width);
    let stride = (shape.height.max(shape.width) / 14).clamp(1, 4).min(side.div_ceil(4));
    let mut layers = vec![conv(width, 2 * stride + 1).same().stride(stride), batch_norm(), relu()];
    side = side.div_ceil(stride);
    // A network is this narrow only for want of RAM, and a pool fused here saves the most.
    if width <= 4 && stride == 1 && side >= 12 {
        layers.push(max_pool(2));
        side /= 2;
    }
    let smallest = if is_plentiful { 7 } else { 4 };
    loop {
        let layer = conv(2 * width, 3);
        layers.extend([if side >= 12 { layer } else { layer.same() }, batch_norm(), relu()]);
        side -= if side >= 12 { 2 } else { 0 };
        if side >= 2 {
            layers.push(max_pool(2));
            side /= 2;
        }
        if side <= smallest {
            break;
        }
    }
    if is_plentiful {
        layers.extend([dense(4 * width), batch_norm(), relu()]);
    }
    layers.push(dropout(0.2));
    layers
}

/// AdamW over one cycle, for a time that grows with the data only up to a point.
pub fn settings(data: &Dataset) -> Settings {
    let (samples, shape) = (data.train.len(), data.train.shape);
    let batch = if samples >= PLENTY { 128 } else { 32 };
    let steps = match shape.positions() {
        1 => (60 * samples / batch).clamp(2_000, 30_000),
        _ => (30 * samples / batch).clamp(1_000, 5_000),
    };
    let is_classes = data.interface.task == Task::Classify;
    let side = shape.height.min(shape.width) as f32;
    let augment = match data.interface.source {
        _ if samples >= PLENTY || !is_classes => Augment::default(),
        Source::Picture | Source::Handwriting => {
            Augment { shift: (side / 12.0).round(), rotate: 10.0, scale: 0.1, ..Augment::default() }
        }
        // An event lies in one window of its recording, but anywhere in the chip's.
        _ if data.interface.conventions.pads => {
            Augment { shift: (shape.width / 8) as f32, noise: 0.05, ..Augment::default() }
        }
        _ if shape.positions() > 1 => Augment { noise: 0.05, ..Augment::default() },
        _ => Augment::default(),
    };
    Settings {
        optimizer: Optimizer::AdamW,
        learning_rate: 0.01,
        weight_decay: 0.05,
        schedule: Schedule::OneCycle,
        batch,
        steps: Some(steps.next_multiple_of(100)),
        augment,
        ..Settings::default()
    }
}
