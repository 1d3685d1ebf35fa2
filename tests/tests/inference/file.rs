//! The model file's bytes, and what loading says about those that are wrong.

use motenet::network::{Graph, IntegerMatrix, IntegerNetwork, Interface, ModelFile};
use motenet_core::Fixed;
use motenet_core::file::{Aligned, LoadError, Mote, Section, identify};
use motenet_core::infer::InputError;
use motenet_core::meaning::{Quantisation, Scaling, Task};
use motenet_tests::fuzz::with_mended_crc;

motenet_core::model!(Pair: Shape::vector(3) => [dense(2)]);
motenet_core::model!(Other: Shape::vector(3) => [dense(2), tanh()]);

/// The example in `docs/format.md`.
#[rustfmt::skip]
static PINNED: Aligned<[u8; 172]> = Aligned([
    b'M', b'O', b'T', b'E', 1, 0, 0, 0, 172, 0, 0, 0, 49, 0, 0, 0,
    0xBE, 0x5E, 0x8A, 0xF3, 0x98, 0x69, 0xDC, 0xC4, // fingerprint
    1, 0, 0, 0, 0, 0, 0, 0,                         // one input scaling, and no output scaling
    7, b'n', b'o', 0, b'y', b'e', b's', 0, 0, 0,    // labels, no columns and no label column
    0, 0, 1,                                        // classes, plain values, rank 1
    1, 1, 3, 0, 0,  1, 1, 2, 0, 12,  1, 1, 2, 0, 12, // input, logits, output
    1, 16, 68, 1,                                   // steps, arena, parameters, kernels
    0, 1,  1, 1, 3, 0, 0,  1, 1, 2, 0, 12,          // dense int8, its input and output
    4, 24, 0, 0, 16,  0, 0, 0,                      // scratch, parameters, layers, live bytes; padding
    0, 0, 0, 0,  0, 0, 0x20, 0x41,  0, 0, 0x80, 0x3F,  0, 0, 0, 0x40, // 0..10, less 1, times 2
    0, 0, 0, 0x3F, 0xFE, 0xFF, 0xFF, 0xFF,          // input: 0.5, -2
    0, 0, 0x80, 0x3F, 3, 0, 0, 0,                   // logits: 1, 3
    0, 0, 0x80, 0x3F, 3, 0, 0, 0,                   // output: 1, 3
    0, 0, 0x80, 0x3F, 3, 0xFE, 0xFE, 1, 0x80, 0x7F, 0, 0, // head
    0x86, 0xFB, 0xFF, 0xFF,  0, 0, 0, 0x80,  1, 0, 0, 0,  // -12 - 126 * 9, then 1/8
    0x1E, 0x06, 0, 0,  0, 0, 0, 0x80,  2, 0, 0, 0,        // 54 + 126 * 12, then 1/16
    129, 0xFE, 133, 0xFA,  131, 0xFC, 128, 0,       // inputs 0 and 2, then 1 and padding
    0xE3, 0x90, 0xC6, 0x57,                         // CRC
]);

fn pair(labels: [&str; 2], biases: [i32; 2]) -> ModelFile {
    let graph = Graph::new(Pair::MODEL).unwrap();
    let input = Quantisation { scale: 0.5, zero_point: -2 };
    let output = Quantisation { scale: 1.0, zero_point: 3 };
    let weights = vec![1, -2, 3, -4, 5, -6];
    let dense = IntegerMatrix { weights, scales: vec![0.25, 0.125], biases: biases.into() };
    let network = IntegerNetwork { graph, tensors: vec![input, output], layers: vec![vec![dense]] };
    let interface = Interface {
        labels: labels.map(String::from).into(),
        input_scaling: vec![Scaling { low: 0.0, high: 10.0, offset: 1.0, gain: 2.0 }],
        ..Interface::new(Task::Classify)
    };
    network.encode(&interface).unwrap()
}

/// The pinned file with other bytes in these places, and the right CRC.
fn edited(edits: &[(usize, u8)]) -> Aligned<[u8; 172]> {
    let mut bytes = PINNED.0;
    edits.iter().for_each(|&(at, value)| bytes[at] = value);
    Aligned(with_mended_crc(bytes.into()).try_into().unwrap())
}

