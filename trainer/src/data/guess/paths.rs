//! Guesses what file names say, beyond their class: whose they are, and of which sensor.

use std::collections::{BTreeSet, HashMap, HashSet};

use crate::data::Schema;
use crate::data::account::Account;
use crate::data::files::pattern::{GAPS, Pattern, class_in};
use crate::data::names::{self, INDIVIDUALS};
use crate::data::read::listing::{self, Entry};
use crate::{Error, Result};

/// With fewer groups than this, there is not one for each split.
pub const LEAST_GROUPS: usize = 3;

/// Applies the schema's pattern if it has one. Otherwise asks for one if takes have a file for each sensor.
pub fn pick_sensor(entries: &mut Vec<Entry>, schema: &Schema, account: &mut Account) -> Result<()> {
    const SENSORS: [&str; 12] = [
        "acc",
        "accel",
        "accelerometer",
        "gyr",
        "gyro",
        "gyroscope",
        "mag",
        "magnetometer",
        "gravity",
        "orientation",
        "barometer",
        "compass",
    ];
    if schema.names.is_some() {
        return apply(entries, schema, account);
    }
    let mut takes = HashMap::<_, BTreeSet<&str>>::new();
    for entry in entries.iter() {
        let mut words = names::words(entry.stem());
        let Some(at) = words.iter().position(|word| SENSORS.contains(&word.as_str())) else {
            continue;
        };
        words.remove(at);
        takes.entry((entry.path.parent(), words)).or_default().insert(entry.stem());
    }
    let Some(stems) = takes.into_values().filter(|stems| stems.len() > 1).min() else {
        return Ok(());
    };
    let word = stems
        .iter()
        .flat_map(|stem| names::words(stem))
        .find(|word| SENSORS.contains(&word.as_str()));
    let first = stems.first().copied().unwrap_or_default();
    let pattern = if names::words(first).len() == 1 {
        first.into()
    } else {
        format!("*{}*", word.unwrap_or_default())
    };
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
    if listing::apply(pattern, entries, account)? {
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
        listing::pass_over_untrained(entries, account);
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

/// Whether several `values` each go with several `keys`, as people do with what they record.
fn crosses(values: &[&str], keys: &[&str], least: usize) -> bool {
    let pairs = HashSet::<(&&str, &&str)>::from_iter(values.iter().zip(keys));
    let [values, keys] = [values, keys].map(|all| HashSet::<&&str>::from_iter(all).len());
    values >= least && keys >= 2 && 4 * pairs.len() >= 3 * values * keys
}

fn pattern(
    entries: &[Entry],
    has_label: bool,
    schema: &Schema,
    account: &mut Account,
) -> Result<Option<String>> {
    let classes =
        Vec::from_iter(entries.iter().map(|entry| entry.class.as_deref().unwrap_or_default()));
    let are_people = |words: &[&str]| {
        words.iter().all(|word| names_someone(word))
            && HashSet::<&&str>::from_iter(words).len() >= LEAST_GROUPS
    };
    let are_words = |words: &[&str]| {
        words.iter().all(|word| word.len() > 1 && word.chars().all(char::is_alphabetic))
    };
    let are_names = |words: &[&str]| are_words(words) && crosses(words, &classes, LEAST_GROUPS);
    let ask = |account: &mut Account, what: &str, pattern: &str, otherwise: &str| {
        let example = names::shown(&entries[0].steps.join("/"));
        let cause = format!("what do names such as `{example}` say? {what}");
        let fix = format!(
            "if so give `--names \"{pattern}\"`, and if they are classes `--names \"{otherwise}\"`; if neither, `--split random`"
        );
        account.ask(Error::in_file(&schema.path, cause).fix(fix)).map(|()| None)
    };

    let depth = entries[0].steps.len();
    let stems = Vec::from_iter(entries.iter().map(|entry| class_in(entry.stem())));
    let stems = Vec::from_iter(stems.iter().map(String::as_str));
    for level in (0..depth - 1).filter(|_| entries.iter().all(|entry| entry.steps.len() == depth)) {
        let folders = Vec::from_iter(entries.iter().map(|entry| entry.steps[level].as_str()));
        let below = "/*".repeat(depth - 1 - level);
        match level {
            0 if has_label && are_people(&folders) => return Ok(Some(format!("{{group}}{below}"))),
            0 if are_people(&folders) && depth > 2 => {
                return Ok(Some(format!("{{group}}/{{label}}{}", &below[2..])));
            }
            0 if are_people(&folders)
                && crosses(&stems, &folders, 2)
                && stems.iter().all(|stem| !names_someone(stem)) =>
            {
                return ask(account, "Are the folders people?", "{group}/{label}#", "{label}/*");
            }
            1.. if are_people(&folders) || are_names(&folders) => {
                return Ok(Some(format!("{{group}}{below}")));
            }
            _ => {}
        }
    }

    let is_in_name = !has_label && entries[0].folder().is_none();
    let split = Vec::from_iter(entries.iter().map(|entry| tokens(entry.stem())));
    let word = |at: usize| Vec::from_iter(split.iter().map(|all| all[at].trim_end_matches(GAPS)));
    for at in 0..split.iter().map(Vec::len).min().unwrap_or(0) {
        let gap = |at: usize| &split[0][at][word(at)[0].len()..];
        let before = String::from_iter((0..at).flat_map(|at| ["*", gap(at)]));
        let after = if gap(at).is_empty() { String::new() } else { format!("{}*", gap(at)) };
        let words = word(at);
        // `{group}` stops at the first gap, so a gap inside a word is spelt out.
        let prefix = words[0].rfind(GAPS).map_or("", |gap| &words[0][..=gap]);
        let group = format!("{prefix}{{group}}");
        let pattern = match at {
            _ if !is_in_name && are_people(&words) => format!("{before}{group}{after}"),
            _ if !is_in_name && are_names(&words) && has_label => format!("{before}{group}{after}"),
            _ if !is_in_name && are_names(&words) => {
                let [people, classes] =
                    ["{group}", "{label}"].map(|part| format!("{before}{part}{after}"));
                let what = format!(
                    "Are {} people or machines?",
                    names::listed(BTreeSet::from_iter(words))
                );
                return ask(account, &what, &people, &format!("{{group}}/{classes}"));
            }
            0 if is_in_name && are_people(&words) && split[0].len() > 1 => {
                format!("{group}{}{{label}}#", gap(0))
            }
            1 if is_in_name && are_people(&words) => format!("{{label}}{}{group}{after}", gap(0)),
            1 if is_in_name && are_words(&words) && crosses(&words, &word(0), LEAST_GROUPS) => {
                let pattern = format!("{{label}}{}{{group}}{after}", gap(0));
                return ask(account, "Are the second words people?", &pattern, "{label}#");
            }
            _ => continue,
        };
        let compiled = Pattern::new(&pattern).ok();
        let fits =
            |entry: &Entry| compiled.as_ref().and_then(|one| one.find(entry.stem())).is_some();
        if entries.iter().all(fits) {
            return Ok(Some(pattern));
        }
    }
    // Each labelled log is one sitting.
    Ok((has_label && entries.len() >= LEAST_GROUPS && depth == 1).then(|| "{group}".into()))
}
