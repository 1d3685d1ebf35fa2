//! What reading gives: samples that are not yet split or scaled.

use std::io;
use std::path::Path;

use motenet_core::model::Shape;

use crate::data::answers::{Answers, Names};
use crate::data::samples::Part;
use crate::data::schema::{Goal, Schema};
use crate::data::{Origin, Origins, Values};

/// Samples as their files have them.
pub struct Found {
    pub shape: Shape,
    pub values: Values,
    /// `None` if they were not asked for.
    pub answers: Option<Answers>,
    pub origins: Origins,
    /// The split that each file came with, if any.
    pub parts: Vec<Option<Part>>,
    /// The names of the origins' groups. With none, each run is its own group.
    pub groups: Names,
    /// Each sample's time, if it is a row with a clock.
    pub times: Vec<f64>,
    /// What was done to a lone picture.
    pub preparation: Vec<String>,
}

impl Found {
    pub fn new(shape: Shape) -> Self {
        Self {
            shape,
            values: Values::default(),
            answers: None,
            origins: Origins::default(),
            parts: Vec::new(),
            groups: Names::default(),
            times: Vec::new(),
            preparation: Vec::new(),
        }
    }

    pub fn len(&self) -> usize {
        self.origins.all.len()
    }

    /// Starts another file. Gives the origin of a sample that is all of it, in a new run.
    pub fn next_file(&mut self, path: &Path, part: Option<Part>) -> Origin {
        self.origins.files.push(path.into());
        self.parts.push(part);
        let run = self.origins.all.last().map_or(0, |last| last.run + 1);
        Origin { file: self.parts.len() as u32 - 1, run, group: run, ..Origin::default() }
    }

    pub fn append(&mut self, values: Values, answers: Option<Answers>) -> io::Result<()> {
        self.values.append(values)?;
        Answers::append_to(&mut self.answers, answers)
    }

    /// The answers, if they are classes.
    pub fn classes(&self, schema: &Schema) -> Option<&Answers> {
        self.answers.as_ref().filter(|_| schema.task == Some(Goal::Classification))
    }

    pub fn has_groups(&self) -> bool {
        !self.groups.distinct.is_empty()
    }

    /// One channel of some samples from the start.
    pub fn channel(&self, channel: usize, samples: std::ops::Range<usize>) -> Vec<f64> {
        samples.map(|at| self.values.get(at * self.shape.values() + channel).into()).collect()
    }
}
