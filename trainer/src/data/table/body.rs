//! Reads a table's rows, a block to a thread. No cell is ever taken for zero.

use csv::ByteRecord;
use motenet_core::meaning::Task;
use rayon::prelude::*;

use super::blocks::Rows;
use super::head::is_remark;
use super::number::{self, Mark};
use super::{Column, Sheet, no_rows};
use crate::data::answers::{Answers, MAX_CLASSES, Names, too_many_classes};
use crate::data::{Values, names};
use crate::{Error, Result, limits};

/// The chosen columns of some rows.
#[derive(Default)]
pub struct Body {
    /// The inputs, row after row.
    pub values: Values,
    /// The label of each row, if they are words.
    words: Names,
    /// The label of each row, if they are numbers.
    numbers: Vec<f64>,
    lines: u64,
}

/// The column of answers.
#[derive(Clone, Copy)]
pub struct Label {
    column: usize,
    /// Whether every answer must be a number.
    is_number: bool,
    /// Whether `NA` is a class, and not R's mark for a missing value.
    has_na: bool,
}

/// What is wrong with a row.
struct BadRow {
    lines_above: u64,
    column: Option<usize>,
    cause: String,
    fix: &'static str,
}

impl Sheet {
    /// Reads these columns of every row, or until the labels are too many to be classes.
    pub fn read(&mut self, inputs: &[usize], label: Option<Label>) -> Result<Body> {
        let mut all = Body { lines: self.lines_above, ..Body::default() };
        loop {
            let blocks = std::iter::from_fn(|| self.blocks.next(self.delimiter).transpose());
            let blocks: std::io::Result<Vec<Vec<u8>>> =
                blocks.take(2 * rayon::current_num_threads().min(4)).collect();
            let blocks = blocks.map_err(|error| Error::in_file(&self.path, error))?;
            if blocks.is_empty() {
                return if all.values.is_empty() { Err(no_rows(&self.path)) } else { Ok(all) };
            }
            let reader = Reader {
                delimiter: self.delimiter,
                header: &self.header,
                cells: self.least_cells..=self.columns.len(),
                marks: self.columns.iter().map(|column| column.mark).collect(),
                inputs,
                label,
            };
            let bodies: Vec<_> = blocks.par_iter().map(|block| reader.block(block)).collect();
            for body in bodies {
                let body = body.map_err(|fault| self.error(all.lines, fault))?;
                limits::check_samples((all.values.len() + body.values.len()) / inputs.len())
                    .and_then(|()| all.values.append(body.values))
                    .map_err(|error| Error::in_file(&self.path, error))?;
                all.words.append(&body.words);
                all.numbers.extend(body.numbers);
                all.lines += body.lines;
                if all.words.distinct.len() > MAX_CLASSES {
                    return Ok(all);
                }
            }
        }
    }

    /// Reads the inputs and their answers, for this task if it is known.
    pub fn read_labelled(
        &mut self,
        inputs: &[usize],
        column: usize,
        task: Option<Task>,
    ) -> Result<(Values, Answers)> {
        let Column { name, mark, seen, .. } = &self.columns[column];
        let (titles, mark) = (vec![name.clone()], *mark);
        // `true` is a number as an input, but a better name for a class than `1`.
        let number =
            |word: &String| number::parse(word, mark).filter(|_| word.contains(char::is_numeric));
        let is_code =
            |word: &&String| word.len() == 2 && word.bytes().all(|b| b.is_ascii_uppercase());
        let label =
            Label { column, is_number: false, has_na: seen.iter().filter(is_code).count() > 2 };
        let is_varied = seen.iter().filter_map(number).count() > 100;
        if task == Some(Task::Regress) || task.is_none() && is_varied {
            let body = self.read(inputs, Some(Label { is_number: true, ..label }))?;
            return Ok((body.values, Answers::Numbers { titles, values: body.numbers }));
        }
        let Body { values, words, .. } = self.read(inputs, Some(label))?;
        let numbers: Vec<Option<f64>> = words.distinct.iter().map(number).collect();
        let answers: Vec<f64> =
            words.codes.iter().filter_map(|&code| numbers[code as usize]).collect();
        let strays = words.codes.len() - answers.len();
        let are_too_many = words.distinct.len() > MAX_CLASSES;
        // A stray word among numbers is a fault and not a class. Reading again finds its row.
        if task.is_none() && answers.len() > 2 && strays <= 2 && (strays > 0 || are_too_many) {
            return Self::open(&self.path)?.read_labelled(inputs, column, Some(Task::Regress));
        }
        match strays {
            _ if are_too_many => Err(too_many_classes(&self.path)),
            0 => {
                let numbers = Answers::Numbers { titles, values: answers };
                let are_codes = words.distinct.iter().any(|word| names::is_padded(word))
                    && task.unwrap_or_else(|| numbers.likely_task()) == Task::Classify;
                Ok((values, if are_codes { Answers::Names(words) } else { numbers }))
            }
            _ => Ok((values, Answers::Names(words))),
        }
    }

