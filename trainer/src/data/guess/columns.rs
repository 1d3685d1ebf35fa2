//! Guesses each column's role: answer, group, clock, input or none.

use std::collections::{HashMap, HashSet};

use super::label::{self, names_an_answer};
use super::paths::LEAST_GROUPS;
use super::recordings;
use super::shape::Hints;
use crate::data::account::{Account, Reader};
use crate::data::names::{self, INDIVIDUALS, SITTINGS};
use crate::data::read::bind::{self, Series};
use crate::data::read::listing::Entry;
use crate::data::statistics::correlation;
use crate::data::table::{Column, Holds, LABELS, Sheet, names_the_label};
use crate::data::{Goal, Kind, Schema};
use crate::{Error, Result};

/// The most words that a column may have, to be an input.
pub const MOST_WORDS: usize = 64;
/// Files of other classes that are looked at, beside the first.
const OTHER_FILES: usize = 3;

/// Sets the schema's keys that name columns, and `kind` if the files are recordings.
pub fn choose(entries: &[Entry], schema: &mut Schema, account: &mut Account) -> Result<Hints> {
    let mut sheet = Sheet::survey(&entries[0].path)?;
    let firsts = entries.chunk_by(|a, b| a.class == b.class).skip(1).take(OTHER_FILES);
    let others = firsts.map(|class| Sheet::open(&class[0].path)).collect::<Result<Vec<_>>>()?;
    for other in others.iter().flat_map(|other| &other.columns) {
        // In one class a real channel may look like a counter, or be empty.
        if let Some(column) = sheet.find(&other.name).map(|at| &mut sheet.columns[at]) {
            column.holds = if other.holds == Holds::Numbers && column.holds != Holds::Words {
                other.holds
            } else {
                column.holds
            };
            column.is_ramp &= other.is_ramp;
        }
    }
    let name = |at: usize| sheet.columns[at].name.clone();
    let require =
        |names: &[String]| names.iter().map(|name| sheet.require(name)).collect::<Result<Vec<_>>>();
    // Beside `columns`, `ignore` only says what is known to be left out.
    let ignored = match require(&schema.ignore) {
        Err(_) if !schema.columns.is_empty() => {
            schema.ignore.iter().filter_map(|name| sheet.find(name)).collect()
        }
        ignored => ignored?,
    };
    let kept = require(&schema.keep)?;
    let pinned = require(&schema.columns)?;
    let mut group = require(schema.group.as_slice())?.pop();
    let mut clock = require(schema.clock.as_slice())?.pop();

    let is_free = |at: &usize| {
        ![&ignored, &kept, &pinned].iter().any(|all| all.contains(at)) && Some(*at) != group
    };
    let free = Vec::from_iter((0..sheet.columns.len()).filter(is_free));
    let labels = labels(entries, &sheet, &others, &free, schema, account)?;
    let spare = sheet.all_but(labels.iter().chain(&kept).chain(&pinned));
    let names_groups = schema.names.as_ref().is_some_and(|names| names.contains("{group}"));
    if group.is_some() && names_groups {
        return Err(
            Error::new("`group` and `names` both say what the groups are").fix("keep one of them")
        );
    }
    if group.is_none() && schema.split.is_none() && !names_groups && entries[0].part.is_none() {
        group = spare
            .iter()
            .copied()
            .filter(|&at| is_group(&sheet, at, entries.len()))
            .min_by_key(|&at| !names_individuals(&sheet.columns[at]));
    }
    let spare = Vec::from_iter(spare.into_iter().filter(|&at| Some(at) != group));
    recordings::kind(entries, &sheet, &others, &labels, schema, account);
    clock = clock.or(bind::clock(&sheet, &spare, schema.is_recording())
        .filter(|_| sheet.columns.len() > labels.len() + 1));

    let roles = Roles { sheet: &sheet, labels: &labels, schema, reader: account.reader };
    let reason = |at: usize| match () {
        _ if Some(at) == group => Some("the group"),
        _ if kept.contains(&at) && !ignored.contains(&at) => None,
        _ if Some(at) == clock && !pinned.contains(&at) => Some("the clock"),
        _ if ignored.contains(&at) => Some("ignored"),
        _ if !pinned.is_empty() => (!pinned.contains(&at)).then_some("not in `columns`"),
        _ => roles.objection(at),
    };
    let mut seen = HashSet::new();
    let all = pinned
        .iter()
        .copied()
        .chain(sheet.all_but(&labels))
        .filter(|at| !labels.contains(at) && seen.insert(*at));
    let (inputs, mut left_out): (Vec<_>, Vec<_>) =
        all.map(|at| (at, reason(at))).partition(|(_, why)| why.is_none());
    let mut inputs = Vec::from_iter(inputs.into_iter().map(|(at, _)| at));
    if inputs.is_empty() {
        // A count or a time is the input, if there is nothing else to learn from.
        let holds_numbers = |&(at, _): &(usize, _)| {
            let column = &sheet.columns[at];
            !ignored.contains(&at)
                && column.filled > 0
                && column.seen.iter().all(|cell| column.number(cell).is_some())
        };
        let Some(last) = left_out.iter().rposition(holds_numbers) else {
            return Err(Error::in_file(&sheet.path, "it has no column of numbers to learn from")
                .fix("give each sample a row, with its readings and its label"));
        };
        inputs.push(left_out.remove(last).0);
        (group, clock) = (group.filter(|&at| at != inputs[0]), clock.filter(|&at| at != inputs[0]));
    }

    let series =
        Series::among(&sheet, &inputs, &[]).filter(|series| series.columns.len() == inputs.len());
    let hints = Hints::new(&sheet, &inputs, series.as_ref().filter(|_| pinned.is_empty()));
    if let Some(series) = series.filter(|_| pinned.is_empty() && !schema.is_recording()) {
        inputs = series.columns;
    }
    for &at in
        inputs.iter().filter(|&&at| pinned.is_empty() && sheet.columns[at].holds == Holds::Steps)
    {
        account.decide(
            "ignore",
            format!(
                "`{}` rises evenly, and is taken for an input that was swept",
                names::shown(&name(at))
            ),
        );
    }
    if !left_out.is_empty() {
        let reasons = left_out
            .iter()
            .map(|&(at, why)| format!("`{}` ({})", name(at), why.unwrap_or_default()));
        account.note(format!("columns left out: {}", names::listed(reasons)));
    }
    let mut words = std::mem::take(&mut schema.words);
    for (column, list) in std::mem::take(&mut words) {
        words.insert(name(sheet.require(&column)?), list);
    }
    for &at in &inputs {
        let list =
            words.remove(&name(at)).or((sheet.columns[at].holds == Holds::Words).then(Vec::new));
        schema.words.extend(list.map(|list| (name(at), list)));
        schema.units.extend(sheet.columns[at].unit.clone().map(|unit| (name(at), unit)));
    }
    if let Some(log) = &mut schema.log {
        *log = require(log)?.into_iter().filter(|at| inputs.contains(at)).map(name).collect();
    }
    schema.columns = inputs.into_iter().map(name).collect();
    schema.ignore = left_out.into_iter().map(|(at, _)| name(at)).collect();
    schema.label = labels.into_iter().map(name).collect();
    schema.group = group.map(name);
    schema.clock = clock.map(name);
    Ok(hints)
}

