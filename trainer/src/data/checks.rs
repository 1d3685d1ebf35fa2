//! Looks over samples for what would make a result untrue: other units, clipping, and a column
//! that gives the answer away.

use motenet_core::meaning::Treatment;
use rayon::prelude::*;

use super::names::{self, counted};
use super::statistics::{self, correlation};
use super::{Origins, Samples, Targets, Values};
use crate::network::{Interface, Words};
use crate::table::significant;

/// About how many values, or rows, are looked at where not all need to be.
const SURVEYED_VALUES: usize = 1 << 22;
const SURVEYED_ROWS: usize = 5000;

fn of_channel(interface: &Interface, channel: usize) -> String {
    match interface.columns.get(channel) {
        _ if interface.input_scaling.len() == 1 && interface.columns.len() != 1 => String::new(),
        Some(name) => format!(" of `{}`", names::shown(name)),
        None => format!(" of channel {}", channel + 1),
    }
}

/// Counts the values that lie outside the model's ranges, and names the first in each channel.
pub fn clipped(values: &Values, origins: &Origins, interface: &Interface) -> Option<String> {
    let scalings = &interface.input_scaling;
    let ranges =
        scalings.iter().enumerate().map(|(at, scaling)| scaling.range(interface.treatment(at)));
    let ranges = Vec::from_iter(ranges);
    let holds_bytes = matches!(values, Values::Bytes(_))
        && ranges.iter().all(|&(low, high)| low <= 0.0 && high >= 255.0);
    if origins.all.is_empty() || ranges.is_empty() || holds_bytes {
        return None;
    }
    let size = values.len() / origins.all.len();
    // For each channel, how many are clipped, and the first sample with one.
    let none = || vec![(0, usize::MAX); ranges.len()];
    let add = |mut all: Vec<(usize, usize)>, sample: usize| {
        for start in (sample * size..(sample + 1) * size).step_by(ranges.len()) {
            for (channel, &(low, high)) in ranges.iter().enumerate() {
                let value = values.get(start + channel);
                if value < low || value > high {
                    all[channel] = (all[channel].0 + 1, all[channel].1.min(sample));
                }
            }
        }
        all
    };
    let join = |a: Vec<(usize, usize)>, b: Vec<(usize, usize)>| {
        a.iter().zip(b).map(|(a, b)| (a.0 + b.0, a.1.min(b.1))).collect()
    };
    let counts = (0..origins.all.len())
        .into_par_iter()
        .with_min_len(1024)
        .fold(none, add)
        .reduce(none, join);
    let mut channels =
        Vec::from_iter(counts.into_iter().enumerate().filter(|(_, (count, _))| *count > 0));
    channels.sort_by_key(|&(_, (count, _))| std::cmp::Reverse(count));
    let total: usize = channels.iter().map(|(_, (count, _))| count).sum();
    let named = channels.iter().take(5).map(|&(channel, (count, first))| {
        format!("{count}{} (first in {})", of_channel(interface, channel), origins.place(first))
    });
    let more = if channels.len() > 5 { ", and others" } else { "" };
    (total > 0).then(|| {
        format!(
            "{} clipped to the model's range: {}{more}",
            counted(total, "value"),
            Vec::from_iter(named).join(", ")
        )
    })
}

