//! Counts what a run does, in terms whose costs hold for any model. It is the same for every board.

use std::collections::HashMap;

use motenet_core::file::Mote;
use motenet_core::infer::Tally;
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
