//! Runs that fail, are stopped or collide, and lose nothing.

use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

use crate::recipes::{two_layers, with_recipe};
use crate::support::Folder;

const OUTPUTS: [&str; 3] = ["model.mote", "float.mote", "report.html"];

fn outputs(folder: &Folder, place: &str) -> [Vec<u8>; 3] {
    OUTPUTS.map(|name| folder.read(&format!("{place}/{name}")))
}

/// Starts a command, and waits until it trains.
fn training(folder: &Folder, line: &str) -> Child {
    let mut command = folder.command(line);
    let mut child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(child.stderr.as_mut().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().starts_with("Training")));
    child
}

#[test]
fn a_run_replaces_the_whole_set_and_keeps_the_one_before() {
    let folder = with_recipe(16, "steps = 100");
    folder.json("run r.toml --seed 1");
    let first = outputs(&folder, "out/r");
    folder.json("train r.toml --seed 2");
    assert_eq!(outputs(&folder, "out/r/previous"), first);
    assert_ne!(folder.read("out/r/model.mote"), first[0]);
    assert!(!folder.path("out/r/report.html").exists(), "it described the other model");
    folder.json("train r.toml --seed 1");
    assert_eq!(folder.read("out/r/model.mote"), first[0], "a seed decides the bytes");
}

#[test]
fn a_diverging_or_worse_run_replaces_nothing() {
    let folder = with_recipe(16, "steps = 100");
    folder.json("run r.toml --min-accuracy 90%");
    let good = outputs(&folder, "out/r");

    let worse = folder.run("run r.toml --steps 1 --min-accuracy 0.99 --json").exits(1);
    assert!(worse.says("below --min-accuracy").json()["test_accuracy"].is_number());
    folder.write("r.toml", two_layers(16, 3, "optimizer = \"sgd\"\nlearning_rate = 1e30"));
    folder.run("run r.toml").exits(1).says("diverged").says("learning_rate");

    assert_eq!(outputs(&folder, "out/r"), good);
    assert!(!folder.path("out/r/previous").exists());
}

#[test]
fn a_second_run_is_kept_out_until_the_first_has_gone() {
    let folder = with_recipe(16, "steps = 1000000000");
    let mut first = training(&folder, "train r.toml --threads 1");
    let second = folder.run("train r.toml --steps 10");
    first.kill().and_then(|()| first.wait()).unwrap();
    second.exits(1).says("another run");
    folder.json("train r.toml --steps 10");
}

#[cfg(unix)]
#[test]
fn ctrl_c_saves_and_resuming_gives_the_unbroken_bytes() {
    let folder = with_recipe(16, "steps = 60000");
    let mut child = training(&folder, "train r.toml");
    let interrupt = ["-c", "kill -INT $0", &child.id().to_string()];
    assert!(folder.tool("sh").args(interrupt).status().unwrap().success());
    let said = std::io::read_to_string(child.stderr.take().unwrap()).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(1), "{said}");
    assert!(said.contains("--resume") && !folder.path("out/r/model.mote").exists(), "{said}");

    let table = folder.read("points.csv");
    folder.write("points.csv", crate::recipes::clusters(&["a", "b", "c"], 61));
    folder.run("train r.toml --resume").exits(1).says("the data has changed");
    folder.write("points.csv", table);
    folder.run("train r.toml --resume --steps 70000").exits(1).says("settings have changed");

    assert!(!folder.run("train r.toml --resume").exits(0).stderr.contains("afresh"));
    folder.json("train r.toml --out unbroken");
    assert_eq!(folder.read("out/r/model.mote"), folder.read("unbroken/model.mote"));
    assert!(!folder.path("out/r/checkpoint").exists());
}
