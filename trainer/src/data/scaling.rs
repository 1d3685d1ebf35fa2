//! Finds, on the training split, how raw values are scaled for the network.
//!
//! A channel is clipped to the range that it really uses, and then standardised. That range is
//! found class by class, so that a rare class's peaks count and a lone outlier does not.

use motenet_core::meaning::{Scaling, Source};
use rayon::prelude::*;

use super::{Samples, Targets, Values, split};
use crate::network::Interface;

/// The largest magnitude of a scaled input. All channels share one quantisation scale, so one with
/// tall peaks would otherwise coarsen the rest.
const REACH: f32 = 5.0;
/// A value is an outlier if it lies this many widths of the usual range outside it.
const FENCE: f32 = 2.0;
/// Room for new values just outside the range seen, as a fraction of it.
const MARGIN: f32 = 0.1;
/// About how many values the statistics are taken over.
const SURVEYED_VALUES: usize = 1 << 22;

/// One scaling for a grid's values, or else one for each channel.
pub(super) fn for_inputs(train: &Samples, source: Source) -> Vec<Scaling> {
    let shape = train.shape;
    if source.is_picture() {
        return vec![for_pixels(&train.values).unwrap_or(Scaling::PIXELS)];
    }
    let channels = if shape.height > 1 { 1 } else { shape.channels };
    let overlap = match source {
        Source::Recording { stride } => shape.width.div_ceil(stride as usize),
        _ => 1,
    };
    let groups = surveyed(train);
    let fit = |channel| {
        let at = |sample: usize, position: usize| {
            train.values.get(sample * shape.values() + position * channels + channel)
        };
        let scaling = standardise(&groups, shape.values() / channels, overlap, at);
        let reach = scaling.apply(scaling.high).max(-scaling.apply(scaling.low));
        Scaling { gain: scaling.gain / (reach / REACH).max(1.0), ..scaling }
    };
    (0..channels).into_par_iter().map(fit).collect()
}

/// One scaling for each quantity, and none for classes.
pub(super) fn for_outputs(train: &Samples) -> Vec<Scaling> {
    let Targets::Quantities(quantities) = &train.targets else { return Vec::new() };
    let (all, each) = ([(0..train.len()).collect()], quantities.len() / train.len());
    let fit = |output| standardise(&all, 1, 1, |sample, _| quantities[sample * each + output]);
    (0..each).map(fit).collect()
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
    let strata = split::strata(&train.targets, train.len());
    let mut groups = vec![Vec::new(); strata.iter().max().map_or(0, |&last| last as usize + 1)];
    strata.iter().enumerate().for_each(|(sample, &group)| groups[group as usize].push(sample));
    groups.retain(|group| !group.is_empty());
    let most = (SURVEYED_VALUES / train.shape.values() / groups.len()).max(200);
    let thinned =
        |all: &Vec<usize>| all.iter().copied().step_by(all.len().div_ceil(most)).collect();
    groups.iter().map(thinned).collect()
}

/// Fits one channel, whose values are `at(sample, position)`. One reading is in up to `overlap`
/// samples.
fn standardise(
    groups: &[Vec<usize>],
    positions: usize,
    overlap: usize,
    at: impl Fn(usize, usize) -> f32,
) -> Scaling {
    let at = &at;
    let sample = |&sample: &usize| (0..positions).map(move |position| at(sample, position));
    let extents = |group: &Vec<usize>| group.iter().map(|index| extent(sample(index))).collect();
    let mut extents: Vec<Vec<(f32, f32)>> = groups.iter().map(extents).collect();
    let (mut low, mut high) = usual_range(&mut extents, overlap);
    if low == high {
        // The channel is nearly always at rest, so its range is that of the other samples.
        let moving = extents.concat().into_iter().filter(|&extent| extent != (low, high));
        let (lowest, highest) = usual_range(&mut [moving.collect()], overlap);
        (low, high) = (low.min(lowest), high.max(highest));
    }
    let fence = low - FENCE * (high - low)..=high + FENCE * (high - low);
    let real = || groups.iter().flatten().flat_map(sample).filter(|value| fence.contains(value));
    let (low, high) = extent(real());
    let count = real().count() as f64;
    let mean = real().map(f64::from).sum::<f64>() / count;
    let variance = real().map(|value| (f64::from(value) - mean).powi(2)).sum::<f64>() / count;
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

fn extent(values: impl Iterator<Item = f32>) -> (f32, f32) {
    values.fold((f32::INFINITY, f32::NEG_INFINITY), |(low, high), v| (low.min(v), high.max(v)))
}

/// Says so if raw values lie far from those that the model was trained on, as they do
/// when they are in other units or were scaled already.
pub fn range_warning(values: &Values, interface: &Interface) -> Option<String> {
    let channels = interface.input_scaling.len();
    let count = values.len().min(SURVEYED_VALUES);
    interface.input_scaling.iter().enumerate().find_map(|(channel, &Scaling { low, high, .. })| {
        let values = || (channel..count).step_by(channels).map(|index| values.get(index));
        let (lowest, highest) = extent(values());
        let slack = (high - low) / 2.0;
        let outside = values().filter(|value| !(low - slack..=high + slack).contains(value));
        let is_far = outside.count() * 10 > values().count();
        // A few readings may well lie close together, but a picture's pixels do not.
        let is_pixels = interface.source.is_picture();
        let is_shrunk = (is_pixels || values().count() >= 1000)
            && lowest < highest
            && highest - lowest < (high - low) / if is_pixels { 100.0 } else { 1000.0 };
        let name = interface.columns.get(channel).map(|name| format!(" of `{name}`"));
        (slack > 0.0 && slack.is_finite() && (is_far || is_shrunk)).then(|| {
            format!(
                "the values{} run from {lowest} to {highest}, but the model expects about {low:.3} \
                 to {high:.3}: it takes raw values, in the units that it was trained on",
                name.unwrap_or_default()
            )
        })
    })
}