/// Says so if raw values lie far from those that the model was trained on, as they do
/// when they are in other units or were scaled already.
pub fn range_warning(values: &Values, interface: &Interface) -> Option<String> {
    let scalings = &interface.input_scaling;
    scalings.first()?;
    let count = values.len().min(SURVEYED_VALUES);
    let channel = |at: usize| (at..count).step_by(scalings.len()).map(|index| values.get(index));
    let extent = |at| statistics::extent(channel(at));
    let width =
        |at: usize| Some(scalings[at].high - scalings[at].low).filter(|width| width.is_normal());
    let is_far = |&at: &usize| {
        let range =
            width(at).map(|width| scalings[at].low - width / 2.0..=scalings[at].high + width / 2.0);
        let is_outside = |value: &f32| {
            range.as_ref().is_some_and(|range| !range.contains(value)) && !value.is_nan()
        };
        channel(at).filter(is_outside).count() * 10 > channel(at).count()
    };
    let is_tiny = |&at: &usize| {
        let (lowest, highest) = extent(at);
        let times = if interface.source.is_picture() { 100.0 } else { 500.0 };
        let is_plain = !interface.treatment(at).has(Treatment::LOGARITHM);
        is_plain
            && lowest < highest
            && width(at).is_some_and(|width| highest.max(-lowest) < width / times)
    };
    // Someone who keeps still gives tiny readings too, but not where gravity or an offset shows.
    let has_offset = |&at: &usize| (scalings[at].offset * scalings[at].gain).abs() > 0.5;
    let is_enough = interface.source.is_picture() || channel(0).count() >= 200;
    let tiny = Vec::from_iter((0..scalings.len()).filter(|_| is_enough).filter(is_tiny));
    let is_shrunk = tiny.len() == scalings.len()
        && (interface.source.is_picture() || tiny.iter().any(has_offset))
        || tiny.len() >= 3 && tiny.iter().any(has_offset);
    let at = (0..scalings.len()).find(is_far).or(tiny.first().copied().filter(|_| is_shrunk))?;
    let (lowest, highest) = extent(at);
    let [low, high] = [scalings[at].low, scalings[at].high].map(|end| significant(end.into()));
    Some(format!(
        "the values{} run from {lowest} to {highest}, but the model expects about {low} \
         to {high}: it \
         takes raw values, in the units that it was trained on",
        of_channel(interface, at)
    ))
}

/// Names the few columns of a table that each give the answer by themselves.
pub(super) fn leak(train: &Samples, interface: &Interface) -> Option<String> {
    let rows = Vec::from_iter((0..train.len()).step_by(train.len().div_ceil(SURVEYED_ROWS)));
    let width = train.shape.values();
    if rows.len() < 30 || train.shape.positions() > 1 || width > 256 {
        return None;
    }
    let value = |row: usize, channel: usize| train.values.get(row * width + channel);
    let gives_away = |values: Vec<f64>, is_ordered: bool| match &train.targets {
        Targets::Classes(classes) => {
            separates(&values, &Vec::from_iter(rows.iter().map(|&row| classes[row])), is_ordered)
        }
        Targets::Quantities(all) => (0..interface.labels.len()).any(|quantity| {
            let answers =
                rows.iter().map(|row| f64::from(all[row * interface.labels.len() + quantity]));
            correlation(&values, &Vec::from_iter(answers)).abs() > 0.99
        }),
    };
    let (mut columns, mut count, mut channel) = (Vec::new(), 0, 0);
    while let Some(name) = interface.columns.get(channel) {
        let words = interface.conventions.words.iter().find(|words| words.channel == channel);
        let channels = channel..channel + words.map_or(1, Words::channels);
        // Each word's channel counts as its own number.
        let code = |&row: &usize| {
            channels
                .clone()
                .zip(1..)
                .map(|(at, weight)| f64::from(value(row, at)) * f64::from(weight))
                .sum()
        };
        if gives_away(rows.iter().map(code).collect(), words.is_none()) {
            columns.push(words.map_or(name, |words| &words.column));
        }
        (count, channel) = (count + 1, channels.end);
    }
    // Where most columns do, the task is only easy.
    (!columns.is_empty() && 2 * columns.len() <= count).then(|| {
        format!(
            "{} gives the answer away by itself; unless the chip will know it, leave it \
             out with `ignore`",
            names::quoted(columns)
        )
    })
}

/// Whether the values, or if they are ordered a few ranges of them, each hold one class, with next to no exception.
fn separates(values: &[f64], classes: &[u32], is_ordered: bool) -> bool {
    let mut pairs = Vec::from_iter(values.iter().zip(classes));
    pairs.sort_by(|a, b| a.0.total_cmp(b.0).then(a.1.cmp(b.1)));
    let (mut errors, mut winners) = (0, Vec::new());
    for equal in pairs.chunk_by(|a, b| a.0 == b.0) {
        let commonest =
            equal.chunk_by(|a, b| a.1 == b.1).max_by_key(|same| same.len()).unwrap_or(equal);
        errors += equal.len() - commonest.len();
        winners.push(commonest[0].1);
    }
    winners.dedup();
    let mut sorted = classes.to_vec();
    sorted.sort_unstable();
    let counts = Vec::from_iter(sorted.chunk_by(|a, b| a == b).map(<[u32]>::len));
    let others = classes.len() - counts.iter().max().unwrap_or(&0);
    others >= 10
        && 50 * errors <= others
        && (!is_ordered || winners.len() <= counts.len().max(others / 25))
}
