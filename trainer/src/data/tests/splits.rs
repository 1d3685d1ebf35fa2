//! What stays together, and what is held out.

use std::collections::BTreeSet;

use super::*;
use crate::data::Split;

/// The distinct first values of each split's samples.
fn firsts(data: &Dataset) -> [BTreeSet<i32>; 3] {
    [&data.train, &data.validation, &data.test].map(|split| {
        (0..split.len())
            .map(|at| split.values.get(at * split.shape.values()).floor() as i32)
            .collect()
    })
}

#[track_caller]
fn assert_apart(data: &Dataset, counts: [usize; 3]) {
    let firsts = firsts(data);
    assert_eq!(firsts.each_ref().map(BTreeSet::len), counts);
    assert_eq!(BTreeSet::from_iter(firsts.iter().flatten()).len(), counts.iter().sum::<usize>());
}

#[test]
fn a_clock_holds_out_the_latest_rows_in_any_order() {
    for step in [1, 37, 99] {
        let text = generated("date,x,label", 100, |row| {
            let day = row * step % 100;
            format!("{:02}/{:02}/2024,{day}.5,{}", day % 25 + 1, day / 25 + 1, day % 2)
        });
        let loaded = table(text).unwrap();
        assert_eq!(loaded.schema.split, Some(Split::Time));
        assert_eq!(firsts(&loaded.dataset), [0..70, 70..80, 80..100].map(BTreeSet::from_iter));
    }
}

#[test]
fn classes_recorded_one_after_another_each_give_their_end() {
    let text = generated("timestamp,x,label", 100, |row| {
        format!("{},{row}.5,{}", 1_700_000_000 + 60 * row, row / 50)
    });
    let [_, _, test] = firsts(&table(text).unwrap().dataset);
    assert_eq!(test, BTreeSet::from_iter((40..50).chain(90..100)));
}

#[test]
fn rows_that_wander_are_in_time_order_without_a_clock() {
    let mut levels = [0.0; 3];
    let text = generated("a,b,c,label", 300, |row| {
        levels = std::array::from_fn(|at| levels[at] + noise(row, at));
        format!("{},{},{},{}", levels[0], levels[1], levels[2], row / 40 % 2)
    });
    assert_eq!(table(text).unwrap().schema.split, Some(Split::Time));
}

#[test]
fn copies_stay_together_unless_the_inputs_can_take_few_values() {
    let text = generated("a,b,label", 200, |row| {
        format!("{}.5,{},{}", row % 40, noise(row % 40, 0), row % 2)
    });
    let loaded = table(text).unwrap();
    assert_apart(&loaded.dataset, [28, 4, 8]);
    assert_told(&loaded.account, "160 samples with the same values as another");

    let xor = generated("a,b,label", 200, |row| {
        format!("{},{},{}", row % 2, row / 2 % 2, (row ^ (row / 2)) % 2)
    });
    assert_eq!(table(xor).unwrap().dataset.test.class_counts(2), [20, 20]);
}

#[test]
fn each_person_lies_in_one_split() {
    for (column, group) in [("subject", None), ("Patient ID", None), ("rig", Some("rig".into()))] {
        let text = generated(&format!("x,{column},label"), 200, |row| {
            format!("{}.{row:03},{},{}", row % 10, row % 10, row / 10 % 2)
        });
        let folder = Scratch::new();
        let data =
            load(&Schema { group, ..Schema::new(folder.write("t.csv", text)) }, 1).unwrap().dataset;
        assert_eq!(data.interface.columns, ["x"]);
        assert_apart(&data, [7, 1, 2]);
    }
}

#[test]
fn names_that_look_like_people_are_used_or_asked_about() {
    let read = |name: fn(&str, usize) -> String, names: Option<&str>| {
        let folder = Scratch::new();
        for take in 0..20 {
            let text = generated("time_ms,x", 24, |at| {
                format!("{},{}", 20 * at, (take / 2) as f32 + noise(at, take).abs() / 2.0)
            });
            folder.write(&name(["run", "sit_up"][take % 2], take / 2), text);
        }
        load(&Schema { names: names.map(String::from), ..Schema::new(folder.path()) }, 1).map(
            |loaded| {
                assert_eq!(loaded.dataset.interface.labels, ["run", "sit_up"]);
                assert_apart(&loaded.dataset, [7, 1, 2]);
            },
        )
    };
    read(|class, who| format!("{class}/person{who:02}_trial1.csv"), None).unwrap();
    read(|class, who| format!("subject_{who}/{class}/1.csv"), None).unwrap();
    read(|class, who| format!("{class}/S{who}/1.csv"), None).unwrap();
    read(|class, who| format!("user_{who}_{class}_1.csv"), None).unwrap();
    let by_name = |class: &str, who| format!("{class}/an{}_1.csv", char::from(b'a' + who as u8));
    assert_refused(read(by_name, None), "--names \"{group}_*\"");
    read(by_name, Some("{group}_*")).unwrap();
}

#[test]
fn many_words_that_each_have_one_answer_are_groups() {
    let text = generated("x,rig,label", 200, |row| {
        format!("{}.{row:03},rig {},{}", row % 20, row % 20, ["ok", "bad"][row % 2])
    });
    assert_apart(&table(text).unwrap().dataset, [14, 2, 4]);
}

#[test]
fn a_model_cuts_a_log_at_its_groups_as_training_did() {
    let folder = Scratch::new();
    let path = folder.write(
        "t.csv",
        generated("subject,x,label", 240, |row| {
            format!("{},{},{}", row / 12, noise(row, 0), row / 120)
        }),
    );
    let data = load(&Schema { window: Some(8), stride: Some(1), ..Schema::new(&path) }, 1)
        .unwrap()
        .dataset;
    assert_eq!(all_rows(&data).len(), 100);
    assert_eq!(load_for(&path, &data.interface, data.train.shape).unwrap().len(), 100);
}
