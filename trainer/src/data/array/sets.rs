//! Data sets made of arrays: IDX or `.npy` files side by side, or an `.npz`.
//!
//! Names say which array is which, as in `x_train`, `y` or `t10k-labels-idx1-ubyte`.

use std::collections::HashSet;
use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use motenet_core::model::Shape;
use zip::ZipArchive;

use super::{Array, Scalar, idx, npy};
use crate::data::answers::Answers;
use crate::data::samples::Part;
use crate::data::{Found, Values, folders, names, stream};
use crate::{Error, Result, files};

/// The arrays of one data set.
pub struct Set {
    path: PathBuf,
    members: Vec<Member>,
}

struct Member {
    file: PathBuf,
    /// Its name inside the file, if that is an `.npz`.
    entry: Option<String>,
    role: Role,
    part: Option<Part>,
    /// The rest of its name, which tells EMNIST's sets apart.
    family: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Role {
    Inputs,
    Answers,
}

/// Whether a file that starts so holds one array.
pub fn is_array(magic: &[u8]) -> bool {
    magic.starts_with(npy::MAGIC) || idx::is_idx(magic)
}

/// Reads an IDX or `.npy` file.
pub fn read_file(path: &Path) -> Result<Array> {
    if !idx::is_idx(&stream::magic(path)?) {
        return npy::read(path);
    }
    let is_emnist = folders::name(path).to_lowercase().starts_with("emnist");
    let upright = |array: Array| match is_emnist && array.dims.len() == 3 {
        true => array.transposed(&[0, 2, 1]),
        false => Ok(array),
    };
    idx::parse(stream::open(path)?).and_then(upright).map_err(|error| Error::in_file(path, error))
}

impl Member {
    fn new(file: &Path, entry: Option<&str>) -> Option<Self> {
        let mut words = names::words(&entry.map_or_else(|| folders::name(file), String::from));
        let take = |words: &mut Vec<String>, known: &[&str]| {
            let index = words.iter().position(|word| known.contains(&word.as_str()));
            index.map(|index| words.remove(index)).is_some()
        };
        // `np.savez` numbers the arrays that it is given no names for.
        let role = if take(&mut words, &["y", "labels", "label", "targets", "target"]) {
            Role::Answers
        } else if take(
            &mut words,
            &["x", "images", "imgs", "features", "inputs", "data", "samples"],
        ) {
            Role::Inputs
        } else {
            words.clear();
            match entry? {
                "arr_0.npy" => Role::Inputs,
                "arr_1.npy" => Role::Answers,
                _ => return None,
            }
        };
        if take(&mut words, &["names", "mapping"]) {
            return None;
        }
        let part = words.iter().find_map(|word| Part::named(word));
        let is_format =
            |word: &str| word.starts_with("idx") || ["ubyte", "int", "gz", "npy"].contains(&word);
        words.retain(|word| Part::named(word).is_none() && !is_format(word));
        Some(Self { file: file.into(), entry: entry.map(String::from), role, part, family: words })
    }

    fn error(&self, cause: impl std::fmt::Display) -> Error {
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
            && folders::name(&self.file).contains("idx2")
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
    pub fn in_archive(path: &Path) -> Result<Self> {
        let archive = archive(path)?;
        let entries: Vec<String> = archive.file_names().flatten().map(String::from).collect();
        let arrays: Vec<&String> = entries.iter().filter(|name| name.ends_with(".npy")).collect();
        if arrays.is_empty() {
            return Err(Error::in_file(path, "it is a zip file with no NumPy arrays")
                .fix("unpack it; if it is a spreadsheet, save it as CSV"));
        }
        let members = arrays.iter().filter_map(|entry| Member::new(path, Some(entry)));
        Self::new(path, members.collect())
    }

    /// The arrays among a folder's files.
    pub fn in_folder(path: &Path, files: &[PathBuf]) -> Result<Self> {
        Self::new(path, Self::members(files))
    }

    /// An array and those beside it that are named like it.
    pub fn around(path: &Path) -> Result<Self> {
        let mut members = Self::members(&folders::list(files::folder_of(path))?.files);
        let named = Member::new(path, None);
        members.retain(|member| named.as_ref().is_some_and(|named| named.family == member.family));
        Self::new(path, members)
    }

    fn members(files: &[PathBuf]) -> Vec<Member> {
        let members = files.iter().filter_map(|file| Member::new(file, None));
        members
            .filter(|member| stream::magic(&member.file).map_or(true, |m| is_array(&m)))
            .collect()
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
        Ok(Self { path: path.into(), members })
    }

    /// The inputs of the `wanted` part, or of all parts if it is `None` or is not there.
    fn inputs(&self, wanted: Option<Part>) -> Vec<&Member> {
        let inputs = || self.members.iter().filter(|member| member.role == Role::Inputs);
        let exists = wanted.is_some() && inputs().any(|member| member.part == wanted);
        inputs().filter(|member| !exists || member.part == wanted).collect()
    }

    /// Reads the inputs alone: the test split if there is one.
    pub fn read_inputs(&self, shape: Shape) -> Result<Values> {
        let mut values = Values::default();
        for member in self.inputs(Some(Part::Test)) {
            let more = member.read()?.into_inputs(shape);
            more.and_then(|more| values.append(more)).map_err(|error| member.error(error))?;
        }
        Ok(values)
    }

    /// Reads one part or all, as inputs of `shape` if that is known.
    pub fn read(&self, wanted: Option<Part>, mut shape: Option<Shape>) -> Result<Found> {
        let mut all: Option<Found> = None;
        for inputs in self.inputs(wanted) {
            let is_partner =
                |other: &&Member| other.role == Role::Answers && other.part == inputs.part;
            let partners = || self.members.iter().filter(is_partner);
            let partner = partners().find(|other| other.family == inputs.family);
            let Some(answers) = partner.or(partners().next()) else {
                return Err(inputs
                    .error("there are no labels for these inputs")
                    .fix("save them alongside, with y or labels in place of x or images"));
            };
            let array = inputs.read()?;
            let shaped = match shape {
                Some(shape) => array.into_inputs(shape).map(|values| (shape, values)),
                None => array.into_any_inputs(),
            };
            let (found_shape, values) = shaped.map_err(|error| inputs.error(error))?;
            shape = Some(found_shape);
            let mut found = Found::new(found_shape, values, answers.answers()?);
            let (samples, labels) = (found.len(), found.answers.len());
            if samples != labels {
                return Err(answers.error(format!("it has {labels} labels for {samples} inputs")));
            }
            found.parts.fill(inputs.part);
            match &mut all {
                Some(all) => all.append(found).map_err(|error| inputs.error(error))?,
                None => all = Some(found),
            }
        }
        all.ok_or_else(|| Error::in_file(&self.path, "it holds no inputs"))
    }
}
