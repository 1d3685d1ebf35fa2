//! Guesses whether files are recordings, and if so their rate and window.

use std::collections::HashMap;

use crate::data::account::{Account, Layers, Reader};
use crate::data::answers::Answers;
use crate::data::read::layout::Entry;
use crate::data::read::recordings::Recording;
use crate::data::read::rows::Table;
use crate::data::read::{Found, bind, clock};
use crate::data::statistics::{centre_stretches, flows, mean, quantile};
use crate::data::table::{Holds, Sheet};
use crate::data::{Goal, Kind, Schema, names};

/// The longest window that is chosen for a steady activity, and for one short event.
const USUAL_WINDOW: usize = 128;
const LONGEST_EVENT: usize = 512;
/// The rate that a clock with no unit is taken to be nearest to.
const LIKELY_RATE: f64 = 60.0;
/// A row with so many columns is likelier a sample than one reading.
const WIDE: usize = 24;
/// The rows that show whether a file's rows are readings.
const SURVEYED_ROWS: usize = 1000;

/// Sets `kind` if the files are recordings, or surely are not.
pub fn kind(
    entries: &[Entry],
    sheet: &Sheet,
    others: &[Sheet],
    labels: &[usize],
    schema: &mut Schema,
    account: &mut Account,
) {
    if schema.kind.is_some() || schema.shape.is_some() {
        return;
    }
    if let Some(window) = schema.window {
        let is_row = window == 1 && account.reader.asks();
        schema.kind = Some(if is_row { Kind::Table } else { Kind::Recording });
        schema.window = schema.window.filter(|_| !is_row);
        return;
    }
    let clock = bind::clock(sheet, &sheet.all_but(labels), false);
    let all = || [sheet].into_iter().chain(others);
    let is_flowing = all().any(|one| {
        rows_flow(one, labels.first().and_then(|&at| one.find(&sheet.columns[at].name)))
    });
    let is_told = schema.stride.is_some() || schema.rate.is_some() && sheet.columns.len() < WIDE;
    let is_wide = sheet.columns.len() >= WIDE;
    let Some(&label) = labels.first() else {
        let is_one_each = entries
            .chunk_by(|a, b| (&a.class, a.part) == (&b.class, b.part))
            .all(|class| class.len() == 1);
        let is_doubtful = clock.is_none() && !sheet.columns[0].is_ramp && !is_told;
        let is_single = all().all(|one| one.cells(0).count() == 1);
        let is_row_enough = is_wide || levels_differ(sheet, others);
        if is_single || is_doubtful && is_one_each && !is_flowing && is_row_enough {
            return account.decide(
                "window",
                "each row is a sample, since rows do not follow from one another",
            );
        } else if is_doubtful && (is_one_each || !is_flowing) {
            account.note(
                "each file is taken for a recording; if each row is a sample, give `--window 1`",
            );
        }
        schema.kind = Some(Kind::Recording);
        return;
    };
    let cells = Vec::from_iter(sheet.cells(label).take(SURVEYED_ROWS));
    let is_in_stretches = 16 * cells.chunk_by(|a, b| a == b).count() <= cells.len();
    let rate = clock
        .map(|at| sheet.clock(at))
        .and_then(|own| Some((clock::rate(&own, LIKELY_RATE)?, own.unit)));
    let is_fast = rate.is_some_and(|(rate, unit)| rate >= if unit.is_some() { 5.0 } else { 40.0 });
    let is_slow = rate.is_some_and(|(rate, unit)| rate < 1.0 && unit.is_some());
    let are_logs = entries.len() > 1 && clock.is_some() && !is_slow;
    let takes_windows = account.reader.layers() != Some(Layers::Dense)
        && !matches!(account.reader, Reader::Import(_));
    let is_quantity = schema.task == Some(Goal::Regression) || sheet.columns[label].seen.len() > 20;
    if is_told && (is_in_stretches || is_quantity)
        || is_in_stretches && (are_logs || takes_windows && is_fast && is_flowing)
    {
        schema.kind = Some(Kind::Recording);
        account.decide("kind", "the rows are readings, and a sample is a window of them");
    } else if is_in_stretches && is_flowing && !is_wide && !is_slow && account.reader.asks() {
        account
            .note("each row is taken for a sample; to learn from windows of rows, give `--window`");
    }
}

/// Whether, within stretches of one label, any column's values follow from those before.
fn rows_flow(sheet: &Sheet, label: Option<usize>) -> bool {
    let keys = Vec::from_iter(label.iter().flat_map(|&at| sheet.cells(at).take(SURVEYED_ROWS)));
    let is_reading =
        |&at: &usize| sheet.columns[at].holds == Holds::Numbers && !sheet.columns[at].is_ramp;
    sheet.all_but(&label).into_iter().filter(is_reading).take(32).any(|at| {
        let mut series = sheet.numbers(at);
        series.truncate(SURVEYED_ROWS);
        centre_stretches(&mut series, &keys);
        flows(&series)
    })
}

