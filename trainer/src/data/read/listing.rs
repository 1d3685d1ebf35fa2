//! Tells which files at a path are the data, and counts the others.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::layout::{self, Entry};
use crate::data::account::{Account, Level};
use crate::data::array::sets::Set;
use crate::data::files::content::{self, Content, PICTURES, TABLES, TEXTS};
use crate::data::files::{self, has_extension};
use crate::data::names;
use crate::data::table::{Sheet, impulse};
use crate::{Error, Result};

pub enum Listing {
    Sheets(Vec<Entry>),
    Pictures(Vec<Entry>),
    Arrays(Set),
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
        layout::arrange(&mut entries, &others, classes, account)?;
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
