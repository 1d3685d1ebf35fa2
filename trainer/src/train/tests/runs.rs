//! Whole runs, through the public function.

use std::ops::ControlFlow;
use std::path::Path;

use motenet_core::meaning::Scaling;
use motenet_core::model::*;

use super::{dataset, reference};
use crate::Result;
use crate::data::{Dataset, Targets, Values};
use crate::network::{FloatMatrix, Graph};
use crate::train::{Augment, Init, Optimizer, Schedule, Settings};
use crate::train::{Options, Progress, Trained, train};

const PICTURE: Shape = Shape::image(8, 8, 1);
const LINE: Model = Model::new(Shape::vector(1), &[dense(1)]);
const BUSY: Model = Model::new(
    PICTURE,
    &[conv(9, 3), batch_norm(), relu(), dense(80), relu(), dropout(0.2), dense(3)],
);

/// Noise, with a bright row that tells the class.
fn pictures() -> Dataset {
    let mut rng = fastrand::Rng::with_seed(1);
    let value = |at: usize| rng.f32() + f32::from(at % 64 / 8 == at / 64 % 3 * 3);
    dataset(PICTURE, (0..90 * 64).map(value).collect(), Targets::Classes([0, 1, 2].repeat(30)))
}

fn line(slope: f32, offset: f32) -> Dataset {
    let x: Vec<f32> = (0..100).map(|index| index as f32 / 100.0).collect();
    let y = x.iter().map(|x| slope * x + offset).collect();
    dataset(Shape::vector(1), x, Targets::Quantities(y))
}

fn steps(steps: usize) -> Settings {
    Settings { steps: Some(steps), ..Settings::default() }
}

fn descent(rate: f32, count: usize) -> Settings {
    let optimizer = Optimizer::Sgd;
    Settings { optimizer, learning_rate: rate, batch: 1000, init: Init::Zeros, ..steps(count) }
}

fn run(model: Model, data: &Dataset, settings: &Settings) -> Result<Trained> {
    train(model, data, settings, &Options::default(), |_| ControlFlow::Continue(()))
}

fn run_until(
    stop: usize,
    data: &Dataset,
    settings: &Settings,
    options: &Options,
) -> Result<Trained> {
    train(BUSY, data, settings, options, until(stop))
}

