//! What paths say, and which files are read.

use super::*;
use crate::data::Kind;

fn recording(take: usize, readings: usize) -> String {
    generated("time_ms,x,y", readings, |at| {
        format!("{},{},{}", 20 * at, (at as f32 / 2.0).sin(), noise(at, take))
    })
}

fn with_files<'a>(names: impl IntoIterator<Item = &'a str>) -> Scratch {
    let folder = Scratch::new();
    names
        .into_iter()
        .enumerate()
        .for_each(|(take, name)| _ = folder.write(name, recording(take, 48)));
    folder
}

#[test]
fn classes_and_splits_are_found_in_any_usual_layout() {
    let layouts = [
        ("run/1.csv run/2.csv walk/1.txt walk/a/b/c/d/2.log", false),
        ("all/run_01.csv all/run_02.csv all/walk (1).csv all/walk (2).csv", false),
        ("run_2026-03-01_10-30.csv run_2026-03-02_10-30.csv walk.1.csv walk.2.csv", false),
        (
            "run-2026-03-01/a.csv run-2026-03-02/a.csv walk-2026-03-01/a.csv walk-2026-03-02/a.csv",
            false,
        ),
        (
            "training_set/run/1.csv training_set/walk/1.csv test_set/run/1.csv test_set/walk/1.csv",
            true,
        ),
        ("run_01/a.csv run_02/a.csv walk_01/a.csv walk_02/a.csv", false),
        ("run/train/1.csv walk/train/1.csv run/test/1.csv walk/test/1.csv", true),
        ("run_train.csv walk_train.csv run_test.csv walk_test.csv", true),
    ];
    for (names, has_splits) in layouts {
        let folder = with_files(
            names
                .split_inclusive(".csv")
                .flat_map(|name| name.split_inclusive(".txt"))
                .flat_map(|name| name.split_inclusive(".log"))
                .map(str::trim),
        );
        folder.write("out/r/model.mote", "");
        folder.write("README.txt", "Recorded in 2026, at 50 Hz.");
        let loaded = loaded(folder.path());
        assert_eq!(loaded.dataset.interface.labels, ["run", "walk"], "{names}");
        assert_eq!(loaded.origins[0].files.len(), 4, "{names}");
        assert_eq!(loaded.split.contains("its own"), has_splits, "{names}");
        assert_told(&loaded.account, "1 file passed over");
    }
}

#[test]
fn a_foreign_format_is_refused_by_name() {
    let folder = with_files(["run/1.csv", "run/2.csv", "walk/1.csv", "walk/2.csv"]);
    let sheet = folder.write("idle/1.xlsx", b"PK\x03\x04");
    for path in [sheet, folder.path()] {
        assert_refused(load(&Schema::new(path), 1), "1.xlsx: it is a spreadsheet (.xlsx)");
    }
}

#[test]
fn a_file_for_each_sensor_is_a_question_whose_answer_the_model_keeps() {
    let names = (0..8).map(|n| {
        format!("{}/take{}/{}.csv", n % 2, n / 4, ["Accelerometer", "Gyroscope"][n / 2 % 2])
    });
    let folder = with_files(Vec::from_iter(names).iter().map(String::as_str));
    assert_refused(load(&Schema::new(folder.path()), 1), "--names \"Accelerometer\"");
    let schema = Schema { names: Some("Gyroscope".into()), ..Schema::new(folder.path()) };
    let data = load(&schema, 1).unwrap().dataset;
    let again = crate::data::load_for(&folder.path(), &data.interface, data.train.shape).unwrap();
    assert!(again.origins.files.iter().all(|file| file.ends_with("Gyroscope.csv")));
    assert_eq!(again.origins.files.len(), 4);
}

#[test]
fn more_files_change_neither_the_window_nor_the_order_of_channels() {
    let folder = with_files(["run/1.csv", "run/2.csv", "walk/1.csv", "walk/2.csv"]);
    let pinned = loaded(folder.path()).schema;
    folder.write("run/aborted.csv", recording(9, 3));
    assert_eq!(loaded(folder.path()).schema, pinned);
    folder.write("run/0.csv", recording(9, 48).replace("x,y", "y,x"));
    assert_eq!(load(&pinned, 1).unwrap().dataset.interface.columns, ["x", "y"]);
}

#[test]
fn each_file_may_be_a_labelled_log() {
    let folder = Scratch::new();
    for (day, name) in ["monday", "tuesday", "friday"].into_iter().enumerate() {
        let row = |at: usize| format!("{},{},{}", 20 * at, noise(at, day), at / 40);
        folder.write(&format!("{name}.csv"), generated("time_ms,x,state", 120, row));
    }
    let loaded =
        load(&Schema { label: vec!["state".into()], ..Schema::new(folder.path()) }, 1).unwrap();
    assert_eq!(loaded.dataset.interface.labels, ["0", "1", "2"]);
    assert_eq!(loaded.dataset.interface.columns, ["x"]);
    assert_eq!(loaded.schema.kind, Some(Kind::Recording));
    assert!(loaded.split.starts_with("whole groups are held out, 1 of 3"));
}

#[test]
fn a_file_of_unrelated_rows_for_each_class_is_a_table() {
    let folder = Scratch::new();
    for (size, name) in ["nut", "bolt"].into_iter().enumerate() {
        let row = |at| format!("{},{}", 9.0 * size as f32 + noise(at, size), noise(at, 5 + size));
        folder.write(&format!("{name}.csv"), generated("length,mass", 60, row));
    }
    for window in [None, Some(1)] {
        let data = load(&Schema { window, ..Schema::new(folder.path()) }, 1).unwrap().dataset;
        assert_eq!((data.train.shape, all_rows(&data).len()), (Shape::vector(2), 120));
    }
}

#[test]
fn a_test_table_without_labels_is_passed_over_and_sways_no_guess() {
    let folder = Scratch::new();
    folder.write(
        "train.csv",
        generated("a,b,label", 40, |row| {
            format!("{},{},{}", noise(row, 0), noise(row, 1), row % 2)
        }),
    );
    folder.write(
        "test.csv",
        generated("b,a", 40, |row| format!("{},{}", noise(row, 2), noise(row, 3))),
    );
    let loaded = loaded(folder.path());
    assert_eq!(
        (loaded.schema.label, loaded.schema.columns),
        (vec!["label".into()], vec!["a".into(), "b".into()])
    );
    assert_told(&loaded.account, "test data with no labels");
}
