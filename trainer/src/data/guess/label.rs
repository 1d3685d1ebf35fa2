//! Guesses which column holds the answers.

use std::collections::HashSet;

use super::roles::{MOST_WORDS, holds_codes, names_an_answer, names_individuals};
use crate::data::account::Account;
use crate::data::answers::names_a_class;
use crate::data::read::layout::Entry;
use crate::data::statistics::mean;
use crate::data::table::{Column, Holds, LABELS, Sheet, names_the_label};
use crate::data::{Schema, names};
use crate::{Error, Result};

/// The columns of answers. There are none if each file's path gives its class.
pub fn choose(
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
    Ok(vec![among(sheet, if is_who { free } else { &unowned }, account)?])
}

/// One of `candidates` that is named as the answers are, or else the last, or else the first.
fn among(sheet: &Sheet, candidates: &[usize], account: &mut Account) -> Result<usize> {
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
        _ if column(last).holds != Holds::Words && is_first_the_odd_one(sheet) => ask(last, first),
        _ => Ok(last),
    }
}

fn holds_classes(column: &Column) -> bool {
    column.seen.len() <= 30 && column.repeats() && holds_codes(column)
}

/// Whether, in a long row with no header, the first column is the one that is unlike its neighbour.
fn is_first_the_odd_one(sheet: &Sheet) -> bool {
    let count = sheet.columns.len();
    let step = |a: usize, b: usize| (mean(&sheet.numbers(a)) - mean(&sheet.numbers(b))).abs();
    let may_be = !sheet.has_header && count > 64 && sheet.columns[0].seen.len() > 1;
    may_be && holds_classes(&sheet.columns[0]) && step(0, 1) > step(count - 1, count - 2)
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