fn until(stop: usize) -> impl Fn(&Progress) -> ControlFlow<()> {
    move |now| if now.step == stop { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
}

fn saving(path: &Path, threads: usize, resume: bool) -> Options {
    Options { threads, checkpoint: Some(path.into()), resume, ..Options::default() }
}

fn final_score(trained: &Trained) -> f32 {
    trained.history.last().unwrap().validation.unwrap().score
}

fn slope_and_offset(trained: &Trained) -> [f32; 2] {
    [trained.network.layers[0][0].weights[0], trained.network.layers[0][0].biases[0]]
}

#[test]
fn a_line_is_fitted_in_the_units_of_the_output_scaling() {
    let mut data = line(100.0, 500.0);
    data.interface.output_scaling =
        vec![Scaling { offset: 200.0, gain: 0.001, ..Scaling::IDENTITY }];
    let trained = run(LINE, &data, &descent(0.5, 201)).unwrap();
    let [slope, offset] = slope_and_offset(&trained);
    assert!((slope - 0.1).abs() < 1e-4 && (offset - 0.3).abs() < 1e-4, "{slope} {offset}");
    assert!(final_score(&trained) > 0.9999);
}

/// The formulas are those in PyTorch's documentation of SGD, Adam and AdamW.
#[test]
fn optimisers_and_schedules_follow_their_published_formulas() {
    let data = dataset(Shape::vector(1), vec![2.0], Targets::Quantities(vec![3.0]));
    let base = Settings { init: Init::Constant(0.5), ..descent(0.02, 10) };
    for settings in [
        Settings { momentum: 0.9, l2: 0.3, ..base.clone() },
        Settings {
            optimizer: Optimizer::Adam,
            l2: 0.3,
            schedule: Schedule::Cosine,
            ..base.clone()
        },
        Settings { optimizer: Optimizer::AdamW, weight_decay: 0.5, ..base.clone() },
    ] {
        let (mut p, mut m, mut v) = ([0.5, 0.0], [0.0; 2], [0.0; 2]);
        for t in 1..=10 {
            let cosine = 0.5 + 0.5 * (std::f32::consts::PI * (t - 1) as f32 / 10.0).cos();
            let rate = 0.02 * if settings.schedule == Schedule::Cosine { cosine } else { 1.0 };
            let error = 2.0 * (2.0 * p[0] + p[1] - 3.0);
            let g = [2.0 * error + settings.l2 * p[0], error];
            p[0] *= 1.0 - rate * settings.weight_decay;
            for i in 0..2 {
                if settings.optimizer == Optimizer::Sgd {
                    m[i] = 0.9 * m[i] + g[i];
                    p[i] -= rate * m[i];
                } else {
                    (m[i], v[i]) = (0.9 * m[i] + 0.1 * g[i], 0.999 * v[i] + 0.001 * g[i] * g[i]);
                    let (mean, square) =
                        (m[i] / (1.0 - 0.9f32.powi(t)), v[i] / (1.0 - 0.999f32.powi(t)));
                    p[i] -= rate * mean / (square.sqrt() + 1e-8);
                }
            }
        }
        let found = slope_and_offset(&run(LINE, &data, &settings).unwrap());
        assert!(
            (0..2).all(|i| (found[i] - p[i]).abs() < 2e-5),
            "{found:?} for {p:?}: {settings:?}"
        );
    }
}

#[test]
fn one_cycle_rises_to_the_full_rate_and_falls_to_nothing() {
    for (done, factor) in [(0.0, 0.04), (0.15, 0.52), (0.3, 1.0), (0.65, 0.5), (1.0, 0.0)] {
        assert!((Schedule::OneCycle.factor(done) - factor).abs() < 1e-6, "{done}");
    }
}

#[test]
fn batch_norm_ends_with_the_statistics_of_the_final_weights() {
    let layers = [conv(5, 3), batch_norm(), dense(3)];
    let (data, settings) = (pictures(), Settings { learning_rate: 0.05, batch: 10, ..steps(5) });
    let network = run(Model::new(PICTURE, &layers), &data, &settings).unwrap().network;
    let first = Graph::new(Model::new(PICTURE, &layers[..1])).unwrap();
    let held = network.layers[0][0].weights.iter().chain(&network.layers[0][0].biases);
    let Values::Floats(values) = &data.train.values else { unreachable!() };
    let input: Vec<f64> = values.iter().map(|&value| value.into()).collect();
    let x = reference::forward(&first, &vec![held.map(|&w| w.into()).collect()], &input);
    // Five steps of Adam move a gain of 1, and a bias of 0, by at most about five times the rate.
    let norm = &network.layers[1][0];
    for c in 0..5 {
        let y = x.iter().skip(c).step_by(5).map(|&x| x as f32 * norm.weights[c] + norm.biases[c]);
        let mean = y.clone().sum::<f32>() / y.len() as f32;
        let deviation =
            (y.clone().map(|y| (y - mean).powi(2)).sum::<f32>() / y.len() as f32).sqrt();
        assert!(mean.abs() < 0.26 && (deviation - 1.0).abs() < 0.26, "{mean} {deviation}");
    }
}

#[test]
fn a_resumed_run_ends_in_the_same_bytes() {
    let (folder, data) = (tempfile::tempdir().unwrap(), pictures());
    let path = folder.path().join("checkpoint");
    let augment = Augment { shift: 0.5, noise: 0.1, ..Augment::default() };
    let settings =
        Settings { schedule: Schedule::OneCycle, patience: Some(50), augment, ..steps(20) };
    let whole = run_until(0, &data, &settings, &saving(&path, 2, false)).unwrap();
    assert_eq!((whole.steps, whole.interrupted, final_score(&whole)), (20, false, 1.0));

    assert!(run_until(4, &data, &settings, &saving(&path, 2, false)).unwrap().interrupted);
    assert_eq!(run_until(13, &data, &settings, &saving(&path, 1, true)).unwrap().steps, 13);
    let resumed = run_until(0, &data, &settings, &saving(&path, 3, true)).unwrap();
    assert!(resumed.network == whole.network && resumed.history == whole.history);

    let other = run(BUSY, &data, &Settings { seed: 2, ..settings }).unwrap();
    assert!(other.network != whole.network);
}

#[test]
fn a_checkpoint_resumes_at_another_vector_width() {
    // No width divides these channels, and the first dense layer is wide.
    let layers = [conv(11, 3), relu(), depthwise(1), dense(90), tanh(), dense(3)];
    let (folder, data) = (tempfile::tempdir().unwrap(), pictures());
    let path = folder.path().join("checkpoint");
    let adam = Settings { patience: Some(50), learning_rate: 0.001, ..steps(12) };
    let momentum = Settings { optimizer: Optimizer::Sgd, momentum: 0.9, ..adam.clone() };
    for settings in [adam, momentum] {
        let floats = |lanes, resume, stop| {
            let options = Options { lanes: Some(lanes), ..saving(&path, 2, resume) };
            let trained =
                train(Model::new(PICTURE, &layers), &data, &settings, &options, until(stop));
            let matrices = trained.unwrap().network.layers.into_iter().flatten();
            Vec::from_iter(matrices.flat_map(|one| [one.weights, one.biases].concat()))
        };
        let whole = floats(1, false, 0);
        for (saved, resumed) in [(16, 1), (1, 8), (8, 16)] {
            floats(saved, false, 7);
            let gaps = floats(resumed, true, 0).into_iter().zip(&whole).map(|(a, b)| (a - b).abs());
            let worst = gaps.fold(0.0, f32::max);
            assert!(worst < 5e-5, "{worst} from {saved} to {resumed} lanes: {settings:?}");
            // At the last step there is nothing left to do but return the best weights.
            assert!(floats(saved, false, 12) == floats(resumed, true, 0));
        }
    }
}

#[test]
fn resuming_refuses_changes_and_damage() {
    let (folder, data) = (tempfile::tempdir().unwrap(), pictures());
    let path = folder.path().join("checkpoint");
    run_until(2, &data, &steps(9), &saving(&path, 1, false)).unwrap();
    let refusal = |model, data: &Dataset, settings: &Settings| {
        let options = saving(&path, 1, true);
        train(model, data, settings, &options, |_| ControlFlow::Continue(())).unwrap_err().message
    };
    assert!(refusal(BUSY, &data, &steps(10)).contains("settings have changed"));
    assert!(refusal(BUSY.weights(Format::F32), &data, &steps(9)).contains("model has changed"));
    let mut changed = pictures();
    changed.train.targets = Targets::Classes([0, 2, 1].repeat(30));
    assert!(refusal(BUSY, &changed, &steps(9)).contains("data has changed"));

    let whole = std::fs::read(&path).unwrap();
    let flipped = |at: usize| [&whole[..at], &[!whole[at]], &whole[at + 1..]].concat();
    for (bytes, cause) in [
        (flipped(0), "not a motenet checkpoint"),
        (flipped(8), "another version"),
        (flipped(500), "damaged"),
        (whole[..10].to_vec(), "damaged"),
    ] {
        std::fs::write(&path, bytes).unwrap();
        assert!(refusal(BUSY, &data, &steps(9)).contains(cause), "{cause}");
    }
}

#[test]
fn divergence_stops_the_run_with_its_step_and_advice() {
    for (rate, steps, sign) in
        [(50.0, 500, "the loss is inf"), (1.0, 30, "at step 30: the loss grew")]
    {
        let error = run(LINE, &line(0.1, 0.3), &descent(rate, steps)).unwrap_err().to_string();
        assert!(error.contains(sign) && error.contains("lower learning_rate"), "{error}");
    }
}

#[test]
fn logits_of_millions_still_train() {
    let model = Model::new(PICTURE, const { &[dense(50), relu(), dense(3)] });
    let settings = Settings { init: Init::Normal(300.0), learning_rate: 10.0, ..steps(200) };
    let trained = run(model, &pictures(), &settings).unwrap();
    assert!(trained.history[0].loss > 1e5 && final_score(&trained) == 1.0);
}

#[test]
fn unbalanced_classes_are_weighted_by_default() {
    // With nothing to go on, the best logits are the logs of the classes' weighted shares.
    let odds = |common: usize, class_weights| {
        let classes: Vec<u32> = (0..common + 10).map(|index| u32::from(index >= common)).collect();
        let data = dataset(Shape::vector(1), vec![0.0; classes.len()], Targets::Classes(classes));
        let model = Model::new(Shape::vector(1), const { &[dense(2)] });
        let trained = run(model, &data, &Settings { class_weights, ..descent(2.0, 100) }).unwrap();
        let biases = &trained.network.layers[0][0].biases;
        ((biases[0] - biases[1]).exp() * 10.0).round() / 10.0
    };
    assert_eq!(
        [odds(90, None), odds(90, Some(false)), odds(12, None), odds(12, Some(true))],
        [1.0, 9.0, 1.2, 1.0]
    );
}

#[test]
fn early_stopping_returns_the_best_weights() {
    let mut data = line(1.0, 0.0);
    data.validation = line(0.5, 0.25).train;
    let trained = run(LINE, &data, &Settings { patience: Some(3), ..descent(0.5, 500) }).unwrap();
    assert!(trained.steps < 30 && !trained.interrupted);
    let best = run(LINE, &data, &descent(0.5, trained.steps - 3)).unwrap();
    assert_eq!(trained.network, best.network);
}

#[test]
fn batch_one_and_300_classes_work() {
    let one_hot = (0..300 * 300).map(|at| f32::from(at / 300 == at % 300)).collect();
    let data = dataset(Shape::vector(300), one_hot, Targets::Classes((0..300).collect()));
    let model = Model::new(Shape::vector(300), const { &[dense(300)] });
    let trained = run(model, &data, &Settings { batch: 1, ..descent(0.5, 900) }).unwrap();
    assert_eq!(final_score(&trained), 1.0);
}

/// Whether each channel's weights are on the format's levels, with the largest on the top one.
fn is_rounded(layer: &FloatMatrix, format: Format) -> bool {
    (0..layer.biases.len()).all(|channel| {
        let column = layer.weights.iter().skip(channel).step_by(layer.biases.len());
        let largest = column.clone().fold(0.0, |largest, w| w.abs().max(largest));
        let limit = f32::from(format.limit().unwrap());
        let mut levels = column.map(|w| w / largest * limit);
        levels.all(|level| (level - level.round()).abs() < 1e-6 * limit)
    })
}

#[test]
fn coarse_formats_train_on_weights_that_they_can_hold() {
    for format in [Format::Int4, Format::Ternary] {
        let trained = run(BUSY.weights(format), &pictures(), &steps(40)).unwrap();
        assert_eq!(final_score(&trained), 1.0);
        assert!([0, 3, 6].iter().all(|&at| is_rounded(&trained.network.layers[at][0], format)));
    }
}

#[test]
fn depthwise_weights_train_as_they_are_stored() {
    for format in [Format::Int4, Format::Ternary] {
        let trained = |second: Layer| {
            let layers = [depthwise(3), conv(6, 1), second, dense(3)];
            let model = Model::new(PICTURE, &layers).weights(format);
            run(model, &pictures(), &steps(10)).unwrap().network
        };
        let network = trained(depthwise(3));
        // On one channel it runs as a convolution, whose weights are packed.
        for (layer, stored) in [(0, format), (1, format), (2, Format::Int8)] {
            assert_eq!(network.graph.storage(layer), Some(stored));
            assert!(is_rounded(&network.layers[layer][0], stored), "{format:?}, layer {layer}");
        }
        assert!(!is_rounded(&network.layers[2][0], format));
        assert!(network.layers == trained(depthwise(3).weights(Format::Int8)).layers);
    }
}

#[test]
fn what_cannot_be_trained_is_named() {
    let refusal = |layers: &[Layer], settings: &Settings| {
        run(Model::new(PICTURE, layers), &pictures(), settings).unwrap_err().message
    };
    let softmax = Layer::new(Op::Softmax { beta: 1.0 });
    assert_eq!(refusal(&[dense(3), softmax], &steps(1)), "layer 2 (softmax) cannot be trained");
    assert_eq!(
        refusal(&[dense(2)], &steps(1)),
        "the model has 2 outputs, but the data has 3 classes"
    );
    assert!(
        refusal(&[dense(3), batch_norm()], &Settings { batch: 1, ..steps(1) })
            .starts_with("layer 2")
    );
    assert_eq!(
        refusal(&[dense(3)], &descent(f32::NAN, 1)),
        "learning_rate must be a number above 0"
    );
}