    fn error(&self, lines_above: u64, fault: BadRow) -> Error {
        let row = lines_above + fault.lines_above + 1;
        let column = fault.column.map(|at| match self.has_header {
            true => format!(", column {} (`{}`)", at + 1, names::shown(&self.columns[at].name)),
            false => format!(", column {}", at + 1),
        });
        let message = format!("row {row}{}: {}", column.unwrap_or_default(), fault.cause);
        Error::in_file(&self.path, message).fix(fault.fix)
    }
}

/// What threads share to read blocks.
struct Reader<'a> {
    delimiter: u8,
    header: &'a [String],
    /// How many cells a row may have, not counting empty ones at its end.
    cells: std::ops::RangeInclusive<usize>,
    marks: Vec<Mark>,
    inputs: &'a [usize],
    label: Option<Label>,
}

impl Reader<'_> {
    fn block(&self, text: &[u8]) -> std::result::Result<Body, BadRow> {
        let (mut rows, mut body) = (Rows::new(text, self.delimiter), Body::default());
        let mut floats = Vec::with_capacity(text.len() / 2);
        while let Some(place) = rows.advance() {
            if rows.cells.as_slice().trim_ascii().is_empty() {
                continue;
            }
            let start = floats.len();
            if let Err(fault) = self.row(&rows.cells, &mut floats, &mut body) {
                if !self.holds_no_data(&rows.cells) {
                    return Err(BadRow { lines_above: place.lines_above, ..fault });
                }
                floats.truncate(start);
            }
        }
        Ok(Body { values: Values::narrowest(floats), lines: rows.lines(), ..body })
    }

    fn row(
        &self,
        cells: &ByteRecord,
        floats: &mut Vec<f32>,
        body: &mut Body,
    ) -> std::result::Result<(), BadRow> {
        let (least, most) = (*self.cells.start(), *self.cells.end());
        if cells.len() < least || (most..cells.len()).any(|at| !cells[at].trim_ascii().is_empty()) {
            let cause = format!("it has {} cells, where the table has {most} columns", cells.len());
            let fix = "mend the row or delete it; a cell that holds the separator needs quotes";
            return Err(BadRow { lines_above: 0, column: None, cause, fix });
        }
        for &column in self.inputs {
            let digit = |byte: u8| u16::from(byte - b'0');
            // Pixels are most of the cells in large tables.
            floats.push(match cells.get(column).unwrap_or_default() {
                &[a @ b'0'..=b'9'] => digit(a).into(),
                &[a @ b'0'..=b'9', b @ b'0'..=b'9'] => (digit(a) * 10 + digit(b)).into(),
                &[a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] => {
                    (digit(a) * 100 + digit(b) * 10 + digit(c)).into()
                }
                cell => self.number(cell, column)? as f32,
            });
        }
        let Some(Label { column, is_number, has_na }) = self.label else { return Ok(()) };
        let cell = cells.get(column).unwrap_or_default();
        if is_number {
            body.numbers.push(self.number(cell, column)?);
            return Ok(());
        }
        match text(cell, column)? {
            "NA" if has_na => body.words.push("NA"),
            word if number::is_missing(word) => return Err(not_a_number(word, column)),
            word if word.is_ascii() => body.words.push(word),
            word => body.words.push(&word.replace('\u{a0}', " ")),
        }
        Ok(())
    }

    fn number(&self, cell: &[u8], column: usize) -> std::result::Result<f64, BadRow> {
        let mark = self.marks[column];
        let plain = fast_float2::parse::<f64, _>(cell).ok();
        if let Some(number) = plain.filter(|&n| mark != Mark::Comma && (n as f32).is_finite()) {
            return Ok(number);
        }
        let cell = text(cell, column)?;
        number::parse(cell, mark).ok_or_else(|| not_a_number(cell, column))
    }

    /// Whether a row is blank, a remark, or the header again, as when a logger restarts.
    fn holds_no_data(&self, cells: &ByteRecord) -> bool {
        let cells: Vec<_> = cells.iter().map(String::from_utf8_lossy).collect();
        let tidy = || cells.iter().map(|cell| number::tidy(cell));
        tidy().all(str::is_empty)
            || tidy().eq(self.header.iter().map(String::as_str))
            || tidy().next().is_some_and(is_remark) && !tidy().any(number::is_number)
    }
}

fn text(cell: &[u8], column: usize) -> std::result::Result<&str, BadRow> {
    str::from_utf8(cell).map(number::tidy).map_err(|_| BadRow {
        lines_above: 0,
        column: Some(column),
        cause: "its text is not UTF-8".into(),
        fix: super::SAVE_AS_UTF8,
    })
}

fn not_a_number(cell: &str, column: usize) -> BadRow {
    const FILL_IN: &str = "fill it in, delete the row, or leave the column out with `ignore`";
    let shown = names::shown(cell);
    let (cause, fix) = match () {
        _ if cell.is_empty() => ("the value is missing".into(), FILL_IN),
        _ if number::is_missing(cell) => (format!("the value is missing (`{shown}`)"), FILL_IN),
        _ if number::is_number(cell) => (
            format!("the comma in `{shown}` could mark decimals or thousands"),
            "save the file with decimal points and no marks between thousands",
        ),
        _ => (
            format!("`{shown}` is not a finite number"),
            "write a plain number, delete the row, or leave the column out with `ignore`",
        ),
    };
    BadRow { lines_above: 0, column: Some(column), cause, fix }
}
