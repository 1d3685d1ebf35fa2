//! The inputs that are timed, and what they cost. Both engines use the same ones.

use motenet_core::file::Mote;
use motenet_core::model::Element;

use crate::Cost;

/// Tracing is about a hundred times slower than running, so it stops at this much work.
const MACS_TO_TIME: u64 = 1_000_000;
const MOST_SAMPLES: u64 = 100;

/// The first input tensors, and then one with no zeros for the kernels to skip.
pub struct Samples {
    pub bytes: Vec<u8>,
    input_bytes: usize,
}

impl Samples {
    pub fn new(mote: &Mote, inputs: &[u8]) -> Self {
        let input_bytes = mote.plan().input.bytes();
        let samples = (MACS_TO_TIME / effort(mote)).clamp(1, MOST_SAMPLES) as usize;
        let first = &inputs[..input_bytes * samples.min(inputs.len() / input_bytes)];
        Self { bytes: [first, &input_without_zeros(mote)].concat(), input_bytes }
    }

    pub fn each(&self) -> impl Iterator<Item = &[u8]> {
        self.bytes.chunks(self.input_bytes)
    }
}

/// What one answer costs, on each of the timed inputs.
pub struct Timing {
    /// Each step's cost in each run.
    pub runs: Vec<Vec<Cost>>,
    /// Taking the raw values: one `fill`, or a stride's `push`es.
    pub take: Cost,
    /// Reading the class or the values.
    pub answer: Cost,
}

impl Timing {
    /// How many of the user's samples were timed.
    pub fn samples(&self) -> usize {
        self.runs.len() - 1
    }

    /// Each step's mean over those, or else on the input without zeros.
    pub fn steps(&self) -> Vec<Cost> {
        let timed = &self.runs[..self.samples().max(1)];
        let mean = |step| timed.iter().map(|run| run[step]).sum::<Cost>().mean(timed.len());
        (0..timed[0].len()).map(mean).collect()
    }

    /// Each run's cycles.
    pub fn totals(&self) -> impl Iterator<Item = u64> {
        self.runs.iter().map(|run| run.iter().map(|step| step.cycles).sum())
    }
}

/// A rough measure of the time that one run takes, in multiply-accumulates.
pub fn effort(mote: &Mote) -> u64 {
    mote.steps().map(|step| step.macs() + 8 * step.output.shape.values() as u64).sum::<u64>() + 100
}

/// Pseudo-random values, none of which is 0, the zero point or -128.
fn input_without_zeros(mote: &Mote) -> Vec<u8> {
    let input = mote.plan().input;
    let zero_point = mote.io_quantisation().input.zero_point;
    let scattered = (1u32..).map(|index| (index.wrapping_mul(0x9E37_79B9) >> 24) as u8);
    let bytes = scattered.filter(|&byte| ![0, 0x80, zero_point as u8].contains(&byte));
    let bytes = bytes.take(input.shape.values());
    match input.element {
        Element::F32 => bytes.flat_map(|byte| (f32::from(byte) / 255.0).to_le_bytes()).collect(),
        _ => bytes.collect(),
    }
}
