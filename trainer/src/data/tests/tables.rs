use motenet_core::meaning::Task;

use super::*;
use crate::data::{Missing, Values, inputs_for};

const CLEAN: &str = "width,mass,kind\n-5.5,1234.5,fox\n0.25,2000,fox\n1,30,bear\n7,0.125,bear\n";

#[test]
fn codes_keep_their_zeros_and_na_may_be_one() {
    let labels = |codes: [&str; 3]| {
        let text =
            generated("x,region", 30, |row| format!("{}.5,{}", row * 7 % 11, codes[row % 3]));
        table(text).map(|loaded| loaded.dataset.interface.labels)
    };
    assert_eq!(labels(["01", "001", "0001"]).unwrap(), ["0001", "001", "01"]);
    assert_eq!(labels(["1", "1.0", "2"]).unwrap(), ["1", "2"]);
    assert_eq!(labels(["NA", "EU", "AS"]).unwrap(), ["AS", "EU", "NA"]);
    assert_eq!(labels(["NA", "cat", "dog"]).unwrap(), ["cat", "dog"]);
}

#[test]
fn a_logs_clock_is_left_out_and_its_label_is_found_by_its_last_word() {
    let row = |row: usize| format!("{},{},{}.5", row * 20 + row % 7 * 2, row / 100, row * 7 % 11);
    let folder = Scratch::new();
    let path = folder.write("log.csv", generated("tick,gesture_label,x", 200, row));
    let loaded = load(&Schema { window: Some(8), ..Schema::new(path) }, 1).unwrap();
    assert_eq!(loaded.schema.label, ["gesture_label"]);
    assert_eq!(loaded.dataset.interface.columns, ["x"]);
}

#[test]
fn a_table_as_people_save_it_gives_the_clean_values() {
    let utf16 = format!("\u{feff}{}", CLEAN.replace(',', "\t"));
    let utf16: Vec<u8> = utf16.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        CLEAN.into(),
        format!("\u{feff}{}", CLEAN.replace('\n', "\r\n")),
        CLEAN.replace('\n', "\r"),
        CLEAN.trim_end().into(),
        CLEAN.replace(',', ";").replace('.', ",").replace("1234", "1.234").replace("2000", "2.000"),
        CLEAN.replace("1234.5", "\"1,234.5\"").replace("2000", "\"2,000\""),
        CLEAN.replace(',', " , ").replace("fox", "\"fox\""),
        CLEAN.replace('\n', ",\n,,,\n  \n"),
        format!("Animals, measured\n\nYear:,2024,\n{CLEAN}"),
        format!("sep=,\nSize,,Species\n{CLEAN}Total,3264.625,\n"),
        format!("# {CLEAN}# the end\n"),
        CLEAN.replace("kind\n", "kind\ncm,kg,\n"),
        CLEAN.replace("1,30", "width,mass,kind\n1,30"),
    ];
    let expected = [
        ("fox", [-5.5, 1234.5]),
        ("fox", [0.25, 2e3]),
        ("bear", [1.0, 30.0]),
        ("bear", [7.0, 0.125]),
    ];
    let expected = expected.map(|(label, values)| (label.to_owned(), values.to_vec()));
    let packed = [gzip(&CLEAN.as_bytes()[..30]), gzip(&CLEAN.as_bytes()[30..])].concat();
    for text in texts.map(String::into_bytes).into_iter().chain([utf16, packed]) {
        let shown = String::from_utf8_lossy(&text).into_owned();
        let data = table(text).unwrap_or_else(|error| panic!("{shown}\n{error}")).dataset;
        assert_eq!(all_rows(&data), expected, "{shown}");
        assert_eq!(data.interface.columns, ["width", "mass"], "{shown}");
    }
}

