//! Reads tables, and takes each row as one sample or reading, with its words as channels.

use motenet_core::model::Shape;

use super::bind::{Wanted, bind};
use super::layout::Entry;
use super::{Found, clock};
use crate::data::account::{Account, Level};
use crate::data::answers::{Answers, Names};
use crate::data::files::read_each;
use crate::data::statistics::quantile;
use crate::data::table::{Rows, Sheet, Skip};
use crate::data::{Goal, Missing, Origin, Schema, Values, names};
use crate::network::Words;
use crate::{Error, Result, limits};

/// A quantity that changes sooner than this is taken to flow.
const SHORTEST_HOLD: usize = 32;

/// One file's rows.
pub struct Table {
    pub entry: Entry,
    pub rows: Rows,
}

/// Reads the schema's columns from each file. Its answers are in a column, or else are its class.
pub fn read(
    entries: Vec<Entry>,
    schema: &Schema,
    wanted: Wanted,
    account: &mut Account,
) -> Result<Vec<Table>> {
    let all = read_each(&entries, |entry| {
        let sheet = Sheet::open(&entry.path)?;
        let has_label = schema.label.first().is_some_and(|name| sheet.find(name).is_some());
        // For a new model, every file must have the column that the first has.
        let needs_label = wanted.model.is_none() && !schema.label.is_empty();
        let class = entry.class.as_ref().filter(|_| wanted.answers && !has_label && !needs_label);
        let binding =
            bind(&sheet, schema, Wanted { answers: wanted.answers && class.is_none(), ..wanted })?;
        let used = [&binding.numbers, &binding.words, &binding.labels].into_iter().flatten();
        let unused = sheet.all_but(used.chain(&binding.group).chain(&binding.clock));
        let unused = Vec::from_iter(unused.into_iter().map(|at| sheet.columns[at].name.clone()));
        let mut rows = sheet.read(&binding)?;
        if let Some(class) = class {
            rows.answers = Some(Answers::Names(Names::repeated(class, rows.len())));
        }
        Ok((rows, unused))
    })?;
    let mut known = std::collections::HashSet::<String>::from_iter(
        schema.ignore.iter().map(|name| names::loosely(name)),
    );
    let mut tables = Vec::new();
    for (entry, (rows, unused)) in entries.into_iter().zip(all) {
        for name in unused.iter().filter(|name| known.insert(names::loosely(name))) {
            account.count(Level::Note, "other column", "left out", || names::quoted([name]));
        }
        for &(line, why) in &rows.skipped {
            let (level, reason) = match why {
                Skip::Remark => (Level::Note, "skipped, as titles, comments or totals"),
                Skip::Message => (Level::Warning, "skipped, as messages and not data"),
                Skip::Cut => (Level::Warning, "skipped, as cut short"),
                Skip::Unlabelled => (Level::Warning, "skipped, as the label is missing"),
            };
            account.count(level, "line", reason, || format!("{} row {line}", entry.path.display()));
        }
        tables.push(Table { entry, rows });
    }
    Ok(tables)
}

/// Every table's rows. In a recording, the rows of one unbroken stretch with one label share a run.
pub fn join(tables: Vec<Table>, schema: &Schema, account: &mut Account) -> Result<Found> {
    let mut found = Found::new(Shape::vector(1));
    for Table { entry, mut rows } in tables {
        let place = |row: usize| format!("{} row {}", entry.path.display(), rows.lines[row]);
        let (reason, drops) = match schema.missing {
            Some(Missing::Drop) => ("dropped, as a value is missing", true),
            _ => ("with a missing value, filled with the training mean", false),
        };
        let gaps = if matches!(schema.missing, Some(Missing::Drop | Missing::Fill)) {
            rows.gaps()
        } else {
            Vec::new()
        };
        gaps.iter().for_each(|&row| account.count(Level::Warning, "row", reason, || place(row)));
        let kept = Vec::from_iter(
            (0..rows.len()).filter(|row| !drops || gaps.binary_search(row).is_err()),
        );
        let starts =
            if schema.is_recording() { starts(&rows, schema, &entry, account) } else { Vec::new() };
        let first = found.next_file(&entry.path, entry.part);
        let groups =
            Vec::from_iter(rows.groups.distinct.iter().map(|name| found.groups.code(name)));
        let own_group = entry.group.as_ref().map(|name| found.groups.code(name));
        found.origins.all.extend(kept.iter().map(|&row| {
            let stretch = if schema.is_recording() {
                starts.partition_point(|&start| start <= row)
            } else {
                row
            };
            let run = first.run + stretch as u32;
            let group = rows.groups.codes.get(row).map(|&code| groups[code as usize]).or(own_group);
            let (line, index) = (rows.lines[row], row as u32);
            Origin { line, index, count: 1, run, group: group.unwrap_or(run), ..first }
        }));
        if !schema.is_recording() {
            found.times.extend(kept.iter().filter_map(|&row| rows.clock.times.get(row)));
        }
        let count = rows.len();
        let mut answers = rows.answers.take();
        let mut values = channels(rows, schema, &entry, account)?;
        found.shape = Shape::vector(values.len() / count);
        if kept.len() < count {
            values = values.select(count, &kept);
            answers = answers.map(|answers| answers.select(&kept));
        }
        limits::check_samples(found.len())
            .and_then(|()| found.append(values, answers))
            .map_err(Error::at(&entry.path))?;
    }
    if found.len() == 0 {
        return Err(Error::in_file(&schema.path, "every row has a missing value")
            .fix("fill them in, or train with `missing` set to fill"));
    }
    Ok(found)
}

