//! Every backward pass against central differences of the f64 reference, at each vector width, alone
//! and divided among shards. A layer that learns comes first, so input gradients are checked too.

use motenet_core::model::*;
use motenet_core::train::passes::{Cpu, Method, Node, Update};

use super::{dataset, reference};
use crate::data::{Dataset, Targets, Values};
use crate::network::Graph;
use crate::train::batches::Batches;
use crate::train::engine::Engine;
use crate::train::{Augment, Init, Settings};

const SMOOTHING: f64 = 0.1;

/// A model, and a batch for it.
struct Case {
    graph: Graph,
    data: Dataset,
    class_weights: Vec<f32>,
}

impl Case {
    /// `zeros` is the share of the inputs that are zero.
    fn new(input: Shape, layers: &[Layer], batch: usize, zeros: f32, classify: bool) -> Self {
        let graph = Graph::new(Model::new(input, layers)).unwrap();
        let outputs = graph.output().values();
        let mut rng = fastrand::Rng::with_seed(7);
        let mut value = |zeros| if rng.f32() < zeros { 0.0 } else { 2.0 * rng.f32() - 1.0 };
        let values = (0..batch * input.values()).map(|_| value(zeros)).collect();
        let targets = match classify {
            true => Targets::Classes((0..batch).map(|sample| (sample % outputs) as u32).collect()),
            false => Targets::Quantities((0..batch * outputs).map(|_| value(0.0)).collect()),
        };
        let class_weights = (0..outputs).map(|class| 0.5 + class as f32 / 4.0).collect();
        Self { graph, data: dataset(input, values, targets), class_weights }
    }

    fn engine(&self, lanes: usize, shards: usize) -> Engine {
        let settings = Settings { bias_init: Init::Normal(0.3), ..Settings::default() };
        let (cpu, batch) = (Cpu::with_at_most(lanes), self.data.train.len());
        Engine::new(cpu, &self.graph, &settings, batch, shards).unwrap()
    }

    /// Takes a step of plain descent, and gives the mean loss before it. With several shards it is
    /// momentum that keeps nothing, so that the path of the optimisers with state is checked too.
    fn step(&self, engine: &mut Engine, rate: f32) -> f64 {
        let method = if engine.shards() > 1 { Method::Momentum(0.0) } else { Method::Sgd };
        let batches = Batches {
            samples: &self.data.train,
            interface: &self.data.interface,
            class_weights: &self.class_weights,
            smoothing: SMOOTHING as f32,
            augment: Augment::default(),
        };
        let (update, picks) =
            (Update::new(method, rate, 0), Vec::from_iter(0..batches.samples.len()));
        engine.step(&batches, &picks, 1, &update).loss / picks.len() as f64
    }

    fn reference_loss(&self, parameters: &reference::Parameters) -> f64 {
        let Values::Floats(values) = &self.data.train.values else { unreachable!() };
        let input: Vec<f64> = values.iter().map(|&value| value.into()).collect();
        let output = reference::forward(&self.graph, parameters, &input);
        match &self.data.train.targets {
            Targets::Quantities(targets) => {
                let errors = output.iter().zip(targets).map(|(y, &t)| (y - f64::from(t)).powi(2));
                errors.sum::<f64>() / output.len() as f64
            }
            Targets::Classes(classes) => {
                let samples = output.chunks(output.len() / classes.len()).zip(classes);
                let losses = samples.map(|(logits, &class)| {
                    let total = logits.iter().map(|logit| logit.exp()).sum::<f64>().ln();
                    let mean = logits.iter().sum::<f64>() / logits.len() as f64;
                    let target = (1.0 - SMOOTHING) * logits[class as usize] + SMOOTHING * mean;
                    f64::from(self.class_weights[class as usize]) * (total - target)
                });
                losses.sum::<f64>() / classes.len() as f64
            }
        }
    }

