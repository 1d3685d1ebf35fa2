use motenet_core::meaning::{Quantisation, Scaling, Source, Treatment};
use motenet_core::model::*;
use motenet_core::ops::Matrix;

use super::*;
use crate::network::Graph;

fn uniform(random: &mut fastrand::Rng, count: usize, reach: f32) -> Vec<f32> {
    (0..count).map(|_| (2.0 * random.f32() - 1.0) * reach).collect()
}

/// Random weights that keep each layer's values at about the size of its input's.
fn network(model: Model) -> FloatNetwork {
    let graph = Graph::new(model).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let mut fill = |size: &Matrix| {
        let fan_in = if size.biased { size.rows } else { 1 };
        let weights = uniform(&mut random, size.weights(), (5.0 / fan_in as f32).sqrt());
        FloatMatrix { weights, biases: uniform(&mut random, size.biases(), 0.2) }
    };
    let layers =
        graph.ops().map(|(layer, _)| graph.matrices(layer).iter().map(&mut fill).collect());
    FloatNetwork { layers: layers.collect(), graph }
}

/// Random inputs whose answers are the float network's own, so that it scores 1.
fn answered(network: &FloatNetwork, task: Task, count: usize, seed: u64) -> Samples {
    let (shape, float) =
        (network.graph.model().input, network.encode(&Interface::new(task)).unwrap());
    let values = uniform(&mut fastrand::Rng::with_seed(seed), count * shape.values(), 1.0);
    let mut samples = Samples::new(shape, values, vec![0u32; count]).unwrap();
    let answers = float.map(count, |index, session| {
        samples.fill(index, session).unwrap();
        session.run();
        (session.class() as u32, session.values().collect::<Vec<_>>())
    });
    let (classes, quantities): (Vec<_>, Vec<_>) = answers.into_iter().unzip();
    samples.targets = match task {
        Task::Classify => classes.into(),
        Task::Regress => quantities.concat().into(),
    };
    samples
}

/// The quantised network's score against the float one, on inputs that it was not calibrated on.
fn agreement(network: &FloatNetwork, task: Task) -> Result<f64> {
    let [train, validation, test] = [1, 2, 3].map(|seed| answered(network, task, 300, seed));
    Ok(evaluate(&quantise(network, &Interface::new(task), &train, &validation)?, &test)?.score())
}

#[test]
fn every_operation_stays_close_to_its_float_form() {
    let of = |op| Layer::new(op);
    let activation = |activation| of(Op::Activation(activation));
    let shape = Shape::image(6, 6, 4);
    let middles: &[&[Layer]] = &[
        &[batch_norm(), relu(), max_pool(2)],
        &[max_pool(2), relu(), batch_norm()],
        &[depthwise(3), batch_norm(), activation(Activation::Relu6), average_pool(2)],
        &[relu().unfused(), dropout(0.5), of(Op::Convert { to: Element::I8 })],
        &[activation(Activation::LeakyRelu(0.2)), of(Op::Mean { axis: Some(Axis::Width) })],
        &[tanh(), add(1), activation(Activation::Relu1)],
        &[sigmoid(), of(Op::Multiply { with: 1 }), global_average_pool()],
        &[conv(2, 1), relu(), of(Op::Concat { with: 0, axis: Axis::Channels })],
        &[of(Op::Pad { before: [1, 0, 1], after: [0, 2, 0] }), conv(3, 3)],
        &[of(Op::Constant { shape }), add(1), of(Op::Reshape { shape: Shape::vector(144) })],
        &[of(Op::Softmax { beta: 1.0 })],
    ];
    for middle in middles {
        let layers = [&[conv(4, 3).same()], *middle, &[dense(3)]].concat();
        let r2 = agreement(&network(Model::new(shape, &layers)), Task::Regress).unwrap();
        assert!(r2 > 0.99, "R² {r2} with {middle:?}");
    }
}

#[test]
fn pixels_map_to_the_whole_of_int8() {
    let shape = Shape::image(4, 4, 1);
    let samples = Samples::new(shape, Vec::from_iter(8..200u8), vec![0u32; 12]).unwrap();
    let (source, input_scaling) = (Source::Handwriting, vec![Scaling::PIXELS]);
    let interface = Interface { source, input_scaling, ..Interface::new(Task::Classify) };
    let network = network(Model::new(shape, &[dense(2)]));
    let file = quantise(&network, &interface, &samples, &samples.select([])).unwrap();
    assert_eq!(
        file.mote().io_quantisation().input,
        Quantisation { scale: 1.0 / 255.0, zero_point: -128 }
    );
}

#[test]
fn dead_channels_and_constant_activations_do_no_harm() {
    let layers = [dense(8), relu(), dense(8), relu(), dense(8), add(1), dense(2)];
    let mut network = network(Model::new(Shape::vector(5), &layers));
    // The second ReLU never fires, though its input is huge. The next layer has no weights.
    network.layers[2][0].weights.iter_mut().for_each(|weight| *weight = -1e9 * weight.abs());
    network.layers[2][0].biases.fill(-1e9);
    network.layers[4][0].weights.fill(0.0);
    let r2 = agreement(&network, Task::Regress).unwrap();
    assert!(r2 > 0.99, "{r2}");
}

