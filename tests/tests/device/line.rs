//! Lost, repeated and garbled bytes end in a retry or a clear error, and never in a wrong result.

use motenet_core::model::{Shape, conv, dense};
use motenet_sim::link::LinkError;

use crate::bench::{ARENA_WORDS, Line, Sample, connect};

/// The new one's input and output each take several messages.
fn old_and_new() -> (Sample, Sample) {
    let old = Sample::new(Shape::vector(3), &[dense(2)], 1);
    (old, Sample::new(Shape::image(6, 6, 4), &[conv(6, 3)], 2))
}

#[test]
fn a_lossy_line_only_costs_retries() {
    let (old, new) = old_and_new();
    let mut retries = 0;
    for seed in 0..50 {
        let mut arena = [0; ARENA_WORDS];
        let mut device = old.device(&mut arena);
        let mut line = Line::to(&mut device);
        line.fault_every = 1500;
        line.random.seed(seed);
        let mut link = line.connect().unwrap();
        link.install(&new.update(), |_| ()).unwrap();
        assert!(new.runs_on(&mut link), "seed {seed}");
        retries += link.retries();
    }
    assert!(retries > 50, "the line was too good: {retries} retries");
}

#[test]
fn a_hopeless_line_ends_in_an_error_and_keeps_the_old_model() {
    let ((old, new), mut arena) = (old_and_new(), [0; ARENA_WORDS]);
    let mut device = old.device(&mut arena);
    let mut line = Line::to(&mut device);
    line.fault_every = 20;
    let result = line.connect().and_then(|mut link| link.install(&new.update(), |_| ()));
    assert!(matches!(result, Err(LinkError::Silent(_) | LinkError::Garbled)), "{result:?}");
    assert!(old.runs_on(&mut connect(&mut device)));
}

#[test]
fn a_host_that_dies_at_any_point_leaves_a_model_and_the_next_succeeds() {
    let (old, new) = old_and_new();
    let mut seen = [0; 2];
    for lifetime in (0..).step_by(7) {
        let mut arena = [0; ARENA_WORDS];
        let mut device = old.device(&mut arena);
        let mut line = Line::to(&mut device);
        line.lifetime = lifetime;
        let finished = line.connect().and_then(|mut link| link.install(&new.update(), |_| ()));
        let mut link = connect(&mut device);
        let survivor = [&old, &new].iter().position(|model| model.runs_on(&mut link));
        seen[survivor.unwrap_or_else(|| panic!("no model after {lifetime} bytes"))] += 1;
        link.install(&new.update(), |_| ()).unwrap();
        assert!(new.runs_on(&mut link));
        if finished.is_ok() {
            break;
        }
    }
    assert!(seen[0] > 100 && seen[1] > 0, "{seen:?}");
}

#[test]
fn an_application_that_shares_the_arena_causes_no_wrong_output() {
    let ((_, model), mut arena) = (old_and_new(), [0; ARENA_WORDS]);
    let mut device = model.device(&mut arena);
    let mut line = Line::to(&mut device);
    line.overwritten_every = 20;
    let mut link = line.connect().unwrap();
    assert!((0..100).all(|_| model.runs_on(&mut link)));
}
