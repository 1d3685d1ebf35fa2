//! The model file's bytes, and what loading says about those that are wrong.

use motenet::network::{Graph, IntegerMatrix, IntegerNetwork, Interface, ModelFile};
use motenet_core::Fixed;
use motenet_core::file::{Aligned, CRC, LoadError, Mote};
use motenet_core::infer::InputError;
use motenet_core::meaning::{Quantisation, Scaling, Source, Task};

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
    let network = IntegerNetwork {
        graph: Graph::new(Pair::MODEL).unwrap(),
        tensors: vec![
            Quantisation { scale: 0.5, zero_point: -2 },
            Quantisation { scale: 1.0, zero_point: 3 },
        ],
        layers: vec![vec![IntegerMatrix {
            weights: vec![1, -2, 3, -4, 5, -6],
            scales: vec![0.25, 0.125],
            biases: biases.into(),
        }]],
    };
    let interface = Interface {
        task: Task::Classify,
        source: Source::Values,
        labels: labels.map(String::from).into(),
        columns: Vec::new(),
        input_scaling: vec![Scaling { low: 0.0, high: 10.0, offset: 1.0, gain: 2.0 }],
        output_scaling: Vec::new(),
        label_column: None,
        output_rank: 1,
    };
    network.encode(&interface).unwrap()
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
    assert_eq!(
        mote.classify(&mut arena, &[0u8; 3]).map(|class| mote.labels().get(class)),
        Ok(Some("yes"))
    );
    assert_eq!(
        mote.classify(&mut arena, &[0.0, f32::NAN, 0.0]),
        Err(InputError::NotANumber { index: 1 })
    );
}

#[test]
fn loading_says_what_is_wrong() {
    let load = |bytes: &[u8]| ModelFile::new(bytes).map(drop);
    let changed = |at: usize, value: u8, mend: bool| {
        let mut bytes = PINNED.0;
        bytes[at] = value;
        if mend {
            let (contents, crc) = bytes.split_last_chunk_mut().unwrap();
            *crc = CRC.checksum(contents).to_le_bytes();
        }
        load(&bytes)
    };
    for given in 1..PINNED.0.len() {
        assert!(matches!(load(&PINNED.0[..given]), Err(LoadError::Truncated { .. })), "{given}");
    }
    assert_eq!(load(b"TFL3 and so on"), Err(LoadError::Foreign));
    assert_eq!(changed(164, 9, false), Err(LoadError::Corrupt));
    assert_eq!(changed(4, 2, false), Err(LoadError::Corrupt));
    assert_eq!(changed(4, 3, true), Err(LoadError::Newer { version: 3 }));
    // The step's output, moved onto its input.
    assert_eq!(changed(75, 0, true), Err(LoadError::Invalid));

    let mut shifted = Aligned([0; 176]);
    shifted.0[1..173].copy_from_slice(&PINNED.0);
    assert_eq!(Mote::load(&shifted.0[1..]).err(), Some(LoadError::Unaligned));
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
