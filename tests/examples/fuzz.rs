//! The libFuzzer program that `tests/fuzz` builds. `MOTENET_FUZZ` is its corpus folder, which is
//! named after the target.

#![no_main]

use std::path::PathBuf;
use std::sync::LazyLock;

use motenet_tests::fuzz::{Target, Watched};

#[global_allocator]
static ALLOCATOR: Watched = Watched;

static CORPUS: LazyLock<PathBuf> =
    LazyLock::new(|| std::env::var_os("MOTENET_FUZZ").unwrap().into());
static TARGET: LazyLock<&Target> =
    LazyLock::new(|| Target::named(CORPUS.file_name().unwrap().to_str().unwrap()));

libfuzzer_sys::fuzz_target!(
    init: {
        // Handing work to other threads would take longer than the work.
        rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global().unwrap();
        for (index, seed) in (TARGET.seeds)().iter().enumerate() {
            motenet::files::write(&CORPUS.join(format!("seed-{index}")), seed).unwrap();
        }
    },
    |input: &[u8]| {
        TARGET.accepts(input);
    }
);
