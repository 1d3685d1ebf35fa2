//! Asks the system for memory beforehand, since a failed allocation would end the process with no
//! message.

use std::io;

use crate::table::grouped;

/// The most copies of a model's float weights that training or importing holds at once.
const COPIES_OF_WEIGHTS: usize = 7;

/// Checks that the system would give `bytes` more now.
pub fn afford(bytes: usize) -> io::Result<()> {
    let mut trial = Vec::<u8>::new();
    trial.try_reserve_exact(bytes).map_err(|_| no_memory(bytes))?;
    // The compiler may otherwise leave out an allocation that nothing uses.
    std::hint::black_box(trial);
    Ok(())
}

/// Checks that there is the memory to train or import a model with so many weights.
pub fn afford_weights(weights: usize) -> io::Result<()> {
    afford(weights * size_of::<f32>() * COPIES_OF_WEIGHTS)
}

/// Starts fewer threads than there are cores, if the process's address space is capped. Each
/// thread's heap takes a fixed share of it, which would otherwise leave none for the job.
pub fn fit_threads() {
    const SHARE_BYTES: usize = 256 << 20;
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    let mut shares = vec![Vec::<u8>::new(); cores];
    let threads = shares.iter_mut().map_while(|share| share.try_reserve(SHARE_BYTES).ok()).count();
    drop(std::hint::black_box(shares));
    if threads < cores {
        // It fails only if the threads are running already.
        let _ = rayon::ThreadPoolBuilder::new().num_threads(threads.max(1)).build_global();
    }
}

pub fn no_memory(bytes: usize) -> io::Error {
    let size = grouped(bytes >> 20);
    io::Error::other(format!("it needs {size} MiB, and there is not enough memory"))
}
