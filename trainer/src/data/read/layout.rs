//! The split, class and group that each file's path gives.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::Result;
use crate::data::account::{Account, Level};
use crate::data::files::pattern::{self, Pattern};
use crate::data::samples::Part;
use crate::data::table::impulse;
use crate::data::{files, names};

/// One table, recording or picture.
#[derive(Clone)]
pub struct Entry {
    pub path: PathBuf,
    /// The folders below any split's, and then the name without its extension.
    pub steps: Vec<String>,
    pub part: Option<Part>,
    /// `None` for a file that was given by itself.
    pub class: Option<String>,
    pub group: Option<String>,
}

impl Entry {
    pub fn new(path: PathBuf, root: &Path) -> Self {
        let below = path.strip_prefix(root).unwrap_or(&path).iter();
        let mut steps = Vec::from_iter(below.map(|step| step.to_string_lossy().trim().to_owned()));
        if let Some(name) = steps.last_mut() {
            let unpacked = name.trim_end_matches(".gz");
            name.truncate(unpacked.rfind('.').unwrap_or(unpacked.len()));
        }
        Self { path, steps, part: None, class: None, group: None }
    }

    /// Its first folder.
    pub fn folder(&self) -> Option<&str> {
        self.steps.first().filter(|_| self.steps.len() > 1).map(String::as_str)
    }

    pub fn stem(&self) -> &str {
        self.steps.last().map_or("", String::as_str)
    }
}

/// Gives each of a folder's data files its split and class. `others` are the files beside them.
pub fn arrange(
    entries: &mut Vec<Entry>,
    others: &[PathBuf],
    classes: &[String],
    account: &mut Account,
) -> Result<()> {
    find_splits(entries, classes, account);
    // Guesses are made from the first files, which must not be the test split's.
    entries.sort_by_key(|entry| entry.part != Some(Part::Train));
    find_classes(entries, account);
    relabel(entries, others)
}

/// Steps into any folder that only wraps the data, and takes the names of splits out of the paths.
fn find_splits(entries: &mut Vec<Entry>, classes: &[String], account: &mut Account) {
    unwrap(entries, classes);
    let is_split_at = |&level: &usize| {
        let named = entries.iter().map(|entry| Part::in_name(entry.steps.get(level)?));
        let named = Vec::from_iter(named);
        let has = |wanted| named.iter().flatten().any(|(part, _)| *part == wanted);
        // `train_set` and `test_set` are splits, but not `train_station` and `test_tube`.
        let folders = entries.iter().zip(&named).filter(|(entry, _)| level + 1 < entry.steps.len());
        let rests =
            HashSet::<_>::from_iter(folders.filter_map(|(_, named)| Some(&named.as_ref()?.1)));
        // Beside folders that are not splits, `train` alone is a class, as among vehicles.
        let has_others =
            has(Part::Test) || has(Part::Validation) || named.iter().all(Option::is_some);
        has(Part::Train)
            && has_others
            && rests.len() <= 2 - usize::from(!rests.contains(&String::new()))
    };
    let Some(level) = (0..2).find(is_split_at).filter(|_| entries.len() > 1) else { return };
    let mut steps = entries.iter().filter_map(|entry| entry.steps.get(level));
    if let Some(name) = steps
        .find(|name| Part::in_name(name).is_some() && (level > 0 || Part::named(name).is_none()))
    {
        account
            .change(format!("names such as `{}` are splits, and not classes", names::shown(name)));
    }
    keep(entries, "passed over, as in no split", account, |entry| {
        let Some((part, rest)) = entry.steps.get(level).and_then(|step| Part::in_name(step)) else {
            return false;
        };
        entry.part = Some(part);
        entry.steps.splice(level..=level, (level + 1 == entry.steps.len()).then_some(rest));
        true
    });
    // An archive may unpack to `train/train`.
    for entry in entries.iter_mut().filter(|entry| entry.steps.len() > 2) {
        if Part::in_name(&entry.steps[0]).map(|(part, _)| part) == entry.part {
            entry.steps.remove(0);
        }
    }
}

