//! Guesses what file names say, beyond their class: whose they are, and of which sensor.

use std::collections::{BTreeSet, HashMap, HashSet};

use super::roles::LEAST_GROUPS;
use crate::data::Schema;
use crate::data::account::Account;
use crate::data::files::pattern::{GAPS, Pattern, class_in};
use crate::data::names::{self, INDIVIDUALS};
use crate::data::read::layout::{self, Entry};
use crate::{Error, Result};

/// Applies the schema's pattern if it has one. Otherwise asks for one if takes have a file for each sensor.
pub fn pick_sensor(entries: &mut Vec<Entry>, schema: &Schema, account: &mut Account) -> Result<()> {
    const SENSORS: [&str; 9] =
        ["acc", "gyr", "mag", "grav", "rot", "orient", "baro", "compass", "quat"];
    const ENDINGS: [&str; 12] = [
        "",
        "el",
        "eler",
        "elerometer",
        "eleration",
        "o",
        "oscope",
        "netometer",
        "ity",
        "ation",
        "meter",
        "ernion",
    ];
    let is_sensor = |word: &String| {
        SENSORS.iter().any(|stem| word.strip_prefix(stem).is_some_and(|end| ENDINGS.contains(&end)))
    };
    if schema.names.is_some() {
        return apply(entries, schema, account);
    }
    let mut takes = HashMap::<_, BTreeSet<&str>>::new();
    for entry in entries.iter() {
        let words = names::words(entry.stem());
        // What tells one take from another in a folder is a number.
        let take =
            Vec::from_iter(words.iter().filter(|word| word.contains(char::is_numeric)).cloned());
        if words.iter().any(is_sensor) {
            let class =
                words.first().filter(|word| entry.folder().is_none() && !is_sensor(word)).cloned();
            takes.entry((entry.path.parent(), class, take)).or_default().insert(entry.stem());
        }
    }
    let Some(stems) = takes.into_values().filter(|stems| stems.len() > 1).min() else {
        return Ok(());
    };
    let first = stems.first().copied().unwrap_or_default();
    let word =
        names::words(first).into_iter().find(is_sensor).filter(|word| word.len() < first.len());
    let pattern = word.map_or(first.into(), |word| format!("*{word}*"));
    let cause = format!(
        "each take has a file for each sensor ({}): which one is meant?",
        names::listed(&stems)
    );
    account.ask(Error::in_file(&schema.path, cause).fix(format!(
        "choose one with `--names \"{pattern}\"`, or join each take's sensors in one file"
    )))
}

fn apply(entries: &mut Vec<Entry>, schema: &Schema, account: &mut Account) -> Result<()> {
    let Some(pattern) = &schema.names else { return Ok(()) };
    if layout::apply(pattern, entries, account)? {
        return Ok(());
    }
    let cause = format!("no file matches `names`, which is `{}`", names::shown(pattern));
    let example = names::shown(&entries[0].steps.join("/"));
    Err(Error::in_file(&schema.path, cause).fix(format!("write it for names such as `{example}`")))
}

/// Settles `names`, and gives each file its class and group.
pub fn choose(
    entries: &mut Vec<Entry>,
    has_label: bool,
    schema: &mut Schema,
    account: &mut Account,
) -> Result<()> {
    let has_splits = entries.iter().any(|entry| entry.part.is_some());
    let is_open = schema.names.is_none() && schema.group.is_none() && schema.split.is_none();
    if is_open && !has_splits && entries.len() > 1 {
        schema.names = pattern(entries, has_label, schema, account)?;
    }
    apply(entries, schema, account)?;
    if !has_label {
        layout::pass_over_untrained(entries, account);
    }
    Ok(())
}

/// Such as `person07` or `S3`.
fn names_someone(word: &str) -> bool {
    let (stem, number) = names::numbered(word);
    let stem = stem.trim_end_matches(GAPS).to_lowercase();
    number.is_some()
        && (INDIVIDUALS.contains(&stem.as_str())
            || ["p", "s", "u", "session", "unit"].contains(&stem.as_str()))
}

/// A file name's words, each with the gap after it. `person_07` is one word.
fn tokens(stem: &str) -> Vec<&str> {
    let mut tokens: Vec<&str> = Vec::new();
    let mut end = 0;
    for token in stem.split_inclusive(GAPS) {
        end += token.len();
        let joined = tokens.last().map(|last| &stem[end - token.len() - last.len()..end]);
        if let Some(joined) = joined.filter(|joined| names_someone(joined.trim_end_matches(GAPS))) {
            tokens.pop();
            tokens.push(joined);
        } else {
            tokens.push(token);
        }
    }
    tokens
}

/// Whether each of two kinds of word goes with most of the other, as people and classes do.
fn crosses(a: &[&str], b: &[&str]) -> bool {
    let pairs = HashSet::<(&&str, &&str)>::from_iter(a.iter().zip(b));
    let [a, b] = [a, b].map(|all| HashSet::<&&str>::from_iter(all).len());
    a.min(b) >= 2 && a.max(b) >= LEAST_GROUPS && 4 * pairs.len() >= 3 * a * b
}

fn are_people(words: &[&str]) -> bool {
    words.iter().all(|word| names_someone(word))
        && HashSet::<&&str>::from_iter(words).len() >= LEAST_GROUPS
}

