//! How sure a score is. Samples that are alike count as one piece of evidence, and not as many.

use std::collections::BTreeMap;

use super::{Evaluation, Scores};
use crate::data::{Origin, Samples, Targets};

/// Normal deviations that hold 95%.
const Z: f64 = 1.96;
const RESAMPLES: usize = 400;
/// Groups beyond this many are pooled for resampling.
const MOST_GROUPS: usize = 1000;
/// With fewer groups, their spread says little, so a quantity's samples are cut into so many stretches.
const LEAST_GROUPS: usize = 5;

/// A 95% interval for a score.
#[derive(Clone, Copy, Debug)]
pub struct Interval {
    pub low: f64,
    pub high: f64,
    /// The separate samples or recordings that it rests on.
    pub runs: usize,
}

impl Interval {
    pub fn new(evaluation: &Evaluation, samples: &Samples, origins: &[Origin]) -> Self {
        let runs = totals(origins, |origin| origin.run, |_| [1.0]);
        let [low, high] = match &samples.targets {
            Targets::Classes(truth) => {
                let is_right = |at: usize| f64::from(evaluation.classes[at] == truth[at] as usize);
                let groups = totals(origins, |origin| origin.group, |at| [1.0, is_right(at)]);
                wilson(evaluation.score(), effective_count(evaluation.score(), &runs, &groups))
            }
            Targets::Quantities(truth) => bootstrap(truth, &evaluation.outputs, origins),
        };
        Self {
            low: low.min(evaluation.score()),
            high: high.max(evaluation.score()),
            runs: runs.len(),
        }
    }

    /// Says so if a score is not clearly above that of always giving one answer.
    pub fn doubt(&self, scores: &Scores) -> Option<String> {
        let (baseline, guess) = match scores {
            Scores::Classes(classes) => (classes.baseline(), "the commonest class"),
            Scores::Quantities(_) => (0.0, "the mean"),
        };
        // Few samples leave any score unsure, so one that is halfway to perfect passes.
        let is_better = self.low > baseline + 0.01 * (1.0 - baseline)
            || scores.score() >= (1.0 + baseline) / 2.0;
        (!is_better).then(|| {
            let [score, baseline] = [scores.score(), baseline].map(|score| scores.show(score));
            format!(
                "the {} of {score} is no better than guessing, as far as these \
             samples show: always giving {guess} scores {baseline}",
                scores.measure()
            )
        })
    }
}

/// Sums `values` over the samples that share a key.
fn totals<const N: usize>(
    origins: &[Origin],
    key: impl Fn(&Origin) -> u32,
    values: impl Fn(usize) -> [f64; N],
) -> Vec<[f64; N]> {
    let mut totals = BTreeMap::new();
    for (sample, origin) in origins.iter().enumerate() {
        let total = totals.entry(key(origin)).or_insert([0.0; N]);
        total.iter_mut().zip(values(sample)).for_each(|(total, value)| *total += value);
    }
    totals.into_values().collect()
}

/// The independent samples that would be as telling: Kish's count of the runs, or fewer if the
/// accuracy varies more than that between groups.
fn effective_count(accuracy: f64, runs: &[[f64; 1]], groups: &[[f64; 2]]) -> f64 {
    let samples: f64 = runs.iter().map(|[size]| size).sum();
    let kish = samples.powi(2) / runs.iter().map(|[size]| size * size).sum::<f64>();
    let squares: f64 = groups.iter().map(|[size, right]| (right - accuracy * size).powi(2)).sum();
    let count = groups.len() as f64;
    let variance = squares / samples.powi(2) * count / (count - 1.0).max(1.0);
    if variance > 0.0 {
        kish.min((accuracy * (1.0 - accuracy) / variance).max(count))
    } else {
        kish
    }
}

fn wilson(share: f64, count: f64) -> [f64; 2] {
    let spread = Z * (share * (1.0 - share) / count + (Z / count / 2.0).powi(2)).sqrt();
    [-spread, spread].map(|spread| {
        ((share + Z * Z / count / 2.0 + spread) / (1.0 + Z * Z / count)).clamp(0.0, 1.0)
    })
}

/// Percentiles of R² over seeded draws of whole groups.
fn bootstrap(truth: &[f32], predicted: &[f32], origins: &[Origin]) -> [f64; 2] {
    let each = truth.len() / origins.len();
    let mut origins = origins.to_vec();
    if totals(&origins, |origin| origin.group, |_| []).len() < LEAST_GROUPS {
        let count = origins.len();
        origins
            .iter_mut()
            .enumerate()
            .for_each(|(at, origin)| origin.group = (at * LEAST_GROUPS / count) as u32);
    }
    let sums = |quantity: usize| {
        totals(
            &origins,
            |origin| origin.group % MOST_GROUPS as u32,
            |sample| {
                let [actual, given] =
                    [truth, predicted].map(|all| f64::from(all[sample * each + quantity]));
                // Measured from one of the values, the sums keep their digits.
                let value = actual - f64::from(truth[quantity]);
                [1.0, value, value * value, (actual - given).powi(2)]
            },
        )
    };
    let sums = Vec::from_iter((0..each.min(16)).map(sums));
    let mut random = fastrand::Rng::with_seed(1);
    let draw = |_| {
        let picks = Vec::from_iter(sums[0].iter().map(|_| random.usize(..sums[0].len())));
        let r2 = |groups: &Vec<[f64; 4]>| {
            let [count, sum, squares, errors] =
                std::array::from_fn(|at| picks.iter().map(|&pick| groups[pick][at]).sum::<f64>());
            let total = squares - sum * sum / count;
            if total > 0.0 { 1.0 - errors / total } else { f64::from(errors == 0.0) }
        };
        sums.iter().map(r2).sum::<f64>() / sums.len() as f64
    };
    let mut scores = Vec::from_iter((0..RESAMPLES).map(draw));
    scores.sort_unstable_by(f64::total_cmp);
    [scores[RESAMPLES / 40], scores[RESAMPLES - 1 - RESAMPLES / 40]]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wilsons_interval_matches_newcombes_example() {
        let [low, high] = wilson(81.0 / 263.0, 263.0);
        assert!((low - 0.2553).abs() < 1e-4 && (high - 0.3662).abs() < 1e-4, "{low} to {high}");
    }

    #[test]
    fn a_recording_counts_once_however_many_windows_it_has() {
        let groups = [[50.0, 45.0]; 8];
        assert_eq!(effective_count(0.9, &[[50.0]; 8], &groups), 8.0);
        // Where two people are always right and two always wrong, 400 rows are worth four.
        let groups = [[100.0, 100.0], [100.0, 0.0]].repeat(2);
        assert_eq!(effective_count(0.5, &[[1.0]; 400], &groups), 4.0);
    }
}
