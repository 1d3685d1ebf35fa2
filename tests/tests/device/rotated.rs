//! Rotated MNIST, and the on-chip example's last layer learning it on the host.

use motenet::data::{Dataset, Samples, Targets};
use motenet::network::ModelFile;
use motenet::pipeline::fit;
use motenet::recipe::Recipe;
use motenet::train::Settings;
use motenet_core::Fixed;
use motenet_core::model::zoo;

#[path = "../../../firmware-sim/firmware/learning/last_layer.rs"]
pub mod last_layer;

use last_layer::{LastLayer, Seen, Small};

const SIDE: usize = 28;
/// How many samples the last layer learns from.
pub const LESSONS: usize = 2000;

/// A picture's class, then its pixels.
pub type Digit = [u8; SIDE * SIDE + 1];

/// The recipe `small`, trained on upright digits.
pub fn small(mnist: &Dataset, seed: u64) -> ModelFile {
    let settings = Settings { seed, ..Recipe::built_in("small").unwrap().train };
    fit(zoo::SMALL, mnist, &settings).unwrap().model
}

/// The first `count` digits, rotated anticlockwise about their centre, with bilinear sampling.
pub fn digits(samples: &Samples, count: usize, degrees: f32) -> Vec<Digit> {
    let Targets::Classes(classes) = &samples.targets else { panic!("digits have classes") };
    let ((sin, cos), centre) = (degrees.to_radians().sin_cos(), (SIDE - 1) as f32 / 2.0);
    let digit = |(index, &class): (usize, &u32)| {
        let mut upright = [0.0; SIDE * SIDE];
        samples.raw(index, &mut upright);
        let inside = |place: f32| (0.0..SIDE as f32).contains(&place);
        let pixel = |x: f32, y: f32| {
            if inside(x) && inside(y) { upright[y as usize * SIDE + x as usize] } else { 0.0 }
        };
        let mut digit = [class as u8; _];
        for (index, rotated) in digit[1..].iter_mut().enumerate() {
            let (x, y) = ((index % SIDE) as f32 - centre, (index / SIDE) as f32 - centre);
            let (x, y) = (cos * x - sin * y + centre, sin * x + cos * y + centre);
            let (left, top) = (x.floor(), y.floor());
            let row = |y| pixel(left, y) + (pixel(left + 1.0, y) - pixel(left, y)) * (x - left);
            *rotated = (row(top) + (row(top + 1.0) - row(top)) * (y - top)).round() as u8;
        }
        digit
    };
    classes.iter().enumerate().take(count).map(digit).collect()
}

fn seen(model: &ModelFile, digits: &[Digit]) -> impl Iterator<Item = (Seen, usize)> {
    let (model, mut arena) = (Small::load(model.bytes()).unwrap(), Small::ARENA);
    digits.iter().map(move |[class, pixels @ ..]| {
        let mut seen = Seen::NOTHING;
        model.on(&mut arena).fill(pixels).unwrap();
        seen.look(&model, &mut arena);
        (seen, usize::from(*class))
    })
}

/// The last layer after it has seen each digit once.
pub fn adapted(model: &ModelFile, digits: &[Digit], rate: f32) -> LastLayer {
    let mut layer = LastLayer::UNCHANGED;
    for (seen, class) in seen(model, digits) {
        layer.learn(&seen, class, rate).unwrap();
    }
    layer
}

/// How many digits the model gets right with this last layer.
pub fn correct(model: &ModelFile, layer: &mut LastLayer, digits: &[Digit]) -> usize {
    seen(model, digits).filter(|(seen, class)| layer.classify(seen) == *class).count()
}

/// Accuracy on upright digits, and on digits rotated by 30° before and after learning.
#[derive(Clone, Copy, Debug)]
pub struct Recovery {
    pub upright: f64,
    pub before: f64,
    pub after: f64,
}

impl Recovery {
    /// Scores a layer on all of `samples`.
    pub fn of(model: &ModelFile, layer: &mut LastLayer, samples: &Samples) -> Self {
        let accuracy = |layer: &mut LastLayer, degrees| {
            let digits = digits(samples, samples.len(), degrees);
            correct(model, layer, &digits) as f64 / digits.len() as f64
        };
        let mut unchanged = LastLayer::UNCHANGED;
        let (upright, before) = (accuracy(&mut unchanged, 0.0), accuracy(&mut unchanged, 30.0));
        Self { upright, before, after: accuracy(layer, 30.0) }
    }

    /// The share of the lost accuracy that learning won back.
    pub fn won_back(&self) -> f64 {
        (self.after - self.before) / (self.upright - self.before)
    }
}
