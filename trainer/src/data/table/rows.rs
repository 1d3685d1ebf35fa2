//! The chosen columns of a table, in memory.

use std::io;

use crate::data::Values;
use crate::data::answers::{Answers, Names};
use crate::limits;

#[derive(Default)]
pub struct Rows {
    /// The inputs that are numbers, row after row. A missing one is NaN.
    pub values: Values,
    /// Each input that is words. A missing one is empty.
    pub words: Vec<Names>,
    pub answers: Option<Answers>,
    /// Empty if no column holds them.
    pub groups: Names,
    pub clock: Clock,
    /// Each row's line in the file, from 1.
    pub lines: Vec<u32>,
    /// The rows that follow an empty line, or one that holds no data.
    pub pauses: Vec<usize>,
    /// The lines that were left out.
    pub skipped: Vec<(u32, Skip)>,
}

#[derive(Default)]
pub struct Clock {
    /// Each row's time, or NaN. Empty if there is no clock.
    pub times: Vec<f64>,
    /// The seconds in one count, if the file tells.
    pub unit: Option<f64>,
}

/// Why a line is no row.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Skip {
    /// A title, a comment, the header again or a total.
    Remark,
    Message,
    Cut,
    Unlabelled,
}

impl Rows {
    pub fn len(&self) -> usize {
        self.lines.len()
    }

    /// The numbers in a row.
    pub fn width(&self) -> usize {
        self.values.len() / self.len().max(1)
    }

    /// The rows that lack an input, in order.
    pub fn gaps(&self) -> Vec<usize> {
        let mut gaps = Vec::new();
        if let Values::Floats(all) = &self.values {
            let has_gap = |row: &[f32]| row.iter().fold(false, |any, value| any | value.is_nan());
            gaps.extend(
                all.chunks(self.width().max(1))
                    .enumerate()
                    .filter(|(_, row)| has_gap(row))
                    .map(|(at, _)| at),
            );
        }
        for words in &self.words {
            gaps.extend((0..self.len()).filter(|&row| words.get(row).is_empty()));
        }
        gaps.sort_unstable();
        gaps.dedup();
        gaps
    }

    pub fn lacks_labels(&self) -> bool {
        self.skipped.iter().any(|&(_, why)| why == Skip::Unlabelled)
    }

    /// Adds the rows of the next block, which has so many lines above it.
    pub(super) fn append(&mut self, more: Self, lines_above: u32) -> io::Result<()> {
        let start = self.len();
        limits::check_samples(start + more.len())?;
        self.values.append(more.values)?;
        self.words.resize_with(more.words.len(), Names::default);
        self.words.iter_mut().zip(&more.words).for_each(|(all, more)| all.append(more));
        Answers::append_to(&mut self.answers, more.answers)?;
        self.groups.append(&more.groups);
        self.clock.times.extend(more.clock.times);
        self.lines.extend(more.lines.iter().map(|line| line.saturating_add(lines_above)));
        self.pauses.extend(more.pauses.iter().map(|row| row + start));
        let placed = |&(line, why): &(u32, Skip)| (line.saturating_add(lines_above), why);
        self.skipped.extend(more.skipped.iter().map(placed));
        Ok(())
    }
}
