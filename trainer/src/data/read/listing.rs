//! The data files at a path, with the split, class and group that each one's path gives.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crate::data::account::{Account, Level};
use crate::data::array::sets::Set;
use crate::data::files::content::{self, Content, PICTURES, TABLES, TEXTS};
use crate::data::files::pattern::{self, Pattern};
use crate::data::files::{self, has_extension};
use crate::data::names;
use crate::data::samples::Part;
use crate::data::table::{Sheet, impulse};
use crate::{Error, Result};

pub enum Listing {
    Sheets(Vec<Entry>),
    Pictures(Vec<Entry>),
    Arrays(Set),
}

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
    fn new(path: PathBuf, root: &Path) -> Self {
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

impl Listing {
    /// Lists a file or a folder. `classes` are those of the model that is to read it, if any.
    pub fn of(path: &Path, classes: &[String], account: &mut Account) -> Result<Self> {
        if !path.exists() {
            return Err(Error::in_file(path, "there is no such file or folder")
                .fix("give the path of your data, or `mnist` for the bundled set"));
        }
        if path.is_dir() {
            return Self::of_folder(path, classes, account);
        }
        let alone = vec![Entry::new(path.into(), crate::files::folder_of(path))];
        match Content::of(path)? {
            Content::Sheet => Ok(Self::Sheets(alone)),
            Content::Picture => Ok(Self::Pictures(alone)),
            Content::Array => Set::around(path).map(Self::Arrays),
            Content::Archive => Set::in_archive(path, account).map(Self::Arrays),
        }
    }

    fn of_folder(root: &Path, classes: &[String], account: &mut Account) -> Result<Self> {
        let (top, _) = files::list(root)?;
        let is_array = |file: &PathBuf| {
            content::is_named_as_array(file)
                || Content::of(file).is_ok_and(|is| is == Content::Array)
        };
        let all = files::walk(root)?;
        let count = |kinds: &[&str]| all.iter().filter(|file| has_extension(file, kinds)).count();
        let are_pictures = count(&PICTURES) >= (count(&TABLES) + count(&TEXTS) / 2).max(1);
        let has_others = are_pictures || count(&TABLES) > 1;
        let arrays = || top.iter().filter(|file| !has_extension(file, &PICTURES)).any(is_array);
        match arrays().then(|| Set::in_folder(root, &top)) {
            Some(Err(_)) if has_others => {}
            Some(set) => return set.map(|set| Self::Arrays(set.among(&all, account))),
            None => {}
        }
        let width = |file: &Path| Sheet::open(file).ok().map(|sheet| sheet.columns.len());
        let usual = all.iter().find(|file| has_extension(file, &TABLES)).and_then(|one| width(one));
        let is_data = |file: &PathBuf| match () {
            _ if are_pictures => has_extension(file, &PICTURES),
            _ if has_extension(file, &["json"]) => impulse::is_recording(file),
            _ if has_extension(file, &TEXTS) && usual.is_some() => width(file) == usual,
            _ if has_extension(file, &TEXTS) => !is_notes(file),
            _ => has_extension(file, &TABLES),
        };
        let (data, others): (Vec<_>, Vec<_>) = all.iter().cloned().partition(is_data);
        if data.is_empty() {
            if let [archive] =
                &Vec::from_iter(all.iter().filter(|f| has_extension(f, &["npz"])))[..]
            {
                return Set::in_archive(archive, account).map(Self::Arrays);
            }
            return Err(others.iter().find_map(|file| content::foreign(file)).unwrap_or_else(
                || {
                    Error::in_file(root, "it holds no data").fix(
                        "give a CSV file, a folder of IDX or .npy files, or a folder that holds a \
                     folder of pictures or CSV recordings for each class",
                    )
                },
            ));
        }
        pass_over(root, &others, &data, account)?;
        let mut entries = Vec::from_iter(data.into_iter().map(|file| Entry::new(file, root)));
        find_splits(&mut entries, classes, account);
        // Guesses are made from the first files, which must not be the test split's.
        entries.sort_by_key(|entry| entry.part != Some(Part::Train));
        find_classes(&mut entries, account);
        relabel(&mut entries, &others)?;
        Ok(if are_pictures { Self::Pictures(entries) } else { Self::Sheets(entries) })
    }

    pub fn entries(&mut self) -> Option<&mut Vec<Entry>> {
        match self {
            Self::Sheets(entries) | Self::Pictures(entries) => Some(entries),
            Self::Arrays(_) => None,
        }
    }
}

fn is_notes(file: &Path) -> bool {
    names::has_word(&files::name(file), &["readme", "license", "licence", "notes", "requirements"])
}

/// Counts the files that are not read. A whole folder of data in a foreign format is an error,
/// since a class would vanish.
fn pass_over(
    root: &Path,
    others: &[PathBuf],
    data: &[PathBuf],
    account: &mut Account,
) -> Result<()> {
    let used: HashSet<&Path> = data.iter().flat_map(|file| file.ancestors()).collect();
    let parents =
        HashSet::<_>::from_iter(data.iter().map(|file| file.parent().and_then(Path::parent)));
    for file in others.iter().filter(|file| !has_extension(file, &["toml", "labels"])) {
        let folder = file.parent().unwrap_or(root);
        let foreign = content::foreign(file);
        let is_data_like = foreign.is_some()
            || [&TABLES[..], &TEXTS, &PICTURES].iter().any(|kinds| has_extension(file, kinds));
        if let Some(error) = foreign
            && !used.contains(folder)
            && folder != root
            && parents.contains(&folder.parent())
        {
            return Err(error);
        }
        let (level, reason) = if is_data_like && !is_notes(file) {
            (Level::Warning, "passed over, as of another kind than the rest")
        } else {
            (Level::Note, "passed over, as no data")
        };
        account.count(level, "file", reason, || file.display().to_string());
    }
    Ok(())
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
    // Phones save each take in a folder of its own, such as `walk-2026-03-01_10-30-00`.
    let are_takes =
        folders.iter().all(|folder| (1..folder.len()).contains(&pattern::undated(folder).len()));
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
