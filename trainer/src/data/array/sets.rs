//! Data sets made of arrays: IDX or `.npy` files side by side, or an `.npz`.
//!
//! Names say which array is which, as in `x_train`, `y` or `t10k-labels-idx1-ubyte`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use zip::ZipArchive;

use super::{Array, Scalar, idx, npy};
use crate::data::account::{Account, Level};
use crate::data::answers::Answers;
use crate::data::files::content::{self, Content};
use crate::data::files::{self, stream};
use crate::data::names;
use crate::data::samples::Part;
use crate::{Error, Result};

/// The arrays of one data set. At least one holds inputs.
pub struct Set {
    members: Vec<Member>,
}

/// One array of inputs and its answers, before it is known what shape a sample has.
pub struct Loose {
    pub member: Member,
    pub inputs: Array,
    pub answers: Option<Answers>,
}

#[derive(Clone)]
pub struct Member {
    file: PathBuf,
    /// Its name inside the file, if that is an `.npz`.
    entry: Option<String>,
    role: Role,
    pub part: Option<Part>,
    pub names_pictures: bool,
    /// The rest of its name, which tells EMNIST's sets apart.
    family: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Inputs,
    Answers,
}

/// Reads an IDX or `.npy` file.
fn read_file(path: &Path) -> Result<Array> {
    if !content::is_idx(&stream::magic(path)?) {
        return npy::read(path);
    }
    let array = idx::parse(stream::open(path)?).map_err(|error| Error::in_file(path, error))?;
    // EMNIST stores its images transposed.
    if files::name(path).to_lowercase().starts_with("emnist") && array.dims.len() == 3 {
        return array.transposed(&[0, 2, 1]).map_err(|error| Error::in_file(path, error));
    }
    Ok(array)
}

impl Member {
    fn new(file: &Path, entry: Option<&str>) -> Option<Self> {
        let mut words = names::words(&entry.map_or_else(|| files::name(file), String::from));
        let names_pictures = words.iter().any(|word| ["images", "imgs"].contains(&word.as_str()));
        let mut take = |known: &[&str]| {
            let index = words.iter().position(|word| known.contains(&word.as_str()));
            index.map(|index| words.remove(index)).is_some()
        };
        let role = if take(&["y", "labels", "label", "targets", "target"]) {
            Role::Answers
        } else if take(&["x", "images", "imgs", "features", "inputs", "data", "samples"]) {
            Role::Inputs
        } else {
            // `np.savez` numbers the arrays that it is given no names for.
            words.clear();
            match entry? {
                "arr_0.npy" => Role::Inputs,
                "arr_1.npy" => Role::Answers,
                _ => return None,
            }
        };
        if words.iter().any(|word| word == "names" || word == "mapping") {
            return None;
        }
        let part = words.iter().find_map(|word| Part::named(word));
        let is_format =
            |word: &str| word.starts_with("idx") || ["ubyte", "int", "gz", "npy"].contains(&word);
        words.retain(|word| Part::named(word).is_none() && !is_format(word));
        Some(Self {
            file: file.into(),
            entry: entry.map(String::from),
            role,
            part,
            names_pictures,
            family: words,
        })
    }

    /// Its file, and its name there if that is an archive.
    pub fn path(&self) -> PathBuf {
        self.entry.iter().fold(self.file.clone(), |path, entry| path.join(entry))
    }

    pub fn error(&self, cause: impl std::fmt::Display) -> Error {
        match &self.entry {
            Some(entry) => Error::in_file(&self.file, format!("{entry}: {cause}")),
            None => Error::in_file(&self.file, cause),
        }
    }

    fn read(&self) -> Result<Array> {
        let Some(entry) = &self.entry else { return read_file(&self.file) };
        let mut archive = archive(&self.file)?;
        let mut unpack = || {
            let entry = archive.by_name(entry)?;
            let size = entry.size();
            stream::check_packing(entry.compressed_size().min(self.file.metadata()?.len()), size)?;
            npy::parse(entry.take(size.saturating_add(1)))
        };
        unpack().map_err(|error| self.error(error))
    }

    fn answers(&self) -> Result<Answers> {
        let mut array = self.read()?;
        // QMNIST has eight numbers for each image, and the class is the first.
        if let (Scalar::Signed(4), &[rows, 8]) = (array.scalar, &array.dims[..])
            && files::name(&self.file).contains("idx2")
        {
            array.bytes = array.bytes.chunks(32).flat_map(|row| &row[..4]).copied().collect();
            array.dims = vec![rows];
        }
        array.into_answers().map_err(|error| self.error(error))
    }
}

