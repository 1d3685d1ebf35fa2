//! `motenet predict`.

use image::imageops::{self, Triangle};
use image::{GrayImage, Luma};
use motenet::data::{self, Targets, npy};
use motenet_core::model::Element;
use serde_json::Value;

use crate::new::{ring, waves};
use crate::support::Folder;

fn trained(folder: &Folder, data: &str) {
    folder.run(&format!("new r.toml --data {data} --board stm32l011")).exits(0);
    folder.run("train r.toml --out . --steps 300").exits(0);
}

fn each<'a>(results: &'a Value, key: &str) -> Vec<&'a Value> {
    results["predictions"].as_array().unwrap().iter().map(|one| &one[key]).collect()
}

#[test]
fn rows_are_matched_by_column_name_and_taken_raw() {
    let folder = Folder::with("ring.csv", ring(200));
    trained(&folder, "ring.csv");
    folder.write("new.csv", "down;note;across\n0,0022;a;1000\n0;b;1001,1\n");
    let results = folder.json("predict model.mote new.csv --out p.npy");
    assert_eq!(each(&results, "label"), ["outer", "inner"]);
    assert_eq!(results["warnings"], serde_json::json!([]));
    let array = npy::read(&folder.path("p.npy")).unwrap();
    assert_eq!(array.dims, [2, 2]);
    let outer = results["predictions"][0]["probabilities"][1].as_f64().unwrap();
    assert_eq!(outer as f32, array.number(1) as f32);
    assert!(array.number(1) > 0.9 && (array.number(0) + array.number(1) - 1.0).abs() < 1e-6);

    folder.write("scaled.csv", "across,down\n0.5,0\n");
    let line = "predict model.mote scaled.csv";
    folder.run(line).exits(0).says("the values of `across` run from 0.5");
    folder.write("gap.csv", "across,down\n1000,0\n1000,nan\n");
    folder.run("predict model.mote gap.csv").exits(1).says("gap.csv: row 3, column 2 (`down`)");
    folder.run("predict model.mote new.csv --out new.csv").exits(2).says("it is an input");
}

#[test]
fn quantities_come_in_their_own_units() {
    let folder = Folder::new();
    let row = |at: usize| format!("{},{}\n", at as f32 / 10.0, 5000.5 + 3.0 * at as f32);
    folder.write("line.csv", format!("volts,rpm\n{}", String::from_iter((0..100).map(row))));
    trained(&folder, "line.csv");
    folder.write("one.csv", "volts\n5\n");
    let value = folder.json("predict model.mote one.csv")["predictions"][0]["values"][0].as_f64();
    assert!((value.unwrap() - 5150.5).abs() < 5.0, "{value:?}");
}

#[test]
fn a_recording_has_a_prediction_for_each_window() {
    let folder = Folder::new();
    waves(&folder, 2);
    trained(&folder, "waves --window 32");
    let results = folder.json("predict model.mote waves/fast/0.csv");
    assert_eq!(each(&results, "label"), ["fast"; (100 - 32) / 2 + 1]);
    folder.run("predict model.mote waves/slow/0.csv").says("0.csv, readings 3 to 34: slow");
}

#[test]
fn digits_are_read_redrawn_and_as_raw_tensors() {
    let folder = Folder::new();
    folder.run("train small --out . --steps 300").exits(0);
    let model = folder.model("model");
    let input = model.mote().plan().input.shape;
    let digits =
        data::load_for("mnist".as_ref(), &model.interface(), input).unwrap().samples.select(0..5);
    let Targets::Classes(classes) = &digits.targets else { panic!("MNIST has classes") };
    for index in 0..5 {
        let ink = |x, y| Luma([255 - digits.values.get(index * 784 + (28 * y + x) as usize) as u8]);
        let large = imageops::resize(&GrayImage::from_fn(28, 28, ink), 200, 200, Triangle);
        let mut page = GrayImage::from_pixel(640, 480, Luma([255]));
        imageops::replace(&mut page, &large, 400, 30);
        page.save(folder.path(format!("{index}.jpg"))).unwrap();
    }
    let results = folder.json("predict model.mote 0.jpg 1.jpg 2.jpg 3.jpg 4.jpg");
    let labels = Vec::from_iter(classes.iter().map(|class| Value::from(class.to_string())));
    assert_eq!(each(&results, "label"), Vec::from_iter(&labels));
    folder.run("predict model.mote 0.jpg --show").says("inverted to light on dark").says("@@");

    let tensors = motenet::predict::tensors(&model, &digits.values).unwrap();
    npy::write(&folder.path("in.npy"), &[5, 28, 28], Element::I8, &tensors).unwrap();
    let raw = folder.json("predict model.mote in.npy --raw --out out.npy");
    assert_eq!(each(&raw, "label"), each(&results, "label"));
    let outputs = npy::read(&folder.path("out.npy")).unwrap();
    assert_eq!(raw["predictions"][4]["output"][9].as_f64(), Some(outputs.number(49)));
    assert_eq!((outputs.dims, outputs.bytes), (vec![5, 10], model.run(&tensors).outputs));
}