fn are_words(words: &[&str]) -> bool {
    let is_plain = |letter: char| letter.is_alphabetic() || GAPS.contains(&letter);
    words.iter().all(|word| word.len() > 1 && word.chars().all(is_plain))
}

/// What paths seem to say.
enum Reading<'a> {
    Pattern(String),
    /// Words that cross the classes, and the patterns for their being groups and their being classes.
    Doubt(Vec<&'a str>, [String; 2]),
}

fn pattern(
    entries: &[Entry],
    has_label: bool,
    schema: &Schema,
    account: &mut Account,
) -> Result<Option<String>> {
    let fits = |reading: &Reading| {
        let (Reading::Pattern(text) | Reading::Doubt(_, [text, _])) = reading;
        Pattern::new(text).is_ok_and(|pattern| {
            entries.iter().all(|entry| pattern.find(&entry.steps.join("/")).is_some())
        })
    };
    match in_folders(entries, has_label).or_else(|| in_names(entries, has_label)).filter(fits) {
        Some(Reading::Pattern(pattern)) => Ok(Some(pattern)),
        Some(Reading::Doubt(_, [groups, _])) if has_label => {
            Ok(Some(groups.replace("{label}", "*")))
        }
        Some(Reading::Doubt(words, [groups, classes])) => {
            let example = names::shown(&entries[0].steps.join("/"));
            let words = names::listed(BTreeSet::from_iter(words));
            let cause = format!(
                "in names such as `{example}`, are {words} people or machines, or are \
                 they the classes?"
            );
            let fix = format!(
                "give `--names \"{groups}\"` or `--names \"{classes}\"`; if neither, \
                 `--split random`"
            );
            account.ask(Error::in_file(&schema.path, cause).fix(fix)).map(|()| None)
        }
        // Each labelled log is one sitting.
        None => Ok((has_label && entries.len() >= LEAST_GROUPS && entries[0].folder().is_none())
            .then(|| "{group}".into())),
    }
}

fn in_folders(entries: &[Entry], has_label: bool) -> Option<Reading<'_>> {
    let depth = entries[0].steps.len();
    let level = |at: usize| Vec::from_iter(entries.iter().map(|entry| entry.steps[at].as_str()));
    let below = |at: usize| "/*".repeat(depth - 1 - at);
    if depth == 1 || entries.iter().any(|entry| entry.steps.len() != depth) {
        return None;
    } else if are_people(&level(0)) {
        let stems = Vec::from_iter(entries.iter().map(|entry| class_in(entry.stem())));
        let stems = Vec::from_iter(stems.iter().map(String::as_str));
        return match depth {
            _ if has_label => Some(Reading::Pattern(format!("{{group}}{}", below(0)))),
            2 => (are_words(&stems) && crosses(&stems, &level(0))).then(|| {
                Reading::Doubt(level(0), ["{group}/{label}#", "{label}/*"].map(String::from))
            }),
            _ => Some(Reading::Pattern(format!("{{group}}/{{label}}{}", below(1)))),
        };
    }
    (1..depth - 1).find_map(|at| {
        let groups = format!("{{group}}{}", below(at));
        if are_people(&level(at)) {
            return Some(Reading::Pattern(groups));
        }
        let classes = format!("{{group}}/{}{{label}}{}", "*/".repeat(at - 1), below(at));
        (are_words(&level(at)) && crosses(&level(at), &level(0)))
            .then(|| Reading::Doubt(level(at), [groups, classes]))
    })
}

fn in_names(entries: &[Entry], has_label: bool) -> Option<Reading<'_>> {
    let split = Vec::from_iter(entries.iter().map(|entry| tokens(entry.stem())));
    let word = |at: usize| Vec::from_iter(split.iter().map(|all| all[at].trim_end_matches(GAPS)));
    let gap = |at: usize| &split[0][at][split[0][at].trim_end_matches(GAPS).len()..];
    let folders = Vec::from_iter(entries.iter().map(|entry| entry.folder().unwrap_or_default()));
    let is_class_in_name = !has_label && entries[0].folder().is_none();
    (0..split.iter().map(Vec::len).min()?).find_map(|at| {
        let words = word(at);
        let before = String::from_iter((0..at).flat_map(|at| ["*", gap(at)]));
        let after = if gap(at).is_empty() { String::new() } else { format!("{}*", gap(at)) };
        // `{group}` stops at the first gap, so a gap inside a word is spelt out.
        let group =
            format!("{}{{group}}", words[0].rfind(GAPS).map_or("", |gap| &words[0][..=gap]));
        let second = || format!("{{label}}{}{group}{after}", gap(0));
        match (is_class_in_name, at, are_people(&words)) {
            (false, _, true) => Some(Reading::Pattern(format!("{before}{group}{after}"))),
            (false, _, false) if are_words(&words) && crosses(&words, &folders) => {
                Some(Reading::Doubt(
                    words,
                    [
                        format!("{before}{group}{after}"),
                        format!("{{group}}/{before}{{label}}{after}"),
                    ],
                ))
            }
            (true, 0, true) => Some(Reading::Pattern(format!("{group}{}{{label}}#", gap(0)))),
            (true, 1, true) => Some(Reading::Pattern(second())),
            (true, 1, false) if are_words(&words) && crosses(&words, &word(0)) => {
                Some(Reading::Doubt(words, [second(), format!("{{group}}{}{{label}}#", gap(0))]))
            }
            _ => None,
        }
    })
}
