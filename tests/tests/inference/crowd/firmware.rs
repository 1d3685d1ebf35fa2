//! Runs the models in the file `jobs`, and writes the file `outputs`.
//!
//! A job is the sizes of a model and of its inputs, as words, and then both. Job `n` goes to runner
//! `n % RUNNERS.len()`, which `runners.rs` lists: fixed models, or the one loader.

#![no_std]
#![no_main]

mod runtime;

use motenet_core::file::{Mote, Program};
use runtime::host::{self, File};

/// What surrounds the arena, which no kernel may write to.
const FENCE: u32 = 0xA5C3_5A3C;
const FENCE_WORDS: usize = 64;

type Runner = fn(&[u8], Job) -> Option<()>;

struct Job<'a> {
    inputs: &'a [u8],
    memory: &'a mut [u32],
    outputs: File,
}

include!("runners.rs");

fn run(model: Mote<impl Program>, Job { inputs, memory, outputs }: Job) -> Option<()> {
    let end = FENCE_WORDS + model.plan().arena_bytes / 4;
    let memory = memory.get_mut(..end + FENCE_WORDS)?;
    memory.fill(FENCE);
    for input in inputs.chunks(model.plan().input.bytes()) {
        let mut session = model.session(&mut memory[FENCE_WORDS..end]).ok()?;
        session.input().copy_from_slice(input);
        session.run();
        let fence = |words: &[u32]| words.iter().all(|&word| word == FENCE);
        outputs.write(session.output());
        (fence(&memory[..FENCE_WORDS]) && fence(&memory[end..])).then_some(())?;
    }
    Some(())
}

fn run_all() -> Option<()> {
    let (jobs, outputs) = (File::open(c"jobs")?, File::create(c"outputs")?);
    let (mut stored, mut memory, mut sizes) = ([0u32; 1 << 16], [0; 1 << 17], [0usize; 2]);
    for runner in RUNNERS.iter().cycle() {
        if !jobs.read(bytemuck::cast_slice_mut(&mut sizes)) {
            break;
        }
        let stored = bytemuck::cast_slice_mut(&mut stored).get_mut(..sizes[0] + sizes[1])?;
        jobs.read(stored).then_some(())?;
        let (model, inputs) = stored.split_at(sizes[0]);
        runner(model, Job { inputs, memory: &mut memory, outputs })?;
    }
    Some(())
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    host::exit(run_all().is_some())
}
