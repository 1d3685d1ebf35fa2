//! Fits the cycles that each kind of work costs to QEMU's traces, by least squares on each step's
//! relative error.
//!
//! A loader runs hundreds of random models with a few builds. The builds that the bounds come from
//! then show how fixed firmware differs.

use std::collections::{BTreeMap, BTreeSet};

use motenet_core::model::*;
use motenet_sim::qemu::Device;
use motenet_sim::speed::{Counts, Work};
use motenet_sim::{Board, Firmware};
use motenet_tests::probes::{self, Application};
use motenet_tests::random::Case;
use rayon::prelude::*;

use crate::memory;

/// The tests try other seeds.
const SEEDS: std::ops::Range<u64> = 2000..2600;
/// Larger models take long to trace, and show nothing new.
const MOST_MACS: u64 = 60_000;
/// Fixed firmware is what most people run, and has few samples here.
const FIXED_WEIGHT: f64 = 3.0;

/// Some work, the cycles that it took, and how much its error matters.
struct Sample {
    counts: Counts,
    cycles: f64,
    weight: f64,
}

pub fn record() -> String {
    let boards = probes::one_board_for_each_pipeline();
    let fitted = Vec::from_iter(boards.iter().map(|board| fit(&samples(board))));
    let column = |board: &Board| format!("    [\"{}\", \"{}\"],\n", board.isa(), board.pipeline());
    let mut record =
        format!("columns = [\n{}]\n\n[cycles]\n", String::from_iter(boards.iter().map(column)));
    for name in BTreeSet::from_iter(fitted.iter().flat_map(BTreeMap::keys)) {
        let rounded =
            |costs: &BTreeMap<_, f64>| (costs.get(name).unwrap_or(&0.0) * 100.0).round() / 100.0;
        let costs = Vec::from_iter(fitted.iter().map(rounded));
        if costs.iter().any(|&cost| cost > 0.0) {
            record += &format!("{name:?} = {costs:?}\n");
        }
    }
    record
}

fn samples(board: &Board) -> Vec<Sample> {
    eprintln!("time on {}, {}", board.isa(), board.pipeline());
    // A window's size is compiled in, so only a few recordings get a loader.
    let (fills, pushes): (Vec<_>, Vec<_>) =
        Application::all().into_iter().partition(|one| one.stride.is_none());
    // Conversions in soft floats take long to trace, so most models get none.
    let loops = fills.iter().flat_map(|&fill| [fill].into_iter().chain([Application::BARE; 4]));
    let random =
        SEEDS.zip(loops.cycle()).map(|(seed, application)| application.around(Case::new(seed)));
    let recordings = pushes.iter().map(|push| push.around(memory::smallest()));
    let loaded = random.chain(recordings).chain(without_weights()).chain(intakes(&fills));

    let fixed = [
        probes::one_for_each_kernel(),
        memory::one_for_each_part(),
        memory::mixed(),
        unrolled(),
        intakes(&pushes),
    ];
    let fixed = fixed.into_iter().flatten().map(|case| (case, Firmware::Fixed));
    let cases = Vec::from_iter(loaded.map(|case| (case, Firmware::Loader)).chain(fixed));
    cases.par_iter().flat_map_iter(|(case, firmware)| trace(case, board, *firmware)).collect()
}

/// Each way of taking raw values, for windows and strides of several sizes.
fn intakes(applications: &[Application]) -> Vec<Case> {
    let mut cases = Vec::new();
    for application in applications {
        for (readings, channels, stride) in [(1, 4, 1), (120, 1, 40), (64, 9, 2)] {
            let layers = [dense(2)];
            let model = Model::new(Shape::signal(readings, channels), &layers);
            let application =
                Application { stride: application.stride.and(Some(stride)), ..*application };
            let case = |format| application.around(Case::with_numbers(1, model.weights(format)));
            cases.extend([Format::Int8, Format::F32].map(case));
        }
    }
    cases
}

/// Models that fixed firmware compiles step by step.
fn unrolled() -> Vec<Case> {
    let softmax = Layer::new(Op::Softmax { beta: 1.0 });
    let models: [(usize, &[Layer]); _] = [
        (4, &[dense(3), softmax]),
        (5, &[dense(9), relu(), dense(3)]),
        (1, &[dense(16), relu(), dense(16), relu(), dense(1)]),
        (28, &[dense(32), tanh(), dense(5), softmax]),
        (2, &[dense(8), relu(), dense(1), sigmoid()]),
    ];
    let case = |(inputs, layers)| Case::with_numbers(1, Model::new(Shape::vector(inputs), layers));
    models.map(case).into()
}

