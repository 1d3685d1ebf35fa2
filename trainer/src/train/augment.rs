//! Data augmentation: random warps, tones and noise.

use motenet_core::model::Shape;
use motenet_core::train::Random;
use serde::{Deserialize, Serialize};

/// Points along each side of the grid whose random displacements bend a sample.
const KNOTS: usize = 5;
/// Points of a row whose coordinates are computed together.
const STRETCH: usize = 32;
/// Points that are interpolated together.
const BLOCK: usize = 256;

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
    /// Lightening or darkening of a picture's greys, which thickens or thins strokes. At 1, a grey of
    /// 50% becomes anything from 27% to 73%; black and white stay.
    pub tone: f32,
    /// The deviation of noise that is added to each scaled value.
    pub noise: f32,
    /// Whether half of the samples are mirrored left to right.
    pub flip: bool,
}

impl Augment {
    /// Whether it moves values, and so needs a copy to read from.
    pub(super) fn warps(&self) -> bool {
        Self { tone: 0.0, noise: 0.0, ..*self } != Self::default()
    }

    /// The floats of scratch that it needs: a sample, and a point for each position.
    pub(super) fn scratch(&self, shape: Shape) -> usize {
        if self.warps() { shape.values() + 2 * (shape.positions() + STRETCH) } else { 0 }
    }

    /// Resamples the sample at the start of `scratch`. Beyond its edges, a sample repeats them.
    #[inline(always)]
    pub(super) fn warp(&self, shape: Shape, rng: &mut Random, scratch: &mut [f32], to: &mut [f32]) {
        let (source, points) = scratch.split_at_mut(shape.values());
        let (xs, ys) = points.split_at_mut(points.len() / 2);
        self.place(shape, rng, [xs, ys]);
        resample(shape, source, [xs, ys], to);
    }

    /// Draws the point, as `[x, y]`, that each position is to be read from.
    #[inline(always)]
    fn place(&self, shape: Shape, random: &mut Random, points: [&mut [f32]; 2]) {
        let Shape { height, width, .. } = shape;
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
        let knots_per = last.map(|last| (KNOTS - 1) as f32 / last.max(1.0));
        let knot_rows = if height > 1 { KNOTS } else { 1 };

        for (axis, points) in points.into_iter().enumerate() {
            let (across, down) = (across[axis], down[axis]);
            let centred = (last[axis] - across * last[0] - down * last[1]) / 2.0;
            let corner = centred + within(self.shift);
            let mut bends = [[0.0; KNOTS]; KNOTS];
            bends.as_flattened_mut().iter_mut().for_each(|bend| *bend = within(self.elastic));
            // A row's last stretch spills into the next row, so it is written first.
            for first in (0..width).step_by(STRETCH).rev() {
                let mut lines = [[0.0; STRETCH]; KNOTS];
                for (line, bends) in lines.iter_mut().zip(&bends).take(knot_rows) {
                    *line = bent_line(first, corner, across, bends, knots_per[0]);
                }
                for row in 0..height {
                    let (above, part) = between(row as f32 * knots_per[1], (KNOTS - 1) as f32);
                    let [upper, lower] = [&lines[above as usize], &lines[above as usize + 1]];
                    let mut stretch = *upper;
                    for (point, &lower) in stretch.iter_mut().zip(lower) {
                        *point = mix(*point, lower, part) + down * row as f32;
                    }
                    points[row * width + first..][..STRETCH].copy_from_slice(&stretch);
                }
            }
        }
    }

    /// Multiplies the odds of each value between 0 and 1 by one random factor.
    pub(super) fn change_tone(&self, random: &mut Random, values: &mut [f32]) {
        if self.tone > 0.0 {
            let factor = random.uniform(-self.tone, self.tone).exp();
            for value in values {
                let grey = value.clamp(0.0, 1.0);
                *value = *value - grey + grey / (grey + (1.0 - grey) * factor);
            }
        }
    }

    pub(super) fn add_noise(&self, random: &mut Random, values: &mut [f32]) {
        if self.noise > 0.0 {
            values.iter_mut().for_each(|value| *value += self.noise * random.normal());
        }
    }
}

