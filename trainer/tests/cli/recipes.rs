//! From a recipe to results: `run`, `train`, `eval` and `inspect`.

use std::fmt::Write;

use motenet::recipe::BUILT_IN;

use crate::support::{Folder, number, with_crc};

/// A table of noisy points around one centre for each label.
pub fn clusters(labels: &[impl AsRef<str>], rows_each: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut table = "a,b,c,d,e,f,g,h,kind\n".to_owned();
    for label in labels {
        let centre: [f32; 8] = std::array::from_fn(|_| 100.0 * random.f32());
        for _ in 0..rows_each {
            centre.iter().for_each(|at| write!(table, "{},", at + 8.0 * random.f32()).unwrap());
            writeln!(table, "{}", label.as_ref()).unwrap();
        }
    }
    table
}

/// A recipe for `points.csv`, with one hidden layer, that ends in the `[train]` table.
pub fn two_layers(hidden: usize, outputs: usize, rest: &str) -> String {
    let hidden = format!(r#"{{ type = "dense", units = {hidden} }}, {{ type = "relu" }}"#);
    let layers = format!(r#"[{hidden}, {{ type = "dense", units = {outputs} }}]"#);
    format!("[data]\npath = \"points.csv\"\n[model]\nlayers = {layers}\n[train]\n{rest}\n")
}

/// A folder with three [`clusters`] in `points.csv`, and [`two_layers`] for them in `r.toml`.
pub fn with_recipe(hidden: usize, rest: &str) -> Folder {
    let folder = Folder::with("points.csv", clusters(&["a", "b", "c"], 60));
    folder.write("r.toml", two_layers(hidden, 3, rest));
    folder
}

#[test]
fn small_trains_quantises_and_runs_every_test_image_on_a_microbit() {
    let folder = Folder::new();
    let run = folder.json("run small --board microbit");
    let (float, integer) = (number(&run["float_test_accuracy"]), number(&run["test_accuracy"]));
    assert!(float > 0.972 && float - integer <= 0.003, "{float} and {integer}");
    assert_eq!((&run["steps"], &run["fits"]), (&860.into(), &true.into()));
    assert_eq!((&run["samples"], &run["mismatches"]), (&10_000.into(), &0.into()));
    assert_eq!(run["model_bytes"], folder.read("out/small/model.mote").len());

    let eval = folder.json("eval out/small/model.mote --data mnist");
    assert_eq!((&eval["accuracy"], &eval["recall"]), (&run["test_accuracy"], &run["test_recall"]));

    let contents = folder.json("inspect out/small/model.mote");
    assert_eq!(contents["macs"], 12 * 12 * 8 * 25 + 5 * 5 * 12 * 72 + 3 * 3 * 12 * 108 + 1080);
    assert_eq!(number(&contents["input"]["scale"]) as f32, 1.0 / 255.0);
    assert_eq!(contents["input"]["zero_point"], -128);

    let page = folder.text("out/small/report.html");
    assert!(page.len() < 1_000_000 && page.contains(&format!("{:.2}%", 100.0 * integer)));
    assert_eq!(page.matches("<img src=\"data:image/png").count(), 16 + 8, "mistakes and filters");
}

#[test]
fn nano_and_best_fit_their_ram_with_the_stack() {
    let folder = Folder::new();
    let nano = folder.json("run nano --board stm32l011 --steps 600");
    assert!(number(&nano["test_accuracy"]) > 0.97, "{nano}");
    assert!(number(&nano["model_bytes"]) <= 3000.0, "{nano}");
    assert!(number(&nano["ram_bytes"]) <= 2000.0, "{nano}");
    assert_eq!((&nano["samples"], &nano["mismatches"]), (&10_000.into(), &0.into()));

    folder.json("train best --steps 1");
    let best = folder.json("sim out/best/model.mote --board microbit --ram 4000 --samples 1");
    assert_eq!((&best["fits"], &best["mismatches"]), (&true.into(), &0.into()));
}

#[test]
fn linear_finds_its_line_and_runs_on_the_smallest_board_that_fits() {
    let folder = Folder::new();
    let run = folder.json("run linear");
    assert!((number(&run["w"]) - 0.1).abs() < 1e-4 && (number(&run["b"]) - 0.3).abs() < 1e-4);
    assert_eq!((&run["weights"], &run["board"]), (&"f32".into(), &run["boards"][0]));
    assert!(number(&folder.json("eval out/linear/model.mote --data straight-line")["r2"]) > 0.9999);
}

#[test]
fn every_mnist_recipe_runs_on_other_data_with_other_classes() {
    let (folder, digits) = (Folder::new(), motenet::data::mnist().validation);
    let motenet::data::Targets::Classes(labels) = &digits.targets else { unreachable!() };
    let mut table = (0..784).fold("label".to_owned(), |header, n| format!("{header},pixel{n}"));
    for (index, label) in labels.iter().enumerate().filter(|(_, label)| **label < 2).take(40) {
        write!(table, "\n{label}").unwrap();
        (0..784).for_each(|at| write!(table, ",{}", digits.values.get(index * 784 + at)).unwrap());
    }
    folder.write("digits.csv", table);
    for name in &BUILT_IN[1..] {
        let run = folder.json(&format!("run {name} --data digits.csv --steps 2"));
        assert_eq!(run["test_recall"].as_object().unwrap().len(), 2, "{name}");
        assert_eq!((&run["samples"], &run["mismatches"]), (&run["test_samples"], &0.into()));
    }
}

#[test]
fn a_model_that_cannot_fit_is_refused_before_it_trains() {
    let folder = Folder::new();
    let refusal = folder.run("run mlp --board microbit --json").exits(3).says("layer 1 (dense)");
    assert!(number(&refusal.json()["flash_bytes"]) > 784.0 * 500.0);
    folder.run("run linear --board microbit --ram 64").exits(3).says("64 available");
    assert!(!refusal.stderr.contains("Training") && !folder.path("out").exists());
}

#[test]
fn fewer_bits_give_smaller_files_that_still_classify() {
    let folder = Folder::with("points.csv", clusters(&["a", "b", "c", "d"], 60));
    let sizes = ["f32", "int8", "int4", "ternary"].map(|format| {
        let rest = format!("epochs = 20\n[export]\nweights = {format:?}");
        folder.write("r.toml", two_layers(64, 4, &rest));
        let results = folder.json("train r.toml");
        assert!(number(&results["test_accuracy"]) > 0.95, "{format}: {results}");
        number(&results["model_bytes"])
    });
    assert!(sizes.is_sorted_by(|a, b| a > b), "{sizes:?}");
}

#[test]
fn three_hundred_classes_are_learnt_and_reported() {
    let folder = Folder::new();
    let labels = Vec::from_iter((0..300).map(|class| format!("part {class}")));
    folder.write("points.csv", clusters(&labels, 15));
    folder.write("r.toml", two_layers(32, 300, "epochs = 10"));
    let run = folder.json("run r.toml");
    assert!(number(&run["test_accuracy"]) > 0.95);
    assert_eq!(run["test_recall"].as_object().unwrap().len(), 300);
    assert_eq!(run["test_small_classes"].as_array().unwrap().len(), 300);
    assert!(folder.read("out/r/report.html").len() < 1_000_000);
}

#[test]
fn a_regression_answers_in_its_own_units_and_notices_other_ones() {
    let folder = Folder::new();
    let table = |unit: f32| {
        let volts = (0..200).map(|row| 2.0 + (row * 37 % 200) as f32 / 100.0);
        let rows = volts.map(|volts| format!("{},{}\n", volts * unit, 40.0 * volts - 500.5));
        format!("volts,degrees\n{}", rows.collect::<String>())
    };
    folder.write("volts.csv", table(1.0));
    folder.write("millivolts.csv", table(1000.0));
    let run = folder.json("train linear --data volts.csv");
    assert!((number(&run["w"]) - 40.0).abs() < 0.01, "{run}");
    assert!((number(&run["b"]) + 500.5).abs() < 0.05, "{run}");
    assert!(folder.json("eval out/linear/model.mote --data volts.csv")["warning"].is_null());
    let line = "eval out/linear/model.mote --data millivolts.csv";
    folder.run(line).exits(0).says("`volts` run from");
}

#[test]
fn the_wrong_number_of_outputs_is_pointed_at() {
    let folder = Folder::with("points.csv", clusters(&["a", "b", "c"], 20));
    folder.write("r.toml", two_layers(8, 10, ""));
    folder.run("train r.toml").exits(1).says("r.toml:4: ").says("units = 3");
    folder.run("train smal").exits(1).says("did you mean `small`?");
}

#[test]
fn labels_and_file_names_stay_text_in_the_report() {
    let folder =
        Folder::with("a&b.csv", clusters(&["<script>x()</script>", "</style><img src=x>"], 30));
    folder.write("r.toml", two_layers(8, 2, "steps = 1"));
    folder.json("run r.toml --data a&b.csv");
    let page = folder.text("out/r/report.html");
    assert!(page.contains("&#60;script&#62;") && page.contains("a&#38;b.csv"));
    assert!(!page.contains("<script") && !page.contains("<img src=x"));
    assert_eq!(page.matches("src=\"").count(), page.matches("src=\"data:").count());
}

#[test]
fn a_damaged_model_file_is_called_what_it_is() {
    let folder = Folder::trained("linear");
    let whole = folder.read("model.mote");
    let changed = |at: usize| [&whole[..at], &[whole[at] ^ 0x40], &whole[at + 1..]].concat();
    for (bytes, words) in [
        (whole[..100].to_vec(), "truncated"),
        (changed(100), "corrupt"),
        (b"a,b\n1,2\n".to_vec(), "not a motenet"),
        (with_crc(&changed(4)[..whole.len() - 4]), "newer"),
    ] {
        folder.write("bad.mote", bytes);
        folder.run("inspect bad.mote").exits(1).says("bad.mote").says(words);
    }
}
