//! Loops that the f32 kernels share.

/// Raises each of `best` to the value beside it. A NaN changes nothing.
pub fn keep_larger(best: &mut [f32], values: &[f32]) {
    for (best, &value) in best.iter_mut().zip(values) {
        *best = if value > *best { value } else { *best };
    }
}

pub fn accumulate(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

pub fn divide(sums: &mut [f32], count: usize) {
    sums.iter_mut().for_each(|sum| *sum /= count as f32);
}
