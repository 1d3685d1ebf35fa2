//! Imported models against TensorFlow Lite Micro's outputs.

use motenet::import::{self, ImportOptions, Network};
use motenet_core::model::Shape;
use motenet_tests::reference;
use motenet_tests::vectors::{self, Vectors};

#[test]
fn the_host_gives_tflite_micros_outputs_and_logits() {
    for vectors in vectors::fixtures().iter().chain(&vectors::public()) {
        for keep_dead_channels in [false, true] {
            let model = vectors.import(keep_dead_channels);
            let answers = model.run(&vectors.inputs);
            vectors.check(&model, "the host", &answers.outputs, &answers.logits);
        }
    }
}

#[test]
fn the_reference_interpreter_gives_tflite_micros_outputs() {
    for vectors in vectors::fixtures() {
        let network = import::parse(&std::fs::read(&vectors.path).unwrap(), None).unwrap().network;
        let run = |input| reference::run(&network, input);
        let outputs: Vec<u8> = vectors.each_input().flat_map(run).collect();
        let tolerance = vectors.tolerance(matches!(network, Network::Float(_)));
        tolerance.check(&vectors.name, &outputs, &vectors.outputs);
    }
}

fn step_names(fixture: &str) -> Vec<&'static str> {
    let path = vectors::fixture_folder().join(fixture).with_extension("tflite");
    let model = import::import(&path, &ImportOptions::default()).unwrap().model;
    model.mote().steps().map(|step| step.name()).collect()
}

#[test]
fn a_dynamic_batch_gives_the_steps_of_a_batch_of_one() {
    for network in ["dilated", "dilated_signal"] {
        let steps = |batch| step_names(&format!("{network}_{batch}"));
        assert_eq!(steps("dynamic_batch"), steps("batch_1"));
    }
}

#[test]
fn reshapes_and_pads_before_convolutions_take_no_step() {
    assert_eq!(step_names("dilated_signal_batch_1"), ["conv", "conv", "depthwise", "conv"]);
    assert!(!step_names("convolutions").contains(&"pad"));
}

#[test]
fn a_column_is_walked_as_a_row() {
    let file = std::fs::read(vectors::fixture_folder().join("column.tflite")).unwrap();
    let shapes = import::parse(&file, None).unwrap().network.graph().shapes().to_vec();
    assert!(shapes.contains(&Shape::signal(20, 5)), "{shapes:?}");
}

#[test]
fn dead_channels_are_left_out() {
    let macs =
        |file: &Vectors, keep| file.import(keep).mote().steps().map(|s| s.macs()).sum::<u64>();
    assert!(vectors::fixtures().iter().any(|file| macs(file, false) < macs(file, true)));
    for file in vectors::public().iter().filter(|file| file.name == "vww_96_int8") {
        assert_eq!(macs(file, true), 7_489_664);
        assert!(macs(file, false) < 4_000_000, "{} MACs are left", macs(file, false));
    }
}
