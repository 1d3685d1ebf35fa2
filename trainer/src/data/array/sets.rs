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

/// The arrays of one data set. At least one holds inputs.
pub struct Set {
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

/// Whether a file with these first bytes holds one array.
pub fn is_array(magic: &[u8]) -> bool {
    magic.starts_with(npy::MAGIC) || idx::is_idx(magic)
}

/// Reads an IDX or `.npy` file.
pub fn read_file(path: &Path) -> Result<Array> {
    if !idx::is_idx(&stream::magic(path)?) {
        return npy::read(path);
    }
    let array = idx::parse(stream::open(path)?).map_err(|error| Error::in_file(path, error))?;
    // EMNIST stores its images transposed.
    if folders::name(path).to_lowercase().starts_with("emnist") && array.dims.len() == 3 {
        return array.transposed(&[0, 2, 1]).map_err(|error| Error::in_file(path, error));
    }
    Ok(array)
}

impl Member {
    fn new(file: &Path, entry: Option<&str>) -> Option<Self> {
        let mut words = names::words(&entry.map_or_else(|| folders::name(file), String::from));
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
        let arrays = Vec::from_iter(archive.file_names().flatten().filter(|n| n.ends_with(".npy")));
        if arrays.is_empty() {
            return Err(Error::in_file(path, "it is a zip file with no NumPy arrays")
                .fix("unpack it; if it is a spreadsheet, save it as CSV"));
        }
        let members = arrays.iter().filter_map(|entry| Member::new(path, Some(entry)));
        Self::new(path, members.collect())
    }

    pub fn in_folder(path: &Path, files: &[PathBuf]) -> Result<Self> {
        let may_be_array = |one: &Member| stream::magic(&one.file).map_or(true, |m| is_array(&m));
        let members = files.iter().filter_map(|file| Member::new(file, None));
        Self::new(path, members.filter(may_be_array).collect())
    }

    /// An array and those beside it that are named like it.
    pub fn around(path: &Path) -> Result<Self> {
        let family = |file: &Path| Member::new(file, None).map(|member| member.family);
        let mut files = folders::list(files::folder_of(path))?.files;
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
    pub fn read(&self, wanted: Option<Part>, shape: Option<Shape>) -> Result<Found> {
        let members = self.inputs(wanted);
        let mut all = self.read_labelled(members[0], shape)?;
        for inputs in &members[1..] {
            let more = self.read_labelled(inputs, Some(all.shape))?;
            all.append(more).map_err(|error| inputs.error(error))?;
        }
        Ok(all)
    }

    fn read_labelled(&self, inputs: &Member, shape: Option<Shape>) -> Result<Found> {
        let is_partner = |other: &&Member| other.role == Role::Answers && other.part == inputs.part;
        let partners = || self.members.iter().filter(is_partner);
        let partner = partners().find(|other| other.family == inputs.family);
        let Some(partner) = partner.or(partners().next()) else {
            let fix = "save them alongside, with y or labels in place of x or images";
            return Err(inputs.error("there are no labels for these inputs").fix(fix));
        };
        let array = inputs.read()?;
        let shape = shape.map_or_else(|| array.likely_shape(), Ok).map_err(|e| inputs.error(e))?;
        let values = array.into_inputs(shape).map_err(|error| inputs.error(error))?;
        let answers = partner.answers()?;
        let (samples, labels) = (values.len() / shape.values(), answers.len());
        if samples != labels {
            return Err(partner.error(format!("it has {labels} labels for {samples} inputs")));
        }
        Ok(Found { parts: vec![inputs.part; samples], ..Found::new(shape, values, answers) })
    }
}
