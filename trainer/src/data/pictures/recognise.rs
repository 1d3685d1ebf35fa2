//! Tells from their values whether samples are pictures, and whether they are MNIST's kind.

use motenet_core::meaning::Source;
use motenet_core::model::Shape;

use super::grid::Grid;
use super::handwriting;
use crate::data::{Values, scaling};

const SURVEYED_SAMPLES: usize = 100;

/// The shape and source of samples whose file does not say what they are.
pub fn recognise(values: &Values, shape: Shape) -> (Shape, Source) {
    let grid = match (shape.height, shape.width) {
        (1, 1) => folded(values, shape.channels),
        (1, _) => None,
        _ => Some(shape).filter(|shape| [1, 3].contains(&shape.channels)),
    };
    match grid.filter(|_| scaling::for_pixels(values).is_some()) {
        Some(grid) => (grid, kind_of_picture(values, grid)),
        None => (shape, Source::Values),
    }
}

/// Handwriting, if nearly all of the pictures are cropped and centred as MNIST's are.
pub fn kind_of_picture(values: &Values, shape: Shape) -> Source {
    let gain = scaling::for_pixels(values).map_or(0.0, |scaling| scaling.gain);
    let is_prepared = |&start: &usize| {
        let at = |row, column| values.get(start + row * shape.width + column) * gain;
        handwriting::is_prepared(&Grid::new(shape.height, shape.width, at))
    };
    let starts = surveyed(values, shape.values());
    let prepared = starts.iter().filter(|start| shape.channels == 1 && is_prepared(start)).count();
    if prepared * 10 >= starts.len() * 9 { Source::Handwriting } else { Source::Picture }
}

/// Where some samples, evenly spread, start.
fn surveyed(values: &Values, size: usize) -> Vec<usize> {
    let step = (values.len() / size).div_ceil(SURVEYED_SAMPLES).max(1);
    (0..values.len()).step_by(step * size).collect()
}

/// The shape of the pictures, if samples of `size` values are flattened ones. At the right width, a
/// pixel is much more like its neighbours than like the pixel half a row away.
fn folded(values: &Values, size: usize) -> Option<Shape> {
    let starts = surveyed(values, size);
    let unlikeness = |distance: usize| {
        let pairs = starts.iter().flat_map(|&start| start..start + size - distance);
        let difference = |at| f64::from(values.get(at) - values.get(at + distance)).abs();
        pairs.map(difference).sum::<f64>() / (size - distance) as f64
    };
    let shapes = [1, 3].into_iter().flat_map(|channels| {
        let pixels = size / channels;
        (8..=pixels / 8).map(move |width| Shape::image(pixels / width, width, channels))
    });
    let is_squarish = |Shape { height, width, .. }| height.max(width) <= 2 * height.min(width);
    let shapes = shapes.filter(|&shape| shape.values() == size && is_squarish(shape));
    let scored = shapes.filter_map(|shape| {
        let [beside, half_way, below] =
            [1, shape.width / 2, shape.width].map(|pixels| unlikeness(pixels * shape.channels));
        (below.max(beside) < 0.85 * half_way).then_some((below, shape))
    });
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, shape)| shape)
}