/// The columns of answers. There are none if each file's path gives its class.
fn labels(
    entries: &[Entry],
    sheet: &Sheet,
    others: &[Sheet],
    free: &[usize],
    schema: &Schema,
    account: &mut Account,
) -> Result<Vec<usize>> {
    let classes =
        HashSet::<&String>::from_iter(entries.iter().filter_map(|entry| entry.class.as_ref()));
    let is_by_path = classes.len() > 1;
    if !schema.label.is_empty() {
        let find = |name: &String| match sheet.find(name) {
            Some(at) => vec![Ok(at)],
            None => name.split(',').map(|name| sheet.require(name.trim())).collect(),
        };
        return match schema.label.iter().flat_map(find).collect::<Result<Vec<_>>>() {
            Err(error) if is_by_path => account.ask(error).map(|()| Vec::new()),
            Ok(all) if HashSet::<&usize>::from_iter(&all).len() < all.len() => {
                Err(Error::in_file(&sheet.path, "`label` names one column twice"))
            }
            all => all,
        };
    }
    if is_by_path {
        let varies = |&at: &usize| {
            let name = &sheet.columns[at].name;
            let mut all =
                others.iter().chain([sheet]).filter_map(|one| Some(&one.columns[one.find(name)?]));
            all.any(|column| (2..=MOST_WORDS).contains(&column.seen.len()) && column.repeats())
        };
        // Files named `monday` and `tuesday` are not two classes if a column says what each holds.
        let is_unnamed = classes.len() == entries.len() && entries[0].folder().is_none();
        let differs = |at: usize| {
            entries[0].class.as_ref().is_some_and(|class| {
                sheet.columns[at].holds == Holds::Words
                    && !sheet.columns[at]
                        .seen
                        .iter()
                        .any(|word| names::loosely(word) == names::loosely(class))
            })
        };
        let is_label = |at: &usize| {
            let column = &sheet.columns[*at];
            (names_the_label(&column.name) || names_an_answer(column))
                && (varies(at) || is_unnamed && differs(*at))
        };
        let is_told = schema.names.as_ref().is_some_and(|names| names.contains("{label}"));
        let label = free.iter().copied().rfind(is_label).filter(|_| !is_told);
        if let Some(at) = label {
            account.decide(
                "label",
                format!(
                    "each file is labelled by its column `{}`",
                    names::shown(&sheet.columns[at].name)
                ),
            );
        }
        return Ok(Vec::from_iter(label));
    }
    let unowned =
        Vec::from_iter(free.iter().copied().filter(|&at| !names_individuals(&sheet.columns[at])));
    let has_words = unowned.iter().any(|&at| sheet.columns[at].holds == Holds::Words);
    let is_who =
        !has_words && free.last().is_some_and(|&at| sheet.columns[at].holds == Holds::Words);
    Ok(vec![label::choose(sheet, if is_who { free } else { &unowned }, account)?])
}

