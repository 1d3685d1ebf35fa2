//! Treatments and conventions: their bytes, what they do, and what becomes of damaged ones.

use motenet::network::*;
use motenet_core::Fixed;
use motenet_core::file::LoadError;
use motenet_core::infer::{InputError, probabilities};
use motenet_core::meaning::{Quantisation, Scaling, Task, Treatment};
use motenet_tests::fuzz::with_mended_crc;

motenet_core::model!(Pair: Shape::vector(3) => [dense(2)]);

/// A model of three bytes, which would take the shortcut for pixels.
fn pair(treatment: u8, conventions: Conventions) -> ModelFile {
    let graph = Graph::new(Pair::MODEL).unwrap();
    let dense = IntegerMatrix { weights: vec![1; 6], scales: vec![0.25; 2], biases: vec![0; 2] };
    let tensors = vec![Quantisation { scale: 1.0, zero_point: -128 }; 2];
    let interface = Interface {
        input_scaling: vec![Scaling { gain: 1.0, ..Scaling::PIXELS }],
        treatments: vec![Treatment(treatment)],
        columns: ["a", "b", "c"].map(String::from).into(),
        conventions,
        ..Interface::new(Task::Classify)
    };
    IntegerNetwork { graph, tensors, layers: vec![vec![dense]] }.encode(&interface).unwrap()
}

fn words(words: [&str; 2]) -> Vec<Words> {
    vec![Words { column: "c".into(), channel: 2, words: words.map(String::from).into() }]
}

fn everything() -> Conventions {
    Conventions {
        rate: Some(50.0),
        words: words(["n", "y"]),
        units: vec![("a".into(), "g".into())],
        names: Some("*".into()),
        drops_gaps: true,
        pads: true,
        deep_pixels: true,
        black_ground: true,
        group: Some("who".into()),
        clock: Some("t".into()),
    }
}

#[rustfmt::skip]
const PINNED: [u8; 37] = [
    1, 1, 3,                                      // a logarithm that may be missing
    2, 9, 1, 1, b'c', 2, 2, 1, b'n', 1, b'y',     // one column of two words, on channel 2
    4, 0,                                         // deep pixels
    6, 4, 0, 0, 0x48, 0x42,                       // 50 readings a second
    8, 5, 1, 1, b'a', 1, b'g',                    // one unit
    10, 2, 1, b'*',                               // the pattern of names
    12, 0, 14, 0,                                 // gaps are dropped, and recordings padded
];

/// The file with all sections, with other bytes at these places among them.
fn edited(edits: &[(usize, u8)]) -> Result<ModelFile, LoadError> {
    let mut bytes = pair(3, everything()).bytes().to_vec();
    let start = bytes.windows(PINNED.len()).position(|part| part == PINNED).expect("as pinned");
    edits.iter().for_each(|&(at, value)| bytes[start + at] = value);
    ModelFile::new(&with_mended_crc(bytes))
}

#[test]
fn sections_are_written_as_pinned_and_only_when_needed() {
    let file = edited(&[]).unwrap();
    assert_eq!(file.interface().conventions, everything());
    assert_eq!((file.interface().treatments, file.mote().version()), (vec![Treatment(3)], 2));
    assert_eq!(Pair::load(file.bytes()).err(), Some(LoadError::OtherModel));
    assert_eq!(pair(0, everything()).mote().version(), 1);
    assert_eq!(pair(0, Conventions::default()).mote().sections().count(), 0);
}

#[test]
fn damaged_treatments_are_refused_and_damaged_conventions_skipped() {
    let unknown_bit = &[(2, 4)][..];
    let twice = &[(14, 1)];
    let two_for_one_scaling = &[(0, 100), (33, 1), (34, 2), (35, 0), (36, 0)];
    for edits in [unknown_bit, twice, two_for_one_scaling] {
        assert_eq!(edited(edits).err(), Some(LoadError::Invalid), "{edits:?}");
    }
    let conventions = |edits| edited(edits).unwrap().interface().conventions;
    assert_eq!(conventions(&[(8, 3)]), Conventions { words: Vec::new(), ..everything() });
    assert_eq!(conventions(&[(21, 0xC2)]), Conventions { rate: None, ..everything() });
    for (at, value) in (0..PINNED.len()).flat_map(|at| (0..=255).map(move |value| (at, value))) {
        if let Ok(file) = edited(&[(at, value)]) {
            file.interface().notes(Pair::PLAN.input.shape);
        }
    }
}

#[test]
fn bytes_take_their_logarithm_and_only_filled_channels_take_nan() {
    let mut input = [0; 3];
    pair(1, Conventions::default()).mote().prepare(&[1u8, 8, 224], &mut input).unwrap();
    assert_eq!(input.map(|byte| byte ^ 128), [0, 3, 8]);
    let raw = [5.0, f32::NAN, 300.0];
    let refused = pair(1, Conventions::default()).mote().prepare(&raw, &mut input);
    assert_eq!(refused, Err(InputError::NotANumber { index: 1 }));
    let filling = pair(2, Conventions::default());
    filling.mote().prepare(&raw, &mut input).unwrap();
    assert_eq!((input.map(|byte| byte ^ 128), filling.mote().clipped(&raw)), ([5, 0, 255], 1));
}

#[test]
fn retrained_weights_must_take_the_same_readings() {
    let none = Conventions::default;
    let at = |rate| Conventions { rate: Some(rate), ..none() };
    let of = |two| Conventions { words: words(two), ..none() };
    for (one, other, agree) in [
        (at(50.0), at(50.0), true),
        (at(50.0), none(), true),
        (at(50.0), Conventions { pads: true, ..at(50.0) }, true),
        (at(50.0), at(100.0), false),
        (of(["n", "y"]), of(["y", "n"]), false),
        (of(["n", "y"]), none(), false),
        (Conventions { deep_pixels: true, ..none() }, none(), false),
    ] {
        let files = [pair(0, one), pair(0, other)];
        for [old, new] in [[&files[0], &files[1]], [&files[1], &files[0]]] {
            let taken = Pair::load(old.bytes()).unwrap().retrained(new.bytes()).is_ok();
            assert_eq!(taken, agree, "{:?}", new.interface().conventions);
        }
    }
}

#[test]
fn a_lone_output_is_the_probability_of_the_second_class() {
    assert_eq!(Vec::from_iter(probabilities([0.25].into_iter())), [0.75, 0.25]);
    assert_eq!(Vec::from_iter(probabilities([900.0, 900.0, -900.0].into_iter())), [0.5, 0.5, 0.0]);
}