fn archive(path: &Path) -> Result<ZipArchive<BufReader<File>>> {
    let open = || -> io::Result<_> { Ok(ZipArchive::new(BufReader::new(File::open(path)?))?) };
    open().map_err(|error| Error::in_file(path, format!("it is not a whole .npz file ({error})")))
}

impl Set {
    /// The arrays in an `.npz`.
    pub fn in_archive(path: &Path, account: &mut Account) -> Result<Self> {
        let archive = archive(path)?;
        let arrays = Vec::from_iter(archive.file_names().flatten().filter(|n| n.ends_with(".npy")));
        if arrays.is_empty() {
            return Err(Error::in_file(path, "it is a zip file with no NumPy arrays")
                .fix("unpack it; if it is a spreadsheet, save it as CSV"));
        }
        let members = arrays.iter().filter_map(|entry| Member::new(path, Some(entry)));
        let set = Self::new(path, members.collect())?;
        Ok(set.among(&Vec::from_iter(arrays.iter().map(|entry| path.join(&**entry))), account))
    }

    /// One array of inputs, whatever its name.
    pub fn alone(path: &Path) -> Self {
        let member = Member {
            file: path.into(),
            entry: None,
            role: Role::Inputs,
            part: None,
            names_pictures: false,
            family: Vec::new(),
        };
        Self { members: vec![member] }
    }

    /// Counts those of the files that are no part of it.
    pub fn among(self, files: &[PathBuf], account: &mut Account) -> Self {
        let used = Vec::from_iter(self.members.iter().map(Member::path));
        for file in files
            .iter()
            .filter(|file| !used.contains(file) && !files::has_extension(file, &["toml"]))
        {
            account.count(Level::Note, "file", "passed over, as neither inputs nor labels", || {
                file.display().to_string()
            });
        }
        self
    }

    pub fn in_folder(path: &Path, files: &[PathBuf]) -> Result<Self> {
        let mut members = Vec::new();
        for member in files.iter().filter_map(|file| Member::new(file, None)) {
            match Content::of(&member.file) {
                Ok(Content::Array) => members.push(member),
                Err(damaged) if content::is_named_as_array(&member.file) => return Err(damaged),
                _ => {}
            }
        }
        Self::new(path, members)
    }

    /// An array and those beside it that are named like it.
    pub fn around(path: &Path) -> Result<Self> {
        let family = |file: &Path| Member::new(file, None).map(|member| member.family);
        let mut files = files::list(crate::files::folder_of(path))?.0;
        files.retain(|file| family(file) == family(path));
        Self::in_folder(path, &files)
    }

    fn new(path: &Path, mut members: Vec<Member>) -> Result<Self> {
        // A file beside its own packed copy counts once.
        let mut seen = HashSet::new();
        members.retain(|member| seen.insert((member.role, member.part, member.family.clone())));
        let inputs = || members.iter().filter(|member| member.role == Role::Inputs);
        let Some(first) = inputs().next() else {
            return Err(Error::in_file(path, "no array is named as inputs or labels are")
                .fix("name them x and y, or x_train, y_train, x_test and y_test"));
        };
        if let Some(other) = inputs().find(|member| member.family != first.family) {
            let [a, b] = [first, other].map(|member| member.family.join("-"));
            return Err(Error::in_file(path, format!("it holds several data sets: `{a}`, `{b}`"))
                .fix("give the path of one set's training inputs"));
        }
        Ok(Self { members })
    }

    /// The inputs of the `wanted` part, or of all parts if it is `None` or is not there.
    fn inputs(&self, wanted: Option<Part>) -> Vec<&Member> {
        let inputs = || self.members.iter().filter(|member| member.role == Role::Inputs);
        let exists = wanted.is_some() && inputs().any(|member| member.part == wanted);
        inputs().filter(|member| !exists || member.part == wanted).collect()
    }

    /// Reads one part or all, with or without their answers.
    pub fn read(&self, wanted: Option<Part>, has_answers: bool) -> Result<Vec<Loose>> {
        let read = |member: &Member| {
            let partner = has_answers.then(|| self.partner(member)).transpose()?;
            let inputs = member.read()?;
            Ok(Loose {
                member: member.clone(),
                inputs,
                answers: partner.map(Member::answers).transpose()?,
            })
        };
        self.inputs(wanted).into_iter().map(read).collect()
    }

    fn partner(&self, inputs: &Member) -> Result<&Member> {
        let is_partner = |other: &&Member| other.role == Role::Answers && other.part == inputs.part;
        let partners = || self.members.iter().filter(is_partner);
        partners().find(|other| other.family == inputs.family).or(partners().next()).ok_or_else(
            || {
                let fix = "save them alongside, with y or labels in place of x or images";
                inputs.error("there are no labels for these inputs").fix(fix)
            },
        )
    }
}
