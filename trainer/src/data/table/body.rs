//! Reads a table's rows, a block to a thread. A bad cell is an error, and never read as zero.

use csv::ByteRecord;
use motenet_core::meaning::Task;
use motenet_core::model::Shape;
use rayon::prelude::*;

use super::blocks::Rows;
use super::head::is_remark;
use super::number::{self, Mark};
use super::{SAVE_AS_UTF8, Sheet, no_rows};
use crate::data::answers::{Answers, MAX_CLASSES, Names, too_many_classes};
use crate::data::{Found, Values, names};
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
}

#[derive(Clone, Copy)]
pub struct Label {
    column: usize,
    /// Whether every answer must be a number.
    is_number: bool,
    /// Whether `NA` is a class, and not R's mark for a missing value.
    has_na: bool,
}

struct BadRow {
    column: Option<usize>,
    cause: String,
    fix: &'static str,
}

type RowResult<T> = std::result::Result<T, BadRow>;

impl Sheet {
    /// Reads these columns of every row, or until the labels are too many to be classes.
    pub fn read(&mut self, inputs: &[usize], label: Option<Label>) -> Result<Body> {
        let mut all = Body::default();
        let mut lines_above = self.lines_above;
        loop {
            let blocks = std::iter::from_fn(|| self.blocks.next(self.delimiter).transpose());
            let blocks = blocks.take(2 * rayon::current_num_threads().min(4));
            let blocks: std::io::Result<Vec<Vec<u8>>> = blocks.collect();
            let blocks = blocks.map_err(Error::at(&self.path))?;
            if blocks.is_empty() {
                return if all.values.is_empty() { Err(no_rows(&self.path)) } else { Ok(all) };
            }
            let reader = Reader { table: self, inputs, label };
            let read: Vec<_> = blocks.par_iter().map(|block| reader.block(block)).collect();
            for (lines, body) in read {
                lines_above += lines;
                let body = body.map_err(|fault| self.error(lines_above + 1, fault))?;
                limits::check_samples((all.values.len() + body.values.len()) / inputs.len())
                    .and_then(|()| all.values.append(body.values))
                    .map_err(Error::at(&self.path))?;
                all.words.append(&body.words);
                all.numbers.extend(body.numbers);
                if all.words.distinct.len() > MAX_CLASSES {
                    return Ok(all);
                }
            }
        }
    }

    /// Reads the inputs, and the answers in the column `at`, for this task if it is known.
    pub fn samples(&mut self, inputs: &[usize], at: usize, task: Option<Task>) -> Result<Found> {
        let seen = &self.columns[at].seen;
        let mark = self.marks[at];
        // `true` is a number as an input, but a better name for a class than `1`.
        let number =
            |word: &String| number::parse(word, mark).filter(|_| word.contains(char::is_numeric));
        let is_code = |word: &&String| matches!(word.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let has_na = seen.iter().filter(is_code).count() > 2;
        let is_varied = seen.iter().filter_map(number).count() > 100;
        let is_number = task.map_or(is_varied, |task| task == Task::Regress);
        let label = Label { column: at, is_number, has_na };
        let Body { values, words, mut numbers } = self.read(inputs, Some(label))?;
        let found = |answers| Ok(Found::new(Shape::vector(inputs.len()), values, answers));
        if is_number {
            return found(Answers::numbers(&self.columns[at].name, numbers));
        }
        let parsed: Vec<Option<f64>> = words.distinct.iter().map(number).collect();
        numbers.extend(words.codes.iter().filter_map(|&code| parsed[code as usize]));
        let strays = words.codes.len() - numbers.len();
        let are_too_many = words.distinct.len() > MAX_CLASSES;
        // A stray word among numbers is a fault and not a class. Reading again finds its row.
        if task.is_none() && numbers.len() > 2 && strays <= 2 && (strays > 0 || are_too_many) {
            return Self::open(&self.path)?.samples(inputs, at, Some(Task::Regress));
        }
        if are_too_many {
            return Err(too_many_classes(&self.path));
        }
        let numbers = Answers::numbers(&self.columns[at].name, numbers);
        let are_names = strays > 0
            || words.distinct.iter().any(|word| names::is_padded(word))
                && task.unwrap_or_else(|| numbers.likely_task()) == Task::Classify;
        found(if are_names { Answers::Names(words) } else { numbers })
    }

    fn error(&self, row: u64, BadRow { column, cause, fix }: BadRow) -> Error {
        let column = column.map_or(String::new(), |at| {
            let name = format!(" (`{}`)", names::shown(&self.columns[at].name));
            format!(", column {}{}", at + 1, if self.has_header { &name } else { "" })
        });
        Error::in_file(&self.path, format!("row {row}{column}: {cause}")).fix(fix)
    }
}

/// What threads share to read blocks.
struct Reader<'a> {
    table: &'a Sheet,
    inputs: &'a [usize],
    label: Option<Label>,
}

impl Reader<'_> {
    /// Also gives the number of lines in the block, or above its first bad row.
    fn block(&self, text: &[u8]) -> (u64, RowResult<Body>) {
        let (mut rows, mut body) = (Rows::new(text, self.table.delimiter), Body::default());
        let mut floats = Vec::with_capacity(text.len() / 2);
        while let Some(place) = rows.advance() {
            if rows.cells.as_slice().trim_ascii().is_empty() {
                continue;
            }
            let start = floats.len();
            if let Err(fault) = self.row(&rows.cells, &mut floats, &mut body) {
                if !self.holds_no_data(&rows.cells) {
                    return (place.lines_above, Err(fault));
                }
                floats.truncate(start);
            }
        }
        (rows.lines(), Ok(Body { values: Values::narrowest(floats), ..body }))
    }

    fn row(&self, cells: &ByteRecord, floats: &mut Vec<f32>, body: &mut Body) -> RowResult<()> {
        let (least, most) = (self.table.least_cells, self.table.columns.len());
        if cells.len() < least || (most..cells.len()).any(|at| !cells[at].trim_ascii().is_empty()) {
            let cause = format!("it has {} cells, where the table has {most} columns", cells.len());
            let fix = "mend the row or delete it; a cell that holds the separator needs quotes";
            return Err(BadRow { column: None, cause, fix });
        }
        for &column in self.inputs {
            let digit = |byte: u8| u16::from(byte - b'0');
            // A fast path for pixels, which are most of the cells in large tables.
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

    fn number(&self, cell: &[u8], column: usize) -> RowResult<f64> {
        let mark = self.table.marks[column];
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
            || tidy().eq(self.table.header.iter().map(String::as_str))
            || tidy().next().is_some_and(is_remark) && !tidy().any(number::is_number)
    }
}

fn text(cell: &[u8], column: usize) -> RowResult<&str> {
    str::from_utf8(cell).map(number::tidy).map_err(|_| BadRow {
        column: Some(column),
        cause: "its text is not UTF-8".into(),
        fix: SAVE_AS_UTF8,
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
    BadRow { column: Some(column), cause, fix }
}
