//! Runs a model in this process, on every core. Its bytes are those that each device must match.

use motenet_core::file::{Mote, Stored};
use motenet_core::infer::Session;
use motenet_core::plan::{Plan, Tensor};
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

/// Calls `job` with each index below `count`, and a session to use.
pub fn map<T: Send>(
    mote: &Mote,
    count: usize,
    job: impl Fn(usize, &mut Session<Stored>) -> T + Sync,
) -> Vec<T> {
    let run = |arena: &mut Vec<u32>, index| job(index, &mut session(mote, arena));
    (0..count).into_par_iter().map_init(|| arena(mote), run).collect()
}

pub(crate) fn arena(mote: &Mote) -> Vec<u32> {
    vec![0; mote.plan().arena_bytes / 4]
}

pub(crate) fn session<'a>(mote: &'a Mote, arena: &'a mut [u32]) -> Session<'a, Stored<'a>> {
    mote.session(arena).expect("the arena is the plan's size")
}

/// Runs input tensors that lie one after another.
pub fn run(mote: &Mote, inputs: &[u8]) -> Run {
    run_with_portable(mote, inputs, 0)
}

/// The same, but the first `portable` samples take the portable kernels, in RAM that holds rubbish.
pub(crate) fn run_with_portable(mote: &Mote, inputs: &[u8], portable: usize) -> Run {
    let Plan { input, output, logits, .. } = mote.plan();
    let zeros = |tensor: &Tensor| vec![0; inputs.len() / input.bytes() * tensor.bytes()];
    let mut run = Run { outputs: zeros(output), logits: zeros(logits), stack_bytes: 0 };
    let outputs = run.outputs.par_chunks_mut(output.bytes());
    let results = outputs.zip(run.logits.par_chunks_mut(logits.bytes()));
    let samples = inputs.par_chunks_exact(input.bytes()).zip(results).enumerate();
    samples.for_each_init(
        || arena(mote),
        |arena, (sample, (input, (output, logits)))| {
            arena.fill(if sample < portable { 0xA5C3_5A3C } else { 0 });
            let session = run_one(mote, arena, input, sample < portable, |_| ());
            output.copy_from_slice(session.output());
            logits.copy_from_slice(session.logits());
        },
    );
    run
}

/// What each step writes for one input, with the host's kernels or the portable ones.
pub(crate) fn steps(mote: &Mote, input: &[u8], portable: bool) -> Vec<Vec<u8>> {
    let mut written = Vec::new();
    run_one(mote, &mut arena(mote), input, portable, |bytes| written.push(bytes.to_vec()));
    written
}

fn run_one<'a>(
    mote: &'a Mote,
    arena: &'a mut [u32],
    input: &[u8],
    portable: bool,
    mut each_step: impl FnMut(&[u8]),
) -> Session<'a, Stored<'a>> {
    let mut session = session(mote, arena);
    session.input().copy_from_slice(input);
    let go_on = |_: &_, bytes: &[u8]| {
        each_step(bytes);
        true
    };
    if portable {
        session.run_portable_while(go_on)
    } else {
        session.run_while(go_on)
    }
    session
}