/// Random models have too few of the simple steps, so here is each on shapes from one value up.
fn without_weights() -> impl Iterator<Item = Case> {
    let vectors = [1, 2, 7, 40].map(Shape::vector);
    let grids = [(1, 12, 3), (1, 30, 1), (2, 3, 16), (5, 4, 5), (9, 1, 4)];
    let shapes = vectors
        .into_iter()
        .chain(grids.map(|(height, width, channels)| Shape::image(height, width, channels)));
    let models = shapes.flat_map(|shape| {
        let op = Layer::new;
        let (mut curves, mut joins) = (Vec::new(), Vec::new());
        for &activation in Activation::ALL {
            // In place, and then beside its input.
            let (curve, start) = (op(Op::Activation(activation)).unfused(), curves.len());
            curves.extend([curve, add(0), curve, add(start + 2)]);
        }
        for other in [
            Shape::vector(1),
            Shape::vector(shape.channels),
            shape.resized(Axis::Channels, 1),
            shape,
        ] {
            let (constant, start) = (op(Op::Constant { shape: other }), joins.len());
            joins.extend([
                constant,
                add(start),
                constant,
                op(Op::Multiply { with: start + 2 }).reading(start + 3),
            ]);
            joins.extend([constant, op(Op::Multiply { with: start + 5 }).reading(start + 4)]);
        }
        let softmax = op(Op::Softmax { beta: 1.0 });
        let pad = op(Op::Pad { before: [0, 1, 0], after: [1, 1, 0] });
        let concat = |with| op(Op::Concat { with, axis: Axis::Channels });
        let moves = vec![softmax, concat(0), pad, op(Op::Mean { axis: None }), softmax];
        [curves, joins, moves].map(|layers| (shape, layers))
    });
    models.zip(0..).flat_map(|((shape, layers), seed)| {
        let case = |format| Case::with_numbers(seed, Model::new(shape, &layers).weights(format));
        [Format::Int8, Format::F32].map(|format| Application::BARE.around(case(format)))
    })
}

fn trace(case: &Case, board: &Board, firmware: Firmware) -> Vec<Sample> {
    let (file, inputs) = (case.encode(), case.inputs[..2].concat());
    let mote = file.mote();
    let (weight, most_macs) = match firmware {
        Firmware::Fixed => (FIXED_WEIGHT, 4 * MOST_MACS),
        Firmware::Loader => (1.0, MOST_MACS),
    };
    if mote.macs() > most_macs {
        return Vec::new();
    }
    let timed = Device::build(mote, board, firmware).and_then(|device| device.time(&inputs));
    let (timing, _) = timed.unwrap_or_else(|error| panic!("{case}: {error}"));
    let costs = timing.runs.concat().into_iter().chain([timing.take, timing.answer]);
    let costs = costs.map(|cost| cost.cycles);
    let Work { runs, take, answer, .. } = Work::of(mote, firmware, &inputs);
    let work = runs.into_iter().flatten().chain([take, answer]).zip(costs);
    work.map(|(counts, cycles)| Sample { counts, cycles: cycles as f64, weight }).collect()
}

/// No cost may be negative, so that none makes up for another on shapes that were not tried.
fn fit(samples: &[Sample]) -> BTreeMap<String, f64> {
    const SWEEPS: usize = 20_000;
    let names =
        BTreeSet::from_iter(samples.iter().flat_map(|sample| &sample.counts).map(|(name, _)| name));
    let names = Vec::from_iter(names);
    let mut products = vec![vec![0.0; names.len()]; names.len()];
    let mut gradient = vec![0.0; names.len()];
    for Sample { counts, cycles, weight } in samples {
        let share = |(name, count): &(String, usize)| {
            (names.partition_point(|one| *one < name), *count as f64 / cycles)
        };
        let shares = Vec::from_iter(counts.iter().map(share));
        for &(row, first) in &shares {
            gradient[row] += weight * first;
            shares
                .iter()
                .for_each(|&(column, second)| products[row][column] += weight * first * second);
        }
    }
    // Coordinate descent.
    let mut costs = vec![0.0; names.len()];
    for at in
        (0..names.len()).cycle().take(SWEEPS * names.len()).filter(|&at| products[at][at] > 0.0)
    {
        let change = f64::max(gradient[at] / products[at][at], -costs[at]);
        costs[at] += change;
        gradient
            .iter_mut()
            .zip(&products[at])
            .for_each(|(slope, product)| *slope -= change * product);
    }
    BTreeMap::from_iter(names.into_iter().cloned().zip(costs))
}
