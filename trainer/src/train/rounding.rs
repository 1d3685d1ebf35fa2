//! Quantisation-aware training: the passes see weights rounded to their format, while the updates
//! go to the unrounded ones. This is the straight-through estimator: rounding has a slope of 1.

use motenet_core::model::Format;

/// Rounds weights, whose rows are as long as `scratch`, to a multiple of a scale for each column.
/// `rows` counts those that are not padding.
///
/// The largest weight of a column always lands on the format's top level, which is how the
/// quantiser finds the same scale again.
#[inline(always)]
pub(super) fn round(format: Format, weights: &mut [f32], rows: usize, scratch: &mut [[f32; 2]]) {
    let Some(limit) = format.limit().map(f32::from) else { return };
    // The scale, in deviations, with the least squared error on normally distributed weights.
    let finest = match format {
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
        let scale = (largest / limit).min(finest * (squares / rows as f32).sqrt()).max(1e-30);
        *column = [scale, 1.0 / scale];
    }
    for row in weights.chunks_exact_mut(scratch.len()) {
        for ([scale, inverse], weight) in scratch.iter().zip(row) {
            *weight = (*weight * inverse).round_ties_even().clamp(-limit, limit) * scale;
        }
    }
}