#[test]
fn a_bad_cell_is_named_by_row_and_column() {
    let table = |text: &dyn AsRef<[u8]>| {
        let folder = Scratch::new();
        load(
            &Schema {
                missing: Some(Missing::Refuse),
                ..Schema::new(folder.write("table.csv", text))
            },
            1,
        )
    };
    for bad in ["", "NaN", "inf", "n/a", "#DIV/0!", "about 3", "1e99"] {
        assert_refused(table(&CLEAN.replace("1234.5", bad)), "table.csv: row 2, column 2 (`mass`)");
        let spaced = CLEAN.replace("30", bad).replace('\n', "\r\n\r\n");
        assert_refused(table(&spaced), "row 7, column 2 (`mass`)");
    }
    assert_refused(table(&CLEAN.replace("1,30,bear", "1,30,")), "row 4, column 3 (`kind`)");
    assert_refused(table(&CLEAN.replace("0.25", "0,25")), "row 3: it has 4 cells");
    assert_refused(table(&CLEAN.replace("0.25,", "")), "row 3: it has 2 cells");
    assert_refused(table(&"a\tb\n1,234\tx\n2,345\ty\n"), "decimals or thousands");
    let latin_1 = b"a,b\n1,caf\xE9\n2,th\xE9\n";
    assert_refused(table(&latin_1), "row 2, column 2 (`b`): its text is not UTF-8");
    assert_refused(
        table(&"a,b,label\n5 kg,1,x\n6 kg,2,y\n7 g,3,y\n"),
        "`7 g` is not a finite number",
    );
    assert_refused(table(&"a,b\n1,3\n5,4\n2,x\n9,3\n"), "row 4, column 2 (`b`): `x` is not");
    assert_refused(table(&"a,b\n"), "no rows of numbers");
    assert_refused(table(&""), "it is empty");
}

#[test]
fn rows_keep_their_values_and_numbers_across_blocks() {
    let count = 50_000;
    let value = |row: usize| if row < 45_000 { (row * 7 % 256) as f32 } else { row as f32 + 0.5 };
    let text = generated("note,value,label", count, |row| {
        format!("\"a note that takes\ntwo lines, {row} of them\",{},{}", value(row), row % 3)
    });
    let folder = Scratch::new();
    let path = folder.write("long.csv", &text);
    let data = loaded(path.clone()).dataset;
    let all = load_for(&path, &data.interface, data.train.shape).unwrap();
    assert!(all.values == Values::Floats((0..count).map(value).collect()));
    assert!(all.targets == Targets::Classes((0..count as u32).map(|row| row % 3).collect()));
    assert_refused(table(text + "x,oops,1\n"), &format!("row {}, column 2", 2 * count + 2));
}

#[test]
fn ids_timestamps_and_text_are_left_out_and_named() {
    let text = generated(",UserId,when,time_ms,reaction_time,note,label", 30, |row| {
        let (user, delay) = (row * 37 % 11, row * 13 % 7);
        let when = format!("2024-01-{:02} 10:00", row + 1);
        format!("{row},{user},{when},{},{delay}.5,n{row},{}", row * row, row % 2)
    });
    let found = table(&text).unwrap();
    assert_eq!(found.dataset.interface.columns, ["reaction_time"]);
    assert_eq!(found.schema.ignore, ["column 1", "UserId", "when", "time_ms", "note"]);

    let folder = Scratch::new();
    let (keep, ignore) = (vec!["time_ms".into()], vec!["Reaction_Time".into()]);
    let options = Schema { keep, ignore, ..Schema::new(folder.write("t.csv", text)) };
    assert_eq!(load(&options, 1).unwrap().dataset.interface.columns, ["time_ms"]);
    let misspelt = Schema { label: vec!["lable".into()], ..options };
    assert_refused(load(&misspelt, 1), "did you mean `label`?");
}