#[test]
fn a_class_that_is_far_behind_does_not_coarsen_the_logits() {
    let mut network = network(Model::new(Shape::vector(16), &[dense(6)]));
    network.layers[0][0].biases[5] = -5000.0;
    let accuracy = agreement(&network, Task::Classify).unwrap();
    assert!(accuracy > 0.96, "{accuracy}");
}

#[test]
fn other_ranges_mend_the_loss_from_a_few_huge_inputs() {
    let network = network(Model::new(Shape::vector(8), &[dense(16), relu(), dense(2)]));
    let interface = Interface::new(Task::Regress);
    let [mut train, validation] = [1, 2].map(|seed| answered(&network, Task::Regress, 300, seed));
    let crate::data::Values::Floats(values) = &mut train.values else { unreachable!() };
    (values[3], values[100]) = (32767.0, -9999.0);
    let score = |judged: &Samples| {
        let file = quantise(&network, &interface, &train, judged).unwrap();
        evaluate(&file, &validation).unwrap().score()
    };
    let (unchecked, mended) = (score(&validation.select([])), score(&validation));
    assert!(unchecked < 0.5 && mended > 0.99, "{unchecked} and {mended}");
}

#[test]
fn a_loss_that_no_range_mends_names_its_layer() {
    let shape = Shape::vector(12);
    for format in [Format::Int4, Format::Ternary] {
        let layers = [dense(24), relu(), dense(6).weights(format), tanh(), dense(24), dense(4)];
        let mut network = network(Model::new(shape, &layers));
        // One weight in each channel dwarfs the rest, and reads a unit that never fires.
        network.layers[0][0].biases[0] = -100.0;
        network.layers[2][0].weights[..6].fill(30.0);
        let error = agreement(&network, Task::Regress).unwrap_err().to_string();
        assert!(error.contains("layer 3 (dense)") && error.contains("\"int8\""), "{error}");
    }

    // One unit is a million times the others, and the next layer ignores it.
    let mut network = network(Model::new(shape, &[dense(8), relu(), dense(8), relu(), dense(2)]));
    network.layers[2][0].biases[0] = 1e6;
    network.layers[4][0].weights[..2].fill(0.0);
    let error = agreement(&network, Task::Regress).unwrap_err().to_string();
    assert!(error.contains("layer 3 (dense)") && error.contains("batch_norm"), "{error}");
}

#[test]
fn no_ranges_cut_off_a_regressions_rare_answers() {
    let network = network(Model::new(Shape::vector(8), &[dense(16), relu(), dense(2)]));
    let interface = Interface::new(Task::Regress);
    let float = network.encode(&interface).unwrap();
    let mut values = uniform(&mut fastrand::Rng::with_seed(1), 8 * 3000, 1.0);
    let storms = [8 * 101..8 * 102, 8 * 2000..8 * 2001];
    storms.iter().cloned().flatten().for_each(|at| values[at] *= 90.0);
    let answers = |file: &ModelFile, values: &[f32]| -> Vec<f32> {
        let run = file.run(&crate::predict::tensors(file, &values.to_vec().into()).unwrap());
        crate::predict::Prediction::each(file, &run).flat_map(|one| one.values()).collect()
    };
    let mut targets = answers(&float, &values);
    // The network falls short of this one.
    targets[0] = 200.0;
    let samples = Samples::new(Shape::vector(8), values.clone(), targets).unwrap();
    let calibration = Calibration::new(&network.graph, &float, &samples).unwrap();
    for ignored in [0.0].into_iter().chain(IGNORED_SHARES) {
        let file = round(&network, &calibration, ignored).unwrap().encode(&interface).unwrap();
        assert!(file.mote().io_quantisation().output.real(127) >= 200.0);
        for storm in storms.clone() {
            let [exact, rounded] =
                [&float, &file].map(|file| answers(file, &values[storm.clone()]));
            assert!(exact.iter().any(|answer| answer.abs() > 10.0), "{exact:?}");
            let is_near = exact.iter().zip(&rounded).all(|(a, b)| (a - b).abs() < 1.5);
            assert!(is_near, "{exact:?} became {rounded:?}, ignoring {ignored}");
        }
    }
}

#[test]
fn a_logarithms_range_is_that_of_its_exponents() {
    let shape = Shape::vector(1);
    let samples = Samples::new(shape, vec![2.0, 30.0, 900.0], vec![0u32; 3]).unwrap();
    let interface = Interface {
        input_scaling: vec![Scaling { low: 1.0, high: 1024.0, offset: 0.0, gain: 1.0 }],
        treatments: vec![Treatment::LOGARITHM],
        ..Interface::new(Task::Classify)
    };
    let network = network(Model::new(shape, &[dense(2)]));
    let file = quantise(&network, &interface, &samples, &samples.select([])).unwrap();
    assert_eq!(file.mote().io_quantisation().input.scale, 10.0 / 255.0);
}
