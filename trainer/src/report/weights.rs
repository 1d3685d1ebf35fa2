//! The first layer's weights, as pictures.

use motenet_core::model::{Op, Shape, Window};

use super::picture;
use crate::data::names;
use crate::network::{FloatMatrix, FloatNetwork, Interface};

const MOST_TILES: usize = 32;

pub struct WeightPictures {
    /// What each picture is.
    pub explanation: &'static str,
    pub total: usize,
    /// A caption, and a picture's URL.
    pub tiles: Vec<(String, String)>,
    /// Whether the pictures are long and thin.
    pub are_strips: bool,
}

impl WeightPictures {
    /// `None` if there is nothing to see.
    pub fn new(network: &FloatNetwork, interface: &Interface) -> Option<Self> {
        let graph = &network.graph;
        let kernel = |window: Window, depth| Shape::image(window.size[0], window.size[1], depth);
        let (index, grid) = graph.ops().find_map(|(index, op)| {
            let input = graph.shapes()[graph.source(index)];
            match op {
                Op::Dense { .. } => Some((index, input)),
                Op::Conv { window, .. } => Some((index, kernel(window, input.channels))),
                Op::Depthwise { window, .. } => Some((index, kernel(window, 1))),
                _ => None,
            }
        })?;
        let FloatMatrix { weights, biases } = network.layers[index].first()?;
        let units = biases.len();
        let largest = |values: &[f32]| values.iter().fold(0f32, |most, w| most.max(w.abs()));
        let caption = |names: &[String], total: usize, index: usize| {
            if names.len() == total { names::shown(&names[index]) } else { (index + 1).to_string() }
        };

        if grid.positions() == 1 {
            let (total, largest) = (grid.channels, largest(weights));
            let tile = |(input, row): (usize, &[f32])| {
                let picture = picture::of_signed(row, Shape::signal(units, 1), largest);
                (caption(&interface.columns, total, input), picture)
            };
            let tiles = weights.chunks(units).enumerate().take(MOST_TILES).map(tile).collect();
            let explanation = "One strip for each input, with its weight in each unit";
            let strips = Self { explanation, total, tiles, are_strips: true };
            return (weights.len() > 1).then_some(strips);
        }

        let is_last = index + 1 == graph.layers.len();
        let tile = |unit: usize| {
            let mut values: Vec<f32> = weights[unit..].iter().step_by(units).copied().collect();
            let mut shape = grid;
            if grid.height == 1 {
                let row = |channel| values[channel..].iter().step_by(grid.channels).copied();
                values = (0..grid.channels).flat_map(row).collect();
                shape = Shape::image(grid.channels, grid.width, 1);
            }
            let names = if is_last { interface.labels.as_slice() } else { &[] };
            (caption(names, units, unit), picture::of_signed(&values, shape, largest(&values)))
        };
        let explanation = match (grid.height, is_last) {
            (1, _) => "One picture for each filter, with a row for each channel and time across",
            (_, true) => "The template of each output",
            _ => "What each filter or unit looks for",
        };
        let tiles = (0..units.min(MOST_TILES)).map(tile).collect();
        Some(Self { explanation, total: units, tiles, are_strips: false })
    }
}