/// The rows after the first that start a recording: after a break, or with another class or group.
fn starts(rows: &Rows, schema: &Schema, entry: &Entry, account: &mut Account) -> Vec<usize> {
    let mut starts = clock::breaks(rows);
    for &row in &starts {
        let place = || format!("{} row {}", entry.path.display(), rows.lines[row]);
        let level = if account.reader.asks() { Level::Note } else { Level::Warning };
        account.count(level, "break", "in the logs, each of which starts a recording", place);
    }
    account.is_changed |= !starts.is_empty();
    let keys = rows.answers.as_ref().map(Answers::keys).unwrap_or_default();
    // A quantity that is set, and then held for a window or more, makes recordings as classes do.
    let mut held = Vec::from_iter(keys.chunk_by(|a, b| a == b).map(|stretch| stretch.len() as f64));
    let is_held =
        quantile(&mut held, 0.5) >= Some(schema.window.unwrap_or(0).max(SHORTEST_HOLD) as f64);
    let has_stretches = is_held || schema.task == Some(Goal::Classification);
    for keys in [&keys[..if has_stretches { keys.len() } else { 0 }], &rows.groups.codes] {
        starts.extend((1..keys.len()).filter(|&row| keys[row] != keys[row - 1]));
    }
    starts.sort_unstable();
    starts.dedup();
    starts
}

/// The rows' numbers and words, as the model's raw values.
fn channels(rows: Rows, schema: &Schema, entry: &Entry, account: &mut Account) -> Result<Values> {
    if rows.words.is_empty() {
        return Ok(rows.values);
    }
    let lists = Vec::from_iter(schema.columns.iter().map(|name| schema.words.get(name)));
    let codes = lists.iter().flatten().zip(&rows.words).map(|(list, found)| {
        let index = names::Index::new(list);
        Vec::from_iter(found.distinct.iter().map(|word| index.find(word)))
    });
    let codes = Vec::from_iter(codes);
    let width = |list: &Option<&Vec<String>>| list.map_or(1, |words| Words::channels_for(words));
    let mut values = Vec::new();
    limits::reserve(&mut values, rows.len().saturating_mul(lists.iter().map(width).sum()))
        .map_err(Error::at(&entry.path))?;
    for row in 0..rows.len() {
        let mut numbers = row * rows.width()..;
        let mut words = rows.words.iter().zip(&codes);
        for (name, list) in schema.columns.iter().zip(&lists) {
            let Some((known, (found, codes))) = list.and_then(|list| Some((list, words.next()?)))
            else {
                values.extend(numbers.next().map(|at| rows.values.get(at)));
                continue;
            };
            let place = || {
                let [word, name] = [found.get(row), name].map(names::shown);
                format!("{} row {} (`{word}` in `{name}`)", entry.path.display(), rows.lines[row])
            };
            match (codes[found.codes[row] as usize], width(list)) {
                (_, width) if found.get(row).is_empty() => {
                    values.extend((0..width).map(|_| f32::NAN))
                }
                (Some(code), 1) => values.push(code as f32),
                (None, 1) => {
                    return Err(Error::new(format!("{}: the model has no code for it", place()))
                        .fix(format!(
                            "write {}, or add it to `words` and train again",
                            Vec::from_iter(known.iter().map(|word| names::shown(word)))
                                .join(" or ")
                        )));
                }
                (code, width) => {
                    values.extend((0..width).map(|at| f32::from(code == Some(at))));
                    if code.is_none() {
                        account.count(
                            Level::Warning,
                            "word",
                            "unknown, and taken as none of the others",
                            place,
                        );
                    }
                }
            }
        }
    }
    Ok(Values::narrowest(values))
}