/// The one word that a name such as `subject_id` or `run #` has, beside those for a number.
fn noun(column: &Column) -> Option<String> {
    let mut words = names::words(&column.name);
    words.retain(|word| {
        !["id", "no", "nr", "num", "number", "name", "code"].contains(&word.as_str())
    });
    words.pop().filter(|_| words.is_empty())
}

fn names_individuals(column: &Column) -> bool {
    noun(column).is_some_and(|noun| INDIVIDUALS.contains(&noun.as_str())) && holds_codes(column)
}

fn holds_codes(column: &Column) -> bool {
    column.seen.iter().all(|cell| column.number(cell).is_none_or(|number| number.fract() == 0.0))
}

/// Whether a column names people, machines or runs that each have several rows.
fn is_group(sheet: &Sheet, at: usize, files: usize) -> bool {
    let column = &sheet.columns[at];
    let cells = Vec::from_iter(sheet.cells(at));
    let is_in_stretches = 3 * cells.chunk_by(|a, b| a == b).count() <= cells.len();
    let is_sitting = noun(column).is_some_and(|noun| SITTINGS.contains(&noun.as_str()));
    let is_id = names::ends_in(&column.name, &["id"]) && column.holds != Holds::Numbers;
    let is_named = names_individuals(column)
        || is_id && (is_in_stretches || column.seen.len() >= 10)
        || is_sitting && is_in_stretches && holds_codes(column);
    is_named && 2 * column.seen.len() <= column.filled && column.seen.len() * files >= LEAST_GROUPS
}

struct Roles<'a> {
    sheet: &'a Sheet,
    labels: &'a [usize],
    schema: &'a Schema,
    reader: Reader,
}

impl Roles<'_> {
    /// Why a column is no input, if it is not.
    fn objection(&self, at: usize) -> Option<&'static str> {
        let column = &self.sheet.columns[at];
        let is_tag =
            names_an_answer(column) || names_the_label(&column.name) || names_individuals(column);
        let takes_words = matches!(self.schema.kind, None | Some(Kind::Table))
            && !matches!(self.reader, Reader::Import(_));
        let are_few = column.seen.len() <= MOST_WORDS && 3 * column.seen.len() <= column.filled;
        // A row of many readings may end early.
        let is_sparse =
            self.sheet.columns.len() < 64 && 5 * column.filled < 2 * self.sheet.cells(at).count();
        match column.holds {
            Holds::Time => Some("a timestamp"),
            Holds::Id => Some("an id"),
            Holds::Nothing => Some("empty"),
            _ if is_sparse => Some("mostly empty"),
            _ if self.labels.is_empty() && is_tag && column.seen.len() == 1 => {
                Some("it says what or who was recorded")
            }
            _ if self.restates_label(at) => Some("it gives the answer away"),
            Holds::Words if column.seen.len() == 1 => Some("always the same word"),
            Holds::Words if names::ends_in(&column.name, &["id", "uuid", "guid"]) => Some("an id"),
            Holds::Words => (!takes_words || !are_few).then_some("text"),
            Holds::Steps => (!self.is_swept(at)).then_some("a counter"),
            Holds::Numbers => None,
        }
    }

    /// Whether a column is named after the label, and has one value for each of its values.
    fn restates_label(&self, at: usize) -> bool {
        let &[label] = self.labels else { return false };
        let [column, answers] = [at, label].map(|at| &self.sheet.columns[at]);
        if column.seen.len() != answers.seen.len() || column.seen.len() < 2 || !column.repeats() {
            return false;
        }
        let words = names::words(&answers.name);
        let is_alike = |word: &String| words.contains(word) || LABELS.contains(&word.as_str());
        let mut pairs = HashMap::new();
        (names::words(&column.name).iter().any(is_alike) && self.sheet.has_header
            || names_an_answer(column))
            && self
                .sheet
                .cells(at)
                .zip(self.sheet.cells(label))
                .all(|(a, b)| *pairs.entry(a).or_insert(b) == b)
    }

    /// Whether even steps are a setting that a quantity was measured against. Steps of 1 mostly
    /// count rows, so then the quantity must follow them closely.
    fn is_swept(&self, at: usize) -> bool {
        let Some(&label) = self.labels.first() else { return false };
        let [steps, answers] = [at, label].map(|at| self.sheet.numbers(at));
        let column = &self.sheet.columns[label];
        let is_quantity = match self.schema.task {
            Some(task) => task == Goal::Regression,
            None => {
                column.seen.len() > 20 || answers.iter().any(|number| number.fract().abs() > 0.0)
            }
        };
        is_quantity
            && column.holds != Holds::Words
            && !self.schema.is_recording()
            && (steps[1] - steps[0] != 1.0 || correlation(&steps, &answers).abs() > 0.8)
    }
}
