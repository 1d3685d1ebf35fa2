//! Counts what a run does, in terms whose costs hold for any model. It is the same for every board.

use std::collections::HashMap;

use motenet_core::file::Mote;
use motenet_core::infer::Tally;
use motenet_core::model::{Element, Format};
use motenet_core::ops::StepKind;
use motenet_core::plan::{Step, Tensor};
use motenet_core::shape::{Geometry, WindowAxis};

use super::Samples;
use crate::application::{Loop, Raw};
use crate::{Firmware, host};

/// How often each thing is done, by its name in `costs.toml`.
pub type Counts = Vec<(String, usize)>;

/// The work of one answer, on each of some inputs.
pub struct Work {
    pub firmware: Firmware,
    /// For each input, each step's counts. The last input has no zeros.
    pub runs: Vec<Vec<Counts>>,
    /// Taking the raw values.
    pub take: Counts,
    /// Reading the answer.
    pub answer: Counts,
}

impl Work {
    /// On the first of these input tensors, which are those that QEMU would time.
    pub fn of(mote: &Mote, firmware: Firmware, inputs: &[u8]) -> Self {
        let samples = Samples::new(mote, inputs);
        let runs = samples.each().map(|input| run(mote, firmware, input, None)).collect();
        Self::around(mote, firmware, runs)
    }

    /// The most that any weights give this architecture to do: nothing in it is zero.
    pub fn most(mote: &Mote, firmware: Firmware) -> Self {
        Self::assuming(mote, firmware, true)
    }

    /// The least for an input without zeros: after the first step, all is zero.
    pub fn least(mote: &Mote, firmware: Firmware) -> Self {
        Self::assuming(mote, firmware, false)
    }

    fn assuming(mote: &Mote, firmware: Firmware, live: bool) -> Self {
        let samples = Samples::new(mote, &[]);
        let runs = samples.each().map(|input| run(mote, firmware, input, Some(live))).collect();
        Self::around(mote, firmware, runs)
    }

    fn around(mote: &Mote, firmware: Firmware, runs: Vec<Vec<Counts>>) -> Self {
        let (plan, around) = (mote.plan(), Loop::of(mote));
        let mut take = Counts::new();
        if let Some(raw) = around.raw {
            let to = kind_of(&plan.input);
            let name = match raw {
                Raw::U8 if mote.keeps_bytes() => "bytes as they are".into(),
                _ if around.is_treated => format!("treated to {to}"),
                _ => format!("{} to {to}", raw.name()),
            };
            let readings = around.stride.unwrap_or(plan.input.shape.positions());
            let call = if around.stride.is_some() { "push" } else { "fill" };
            take.push((format!("{name}: values"), readings * plan.input.shape.channels));
            take.push((format!("{call}: calls"), around.stride.unwrap_or(1)));
            take.push((format!("{name}: calls"), around.stride.unwrap_or(1)));
            take.push(("push: window bytes".into(), around.window_bytes));
        }
        let (name, tensor) = match (around.classifies, mote.output_scaling()) {
            (true, _) => ("class", plan.logits),
            (false, []) => ("values", plan.output),
            (false, _) => ("scaled values", plan.output),
        };
        let name = format!("{name} of {}", kind_of(&tensor));
        let mut answer =
            vec![(format!("{name}: values"), tensor.shape.values()), (format!("{name}: calls"), 1)];
        if firmware == Firmware::Loader {
            for counts in [&mut take, &mut answer] {
                counts.extend(
                    counts
                        .clone()
                        .into_iter()
                        .map(|(name, count)| (format!("loader {name}"), count)),
                );
            }
        }
        Self { firmware, runs, take, answer }
    }
}

fn kind_of(tensor: &Tensor) -> &'static str {
    if tensor.element == Element::F32 { "floats" } else { "integers" }
}

/// Each step's counts. `later` says whether the values after the first step are live, if not as they come.
fn run(mote: &Mote, firmware: Firmware, input: &[u8], later: Option<bool>) -> Vec<Counts> {
    let plan = mote.plan();
    let mut arena = host::arena(mote);
    let mut session = host::session(mote, &mut arena);
    session.input().copy_from_slice(input);
    Tally::assume_live(later.map(|_| true));
    let mut live = HashMap::from([(plan.input.offset, live_values(&plan.input, input))]);
    let mut steps = Vec::new();
    session.run_counting(|step, output| {
        let seam = Tally::take().counts().map(|(name, count)| (name.replace('_', " "), count));
        Tally::assume_live(later);
        let live_inputs = live.get(&step.input.offset).copied().unwrap_or(0);
        let live_outputs = live_values(&step.output, output);
        live.insert(step.output.offset, live_outputs);
        let own = own_work(mote, firmware, step, live_inputs, live_outputs);
        steps.push(seam.chain(own).filter(|&(_, count)| count > 0).collect());
    });
    steps
}

fn live_values(tensor: &Tensor, bytes: &[u8]) -> usize {
    match tensor.element {
        Element::F32 => {
            Tally::live(bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x) != 0.0))
        }
        Element::I8 | Element::U8 => Tally::live(bytes.iter().map(|&byte| byte != 0x80)),
    }
}