#[test]
fn a_file_is_written_as_pinned() {
    assert_eq!(pair(["no", "yes"], [-12, 54]).bytes(), PINNED.0);
}

#[test]
fn the_pinned_file_gives_the_answer_worked_by_hand() {
    let (mote, mut arena) = (Pair::load(&PINNED.0).unwrap(), Pair::ARENA);
    // The inputs become 4, 8 and 36 steps, as 50 is cut to 10: (208 - 12) / 8 and (54 - 256) / 16.
    assert_eq!(mote.predict(&mut arena, &[2.0, 3.0, 50.0f32]), Ok([25.0, -13.0]));
    assert_eq!(mote.labels().get(mote.classify(&mut arena, &[0u8; 3]).unwrap()), Some("yes"));
    let refused = mote.classify(&mut arena, &[0.0, f32::NAN, 0.0]);
    assert_eq!(refused, Err(InputError::NotANumber { index: 1 }));
}

#[test]
fn loading_says_what_is_wrong() {
    let load = |bytes: &[u8]| ModelFile::new(bytes).map(drop);
    let with_old_crc = |edits| [&edited(edits).0[..168], &PINNED.0[168..]].concat();
    for given in 1..PINNED.0.len() {
        assert!(matches!(load(&PINNED.0[..given]), Err(LoadError::Truncated { .. })), "{given}");
    }
    assert_eq!(load(b"TFL3 and so on"), Err(LoadError::Foreign));
    assert_eq!(load(&with_old_crc(&[(164, 9)])), Err(LoadError::Corrupt));
    assert_eq!(load(&with_old_crc(&[(4, 3)])), Err(LoadError::Corrupt));
    assert_eq!(load(&edited(&[(4, 3)]).0), Err(LoadError::Newer { version: 3 }));
    // The step's output, moved onto its input.
    assert_eq!(load(&edited(&[(75, 0)]).0), Err(LoadError::Invalid));

    let mut shifted = Aligned([0; 176]);
    shifted.0[1..173].copy_from_slice(&PINNED.0);
    assert_eq!(Mote::load(&shifted.0[1..]).err(), Some(LoadError::Unaligned));
}

#[test]
fn an_unknown_section_is_skipped_unless_it_changes_answers() {
    // The header grows over its padding, by a tag, a length and one byte.
    let with_section = |tag, length| edited(&[(12, 52), (81, tag), (82, length), (83, 7)]);
    let file = with_section(100, 1);
    let mote = Mote::load(&file.0).unwrap();
    let section = |tag| Section { tag, bytes: &[7] };
    assert_eq!(Vec::from_iter(mote.sections()), [section(100)]);
    let retrained = Pair::load(&PINNED.0).unwrap().retrained(&file.0).unwrap();
    let answer = retrained.predict(&mut { Pair::ARENA }, &[2.0, 3.0, 50.0f32]);
    assert_eq!(answer, Ok([25.0, -13.0]));
    let refusal = |tag, length| Mote::load(&with_section(tag, length).0).err();
    assert_eq!(refusal(101, 1), Some(LoadError::UnknownSection { tag: 101 }));
    assert_eq!(refusal(100, 2), Some(LoadError::Invalid));

    let identity = |tag| identify(Pair::PLAN, Pair::STEPS, &[section(tag)]);
    let pinned = 0xC4DC_6998_F38A_5EBE;
    assert_eq!(identity(100), (pinned, 1));
    let mix = |hash: u64, number: u64| (hash ^ number).wrapping_mul(0x100_0000_01B3);
    assert_eq!(identity(101), ([101, 1, 7].into_iter().fold(pinned, mix), 2));
}

#[test]
fn a_fixed_model_takes_only_its_retrained_twins() {
    let (retrained, relabelled) = (pair(["no", "yes"], [0, 0]), pair(["yes", "no"], [0, 0]));
    assert_eq!(Other::load(&PINNED.0).err(), Some(LoadError::OtherModel));
    let mut mote = Pair::load(&PINNED.0).unwrap();
    assert_eq!(mote.replace(relabelled.bytes()), Err(LoadError::OtherModel));
    assert_eq!(mote.bytes(), PINNED.0);
    assert_eq!(mote.replace(retrained.bytes()), Ok(()));
    assert_eq!(mote.bytes(), retrained.bytes());
}
