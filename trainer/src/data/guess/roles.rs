//! Tells which columns name groups, and which are no inputs.

use std::collections::HashMap;

use crate::data::account::{Account, Reader};
use crate::data::names::{self, INDIVIDUALS, SITTINGS};
use crate::data::statistics::{autocorrelation, correlation};
use crate::data::table::{Column, Holds, LABELS, Sheet, names_the_label};
use crate::data::{Goal, Kind, Schema};
use crate::{Error, Result};

/// The most words that a column may have, to be an input.
pub const MOST_WORDS: usize = 64;
/// With fewer groups than this, there is not one for each split.
pub const LEAST_GROUPS: usize = 3;

/// Words for a column that is seldom anything but the answer.
const ANSWERS: [&str; 14] = [
    "label",
    "class",
    "target",
    "species",
    "activity",
    "gesture",
    "digit",
    "letter",
    "diagnosis",
    "outcome",
    "fault",
    "pose",
    "cultivar",
    "variety",
];

pub fn names_an_answer(column: &Column) -> bool {
    let words = names::words(&column.name);
    let last = words.iter().rfind(|word| !["id", "name", "code", "type"].contains(&word.as_str()));
    last.is_some_and(|word| ANSWERS.contains(&word.as_str()))
}

/// The one word that a name such as `subject_id` or `run #` has, beside those for a number.
fn noun(column: &Column) -> Option<String> {
    let mut words = names::words(&column.name);
    words.retain(|word| {
        !["id", "no", "nr", "num", "number", "name", "code"].contains(&word.as_str())
    });
    words.pop().filter(|_| words.is_empty())
}

pub fn names_individuals(column: &Column) -> bool {
    noun(column).is_some_and(|noun| INDIVIDUALS.contains(&noun.as_str())) && holds_codes(column)
}

pub fn holds_codes(column: &Column) -> bool {
    column.seen.iter().all(|cell| column.number(cell).is_none_or(|number| number.fract() == 0.0))
}

/// The one of `columns` that names people, machines or runs, if any does.
pub fn group(sheet: &Sheet, columns: &[usize], labels: &[usize], files: usize) -> Option<usize> {
    // Many names that each go with one answer are individuals, which a model could learn by heart.
    let tells_answers = |at: usize| {
        let column = &sheet.columns[at];
        let are_many = column.holds == Holds::Words
            && column.seen.len() >= 10
            && 2 * column.seen.len() <= column.filled;
        let is_told = |&label: &usize| {
            let answers = &sheet.columns[label];
            (answers.holds != Holds::Words || column.seen.len() >= 3 * answers.seen.len())
                && decides(sheet, at, label)
        };
        are_many && labels.first().is_some_and(is_told)
    };
    let groups =
        columns.iter().copied().filter(|&at| is_group(sheet, at, files) || tells_answers(at));
    groups.min_by_key(|&at| !names_individuals(&sheet.columns[at]))
}

/// Whether each value of one column always goes with the same value of another.
fn decides(sheet: &Sheet, one: usize, other: usize) -> bool {
    let mut pairs = HashMap::new();
    sheet.cells(one).zip(sheet.cells(other)).all(|(a, b)| *pairs.entry(a).or_insert(b) == b)
}

/// Whether a column names people, machines or runs that each have several rows.
fn is_group(sheet: &Sheet, at: usize, files: usize) -> bool {
    let column = &sheet.columns[at];
    let cells = Vec::from_iter(sheet.cells(at));
    let is_in_stretches = 3 * cells.chunk_by(|a, b| a == b).count() <= cells.len();
    let is_sitting = noun(column).is_some_and(|noun| SITTINGS.contains(&noun.as_str()));
    let is_id = names::ends_in(&column.name, &["id", "serial", "sn", "mac"])
        && column.holds != Holds::Numbers;
    let is_named = names_individuals(column)
        || is_id && (is_in_stretches || column.seen.len() >= 10)
        || is_sitting && is_in_stretches && holds_codes(column);
    is_named && 2 * column.seen.len() <= column.filled && column.seen.len() * files >= LEAST_GROUPS
}

