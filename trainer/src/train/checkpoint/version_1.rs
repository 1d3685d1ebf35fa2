//! Reads the checkpoints of 0.1.0. They hashed the model's `Debug` text, and held floats in the
//! layout for their CPU's vectors. Both are spelt out here, so that neither follows later changes.

use motenet_core::model::{Activation, Format, Layer, Model, Op, Padding, Shape, Window};

use super::{Checkpoint, Fingerprint, gather};
use crate::network::Graph;
use crate::train::Settings;

/// The side of a wide layer's tiles.
const TILE: usize = 64;

pub fn read(body: &[u8], graph: &Graph, settings: &Settings) -> Option<(Fingerprint, Checkpoint)> {
    let (then, lanes, mut saved): (_, usize, Checkpoint) = postcard::from_bytes(body).ok()?;
    let Model { format, layers, .. } = graph.model();
    let coarse = |l: &Layer| matches!(l.format.unwrap_or(format), Format::Int4 | Format::Ternary);
    let rounds = settings.quantisation_aware.unwrap_or(layers.iter().any(coarse));
    let lanes = [1, 4, 8, 16].into_iter().find(|&known| known == lanes)?;
    let places = places(graph, lanes, format == Format::F32 || !rounds);
    let best = saved.history.best.as_mut().map(|(_, best)| best);
    for floats in saved.floats.iter_mut().chain(best) {
        *floats = gather(floats, places.iter().copied());
    }
    Some((then, saved))
}

/// Where each parameter lay, in plain order.
fn places(graph: &Graph, lanes: usize, may_tile: bool) -> Vec<usize> {
    let is_product = |op| matches!(op, Op::Dense { .. } | Op::Conv { .. });
    let pads_input = graph.ops().any(|(at, op)| !is_product(op) && graph.reads(at).any(|t| t == 0));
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
        // A dense layer or convolution had a row for each input channel of each tap, padding included.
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
    let Model { input, format, layers, .. } = graph.model();
    let format_text = |format: Format| format!("Format::{}", camel_case(format.name()));
    let layer_text = |&Layer { op, input, format, fusable, .. }: &Layer| {
        let op = op_text(op);
        let format = format.map_or("None".into(), |own| format!("Some({})", format_text(own)));
        format!("Layer {{ op: {op}, input: {input:?}, format: {format}, fusable: {fusable} }}")
    };
    let layers = Vec::from_iter(layers.iter().map(layer_text)).join(", ");
    let [input, format] = [shape_text(input), format_text(format)];
    format!("Model {{ input: {input}, input_element: None, format: {format}, layers: [{layers}] }}")
}

fn camel_case(name: &str) -> String {
    name.split('_').map(|word| word[..1].to_uppercase() + &word[1..]).collect()
}

fn op_text(op: Op) -> String {
    let window = op.window().map(window_text).unwrap_or_default();
    let name = camel_case(op.name());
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
        // Batch norm, or a layer that 0.1.0 could not train.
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

#[cfg(test)]
mod tests {
    use motenet_core::model::*;

    use super::super::crc;
    use super::{Graph, model_text, places};

    /// The expected CRCs are of what 0.1.0's own `Debug` and `Node::weight_places` give. The places
    /// are for 1, 4, 8 and 16 lanes, without tiles and then with them.
    fn check(model: Model, text: u32, layouts: [[u32; 4]; 2]) {
        let graph = Graph::new(model).unwrap();
        assert_eq!(crc([model_text(&graph).as_bytes()]), text);
        let layout = |lanes, tiles| {
            let places = places(&graph, lanes, tiles).into_iter();
            crc([&Vec::from_iter(places.flat_map(|place| (place as u32).to_le_bytes()))[..]])
        };
        assert_eq!([false, true].map(|tiles| [1, 4, 8, 16].map(|n| layout(n, tiles))), layouts);
    }

    #[test]
    fn the_hash_and_layout_are_those_of_0_1_0_at_every_width() {
        let flatten = Layer::new(Op::Reshape { shape: Shape::vector(99) });
        let layers = [
            &[conv(11, 3).same().weights(Format::Int4), batch_norm(), leaky_relu(0.1)][..],
            &[depthwise(3).stride(2), max_pool(1).unfused(), flatten, dropout(0.25)],
            &[dense(300), dense(130), add(9), dense(3).reading(9)],
        ];
        let plain = [0x015ad08a, 0x361837e7, 0x4761c254, 0x91583774];
        let tiled = [0x6dc640e9, 0xd48572b8, 0x8e1c6911, 0x30fa0ce0];
        check(Model::new(Shape::image(7, 7, 3), &layers.concat()), 0xdd7f7cde, [plain, tiled]);

        // The input is padded, and the wide layer is the first with parameters.
        let layers = [average_pool(1), dense(100), global_average_pool(), dense(1)];
        let model = Model::new(Shape::image(11, 11, 3), &layers).weights(Format::F32);
        let plain = [0x7afb7a5b, 0x2d936e94, 0xbb384edb, 0x0abff405];
        let tiled = [0x7ad5e18b, 0x1c7238a5, 0x7a3a6e15, 0x5f407bdb];
        check(model, 0x9f83dc0c, [plain, tiled]);
    }
}
