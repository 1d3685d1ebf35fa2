//! Stratified splitting: training, validation and test each get their share of every class.

use super::DataOptions;
use super::samples::{Part, Targets};

const TEST: f32 = 0.2;
const VALIDATION: f32 = 0.1;
/// More than these would barely sharpen a score, and are better spent on training.
const MOST_TEST: f32 = 10_000.0;
const MOST_VALIDATION: f32 = 5_000.0;

/// The splits that are held out of training, in the order that they are dealt, and their fractions.
pub(super) type Shares = [(Part, f32); 2];

/// The shares to take from training. A split that the data brings with it needs none.
pub(super) fn shares(options: &DataOptions, given: &[Option<Part>]) -> Shares {
    let share = |part, chosen: Option<f32>, usual: f32, most: f32| {
        let share = chosen.unwrap_or(usual.min(most / given.len() as f32));
        (part, if given.contains(&Some(part)) { 0.0 } else { share })
    };
    [
        share(Part::Test, options.test, TEST, MOST_TEST),
        share(Part::Validation, options.validation, VALIDATION, MOST_VALIDATION),
    ]
}

/// Gives each sample a split. Those `given` to validation or test stay there.
///
/// A stratum keeps a sample for training first, then one for testing, then one for validation.
pub(super) fn deal(strata: &[u32], given: &[Option<Part>], shares: Shares, seed: u64) -> Vec<Part> {
    let mut parts: Vec<Part> = given.iter().map(|part| part.unwrap_or(Part::Train)).collect();
    let mut pool: Vec<usize> = (0..parts.len()).filter(|&i| parts[i] == Part::Train).collect();
    let mut random = fastrand::Rng::with_seed(seed);
    pool.sort_by_key(|&index| strata[index]);
    for mut stratum in pool.chunk_by_mut(|&a, &b| strata[a] == strata[b]) {
        random.shuffle(stratum);
        let size = stratum.len() as f32;
        for (part, share) in shares {
            let count = ((size * share).round() as usize).max(usize::from(share > 0.0));
            let (dealt, rest) = stratum.split_at_mut(count.min(stratum.len() - 1));
            dealt.iter().for_each(|&index| parts[index] = part);
            stratum = rest;
        }
    }
    parts
}

/// Each sample's stratum: its class, or one of up to ten quantile bands of its first quantity.
pub(super) fn strata(targets: &Targets, samples: usize) -> Vec<u32> {
    match targets {
        Targets::Classes(classes) => classes.clone(),
        Targets::Quantities(quantities) => {
            let firsts = || quantities.iter().copied().step_by(quantities.len() / samples);
            let mut sorted: Vec<f32> = firsts().collect();
            sorted.sort_unstable_by(f32::total_cmp);
            let bands = (samples / 20).clamp(1, 10);
            let edges: Vec<f32> = (1..bands).map(|band| sorted[band * samples / bands]).collect();
            firsts().map(|value| edges.partition_point(|&edge| edge <= value) as u32).collect()
        }
    }
}