/// Bilinear interpolation at the points `xs`, `ys`. Fetching the four values around each has a
/// loop of its own, so that the compiler can use vectors for the rest.
#[inline(always)]
fn resample(shape: Shape, source: &[f32], [xs, ys]: [&mut [f32]; 2], warped: &mut [f32]) {
    let Shape { height, width, channels } = shape;
    // A side of one value has no neighbour to mix with.
    let right = if width > 1 { channels } else { 0 };
    let below = if height > 1 { width * channels } else { 0 };
    let (mut places, mut upper, mut lower) = ([0; BLOCK], [[0.0; 2]; BLOCK], [[0.0; 2]; BLOCK]);
    let blocks = xs.chunks_mut(BLOCK).zip(ys.chunks_mut(BLOCK));
    for ((xs, ys), warped) in blocks.zip(warped.chunks_mut(BLOCK * channels)) {
        let places = &mut places[..warped.len() / channels];
        for ((place, x), y) in places.iter_mut().zip(&mut *xs).zip(&mut *ys) {
            let (column, row);
            (column, *x) = between(*x, (width - 1) as f32);
            (row, *y) = between(*y, (height - 1) as f32);
            *place = (row * width as u32 + column) * channels as u32;
        }
        for channel in 0..channels {
            let corners = places.iter().zip(upper.iter_mut().zip(&mut lower));
            let (far, near) = (&source[channel + below..], &source[channel..source.len() - below]);
            if right == 1 {
                for (&at, (upper, lower)) in corners {
                    upper.copy_from_slice(&near[at as usize..at as usize + 2]);
                    lower.copy_from_slice(&far[at as usize..at as usize + 2]);
                }
            } else {
                for (&at, (upper, lower)) in corners {
                    *upper = [near[at as usize], near[at as usize + right]];
                    *lower = [far[at as usize], far[at as usize + right]];
                }
            }
            let mixed = (upper.iter().zip(&lower).zip(xs.iter().zip(&*ys)))
                .map(|((&[a, b], &[c, d]), (&x, &y))| mix(mix(a, b, x), mix(c, d, x), y));
            match channels {
                1 => warped.iter_mut().zip(mixed).for_each(|(to, value)| *to = value),
                _ => (warped.chunks_exact_mut(channels).zip(mixed))
                    .for_each(|(to, value)| to[channel] = value),
            }
        }
    }
}

/// A stretch of a straight line from column `first`, with bends at evenly spaced knots.
#[inline(always)]
fn bent_line(
    first: usize,
    start: f32,
    slope: f32,
    bends: &[f32; KNOTS],
    knots_per_column: f32,
) -> [f32; STRETCH] {
    let mut line = [0.0; STRETCH];
    for (index, point) in line.iter_mut().enumerate() {
        let column = first as f32 + index as i32 as f32;
        *point = start + slope * column;
        for (knot, bend) in bends.iter().enumerate() {
            *point += bend * larger(1.0 - (column * knots_per_column - knot as f32).abs(), 0.0);
        }
    }
    line
}

/// The place in `0..last` just before a point, and how far the point is on the way to the next.
#[inline(always)]
fn between(point: f32, last: f32) -> (u32, f32) {
    // Adding 2^23 leaves a whole number in the low bits. Unlike a cast, it has a vector form.
    const WHOLE: f32 = 8_388_608.0;
    let point = smaller(larger(point, 0.0), last);
    let place = smaller(point.floor(), larger(last - 1.0, 0.0));
    ((place + WHOLE).to_bits() - WHOLE.to_bits(), point - place)
}

/// Unlike `f32::max`, this is one instruction. It gives `limit` for a NaN.
#[inline(always)]
fn larger(value: f32, limit: f32) -> f32 {
    if value > limit { value } else { limit }
}

#[inline(always)]
fn smaller(value: f32, limit: f32) -> f32 {
    if value < limit { value } else { limit }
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
        let mut scratch = source.to_vec();
        scratch.resize(augment.scratch(shape), 0.0);
        augment.warp(shape, &mut Random::new(seed), &mut scratch, &mut warped);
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
    fn tone_moves_greys_both_ways_and_leaves_the_rest() {
        let toned = |seed| {
            let mut values = [0.0, 0.5, 1.0, -2.0, 3.0];
            Augment { tone: 1.0, ..Augment::default() }
                .change_tone(&mut Random::new(seed), &mut values);
            assert_eq!([values[0], values[2], values[3], values[4]], [0.0, 1.0, -2.0, 3.0]);
            values[1]
        };
        let greys: Vec<f32> = (0..200).map(toned).collect();
        assert!(greys.iter().all(|grey| (0.268..0.732).contains(grey)));
        assert!(greys.iter().any(|&grey| grey < 0.3) && greys.iter().any(|&grey| grey > 0.7));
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