    /// Compares slopes along a random direction in each layer's weights, and in its biases.
    fn check(&self) {
        let start = parameters(&self.engine(1, 1));
        let (loss, mut rng) = (self.reference_loss(&start), fastrand::Rng::with_seed(1));
        let shapes = self.graph.shapes();
        let mut probes = Vec::new();
        for (layer, held) in start.iter().enumerate().filter(|(_, held)| !held.is_empty()) {
            let weights = held.len() - shapes[layer + 1].channels;
            for range in [0..weights, weights..held.len()] {
                let direction: Vec<_> = range.map(|index| (index, rng.f64() - 0.5)).collect();
                let loss_at = |distance: f64| {
                    let mut moved = start.clone();
                    direction.iter().for_each(|&(index, d)| moved[layer][index] += distance * d);
                    self.reference_loss(&moved)
                };
                probes.push((layer, (loss_at(1e-8) - loss_at(-1e-8)) / 2e-8, direction));
            }
        }
        for (lanes, shards) in [(1, 1), (1, 3), (8, 1), (16, 1), (16, 3)] {
            let context = format!("{lanes} lanes, {shards} shards, {:?}", self.graph.model());
            let mut engine = self.engine(lanes, shards);
            // A step that changes nothing leaves every buffer dirty.
            self.step(&mut engine, 0.0);
            let found = self.step(&mut engine, 16.0);
            assert!((found - loss).abs() < 1e-4 * loss, "loss {found} for {loss}: {context}");
            let end = parameters(&engine);
            for (layer, slope, direction) in &probes {
                let terms = (direction.iter())
                    .map(|&(index, d)| d * (start[*layer][index] - end[*layer][index]) / 16.0);
                let (found, size) =
                    (terms.clone().sum::<f64>(), terms.map(|t| t * t).sum::<f64>().sqrt());
                let close = (found - slope).abs() < 1e-3 * size + 2e-6;
                assert!(close, "layer {}: slope {found} for {slope}: {context}", layer + 1);
            }
            let moved = engine.weights.values.iter().filter(|&&value| value != 0.0).count();
            let real = end.iter().flatten().filter(|&&value| value != 0.0).count();
            assert_eq!(moved, real, "the padding has learnt: {context}");
        }
    }
}

fn parameters(engine: &Engine) -> reference::Parameters {
    let plain = |node: &Node| {
        let places = node.weight_places().chain(node.bias_row());
        places.map(|place| engine.weights.values[place].into()).collect()
    };
    engine.nodes[1..].iter().map(plain).collect()
}

fn check(input: Shape, layers: &[Layer]) {
    Case::new(input, layers, 7, 0.0, true).check();
}

#[test]
fn dense_layers_and_both_losses() {
    for classify in [true, false] {
        Case::new(Shape::vector(5), &[dense(17), dense(1), dense(3)], 9, 0.0, classify).check();
    }
    check(Shape::image(3, 2, 3), &[conv(5, 1), dense(33), dense(4)]);
}

#[test]
fn wide_dense_layers_with_sparse_and_dense_inputs() {
    let layers = [dense(190), relu(), dense(200), tanh(), dense(170), dense(3)];
    for (batch, zeros) in [(1, 0.8), (7, 0.0), (29, 0.8)] {
        Case::new(Shape::vector(203), &layers, batch, zeros, true).check();
    }
    let after_padding = [conv(5, 1), relu(), dense(70), dense(3)];
    Case::new(Shape::image(9, 9, 1), &after_padding, 135, 0.0, true).check();
    Case::new(Shape::vector(420), &[dense(70), relu(), dense(3)], 135, 0.5, true).check();
}

#[test]
fn every_activation() {
    for &activation in Activation::ALL {
        let activation = Layer::new(Op::Activation(activation));
        check(Shape::signal(4, 3), &[activation, conv1d(9, 2), activation, activation, dense(3)]);
    }
}

#[test]
fn convolutions_and_pools_of_random_odd_shapes() {
    let mut rng = fastrand::Rng::with_seed(3);
    let mut checked = 0;
    while checked < 60 {
        let input = Shape::image(rng.usize(1..7), rng.usize(1..10), rng.usize(1..4));
        let mut pair = |most| [rng.usize(1..=most), rng.usize(1..=most)];
        let (size, stride, dilation) = (pair(4), pair(3), pair(2));
        let explicit = Padding::Explicit { before: pair(3), after: pair(3) };
        let padding = [Padding::Valid, Padding::Same, explicit][rng.usize(..3)];
        let window = Window { size, stride, dilation, padding };
        let pool = Window { dilation: [1, 1], padding: Padding::Same, ..window };
        let mut channels = || [1, 3, 8, 12, 16, 19, 37][rng.usize(..7)];
        let op = match checked % 6 {
            0 => Op::Depthwise { multiplier: 1 + checked / 6 % 3, window },
            1 if checked % 12 == 1 => Op::MaxPool { window: pool },
            1 => Op::AveragePool { window: pool },
            _ => Op::Conv { filters: channels(), window },
        };
        if window.over(input).is_some() {
            check(input, &[conv(channels(), 1), Layer::new(op), dense(3)]);
            check(input, &[Layer::new(op), dense(3)]);
            checked += 1;
        }
    }
}

