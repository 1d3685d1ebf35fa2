//! Random changes that make one sample stand for many.

use motenet_core::model::Shape;
use motenet_core::train::Random;
use serde::{Deserialize, Serialize};

/// Points along each side of the grid whose random displacements bend a sample.
const KNOTS: usize = 5;
/// Points of a row that are found together.
const STRETCH: usize = 32;

/// The largest changes to make to a sample, in either direction. Each is drawn anew every time.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Augment {
    /// Movement, in pixels or readings.
    pub shift: f32,
    /// Rotation of a picture, in degrees.
    pub rotate: f32,
    /// Stretching along each axis, as a fraction.
    pub scale: f32,
    /// Slant of a picture: sideways movement for each row.
    pub shear: f32,
    /// Smooth local bending, in pixels or readings.
    pub elastic: f32,
    /// The deviation of noise that is added to each scaled value.
    pub noise: f32,
    /// Whether half of the samples are mirrored left to right.
    pub flip: bool,
}

impl Augment {
    /// Whether it moves values, and so needs a copy to read from.
    pub(super) fn warps(&self) -> bool {
        Self { noise: 0.0, ..*self } != Self::default()
    }

    /// Resamples `source` into `warped`. Beyond its edges, a sample repeats them.
    #[inline(always)]
    pub(super) fn warp(
        &self,
        shape: Shape,
        random: &mut Random,
        source: &[f32],
        warped: &mut [f32],
    ) {
        let Shape { height, width, channels } = shape;
        let mirror = if self.flip && random.bits() & 1 == 1 { -1.0 } else { 1.0 };
        let mut within = |most: f32| random.uniform(-most, most);
        let picture = if height > 1 { 1.0 } else { 0.0 };
        let (sin, cos) = (picture * within(self.rotate)).to_radians().sin_cos();
        let (wide, tall) = (mirror * (1.0 + within(self.scale)), 1.0 + within(self.scale));
        let shear = within(self.shear);
        // How far the point that is read moves, as `[x, y]`, for each column and for each row.
        let across = [wide * cos, wide * sin];
        let down = [tall * (shear * cos - sin), tall * (shear * sin + cos)];
        let last = [(width - 1) as f32, (height - 1) as f32];
        let corner = [0, 1].map(|axis| {
            (last[axis] - across[axis] * last[0] - down[axis] * last[1]) / 2.0 + within(self.shift)
        });
        let bends: [[[f32; 2]; KNOTS]; KNOTS] = [(); KNOTS]
            .map(|()| [(); KNOTS].map(|()| [within(self.elastic), within(self.elastic)]));
        let knots_per = last.map(|last| (KNOTS - 1) as f32 / last.max(1.0));

        // A side of one value has no neighbour to mix with.
        let right = if width > 1 { channels } else { 0 };
        let below = if height > 1 { width * channels } else { 0 };

        for (row, line) in warped.chunks_exact_mut(width * channels).enumerate() {
            let (above, part) = between(row as f32 * knots_per[1], (KNOTS - 1) as f32);
            let knots: [[f32; KNOTS]; 2] = [0, 1].map(|axis| {
                std::array::from_fn(|knot| {
                    let [upper, lower] =
                        [0, 1].map(|next| bends[above as usize + next][knot][axis]);
                    corner[axis] + down[axis] * row as f32 + mix(upper, lower, part)
                })
            });
            for (stretch, line) in line.chunks_mut(STRETCH * channels).enumerate() {
                // Finding the points apart from reading them lets the compiler use vectors.
                let (mut places, mut parts) = ([[0; STRETCH]; 2], [[0.0; STRETCH]; 2]);
                for axis in 0..2 {
                    for index in 0..STRETCH {
                        let column = (stretch * STRETCH) as f32 + index as i32 as f32;
                        let mut point = across[axis] * column;
                        for (knot, value) in knots[axis].iter().enumerate() {
                            point += value
                                * (1.0 - (column * knots_per[0] - knot as f32).abs()).max(0.0);
                        }
                        (places[axis][index], parts[axis][index]) = between(point, last[axis]);
                    }
                }
                for channel in 0..channels {
                    for (index, value) in
                        (0..STRETCH).zip(line[channel..].iter_mut().step_by(channels))
                    {
                        let position =
                            places[1][index] as usize * width + places[0][index] as usize;
                        let at = position * channels + channel;
                        let along =
                            |at: usize| mix(source[at], source[at + right], parts[0][index]);
                        *value = mix(along(at), along(at + below), parts[1][index]);
                    }
                }
            }
        }
    }

    pub(super) fn add_noise(&self, random: &mut Random, values: &mut [f32]) {
        if self.noise > 0.0 {
            values.iter_mut().for_each(|value| *value += self.noise * random.normal());
        }
    }
}

/// The place in `0..last` just before a point, and how far the point is on the way to the next.
#[inline(always)]
fn between(point: f32, last: f32) -> (u32, f32) {
    // Adding 2^23 leaves a whole number in the low bits. Unlike a cast, it has a vector form.
    const WHOLE: f32 = 8_388_608.0;
    let point = point.max(0.0).min(last);
    let place = point.floor().min(last - 1.0).max(0.0);
    ((place + WHOLE).to_bits() - WHOLE.to_bits(), point - place)
}

#[inline(always)]
fn mix(first: f32, second: f32, part: f32) -> f32 {
    first + (second - first) * part
}

#[cfg(test)]
mod tests {
    use super::*;

    fn warped(augment: Augment, shape: Shape, seed: u32, source: &[f32]) -> Vec<f32> {
        let mut warped = vec![0.0; source.len()];
        augment.warp(shape, &mut Random::new(seed), source, &mut warped);
        warped
    }

    #[test]
    fn a_flip_mirrors_some_samples_and_leaves_the_rest() {
        let source = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];
        let flip = Augment { flip: true, ..Augment::default() };
        let mut seen: Vec<_> =
            (0..20).map(|seed| warped(flip, Shape::image(2, 3, 1), seed, &source)).collect();
        seen.sort_by(|a, b| a[0].total_cmp(&b[0]));
        seen.dedup();
        assert_eq!(seen, [source, [3.0, 2.0, 1.0, 6.0, 5.0, 4.0]]);
    }

    #[test]
    fn a_signal_moves_no_further_than_asked_and_keeps_its_channels_apart() {
        let ramp: Vec<f32> = (0..40).flat_map(|time| [time as f32, -7.0]).collect();
        let augment = Augment { shift: 3.0, elastic: 1.0, rotate: 90.0, ..Augment::default() };
        let mut furthest = 0f32;
        for seed in 0..50 {
            let moved = warped(augment, Shape::signal(40, 2), seed, &ramp);
            assert!(moved.iter().skip(1).step_by(2).all(|&value| value == -7.0));
            furthest = moved.iter().zip(&ramp).fold(furthest, |far, (a, b)| far.max((a - b).abs()));
        }
        assert!((3.0..=4.0).contains(&furthest), "{furthest}");
    }

    #[test]
    fn a_picture_turns_about_its_centre() {
        let distance = |at: usize| ((at / 21) as f32 - 10.0).hypot((at % 21) as f32 - 10.0);
        let rings: Vec<f32> = (0..21 * 21).map(distance).collect();
        let turn = Augment { rotate: 180.0, ..Augment::default() };
        let turned = warped(turn, Shape::image(21, 21, 1), 3, &rings);
        assert_ne!(turned, rings);
        assert!(turned.iter().zip(&rings).all(|(a, b)| *b > 9.0 || (a - b).abs() < 0.15));
    }
}
