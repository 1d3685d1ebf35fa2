//! Seeded randomness that is the same on every machine, and weight initialisation.

use serde::{Deserialize, Serialize};

use super::node::Node;

/// Mixes the bits of a counter, so that its neighbours give unrelated results. The constants are
/// those of MurmurHash3's finaliser.
#[inline(always)]
pub(super) const fn scramble(mut bits: u32) -> u32 {
    bits = (bits ^ bits >> 16).wrapping_mul(0x85eb_ca6b);
    bits = (bits ^ bits >> 13).wrapping_mul(0xc2b2_ae35);
    bits ^ bits >> 16
}

/// A stream of random numbers.
#[derive(Clone, Debug)]
pub struct Random(u32);

impl Random {
    /// The stream that a seed names.
    pub const fn new(seed: u32) -> Self {
        Self(scramble(seed))
    }

    /// Any 32 bits.
    pub const fn bits(&mut self) -> u32 {
        self.0 = self.0.wrapping_add(0x9e37_79b9);
        scramble(self.0)
    }

    /// A number in `low..high`.
    pub fn uniform(&mut self, low: f32, high: f32) -> f32 {
        low + (high - low) * ((self.bits() >> 8) as f32 / (1 << 24) as f32)
    }

    /// A number from the standard normal distribution, by the polar method.
    pub fn normal(&mut self) -> f32 {
        loop {
            let (x, y) = (self.uniform(-1.0, 1.0), self.uniform(-1.0, 1.0));
            let square = x * x + y * y;
            if square > 0.0 && square < 1.0 {
                return x * libm::sqrtf(-2.0 * libm::logf(square) / square);
            }
        }
    }
}

/// What weights or biases start from.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Init {
    /// Normal, with a variance of 2 over the inputs of one output.
    He,
    /// Zero.
    Zeros,
    /// This value.
    Constant(f32),
    /// Normal, with this deviation.
    Normal(f32),
    /// Normal with this deviation, drawn again beyond two deviations.
    Truncated(f32),
    /// Evenly from the first value to the second.
    Uniform([f32; 2]),
}

impl Init {
    fn draw(self, inputs: usize, random: &mut Random) -> f32 {
        match self {
            Self::He => libm::sqrtf(2.0 / inputs as f32) * random.normal(),
            Self::Zeros => 0.0,
            Self::Constant(value) => value,
            Self::Normal(deviation) => deviation * random.normal(),
            Self::Truncated(deviation) => loop {
                let value = random.normal();
                if value.abs() <= 2.0 {
                    break deviation * value;
                }
            },
            Self::Uniform([low, high]) => random.uniform(low, high),
        }
    }
}

impl Node {
    /// Draws its weights and biases, which do not depend on the padding. A batch norm always starts
    /// with a gain of 1 and no bias.
    pub fn initialise(
        &self,
        weights: Init,
        biases: Init,
        random: &mut Random,
        parameters: &mut [f32],
    ) {
        let (weights, biases) =
            if self.is_norm() { (Init::Constant(1.0), Init::Zeros) } else { (weights, biases) };
        let inputs = self.fan_in();
        let places = self.weight_places().map(|place| (place, weights));
        for (place, init) in places.chain(self.bias_row().map(|place| (place, biases))) {
            parameters[place] = init.draw(inputs, random);
        }
    }
}
