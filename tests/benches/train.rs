//! Times training steps on one thread and on all, beside PyTorch's and JAX's on the same cores.
//!
//! ```sh
//! cargo bench --bench train [-- NAME...]
//! ```
//!
//! The peers run if `$MOTENET_SHARED/tools/train-peers` exists and `python3` has their packages.
//! Each figure is the best of three runs, taken in turns.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use motenet::data::{Dataset, mnist};
use motenet::network::Architecture;
use motenet::recipe::Recipe;
use motenet::table::Table;
use motenet::train::{Augment, Options, Settings, train};
use motenet_core::model::*;

const ROUNDS: usize = 3;

struct Case {
    name: &'static str,
    architecture: Architecture,
    settings: Settings,
    peers: &'static [&'static str],
}

fn cases(digit: Shape) -> Vec<Case> {
    let recipe = |name, steps, peers| {
        let recipe = Recipe::built_in(name).expect("it is built in");
        let architecture = recipe.architecture(digit).expect("it suits MNIST");
        Case {
            name,
            architecture,
            settings: Settings { steps: Some(steps), ..recipe.train },
            peers,
        }
    };
    let shape = |name, input, layers: &[Layer], batch, steps| Case {
        name,
        architecture: Model::new(input, layers).into(),
        settings: Settings { batch, steps: Some(steps), ..Settings::default() },
        peers: &[],
    };
    let mut augmented = shape("augmented int4", digit, zoo::SMALL.layers, 128, 300);
    augmented.architecture.format = Format::Int4;
    augmented.settings.augment =
        Augment { shift: 2.0, rotate: 10.0, elastic: 1.0, ..Augment::default() };
    #[rustfmt::skip]
    let cases = vec![
        recipe("softmax", 1000, &["torch", "jax"]),
        recipe("mlp", 1302, &["torch", "jax"]),
        recipe("deep", 550, &["torch", "jax"]),
        // On a CPU, JAX takes most of a second for a step of this one.
        recipe("cnn", 60, &["torch"]),
        recipe("small", 430, &["torch", "jax"]),
        shape("1-D", Shape::signal(196, 4), &[
            conv1d(16, 5), batch_norm(), relu(), max_pool1d(2),
            conv1d(24, 5), batch_norm(), relu(), global_average_pool(), dense(10),
        ], 128, 150),
        shape("depthwise", digit, &[
            conv(16, 3).stride(2), batch_norm(), relu(), depthwise(3).same(), batch_norm(), relu(),
            conv(32, 1), batch_norm(), relu(), depthwise(3).stride(2), batch_norm(), relu(),
            conv(32, 1), relu(), global_average_pool(), dense(10),
        ], 128, 100),
        shape("odd widths", digit, &[
            conv(7, 3).same(), relu(), max_pool(2), conv(19, 3), relu(), max_pool(2),
            dense(37), tanh(), dense(10),
        ], 128, 100),
        shape("small, batch 1", digit, zoo::SMALL.layers, 1, 10_000),
        shape("small, batch 1024", digit, zoo::SMALL.layers, 1024, 50),
        shape("mlp, batch 1", digit, zoo::MLP.layers, 1, 2000),
        shape("mlp, batch 1024", digit, zoo::MLP.layers, 1024, 50),
        augmented,
    ];
    cases
}

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|name| !name.starts_with('-')).collect();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let peak = cores as f64 * dispatch!(Level::new(), simd => peak_macs_per_second(simd));
    println!("{cores} cores with a peak of {:.0} G multiply-adds a second; ms a step:", peak / 1e9);
    let mut data = mnist();
    data.validation = data.validation.select([]);
    let mut table =
        Table::new(["", "1 thread", "all", "gain", "of peak", "PyTorch", "JAX", "ratio"]);
    for case in cases(data.train.shape) {
        if !wanted.is_empty() && !wanted.iter().any(|name| name == case.name) {
            continue;
        }
        let mut best = [f64::INFINITY; 4];
        for _ in 0..ROUNDS {
            let times = [
                ours(&case, &data, 1),
                ours(&case, &data, cores),
                peer(&case, "torch"),
                peer(&case, "jax"),
            ];
            best.iter_mut().zip(times).for_each(|(best, time)| *best = best.min(time));
        }
        eprintln!("{}: {best:.3?}", case.name);
        let [one, all, torch, jax] = best;
        let shown = |value: f64, digits: usize, unit: &str| match value.is_finite() {
            true => format!("{value:.digits$}{unit}"),
            false => String::new(),
        };
        table.row([
            case.name.to_string(),
            shown(one, 3, ""),
            shown(all, 3, ""),
            shown(one / all, 2, "x"),
            shown(1e5 * macs(&case) / all / peak, 0, "%"),
            shown(torch, 3, ""),
            shown(jax, 3, ""),
            shown(torch.min(jax) / all, 2, "x"),
        ]);
    }
    println!("{table}");
}

fn ours(case: &Case, data: &Dataset, threads: usize) -> f64 {
    let options = Options { threads, ..Options::default() };
    let trained = train(case.architecture.model(), data, &case.settings, &options, |_| {
        ControlFlow::Continue(())
    })
    .expect("the case can be trained");
    1e3 * trained.train_seconds / trained.steps as f64
}

/// Infinite where the peer cannot be run.
fn peer(case: &Case, peer: &str) -> f64 {
    let run = || {
        let shared = std::env::var_os("MOTENET_SHARED").filter(|_| case.peers.contains(&peer))?;
        let mut command = Command::new("python3");
        command.arg(Path::new(&shared).join("tools/train-peers")).args([peer, case.name]);
        let output = command.args(["--steps", &case.settings.steps?.to_string()]).output().ok()?;
        serde_json::from_slice::<serde_json::Value>(&output.stdout).ok()?["ms_per_step"].as_f64()
    };
    run().unwrap_or(f64::INFINITY)
}

/// The multiply-adds of a step that skips no zeros: three passes over each layer but the first.
fn macs(case: &Case) -> f64 {
    let (model, shapes) =
        (case.architecture.model(), case.architecture.shapes().expect("it trained"));
    let layers = model.layers.iter().enumerate().map(|(index, layer)| {
        let weights = layer.op.parameter_counts(shapes[model.source(index)]).weights;
        weights * shapes[index + 1].positions() * if index == 0 { 2 } else { 3 }
    });
    (layers.sum::<usize>() * case.settings.batch) as f64
}

/// What one core does with its operands in registers.
#[inline(always)]
fn peak_macs_per_second<S: Simd>(simd: S) -> f64 {
    const TURNS: usize = 200_000;
    let (factor, mut best) = (S::f32s::splat(simd, black_box(0.5)), f64::INFINITY);
    for _ in 0..50 {
        let (mut sums, start) = (black_box([factor; 12]), Instant::now());
        for _ in 0..TURNS {
            for sum in &mut sums {
                *sum = sum.mul_add(factor, factor);
            }
        }
        black_box(sums);
        best = best.min(start.elapsed().as_secs_f64());
    }
    (TURNS * 12 * S::f32s::LEN) as f64 / best
}