#[test]
fn a_convolution_before_a_max_pool() {
    for (input, filters, second) in [
        (Shape::image(7, 6, 2), 32, conv(19, 3).same()),
        (Shape::image(9, 9, 1), 29, conv(9, 3).stride(2).same()),
        (Shape::signal(140, 1), 16, conv1d(3, 5)),
        (Shape::signal(7, 1), 16, conv1d(131, 4)),
    ] {
        check(input, &[conv(filters, 1), second, relu(), max_pool1d(2), dense(3)]);
    }
}

#[test]
fn winograds_method_with_every_size_of_tile_and_padding() {
    let window = |size, padding| Window { size, stride: [1, 1], dilation: [1, 1], padding };
    let lopsided = Padding::Explicit { before: [4, 0], after: [1, 5] };
    for (input, window) in [
        (Shape::image(12, 7, 1), window([3, 3], Padding::Valid)),
        (Shape::image(5, 11, 1), window([5, 4], Padding::Same)),
        (Shape::image(6, 6, 1), window([3, 2], lopsided)),
        (Shape::image(3, 14, 1), window([2, 6], Padding::Same)),
        (Shape::image(3, 16, 1), window([1, 5], Padding::Same)),
        (Shape::image(16, 2, 1), window([5, 1], Padding::Same)),
        (Shape::signal(150, 1), window([1, 5], Padding::Valid)),
    ] {
        let layers = [conv(45, 1), Layer::new(Op::Conv { filters: 43, window }), dense(3)];
        let case = Case::new(input, &layers, 25, 0.0, true);
        let node = format!("{:?}", case.engine(16, 1).nodes[2]);
        assert!(node.contains("Winograd"), "{node}");
        case.check();
    }
}

#[test]
fn a_max_pool_applies_the_relu_that_only_it_reads() {
    let pool = max_pool(3).stride(1).same();
    check(Shape::image(4, 3, 2), &[relu(), pool, conv(5, 1), relu(), pool, dense(3)]);
    check(Shape::image(4, 3, 2), &[conv(5, 1), relu(), pool, add(1), dense(3)]);
    check(Shape::image(4, 3, 2), &[conv(5, 1), relu(), pool, add(2), pool, dense(3)]);
}

#[test]
fn batch_norm_sees_the_whole_batch() {
    let layers = [
        batch_norm(),
        conv(12, 3),
        batch_norm(),
        relu(),
        conv(20, 3),
        relu(),
        batch_norm(),
        dense(40),
        batch_norm(),
        dense(3),
    ];
    Case::new(Shape::image(9, 9, 2), &layers, 11, 0.0, true).check();
}

#[test]
fn branches_add_up_their_gradients() {
    let same = |filters| conv(filters, 3).same();
    let layers = [
        same(3),
        add(0),
        same(10),
        relu(),
        same(10),
        batch_norm(),
        add(4),
        tanh().reading(3),
        add(7),
        add(9),
        sigmoid(),
        dense(2).reading(10),
        global_average_pool().reading(11),
    ];
    check(Shape::image(4, 5, 3), &layers);
}

#[test]
fn reshapes_and_outputs_with_several_positions() {
    let reshape = Layer::new(Op::Reshape { shape: Shape::signal(10, 3) });
    Case::new(Shape::signal(7, 2), &[conv1d(5, 2), reshape, conv1d(2, 3)], 5, 0.0, false).check();
}

/// The reference cannot know the mask, so this compares with the fast pass's own loss.
#[test]
fn dropout_passes_back_through_the_values_that_it_kept() {
    let layers = [dense(40), dropout(0.4), tanh(), dropout(0.3), dense(3)];
    let case = Case::new(Shape::vector(6), &layers, 8, 0.0, false);
    let mut engine = case.engine(16, 1);
    let start = engine.weights.values.to_vec();
    case.step(&mut engine, 1.0);
    let gradient: Vec<f32> =
        start.iter().zip(&*engine.weights.values).map(|(a, b)| a - b).collect();
    let first = engine.nodes[1].weights();
    let mut loss_at = |distance: f32| {
        engine.weights.values.copy_from_slice(&start);
        first.clone().for_each(|index| engine.weights.values[index] += distance * gradient[index]);
        case.step(&mut engine, 0.0)
    };
    let slope = (loss_at(0.002) - loss_at(-0.002)) / 0.004;
    let expected: f64 = gradient[first].iter().map(|&g| f64::from(g * g)).sum();
    assert!((slope / expected - 1.0).abs() < 1e-3, "{slope} for {expected}");
}
