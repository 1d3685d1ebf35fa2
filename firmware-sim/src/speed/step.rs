//! Counts what a step does outside the backend's loops, from its shapes.

use motenet_core::file::Mote;
use motenet_core::model::Format;
use motenet_core::ops::StepKind;
use motenet_core::plan::{Step, Tensor};
use motenet_core::shape::{Geometry, WindowAxis};

use super::Counts;
use crate::Firmware;

/// How many of a step's inputs and outputs are not zero. Soft floats are quicker with zeros.
#[derive(Clone, Copy)]
pub struct Live {
    pub inputs: usize,
    pub outputs: usize,
    /// Those outputs that are not the largest at their position, and so took a softmax a real `exp`.
    pub lesser_outputs: usize,
}

pub fn counts(mote: &Mote, firmware: Firmware, step: &Step, live: Live) -> Counts {
    let (plan, format) = (mote.plan(), step.needs().format);
    let is_float = step.input.is_float() || step.output.is_float();
    let is_unrolled = firmware == Firmware::Fixed && plan.is_unrolled();
    let outputs = step.output.shape.values();

    let mut own =
        vec![(if is_unrolled { "unrolled steps" } else { "steps" }, 1), ("outputs", outputs)];
    match windows(step) {
        Some((geometry, pool)) => own.extend(windowed(step, geometry, pool, live)),
        None if format.is_none() => own.extend(unweighted(step, live)),
        None => {}
    }
    let name = name(step, is_float);
    let mut counts =
        Counts::from_iter(own.iter().map(|(what, count)| (format!("{name}: {what}"), *count)));

    let mut shared = |name: &str, count| counts.push((name.into(), count));
    let can_clamp = windows(step).is_some()
        || matches!(
            step.kind,
            StepKind::Dense(_) | StepKind::Mean(_) | StepKind::Add(_) | StepKind::Multiply(_)
        );
    if can_clamp && !is_float {
        let head = mote.head(step);
        shared("clamped values", only((head.low, head.high) != (i8::MIN, i8::MAX), outputs));
        let is_slow = format == Some(Format::Int8) && head.fast_rescale == 0;
        shared("slowly rescaled values", only(is_slow, outputs));
    }
    if firmware == Firmware::Loader {
        shared("loader steps", 1);
        shared("loader steps with windows", windows(step).is_some().into());
        shared("loader steps with two inputs", step.other().is_some().into());
    }
    counts
}

fn only(applies: bool, count: usize) -> usize {
    if applies { count } else { 0 }
}

/// Steps of one name run the same code.
fn name(step: &Step, is_float: bool) -> String {
    let prefix = match step.needs().format {
        Some(Format::Int4 | Format::Ternary) => "packed ",
        _ if is_float => "f32 ",
        _ => "",
    };
    let multiplies = matches!(step.kind, StepKind::Depthwise(_))
        && step.output.shape.channels != step.input.shape.channels;
    let suffix = if multiplies { " with a multiplier" } else { "" };
    format!("{prefix}{}{suffix}", step.name().trim_end_matches("+max_pool"))
}

/// Its windows, and the rows and columns of them that it pools.
fn windows(step: &Step) -> Option<(Geometry, [usize; 2])> {
    match step.kind {
        StepKind::Conv(conv) => Some((conv.geometry, conv.pool)),
        StepKind::Depthwise(depthwise) => Some((depthwise.geometry, [1, 1])),
        StepKind::MaxPool(pool) => Some((pool.geometry, [1, 1])),
        StepKind::AveragePool(pool) => Some((pool.geometry, [1, 1])),
        _ => None,
    }
}