/// Passes over the held-out files of a class that no training file has, such as unlabelled ones.
pub fn pass_over_untrained(entries: &mut Vec<Entry>, account: &mut Account) {
    let class = |entry: &Entry| entry.class.as_deref().map(names::loosely);
    let training = entries.iter().filter(|entry| entry.part == Some(Part::Train));
    let trained = HashSet::<_>::from_iter(training.map(class));
    if trained.is_empty() {
        return;
    }
    let reason = "passed over, as of a class that the training split lacks";
    keep(entries, reason, account, |entry| entry.part.is_none() || trained.contains(&class(entry)));
}

fn unwrap(entries: &mut [Entry], classes: &[String]) {
    let classes = names::Index::new(classes);
    while let Some(folder) = entries[0].folder()
        && classes.find(folder).is_none()
        && entries.iter().all(|entry| entry.folder() == Some(folder))
    {
        entries.iter_mut().for_each(|entry| _ = entry.steps.remove(0));
    }
}

/// A file's class is its first folder, or where there are no such folders, in its name.
fn find_classes(entries: &mut Vec<Entry>, account: &mut Account) {
    if let [_] = entries[..]
        && entries[0].folder().is_none()
    {
        return;
    }
    let folders = HashSet::<&str>::from_iter(entries.iter().filter_map(Entry::folder));
    let are_takes = are_takes(&folders, entries);
    let loose = entries.iter().filter(|entry| entry.folder().is_none()).count();
    let by_folder = folders.len() > 1 || loose == 0;
    let reason = if by_folder { "outside the classes' folders" } else { "in a folder apart" };
    keep(entries, &format!("passed over, as {reason}"), account, |entry| {
        let first = &entry.steps[0];
        entry.class =
            Some(if by_folder && !are_takes { first.clone() } else { pattern::class_in(first) });
        entry.folder().is_some() == by_folder
    });
}

/// Whether each folder is one take, as phones save them: `walk-2026-03-01_10-30-00`, or `walk_01`
/// beside `walk_02` and `run_01`.
fn are_takes(folders: &HashSet<&str>, entries: &[Entry]) -> bool {
    let is_dated = |folder: &&str| (1..folder.len()).contains(&pattern::undated(folder).len());
    let classes =
        HashSet::<String>::from_iter(folders.iter().map(|folder| pattern::class_in(folder)));
    let is_numbered = |name: &str| name.contains(char::is_numeric);
    let are_numbered = folders.iter().all(|folder| is_numbered(folder))
        && !entries.iter().any(|entry| is_numbered(&pattern::undated(entry.stem())));
    folders.iter().all(is_dated) || are_numbered && (2..=folders.len() / 2).contains(&classes.len())
}

/// Takes the labels that an Edge Impulse export lists beside its files.
fn relabel(entries: &mut [Entry], others: &[PathBuf]) -> Result<()> {
    let mut labels = HashMap::new();
    for list in others.iter().filter(|file| files::name(file) == impulse::LABELS) {
        labels.extend(impulse::labels(list)?);
    }
    for entry in entries {
        entry.class = labels.remove(&entry.path).or(entry.class.take());
    }
    Ok(())
}

/// Takes classes and groups from the paths, and passes over the files that do not match. Gives
/// `false`, and changes nothing, if none does.
pub fn apply(pattern: &str, entries: &mut Vec<Entry>, account: &mut Account) -> Result<bool> {
    let pattern = Pattern::new(pattern)?;
    let find = |entry: &Entry| pattern.find(&entry.steps.join("/"));
    if !entries.iter().any(|entry| find(entry).is_some()) {
        return Ok(false);
    }
    keep(entries, "passed over, as `names` does not match", account, |entry| {
        let Some(found) = find(entry) else { return false };
        entry.class = found.label.or(entry.class.take());
        entry.group = found.group;
        true
    });
    Ok(true)
}

pub fn keep(
    entries: &mut Vec<Entry>,
    otherwise: &str,
    account: &mut Account,
    mut is_kept: impl FnMut(&mut Entry) -> bool,
) {
    for entry in entries.extract_if(.., |entry| !is_kept(entry)) {
        account.count(Level::Warning, "file", otherwise, || entry.path.display().to_string());
    }
}
