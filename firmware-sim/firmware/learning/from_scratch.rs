//! Two models that learn from nothing. This file is plain `no_std` code, the same on host and chip.

use motenet_core::model::zoo;
use motenet_core::train::{Adam, Init, LearnError, Learner, Random, Sgd};

motenet_core::model!(pub Line = zoo::LINEAR);
motenet_core::model! {
    /// Tells whether a point is inside a circle, which no straight line can.
    pub Circle: Shape::vector(2) => [dense(12), tanh(), dense(2)]
}

/// Fits `y = 0.1 x + 0.3` with the settings of the recipe `linear`.
pub fn fit_line() -> Result<Learner<Line, Sgd>, LearnError> {
    let mut learner = Learner::zeroed(Line, Sgd { rate: 0.5 });
    learner.initialise(Init::Uniform([-10.0, 1.0]), Init::Zeros, 1);
    for _ in 0..201 {
        // The same seed gives the same 100 points each time, so they need no memory.
        let mut random = Random::new(2);
        for _ in 0..100 {
            let x = random.uniform(0.0, 1.0);
            learner.study(&[x], &[0.1 * x + 0.3])?;
        }
        learner.update();
    }
    Ok(learner)
}

/// Learns the circle from 4,000 points, in batches of 8.
pub fn fit_circle() -> Result<Learner<Circle, Adam>, LearnError> {
    let (mut learner, mut random) = (Learner::new(Circle, Adam { rate: 0.02 }, 1), Random::new(2));
    for _ in 0..500 {
        for _ in 0..8 {
            let (point, class) = point(&mut random);
            learner.study(&point, class)?;
        }
        learner.update();
    }
    Ok(learner)
}

/// How many of 1,000 new points it places correctly.
pub fn score_circle(learner: &mut Learner<Circle, Adam>) -> usize {
    let mut random = Random::new(3);
    let points = core::iter::repeat_with(|| point(&mut random)).take(1000);
    points.filter(|(point, class)| learner.classify(point) == *class).count()
}

/// A point of a square, half of which the circle covers, and 1 if it is inside.
fn point(random: &mut Random) -> ([f32; 2], usize) {
    let [x, y] = [(); 2].map(|()| random.uniform(-1.25, 1.25));
    ([x, y], usize::from(x * x + y * y < 1.0))
}