fn unweighted(step: &Step, live: Live) -> Vec<(&'static str, usize)> {
    let Step { input, output, .. } = step;
    let (from, to) = (input.shape, output.shape);
    let copies = ("copies", only(input.offset != output.offset, to.values()));
    let moves = [("copied steps", (input.offset != output.offset).into()), copies];
    let lives = [("live inputs", live.inputs), ("live outputs", live.outputs)];
    let positions = ("positions", to.positions());
    // Copies are slower where they do not start on whole words.
    let odd = |is_odd, rows| {
        let later = to.values().saturating_sub(from.values());
        let odd = [("odd rows", rows), ("odd inputs", from.values()), ("odd later outputs", later)];
        let odd = odd.map(|(name, count)| (name, only(is_odd, count)));
        [&odd[..], &[("rows", rows), ("inputs", from.values())]].concat()
    };
    let row_bytes = |tensor: &Tensor| tensor.bytes() / tensor.shape.height;
    match (step.kind, step.other()) {
        (StepKind::Concat(_), _) => {
            odd((row_bytes(input) | row_bytes(output)) % 4 != 0, from.height)
        }
        (StepKind::Pad(pad), _) => {
            let channels = from.channels | to.channels | pad.before[2];
            odd(channels * input.element.bytes() % 4 != 0, from.positions())
        }
        (StepKind::Constant(_), _) => Vec::new(),
        (StepKind::Mean(_), _) => vec![
            positions,
            ("inputs", from.values()),
            ("input positions", from.positions()),
            lives[0],
        ],
        (StepKind::Softmax(_), _) => {
            [moves, lives, [positions, ("lesser outputs", live.lesser_outputs)]].concat()
        }
        // An operand that is smaller than the output is spread over it.
        (_, Some(Tensor { shape: other, .. })) => {
            let spread = |name, is_spread, count| (name, only(is_spread, count));
            let spreads = [
                spread("spread input positions", from != to, to.positions()),
                spread("spread input values", from.channels != to.channels, to.values()),
                spread("spread other positions", other != to, to.positions()),
                spread("spread other values", other.channels != to.channels, to.values()),
            ];
            [&moves[..], &lives, &spreads].concat()
        }
        _ => [moves, lives].concat(),
    }
}

fn windowed(
    step: &Step,
    geometry: Geometry,
    pool: [usize; 2],
    live: Live,
) -> [(&'static str, usize); 19] {
    let (from, to) = (step.input.shape, step.output.shape);
    let down = Reach::along(geometry.rows, to.height * pool[0], from.height);
    let across = Reach::along(geometry.columns, to.width * pool[1], from.width);
    let (windows, taps) = (down.windows * across.windows, down.taps * across.taps);
    let rows = down.taps * across.windows;
    let padded = windows - down.whole * across.whole;
    let has_gaps = geometry.columns.dilation > 1;
    // An average of two by two has a loop of its own, and so has a batch that is a whole pool.
    let averages = matches!(step.kind, StepKind::AveragePool(_)) && !step.input.is_float();
    let quick = only(averages, down.pairs * across.pairs);
    let is_batch =
        matches!(step.kind, StepKind::Conv(conv) if conv.batched) && pool[0] * pool[1] == 4;
    let pooled = only(pool != [1, 1] && !is_batch, windows);
    // Windows are found four at a time, except at the edges and in other pools.
    let blocks = match pool {
        [1, 1] => down.whole * (across.whole / 4),
        [2, 2] => down.whole / 2 * (across.whole / 2),
        _ => 0,
    };
    // The backend counts an int8 convolution's taps, and two counts of one thing would confuse the fit.
    let is_gathered = matches!(step.kind, StepKind::Conv(conv) if conv.format == Format::Int8);
    let (taps, rows) = (only(!is_gathered, taps), only(!is_gathered, rows));
    let products = (taps - 4 * quick).saturating_mul(to.channels);
    let live_share = live.inputs as f64 / from.values() as f64;
    [
        ("positions", to.positions()),
        ("windows", windows),
        ("lone windows", windows - 4 * blocks),
        ("padded windows", padded),
        ("padded taps", padded * geometry.taps()),
        ("padded values", padded * geometry.taps() * from.channels),
        ("empty window sums", (windows - down.used * across.used) * to.channels),
        ("gapped windows", only(has_gaps, windows)),
        ("gapped taps", only(has_gaps, taps)),
        ("gapped values", only(has_gaps, taps * from.channels)),
        ("pooled windows", pooled),
        ("pooled sums", pooled * to.channels),
        ("window rows", rows),
        ("taps", taps),
        ("tap values", (taps - 4 * quick) * from.channels),
        ("tap products", products),
        ("live tap products", only(step.input.is_float(), (products as f64 * live_share) as usize)),
        ("row products", (rows - 2 * quick) * to.channels),
        ("sums", (windows - quick) * to.channels),
    ]
}

/// The windows along one axis.
#[derive(Default)]
struct Reach {
    windows: usize,
    /// Those with all their taps inside the input, with any, and with two.
    whole: usize,
    used: usize,
    pairs: usize,
    /// The taps of all, inside the input.
    taps: usize,
}

impl Reach {
    fn along(axis: WindowAxis, windows: usize, length: usize) -> Self {
        let mut reach = Self { windows, ..Self::default() };
        for taps in (0..windows).map(|window| axis.inside(window, length).0.len()) {
            reach.whole += usize::from(taps == axis.size);
            reach.used += usize::from(taps > 0);
            reach.pairs += usize::from(taps == 2);
            reach.taps += taps;
        }
        reach
    }
}
