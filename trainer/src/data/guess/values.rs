//! The guesses that need a table's values: its words, gaps, logarithms, and how to split it.

use std::collections::{HashMap, HashSet};

use super::roles::{LEAST_GROUPS, MOST_WORDS};
use crate::data::account::{Account, Reader};
use crate::data::answers::{Answers, Names};
use crate::data::read::Found;
use crate::data::read::rows::Table;
use crate::data::statistics::{
    autocorrelation, centre_stretches, correlation, quantile, rises_and_falls,
};
use crate::data::{Goal, Kind, Missing, Schema, Split, Values, names};

/// Rows with gaps are dropped up to this share of all. Beyond it, the gaps are filled.
const MOST_DROPPED: f64 = 0.1;
/// The rows that a column is judged by.
const SURVEYED_ROWS: usize = 5000;
/// If a column's top is this many times its median, half of it would share a few of int8's steps.
const SKEWED: f64 = 40.0;

/// Lists each column's commonest words, in order: `no` is 0 and `yes` is 1.
pub fn words(tables: &[Table], schema: &mut Schema, account: &mut Account) {
    let columns =
        Vec::from_iter(schema.columns.iter().filter(|name| schema.words.contains_key(*name)));
    for (index, name) in columns.into_iter().enumerate() {
        let Some(list) = schema.words.get_mut(name).filter(|list| list.is_empty()) else {
            continue;
        };
        let mut all = Names::default();
        tables.iter().for_each(|table| all.append(&table.rows.words[index]));
        list.extend(all.spelt_once().into_iter().filter(|word| !word.is_empty()).take(MOST_WORDS));
        list.sort_by(|a, b| names::order(&a.to_lowercase(), &b.to_lowercase()));
        let text = format!(
            "`{}` is an input, with the words {}",
            names::shown(name),
            names::listed(&*list)
        );
        account.decide("ignore", text);
    }
}

pub fn missing(tables: &[Table], schema: &mut Schema, account: &mut Account) {
    if schema.missing.is_some() {
        return;
    }
    let gaps: usize = tables.iter().map(|table| table.rows.gaps().len()).sum();
    let lacks_labels = tables.iter().any(|table| table.rows.lacks_labels());
    if gaps == 0 && !lacks_labels {
        return;
    }
    let rows: usize = tables.iter().map(|table| table.rows.len()).sum();
    let drops =
        gaps as f64 <= MOST_DROPPED * rows as f64 || matches!(account.reader, Reader::Import(_));
    schema.missing = Some(if drops { Missing::Drop } else { Missing::Fill });
    let choice = if drops {
        "rows with missing values are dropped"
    } else {
        "missing values are filled with the training mean"
    };
    account.decide("missing", choice);
}

/// Picks the columns that span decades, unless a quantity follows their plain values better.
pub fn logarithms(found: &Found, schema: &mut Schema, account: &mut Account) {
    if schema.log.is_some() {
        return;
    }
    let rows = || (0..found.len()).step_by(found.len().div_ceil(SURVEYED_ROWS));
    let quantities = match &found.answers {
        Some(Answers::Numbers { titles, values }) if schema.task == Some(Goal::Regression) => {
            Some(Vec::from_iter(rows().map(|row| values[row * titles.len()])))
        }
        _ => None,
    };
    let spans_decades = |channel: usize| {
        let all = Vec::from_iter(
            rows().map(|row| f64::from(found.values.get(row * found.shape.values() + channel))),
        );
        let mut positive = Vec::from_iter(all.iter().copied().filter(|&value| value > 0.0));
        let [low, middle, high] =
            [0.1, 0.5, 0.98].map(|share| quantile(&mut positive, share).unwrap_or(0.0));
        let is_skewed = high > SKEWED * middle || high > SKEWED.powi(2) * low;
        let follows = |quantities: &Vec<f64>| {
            let logarithms = Vec::from_iter(all.iter().map(|value| value.max(low / 10.0).ln()));
            correlation(&logarithms, quantities).abs() > correlation(&all, quantities).abs()
        };
        is_skewed
            && positive.len() >= 30
            && !all.iter().any(|&value| value < 0.0)
            && quantities.as_ref().is_none_or(follows)
    };
    let channels =
        schema.interface(motenet_core::meaning::Task::Classify).columns.into_iter().enumerate();
    let is_bytes = matches!(found.values, Values::Bytes(_));
    let chosen = Vec::from_iter(
        channels.filter(|&(at, _)| !is_bytes && spans_decades(at)).map(|(_, name)| name),
    );
    if !chosen.is_empty() {
        account.decide(
            "log",
            format!(
                "the network sees the logarithm of {}, whose values span decades",
                names::quoted(&chosen)
            ),
        );
    }
    schema.log = Some(chosen);
}

