//! Where data is and how to read it: a recipe's `[data]` table.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use motenet_core::meaning::{Source, Task, Treatment};
use motenet_core::model::{MAX_VALUES, Shape};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Error;
use crate::network::{Conventions, Interface, Words};

/// How to read some data. Guessing sets the keys that are open, and reading obeys them all.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Schema {
    /// A file, a folder, or `mnist` for the bundled set.
    pub path: PathBuf,
    pub kind: Option<Kind>,
    /// The columns that hold the answers.
    #[serde(deserialize_with = "one_or_more", serialize_with = "bare_if_one")]
    pub label: Vec<String>,
    pub task: Option<Goal>,
    /// The input columns, in order.
    pub columns: Vec<String>,
    pub ignore: Vec<String>,
    /// Columns to use although they look like ids or timestamps.
    pub keep: Vec<String>,
    /// The words of each input column that holds words.
    pub words: BTreeMap<String, Vec<String>>,
    /// The input columns whose logarithm the network sees.
    pub log: Option<Vec<String>>,
    pub missing: Option<Missing>,
    /// The sizes of a row of a table or an array, channels last.
    pub shape: Option<Vec<usize>>,
    /// What file names say, such as `{label}_{group}_*`.
    pub names: Option<String>,
    /// The column that names a person, machine or run, each of which lies in one split.
    pub group: Option<String>,
    /// The column that tells the time.
    pub clock: Option<String>,
    /// Readings a second.
    pub rate: Option<f32>,
    /// Readings in each window of a recording.
    pub window: Option<usize>,
    /// Readings from the start of one window to the start of the next.
    pub stride: Option<usize>,
    /// Whether a recording of over half a window is padded to one.
    pub pad: Option<bool>,
    /// The height and width that picture files are resized to.
    pub size: Option<[usize; 2]>,
    pub colour: Option<bool>,
    /// The bits of a raw pixel: 8 or 16.
    pub bits: Option<u8>,
    /// What the transparent parts of pictures become.
    pub ground: Option<Ground>,
    pub split: Option<Split>,
    /// The fraction of the samples that is held out for validation.
    pub validation: Option<f32>,
    /// The fraction that is held out for testing.
    pub test: Option<f32>,
    /// A column's name, and the unit that its cells must have if they have any.
    #[serde(skip)]
    pub units: Vec<(String, String)>,
}

/// What one sample is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// A row of separate values.
    Table,
    /// A row of readings over time.
    Signal,
    /// A window over a file's rows, each of which is one reading.
    Recording,
    /// Pixels.
    Picture,
    /// Pixels of one character, prepared as MNIST's were.
    Handwriting,
    /// Measurements with a height and a width, such as a thermal sensor's.
    Grid,
}

/// What becomes of a row with a missing value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    /// The row is left out.
    Drop,
    /// The training mean stands in for the value.
    Fill,
    /// It is an error.
    Refuse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ground {
    White,
    Black,
}

/// Which samples are held out of training.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// Samples, recordings or groups that the seed picks.
    Random,
    /// The latest.
    Time,
}

/// A [`Task`], as recipes and the command line spell it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// Pick a class.
    #[serde(alias = "classify")]
    #[value(alias = "classify")]
    Classification,
    /// Predict a quantity.
    #[serde(alias = "regress")]
    #[value(alias = "regress")]
    Regression,
}

impl From<Goal> for Task {
    fn from(goal: Goal) -> Self {
        match goal {
            Goal::Classification => Self::Classify,
            Goal::Regression => Self::Regress,
        }
    }
}

impl From<Task> for Goal {
    fn from(task: Task) -> Self {
        match task {
            Task::Classify => Self::Classification,
            Task::Regress => Self::Regression,
        }
    }
}

fn one_or_more<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "`label` must be a column's name, or a list of names")]
    enum Names {
        One(String),
        More(Vec<String>),
    }
    Ok(match Names::deserialize(from)? {
        Names::One(name) => vec![name],
        Names::More(names) => names,
    })
}

fn bare_if_one<S: Serializer>(names: &[String], to: S) -> Result<S::Ok, S::Error> {
    if let [name] = names { name.serialize(to) } else { names.serialize(to) }
}

/// Whether `path` is the name of data that the binary holds.
pub fn is_bundled(path: &Path) -> bool {
    ["mnist", super::line::NAME].iter().any(|name| path.as_os_str() == *name)
}