#[test]
fn the_label_is_found_in_any_column() {
    let label = |header, row: fn(usize) -> String| {
        table(generated(header, 30, row)).unwrap().schema.label.concat()
    };
    assert_eq!(label("a,pose,b", |n| format!("{}.5,p{},{}", n % 7, n % 3, n % 5)), "pose");
    assert_eq!(label("a,Class,b", |n| format!("{}.5,{},{}", n % 7, n % 3, n % 5)), "Class");
    assert_eq!(label("x,y,z,q", |n| format!("{}.5,{},{},{}", n % 7, n % 3, n % 5, n % 2)), "q");
    assert_eq!(label("0,1,2,3", |n| format!("{}.5,{},{},{}", n % 7, n % 3, n % 5, n % 2)), "3");
    assert_eq!(label("x,y", |n| format!("{n},{}", 3 * n + 5)), "y");
    assert_eq!(label("a,b,pose_id", |n| format!("{}.5,{},{}", n % 7, n % 5, n % 3)), "pose_id");
    assert_eq!(label("", |n| format!("{},{}.5,{}.25", n % 3, n % 7, n % 5)), "column 1");
}

#[test]
fn spellings_of_one_class_are_merged_and_letters_are_not() {
    let names = ["café", "café", "CAFÉ", "cafe\u{301}", "café.", "A", "a"];
    let text = generated("x,kind,site", 70, |row| format!("{row}.5,{},lab", names[row % 7]));
    assert_eq!(table(text).unwrap().dataset.interface.labels, ["A", "a", "café"]);
}

#[test]
fn whole_numbers_are_classes_only_if_they_look_like_them() {
    let task = |count, answer: fn(usize) -> usize| {
        let text = generated("x,answer", count, |row| format!("{}.5,{}", row % 17, answer(row)));
        let interface = table(text).unwrap().dataset.interface;
        (interface.task, interface.labels.len())
    };
    assert_eq!(task(60, |row| 10 * (row % 3)), (Task::Classify, 3));
    assert_eq!(task(1800, |row| row / 6), (Task::Classify, 300));
    assert_eq!(task(400, |row| 25 + row * row % 321), (Task::Regress, 1));
    assert_eq!(task(4000, |row| 18 + row % 60), (Task::Regress, 1));
}

#[test]
fn splits_are_seeded_stratified_and_apart() {
    let class = |row| ["common", "rare", "lone"][usize::from(row >= 180) + usize::from(row == 200)];
    let folder = Scratch::new();
    let path = folder.write("t.csv", generated("x,label", 201, |n| format!("{n}.5,{}", class(n))));
    let [first, again, other] = [1, 1, 2].map(|seed| load(&Schema::new(&path), seed).unwrap());
    let Dataset { train, validation, test, .. } = &first.dataset;
    let counts = [train, validation, test].map(|split| split.class_counts(3));
    assert_eq!(counts, [[126, 1, 14], [18, 0, 2], [36, 0, 4]]);
    assert_eq!(all_rows(&first.dataset).len(), 201);
    assert_eq!(test.values, again.dataset.test.values);
    assert_ne!(test.values, other.dataset.test.values);
    assert_told(&first.account, "`lone` (0), `rare` (4)");
}

#[test]
fn a_model_finds_its_columns_and_classes_by_name() {
    let interface = table(CLEAN).unwrap().dataset.interface;
    let (folder, shape) = (Scratch::new(), Shape::vector(2));
    let read = |text: &str| load_for(&folder.write("new.csv", text), &interface, shape);
    let samples = read("Kind,extra,MASS,width\nfox,9,20,1\nfox,8,40,3\n").unwrap();
    assert_eq!(samples.values, Values::Bytes(vec![1, 20, 3, 40]));
    assert_eq!(samples.targets, Targets::Classes(vec![1, 1]));
    assert_refused(read("width,kind\n1,fox\n"), "no column `mass`");
    assert_refused(read("width,mass,kind\n1,2,wolf\n"), "no class `wolf`");
    assert_refused(read("width,mass\n1,2\n"), "it has no column `kind`");
    for unlabelled in ["mass,width\n2,1\n", "1,2\n", "1;2;fox"] {
        let inputs = inputs_for(&folder.write("new.csv", unlabelled), &interface, shape).unwrap();
        assert_eq!(inputs.values, Values::Bytes(vec![1, 2]), "{unlabelled}");
    }
}