/// Keeps guessed groups only if they leave something to test, and then settles `split`.
pub fn split(found: &mut Found, given: &Schema, schema: &mut Schema, account: &mut Account) {
    let is_guess = given.group.is_none() && given.names.is_none();
    if found.has_groups() && is_guess {
        let (key, what) = match &schema.group {
            Some(column) => ("group", format!("the column `{}`", names::shown(column))),
            None => (
                "names",
                format!("the files' names, `{}`", schema.names.as_deref().unwrap_or_default()),
            ),
        };
        if can_be_split(found, schema) {
            account.decide(
                key,
                format!("groups are told by {what}: {}", names::listed(&found.groups.distinct)),
            );
        } else {
            // That each log is a sitting of its own was only a hope.
            if schema.names.as_deref() != Some("{group}") {
                account.warn(format!(
                    "by {what}, too few groups have each class to hold \
                 any out, so the score says nothing of a new one"
                ));
            }
            schema.group = None;
            schema.names = schema
                .names
                .take()
                .filter(|names| names.contains("{label}"))
                .map(|names| names.replace("{group}", "*"));
            found.groups = Names::default();
            found.origins.all.iter_mut().for_each(|origin| origin.group = origin.run);
        }
    }
    let is_rows = schema.kind == Some(Kind::Table) && found.origins.all[0].line > 0;
    if found.has_groups() {
        schema.split = Some(Split::Random);
    } else if schema.split.is_none() {
        let moments = HashSet::<u64>::from_iter(
            found
                .times
                .iter()
                .step_by(found.len().div_ceil(SURVEYED_ROWS))
                .map(|time| time.to_bits()),
        );
        let reason = match &schema.clock {
            Some(clock) if moments.len() >= 10 => {
                Some(format!("`{}` is a clock", names::shown(clock)))
            }
            _ => (is_rows && drifts(found, schema)).then(|| "the rows drift as readings do".into()),
        };
        schema.split = Some(if reason.is_some() { Split::Time } else { Split::Random });
        reason.iter().for_each(|why| {
            account.decide("split", format!("{why}, so the latest stretch of time is held out"))
        });
    }
}

/// Whether most samples are of classes that several groups have.
fn can_be_split(found: &Found, schema: &Schema) -> bool {
    let classes = found.classes(schema);
    let keys = classes.map(Answers::keys).unwrap_or_default();
    let mut classes = HashMap::<_, (HashSet<u32>, usize)>::new();
    for (sample, origin) in found.origins.all.iter().enumerate() {
        let (groups, samples) = classes.entry(keys.get(sample)).or_default();
        groups.insert(origin.group);
        *samples += 1;
    }
    let shared: usize =
        classes.values().filter(|(groups, _)| groups.len() > 1).map(|(_, samples)| samples).sum();
    found.groups.distinct.len() >= LEAST_GROUPS && 10 * shared >= 9 * found.len()
}

/// Whether rows are in time order though they have no clock: most columns wander, so that each row
/// is much like the one before, or one does and so do the answers.
fn drifts(found: &Found, schema: &Schema) -> bool {
    let rows = found.len().min(SURVEYED_ROWS);
    let mut keys = found.answers.as_ref().map(Answers::keys).unwrap_or_default();
    keys.truncate(rows);
    let stretches = keys.chunk_by(|a, b| a == b).count();
    let mut sorted = keys.clone();
    sorted.sort_unstable();
    let commonest = sorted.chunk_by(|a, b| a == b).map(<[u32]>::len).max().unwrap_or(0);
    // Beside a common class, a rare one comes in short stretches by chance.
    let is_in_stretches = 8 * stretches <= rows && 2 * stretches <= rows - commonest;
    let answers_wander = match &found.answers {
        Some(Answers::Numbers { titles, values }) if schema.task == Some(Goal::Regression) => {
            let answers = Vec::from_iter(values.iter().copied().step_by(titles.len()).take(rows));
            turns(&answers) && autocorrelation(&answers, 1) > 0.9
        }
        _ => is_in_stretches,
    };
    let likeness = |channel: usize| {
        let mut series = found.channel(channel, 0..rows);
        let turns = turns(&series);
        centre_stretches(&mut series, if is_in_stretches { &keys } else { &[] });
        if turns { autocorrelation(&series, 1) } else { 0.0 }
    };
    let all = Vec::from_iter((0..found.shape.values().min(64)).map(likeness));
    let above = |least: f64| all.iter().filter(|&&likeness| likeness > least).count();
    rows >= 100 && (2 * above(0.7) > all.len() || answers_wander && above(0.8) > 0)
}

/// Whether values go up and down. A swept setting rises for long, and falls back only now and then.
fn turns(series: &[f64]) -> bool {
    let (rises, falls) = rises_and_falls(series);
    8 * rises.min(falls) >= series.len()
}
