//! Cuts recordings into windows, at the model's rate.
//!
//! Window `k` holds readings `k * stride .. k * stride + window`, as on the chip.

use std::collections::HashSet;
use std::ops::Range;

use motenet_core::model::Shape;

use super::rows::Table;
use super::{Found, clock};
use crate::data::account::{Account, Level};
use crate::data::answers::Answers;
use crate::data::{Origin, Schema, names};
use crate::{Error, Result, limits};

/// The rows of one unbroken stretch.
pub struct Recording {
    pub rows: Range<usize>,
    /// Rows from one of the model's readings to the next: 1, unless the file has another rate.
    pub pace: f64,
}

impl Recording {
    /// How many readings it has at the model's rate.
    pub fn readings(&self) -> usize {
        (((self.rows.len() - 1) as f64 / self.pace + 1e-6) as usize).saturating_add(1)
    }
}

/// The pace of each table. Those that need resampling are named.
pub fn paces(tables: &[Table], schema: &Schema, account: &mut Account) -> Vec<f64> {
    let pace = |Table { entry, rows }: &Table| {
        let wanted = schema.rate?;
        let own = clock::rate(&rows.clock, wanted.into())?;
        if clock::is_same_rate(own, wanted.into()) {
            return None;
        }
        let own = clock::rounded(own);
        let reason = format!("resampled to the model's {wanted} Hz");
        account.count(Level::Warning, "file", &reason, || {
            format!("{} ({own} Hz)", entry.path.display())
        });
        account.is_changed = true;
        Some(f64::from(own) / f64::from(wanted))
    };
    tables.iter().map(pace).map(|pace| pace.unwrap_or(1.0)).collect()
}

pub fn find(rows: &Found, paces: &[f64]) -> Vec<Recording> {
    let mut start = 0;
    let recording = |run: &[Origin]| {
        start += run.len();
        Recording { rows: start - run.len()..start, pace: paces[run[0].file as usize] }
    };
    rows.origins.all.chunk_by(|a, b| a.run == b.run).map(recording).collect()
}

/// Every whole window. Its answer is that of its last reading.
pub fn windows(
    rows: Found,
    recordings: &[Recording],
    schema: &Schema,
    account: &mut Account,
) -> Result<Found> {
    let (window, channels) = (schema.window.unwrap_or(1), rows.shape.values());
    let (mut values, mut origins, mut lasts, mut short) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for recording in recordings {
        let readings = recording.readings();
        let place =
            || format!("{} ({readings} readings)", rows.origins.place(recording.rows.start));
        let lacking = window.saturating_sub(readings);
        if lacking > if schema.pad == Some(true) { window / 2 } else { 0 } {
            let reason = format!("left out, as shorter than a window of {window}");
            account.count(Level::Warning, "recording", &reason, place);
            short.push(recording);
            continue;
        } else if lacking > 0 {
            account.count(Level::Note, "recording", "padded to a window", place);
        }
        let starts = (0..=readings + lacking - window).step_by(schema.stride.unwrap_or(window));
        let count = starts.clone().size_hint().0;
        limits::check_samples(origins.len().saturating_add(count))
            .and_then(|()| limits::reserve(&mut values, count.saturating_mul(window * channels)))
            .map_err(|error| {
                Error::new(format!("the recordings cannot be cut into windows: {error}"))
                    .fix("use a longer stride")
            })?;
        // The row at or before a reading, and how far the reading is towards the next.
        let position = |reading: usize| {
            let last = recording.rows.len() - 1;
            let at = (reading.saturating_sub(lacking / 2) as f64 * recording.pace).min(last as f64);
            (recording.rows.start + at as usize, at.fract() as f32)
        };
        for start in starts {
            for (row, towards) in (start..start + window).map(position) {
                values.extend((row * channels..(row + 1) * channels).map(|at| {
                    let here = rows.values.get(at);
                    if towards == 0.0 {
                        here
                    } else {
                        here * (1.0 - towards) + rows.values.get(at + channels) * towards
                    }
                }));
            }
            let [first, last] = [start, start + window - 1].map(|reading| position(reading).0);
            let count = rows.origins.all[last].index - rows.origins.all[first].index + 1;
            origins.push(Origin { count, ..rows.origins.all[first] });
            lasts.push(last);
        }
    }
    let classes = rows.classes(schema);
    let keys = classes.map(Answers::keys).unwrap_or_default();
    let kept = HashSet::<_>::from_iter(lasts.iter().map(|&row| keys.get(row)));
    short.retain(|one| !kept.contains(&keys.get(one.rows.start)));
    if let Some(longest) = short.iter().max_by_key(|one| one.readings()) {
        return Err(too_short(&rows, longest, classes, schema));
    }
    let mut found = Found { shape: Shape::signal(window, channels), values: values.into(), ..rows };
    found.answers = found.answers.map(|answers| answers.select(&lasts));
    found.origins.all = origins;
    Ok(found)
}

fn too_short(
    rows: &Found,
    longest: &Recording,
    classes: Option<&Answers>,
    schema: &Schema,
) -> Error {
    let (readings, window) = (longest.readings(), schema.window.unwrap_or(1));
    let resampled = schema.rate.filter(|_| longest.pace != 1.0).map(|rate| {
        format!(
            " once its {} Hz is resampled to {rate} Hz",
            clock::rounded(f64::from(rate) * longest.pace)
        )
    });
    let origin = rows.origins.all[longest.rows.start];
    let is_part =
        rows.origins.all.iter().any(|other| other.file == origin.file && other.run != origin.run);
    let subject =
        if is_part { format!("the stretch from row {}", origin.line) } else { "it".into() };
    let has = format!("{subject} has {readings} readings{}", resampled.unwrap_or_default());
    let cause = match classes.map(|classes| names::shown(&classes.text(longest.rows.start))) {
        Some(class) => {
            format!("{has}, and no recording of `{class}` has the {window} of one window")
        }
        None => format!("{has}, and one window needs {window}"),
    };
    let takes_turns = rows.has_groups() && is_part && readings <= 2;
    let fix = if takes_turns {
        "its groups take turns; sort the rows by group, and then by time"
    } else {
        "record for longer, or train with a shorter `window`"
    };
    Error::in_file(&rows.origins.files[origin.file as usize], cause).fix(fix)
}
