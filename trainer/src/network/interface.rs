//! What a model's inputs and outputs mean.

use motenet_core::meaning::{Scaling, Source, Task, Treatment};

/// What a model's inputs and outputs mean. It travels in the model file.
#[derive(Clone, Debug, PartialEq)]
pub struct Interface {
    /// What the outputs are.
    pub task: Task,
    /// Where the inputs come from.
    pub source: Source,
    /// The name of each class, or of each quantity. Empty if they have none.
    pub labels: Vec<String>,
    /// The name of each input channel (a table's columns). Empty if they have none.
    pub columns: Vec<String>,
    /// The name of the table column that held the classes, if one did.
    pub label_column: Option<String>,
    /// One for all input channels, or one for each. Empty if an import was not told.
    pub input_scaling: Vec<Scaling>,
    /// One for each input scaling. Empty if no channel has any.
    pub treatments: Vec<Treatment>,
    /// One for each quantity. Empty for classes, or if the outputs are in raw units.
    pub output_scaling: Vec<Scaling>,
    /// How many of the output shape's three sizes an array of outputs shows, counted from the last.
    pub output_rank: u8,
    /// How users' files are read for it.
    pub conventions: Conventions,
}

/// What the training files were like, which other files and the firmware must follow.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Conventions {
    /// Readings a second.
    pub rate: Option<f32>,
    /// The table columns that hold words, in the order of their channels.
    pub words: Vec<Words>,
    /// A column's name, and the unit that stood in its cells, such as `cm`.
    pub units: Vec<(String, String)>,
    /// The pattern that picked the files, or gave their labels.
    pub names: Option<String>,
    /// Whether rows with a missing value are left out, and not refused.
    pub drops_gaps: bool,
    /// Whether a recording of over half a window is padded to one, with its first and last readings.
    pub pads: bool,
    /// Whether raw pixels have 16 bits.
    pub deep_pixels: bool,
    /// Whether the transparent parts of pictures become black, and not white.
    pub black_ground: bool,
    /// The column at whose changes a log's recordings end, such as that of the person.
    pub group: Option<String>,
    /// The column that tells a log's time.
    pub clock: Option<String>,
}

/// A column of words. Two words share one channel, named as the column, with the codes 0 and 1.
/// More have a channel each, named `column=word`, which is 1 for that word and otherwise 0.
#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Words {
    /// The column's name.
    pub column: String,
    /// Its first channel.
    pub channel: usize,
    /// The words, in the order of their codes or channels.
    pub words: Vec<String>,
}

impl Words {
    /// How many channels the column has.
    pub fn channels(&self) -> usize {
        Self::channels_for(&self.words)
    }

    /// Two words share a channel, and more have one each.
    pub(crate) fn channels_for(words: &[String]) -> usize {
        if words.len() <= 2 { 1 } else { words.len() }
    }
}

impl Interface {
    /// Plain values that need no scaling and have no names.
    pub fn new(task: Task) -> Self {
        Self {
            task,
            source: Source::Values,
            labels: Vec::new(),
            columns: Vec::new(),
            label_column: None,
            input_scaling: vec![Scaling::IDENTITY],
            treatments: Vec::new(),
            output_scaling: Vec::new(),
            output_rank: 1,
            conventions: Conventions::default(),
        }
    }

    /// The treatment of the channels that an input scaling serves.
    pub fn treatment(&self, scaling: usize) -> Treatment {
        self.treatments.get(scaling).copied().unwrap_or_default()
    }

    /// How many classes or quantities a model with so many outputs has. A classifier with one
    /// output has two classes, and gives the probability of the second.
    pub fn answers(&self, outputs: usize) -> usize {
        if self.task == Task::Classify { outputs.max(2) } else { outputs }
    }
}
