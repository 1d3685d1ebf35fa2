//! Times training steps on one thread and on all, beside PyTorch's and JAX's on the same cores.
//!
//! ```sh
//! cargo bench --bench train [-- [avx2] NAME...]
//! ```
//!
//! The peers run if `$MOTENET_SHARED/tools/train-peers` exists and `python3` has their packages.
//! Each figure is the best of three runs, taken in turns. `avx2` keeps both sides from using AVX-512.

use std::hint::black_box;
use std::ops::ControlFlow;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use motenet::data::{Dataset, mnist};
use motenet::network::Graph;
use motenet::recipe::Recipe;
use motenet::train::{Options, Settings, train};
use motenet_core::model::*;
use motenet_sim::table::Table;

const ROUNDS: usize = 3;
const PEERS_ON_AVX2: [(&str, &str); 4] = [
    ("ATEN_CPU_CAPABILITY", "avx2"),
    ("ONEDNN_MAX_CPU_ISA", "AVX2"),
    ("MKL_ENABLE_INSTRUCTIONS", "AVX2"),
    ("XLA_FLAGS", "--xla_cpu_max_isa=AVX2"),
];

struct Case {
    name: &'static str,
    graph: Graph,
    settings: Settings,
    peers: &'static [&'static str],
}

fn cases(digit: Shape) -> Vec<Case> {
    let recipe = |name, steps, peers| {
        let recipe = Recipe::built_in(name).expect("it is built in");
        let graph = recipe.graph(digit).expect("it suits MNIST");
        Case { name, graph, settings: Settings { steps: Some(steps), ..recipe.train }, peers }
    };
    let shape = |name, input, layers: &[Layer], batch, steps| Case {
        name,
        graph: Graph::new(Model::new(input, layers)).expect("it works"),
        settings: Settings { batch, steps: Some(steps), ..Settings::default() },
        peers: &[],
    };
    #[rustfmt::skip]
    let cases = vec![
        recipe("softmax", 1000, &["torch", "jax"]),
        recipe("mlp", 1302, &["torch", "jax"]),
        recipe("deep", 550, &["torch", "jax"]),
        // On a CPU, JAX takes most of a second for a step of this one.
        recipe("cnn", 60, &["torch"]),
        recipe("small", 430, &["torch", "jax"]),
        recipe("nano", 300, &[]),
        recipe("best", 100, &[]),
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
    ];
    cases
}

fn main() {
    let words = std::env::args().skip(1).filter(|word| !word.starts_with('-'));
    let (avx2, wanted): (Vec<_>, Vec<_>) = words.partition(|word| word == "avx2");
    let avx2 = !avx2.is_empty();
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let peak = cores as f64 * dispatch!(level(avx2), simd => peak_macs_per_second(simd));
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
                ours(&case, &data, 1, avx2),
                ours(&case, &data, cores, avx2),
                peer(&case, "torch", avx2),
                peer(&case, "jax", avx2),
            ];
            best.iter_mut().zip(times).for_each(|(best, time)| *best = best.min(time));
        }
        eprintln!("{}: {best:.3?}", case.name);
        let [one, all, torch, jax] = best;
        let shown = |value: f64, digits: usize, unit: &str| {
            if value.is_finite() { format!("{value:.digits$}{unit}") } else { String::new() }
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

fn ours(case: &Case, data: &Dataset, threads: usize, avx2: bool) -> f64 {
    let options = Options { threads, lanes: avx2.then_some(8), ..Options::default() };
    let trained =
        train(case.graph.model(), data, &case.settings, &options, |_| ControlFlow::Continue(()))
            .expect("the case can be trained");
    1e3 * trained.train_seconds / trained.steps as f64
}

/// Infinite where the peer cannot be run.
fn peer(case: &Case, peer: &str, avx2: bool) -> f64 {
    let run = || {
        let shared = std::env::var_os("MOTENET_SHARED").filter(|_| case.peers.contains(&peer))?;
        let mut command = Command::new("python3");
        command.envs(PEERS_ON_AVX2.into_iter().filter(|_| avx2));
        command.arg(Path::new(&shared).join("tools/train-peers")).args([peer, case.name]);
        let output = command.args(["--steps", &case.settings.steps?.to_string()]).output().ok()?;
        serde_json::from_slice::<serde_json::Value>(&output.stdout).ok()?["ms_per_step"].as_f64()
    };
    run().unwrap_or(f64::INFINITY)
}

/// The multiply-adds of a step that skips no zeros: three passes over each layer but the first.
fn macs(case: &Case) -> f64 {
    let layers = case.graph.ops().map(|(index, _)| {
        let weights: usize = case.graph.matrices(index).iter().map(|one| one.weights()).sum();
        weights * case.graph.shapes()[index + 1].positions() * if index == 0 { 2 } else { 3 }
    });
    (layers.sum::<usize>() * case.settings.batch) as f64
}

/// The instructions whose peak is measured.
fn level(avx2: bool) -> Level {
    match avx2 {
        #[cfg(target_arch = "x86_64")]
        true => Level::Avx2(Level::new().as_avx2().expect("this CPU has AVX2")),
        _ => Level::new(),
    }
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