pub struct Roles<'a> {
    pub sheet: &'a Sheet,
    pub labels: &'a [usize],
    pub schema: &'a Schema,
    pub reader: Reader,
}

impl Roles<'_> {
    /// Why a column is no input, if it is not.
    pub fn objection(&self, at: usize) -> Option<&'static str> {
        let column = &self.sheet.columns[at];
        let is_tag =
            names_an_answer(column) || names_the_label(&column.name) || names_individuals(column);
        let takes_words = self.schema.shape.is_none()
            && matches!(self.schema.kind, None | Some(Kind::Table))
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
            Holds::Numbers => {
                (self.schema.is_recording() && self.counts_round(at)).then_some("a counter")
            }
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
        let is_named = names::words(&column.name).iter().any(is_alike) && self.sheet.has_header;
        (is_named || names_an_answer(column)) && decides(self.sheet, at, label)
    }

    /// Whether a column counts up by one, and now and then starts again.
    fn counts_round(&self, at: usize) -> bool {
        let numbers = self.sheet.numbers(at);
        let counted =
            numbers.windows(2).filter(|pair| pair[0].fract() == 0.0 && pair[1] == pair[0] + 1.0);
        numbers.len() >= 40 && 20 * counted.count() >= 19 * numbers.len()
    }

    /// Whether a column's few words take turns from row to row, as two sensors' lines do.
    pub fn alternates(&self, at: usize) -> bool {
        let column = &self.sheet.columns[at];
        let cells = Vec::from_iter(self.sheet.cells(at).take(100));
        let period = column.seen.len();
        column.holds == Holds::Words
            && (2..=4).contains(&period)
            && cells.len() >= 4 * period
            && cells.iter().zip(&cells[period..]).all(|(a, b)| a == b)
    }

    /// The answers, if they are a quantity of a table's rows.
    fn quantities(&self) -> Option<Vec<f64>> {
        let &label = self.labels.first().filter(|_| !self.schema.is_recording())?;
        let (column, answers) = (&self.sheet.columns[label], self.sheet.numbers(label));
        let is_quantity = match self.schema.task {
            Some(task) => task == Goal::Regression,
            None => {
                column.seen.len() > 20 || answers.iter().any(|number| number.fract().abs() > 0.0)
            }
        };
        (is_quantity && column.holds != Holds::Words).then_some(answers)
    }

    /// Whether even steps are a setting that a quantity was measured against. Steps of 1 mostly
    /// count rows, so then the quantity must follow them closely.
    fn is_swept(&self, at: usize) -> bool {
        let steps = self.sheet.numbers(at);
        self.quantities().is_some_and(|answers| {
            steps[1] - steps[0] != 1.0 || correlation(&steps, &answers).abs() > 0.8
        })
    }

    /// Asks about a lone count or `t` that a quantity follows smoothly, as it would time or a sweep.
    pub fn ask_of_sweeps(&self, columns: &[usize], account: &mut Account) -> Result<()> {
        let column = |at: usize| &self.sheet.columns[at];
        let rising = Vec::from_iter(
            columns
                .iter()
                .copied()
                .filter(|&at| matches!(column(at).holds, Holds::Time | Holds::Steps)),
        );
        let &[at] = &rising[..] else { return Ok(()) };
        let is_unclear = if column(at).holds == Holds::Time {
            column(at).name == "t"
        } else {
            !self.is_swept(at)
        };
        let is_smooth =
            || self.quantities().is_some_and(|answers| autocorrelation(&answers, 1) > 0.9);
        if !is_unclear || columns.len() == 1 || !is_smooth() {
            return Ok(());
        }
        let name = names::shown(&column(at).name);
        let cause = format!(
            "the answers follow `{name}` smoothly: is it the time, or an input that was swept?"
        );
        account.ask(
            Error::in_file(&self.sheet.path, cause)
                .fix(format!("give `--clock {name}` or `--keep {name}`")),
        )
    }
}
