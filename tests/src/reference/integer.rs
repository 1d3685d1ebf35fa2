//! Integer networks.

use motenet::network::{IntegerMatrix, IntegerNetwork};
use motenet_core::meaning::Quantisation;
use motenet_core::model::{Activation, Element, Format, Op};

use super::fixed_point::{Factor, divide, softmax};
use super::float::activate;
use super::grid::{Grid, sizes};

/// A tensor and its meaning. A float's bits stand in for its value.
struct Tensor {
    grid: Grid<i64>,
    element: Element,
    scale: f32,
    zero: i64,
}

impl Tensor {
    fn new(grid: Grid<i64>, element: Element, quantisation: Quantisation) -> Self {
        Self { grid, element, scale: quantisation.scale, zero: quantisation.zero_point.into() }
    }
}

pub fn run(network: &IntegerNetwork, input: &[u8]) -> Vec<u8> {
    let model = network.graph.model();
    let element = model.input_element.unwrap_or(Element::I8);
    let values = match element {
        Element::I8 => input.iter().map(|&byte| (byte as i8).into()).collect(),
        Element::U8 => input.iter().map(|&byte| byte.into()).collect(),
        Element::F32 => super::floats(input).iter().map(|x| x.to_bits().into()).collect(),
    };
    let grid = Grid { sizes: sizes(model.input), values };
    let mut tensors = vec![Tensor::new(grid, element, network.tensors[0])];
    for (index, layer) in model.layers.iter().enumerate() {
        let (input, to) = (&tensors[layer.input.unwrap_or(index)], network.tensors[index + 1]);
        let element = match layer.op {
            Op::Convert { to } => to,
            Op::Reshape { .. } => input.element,
            _ => Element::I8,
        };
        let other = layer.op.with().map_or(input, |with| &tensors[with]);
        let is_product = matches!(layer.op, Op::Dense { .. } | Op::Conv { .. })
            || matches!(layer.op, Op::Depthwise { .. }) && input.grid.sizes[2] == 1;
        let packed = is_product && layer.format.unwrap_or(model.format) != Format::Int8;
        let numbers = network.layers[index].first().cloned().unwrap_or_default();
        let grid = apply(layer.op, &numbers, packed, input, other, to);
        let grid = match element {
            Element::I8 => grid.map(|x| x.clamp(-128, 127)),
            Element::U8 => grid.map(|x| x.clamp(0, 255)),
            Element::F32 => grid,
        };
        tensors.push(Tensor::new(grid, element, to));
    }
    let Tensor { grid, element, .. } = &tensors[model.layers.len()];
    grid.values.iter().flat_map(|x| x.to_le_bytes().into_iter().take(element.bytes())).collect()
}

/// One layer's result, not yet clamped to its type.
fn apply(
    op: Op,
    numbers: &IntegerMatrix,
    packed: bool,
    a: &Tensor,
    b: &Tensor,
    to: Quantisation,
) -> Grid<i64> {
    let [a_scale, b_scale, scale] = [a.scale, b.scale, to.scale].map(f64::from);
    let zero = i64::from(to.zero_point);
    match op {
        Op::Dense { .. } | Op::Conv { .. } | Op::Depthwise { .. } | Op::BatchNorm => {
            let factor = |&weight_scale| Factor::new(a_scale * f64::from(weight_scale) / scale);
            let mut factors: Vec<_> = numbers.scales.iter().map(factor).collect();
            // Packed weights keep 16 of a mantissa's 31 bits.
            for factor in factors.iter_mut().filter(|_| packed) {
                factor.mantissa -= factor.mantissa % (1 << 15);
            }
            a.grid.weighted(op, |channel, terms| {
                let weight = |at: usize| i64::from(numbers.weights[at]);
                let sum: i64 = terms.iter().map(|&(x, at)| (x - a.zero) * weight(at)).sum();
                factors[channel].times(sum + i64::from(numbers.biases[channel])) + zero
            })
        }
        Op::MaxPool { .. } => a.grid.pooled(op, |values| *values.iter().max().unwrap()),
        Op::AveragePool { .. } => {
            a.grid.pooled(op, |values| divide(values.iter().sum(), values.len() as i64))
        }
        Op::Mean { .. } => a.grid.pooled(op, |values| {
            let Factor { mantissa, exponent } = Factor::new(a_scale / scale);
            let n = values.len() as i64;
            let room = (n.ilog2() as i32).min(31 + exponent);
            let factor = Factor { mantissa: (mantissa << room) / n, exponent: exponent - room };
            factor.times(values.iter().map(|x| x - a.zero).sum()) + zero
        }),
        Op::Add { .. } => {
            let common = 2.0 * a_scale.max(b_scale);
            let [first, second] = [a_scale, b_scale].map(|scale| Factor::new(scale / common));
            let last = Factor::new(common / (f64::from(1 << 20) * scale));
            a.grid.zip(&b.grid, |x, y| {
                let sum = first.times((x - a.zero) << 20) + second.times((y - b.zero) << 20);
                last.times(sum) + zero
            })
        }
        Op::Multiply { .. } => {
            let factor = Factor::new(a_scale * b_scale / scale);
            a.grid.zip(&b.grid, |x, y| factor.times((x - a.zero) * (y - b.zero)) + zero)
        }
        Op::Constant { shape } => {
            Grid { sizes: sizes(shape), values: numbers.weights.clone() }.map(i64::from)
        }
        Op::Activation(activation) => {
            a.grid.map(|x| activated(activation, x - a.zero, a_scale, to) + zero)
        }
        Op::Lookup => a.grid.map(|x| numbers.weights[x.rem_euclid(256) as usize].into()),
        Op::Softmax { beta } => a.grid.by_position(|row| softmax(row, f64::from(beta) * a_scale)),
        Op::Convert { to: Element::F32 } => {
            a.grid.map(|x| ((a_scale * (x - a.zero) as f64) as f32).to_bits().into())
        }
        Op::Convert { .. } if a.element == Element::F32 => {
            let reals = a.grid.map(|bits| f32::from_bits(bits as u32));
            reals.map(|real| i64::from((real / to.scale).round() as i32) + zero)
        }
        Op::Convert { .. } => a.grid.map(|x| Factor::new(a_scale / scale).times(x - a.zero) + zero),
        _ => a.grid.moved(op, &b.grid, a.zero),
    }
}

/// `x` and the result are quantised values, less their zero points.
fn activated(activation: Activation, x: i64, scale: f64, to: Quantisation) -> i64 {
    let rescaled =
        |slope: f32| Factor::new(scale * f64::from(slope) / f64::from(to.scale)).times(x);
    let steps = |real: f32| (real / to.scale).round() as i64;
    match activation {
        Activation::Relu => rescaled(1.0).max(0),
        Activation::Relu6 => rescaled(1.0).clamp(0, steps(6.0)),
        Activation::Relu1 => rescaled(1.0).clamp(steps(-1.0), steps(1.0)),
        Activation::LeakyRelu(slope) => rescaled(if x < 0 { slope } else { 1.0 }),
        Activation::Tanh | Activation::Sigmoid | Activation::HardSwish => {
            (activate(activation, scale * x as f64) / f64::from(to.scale)).round() as i64
        }
    }
}
