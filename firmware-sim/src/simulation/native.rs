//! The firmware's own logic, run in this process.

use motenet_core::file::Mote;
use rayon::prelude::*;

use crate::qemu::Run;
use crate::{Board, Error, Result};

/// A device's portable kernels run samples of this much work in all, and at least this many.
const PORTABLE_MACS: u64 = 1_000_000_000;
const PORTABLE_SAMPLES: usize = 16;

/// What the host gives for input tensors that lie one after another: the bytes that every device must match.
pub fn host(mote: &Mote, inputs: &[u8]) -> Run {
    run(mote, inputs, 0, 0)
}

/// What each step writes for one input, with the host's kernels or the portable ones.
pub fn steps(mote: &Mote, input: &[u8], portable: bool) -> Vec<Vec<u8>> {
    let (mut arena, mut written) = (vec![0; mote.plan().arena_bytes / 4], Vec::new());
    let mut session = mote.session(&mut arena).expect("the arena is the plan's size");
    session.input().copy_from_slice(input);
    let keep = |_: &_, bytes: &[u8]| {
        written.push(bytes.to_vec());
        true
    };
    if portable {
        session.run_portable_while(keep)
    } else {
        session.run_while(keep)
    }
    written
}

/// Does what firmware does: finds the model in the board's flash, checks it, and runs it in place,
/// in RAM that holds rubbish. The first samples take the portable kernels, which are several times
/// slower than the host's.
pub fn device(mote: &Mote, board: &Board, inputs: &[u8]) -> Result<Run> {
    let (model, erased) = (mote.bytes(), u32::from_ne_bytes([board.flash.erased; 4]));
    // A user's board may have gigabytes, and what lies far past the model is never read.
    let mut flash = vec![erased; board.flash_bytes().min(model.len() + (4 << 20)) / 4];
    let flash: &mut [u8] = bytemuck::cast_slice_mut(&mut flash);
    flash.iter_mut().zip(model).for_each(|(stored, &byte)| *stored = byte);
    let stored =
        Mote::load(flash).map_err(|cause| Error::new(format!("the model in flash is {cause}")))?;
    let macs: u64 = mote.steps().map(|step| step.macs()).sum();
    let portable = ((PORTABLE_MACS / macs.max(1)) as usize).max(PORTABLE_SAMPLES);
    Ok(run(&stored, inputs, 0xA5C3_5A3C, portable))
}

/// The first `portable` samples take the portable kernels.
fn run(mote: &Mote, inputs: &[u8], rubbish: u32, portable: usize) -> Run {
    let plan = mote.plan();
    let zeros = |bytes| vec![0; inputs.len() / plan.input.bytes() * bytes];
    let (mut outputs, mut logits) = (zeros(plan.output.bytes()), zeros(plan.logits.bytes()));
    let results =
        outputs.par_chunks_mut(plan.output.bytes()).zip(logits.par_chunks_mut(plan.logits.bytes()));
    let arena = || vec![0; plan.arena_bytes / 4];
    (inputs.par_chunks_exact(plan.input.bytes()).zip(results).enumerate()).for_each_init(
        arena,
        |arena, (sample, (input, (output, logits)))| {
            arena.fill(rubbish);
            let mut session = mote.session(arena).expect("the arena is the plan's size");
            session.input().copy_from_slice(input);
            if sample < portable {
                session.run_portable()
            } else {
                session.run()
            }
            output.copy_from_slice(session.output());
            logits.copy_from_slice(session.logits());
        },
    );
    Run { outputs, logits, stack_bytes: 0 }
}
