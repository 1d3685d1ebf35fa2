//! Time as a limit: `--ms`, and keeping up with a model's readings.

use crate::new::waves;
use crate::support::{Folder, number};

/// A Cortex-M0 with this clock.
fn board(folder: &Folder, mhz: f64) {
    let memory = "[flash]\nsize = '256K'\n[ram]\nsize = '32K'";
    folder.write("slow.toml", format!("core = 'cortex-m0'\nmhz = {mhz}\n{memory}"));
}

#[test]
fn the_slowest_answer_is_enough_and_a_little_less_is_not() {
    let folder = Folder::with_models();
    let sim = "sim digits1.mote --board microbit";
    let report = folder.json(sim);
    let [cycles, mean, longest] =
        ["cycles", "milliseconds", "answer_milliseconds"].map(|key| number(&report[key]));
    assert_eq!(mean, cycles / 16_000.0);
    // A digit is mostly zeros, and the limit must hold for other pictures too.
    assert!(
        longest > number(&report["cycles_without_zeros"]) / 16_000.0 && longest > 2.0 * mean,
        "{report}"
    );
    folder.run(&format!("{sim} --ms {}", longest + 1e-6)).exits(0);
    let refusal = folder.run(&format!("{sim} --ms {} --json", longest - 1e-3)).exits(3);
    assert_eq!(refusal.says("too slow on microbit").json()["fits"], false);
    for bad in ["0", "nan", "soon"] {
        folder.run(&format!("{sim} --ms {bad}")).exits(2).says("milliseconds");
    }
}

#[test]
fn new_narrows_a_network_to_its_time_and_run_then_meets_it() {
    let folder = Folder::new();
    waves(&folder, 3);
    let free = folder.json("new free.toml --data waves --board microbit");
    let most = number(&free["answer_milliseconds"]) / 3.0;
    let limit = format!("--board microbit --ms {most}");
    folder.run(&format!("new quick.toml --data waves {limit}")).exits(0).says("ms an answer");
    folder
        .run(&format!("run quick.toml --steps 100 {limit}"))
        .exits(0)
        .says("of the CPU at 50 readings a second");
    assert!(folder.text("out/quick/report.html").contains("of the CPU at 50 readings a second"));
    folder.run("run free.toml --board microbit --ms 0.01").exits(3).says("nothing was trained");
    folder
        .run("new never.toml --data waves --board microbit --ms 0.01")
        .exits(3)
        .says("--ms allows 0.01");

    // Without a board, it takes the smallest that is fast enough.
    let report = folder.json("run free.toml --steps 100 --ms 1");
    assert!(number(&report["mhz"]) > 100.0, "{report}");
    assert!(!report["boards"].as_array().unwrap().contains(&"microbit".into()), "{report}");
}

#[test]
fn a_model_that_cannot_keep_up_is_refused_and_new_answers_less_often() {
    let folder = Folder::new();
    waves(&folder, 3);
    folder.json("new often.toml --data waves");
    let report = folder.json("run often.toml --steps 100 --board microbit");
    let needed_mhz = number(&report["cycles_per_reading"]) * 50.0 / 1e6;
    assert!((number(&report["cpu_share"]) - needed_mhz / 16.0).abs() < 1e-9, "{report}");

    let sim = "sim out/often/model.mote --board slow.toml --data waves";
    board(&folder, 1.1 * needed_mhz);
    folder.run(sim).exits(0);
    board(&folder, 0.9 * needed_mhz);
    folder.run(sim).exits(3).says("cannot keep up").says("`stride`");
    folder.json("new seldom.toml --data waves --board slow.toml");
    let [often, seldom] = ["often", "seldom"].map(|name| folder.text(&format!("{name}.toml")));
    assert!(often.contains("stride = 5") && !seldom.contains("stride = 5"), "{often}{seldom}");
    folder.run("run seldom.toml --steps 100 --board slow.toml").exits(0);
    board(&folder, 0.01);
    folder.run(sim).exits(3).says("record at a lower rate");
}

#[test]
fn the_estimate_says_which_way_a_board_differs() {
    let folder = Folder::with_models();
    let caveats =
        |board| folder.json(&format!("sim waves.mote --board {board}"))["caveats"].to_string();
    assert_eq!(caveats("nrf52840"), "[]");
    assert!(caveats("hifive1").contains("several times slower"));
    assert!(
        caveats("teensy40").contains("two instructions") && caveats("teensy40").contains("slower")
    );
}
