//! `motenet import`, and the commands that use its result.

use std::fmt::Write;

use crate::support::{Folder, fixture, number};

/// A folder with a Keras fixture in it as `in.tflite`.
fn with_fixture(name: &str) -> Folder {
    Folder::with("in.tflite", fixture(name))
}

/// Rows for the fixtures that say whether `a` is larger than `b`, each value times `unit`.
fn pairs(unit: f32, offset: f32) -> String {
    let (mut rng, mut table) = (fastrand::Rng::with_seed(1), "a,b,label\n".to_owned());
    for _ in 0..400 {
        let [a, b] = [(); 2].map(|()| (rng.f32() * 2.5 - 1.0) * unit);
        writeln!(table, "{},{b},{}", a + offset, if a > b { "yes" } else { "no" }).unwrap();
    }
    table
}

fn accuracy(folder: &Folder, data: &str) -> f64 {
    folder.json(&format!("eval m.mote --data {data}"))["accuracy"].as_f64().unwrap()
}

#[test]
fn pixels_are_inferred_from_the_inputs_quantisation() {
    let folder = with_fixture("digits");
    let results = folder.json("import in.tflite --out m.mote");
    assert_eq!(results["scaling"], "raw / 255");
    assert_eq!(results["input"], "int8 28x28x1");
    assert!(accuracy(&folder, "mnist") > 0.85);

    let results = with_fixture("late_batch_norm").json("import in.tflite --out m.mote");
    assert_eq!(results["scaling"], "raw values");
}

#[test]
fn a_doubtful_scaling_is_asked_for_and_never_guessed() {
    for fixture in ["convolutions", "signal", "float_digits"] {
        let folder = with_fixture(fixture);
        folder.run("import in.tflite --out m.mote").exits(0).says("How were the inputs scaled?");
    }
    let folder = with_fixture("float_digits");
    folder.json("import in.tflite --out m.mote");
    folder.run("eval m.mote --data mnist").exits(1).says("--scaling unit");
    folder.json("import in.tflite --out m.mote --scaling unit");
    assert!(accuracy(&folder, "mnist") > 0.85);
}

#[test]
fn data_shows_the_scaling_and_quantises_a_float_file() {
    let folder = with_fixture("float_digits");
    let results = folder.json("import in.tflite --out m.mote --data mnist");
    let [before, after] = ["float_test_accuracy", "test_accuracy"].map(|key| number(&results[key]));
    assert!(before > 0.85 && (before - after).abs() < 0.005, "{results}");
    assert_eq!(results["scaling"], "raw / 255");
    assert_eq!(results["output"], "int8 10");
    assert_eq!(accuracy(&folder, "mnist"), after);
}

#[test]
fn data_in_other_units_is_refused_until_their_scaling_is_given() {
    let folder = with_fixture("float_yes_or_no");
    folder.write("pairs.csv", pairs(10.0, 500.0));
    folder.run("import in.tflite --out m.mote --data pairs.csv").exits(1).says("--mean");
    assert!(!folder.path("m.mote").exists());
    let results =
        folder.json("import in.tflite --out m.mote --data pairs.csv --mean 500,0 --std 10");
    assert!(number(&results["test_accuracy"]) > 0.97, "{results}");
}

#[test]
fn a_lone_sigmoid_picks_between_two_classes() {
    for fixture in ["yes_or_no", "float_yes_or_no"] {
        let folder = with_fixture(fixture);
        folder.write("pairs.csv", pairs(1.0, 0.0));
        folder.write("new.csv", "b,a\n0,1\n1,0\n");
        folder.write("labels.txt", "\u{feff}no\r\nyes\r\n\r\n");
        let meaning = "--scaling none --labels labels.txt --columns a,b";
        folder.json(&format!("import in.tflite --out m.mote {meaning}"));
        assert!(accuracy(&folder, "pairs.csv") > 0.97);
        let predictions = &folder.json("predict m.mote new.csv --out p.npy")["predictions"];
        assert_eq!([&predictions[0]["label"], &predictions[1]["label"]], ["yes", "no"]);
        assert!(number(&predictions[1]["probabilities"][0]) > 0.9);
    }
}

#[test]
fn quantities_come_back_in_their_own_units() {
    let folder = with_fixture("float_yes_or_no");
    folder.write("new.csv", "a,b\n1,-1\n");
    let units = "--task regression --output-mean -40 --output-std 100";
    folder.json(&format!("import in.tflite --out m.mote --scaling none {units}"));
    let value = folder.json("predict m.mote new.csv")["predictions"][0]["values"][0].as_f64();
    assert!((value.unwrap() - 60.0).abs() < 0.1, "a probability of 1 gave {value:?}");
}

#[test]
fn every_unsupported_operator_is_listed_and_nothing_is_written() {
    let folder = with_fixture("unsupported");
    let refusal = folder.run("import in.tflite --out m.mote").exits(1);
    let listed = Vec::from_iter(refusal.stderr.lines().filter(|line| line.contains(" operator ")));
    let expected = [
        "  operator 3 (TRANSPOSE_CONV) is not supported",
        "  operator 4 (ELU) is not supported",
        "  operator 6 (SUB) subtracts a computed tensor",
        "  operator 7 (STRIDED_SLICE) is not supported",
    ];
    assert_eq!(listed, expected);
    assert!(!folder.path("m.mote").exists());
}

#[test]
fn bad_files_and_options_get_their_cause() {
    let folder = with_fixture("digits");
    folder.write("cut.tflite", &folder.read("in.tflite")[..2000]);
    folder.write("model.keras", "PK\x03\x04 and more");
    folder.run("import cut.tflite --out m.mote").exits(1).says("cut.tflite: the file is damaged");
    folder.run("import model.keras --out m.mote").exits(1).says("TFLiteConverter");
    folder.run("import in.tflite --out m.mote --labels a,b").exits(1).says("needs 10 labels");
    folder.run("import in.tflite --out m.mote --labels typo.txt").exits(1).says("typo.txt");
    folder.run("import in.tflite --out m.mote --std 0").exits(2).says("above 0");
    folder.run("import in.tflite --out ./in.tflite").exits(2).says("would replace it");
    assert!(!folder.path("m.mote").exists());
}
