//! Counts what a run does, in terms whose costs hold for any model. It is the same for every board.

use std::collections::HashMap;

use motenet_core::file::{Mote, Stored};
use motenet_core::infer::{Session, Tally};
use motenet_core::model::Element;
use motenet_core::plan::Tensor;

use super::Samples;
use super::step::{self, Live};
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
        Self::count(mote, firmware, inputs, None)
    }

    /// The most that any weights give this architecture to do: nothing in it is zero.
    pub fn most(mote: &Mote, firmware: Firmware) -> Self {
        Self::count(mote, firmware, &[], Some(true))
    }

    /// The least for an input without zeros: after the first step, all is zero.
    pub fn least(mote: &Mote, firmware: Firmware) -> Self {
        Self::count(mote, firmware, &[], Some(false))
    }

    /// `later` says whether the values after the first step are live, if not as they come.
    fn count(mote: &Mote, firmware: Firmware, inputs: &[u8], later: Option<bool>) -> Self {
        let mut arena = host::arena(mote);
        let mut session = host::session(mote, &mut arena);
        let samples = Samples::new(mote, inputs);
        let run = |input| run(mote, firmware, &mut session, input, later);
        let runs = samples.each().map(run).collect();
        let around = Loop::of(mote);
        let (mut take, mut answer) = (take(mote, &around), answer(mote, &around, session.output()));
        if firmware == Firmware::Loader {
            // It looks up what fixed firmware has as constants. One cost serves every conversion.
            for (job, counts) in [("take", &mut take), ("answer", &mut answer)] {
                let extra = |(name, count): &(String, usize)| {
                    Some((format!("loader {job}: {}", name.split_once(": ")?.1), *count))
                };
                counts.extend(Vec::from_iter(counts.iter().filter_map(extra)));
            }
        }
        Self { firmware, runs, take, answer }
    }
}

fn take(mote: &Mote, around: &Loop) -> Counts {
    let (Some(raw), input) = (around.raw, mote.plan().input) else { return Counts::new() };
    let name = match raw {
        Raw::U8 if mote.keeps_bytes() => "bytes as they are".into(),
        _ if around.is_treated => format!("treated to {}", kind_of(&input)),
        _ => format!("{} to {}", raw.name(), kind_of(&input)),
    };
    let readings = around.stride.unwrap_or(input.shape.positions());
    let call = if around.stride.is_some() { "push" } else { "fill" };
    vec![
        (format!("{name}: values"), readings * input.shape.channels),
        (format!("{call}: calls"), around.stride.unwrap_or(1)),
        ("push: window bytes".into(), around.window_bytes),
    ]
}

fn answer(mote: &Mote, around: &Loop, output: &[u8]) -> Counts {
    let plan = mote.plan();
    let (name, tensor) = match (around.classifies, mote.output_scaling()) {
        (true, _) => ("class", plan.logits),
        (false, []) => ("values", plan.output),
        (false, _) => ("scaled values", plan.output),
    };
    let values = plan.output.element.read(output, mote.io_quantisation().output);
    let live = if around.classifies { 0 } else { Tally::live(values.map(|value| value != 0.0)) };
    let counts = [("calls", 1), ("values", tensor.shape.values()), ("live values", live)];
    counts.map(|(what, count)| (format!("{name} of {}: {what}", kind_of(&tensor)), count)).into()
}

fn kind_of(tensor: &Tensor) -> &'static str {
    if tensor.element == Element::F32 { "floats" } else { "integers" }
}

/// Each step's counts.
fn run(
    mote: &Mote,
    firmware: Firmware,
    session: &mut Session<Stored>,
    input: &[u8],
    later: Option<bool>,
) -> Vec<Counts> {
    let plan = mote.plan();
    session.input().copy_from_slice(input);
    Tally::assume_live(later.map(|_| true));
    let mut live = HashMap::from([(plan.input.offset, live_values(&plan.input, input))]);
    let mut steps = Vec::new();
    session.run_counting(|step, output| {
        let seam = Tally::take().counts().map(|(name, count)| (name.replace('_', " "), count));
        Tally::assume_live(later);
        let inputs = live.get(&step.input.offset).copied().unwrap_or(0);
        let outputs = live_values(&step.output, output);
        live.insert(step.output.offset, outputs);
        let lesser_outputs = lesser_floats(&step.output, output);
        let own = step::counts(mote, firmware, step, Live { inputs, outputs, lesser_outputs });
        steps.push(seam.chain(own).filter(|&(_, count)| count > 0).collect());
    });
    steps
}

fn live_values(tensor: &Tensor, bytes: &[u8]) -> usize {
    match tensor.element {
        Element::F32 => Tally::live(floats(bytes).map(|x| x != 0.0)),
        Element::I8 | Element::U8 => Tally::live(bytes.iter().map(|&byte| byte != 0x80)),
    }
}

fn lesser_floats(tensor: &Tensor, bytes: &[u8]) -> usize {
    let lesser = |position| {
        let largest = floats(position).fold(f32::MIN, f32::max);
        Tally::live(floats(position).map(|x| x != 0.0 && x != largest))
    };
    if tensor.is_float() { bytes.chunks(4 * tensor.shape.channels).map(lesser).sum() } else { 0 }
}

fn floats(bytes: &[u8]) -> impl Iterator<Item = f32> {
    bytes.as_chunks().0.iter().map(|&x| f32::from_le_bytes(x))
}
