//! What the commands say about users' data, and that they agree about it.

use serde_json::{Value, json};

use crate::support::{Folder, number};

/// A table whose rows are made from seeded numbers between 0 and 1.
fn table(
    header: &str,
    rows: usize,
    seed: u64,
    mut row: impl FnMut(usize, [f32; 3]) -> String,
) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let line = |at| row(at, std::array::from_fn(|_| random.f32())) + "\n";
    format!("{header}\n{}", String::from_iter((0..rows).map(line)))
}

/// Runs `new` and `train` on `t.csv`, and gives what each said.
fn fit(folder: &Folder, flags: &str) -> [Value; 2] {
    [&format!("new r.toml --data t.csv {flags}"), "train r.toml --out . --threads 1"]
        .map(|line| folder.json(line.trim()))
}

fn warns(results: &Value, words: &str) -> bool {
    results["warnings"]
        .as_array()
        .unwrap()
        .iter()
        .any(|text| text.as_str().unwrap().contains(words))
}

#[test]
fn noise_and_training_rows_earn_warnings_and_clean_data_none() {
    let noise =
        |seed| table("a,b,c,label", 300, seed, |row, [a, b, c]| format!("{a},{b},{c},{}", row % 2));
    let folder = Folder::with("t.csv", noise(1));
    let [_, trained] = fit(&folder, "");
    assert!(warns(&trained, "no better than guessing"), "{trained}");
    assert_eq!(trained["split"], "samples are held out at random");
    assert!(warns(
        &folder.json("eval model.mote --data t.csv"),
        "240 of these 300 samples are training data"
    ));
    folder.write("fresh.csv", noise(2));
    assert!(!warns(&folder.json("eval model.mote --data fresh.csv"), "training data"));
    folder.write("copy/model.mote", folder.read("model.mote"));
    folder.run("eval copy/model.mote --data t.csv").exits(0).says("was trained on flatters it");

    let folder = Folder::with("t.csv", crate::new::ring(200));
    assert_eq!(fit(&folder, "").map(|said| said["warnings"].clone()), [json!([]), json!([])]);
}

#[test]
fn rare_large_answers_are_learnt() {
    let storm = |row: usize, [wind, ..]: [f32; 3]| {
        let wind = if row % 80 == 41 { 24.0 + 6.0 * wind } else { 10.0 * wind };
        format!("{wind},{}", if wind > 10.0 { 2.0 * wind } else { wind / 5.0 })
    };
    let folder = Folder::with("t.csv", table("wind,rain", 400, 1, storm));
    fit(&folder, "");
    assert!(number(&folder.json("eval model.mote --data t.csv")["r2"]) > 0.95);
}

#[test]
fn words_gaps_and_decades_are_read_alike_by_every_command() {
    let row = |row: usize, [a, b, _]: [f32; 3]| {
        let (mode, level) = [("eco", 0.0), ("boost", 2.0), ("idle", 1.0)][row % 3];
        let spare = if row.is_multiple_of(4) { String::new() } else { b.to_string() };
        format!("{},{mode},{spare},{}", 10f32.powf(6.0 * a - 1.0), level + 3.0 * a)
    };
    let folder = Folder::with("t.csv", table("lux,mode,spare,amps", 300, 1, row));
    let [found, trained] = fit(&folder, "--label amps");
    assert_eq!(found["columns"], json!(["lux", "mode", "spare"]));
    assert!(number(&trained["test_r2"]) > 0.99, "{trained}");
    assert!(number(&folder.json("eval model.mote --data t.csv")["r2"]) > 0.99);
    assert_eq!(folder.json("sim model.mote --board microbit --data t.csv")["samples"], 300);
    folder.write("one.csv", "mode,spare,lux\nboost,,100\n");
    let answer = number(&folder.json("predict model.mote one.csv")["predictions"][0]["values"][0]);
    assert!((answer - 3.5).abs() < 0.15, "{answer}");

    // Without its keys, the recipe is read in the same way, and says what has changed.
    let recipe = folder.text("r.toml");
    let (_, rest) = recipe.split_once("[model]").unwrap();
    folder.write("bare.toml", format!("[data]\npath = \"t.csv\"\nlabel = \"amps\"\n[model]{rest}"));
    assert!(warns(&folder.json("train bare.toml --out bare --threads 1"), "0.1.0 did otherwise"));
    assert_eq!(folder.read("bare/model.mote"), folder.read("model.mote"));
}

