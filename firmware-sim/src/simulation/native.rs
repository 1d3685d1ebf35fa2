//! The native engine: what firmware does, but in this process. No code for the board's core runs.

use motenet_core::file::Mote;

use crate::host::{self, Run};
use crate::{Board, Error, Result};

/// The portable kernels are several times slower than the host's, so they take only the first
/// samples: a billion MACs' worth, and at least 16. Only those can be compared with the host.
pub fn portable_samples(mote: &Mote) -> usize {
    (1_000_000_000 / mote.macs().max(1)).max(16) as usize
}

/// Finds the model in the board's flash, checks it, and runs it in place.
pub fn run(mote: &Mote, board: &Board, inputs: &[u8], portable_samples: usize) -> Result<Run> {
    let erased = u32::from_ne_bytes([board.flash.erased; 4]);
    // A user's board may have gigabytes, and what lies far past the model is never read.
    let mut flash = vec![erased; board.flash_bytes().min(mote.bytes().len() + (4 << 20)) / 4];
    let flash: &mut [u8] = bytemuck::cast_slice_mut(&mut flash);
    flash.iter_mut().zip(mote.bytes()).for_each(|(stored, &byte)| *stored = byte);
    let stored =
        Mote::load(flash).map_err(|cause| Error::new(format!("the model in flash is {cause}")))?;
    Ok(host::run_with_portable(&stored, inputs, portable_samples))
}
