//! Damaged files work or are refused. They never cause a panic or a huge allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use motenet::import::{self, Network, remove_dead_channels};
use motenet::network::ModelFile;
use motenet_core::file::{CRC, Prefix};
use motenet_tests::random::{cases, plain_interface};
use motenet_tests::vectors;

/// Far more than any of these files, all under 64 KB, gives cause for.
const HUGE_BYTES: usize = 16 << 20;

thread_local! {
    static LARGEST_ALLOCATION: Cell<usize> = const { Cell::new(0) };
}

struct Watched;

#[global_allocator]
static ALLOCATOR: Watched = Watched;

// SAFETY: every call goes to the system's allocator unchanged.
unsafe impl GlobalAlloc for Watched {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        LARGEST_ALLOCATION.set(LARGEST_ALLOCATION.get().max(layout.size()));
        // SAFETY: the caller's promises are the ones that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

/// Gives whether `load` accepted its file, after running the model if it is quick to run.
fn survives(what: &str, load: impl FnOnce() -> Option<ModelFile>) -> bool {
    LARGEST_ALLOCATION.set(0);
    let attempt = || {
        let model = load()?;
        assert!(LARGEST_ALLOCATION.get() < HUGE_BYTES, "a huge allocation");
        let mote = model.mote();
        let work = mote.steps().map(|step| step.macs() + step.output.bytes() as u64);
        if mote.plan().arena_bytes < 1 << 20 && work.sum::<u64>() < 1 << 22 {
            let mut arena = vec![0x1234_5678; mote.plan().arena_bytes / 4];
            let mut session = mote.session(&mut arena).unwrap();
            let _ = session.fill(&vec![1u8; mote.plan().input.shape.values()]);
            session.run();
            session.run_portable();
            std::hint::black_box((session.class(), session.values().count(), model.interface()));
        }
        Some(())
    };
    let accepted = catch_unwind(AssertUnwindSafe(attempt)).unwrap_or_else(|_| panic!("{what}"));
    assert!(LARGEST_ALLOCATION.get() < HUGE_BYTES, "{what}: a huge allocation");
    accepted.is_some()
}

/// Changes a few of the bytes, mostly to values that sizes and indices find awkward.
fn mutate(rng: &mut Rng, bytes: &mut [u8]) {
    for _ in 0..rng.usize(1..4) {
        let at = rng.usize(..bytes.len());
        match (rng.u8(..5), bytes[at & !3..].first_chunk_mut()) {
            (0, Some(word)) => {
                *word = rng.choice([0, -1, -2, 70_000, i32::MAX, i32::MIN]).unwrap().to_le_bytes();
            }
            (1, Some(word)) => word[0] = rng.u8(..40),
            (2, _) => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
            (3, _) => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = rng.u8(..),
        }
    }
}

/// `MOTENET_MUTATIONS` multiplies the number of tries.
fn tries(usual: u64) -> std::ops::Range<u64> {
    0..usual * std::env::var("MOTENET_MUTATIONS").map_or(1, |times| times.parse().unwrap())
}

fn import_bytes(file: &[u8]) -> Option<ModelFile> {
    let mut network = import::parse(file, None).ok()?.network;
    if let Network::Integer(network) = &mut network {
        remove_dead_channels(network).ok()?;
    }
    network.encode(&plain_interface()).ok()
}

#[test]
fn a_damaged_tflite_file_imports_or_is_refused() {
    let mut counts = [0; 2];
    for fixture in vectors::fixtures() {
        let whole = std::fs::read(&fixture.path).unwrap();
        for seed in tries(500) {
            let (mut rng, mut file) = (Rng::with_seed(seed), whole.clone());
            match seed % 20 {
                0 => file.truncate(rng.usize(..whole.len())),
                _ => mutate(&mut rng, &mut file),
            }
            let what = format!("{} with seed {seed}", fixture.name);
            counts[usize::from(survives(&what, || import_bytes(&file)))] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 1000), "refused and accepted: {counts:?}");
}

#[test]
fn a_damaged_model_file_with_a_mended_crc_runs_or_is_refused() {
    let mut counts = [0; 2];
    for case in cases(200) {
        let whole = case.encode().bytes().to_vec();
        let header_bytes = u32::from_le_bytes(whole[12..16].try_into().unwrap()) as usize;
        for seed in tries(60) {
            let (mut rng, mut file) = (Rng::with_seed(seed << 32 | case.seed), whole.clone());
            let (contents, crc) = file.split_last_chunk_mut().unwrap();
            let structure = size_of::<Prefix>() + header_bytes;
            let end = if seed % 3 == 0 { contents.len() } else { structure };
            mutate(&mut rng, &mut contents[..end]);
            *crc = CRC.checksum(contents).to_le_bytes();
            let what = format!("mutation {seed} of {case}");
            counts[usize::from(survives(&what, || ModelFile::new(&file).ok()))] += 1;
        }
    }
    assert!(counts.iter().all(|&count| count > 0), "refused and accepted: {counts:?}");
}
