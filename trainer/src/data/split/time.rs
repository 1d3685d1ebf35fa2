//! Holds out the latest stretches of time.

use super::Shares;
use crate::data::read::Found;
use crate::data::samples::Part;
use crate::data::statistics::rises_and_falls;

/// The stretches that a time is cut into, each of which counts as one piece of evidence.
pub const STRETCHES: usize = 50;

/// The samples from the earliest to the latest. A clock that starts again leaves them as they lie.
pub fn order(found: &Found) -> Vec<usize> {
    let mut order = Vec::from_iter(0..found.origins.all.len());
    let mut times = found.times.clone();
    for at in 1..times.len() {
        times[at] = if times[at].is_nan() { times[at - 1] } else { times[at] };
    }
    let (rises, falls) = rises_and_falls(&times);
    let is_running = rises >= 10 * falls;
    // Seconds since midnight or since a start are small, and dates are not.
    let is_dated = times.first().is_some_and(|&time| time > 1e9);
    if times.len() == order.len() && (is_dated || !is_running) {
        order.sort_by(|&a, &b| times[a].total_cmp(&times[b]));
    }
    order
}

/// Splits samples in time order into training, validation and test. Where they are windows, half a
/// window is unused between the parts. A part that there is no room for is left out.
pub fn hold_out(
    samples: &[usize],
    window: usize,
    stride: usize,
    shares: Shares,
    parts: &mut [Option<Part>],
) {
    let readings = samples.len().saturating_sub(1) * stride + window;
    let gap = (window + window / 2).div_ceil(stride) - 1;
    let mut rest = samples;
    for (part, share) in shares {
        let length = ((readings as f32 * share).round() as usize).max(window);
        let count = (length - window) / stride + 1;
        if share > 0.0 && rest.len() > count + gap {
            let (before, held) = rest.split_at(rest.len() - count);
            let unused;
            (rest, unused) = before.split_at(before.len() - gap);
            held.iter().for_each(|&sample| parts[sample] = Some(part));
            unused.iter().for_each(|&sample| parts[sample] = None);
        }
    }
}
