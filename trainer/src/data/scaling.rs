//! Finds, on the training split, how raw values are scaled for the network.
//!
//! A channel is clipped to the range that it really uses, and then standardised. That range is
//! found class by class, so that a rare class's peaks count and a lone outlier does not.

use std::ops::RangeInclusive;

use motenet_core::meaning::{Scaling, Source, Treatment, logarithm};
use rayon::prelude::*;

use super::statistics::extent;
use super::{Samples, Targets, Values, split};
use crate::network::Interface;

/// The largest magnitude of a scaled input. All channels share one quantisation scale, so one with
/// tall peaks would otherwise coarsen the rest.
const REACH: f32 = 5.0;
/// A value is an outlier if it lies this many widths of the usual range outside it.
const FENCE: f32 = 2.0;
/// Room for new values just outside the range seen, as a fraction of it.
const MARGIN: f32 = 0.1;
/// The samples of each group in which a mark for failed readings is looked for.
const MARKED_SAMPLES: usize = 2000;
/// About how many values the statistics are taken over.
const SURVEYED_VALUES: usize = 1 << 22;

/// One scaling for a picture's pixels, or else one for each channel.
pub(super) fn for_inputs(train: &Samples, interface: &Interface) -> Vec<Scaling> {
    let shape = train.shape;
    let is_picture = interface.source.is_picture();
    let is_deep = interface.conventions.deep_pixels;
    if is_picture
        && !is_deep
        && let Some(pixels) = for_pixels(&train.values)
    {
        return vec![pixels];
    }
    let channels = if is_picture { 1 } else { shape.channels };
    let overlap = match interface.source {
        Source::Recording { stride } => shape.width.div_ceil(stride as usize),
        _ => 1,
    };
    let survey = Survey {
        groups: surveyed(train),
        trusted: rare_answers(train),
        positions: shape.values() / channels,
        overlap,
    };
    let fit = |channel| {
        let at = |sample: usize, position: usize| {
            train.values.get(sample * shape.values() + position * channels + channel)
        };
        let treatment = interface.treatment(channel);
        let scaling = if treatment.has(Treatment::LOGARITHM) {
            survey.logarithmic(at)
        } else {
            survey.linear(at)
        };
        let [low, high] = [scaling.low, scaling.high].map(|end| scaling.apply_as(treatment, end));
        Scaling { gain: scaling.gain / (high.max(-low) / REACH).max(1.0), ..scaling }
    };
    (0..channels).into_par_iter().map(fit).collect()
}

/// One scaling for each quantity, and none for classes. No value is taken for a glitch.
pub(super) fn for_outputs(train: &Samples) -> Vec<Scaling> {
    let Targets::Quantities(quantities) = &train.targets else { return Vec::new() };
    let each = quantities.len() / train.len();
    (0..each)
        .map(|output| standardise(quantities[output..].iter().copied().step_by(each)))
        .collect()
}

/// The samples with a quantity far from the usual ones. An input that is as far out explains it,
/// and is no glitch.
fn rare_answers(train: &Samples) -> Vec<usize> {
    let Targets::Quantities(quantities) = &train.targets else { return Vec::new() };
    let each = quantities.len() / train.len();
    let rare = (0..each).flat_map(|output| {
        let value = move |sample: usize| quantities[sample * each + output];
        let usual = fence(usual_range(
            &mut [(0..train.len()).map(|at| (value(at), value(at))).collect()],
            1,
        ));
        (0..train.len()).filter(move |&sample| !usual.contains(&value(sample)))
    });
    rare.collect()
}

fn fence((low, high): (f32, f32)) -> RangeInclusive<f32> {
    low - FENCE * (high - low)..=high + FENCE * (high - low)
}

/// Takes pixels to `0..=1`. `None` if the values are not like pixels.
pub(super) fn for_pixels(values: &Values) -> Option<Scaling> {
    let white = match values {
        Values::Bytes(bytes) => match bytes.iter().copied().max()? {
            0 => return None,
            few_levels @ 1..=16 => few_levels.into(),
            _ => 255.0,
        },
        // Other measurements, such as a thermal camera's, span neither range.
        Values::Floats(floats) => {
            let (low, high) = extent(floats.iter().copied());
            let spans = |&white: &f32| {
                (0.0..white / 4.0).contains(&low) && (white / 2.0..=white).contains(&high)
            };
            [1.0, 255.0].into_iter().find(spans)?
        }
    };
    Some(Scaling { low: 0.0, high: white, offset: 0.0, gain: 1.0 / white })
}

/// The samples to look at, grouped by answer. Small groups are taken whole.
fn surveyed(train: &Samples) -> Vec<Vec<usize>> {
    let strata = match &train.targets {
        Targets::Classes(classes) => classes.clone(),
        Targets::Quantities(all) => {
            split::bands(&Vec::from_iter(all.iter().copied().step_by(all.len() / train.len())))
        }
    };
    let mut groups = vec![Vec::new(); strata.iter().max().map_or(0, |&last| last as usize + 1)];
    strata.iter().enumerate().for_each(|(sample, &group)| groups[group as usize].push(sample));
    groups.retain(|group| !group.is_empty());
    let most = (SURVEYED_VALUES / train.shape.values() / groups.len()).max(200);
    let thinned =
        |all: &Vec<usize>| all.iter().copied().step_by(all.len().div_ceil(most)).collect();
    groups.iter().map(thinned).collect()
}

