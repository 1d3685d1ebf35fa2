//! What a row of numbers is taken for.

use motenet_core::meaning::Source;
use motenet_core::model::Element;

use super::*;
use crate::data::{Layers, Reader, inputs_for, load_as, mnist, npy};

fn header(names: impl Iterator<Item = String>) -> String {
    names.fold("label".into(), |header, name| format!("{header},{name}"))
}

#[test]
fn numbers_are_pictures_only_if_names_a_shape_or_the_layers_say_so() {
    let digits =
        rows(&mnist::test().select(0..60), &Vec::from_iter((0..10).map(|n| n.to_string())));
    let row = |row: usize| {
        digits[row].1.iter().fold(digits[row].0.clone(), |line, pixel| format!("{line},{pixel}"))
    };
    let folder = Scratch::new();
    let named =
        Schema::new(folder.write(
            "named.csv",
            generated(&header((0..784).map(|at| format!("pixel{at}"))), 60, row),
        ));
    let bare = Schema::new(folder.write("bare.csv", generated("", 60, row)));
    let source =
        |reader, schema: &Schema| load_as(reader, schema, 1).unwrap().dataset.interface.source;
    assert_eq!(source(Reader::Asks, &named), Source::Handwriting);
    assert_eq!(source(Reader::Asks, &bare), Source::Values);
    assert_told(&load(&bare, 1).unwrap().account, "`--shape 28,28,1`");
    assert_eq!(source(Reader::Recipe(Layers::Grid), &bare), Source::Handwriting);
    assert_eq!(
        source(Reader::Asks, &Schema { shape: Some(vec![28, 28]), ..bare }),
        Source::Handwriting
    );
}

#[test]
fn numbered_columns_that_flow_are_a_signal_in_any_order() {
    let names = || (0..64).map(|at| format!("{}_{}", ["ax", "ay"][at / 32], at % 32));
    let value =
        |row: usize, at: usize| ((row + at % 32) as f32 / 4.0).sin() + 5.0 * (at / 32) as f32;
    let text = generated(&header(names()), 40, |row| {
        (0..64).fold(format!("{}", row % 2), |line, at| format!("{line},{}", value(row, at)))
    });
    let data = table(text).unwrap().dataset;
    assert_eq!(
        (data.train.shape, &data.interface.columns),
        (Shape::signal(32, 2), &vec!["ax".into(), "ay".into()])
    );
    let reversed = generated(&header(names().rev()), 1, |_| {
        (0..64).rev().fold("0".into(), |line, at| format!("{line},{at}"))
    });
    let inputs =
        inputs_for(&Scratch::new().write("new.csv", reversed), &data.interface, data.train.shape);
    assert_eq!(
        inputs.unwrap().values,
        Vec::from_iter((0..64u8).map(|at| at / 2 + at % 2 * 32)).into()
    );

    let text = generated(&header(names()), 40, |row| {
        (0..64).fold(format!("{}", row % 2), |line, at| format!("{line},{}", noise(row, at)))
    });
    assert_eq!(table(text).unwrap().dataset.train.shape, Shape::vector(64));
}

#[test]
fn an_arrays_axes_are_length_by_channels_or_a_question() {
    let folder = Scratch::new();
    npy::write(&folder.path().join("y.npy"), &[20], Element::U8, &[0, 1].repeat(10)).unwrap();
    let read = |[rows, columns]: [usize; 2], shape| {
        let values = Vec::from_iter((0..20 * rows * columns).map(|at| noise(at, 0)));
        npy::write(
            &folder.path().join("x.npy"),
            &[20, rows, columns],
            Element::F32,
            bytemuck::cast_slice(&values),
        )
        .unwrap();
        load(&Schema { shape, ..Schema::new(folder.path()) }, 1).map(|loaded| {
            assert_eq!(
                loaded.dataset.interface.input_scaling.len(),
                loaded.dataset.train.shape.channels
            );
            loaded.dataset.train.shape
        })
    };
    assert_eq!(read([64, 16], None).unwrap(), Shape::signal(64, 16));
    assert_eq!(read([3, 64], None).unwrap(), Shape::signal(64, 3));
    assert_refused(read([16, 64], None), "`--shape LENGTH,CHANNELS`");
    assert_eq!(read([16, 64], Some(vec![64, 16])).unwrap(), Shape::signal(64, 16));
}
