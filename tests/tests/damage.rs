//! Each fuzz target on seeded mutations of its good inputs. `tests/fuzz` searches much further.

use std::panic::catch_unwind;

use fastrand::Rng;
use motenet_tests::fuzz::{Target, Watched};

#[global_allocator]
static ALLOCATOR: Watched = Watched;

/// Changes a few of the bytes, mostly to values that sizes and indices find awkward.
fn mutate(rng: &mut Rng, bytes: &mut Vec<u8>) {
    for _ in 0..rng.usize(1..4) {
        // Headers come first.
        let end = if rng.bool() { bytes.len() } else { bytes.len().min(256) };
        let at = rng.usize(..end);
        match (rng.u8(..20), bytes[at & !3..].first_chunk_mut()) {
            (0, _) => return bytes.truncate(at),
            (1..4, Some(word)) => {
                *word = rng.choice([0, -1, -2, 70_000, i32::MAX, i32::MIN]).unwrap().to_le_bytes();
            }
            (4..8, Some(word)) => word[0] = rng.u8(..40),
            (8..12, _) => bytes[at] = bytes[at].wrapping_add_signed(rng.i8(-2..=2)),
            (12..16, _) => bytes[at] ^= 1 << rng.u8(..8),
            _ => bytes[at] = rng.u8(..),
        }
    }
}

fn works_or_is_refused(name: &str, tries: u64) {
    let target = Target::named(name);
    let (seeds, mut accepted) = ((target.seeds)(), 0);
    for (index, seed) in seeds.iter().enumerate() {
        assert!(target.accepts(seed), "seed {index} is refused");
    }
    for (number, seed) in (0..tries).zip(seeds.iter().cycle()) {
        let mut input = seed.clone();
        mutate(&mut Rng::with_seed(number), &mut input);
        let outcome = catch_unwind(|| target.accepts(&input));
        accepted += u64::from(outcome.unwrap_or_else(|_| panic!("mutation {number}")));
    }
    assert!((1..tries).contains(&accepted), "{accepted} of {tries} were accepted");
}

#[test]
fn a_damaged_model_file_with_a_mended_crc_runs_or_is_refused() {
    works_or_is_refused("mote", 20_000);
}

#[test]
fn a_damaged_tflite_file_imports_or_is_refused() {
    works_or_is_refused("tflite", 10_000);
}

#[test]
fn damaged_arrays_load_or_are_refused() {
    works_or_is_refused("idx", 3000);
}

#[test]
fn a_damaged_table_loads_or_is_refused() {
    works_or_is_refused("table", 1000);
}

#[test]
fn a_damaged_recipe_is_planned_or_refused() {
    works_or_is_refused("recipe", 3000);
}

#[test]
fn a_damaged_checkpoint_with_a_mended_crc_resumes_or_is_refused() {
    works_or_is_refused("checkpoint", 2000);
}

#[test]
fn damaged_frames_upset_neither_the_device_nor_the_host() {
    works_or_is_refused("serial", 5000);
}
