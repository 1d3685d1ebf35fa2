//! What a model's inputs and outputs mean.

use motenet_core::meaning::{Scaling, Source, Task};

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
    /// One for each quantity. Empty for classes, or if the outputs are in raw units.
    pub output_scaling: Vec<Scaling>,
    /// How many of the output shape's three sizes an array of outputs shows, counted from the last.
    pub output_rank: u8,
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
            output_scaling: Vec::new(),
            output_rank: 1,
        }
    }

    /// How many classes or quantities a model with so many outputs has. A classifier with one
    /// output has two classes, and gives the probability of the second.
    pub fn answers(&self, outputs: usize) -> usize {
        if self.task == Task::Classify { outputs.max(2) } else { outputs }
    }
}