/// Whether one row can tell files apart: some column's mean differs between them by its spread.
fn levels_differ(sheet: &Sheet, others: &[Sheet]) -> bool {
    let level = |sheet: &Sheet, at: usize| {
        let numbers =
            Vec::from_iter(sheet.numbers(at).into_iter().filter(|number| number.is_finite()));
        let centre = mean(&numbers);
        (centre, mean(&Vec::from_iter(numbers.iter().map(|number| (number - centre).abs()))))
    };
    others.iter().any(|other| {
        (0..sheet.columns.len().min(other.columns.len())).any(|at| {
            let [(a, spread_a), (b, spread_b)] = [sheet, other].map(|one| level(one, at));
            (a - b).abs() > (spread_a + spread_b) / 2.0
        })
    })
}

/// Takes the median of the files' own rates.
pub fn rate(tables: &[Table], schema: &mut Schema, account: &mut Account) {
    if schema.rate.is_some() {
        return;
    }
    let mut rates = Vec::from_iter(
        tables.iter().filter_map(|table| clock::rate(&table.rows.clock, LIKELY_RATE)),
    );
    schema.rate = quantile(&mut rates, 0.499).map(clock::rounded);
    let column = names::shown(schema.clock.as_deref().unwrap_or_default());
    account.note(match schema.rate {
        Some(rate) if tables[0].rows.clock.unit.is_some() => {
            format!("rate: {rate} Hz, by `{column}`")
        }
        Some(rate) => format!(
            "rate: {rate} Hz, by `{column}`, whose unit is a guess; `--rate` overrides this"
        ),
        None => "rate: the files do not say; give `--rate` for the model to carry it".into(),
    });
}

/// By default a window covers most of a short recording, and leaves some room to slide. It covers
/// all of one that holds a single event.
pub fn window(rows: &Found, recordings: &[Recording], schema: &mut Schema, account: &mut Account) {
    let classes = rows.classes(schema);
    let keys = classes.map(Answers::keys).unwrap_or_default();
    let class = |one: &Recording| keys.get(one.rows.start);
    let mut lengths = HashMap::<_, Vec<f64>>::new();
    recordings
        .iter()
        .for_each(|one| lengths.entry(class(one)).or_default().push(one.readings() as f64));
    // A recording that was cut off has no say.
    for all in lengths.values_mut() {
        let usual = quantile(all, 0.75).unwrap_or(0.0);
        all.retain(|&length| 4.0 * length >= usual);
    }
    let room = |all: &Vec<f64>| {
        let is_lone = all.len() == 1;
        Vec::from_iter(all.iter().map(|length| if is_lone { length / 12.0 } else { length * 0.75 }))
    };
    let mut rooms = Vec::from_iter(lengths.values().flat_map(room));
    rooms.sort_unstable_by(f64::total_cmp);
    let room = (rooms[rooms.len() / 20] as usize).clamp(1, USUAL_WINDOW);
    let is_broken = recordings.len() > rows.origins.files.len() && account.is_changed;
    let has_several = lengths.values().all(|all| all.len() >= 3);
    let mut lengths = Vec::from_iter(lengths.into_values().flatten());
    let [short, long] =
        [0.05, 0.9].map(|share| quantile(&mut lengths, share).unwrap_or(1.0) as usize);
    let may_be_events =
        schema.window.is_none() && classes.is_some() && has_several && long <= LONGEST_EVENT;
    if may_be_events && schema.pad != Some(false) && are_bursts(rows, recordings) {
        schema.window = Some(if 20 * long <= 21 * short { short } else { long.min(2 * short) });
        schema.pad = Some(true);
        account
            .decide("window", "each recording holds one short event, so a window covers all of it");
    }
    // 0.1.0 joined a file's captures, so its window may be longer than any of them.
    if !account.reader.asks() && schema.pad.is_none() && is_broken && schema.window > Some(long) {
        schema.window = schema.window.min(Some(2 * short));
        schema.pad = Some(true);
        account.decide(
            "window",
            "breaks end recordings, which are padded to a window that suits them",
        );
    }
    let total: usize = recordings.iter().map(Recording::readings).fold(0, usize::saturating_add);
    let window = *schema.window.get_or_insert(if room > 16 { room / 8 * 8 } else { room });
    schema.stride.get_or_insert((total / 10_000).clamp(window.div_ceil(16), window.div_ceil(2)));
}

/// Whether in many recordings most of the movement lies in a small part.
fn are_bursts(rows: &Found, recordings: &[Recording]) -> bool {
    const PARTS: usize = 8;
    let surveyed = Vec::from_iter(
        recordings
            .iter()
            .filter(|one| one.rows.len() >= 2 * PARTS)
            .step_by(recordings.len().div_ceil(200)),
    );
    let is_burst = |one: &&&Recording| {
        let mut shares = [0.0; PARTS];
        for channel in 0..rows.shape.values().min(16) {
            let mut series = rows.channel(channel, one.rows.clone());
            let rest = quantile(&mut series.clone(), 0.5).unwrap_or(0.0);
            series.iter_mut().for_each(|value| *value = (*value - rest).powi(2));
            let total: f64 = series.iter().sum();
            for (at, energy) in series.iter().enumerate().filter(|_| total > 0.0) {
                shares[at * PARTS / series.len()] += energy / total;
            }
        }
        shares.sort_unstable_by(f64::total_cmp);
        // The liveliest quarter against the quietest half.
        shares[PARTS - 2..].iter().sum::<f64>() > 4.0 * shares[..PARTS / 2].iter().sum::<f64>()
    };
    5 * surveyed.iter().filter(is_burst).count() > 2 * surveyed.len()
}
