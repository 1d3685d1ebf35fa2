//! The scale of an output channel's weights, for training and for quantising.
//!
//! Both follow one rule: the scale is at most [`unclipped`], so the largest weight lands on the top
//! level. Weights that [`fake_quantise`] has rounded are therefore exact at the first scale that
//! [`best`] tries. The two differ only in how far they clip: training has time for an estimate, and
//! the quantiser for a search.

use motenet_core::model::Format;

/// What a channel with no weights and no bias gets. Its multiplier rounds to 0.
pub const SMALLEST: f32 = 1e-20;

#[inline(always)]
fn unclipped(largest: f32, limit: i8) -> f32 {
    largest / f32::from(limit)
}

/// Rounds each column of `weights` to multiples of its scale. A row is as long as `scratch`, and
/// `rows` counts those that are not padding.
#[inline(always)]
pub fn fake_quantise(format: Format, weights: &mut [f32], rows: usize, scratch: &mut [[f32; 2]]) {
    let Some(limit) = format.limit() else { return };
    // The scale, in deviations, with the least squared error on normally distributed weights.
    let ideal = match format {
        Format::Ternary => 1.22,
        Format::Int4 => 0.35,
        Format::Int8 | Format::F32 => f32::MAX,
    };
    scratch.fill([0.0; 2]);
    for row in weights.chunks_exact(scratch.len()) {
        for ([largest, squares], weight) in scratch.iter_mut().zip(row) {
            (*largest, *squares) = (largest.max(weight.abs()), *squares + weight * weight);
        }
    }
    for column in scratch.iter_mut() {
        let [largest, squares] = *column;
        let deviation = (squares / rows as f32).sqrt();
        let scale = unclipped(largest, limit).min(ideal * deviation).max(1e-30);
        *column = [scale, 1.0 / scale];
    }
    let limit = f32::from(limit);
    for row in weights.chunks_exact_mut(scratch.len()) {
        for ([scale, inverse], weight) in scratch.iter().zip(row) {
            *weight = (*weight * inverse).round_ties_even().clamp(-limit, limit) * scale;
        }
    }
}

/// The scale with the least squared error. With few levels, that clips the largest weights.
pub fn best(weights: &[f32], limit: i8) -> f32 {
    let widest = unclipped(weights.iter().fold(0f32, |most, w| most.max(w.abs())), limit);
    if limit == i8::MAX || widest < SMALLEST {
        return widest;
    }
    let error = |scale: f32| -> f32 {
        weights.iter().map(|&w| (w - level(w, scale, limit) * scale).powi(2)).sum()
    };
    let scales = (0..40).map(|step| widest * 0.95f32.powi(step));
    let best = scales.map(|scale| (error(scale), scale)).min_by(|a, b| a.0.total_cmp(&b.0));
    best.map_or(widest, |(_, scale)| scale)
}

/// The whole number in `-limit..=limit` that a weight is stored as.
pub fn level(weight: f32, scale: f32, limit: i8) -> f32 {
    let limit = f32::from(limit);
    let steps = (weight / scale).clamp(-limit, limit);
    // Rounds by truncating, since `round` is a library call on x86-64's baseline.
    (steps + 0.5f32.copysign(steps)) as i32 as f32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_quantiser_finds_the_scale_that_training_used() {
        let mut random = fastrand::Rng::with_seed(1);
        for format in [Format::Int8, Format::Int4, Format::Ternary] {
            let mut weights = Vec::from_iter((0..50).map(|_| (random.f32() - 0.5).powi(3)));
            let mut column = [[0.0; 2]];
            fake_quantise(format, &mut weights, 50, &mut column);
            let found = best(&weights, format.limit().unwrap());
            assert!((found / column[0][0] - 1.0).abs() < 1e-6, "{format:?}");
        }
    }
}
