//! Runs each fixed model of `jobs.rs` on its inputs, and writes the file `outputs`.

#![no_std]
#![no_main]

mod runtime;

use motenet_core::Fixed;
use runtime::host::{self, File};

/// What surrounds the arena, which no kernel may write to.
const FENCE: u32 = 0xA5C3_5A3C;
const FENCE_WORDS: usize = 64;

struct Job {
    run: fn(&Job, &mut [u32], File) -> Option<()>,
    model: &'static [u8],
    inputs: &'static [u8],
}

macro_rules! job {
    ($net:ty, $name:literal) => {
        Job {
            run: run::<$net>,
            model: motenet_core::include_mote!(concat!($name, ".mote")),
            inputs: include_bytes!(concat!($name, ".inputs")),
        }
    };
}

include!("jobs.rs");

fn run<M: Fixed>(job: &Job, memory: &mut [u32], outputs: File) -> Option<()> {
    let (model, end) = (M::load(job.model).ok()?, FENCE_WORDS + M::PLAN.arena_bytes / 4);
    memory.fill(FENCE);
    for input in job.inputs.chunks(M::PLAN.input.bytes()) {
        let mut session = model.session(&mut memory[FENCE_WORDS..end]).ok()?;
        session.input().copy_from_slice(input);
        session.run();
        outputs.write(session.output());
    }
    memory[..FENCE_WORDS].iter().chain(&memory[end..]).all(|&word| word == FENCE).then_some(())
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let mut memory = [FENCE; 8192];
    let run_all = |outputs| JOBS.iter().try_for_each(|job| (job.run)(job, &mut memory, outputs));
    host::exit(File::create(c"outputs").and_then(run_all).is_some())
}
