//! Runs a model in this process, on every core. Its bytes are those that each device must match.

use motenet_core::file::{Mote, Stored};
use motenet_core::infer::Session;
use rayon::prelude::*;

/// What the host or a device gave for some inputs.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Run {
    /// The output tensors, one after another.
    pub outputs: Vec<u8>,
    /// The inputs of the final softmax, or the outputs again if there is none.
    pub logits: Vec<u8>,
    /// The deepest that the stack grew, from reset on; 0 on the host.
    pub stack_bytes: usize,
}

/// Calls `job` with each index below `count`, and a session whose arena is not zeroed.
pub fn map<T: Send>(
    mote: &Mote,
    count: usize,
    job: impl Fn(usize, &mut Session<Stored>) -> T + Sync,
) -> Vec<T> {
    let arena = || vec![0xA5C3_5A3C; mote.plan().arena_bytes / 4];
    let run = |arena: &mut Vec<u32>, index| {
        job(index, &mut mote.session(arena).expect("the arena is the plan's size"))
    };
    (0..count).into_par_iter().map_init(arena, run).collect()
}

/// Runs input tensors that lie one after another.
pub fn run(mote: &Mote, inputs: &[u8]) -> Run {
    run_with_portable(mote, inputs, 0)
}

/// The same, with the portable kernels for the first `portable` samples.
pub(crate) fn run_with_portable(mote: &Mote, inputs: &[u8], portable: usize) -> Run {
    let inputs = Vec::from_iter(inputs.chunks_exact(mote.plan().input.bytes()));
    let results = map(mote, inputs.len(), |sample, session| {
        session.input().copy_from_slice(inputs[sample]);
        if sample < portable {
            session.run_portable_while(|_, _| true)
        } else {
            session.run()
        }
        [session.output(), session.logits()].concat()
    });
    let mut run = Run::default();
    results.iter().for_each(|result| run.push(mote, result));
    run
}

impl Run {
    /// Adds one sample's output, followed by its logits.
    pub(crate) fn push(&mut self, mote: &Mote, result: &[u8]) {
        let (output, logits) = result.split_at(mote.plan().output.bytes());
        self.outputs.extend(output);
        self.logits.extend(logits);
    }
}

/// What each step writes for one input, with the host's kernels or the portable ones.
pub(crate) fn steps(mote: &Mote, input: &[u8], portable: bool) -> Vec<Vec<u8>> {
    let trace = |_, session: &mut Session<Stored>| {
        let mut written = Vec::new();
        let keep = |_: &_, bytes: &[u8]| {
            written.push(bytes.to_vec());
            true
        };
        session.input().copy_from_slice(input);
        if portable {
            session.run_portable_while(keep)
        } else {
            session.run_while(keep)
        }
        written
    };
    map(mote, 1, trace).concat()
}
