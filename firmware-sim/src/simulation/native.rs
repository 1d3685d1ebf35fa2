//! The native engine: what firmware does, but in this process. No code for the board's core runs.

use motenet_core::file::Mote;

use crate::host::{self, Run};
use crate::{Board, Error, Result};

/// The portable kernels are several times slower than the host's, so they take only the first
/// samples: this much work in all, and at least this many.
const PORTABLE_MACS: u64 = 1_000_000_000;
const PORTABLE_SAMPLES: usize = 16;

/// Finds the model in the board's flash, checks it, and runs it in place. Also gives how many
/// samples took the portable kernels, since only those can show anything against the host's.
pub fn device(mote: &Mote, board: &Board, inputs: &[u8]) -> Result<(Run, usize)> {
    let erased = u32::from_ne_bytes([board.flash.erased; 4]);
    // A user's board may have gigabytes, and what lies far past the model is never read.
    let mut flash = vec![erased; board.flash_bytes().min(mote.bytes().len() + (4 << 20)) / 4];
    let flash: &mut [u8] = bytemuck::cast_slice_mut(&mut flash);
    flash.iter_mut().zip(mote.bytes()).for_each(|(stored, &byte)| *stored = byte);
    let stored =
        Mote::load(flash).map_err(|cause| Error::new(format!("the model in flash is {cause}")))?;
    let macs: u64 = mote.steps().map(|step| step.macs()).sum();
    let portable = ((PORTABLE_MACS / macs.max(1)) as usize).max(PORTABLE_SAMPLES);
    let portable = portable.min(inputs.len() / mote.plan().input.bytes());
    Ok((host::run_with_portable(&stored, inputs, portable), portable))
}