/// What a step does outside the backend's loops.
fn own_work(
    mote: &Mote,
    firmware: Firmware,
    step: &Step,
    live_inputs: usize,
    live_outputs: usize,
) -> Counts {
    let Step { input, output, .. } = step;
    let (inputs, outputs, filters) =
        (input.shape.values(), output.shape.values(), output.shape.channels);
    let is_float = input.is_float() || output.is_float();
    let format = step.needs().format;
    let mut name = match format {
        Some(Format::Int4 | Format::Ternary) => "packed ",
        _ if is_float => "f32 ",
        _ => "",
    }
    .to_owned();
    name += step.name().trim_end_matches("+max_pool");

    let steps = mote.plan().steps;
    let is_constant = firmware == Firmware::Fixed && (steps == 1 || mote.plan().is_unrolled());
    let mut own = vec![
        (if is_constant { "constant steps" } else { "steps" }, 1),
        ("outputs", outputs),
        ("positions", output.shape.positions()),
    ];
    if format.is_none() {
        own.extend([("inputs", inputs), ("input positions", input.shape.positions())]);
        own.extend([("rows", input.shape.height), ("live outputs", live_outputs)]);
        own.push(("live inputs", live_inputs));
        own.push(("copies", if input.offset == output.offset { 0 } else { outputs }));
    }
    if let Some(other) =
        step.other().filter(|other| other.shape != output.shape || input.shape != output.shape)
    {
        own.push(("spread positions", output.shape.positions()));
        own.push((
            "spread values",
            if other.shape.channels.min(input.shape.channels) == 1 { outputs } else { 0 },
        ));
    }
    let (geometry, pool) = match step.kind {
        StepKind::Conv(conv) => (Some(conv.geometry), conv.pool),
        StepKind::Depthwise(depthwise) => (Some(depthwise.geometry), [1, 1]),
        StepKind::MaxPool(pool) => (Some(pool.geometry), [1, 1]),
        StepKind::AveragePool(pool) => (Some(pool.geometry), [1, 1]),
        _ => (None, [1, 1]),
    };
    if let Some(Geometry { rows, columns }) = geometry {
        let down = Reach::along(rows, output.shape.height * pool[0], input.shape.height);
        let across = Reach::along(columns, output.shape.width * pool[1], input.shape.width);
        let (windows, taps) = (down.windows * across.windows, down.taps * across.taps);
        let padded = windows - down.whole * across.whole;
        let quick = match step.kind {
            StepKind::AveragePool(_) if !is_float => down.pairs * across.pairs,
            _ => 0,
        };
        if matches!(step.kind, StepKind::Depthwise(_)) && filters != input.shape.channels {
            name += " with a multiplier";
        }
        let is_gapped = columns.dilation > 1 && columns.size > 1;
        own.extend([
            ("windows", windows),
            ("padded windows", padded),
            ("padded patch values", padded * step.needs().terms / (pool[0] * pool[1])),
            ("gapped windows", if is_gapped { windows } else { 0 }),
            ("gapped taps", if is_gapped { taps } else { 0 }),
            ("gapped values", if is_gapped { taps * input.shape.channels } else { 0 }),
            ("window rows", down.taps * across.windows),
            ("taps", taps),
            ("tap values", (taps - 4 * quick) * input.shape.channels),
            ("tap products", (taps - 4 * quick) * filters),
            ("row products", (down.taps * across.windows - 2 * quick) * filters),
            ("sums", (windows - quick) * filters),
        ]);
        if is_float {
            own.push(("live tap products", taps * filters * live_inputs / inputs));
        }
        let is_batched = matches!(step.kind, StepKind::Conv(conv) if conv.batched);
        if pool != [1, 1] && !(is_batched && pool[0] * pool[1] == 4) {
            own.extend([("pooled windows", windows), ("pooled sums", windows * filters)]);
        }
        // Windows are found four at a time, except at the edges and in other pools.
        let blocks = match pool {
            [1, 1] => down.whole * (across.whole / 4),
            [2, 2] => down.whole / 2 * (across.whole / 2),
            _ => 0,
        };
        own.push(("lone windows", windows - 4 * blocks));
    }

    let mut counts =
        Counts::from_iter(own.into_iter().map(|(what, count)| (format!("{name}: {what}"), count)));
    if !is_float {
        let head = mote.head(step);
        let clamps = (head.low, head.high) != (i8::MIN, i8::MAX);
        let is_slow = format == Some(Format::Int8) && head.fast_rescale == 0;
        counts.push(("clamped values".into(), if clamps { outputs } else { 0 }));
        counts.push(("slowly rescaled values".into(), if is_slow { outputs } else { 0 }));
    }
    if firmware == Firmware::Loader {
        counts.push(("loader steps".into(), 1));
        counts.push(("loader steps with windows".into(), geometry.is_some().into()));
        counts.push(("loader steps with two inputs".into(), step.other().is_some().into()));
    }
    counts
}

/// The windows along one axis.
#[derive(Default)]
struct Reach {
    windows: usize,
    /// Those without padding, and those with two taps inside the input.
    whole: usize,
    pairs: usize,
    /// The taps of all, inside the input.
    taps: usize,
}

impl Reach {
    fn along(axis: WindowAxis, windows: usize, length: usize) -> Self {
        let mut reach = Self { windows, ..Self::default() };
        for taps in (0..windows).map(|window| axis.inside(window, length).0.len()) {
            reach.whole += usize::from(taps == axis.size);
            reach.pairs += usize::from(taps == 2);
            reach.taps += taps;
        }
        reach
    }
}
