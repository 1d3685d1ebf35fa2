//! Logs as serial monitors and loggers write them.

use super::*;
use crate::data::{Kind, Layers, Reader, Values, inputs_for, load_as};

/// Twelve rows of `a`, `b` and `label`, written by `line`.
fn written(header: &str, line: impl Fn(usize, &str, &str, &str) -> String) -> String {
    let row = |row: usize| {
        line(row, &noise(row, 0).to_string(), &noise(row, 1).to_string(), ["0", "1"][row % 2])
    };
    generated(header, 12, row)
}

#[test]
fn every_dialect_gives_the_clean_values() {
    let clean = written("a,b,label", |_, a, b, label| format!("{a},{b},{label}"));
    let texts = [
        written("a b label", |_, a, b, label| format!("  {a:>8} {b}\t {label} ")),
        written("Booting", |_, a, b, label| format!("a:{a},b:{b},label:{label}")),
        written("", |_, a, b, label| format!("a: {a} b: {b} label: {label}\r")),
        written("", |row, a, b, label| match row {
            5 => format!("b = {b} g\ta = {a} g\tlabel = {label}"),
            _ => format!("a = {a} g\tb = {b} g\tlabel = {label}"),
        }),
        written("14:10:04.980 -> a,b,label", |row, a, b, label| {
            format!("14:10:05.{row:02}0 -> {a},{b},{label}")
        }),
        written("14:10:04.980 -> Ready", |row, a, b, label| {
            format!("14:10:05.{row:02}0 -> a:{a}\tb:{b}\tlabel:{label}")
        }),
        written("\"a\",\"b\",\"label\"", |row, a, b, label| format!("\"{row}\",{a},{b},{label}")),
        clean.replacen(",1\n", ",1\nBLE connected\nSample rate = 104 Hz\n", 1),
        written("a,b,label", |_, a, b, label| format!("({a}, {b}, {label})")),
        written("a b label", |_, a, b, label| format!("{a} {b} {label}").replace('.', ",")),
        clean.replacen(",1\n", ",1\n--- capture 3 ---\n3 sensors found\n", 1),
        clean.clone() + "3.",
        clean.clone() + "0.5,-",
    ];
    let expected = all_rows(&table(&clean).unwrap().dataset);
    for text in texts {
        let data = table(&text).unwrap_or_else(|error| panic!("{text}\n{error}")).dataset;
        assert_eq!(data.interface.columns, ["a", "b"], "{text}");
        assert_eq!(all_rows(&data), expected, "{text}");
    }
}

#[test]
fn skipped_lines_are_counted_and_named() {
    let text = written("a,b,label", |row, a, b, _| format!("{a},{b},{}", ["high", "low"][row % 2]));
    let loaded = table(text.replacen("low\n", "low\nBLE connected\n", 1) + "0.5,0.5,hi").unwrap();
    assert_eq!(loaded.dataset.interface.labels, ["high", "low"]);
    assert_told(&loaded.account, "1 line skipped, as messages and not data");
    assert_told(&loaded.account, "table.csv row 4");
    assert_told(&loaded.account, "1 line skipped, as cut short");
}

/// A folder of recordings of `x`, in which reading `n` is at `time(n)`.
fn takes(header: &str, time: impl Fn(usize) -> String) -> Scratch {
    let folder = Scratch::new();
    for take in 0..6 {
        let row = |at: usize| format!("{}{}", time(at), (at as f32 / 3.0).sin() + take as f32);
        folder
            .write(&format!("{}/{take}.txt", ["up", "down"][take % 2]), generated(header, 60, row));
    }
    folder
}

#[test]
fn the_rate_comes_from_any_clock() {
    let rate = |header, time: fn(usize) -> String| loaded(takes(header, time).path()).schema.rate;
    assert_eq!(rate("time_ms,x", |at| format!("{},", 20 * at)), Some(50.0));
    assert_eq!(rate("timestamp,x", |at| format!("{},", 16 * at)), Some(62.5));
    assert_eq!(rate("t,x", |at| format!("{},", at as f32 / 50.0)), Some(50.0));
    assert_eq!(
        rate("time,x", |at| format!("{},", 1_700_000_000_000_000_000 + 20_000_000 * at)),
        Some(50.0)
    );
    assert_eq!(rate("", |at| format!("14:10:{:06.3} -> ", at as f32 / 50.0)), Some(50.0));
    assert_eq!(rate("when,x", |at| format!("2024-01-31T10:{at:02}:00,")), Some(0.0167));
    assert_eq!(rate("sample,x", |at| format!("{at},")), None);
}

#[test]
fn another_rate_is_resampled_and_named_with_both() {
    let folder = takes("time_ms,x", |at| format!("{},", 20 * at));
    let schema = Schema { window: Some(3), stride: Some(3), ..Schema::new(folder.path()) };
    let Dataset { interface, train, .. } = load(&schema, 1).unwrap().dataset;
    let read = |step: usize, count| {
        let text = generated("time_ms,x", count, |at| format!("{0},{0}", step * at));
        inputs_for(&folder.write("new.csv", text), &interface, train.shape)
    };
    for (step, count, rate) in [(10, 12, "(100 Hz)"), (50, 3, "(20 Hz)")] {
        let inputs = read(step, count).unwrap();
        let values =
            Vec::from_iter((0..inputs.values.len()).map(|at| inputs.values.get(at).round()));
        assert_eq!(values, [0.0, 20.0, 40.0, 60.0, 80.0, 100.0]);
        assert_told(&inputs.account, "resampled to the model's 50 Hz");
        assert_told(&inputs.account, rate);
    }
    assert_refused(read(10, 4), "its 100 Hz is resampled to 50 Hz");
}

