use motenet_core::meaning::{Scaling, Task};

use super::*;
use crate::data::range_warning;

/// Fits one column of 1,000 samples, of which the last ten are a rare class.
fn fitted(value: impl Fn(usize, f32) -> f32) -> Scaling {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..1000).map(|row| value(row, 2.0 * random.f32() - 1.0)).collect();
    let classes: Vec<u32> = (0..1000).map(|row| u32::from(row >= 990)).collect();
    let train = Samples::new(Shape::vector(1), values, classes).unwrap();
    crate::data::scaling::for_inputs(&train, &Interface::new(Task::Classify))[0]
}

#[test]
fn a_glitch_does_not_flatten_a_column() {
    let clean = fitted(|_, noise| noise);
    assert!((clean.gain - 3f32.sqrt()).abs() < 0.1 && clean.offset.abs() < 0.1, "{clean:?}");
    for (glitched, glitch) in [(5, 32767.0), (995, 32767.0), (5, -32768.0)] {
        let scaling = fitted(|row, noise| if row == glitched { glitch } else { noise });
        assert!((scaling.gain / clean.gain - 1.0).abs() < 0.01, "{scaling:?}");
        assert!(scaling.apply(glitch).abs() < 2.5, "{scaling:?}");
    }
}

#[test]
fn a_rare_classs_peaks_are_kept_and_do_not_outgrow_other_columns() {
    let scaling = fitted(|row, noise| if row >= 990 { 200.0 + 50.0 * noise } else { noise });
    assert!(scaling.high > 240.0 && scaling.apply(f32::MAX) < 5.001, "{scaling:?}");
}

#[test]
fn a_column_that_seldom_moves_keeps_its_movements() {
    let scaling = fitted(|row, noise| match row {
        3 => 32767.0,
        _ if row % 100 == 0 => 4.0 + noise,
        _ => 0.0,
    });
    assert!((4.0..6.0).contains(&scaling.high), "{scaling:?}");
}

#[test]
fn a_constant_column_is_always_zero() {
    for constant in [0.0, 0.1, -3e38] {
        let scaling = fitted(|_, _| constant);
        assert_eq!([constant, 1e9, -1e9].map(|raw| scaling.apply(raw)), [0.0; 3]);
    }
}

#[test]
fn only_the_training_split_sets_the_scaling() {
    let values: Vec<f32> = (0..40).map(|row| row as f32 * 0.37).collect();
    let samples = Samples::new(Shape::vector(1), values.clone(), values).unwrap();
    let Dataset { train, interface, .. } = Dataset::split(samples, 1).unwrap();
    let mean = (0..train.len()).map(|at| train.values.get(at)).sum::<f32>() / train.len() as f32;
    assert!((interface.input_scaling[0].offset - mean).abs() < 1e-4);
    assert!((interface.output_scaling[0].offset - mean).abs() < 1e-4);
}

#[test]
fn values_in_other_units_earn_a_warning() {
    let digits = crate::data::mnist::test().select(0..100);
    let interface = Dataset::split(digits.clone(), 1).unwrap().interface;
    let scaled = |gain: f32| {
        let values = (0..digits.values.len()).map(|at| digits.values.get(at) * gain);
        range_warning(&Vec::from_iter(values).into(), &interface)
    };
    assert_eq!(scaled(1.0), None);
    assert!(scaled(1.0 / 255.0).unwrap().contains("from 0 to 1,"));
    assert!(scaled(256.0).is_some());
}

#[test]
fn a_far_input_with_a_far_answer_is_no_glitch_and_a_glitch_is_named() {
    let text = generated("wind,gust,rain", 400, |row| {
        let wind = if row % 80 == 7 { 40.0 + noise(row, 0) } else { 2.0 + noise(row, 0) };
        format!("{wind},{},{}", if row == 100 { 999.0 } else { noise(row, 1) }, wind * wind)
    });
    let Loaded { dataset, account, .. } = table(text).unwrap();
    let Interface { input_scaling, output_scaling, .. } = dataset.interface;
    assert!(input_scaling[0].high > 40.0 && output_scaling[0].high > 1600.0);
    assert!(input_scaling[1].high < 2.0);
    assert_told(&account, "1 of `gust` (first in");
    assert_told(&account, "table.csv row 102)");
}

#[test]
fn someone_who_keeps_still_is_not_taken_for_other_units() {
    let scaling = |offset| Scaling { low: -4000.0, high: 4000.0, offset, gain: 1e-3 };
    let input_scaling = [0.0, 0.0, 800.0, 0.0, 0.0, 0.0].map(scaling).to_vec();
    let interface = Interface { input_scaling, ..Interface::new(Task::Classify) };
    let warning = |reading: fn(usize, usize) -> f32| {
        let values = Vec::from_iter((0..6000).map(|at| reading(at / 6, at % 6)));
        range_warning(&values.into(), &interface)
    };
    assert_eq!(
        warning(|at, channel| noise(at, channel) + [30.0, 9.0, 1000.0, 0.0, 0.0, 0.0][channel]),
        None
    );
    assert!(
        warning(|at, channel| noise(at, channel) * if channel < 3 { 2.0 } else { 500.0 }).is_some()
    );
}

#[test]
fn a_mark_for_failed_readings_does_not_flatten_a_column() {
    let scaling = fitted(|row, noise| if row % 10 == 3 { -9999.0 } else { noise });
    assert!(scaling.low > -1.3, "{scaling:?}");
}
