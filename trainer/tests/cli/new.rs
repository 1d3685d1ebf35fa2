//! `motenet new`, and what its recipes reach when they are run as they stand.

use std::path::PathBuf;

use serde_json::json;

use crate::support::{Finished, Folder};

/// Points inside and outside a ring, which no straight line separates, beside an id.
pub fn ring(rows: usize) -> String {
    let mut random = fastrand::Rng::with_seed(7);
    let row = |id| {
        let (sin, cos) = (6.3 * random.f32()).sin_cos();
        let (radius, side) = [(1.0, "inner"), (2.0, "outer")][id % 2];
        let radius = radius + 0.3 * random.f32();
        format!("{id},{},{},{side}\n", 1000.0 + radius * sin, 0.001 * radius * cos)
    };
    format!("id,across,down,side\n{}", String::from_iter((0..rows).map(row)))
}

/// Writes recordings of a slow wave and of a fast one.
pub fn waves(folder: &Folder, channels: usize) {
    let header = (0..channels).fold("time_ms".to_owned(), |row, c| format!("{row},c{c}"));
    for (class, pace) in [("slow", 0.2), ("fast", 0.9)] {
        for take in 0..6 {
            let mut table = header.clone();
            for at in 0..100 {
                table += &format!("\n{}", 20 * at);
                let phases = (0..channels).map(|channel| pace * (at + take + channel) as f32);
                table.extend(phases.map(|phase| format!(",{}", phase.sin())));
            }
            folder.write(&format!("waves/{class}/{take}.csv"), table);
        }
    }
}

#[test]
fn a_table_goes_to_the_smallest_board_from_any_folder() {
    let folder = Folder::with("data/ring.csv", ring(200));
    let found = folder.json("new recipes/ring.toml --data data/ring.csv --board stm32l011");
    assert_eq!(found["task"], "classification");
    assert_eq!(found["labels"], json!(["inner", "outer"]));
    assert_eq!(found["columns"], json!(["across", "down"]));
    assert_eq!(found["left_out"], json!(["id"]));
    assert_eq!(folder.json("train recipes/ring.toml --out out")["test_accuracy"], 1.0);
    let needs = folder.json("sim out/model.mote --board stm32l011");
    assert_eq!(needs["flash_bytes"], found["flash_bytes"]);
    assert_eq!(needs["ram_bytes"], found["ram_bytes"]);
}

#[test]
fn nothing_is_overwritten_and_a_failure_writes_nothing() {
    let folder = Folder::with("mine.toml", "mine");
    folder.run("new mine.toml").exits(1).says("overwrites nothing");
    assert_eq!(folder.read("mine.toml"), b"mine");
    folder.write("ring.csv", ring(20));
    folder.run("new r.toml --data ring.csv --label sides").exits(1).says("did you mean `side`?");
    folder.run("new r.toml --from cnn --board microbit").exits(3).says("flash");
    assert!(!folder.path("r.toml").exists());
}

#[test]
fn windows_shrink_until_they_fit() {
    let folder = Folder::new();
    waves(&folder, 24);
    let window = |board| {
        folder.json(&format!("new {board}.toml --data waves --board {board}"))["shape"][1].clone()
    };
    assert_eq!(window("microbit"), 72);
    assert!(window("stm32l011").as_u64() < Some(72));
    let results = folder.json("train stm32l011.toml --steps 100 --out out");
    assert_eq!(results["test_accuracy"], 1.0);
    folder.run("sim out/model.mote --board stm32l011").exits(0);
    folder.run("new long.toml --data waves --window 90 --board stm32l011").exits(3).says("RAM");
}

#[test]
fn a_built_in_recipe_is_fitted_to_the_data() {
    let folder = Folder::with("ring.csv", ring(100));
    folder.run("new r.toml --from mlp --data ring.csv").exits(0).says("2 classes");
    let recipe = folder.text("r.toml");
    assert!(recipe.contains("units = 500") && recipe.contains("units = 2 "), "{recipe}");
    folder.run("train r.toml --steps 5").exits(0);
}

#[test]
fn public_data_sets_reach_their_scores() {
    let Some(shared) = std::env::var_os("MOTENET_SHARED") else {
        return eprintln!("skipped: MOTENET_SHARED does not name the public data");
    };
    let goals = [
        ("iris.csv", "stm32l011", "test_accuracy", 0.93),
        ("wine.csv", "stm32l011", "test_accuracy", 0.95),
        ("diabetes.csv", "stm32l011", "test_r2", 0.40),
        ("motions", "microbit", "test_accuracy", 0.95),
    ];
    for (name, board, key, goal) in goals {
        let (folder, data) = (Folder::new(), PathBuf::from(&shared).join("data").join(name));
        let mut new = folder.command(&format!("new r.toml --board {board} --data"));
        Finished::of(new.arg(data)).exits(0);
        let run = |seed| folder.json(&format!("run r.toml --board {board} --seed {seed}"));
        let scores = [1, 2, 3, 4, 5].map(|seed| run(seed)[key].as_f64());
        let good = scores.iter().filter(|&&score| score >= Some(goal)).count();
        assert!(good >= 3, "{name}: {scores:?}");
    }
}

#[test]
fn samples_that_both_train_and_validate_are_counted_once() {
    let folder = Folder::with("ring.csv", ring(4));
    assert_eq!(folder.json("new ring.toml --data ring.csv")["samples"], 4);
}
