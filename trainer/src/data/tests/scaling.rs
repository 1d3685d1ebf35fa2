use motenet_core::meaning::Scaling;
use motenet_core::model::Shape;

use super::*;
use crate::data::range_warning;

/// Fits one column of 1,000 samples, of which the last ten are a rare class.
fn fitted(value: impl Fn(usize, f32) -> f32) -> Scaling {
    let mut random = fastrand::Rng::with_seed(1);
    let values: Vec<f32> = (0..1000).map(|row| value(row, 2.0 * random.f32() - 1.0)).collect();
    let classes: Vec<u32> = (0..1000).map(|row| u32::from(row >= 990)).collect();
    let train = Samples::new(Shape::vector(1), values, classes).unwrap();
    crate::data::scaling::for_inputs(&train, motenet_core::meaning::Source::Values)[0]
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
