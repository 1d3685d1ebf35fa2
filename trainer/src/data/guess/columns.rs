//! Guesses each column's role: answer, group, clock, input or none.

use std::collections::{HashMap, HashSet};

use super::roles::{self, Roles};
use super::shape::Hints;
use super::{label, recordings};
use crate::data::account::Account;
use crate::data::names;
use crate::data::read::bind;
use crate::data::read::layout::Entry;
use crate::data::table::{Holds, Series, Sheet};
use crate::data::{Kind, Schema};
use crate::{Error, Result};

/// Files of other classes that are looked at, beside the first.
const OTHER_FILES: usize = 3;

/// Sets the schema's keys that name columns, and `kind` if the files are recordings.
pub fn choose(entries: &[Entry], schema: &mut Schema, account: &mut Account) -> Result<Hints> {
    let look = if schema.columns.is_empty() { Sheet::survey } else { Sheet::open };
    let mut sheet = look(&entries[0].path)?;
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

    let [ignored, kept, listed] =
        [&ignored, &kept, &pinned].map(|all| HashSet::<usize>::from_iter(all.iter().copied()));
    let is_free = |at: &usize| {
        !ignored.contains(at) && !kept.contains(at) && !listed.contains(at) && Some(*at) != group
    };
    let free = Vec::from_iter((0..sheet.columns.len()).filter(is_free));
    let labels = label::choose(entries, &sheet, &others, &free, schema, account)?;
    if let Some(at) = clock.into_iter().chain(group).find(|at| labels.contains(at)) {
        let cause = format!(
            "`{}` cannot be both the label and the clock or the group",
            names::shown(&name(at))
        );
        return Err(Error::in_file(&sheet.path, cause));
    }
    let spare = sheet.all_but(labels.iter().chain(&kept).chain(&pinned));
    let names_groups = schema.names.as_ref().is_some_and(|names| names.contains("{group}"));
    if group.is_some() && names_groups {
        return Err(
            Error::new("`group` and `names` both say what the groups are").fix("keep one of them")
        );
    }
    if group.is_none() && schema.split.is_none() && !names_groups && entries[0].part.is_none() {
        group = roles::group(&sheet, &spare, &labels, entries.len());
    }
    let spare = Vec::from_iter(spare.into_iter().filter(|&at| Some(at) != group));
    recordings::kind(entries, &sheet, &others, &labels, schema, account);
    clock = clock.or(bind::clock(&sheet, &spare, schema.is_recording())
        .filter(|_| sheet.columns.len() > labels.len() + 1));

    let roles = Roles { sheet: &sheet, labels: &labels, schema, reader: account.reader };
    if pinned.is_empty() && schema.clock.is_none() {
        let open = Vec::from_iter(spare.iter().copied().filter(|at| !ignored.contains(at)));
        roles.ask_of_sweeps(&open, account)?;
    }
    if roles.schema.is_recording()
        && let Some(&at) = spare.iter().find(|&&at| roles.alternates(at) && !ignored.contains(&at))
    {
        let cause = format!(
            "its rows take turns by `{}`, so they are not readings of the same channels",
            names::shown(&name(at))
        );
        account.ask(
            Error::in_file(&sheet.path, cause)
                .fix("give each reading one row, or else leave that column out with `--ignore`"),
        )?;
    }
    if sheet.is_stamped() && pinned.is_empty() && !account.reader.asks() {
        account.decide("columns", "the value after the monitor's time is an input");
    }
    let reason = |at: usize| match () {
        _ if Some(at) == group => Some("the group"),
        _ if kept.contains(&at) && !ignored.contains(&at) => None,
        _ if Some(at) == clock && !listed.contains(&at) => Some("the clock"),
        _ if ignored.contains(&at) => Some("ignored"),
        _ if !pinned.is_empty() => (!listed.contains(&at)).then_some("not in `columns`"),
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
    let hints = Hints::new(
        &sheet,
        &inputs,
        series.as_ref().filter(|series| pinned.is_empty() || series.columns == inputs),
    );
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
    let given = std::mem::take(&mut schema.words).into_iter();
    let given = given.map(|(column, list)| Ok((sheet.require(&column)?, list)));
    let mut words: HashMap<usize, Vec<String>> = given.collect::<Result<_>>()?;
    for &at in &inputs {
        let list = words.remove(&at).or((sheet.columns[at].holds == Holds::Words).then(Vec::new));
        schema.words.extend(list.map(|list| (name(at), list)));
        schema.units.extend(sheet.columns[at].unit.clone().map(|unit| (name(at), unit)));
    }
    if let Some(log) = &mut schema.log {
        let columns = require(log)?;
        if let Some(&at) = columns
            .iter()
            .find(|at| !inputs.contains(at) || sheet.columns[**at].holds == Holds::Words)
        {
            let cause = format!(
                "`log` has no effect on `{}`, which is no input of numbers",
                names::shown(&name(at))
            );
            return Err(Error::in_file(&sheet.path, cause).fix("take it out of `log`"));
        }
        *log = columns.into_iter().map(name).collect();
    }
    let is_row =
        schema.shape.is_none() && matches!(schema.kind, None | Some(Kind::Table | Kind::Recording));
    if let Some(column) = schema.words.keys().next().filter(|_| !is_row) {
        let cause =
            format!("`{}` holds words, which a signal or a picture cannot", names::shown(column));
        return Err(Error::in_file(&sheet.path, cause).fix("leave it out with `ignore`"));
    }
    schema.columns = inputs.into_iter().map(name).collect();
    schema.ignore = left_out.into_iter().map(|(at, _)| name(at)).collect();
    schema.label = labels.into_iter().map(name).collect();
    schema.group = group.map(name);
    schema.clock = clock.map(name);
    Ok(hints)
}