impl Schema {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Gives the first invalid value's key and error.
    pub(crate) fn check(&self) -> Result<(), (&'static str, Error)> {
        let must = |key, rule: &str| Err((key, Error::new(format!("`{key}` must be {rule}"))));
        let sides = self.size.iter().flatten().map(|&side| ("size", Some(side), 1024));
        let lengths = [("window", self.window, 65_536), ("stride", self.stride, 65_536)];
        for (key, value, most) in sides.chain(lengths) {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                return must(key, &format!("from 1 to {most}"));
            }
        }
        for (key, fraction) in [("validation", self.validation), ("test", self.test)] {
            if fraction.is_some_and(|fraction| !(fraction > 0.0 && fraction <= 0.45)) {
                return must(key, &format!("above 0 and at most 0.45; for a fifth, {key} = 0.2"));
            }
        }
        if self.rate.is_some_and(|rate| !(1e-9..=1e9).contains(&rate)) {
            return must("rate", "a number of readings a second, above 0");
        }
        if self.bits.is_some_and(|bits| bits != 8 && bits != 16) {
            return must("bits", "8 or 16");
        }
        if let Some(sizes) = &self.shape {
            let values = sizes.iter().fold(1usize, |values, &size| values.saturating_mul(size));
            if !(1..=3).contains(&sizes.len()) || !(1..=MAX_VALUES).contains(&values) {
                let rule = format!("one to three sizes, of 1 to {MAX_VALUES} values in all");
                return must("shape", &rule);
            }
        }
        Ok(())
    }

    /// The schema that a model brings, so that its files are read as its training files were.
    pub(super) fn of_model(path: &Path, interface: &Interface, input: Shape) -> Self {
        let Conventions {
            rate,
            words,
            units,
            names,
            drops_gaps,
            pads,
            deep_pixels,
            black_ground,
            group,
            clock,
        } = interface.conventions.clone();
        let mut columns = interface.columns.clone();
        for column in words.iter().rev() {
            let end = column.channel + column.channels();
            if end <= columns.len() {
                columns.splice(column.channel..end, [column.column.clone()]);
            }
        }
        let (kind, stride) = match (interface.source, input.height, input.width) {
            (Source::Recording { stride }, ..) => (Kind::Recording, Some(stride as usize)),
            (Source::Picture, ..) => (Kind::Picture, None),
            (Source::Handwriting, ..) => (Kind::Handwriting, None),
            (Source::Values, 1, 1) => (Kind::Table, None),
            (Source::Values, 1, _) => (Kind::Signal, None),
            (Source::Values, ..) => (Kind::Grid, None),
        };
        let fills = interface.treatment(0).has(Treatment::FILL);
        let otherwise = if drops_gaps { Missing::Drop } else { Missing::Refuse };
        Self {
            kind: Some(kind),
            label: match interface.task {
                Task::Classify => interface.label_column.iter().cloned().collect(),
                Task::Regress => interface.labels.clone(),
            },
            task: Some(interface.task.into()),
            columns,
            words: words.into_iter().map(|column| (column.column, column.words)).collect(),
            missing: Some(if fills { Missing::Fill } else { otherwise }),
            shape: Some(vec![input.height, input.width, input.channels]),
            names,
            rate,
            window: Some(input.positions()),
            stride,
            pad: Some(pads),
            bits: Some(if deep_pixels { 16 } else { 8 }),
            ground: black_ground.then_some(Ground::Black),
            group,
            clock,
            units,
            ..Self::new(path)
        }
    }

    /// What a model must carry to give this schema back. Its labels and scalings are left empty.
    pub(super) fn interface(&self, task: Task) -> Interface {
        let (mut columns, mut words) = (Vec::new(), Vec::new());
        for name in &self.columns {
            let Some(list) = self.words.get(name) else {
                columns.push(name.clone());
                continue;
            };
            let column =
                Words { column: name.clone(), channel: columns.len(), words: list.clone() };
            match column.channels() {
                1 => columns.push(name.clone()),
                _ => columns.extend(list.iter().map(|word| format!("{name}={word}"))),
            }
            words.push(column);
        }
        // A pattern that only finds groups says nothing of a file's class, or of which to read.
        let is_needed = |names: &String| names.contains("{label}") || !names.contains("{group}");
        let conventions = Conventions {
            rate: self.rate,
            words,
            units: self.units.clone(),
            names: self.names.clone().filter(is_needed),
            drops_gaps: self.missing == Some(Missing::Drop),
            pads: self.pad == Some(true),
            deep_pixels: self.bits == Some(16),
            black_ground: self.ground == Some(Ground::Black),
            group: self.group.clone().filter(|_| self.is_recording()),
            clock: self.clock.clone().filter(|_| self.is_recording()),
        };
        let source = match self.kind {
            Some(Kind::Recording) => Source::Recording { stride: self.stride.unwrap_or(1) as u32 },
            Some(Kind::Picture) => Source::Picture,
            Some(Kind::Handwriting) => Source::Handwriting,
            Some(Kind::Table | Kind::Signal | Kind::Grid) | None => Source::Values,
        };
        let label_column = self.label.first().filter(|_| task == Task::Classify).cloned();
        Interface { source, columns, label_column, conventions, ..Interface::new(task) }
    }

    pub(super) fn is_recording(&self) -> bool {
        self.kind == Some(Kind::Recording)
    }

    /// `shape`, whose two sizes are a signal's length and channels, or else a height and a width.
    pub(super) fn sample_shape(&self) -> Option<Shape> {
        Some(match (self.shape.as_deref()?, self.kind) {
            (&[length], Some(Kind::Signal)) => Shape::signal(length, 1),
            (&[values], _) => Shape::vector(values),
            (&[length, channels], Some(Kind::Signal) | None) => Shape::signal(length, channels),
            (&[height, width], _) => Shape::image(height, width, 1),
            (&[height, width, channels], _) => Shape::image(height, width, channels),
            _ => return None,
        })
    }
}