#[test]
fn a_gzip_bomb_is_refused() {
    assert_refused(table(gzip(&[b'\n'; 1 << 20]).repeat(4000)), "it is empty");
    let rows = gzip(&format!("1,{}\n", "a".repeat(1 << 12)).repeat(256).into_bytes());
    assert_refused(table(rows.repeat(4000)), "unpacks to over 100 times its size");
    assert_refused(table(gzip(&[b'1'; 1 << 20]).repeat(4000)), "a row is over 8 MiB");
}

#[test]
fn a_mangled_table_gives_finite_values_or_an_error() {
    const PIECES: [&str; 16] = [
        ",", ";", "\t", "\n", "\r", "\"", "#", "1", ".", "-", "3e38", "label", "Total", "é", " ",
        "",
    ];
    let (folder, mut random) = (Scratch::new(), fastrand::Rng::with_seed(1));
    let interface = table(CLEAN).unwrap().dataset.interface;
    for round in 0..4000 {
        let mut text = CLEAN.as_bytes().to_vec();
        for _ in 0..random.usize(1..12) {
            let start = random.usize(..=text.len());
            let end = (start + random.usize(..=3).pow(3)).min(text.len());
            text.splice(start..end, PIECES[random.usize(..PIECES.len())].bytes());
        }
        let path = folder.write("t.csv", &text);
        let _ = load_for(&path, &interface, Shape::vector(2));
        let options = Schema { window: (round % 4 == 0).then_some(1), ..Schema::new(path) };
        let Ok(Loaded { dataset: Dataset { test, interface, .. }, .. }) = load(&options, 1) else {
            continue;
        };
        let mut input = vec![0.0; test.shape.values()];
        test.scaled(0, &interface, &mut input);
        assert!(input.iter().all(|value| value.abs() < 5.01), "{}", text.escape_ascii());
    }
}

#[test]
fn a_model_is_never_scored_against_a_column_that_only_looks_like_its_answers() {
    let folder = Scratch::new();
    let read = |trained: &str, text: &str| {
        let interface = table(trained).unwrap().dataset.interface;
        load_for(&folder.write("new.csv", text), &interface, Shape::vector(1))
    };
    let classes = "x,fault\n1,0\n2,0\n3,1\n4,1\n";
    for text in ["fault,x,unit_id\n0,1,1\n1,2,0\n1,3,0\n", "label,x,alarm\n0,1,1\n1,2,0\n1,3,0\n"] {
        assert_eq!(read(classes, text).unwrap().targets, Targets::Classes(vec![0, 1, 1]));
    }
    assert_refused(read(classes, "x,alarm\n1,1\n2,0\n"), "it has no column `fault`");
    let both = read(classes, "alarm,x,Fault\n0,1,1\n1,2,0\n").unwrap();
    assert_eq!(both.targets, Targets::Classes(vec![1, 0]));
    let mut unnamed = table(classes).unwrap().dataset.interface;
    unnamed.label_column = None;
    let scored = load_for(&folder.path().join("new.csv"), &unnamed, Shape::vector(1));
    assert_refused(scored, "classes: alarm, Fault");
    assert_refused(read(classes, "label,x,alarm\n0,1,1\n1,2,0\n7,3,0\n"), "no class `7`");
    let quantities = generated("x,price", 20, |row| format!("{row}.25,{row}.5"));
    assert_refused(read(&quantities, "x,age\n1,30\n2,40\n"), "no column `price`");
}

#[test]
fn serial_numbers_and_times_are_left_out_of_a_shuffled_table() {
    let text = generated("sample_no,created_at,row,x,label", 30, |row| {
        let serial = row * 7 % 31 * 3;
        format!("{serial},{},{},{serial},{}", 1_700_000_000 + serial, row % 4, row % 2)
    });
    assert_eq!(table(text).unwrap().schema.ignore, ["sample_no", "created_at"]);
}

#[test]
fn a_label_column_may_number_its_many_classes_from_anywhere() {
    let text = generated("x,Label", 1800, |row| format!("{}.5,{}", row % 17, 100 + row / 6 * 3));
    assert_eq!(table(text).unwrap().dataset.interface.labels.len(), 300);
}
