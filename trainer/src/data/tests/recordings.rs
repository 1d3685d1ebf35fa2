use std::collections::BTreeSet;

use motenet_core::meaning::Source;

use super::*;
use crate::data::inputs_for;

/// Channel `a` tells which recording a reading is from, and `b` when it was taken.
fn recording(number: usize, readings: usize) -> String {
    let row = |at| format!("{},{number},{at}.5\n", 20 * at);
    (0..readings).map(row).fold("time_ms,a,b\n".into(), |text, row| text + &row)
}

fn options(folder: &Scratch, window: usize, stride: usize) -> Schema {
    Schema { window: Some(window), stride: Some(stride), ..Schema::new(folder.path()) }
}

fn readings_of(samples: &Samples, channel: usize) -> BTreeSet<usize> {
    (channel..samples.values.len()).step_by(2).map(|at| samples.values.get(at) as usize).collect()
}

#[test]
fn no_recording_lands_in_two_splits() {
    let folder = Scratch::new();
    for number in 0..20 {
        folder
            .write(&format!("{}/{number}.CSV", ["run", "sit"][number % 2]), recording(number, 40));
    }
    folder.write("run/.DS_Store", [0]);
    folder.write("run/short.csv", recording(99, 9));
    let Loaded { dataset: data, account, .. } = load(&options(&folder, 10, 4), 1).unwrap();
    assert_eq!(data.train.shape, Shape::signal(10, 2));
    assert_eq!(data.interface.source, Source::Recording { stride: 4 });
    assert_eq!(data.interface.columns, ["a", "b"]);
    assert_told(&account, "1 recording left out, as shorter than a window of 10");
    let sources = [&data.train, &data.validation, &data.test].map(|split| readings_of(split, 0));
    assert_eq!(sources.each_ref().map(BTreeSet::len), [14, 2, 4]);
    assert_eq!(BTreeSet::from_iter(sources.iter().flatten()).len(), 20);
    assert_eq!(load_for(&folder.path(), &data.interface, data.train.shape).unwrap().len(), 20 * 8);
    assert_refused(load(&options(&folder, 41, 4), 1), "the 41 of one window");
}

#[test]
fn a_lone_recording_is_split_by_time_with_a_margin() {
    let folder = Scratch::new();
    folder.write("run/only.csv", recording(0, 1000));
    folder.write("sit/only.csv", recording(1, 1000));
    let data = load(&options(&folder, 20, 1), 1).unwrap().dataset;
    let spans = [&data.train, &data.validation, &data.test].map(|split| {
        let times = readings_of(split, 1);
        (*times.first().unwrap(), *times.last().unwrap())
    });
    assert_eq!(spans, [(0, 679), (690, 789), (800, 999)]);
}

#[test]
fn windows_start_a_stride_apart_with_channels_in_the_models_order() {
    let folder = Scratch::new();
    for number in 0..6 {
        folder.write(&format!("{}_{number}.csv", ["run", "sit"][number % 2]), recording(number, 9));
    }
    let data = load(&options(&folder, 2, 3), 1).unwrap().dataset;
    assert_eq!(data.interface.labels, ["run", "sit"]);
    let read = |text| inputs_for(&folder.write("new", text), &data.interface, data.train.shape);
    let windows = read("b,a\n1,-1\n2,-2\n3,-3\n4,-4\n5,-5\n6,-6\n7,-7\n").unwrap().values;
    assert_eq!(windows, vec![-1.0, 1.0, -2.0, 2.0, -4.0, 4.0, -5.0, 5.0f32].into());
    assert_refused(read("a,b\n1,2\n"), "it has 1 readings, and one window needs 2");
}

#[test]
fn no_window_of_a_labelled_log_spans_two_classes() {
    let folder = Scratch::new();
    let row = |at: usize| format!("{},{}.5,{}\n", at / 25, at, ["run", "sit"][at / 25 % 2]);
    folder.write("log.csv", format!("a,b,label\n{}", String::from_iter((0..250).map(row))));
    let data = load(&options(&folder, 10, 5), 1).unwrap().dataset;
    let windows = all_rows(&data);
    assert_eq!(windows.len(), 10 * 4);
    for (label, values) in windows {
        assert_eq!(values[0], values[18]);
        assert_eq!(label, ["run", "sit"][values[0] as usize % 2]);
    }
}

#[test]
fn a_clock_and_a_numbered_activity_are_no_channels() {
    let folder = Scratch::new();
    let rows = |class: usize| {
        let row = |at: usize| format!("{}.25,{},{},{class}\n", at, at % 3, at % 5);
        String::from_iter((0..20).map(row))
    };
    for number in 0..6 {
        let text = format!("Zeit,a,b,activity\n{}", rows(number % 2));
        folder.write(&format!("{}/{number}.csv", number % 2), text);
    }
    let data = load(&options(&folder, 2, 20), 1).unwrap().dataset;
    assert_eq!(data.interface.columns, ["a", "b"]);
    let unnamed = folder.write("new", rows(7).replace(",7\n", "\n"));
    let window = inputs_for(&unnamed, &data.interface, data.train.shape).unwrap().values;
    assert_eq!(window, vec![0.0, 0.0, 1.0, 1.0f32].into());
}