/// The samples that ranges are found from. A channel's values are given as `at(sample, position)`.
struct Survey {
    groups: Vec<Vec<usize>>,
    /// Samples that hold no glitch.
    trusted: Vec<usize>,
    positions: usize,
    /// One reading is in up to this many samples.
    overlap: usize,
}

impl Survey {
    fn linear(&self, at: impl Fn(usize, usize) -> f32) -> Scaling {
        let at = &at;
        let mark = (self.positions == 1)
            .then(|| {
                mark(
                    self.groups
                        .iter()
                        .flat_map(|group| group.iter().take(MARKED_SAMPLES))
                        .map(|&sample| at(sample, 0)),
                )
            })
            .flatten();
        let sample = |&sample: &usize| {
            (0..self.positions)
                .map(move |position| at(sample, position))
                .filter(move |&value| Some(value) != mark)
        };
        let extents = |group: &Vec<usize>| {
            Vec::from_iter(
                group.iter().map(|index| extent(sample(index))).filter(|(low, high)| low <= high),
            )
        };
        let mut extents = Vec::from_iter(self.groups.iter().map(extents));
        let (mut low, mut high) = usual_range(&mut extents, self.overlap);
        if low == high {
            // The channel is nearly always at rest, so its range is that of the other samples.
            let moving = extents.concat().into_iter().filter(|&extent| extent != (low, high));
            let (lowest, highest) = usual_range(&mut [moving.collect()], self.overlap);
            (low, high) = (low.min(lowest), high.max(highest));
        }
        let trusted = || self.trusted.iter().flat_map(sample);
        let fence = fence(extent(trusted().chain([low, high])));
        let real =
            self.groups.iter().flatten().flat_map(sample).filter(|value| fence.contains(value));
        let scaling = standardise(real);
        let (low, high) = extent(trusted().chain([scaling.low, scaling.high]));
        Scaling { low, high, ..scaling }
    }

    /// Zero has no logarithm, so it counts as half of the least other value.
    fn logarithmic(&self, at: impl Fn(usize, usize) -> f32) -> Scaling {
        let at = &at;
        let samples = || self.groups.iter().flatten().chain(&self.trusted);
        let all = || {
            samples()
                .flat_map(|&sample| (0..self.positions).map(move |position| at(sample, position)))
        };
        let (least, most) = extent(all().filter(|&value| value > 0.0));
        let low = if least <= most { (least / 2.0).max(f32::MIN_POSITIVE) } else { 1.0 };
        let high = (2.0 * most).clamp(low, f32::MAX);
        let scaling = standardise(
            all().filter(|value| !value.is_nan()).map(|value| logarithm(value.max(low))),
        );
        Scaling { low, high, ..scaling }
    }
}

/// The one value, such as -9999, that recurs far from all others, and so marks a failed reading.
fn mark(values: impl Iterator<Item = f32>) -> Option<f32> {
    let mut sorted = Vec::from_iter(values.filter(|value| !value.is_nan()));
    sorted.sort_unstable_by(f32::total_cmp);
    let kinds = Vec::from_iter(sorted.chunk_by(|a, b| a == b));
    let [lowest, second, .., penultimate, highest] = kinds[..] else { return None };
    let is_mark = |same: &[f32], gap: f32, rest: f32| {
        kinds.len() > 10 && gap > 10.0 * rest && (3..sorted.len() / 3).contains(&same.len())
    };
    let low = is_mark(lowest, second[0] - lowest[0], highest[0] - second[0]).then_some(lowest[0]);
    low.or(is_mark(highest, highest[0] - penultimate[0], penultimate[0] - lowest[0])
        .then_some(highest[0]))
}

/// Covers all the values, with a margin, and gives them a mean of 0 and a deviation of 1.
fn standardise(values: impl Iterator<Item = f32>) -> Scaling {
    // One channel's values lie far apart in memory, so they are fetched only once.
    let values = Vec::from_iter(values);
    let values = || values.iter().copied();
    let (low, high) = extent(values());
    if low > high {
        return Scaling { low: 0.0, high: 0.0, offset: 0.0, gain: 1.0 };
    }
    let count = values().count() as f64;
    let mean = values().map(f64::from).sum::<f64>() / count;
    let variance = values().map(|value| (f64::from(value) - mean).powi(2)).sum::<f64>() / count;
    let gain = variance.sqrt().recip() as f32;
    let margin = MARGIN * high - MARGIN * low;
    Scaling {
        low: (low - margin).max(f32::MIN),
        high: (high + margin).min(f32::MAX),
        offset: mean as f32,
        gain: if low < high && gain.is_normal() { gain } else { 1.0 },
    }
}

/// The range that covers every group, less each group's few most extreme samples.
fn usual_range(groups: &mut [Vec<(f32, f32)>], overlap: usize) -> (f32, f32) {
    let mut range = (f32::INFINITY, f32::NEG_INFINITY);
    for group in groups.iter_mut().filter(|group| !group.is_empty()) {
        let few = (group.len() / 50).max(overlap).min((group.len() - 1) / 2);
        let low = group.select_nth_unstable_by(few, |a, b| a.0.total_cmp(&b.0)).1.0;
        let high = group.select_nth_unstable_by(few, |a, b| b.1.total_cmp(&a.1)).1.1;
        range = (range.0.min(low), range.1.max(high));
    }
    range
}
