//! Random weights and scales. Most keep a layer's outputs spread over their range, where a fault
//! shows, and some are as extreme as the formats allow.

use fastrand::Rng;
use motenet::network::{FloatMatrix, FloatNetwork, Graph, IntegerMatrix, IntegerNetwork};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Element, Format, Model, Op};
use motenet_core::ops::Matrix;

use super::architecture::pick;

/// Makes each parameter tensor of each layer.
fn each_matrix<M>(graph: &Graph, mut make: impl FnMut(usize, Matrix) -> M) -> Vec<Vec<M>> {
    let layer =
        |(layer, _)| graph.matrices(layer).into_iter().map(|size| make(layer, size)).collect();
    graph.ops().map(layer).collect()
}

pub fn floats(rng: &mut Rng, graph: Graph) -> FloatNetwork {
    let mut values =
        |count, size: f32| (0..count).map(|_| (rng.f32() * 2.0 - 1.0) * size).collect();
    let layers = each_matrix(&graph, |_, size| {
        let fan_in = if size.biased { size.rows as f32 } else { 1.0 };
        let weights = values(size.weights(), 1.5 / fan_in.sqrt());
        FloatMatrix { weights, biases: values(size.biases(), 0.5) }
    });
    FloatNetwork { graph, layers }
}

pub fn integers(rng: &mut Rng, graph: Graph) -> IntegerNetwork {
    let tensors = quantisations(rng, graph.model());
    let layers = each_matrix(&graph, |layer, size| {
        let Some(format) = graph.storage(layer) else {
            let weights = (0..size.weights()).map(|_| rng.i8(..)).collect();
            return IntegerMatrix { weights, ..IntegerMatrix::default() };
        };
        weighted(rng, size, format, tensors[graph.source(layer)], tensors[layer + 1])
    });
    IntegerNetwork { graph, tensors, layers }
}

fn quantisations(rng: &mut Rng, model: Model) -> Vec<Quantisation> {
    let mut tensors = vec![quantisation(rng, model.input_element.unwrap_or(Element::I8))];
    for (index, layer) in model.layers.iter().enumerate() {
        let (input, fresh) = (tensors[model.source(index)], quantisation(rng, Element::I8));
        let next = model.layers.get(index + 1).map(|next| next.op);
        tensors.push(match (layer.op, next) {
            (_, Some(Op::Concat { with, .. })) => tensors[with],
            (Op::Convert { to }, _) => quantisation(rng, to),
            (Op::Softmax { .. }, _) => Quantisation { scale: 1.0 / 256.0, zero_point: -128 },
            (Op::Multiply { with }, _) => {
                let gain = pick(rng, &[0.7, 64.0, 90.0, 200.0]);
                let scale = input.scale * tensors[with].scale * gain;
                Quantisation { scale: scale.clamp(1e-3, 10.0), ..fresh }
            }
            (Op::Activation(_), _) if layer.fusable => input,
            (Op::MaxPool { .. } | Op::AveragePool { .. } | Op::Concat { .. }, _) => input,
            (Op::Pad { .. } | Op::Reshape { .. } | Op::Dropout { .. }, _) => input,
            _ => fresh,
        });
    }
    tensors
}

fn quantisation(rng: &mut Rng, element: Element) -> Quantisation {
    // Round scales make ties, where the rules for rounding show.
    let round = [0.015625, 0.03125, 0.0625];
    let scale = if rng.u8(..4) == 0 { pick(rng, &round) } else { 0.01 + rng.f32() * 0.08 };
    let zero_points =
        [-128, -128, -128, 0, 127, rng.i32(-128..128), rng.i32(-40..40), rng.i32(-40..40)];
    match (element, pick(rng, &zero_points)) {
        (Element::I8, zero_point) => Quantisation { scale, zero_point },
        (Element::U8, zero_point) => Quantisation { scale, zero_point: zero_point + 128 },
        (Element::F32, _) => Quantisation::NONE,
    }
}

fn weighted(
    rng: &mut Rng,
    size: Matrix,
    format: Format,
    input: Quantisation,
    output: Quantisation,
) -> IntegerMatrix {
    let high = format.limit().unwrap();
    let low = if format == Format::Int8 && rng.u8(..4) == 0 { i8::MIN } else { -high };
    let mut layer = IntegerMatrix { weights: vec![0; size.weights()], ..IntegerMatrix::default() };
    // Half the layers are like trained ones throughout, so that kernels take their fast paths.
    let [wild_weights, wild_factors] = [(); 2].map(|()| rng.u8(..3) == 0);
    for channel in 0..size.columns {
        let style = if wild_weights { rng.u8(..6) } else { u8::MAX };
        let (mut sum, mut squares) = (0.0, 1.0);
        for weight in layer.weights[channel..].iter_mut().step_by(size.columns) {
            *weight = match style {
                0 => high,
                1 => low,
                2 => pick(rng, &[low, high]),
                3 => 0,
                4 if rng.u8(..4) > 0 => 0,
                _ => rng.i8(low..=high),
            };
            sum += f32::from(*weight);
            squares += f32::from(*weight).powi(2);
        }
        // The factor and bias that would centre the outputs for noise, and then some that do not.
        let spread = (squares.sqrt() * 74.0).max(sum.abs() * 64.0);
        let factor = 60.0 / spread * (0.5 + rng.f32());
        let factor = match if wild_factors { rng.u8(..8) } else { u8::MAX } {
            0 => factor.log2().round().exp2(),
            1 => pick(rng, &[0.5, 0.75, 1.0, 3.0]),
            2 => pick(rng, &[1e-7, 3e-10, 1e-12]),
            _ => factor,
        };
        let centre = rng.f32() * 100.0 - 50.0 - output.zero_point as f32;
        let bias = sum * input.zero_point as f32 + centre / factor;
        layer.scales.push(factor * output.scale / input.scale);
        layer.biases.push((bias as i32).clamp(-1 << 30, 1 << 30));
    }
    layer
}
