//! Where a log breaks off, and how fast it was taken.

use crate::data::statistics::{mean, quantile};
use crate::data::table::{Clock, Rows};

/// A step of a clock that is this many times the usual one is a break.
const GAP: f64 = 10.0;
/// Empty lines that come more often than this are only spacing.
const SHORTEST_CAPTURE: f64 = 8.0;
/// Rates within this ratio are taken as the same, since clocks jitter.
const SAME_RATE: f64 = 1.08;

/// The step up to each row from the one before, and the median of those that rise.
fn steps(clock: &Clock) -> Option<(Vec<f64>, f64)> {
    let steps = Vec::from_iter(clock.times.windows(2).map(|pair| pair[1] - pair[0]));
    let usual =
        quantile(&mut Vec::from_iter(steps.iter().copied().filter(|&step| step > 0.0)), 0.5)?;
    Some((steps, usual))
}

/// The rows that start a new recording, in order: where the clock jumps, or if there is none,
/// after a pause.
pub fn breaks(rows: &Rows) -> Vec<usize> {
    let mut pauses = rows.pauses.clone();
    pauses.retain(|row| (1..rows.len()).contains(row));
    pauses.dedup();
    let Some((steps, usual)) = steps(&rows.clock) else {
        let ends = [&[0], &pauses[..], &[rows.len()]].concat();
        let mut lengths = Vec::from_iter(ends.windows(2).map(|pair| (pair[1] - pair[0]) as f64));
        return if quantile(&mut lengths, 0.5) >= Some(SHORTEST_CAPTURE) {
            pauses
        } else {
            Vec::new()
        };
    };
    let is_break = |&row: &usize| {
        let most = if pauses.binary_search(&row).is_ok() { 2.5 } else { GAP };
        steps[row - 1] > most * usual || steps[row - 1] < -2.5 * usual
    };
    (1..rows.len()).filter(is_break).collect()
}

/// Readings a second. A clock that does not give its unit is taken to count seconds, milliseconds
/// or smaller thousandths, whichever comes nearest to `likely`.
pub fn rate(clock: &Clock, likely: f64) -> Option<f64> {
    let (mut steps, usual) = steps(clock)?;
    steps.retain(|step| (-2.5 * usual..=GAP * usual).contains(step));
    let even =
        Vec::from_iter(steps.iter().copied().filter(|step| (step / usual - 1.0).abs() < 0.2));
    // A coarse clock, or a computer's, stamps readings in bursts. Then only many ticks tell.
    let is_even = 10 * even.len() >= 7 * steps.len();
    let step = if is_even { mean(&even) } else { mean(&steps) };
    let ticks = steps.iter().filter(|&&step| step > 0.0).count();
    let only_counts = clock.unit.is_none() && usual == 1.0;
    if only_counts || step <= 0.0 || !is_even && ticks < 10 {
        return None;
    }
    let thousands = ((likely * step).log10() / 3.0).round().clamp(0.0, 3.0);
    Some(1.0 / (step * clock.unit.unwrap_or(1e-3f64.powf(thousands))))
        .filter(|rate| rate.is_normal())
}

pub fn is_same_rate(a: f64, b: f64) -> bool {
    a.max(b) <= SAME_RATE * a.min(b)
}

/// A rate to three digits, or whole if it nearly is.
pub fn rounded(rate: f64) -> f32 {
    let is_whole = (rate / rate.round() - 1.0).abs() < 0.004;
    if is_whole {
        rate.round() as f32
    } else {
        format!("{rate:.2e}").parse().unwrap_or(rate as f32)
    }
}
