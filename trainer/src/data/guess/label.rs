//! Guesses which column holds the answers.

use crate::data::account::Account;
use crate::data::answers::names_a_class;
use crate::data::names;
use crate::data::table::{Column, Holds, LABELS, Sheet, names_the_label};
use crate::{Error, Result};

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

/// One of `candidates` that is named as the answers are, or else the last, or else the first.
pub fn choose(sheet: &Sheet, candidates: &[usize], account: &mut Account) -> Result<usize> {
    let column = |at: usize| &sheet.columns[at];
    let usable = Vec::from_iter(candidates.iter().copied().filter(|&at| may_be_label(sheet, at)));
    let named = candidates.iter().rfind(|&&at| names_the_label(&column(at).name));
    let ends_so = |at: &&usize| names::ends_in(&column(**at).name, &["label", "target"]);
    if let Some(&at) = named.or(usable.iter().rfind(ends_so)) {
        return Ok(at);
    }
    let (Some(&first), Some(&last)) = (usable.first(), usable.last()) else {
        return Err(Error::in_file(&sheet.path, "no column holds the answers")
            .fix("add a column named `label`, with each row's class or quantity"));
    };
    let worded =
        Vec::from_iter(usable.iter().copied().filter(|&at| column(at).holds == Holds::Words));
    let answers = Vec::from_iter(worded.iter().copied().filter(|&at| names_an_answer(column(at))));
    // One of `x1` to `x9`, or of `ax`, `ay` and `az`, is no answer.
    let is_sibling = usable.len() > 2
        && sheet.has_header
        && are_siblings(column(usable[usable.len() - 2]), column(last));
    let mut ask = |taken: usize, other: usize| {
        let [a, b] = [taken, other].map(|at| names::shown(&column(at).name));
        let cause = format!("which column holds the answers: `{a}`, `{b}` or another?");
        account.ask(
            Error::in_file(&sheet.path, cause).fix("name it with `--label`, or `label` in [data]"),
        )?;
        account.note(format!("`{a}` is taken for the answers"));
        Ok(taken)
    };
    match (&worded[..], &answers[..]) {
        (_, &[only]) => Ok(only),
        (&[only], _)
            if only == last || is_sibling || only == first && names_a_class(&column(only).name) =>
        {
            Ok(only)
        }
        (&[only], _) => ask(only, last),
        _ if first != last && is_label_first(sheet, column(first), column(last)) => Ok(first),
        _ if first != last
            && worded.len() == usable.len()
            && !names_a_class(&column(last).name) =>
        {
            ask(last, first)
        }
        _ => Ok(last),
    }
}

fn holds_classes(column: &Column) -> bool {
    let is_code = |cell: &String| column.number(cell).is_none_or(|number| number.fract() == 0.0);
    column.seen.len() <= 30 && column.repeats() && column.seen.iter().all(is_code)
}

fn are_siblings(a: &Column, b: &Column) -> bool {
    let [(stem_a, number_a), (stem_b, number_b)] =
        [a, b].map(|column| names::numbered(&column.name));
    let is_axis =
        a.name.to_lowercase().replace('y', "z") == b.name.to_lowercase().replace('y', "z");
    stem_a == stem_b && number_a.is_some() && number_b.is_some() || is_axis
}

fn may_be_label(sheet: &Sheet, at: usize) -> bool {
    let (column, is_last) = (&sheet.columns[at], at + 1 == sheet.columns.len());
    match column.holds {
        Holds::Numbers => true,
        Holds::Words if column.filled < 10 => true,
        Holds::Words => {
            column.seen.len() > 1
                && (2 * column.seen.len() <= column.filled || is_last && column.repeats())
                || is_last && sheet.columns.len() == 2
                || column.seen.len() == 1 && !sheet.is_surveyed()
        }
        // Such as `class_id`, or the `y` of a straight line.
        Holds::Id => column.repeats() && (is_last || names::has_word(&column.name, &LABELS)),
        Holds::Steps => is_last && at == 1,
        Holds::Time | Holds::Nothing => false,
    }
}

fn is_label_first(sheet: &Sheet, first: &Column, last: &Column) -> bool {
    if sheet.has_header {
        let is_likely = |column: &Column| {
            column.name.eq_ignore_ascii_case("y")
                || names_a_class(&column.name) && holds_classes(column)
                || names_an_answer(column)
        };
        return is_likely(first) && !is_likely(last) && last.holds != Holds::Words;
    }
    let is_coded = |column: &Column| column.holds != Holds::Words && holds_classes(column);
    // Tables of pixels put the label first, and their last pixel is a corner that seldom changes.
    let is_corner = sheet.columns.len() > 64 && last.seen.len() == 1 && first.seen.len() > 1;
    is_coded(first) && last.holds != Holds::Words && (!is_coded(last) || is_corner)
}
