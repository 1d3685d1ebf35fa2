//! Reads the checkpoints of 0.1.0. They hashed the model's `Debug` text, and held floats in the
//! layout for their CPU's vectors. Both are spelt out here, so that neither follows later changes.

use motenet_core::model::{Activation, Format, Layer, Op, Padding, Shape, Window};

use super::{Checkpoint, Fingerprint};
use crate::network::Graph;
use crate::train::Settings;

/// The side of a wide layer's tiles.
const TILE: usize = 64;

pub fn read(body: &[u8], graph: &Graph, settings: &Settings) -> Option<(Fingerprint, Checkpoint)> {
    let (fingerprint, lanes, padded): (_, usize, Checkpoint) = postcard::from_bytes(body).ok()?;
    let model = graph.model();
    let coarse = |layer: &Layer| {
        matches!(layer.format.unwrap_or(model.format), Format::Int4 | Format::Ternary)
    };
    let rounds = settings.quantisation_aware.unwrap_or(model.layers.iter().any(coarse));
    let tiles = model.format == Format::F32 || !rounds;
    [1, 4, 8, 16]
        .contains(&lanes)
        .then(|| (fingerprint, padded.gathered(&places(graph, lanes, tiles))))
}

/// Where each parameter lay, in plain order.
fn places(graph: &Graph, lanes: usize, may_tile: bool) -> Vec<usize> {
    let is_product = |op| matches!(op, Op::Dense { .. } | Op::Conv { .. });
    let pads_input =
        graph.ops().any(|(layer, op)| !is_product(op) && graph.reads(layer).any(|t| t == 0));
    let pitch = |tensor: usize| match graph.shapes()[tensor].channels {
        channels if channels == 1 || tensor == 0 && !pads_input => channels,
        ..=8 if lanes > 8 => 8,
        channels => channels.next_multiple_of(lanes),
    };
    let mut places = Vec::new();
    let mut learns = vec![false];
    let mut start = 0;
    for (layer, op) in graph.ops() {
        let source = graph.source(layer);
        let matrix = graph.matrices(layer).pop();
        learns.push(matrix.is_some() || graph.reads(layer).any(|tensor| learns[tensor]));
        let Some(matrix) = matrix else { continue };
        // A product had a row for each input channel of each tap, padding included.
        let (real, padded) =
            if is_product(op) { (graph.shapes()[source].channels, pitch(source)) } else { (1, 1) };
        let rows = matrix.rows / real * padded;
        let width = pitch(layer + 1);
        let is_wide = rows >= 2 * TILE && width >= TILE && rows * width >= 1 << 15;
        let tiled = may_tile && matches!(op, Op::Dense { .. }) && is_wide;
        let place = |row: usize, column: usize| {
            let tile = row / TILE * width.div_ceil(TILE) + column / TILE;
            let [down, across] = if learns[source] { [column, row] } else { [row, column] };
            let in_tiles = (tile * TILE + down % TILE) * TILE + across % TILE;
            start + if tiled { in_tiles } else { row * width + column }
        };
        for row in (0..matrix.rows).map(|row| row / real * padded + row % real) {
            places.extend((0..matrix.columns).map(|column| place(row, column)));
        }
        let whole = |size: usize| if tiled { size.next_multiple_of(TILE) } else { size };
        let biases = start + whole(rows) * whole(width);
        places.extend(biases..biases + matrix.columns);
        start = (biases + width).next_multiple_of(lanes);
    }
    places
}

/// The text that was hashed, for the layers that could be trained.
pub fn model_text(graph: &Graph) -> String {
    let model = graph.model();
    let format =
        |format| format!("Format::{}", ["F32", "Int8", "Int4", "Ternary"][format as usize]);
    let option = |text: Option<String>| text.map_or("None".into(), |text| format!("Some({text})"));
    let layer = |&Layer { op, input, format: own, fusable, .. }: &Layer| {
        let [input, own] = [input.map(|tensor| tensor.to_string()), own.map(format)].map(option);
        format!(
            "Layer {{ op: {}, input: {input}, format: {own}, fusable: {fusable} }}",
            op_text(op)
        )
    };
    let layers = Vec::from_iter(model.layers.iter().map(layer)).join(", ");
    let [input, format] = [shape_text(model.input), format(model.format)];
    format!("Model {{ input: {input}, input_element: None, format: {format}, layers: [{layers}] }}")
}

fn op_text(op: Op) -> String {
    let window = op.window().map(window_text).unwrap_or_default();
    let name = op.name().split('_').map(|word| word[..1].to_uppercase() + &word[1..]);
    let name = String::from_iter(name);
    match op {
        Op::Dense { units } => format!("Dense {{ units: {units} }}"),
        Op::Conv { filters, .. } => format!("Conv {{ filters: {filters}, {window} }}"),
        Op::Depthwise { multiplier: n, .. } => format!("Depthwise {{ multiplier: {n}, {window} }}"),
        Op::MaxPool { .. } | Op::AveragePool { .. } => format!("{name} {{ {window} }}"),
        Op::Mean { .. } => "Mean { axis: None }".into(),
        Op::Add { with } => format!("Add {{ with: {with} }}"),
        Op::Reshape { shape } => format!("Reshape {{ shape: {} }}", shape_text(shape)),
        Op::Dropout { rate } => format!("Dropout {{ rate: {rate:?} }}"),
        Op::Activation(Activation::LeakyRelu(slope)) => format!("Activation({name}({slope:?}))"),
        Op::Activation(_) => format!("Activation({name})"),
        _ => name,
    }
}

fn shape_text(Shape { height, width, channels, .. }: Shape) -> String {
    format!("Shape {{ height: {height}, width: {width}, channels: {channels} }}")
}

fn window_text(Window { size, stride, dilation, padding, .. }: Window) -> String {
    let padding = match padding {
        Padding::Valid => "Valid".into(),
        Padding::Same => "Same".into(),
        Padding::Explicit { before, after } => {
            format!("Explicit {{ before: {before:?}, after: {after:?} }}")
        }
    };
    let steps = format!("stride: {stride:?}, dilation: {dilation:?}");
    format!("window: Window {{ size: {size:?}, {steps}, padding: {padding} }}")
}
