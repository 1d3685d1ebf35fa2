//! Where data is and how to read it: a recipe's `[data]` table.

use std::path::{Path, PathBuf};

use motenet_core::meaning::Task;
use serde::{Deserialize, Serialize};

use crate::Error;

/// Whatever is not set is guessed from the data.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct DataOptions {
    /// A file, a folder, or `mnist` for the bundled set.
    pub path: PathBuf,
    /// The table's column that holds the answers.
    pub label: Option<String>,
    pub task: Option<Goal>,
    pub ignore: Vec<String>,
    /// Columns to use although they look like ids or timestamps.
    pub keep: Vec<String>,
    /// Readings in each window of a recording. It makes a table one long recording.
    pub window: Option<usize>,
    /// Readings from the start of one window to the start of the next.
    pub stride: Option<usize>,
    /// The height and width that picture files are resized to.
    pub size: Option<[usize; 2]>,
    pub colour: Option<bool>,
    /// The fraction of the samples that is held out for validation.
    pub validation: Option<f32>,
    /// The fraction that is held out for testing.
    pub test: Option<f32>,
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

/// Whether `path` is the name of data that the binary holds.
pub fn is_bundled(path: &Path) -> bool {
    ["mnist", super::line::NAME].iter().any(|name| path.as_os_str() == *name)
}

impl DataOptions {
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into(), ..Self::default() }
    }

    /// Gives the first invalid value's key and error.
    pub(crate) fn check(&self) -> Result<(), (&'static str, Error)> {
        let sides = self.size.iter().flatten().map(|&side| ("size", Some(side), 1024));
        let lengths = [("window", self.window, 65_536), ("stride", self.stride, 65_536)];
        for (key, value, most) in sides.chain(lengths) {
            if value.is_some_and(|value| !(1..=most).contains(&value)) {
                let message = format!("`{key}` in [data] must be from 1 to {most}");
                return Err((key, Error::new(message)));
            }
        }
        for (key, fraction) in [("validation", self.validation), ("test", self.test)] {
            if fraction.is_some_and(|fraction| !(fraction > 0.0 && fraction <= 0.45)) {
                let message = format!("`{key}` in [data] must be above 0 and at most 0.45");
                let fix = format!("for a fifth, write {key} = 0.2");
                return Err((key, Error::new(message).fix(fix)));
            }
        }
        Ok(())
    }
}
