//! What every reader gives: labelled samples that are not yet split or scaled.

use std::io;

use motenet_core::meaning::Source;
use motenet_core::model::Shape;

use super::Values;
use super::answers::Answers;
use super::samples::Part;

/// Samples as their files have them.
pub(super) struct Found {
    pub shape: Shape,
    pub values: Values,
    pub answers: Answers,
    /// The split that each sample came with, if any.
    pub parts: Vec<Option<Part>>,
    pub details: Details,
}

/// What a reader learnt about the samples on the way.
#[derive(Default)]
pub(super) struct Details {
    /// What the samples are, if their files say.
    pub source: Option<Source>,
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
        let parts = vec![None; answers.len()];
        Self { shape, values, answers, parts, details: Details::default() }
    }

    /// Adds the samples of another split.
    pub fn append(&mut self, other: Self) -> io::Result<()> {
        self.parts.extend(other.parts);
        self.values.append(other.values)?;
        self.answers.append(other.answers)
    }
}