#[test]
fn a_precise_quantity_shows_both_errors() {
    let folder = Folder::with(
        "t.csv",
        table("adc,grams", 150, 1, |_, [adc, ..]| format!("{},{}", 4000.0 * adc, 5000.0 * adc)),
    );
    let [_, trained] = fit(&folder, "");
    assert!(
        number(&trained["test_mean_absolute_error"])
            > 2.0 * number(&trained["float_test_mean_absolute_error"])
    );
    assert!(warns(&trained, "`weights = \"f32\"`"), "{trained}");
}

#[test]
fn class_weights_are_not_chosen_at_a_great_cost() {
    let row = |_, [a, b, c]: [f32; 3]| {
        let grade = match a + b + c {
            ..0.45 => "rare low",
            ..1.5 => "low",
            ..2.55 => "high",
            _ => "rare high",
        };
        format!("{a},{b},{grade}")
    };
    let folder = Folder::with("t.csv", table("a,b,label", 600, 1, row));
    let [found, trained] = fit(&folder, "");
    assert!(found["found"].to_string().contains("class weights are off"), "{found}");
    assert!(number(&trained["test_accuracy"]) > 0.65, "{trained}");
}

#[test]
fn the_report_finds_a_wrong_label_once_and_the_interval_counts_recordings() {
    let folder = Folder::new();
    for (name, pace, takes) in [
        ("train/slow", 0.2, 0..4),
        ("train/fast", 0.9, 0..4),
        ("test/slow", 0.2, 4..6),
        ("test/fast", 0.9, 4..6),
        ("test/fast", 0.2, 6..7),
    ] {
        for take in takes {
            let wave = |at: usize, [noise, ..]: [f32; 3]| {
                format!("{},{}", 20 * at, (pace * at as f32).sin() + noise / 9.0)
            };
            folder.write(&format!("waves/{name}/{take}.csv"), table("time_ms,x", 100, take, wave));
        }
    }
    folder.json("new r.toml --data waves");
    let results = folder.json("run r.toml --board microbit --steps 200 --out .");
    assert_eq!(results["test_accuracy"], 0.8);
    // Wilson's interval for four in five.
    assert!((number(&results["test_interval"][0]) - 0.3755).abs() < 1e-3, "{results}");
    let place =
        format!("<figcaption>{} from row", std::path::Path::new("waves/test/fast/6.csv").display());
    assert_eq!(folder.text("report.html").matches(&place).count(), 1);
    assert_eq!(folder.json("inspect model.mote")["rate"], 50.0);
}

#[test]
fn a_checkpoint_of_another_split_resumes_as_tainted() {
    let folder = Folder::copy_of(concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/stored/0.1.0"));
    let checkpoint = folder.read("checkpoint");
    let table = folder.text("table.csv");
    // 0.1.0 left a clock out, and dealt the rows as if there were none.
    let stamp = |(row, line)| {
        if row == 0 {
            format!("timestamp,{line}\n")
        } else {
            format!("{},{line}\n", 1_700_000_000 + 60 * row)
        }
    };
    folder.write("table.csv", String::from_iter(table.lines().enumerate().map(stamp)));
    let results = folder.json("train f32.toml --out . --resume");
    assert!(warns(&results, "tainted") && warns(&results, "`split`"), "{results}");

    folder.write("checkpoint", checkpoint);
    folder.write("table.csv", table.replace("11.26", "11.27").replace("11.85", "11.86"));
    folder.run("train f32.toml --out . --resume").exits(1).says("the data has changed");
}

#[test]
fn a_recipe_of_0_1_0_trains_on_a_class_that_it_passed_over() {
    let folder = Folder::new();
    crate::new::waves(&folder, 1);
    for take in 0..3 {
        folder.write(
            &format!("waves/idle/{take}.txt"),
            table("time_ms,c0", 100, take, |at, [x, ..]| format!("{},{x}", 20 * at)),
        );
    }
    let layers = r#"model.layers = [{ type = "dense", units = 2 }]"#;
    folder.write("r.toml", format!("data = {{ path = \"waves\", window = 16 }}\n{layers}"));
    let results = folder.json("train r.toml --steps 5");
    assert!(warns(&results, "the folder has 3 classes"), "{results}");
    folder
        .write("r.toml", format!("data = {{ path = \"waves\", kind = \"recording\" }}\n{layers}"));
    folder.run("train r.toml --steps 5").exits(1).says("the data needs 3");
}
