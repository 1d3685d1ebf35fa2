//! Each fuzz target on seeded mutations of its good inputs. `tests/fuzz` searches much further.

use std::panic::catch_unwind;

use motenet_tests::fuzz::{Target, Watched};

#[global_allocator]
static ALLOCATOR: Watched = Watched;

fn works_or_is_refused(name: &str, tries: usize) {
    let (target, mut accepted) = (Target::named(name), 0);
    for (index, seed) in (target.seeds)().iter().enumerate() {
        assert!(target.accepts(seed), "seed {index} is refused");
    }
    for (number, input) in target.mutations(tries).enumerate() {
        let outcome = catch_unwind(|| target.accepts(&input));
        accepted += usize::from(outcome.unwrap_or_else(|_| panic!("mutation {number}")));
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