#[test]
fn no_window_crosses_a_break() {
    let folder = takes("time_ms,x", |at| format!("{},", 20 * at));
    let schema = Schema { window: Some(8), stride: Some(1), ..Schema::new(folder.path()) };
    let Dataset { interface, train, .. } = load(&schema, 1).unwrap().dataset;
    let windows = |header, row: fn(usize) -> String| {
        let path = folder.write("new.csv", generated(header, 20, row));
        inputs_for(&path, &interface, train.shape).unwrap().origins.all.len()
    };
    assert_eq!(windows("x", |at| format!("{}{at}", if at == 10 { "\n" } else { "" })), 6);
    assert_eq!(windows("x", |at| format!("{}{at}\r", if at == 10 { "x\r\n" } else { "" })), 6);
    assert_eq!(windows("time_ms,x", |at| format!("{},1", 20 * at + 5000 * (at / 10))), 6);
    assert_eq!(windows("time_ms,x", |at| format!("{},1", 20 * (at % 10))), 6);
    // Empty rows are only spacing where the clock runs on, or where they follow every row.
    assert_eq!(
        windows("time_ms,x", |at| format!("{}{},1", if at == 10 { "\n" } else { "" }, 20 * at)),
        13
    );
    assert_eq!(windows("x", |at| format!("{at}\r\n")), 13);
}

#[test]
fn one_class_in_two_spellings_is_one_stretch_and_a_quantity_is_the_last_readings() {
    let folder = Scratch::new();
    let class = |row: usize| if row == 0 { "IDLE" } else { ["idle", "walk"][row / 8 % 2] };
    let path = folder.write(
        "log.csv",
        generated("x,label,speed", 160, |row| {
            format!("{},{},{}", noise(row, 0), class(row), row as f32 / 4.0)
        }),
    );
    let read = |label: &str, other: &str| {
        let (label, ignore) = (vec![label.into()], vec![other.into()]);
        let schema =
            Schema { label, ignore, window: Some(8), stride: Some(8), ..Schema::new(&path) };
        let data = load(&schema, 1).unwrap().dataset;
        load_for(&path, &data.interface, data.train.shape).unwrap().targets
    };
    assert_eq!(read("label", "speed"), Targets::Classes([0, 1].repeat(10)));
    assert_eq!(
        read("speed", "label"),
        Targets::Quantities((0..20).map(|at| 1.75 + 2.0 * at as f32).collect())
    );
}

#[test]
fn a_short_event_gets_a_whole_window_and_a_shorter_one_is_padded() {
    let folder = Scratch::new();
    for take in 0..10 {
        let reading = |at: usize| {
            (noise(at, take) * if (18..24).contains(&at) { 9.0 } else { 0.1 }).to_string()
        };
        folder.write(&format!("{}/{take}.csv", take % 2), generated("x", 40 + 2 * take, reading));
    }
    let Loaded { dataset, schema, .. } = loaded(folder.path());
    assert_eq!(
        (schema.kind, schema.window, schema.pad),
        (Some(Kind::Recording), Some(56), Some(true))
    );
    let path = folder.write("new.csv", generated("x", 52, |at| (at % 7 + 1).to_string()));
    let Values::Floats(window) =
        inputs_for(&path, &dataset.interface, dataset.train.shape).unwrap().values
    else {
        panic!()
    };
    assert_eq!(
        (&window[..4], &window[52..]),
        (&[1.0, 1.0, 1.0, 2.0][..], &[2.0, 3.0, 3.0, 3.0][..])
    );
}

#[test]
fn an_edge_impulse_export_keeps_its_splits_labels_and_rate() {
    let folder = Scratch::new();
    let names = [
        "training/wave.1a",
        "training/wave.2b",
        "training/x.3c",
        "testing/wave.4d",
        "testing/idle.5e",
        "testing/testing.6f",
    ];
    for (take, name) in names.into_iter().enumerate() {
        let values = Vec::from_iter((0..20).map(|at| [take as f32, noise(at, take)]));
        let sensors = ["accX", "accY"].map(|name| serde_json::json!({ "name": name }));
        let payload =
            serde_json::json!({ "interval_ms": 16, "sensors": sensors, "values": values });
        folder.write(
            &format!("{name}.json"),
            serde_json::json!({ "signature": "0", "payload": payload }).to_string(),
        );
    }
    let listed =
        r#"{"version":1,"files":[{"path":"x.3c.json","label":{"type":"label","label":"idle"}}]}"#;
    folder.write("training/info.labels", listed);
    let Loaded { dataset, account, .. } = loaded(folder.path());
    assert_eq!(dataset.interface.labels, ["idle", "wave"]);
    assert_eq!(dataset.interface.columns, ["accX", "accY"]);
    assert_eq!(dataset.interface.conventions.rate, Some(62.5));
    assert_told(&account, "testing.6f.json");
    let test = load_for(&folder.path(), &dataset.interface, dataset.test.shape).unwrap();
    assert_eq!((test.values, test.targets), (dataset.test.values, dataset.test.targets));
}

#[test]
fn a_recipe_of_0_1_0_whose_window_spanned_captures_still_loads() {
    let folder = Scratch::new();
    for class in 0..2 {
        let row =
            |at: usize| format!("{}{}", noise(at, class), if at % 20 == 19 { "\n" } else { "" });
        folder.write(&format!("{}.csv", ["jab", "lift"][class]), generated("x", 200, row));
    }
    let schema = Schema { window: Some(128), ..Schema::new(folder.path()) };
    assert_refused(load(&schema, 1), "the 128 of one window");
    let old = load_as(Reader::Recipe(Layers::Signal), &schema, 1).unwrap();
    assert_eq!(old.dataset.train.shape, Shape::signal(40, 1));
    assert_told(&old.account, "0.1.0 did otherwise");
}
