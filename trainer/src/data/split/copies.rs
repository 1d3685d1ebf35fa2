//! Finds samples, and whole recordings, that are copies of one another.

use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use rayon::prelude::*;

use crate::data::{Origin, Samples, Targets};

/// A column with at most this many values is a setting or a code, and not a measurement.
const FEW_VALUES: usize = 16;

/// Gives each sample's run, with copies joined under the first of them. Their answers agree too.
pub fn joined_runs(digests: &[u64], targets: &Targets, origins: &[Origin]) -> Vec<u32> {
    let mut keyed = Vec::new();
    let answers: &[u32] = match targets {
        Targets::Classes(classes) => classes,
        Targets::Quantities(quantities) => bytemuck::cast_slice(quantities),
    };
    let each = answers.len() / digests.len();
    let mut start = 0;
    for run in origins.chunk_by(|a, b| a.run == b.run) {
        let mut hasher = DefaultHasher::new();
        let end = start + run.len();
        (&digests[start..end], &answers[start * each..end * each]).hash(&mut hasher);
        start = end;
        keyed.push((hasher.finish(), run[0].run));
    }
    keyed.par_sort_unstable();
    let mut firsts = HashMap::new();
    for copies in keyed.chunk_by(|a, b| a.0 == b.0) {
        firsts.extend(copies[1..].iter().map(|&(_, run)| (run, copies[0].1)));
    }
    origins.iter().map(|origin| *firsts.get(&origin.run).unwrap_or(&origin.run)).collect()
}

/// Whether a table's inputs can take so few values that equal rows are to be expected, in the
/// future as now.
pub fn are_expected(samples: &Samples) -> bool {
    let width = samples.shape.values();
    let kinds = |column: usize| {
        let mut seen = HashSet::new();
        let is_few = (0..samples.len()).all(|row| {
            seen.insert(samples.values.get(row * width + column).to_bits());
            seen.len() <= FEW_VALUES
        });
        is_few.then_some(seen.len())
    };
    let fits = |all: &usize| *all <= samples.len().max(256);
    samples.shape.positions() == 1
        && (0..width).try_fold(1, |all, column| Some(all * kinds(column)?).filter(fits)).is_some()
}

/// Makes copies one run and one group, for samples that are scored and not split.
pub fn count_once(samples: &Samples, origins: &mut [Origin]) {
    if !are_expected(samples) {
        let firsts = joined_runs(&samples.digests(), &samples.targets, origins);
        for (origin, first) in origins.iter_mut().zip(firsts) {
            origin.group = if origin.group == origin.run { first } else { origin.group };
            origin.run = first;
        }
    }
}
