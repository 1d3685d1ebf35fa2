//! Stratified splitting: training, validation and test each get their share of every class.

use std::collections::{HashMap, HashSet};

use super::Shares;
use crate::data::samples::{Part, Targets};

/// The stratum of a unit that has several classes.
const MIXED: u32 = u32::MAX;
/// Deals that are tried, to find one in which mixed units bring every class to every split.
const ATTEMPTS: usize = 20;

/// Samples that stay together.
pub struct Units {
    /// Each sample's unit, counted in order of first appearance.
    pub of: Vec<u32>,
    pub strata: Vec<u32>,
}

impl Units {
    /// Joins those of `samples` that have the same key.
    pub fn new(
        samples: &[usize],
        key: impl Fn(usize) -> u32,
        targets: &Targets,
        all: usize,
    ) -> Self {
        const UNSEEN: u32 = u32::MAX;
        let mut numbers =
            vec![UNSEEN; samples.iter().map(|&at| key(at) as usize + 1).max().unwrap_or(0)];
        let mut count = 0;
        let of = Vec::from_iter(samples.iter().map(|&sample| {
            let number = &mut numbers[key(sample) as usize];
            if *number == UNSEEN {
                (*number, count) = (count, count + 1);
            }
            *number
        }));
        let pairs = samples.iter().zip(&of).map(|(&sample, &unit)| (sample, unit as usize));
        let strata = match targets {
            Targets::Classes(classes) => {
                let mut strata = vec![None; count as usize];
                for (sample, unit) in pairs {
                    let is_pure = strata[unit].is_none_or(|class| class == classes[sample]);
                    strata[unit] = Some(if is_pure { classes[sample] } else { MIXED });
                }
                strata.into_iter().flatten().collect()
            }
            Targets::Quantities(quantities) => {
                let mut sums = vec![(0.0, 0.0); count as usize];
                for (sample, unit) in pairs {
                    sums[unit].0 += f64::from(quantities[sample * (quantities.len() / all)]);
                    sums[unit].1 += 1.0;
                }
                bands(&Vec::from_iter(sums.iter().map(|(sum, count)| (sum / count) as f32)))
            }
        };
        Self { of, strata }
    }

    /// Whether each unit is the only one that has its class, or the only one at all.
    pub fn lone(&self) -> Vec<bool> {
        let mut counts = HashMap::<u32, usize>::new();
        self.strata.iter().for_each(|&stratum| *counts.entry(stratum).or_default() += 1);
        self.strata
            .iter()
            .map(|stratum| counts[stratum] == 1 && (*stratum != MIXED || counts.len() == 1))
            .collect()
    }

    /// Gives each unit a split. `class` gives that of each sample in turn.
    pub fn deal(&self, class: impl Fn(usize) -> u32, shares: Shares, seed: u64) -> Vec<Part> {
        let mut random = fastrand::Rng::with_seed(seed);
        if !self.strata.contains(&MIXED) {
            return deal(&self.strata, shares, &mut random);
        }
        let held = HashSet::<(u32, u32)>::from_iter(
            self.of.iter().enumerate().map(|(at, &unit)| (unit, class(at))),
        );
        let cover = |parts: &Vec<Part>| {
            let present = HashSet::<_>::from_iter(
                held.iter().map(|&(unit, class)| (parts[unit as usize], class)),
            );
            [Part::Train, Part::Test, Part::Validation]
                .map(|part| present.iter().filter(|one| one.0 == part).count())
        };
        let attempts = (ATTEMPTS * 1000 / self.strata.len()).clamp(1, ATTEMPTS);
        let deals = (0..attempts).map(|_| deal(&self.strata, shares, &mut random));
        deals.min_by_key(|parts| std::cmp::Reverse(cover(parts))).unwrap_or_default()
    }
}

/// A stratum keeps a unit for training first, then one for testing, then one for validation.
fn deal(strata: &[u32], shares: Shares, random: &mut fastrand::Rng) -> Vec<Part> {
    let mut parts = vec![Part::Train; strata.len()];
    let mut pool = Vec::from_iter(0..strata.len());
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

/// Each value's place among up to ten quantile bands. In a short list, a few values that recur are
/// a band each.
pub fn bands(values: &[f32]) -> Vec<u32> {
    let mut sorted = values.to_vec();
    sorted.sort_unstable_by(f32::total_cmp);
    let bands = (values.len() / 20).clamp(1, 10);
    let kinds = Vec::from_iter(
        sorted.chunk_by(|a, b| a == b).take(values.len().min(40)).map(|same| same[0]),
    );
    if bands == 1 && 3 * kinds.len() <= values.len() {
        return values
            .iter()
            .map(|&value| kinds.partition_point(|&kind| kind < value) as u32)
            .collect();
    }
    let edges = Vec::from_iter((1..bands).map(|band| sorted[band * values.len() / bands]));
    values.iter().map(|&value| edges.partition_point(|&edge| edge <= value) as u32).collect()
}
