//! Reads a table's rows, a block to a thread.

use motenet_core::meaning::Task;
use rayon::prelude::*;

use super::reader::{BadRow, Binding, Reader, not_a_number};
use super::{Rows, Sheet, Skip, no_rows, number};
use crate::data::answers::{Answers, MAX_CLASSES, too_many_classes};
use crate::data::names;
use crate::{Error, Result};

impl Sheet {
    pub fn read(mut self, binding: &Binding) -> Result<Rows> {
        let titles = self.titles.iter().map(|&line| (line as u32 + 1, Skip::Remark));
        let mut all = Rows { skipped: titles.collect(), ..Rows::default() };
        let mut lines_above = self.lines_above as u32;
        loop {
            let next = || self.blocks.next(self.dialect.delimiter).transpose();
            let blocks = std::iter::from_fn(next).take(2 * rayon::current_num_threads().min(4));
            let blocks: std::io::Result<Vec<Vec<u8>>> = blocks.collect();
            let blocks = blocks.map_err(Error::at(&self.path))?;
            if blocks.is_empty() {
                break;
            }
            let reader = Reader::new(&self, binding);
            let read: Vec<_> = blocks.par_iter().map(|block| reader.block(block)).collect();
            for (lines, rows) in read {
                let end = lines_above.saturating_add(lines);
                let rows = rows.map_err(|fault| self.error(end, fault))?;
                all.append(rows, lines_above).map_err(Error::at(&self.path))?;
                lines_above = end;
            }
            if matches!(&all.answers, Some(Answers::Names(all)) if all.distinct.len() > MAX_CLASSES)
            {
                return Err(too_many_classes(&self.path));
            }
        }
        if let Some(&at) = binding.labels.first().filter(|_| all.len() == 0 && all.lacks_labels()) {
            let cause = format!("no row has a label in `{}`", names::shown(&self.columns[at].name));
            return Err(Error::in_file(&self.path, cause).fix("name the right column with `label`"));
        } else if all.len() == 0 {
            return Err(no_rows(&self.path));
        }
        all.skipped.extend(self.blocks.has_totals.then_some((lines_above + 1, Skip::Remark)));
        all.clock.unit = binding.clock.and_then(|at| self.columns[at].time_unit());
        all.answers =
            all.answers.take().map(|found| self.answers(found, binding, &all)).transpose()?;
        Ok(all)
    }

    /// Takes labels for numbers if they all are.
    fn answers(&self, answers: Answers, binding: &Binding, rows: &Rows) -> Result<Answers> {
        let Answers::Names(words) = answers else { return Ok(answers) };
        let column = &self.columns[binding.labels[0]];
        // `true` is a number as an input, but a better name for a class than `1`.
        let number = |word: &String| {
            number::parse(word, column.mark).filter(|_| word.contains(char::is_numeric))
        };
        let parsed = Vec::from_iter(words.distinct.iter().map(number));
        let numbers = Vec::from_iter(words.codes.iter().filter_map(|&code| parsed[code as usize]));
        let strays = words.codes.len() - numbers.len();
        let stray = words.codes.iter().position(|&code| parsed[code as usize].is_none());
        // A stray word among numbers is a fault and not a class.
        if let Some(row) =
            stray.filter(|_| binding.task.is_none() && numbers.len() > 2 && strays <= 2)
        {
            return Err(
                self.error(rows.lines[row], not_a_number(words.get(row), binding.labels[0]))
            );
        }
        let numbers = Answers::numbers(&column.name, numbers);
        let are_names = strays > 0
            || words.distinct.iter().any(|word| names::is_padded(word))
                && binding.task.unwrap_or_else(|| numbers.likely_task()) == Task::Classify;
        Ok(if are_names { Answers::Names(words) } else { numbers })
    }

    fn error(&self, row: u32, BadRow { column, cause, fix }: BadRow) -> Error {
        let column = column.map_or(String::new(), |at| {
            let name = format!(" (`{}`)", names::shown(&self.columns[at].name));
            format!(", column {}{}", at + 1, if self.has_header { &name } else { "" })
        });
        Error::in_file(&self.path, format!("row {row}{column}: {cause}")).fix(fix)
    }
}
