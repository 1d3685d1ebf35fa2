//! The typed learner, as firmware uses it.

use super::*;
use crate::model::zoo;

crate::model!(Line = zoo::LINEAR);
crate::model!(Head: Shape::vector(108) => [dense(10)]);
crate::model!(Everything: Shape::image(5, 4, 2) => [
    conv(3, 3).same(), batch_norm(), tanh(), depthwise(3).same(), add(3), max_pool(2),
    conv(4, 1), relu(), average_pool(2), sigmoid(), dense(3),
]);

#[test]
fn a_line_is_fitted_from_whole_batches() {
    let mut learner = Learner::new(Line, Sgd { rate: 0.5 }, 1);
    for _ in 0..201 {
        for x in (0..100).map(|index| index as f32 / 100.0) {
            learner.study(&[x], &[0.1 * x + 0.3]).unwrap();
        }
        learner.update();
    }
    let [slope, offset] = *learner.parameters();
    assert!((slope - 0.1).abs() < 1e-4 && (offset - 0.3).abs() < 1e-4, "{slope} {offset}");
    assert_eq!(learner.predict(&[2.0]), [2.0 * slope + offset]);
}

#[test]
fn each_parameter_moves_by_its_finite_difference() {
    let mut random = Random::new(5);
    let input = [(); 40].map(|()| random.normal());
    let mut learner = Learner::new(Everything, Sgd { rate: 1.0 }, 2);
    let start = *learner.parameters();
    learner.learn(&input, 1).unwrap();
    let end = *learner.parameters();
    assert!(start.iter().zip(end).filter(|&(&a, b)| (a - b).abs() > 0.005).count() > 50);
    for index in 0..start.len() {
        let mut loss_at = |distance| {
            *learner.parameters_mut() = start;
            learner.parameters_mut()[index] += distance;
            learner.study(&input, 1).unwrap()
        };
        let slope = (loss_at(1e-3) - loss_at(-1e-3)) / 2e-3;
        assert!((start[index] - end[index] - slope).abs() < 5e-4, "parameter {index}");
    }
}

#[test]
fn bad_samples_are_refused_and_change_nothing() {
    let new = || Learner::new(Line, Momentum { rate: 0.1, kept: 0.9 }, 1);
    let (mut troubled, mut clean) = (new(), new());
    assert_eq!(troubled.learn(&[f32::NAN], &[0.0]), Err(LearnError::BadInput));
    assert_eq!(troubled.learn(&[1.0], &[f32::INFINITY]), Err(LearnError::Diverged));
    assert_eq!(troubled.learn(&[1.0], 1), Err(LearnError::UnknownClass(1)));
    assert_eq!(troubled.learn(&[1.0], &[2.0]), clean.learn(&[1.0], &[2.0]));
    assert_eq!(troubled.parameters(), clean.parameters());
}

#[test]
fn parameters_lie_in_plain_order() {
    crate::model!(Pair: Shape::vector(2) => [dropout(0.5), dense(3)]);
    let mut learner = Learner::zeroed(Pair, Sgd { rate: 0.1 });
    let (weights, biases) = learner.layer_mut(2);
    weights.copy_from_slice(&[1.0, 2.0, 3.0, 10.0, 20.0, 30.0]);
    biases[0] = 100.0;
    assert_eq!(learner.predict(&[1.0, 2.0]), [121.0, 42.0, 63.0]);
    assert_eq!(learner.classify(&[-10.0, -4.0]), 0);
}

#[cfg(feature = "nalgebra")]
#[test]
fn nalgebras_vectors_serve_as_arrays_do() {
    use nalgebra::{Matrix2x3, Vector2, Vector3};

    crate::model!(Map: Shape::vector(3) => [dense(2)]);
    let (matrix, mut random) = (Matrix2x3::new(1.0, -2.0, 0.5, 0.0, 3.0, 1.0), Random::new(1));
    let mut learner = Learner::new(Map, Adam { rate: 0.02 }, 1);
    for _ in 0..2000 {
        let input = Vector3::from_fn(|_, _| random.normal());
        learner.learn(&input, &(matrix * input)).unwrap();
    }
    let input = Vector3::new(1.0, 1.0, 2.0);
    let error = Vector2::from(learner.predict(&input)) - matrix * input;
    assert!(error.dot(&error) < 1e-3, "{error:?}");
}

#[test]
fn memory_is_the_parameters_their_gradients_and_one_sample() {
    let floats = 2 * (108 * 10 + 10) + 108 + 2 * 10;
    assert!((4 * floats..4 * floats + 40).contains(&size_of::<Learner<Head, Sgd>>()));
}
