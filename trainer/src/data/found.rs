//! What every reader gives: labelled samples that are not yet split or scaled.

use std::io;

use motenet_core::meaning::Source;
use motenet_core::model::Shape;

use super::Values;
use super::answers::Answers;
use super::samples::Part;

/// Samples as their files have them, and what the reader learnt on the way.
pub(super) struct Found {
    pub shape: Shape,
    pub values: Values,
    pub answers: Answers,
    /// The split that each sample came with, if any.
    pub parts: Vec<Option<Part>>,
    /// Whether `parts` is final, and no sample may move from training to another split.
    pub is_dealt: bool,
    /// What the samples are, if their files say.
    pub source: Option<Source>,
    /// Whether they are picture files, which can be read at any size.
    pub resizable: bool,
    /// The names of the input channels, if they have any.
    pub columns: Vec<String>,
    /// The name of the column that held the answers.
    pub label: Option<String>,
    /// Each unused column, and why.
    pub left_out: Vec<(String, &'static str)>,
    pub notes: Vec<String>,
}

impl Found {
    pub fn new(shape: Shape, values: Values, answers: Answers) -> Self {
        Self {
            parts: vec![None; answers.len()],
            shape,
            values,
            answers,
            is_dealt: false,
            source: None,
            resizable: false,
            columns: Vec::new(),
            label: None,
            left_out: Vec::new(),
            notes: Vec::new(),
        }
    }

    /// How many inputs there are.
    pub fn len(&self) -> usize {
        self.values.len() / self.shape.values()
    }

    /// Adds the samples of another split.
    pub fn append(&mut self, other: Self) -> io::Result<()> {
        self.parts.extend(other.parts);
        self.values.append(other.values)?;
        self.answers.append(other.answers)
    }
}
