//! Reads one block of a table's rows. A bad cell is an error, and never read as zero.

use csv::ByteRecord;
use motenet_core::meaning::Task;

use super::blocks::Records;
use super::head::is_remark;
use super::number::{self, Mark};
use super::{Holds, Rows, SAVE_AS_UTF8, Sheet, Skip};
use crate::data::answers::{Answers, Names};
use crate::data::{Values, names};

/// Which columns to read, and as what.
#[derive(Default)]
pub struct Binding {
    pub numbers: Vec<usize>,
    pub words: Vec<usize>,
    pub labels: Vec<usize>,
    pub task: Option<Task>,
    pub group: Option<usize>,
    pub clock: Option<usize>,
    /// Whether `NA` is known to be a word.
    pub has_na: bool,
    /// Whether a missing value is an error.
    pub refuses_gaps: bool,
}

pub struct BadRow {
    pub column: Option<usize>,
    pub cause: String,
    pub fix: &'static str,
}

type RowResult<T> = Result<T, BadRow>;

/// What threads share to read blocks.
pub struct Reader<'a> {
    sheet: &'a Sheet,
    binding: &'a Binding,
    /// Whether every answer must be a number.
    takes_numbers: bool,
    /// The columns in which `NA` is a code, and not R's mark for a missing value.
    with_na: Vec<usize>,
}

/// The rows of one block so far.
#[derive(Default)]
struct Block {
    rows: Rows,
    floats: Vec<f32>,
    classes: Names,
    quantities: Vec<f64>,
}

impl<'a> Reader<'a> {
    pub fn new(sheet: &'a Sheet, binding: &'a Binding) -> Self {
        let is_varied = |&at: &usize| {
            let column = &sheet.columns[at];
            let is_mostly_new = column.filled >= 20 && 5 * column.seen.len() > 4 * column.filled;
            let is_code = column.seen.iter().any(|cell| names::is_padded(cell));
            column.holds != Holds::Words && !is_code && (column.seen.len() > 100 || is_mostly_new)
        };
        let takes_numbers = match binding.task {
            Some(task) => task == Task::Regress,
            None => binding.labels.len() > 1 || binding.labels.iter().any(is_varied),
        };
        let is_code = |word: &&String| matches!(word.as_bytes(), [b'A'..=b'Z', b'A'..=b'Z']);
        let has_na = |&at: &usize| {
            binding.has_na || sheet.columns[at].seen.iter().filter(is_code).count() > 2
        };
        let with_na = binding.labels.iter().chain(&binding.words).copied().filter(has_na).collect();
        Self { sheet, binding, takes_numbers, with_na }
    }

    /// Also gives the number of lines in the block, or down to its first bad row.
    pub fn block(&self, text: &[u8]) -> (u32, RowResult<Rows>) {
        let text = self.sheet.dialect.plain(text);
        let mut records = Records::new(&text, self.sheet.dialect.delimiter);
        let mut block = Block { floats: Vec::with_capacity(text.len() / 2), ..Block::default() };
        block.rows.words.resize_with(self.binding.words.len(), Names::default);
        let mut is_paused = false;
        while let Some(place) = records.advance() {
            let (cells, line) = (&records.cells, place.lines_above as u32 + 1);
            is_paused |= place.follows_empty_line;
            if cells.as_slice().trim_ascii().is_empty() {
                is_paused = true;
                continue;
            }
            let start = block.floats.len();
            let is_unended = records.is_at_end() && !text.ends_with(b"\n");
            let skip = match self.row(cells, is_unended, &mut block) {
                Ok(None) => {
                    let rows = &mut block.rows;
                    rows.pauses.extend(std::mem::take(&mut is_paused).then_some(rows.lines.len()));
                    rows.lines.push(line);
                    continue;
                }
                Ok(Some(skip)) => self.holds_no_data(cells).unwrap_or(skip),
                Err(fault) => match self.holds_no_data(cells) {
                    Some(skip) => skip,
                    None if is_unended && self.is_cut(cells) => Skip::Cut,
                    None => return (line, Err(fault)),
                },
            };
            block.floats.truncate(start);
            block.rows.skipped.push((line, skip));
            is_paused = true;
        }
        let Block { mut rows, floats, classes, quantities } = block;
        rows.pauses.extend(is_paused.then_some(rows.len()));
        rows.values = Values::narrowest(floats);
        let titles = self.binding.labels.iter().map(|&at| self.sheet.columns[at].name.clone());
        rows.answers = match (self.binding.labels.len(), self.takes_numbers) {
            (0, _) => None,
            (_, true) => Some(Answers::Numbers { titles: titles.collect(), values: quantities }),
            (_, false) => Some(Answers::Names(classes)),
        };
        (records.lines() as u32, Ok(rows))
    }

    /// Adds a row, or says why it is left out. Until all is well, only `floats` grows.
    fn row(&self, cells: &ByteRecord, is_unended: bool, to: &mut Block) -> RowResult<Option<Skip>> {
        let Binding { numbers, words, labels, group, clock, .. } = self.binding;
        if self.is_ragged(cells) {
            let most = self.sheet.columns.len();
            let cause = format!("it has {} cells, where the table has {most} columns", cells.len());
            let fix = "mend the row or delete it; a cell that holds the separator needs quotes";
            return Err(BadRow { column: None, cause, fix });
        }
        for &column in numbers {
            let digit = |byte: u8| u16::from(byte - b'0');
            // A fast path for pixels, which are most of the cells in large tables.
            to.floats.push(match *cells.get(column).unwrap_or_default() {
                [a @ b'0'..=b'9'] => digit(a).into(),
                [a @ b'0'..=b'9', b @ b'0'..=b'9'] => (digit(a) * 10 + digit(b)).into(),
                [a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9'] => {
                    (digit(a) * 100 + digit(b) * 10 + digit(c)).into()
                }
                _ => self.number(cells, column)? as f32,
            });
        }
        if numbers.is_empty() && self.holds_no_data(cells).is_some() {
            return Ok(Some(Skip::Remark));
        }
        let words = words.iter().map(|&at| self.word(cells, at)).collect::<RowResult<Vec<_>>>()?;
        let group = group.map(|at| text(cells, at)).transpose()?;
        if self.takes_numbers {
            let start = to.quantities.len();
            let read = labels
                .iter()
                .try_for_each(|&at| self.number(cells, at).map(|n| to.quantities.push(n)));
            if read.is_err() || to.quantities[start..].iter().any(|number| number.is_nan()) {
                to.quantities.truncate(start);
                return read.map(|()| Some(Skip::Unlabelled));
            }
        } else if let Some(&at) = labels.first() {
            let word = self.word(cells, at)?;
            if word.is_empty() {
                return Ok(Some(if is_unended { Skip::Cut } else { Skip::Unlabelled }));
            }
            if is_unended && at + 1 == cells.len() && to.classes.has_only_longer(word) {
                return Ok(Some(Skip::Cut));
            }
            to.classes.push(word);
        }
        to.rows.words.iter_mut().zip(words).for_each(|(all, word)| all.push(word));
        group.iter().for_each(|group| to.rows.groups.push(group));
        to.rows.clock.times.extend(clock.map(|at| {
            text(cells, at)
                .ok()
                .and_then(|cell| self.sheet.columns[at].time(cell))
                .unwrap_or(f64::NAN)
        }));
        Ok(None)
    }

    fn is_ragged(&self, cells: &ByteRecord) -> bool {
        let mut beyond = self.sheet.columns.len()..cells.len();
        cells.len() < self.sheet.least_cells || beyond.any(|at| !cells[at].trim_ascii().is_empty())
    }

    /// NaN if the value is missing, and may be.
    #[inline]
    fn number(&self, cells: &ByteRecord, at: usize) -> RowResult<f64> {
        let column = &self.sheet.columns[at];
        let plain = fast_float2::parse::<f64, _>(cells.get(at).unwrap_or_default()).ok();
        if let Some(number) =
            plain.filter(|&n| column.mark != Mark::Comma && (n as f32).is_finite())
        {
            return Ok(number);
        }
        self.spelt_number(cells, at)
    }

    #[cold]
    fn spelt_number(&self, cells: &ByteRecord, at: usize) -> RowResult<f64> {
        let (column, cell) = (&self.sheet.columns[at], text(cells, at)?);
        let is_gap = !self.binding.refuses_gaps && number::is_missing_number(cell);
        column.number(cell).or(is_gap.then_some(f64::NAN)).ok_or_else(|| not_a_number(cell, at))
    }

    /// Empty if the value is missing, and may be.
    fn word<'c>(&self, cells: &'c ByteRecord, at: usize) -> RowResult<&'c str> {
        match text(cells, at)? {
            "NA" if self.with_na.contains(&at) => Ok("NA"),
            word if !number::is_missing(word) => Ok(word),
            word if self.binding.refuses_gaps => Err(not_a_number(word, at)),
            _ => Ok(""),
        }
    }

    /// Whether a line is a remark, the header again, or a message from the logger.
    fn holds_no_data(&self, record: &ByteRecord) -> Option<Skip> {
        let Sheet { header, columns, dialect, .. } = self.sheet;
        let cells = Vec::from_iter(record.iter().map(String::from_utf8_lossy));
        let cells = Vec::from_iter(cells.iter().map(|cell| number::tidy(cell)));
        let stamps = usize::from(dialect.stamped);
        let said = cells.get(stamps..).unwrap_or_default();
        if said.iter().all(|cell| cell.is_empty())
            || header.get(stamps..).is_some_and(|header| said == header)
            || is_remark(said[0]) && !said.iter().any(|cell| number::is_number(cell))
        {
            return Some(Skip::Remark);
        }
        // For each input that has a cell, whether it is a number.
        let read = self.binding.numbers.iter().filter_map(|&at| {
            let cell = cells.get(at).filter(|cell| !number::is_missing_number(cell))?;
            // A number with a fault in it is to be refused, but a phrase is none.
            let is_phrase = cell.starts_with(char::is_alphabetic)
                || said.len() == 1 && cell.matches(char::is_alphabetic).count() > 3;
            Some(
                !is_phrase && cell.contains(char::is_numeric) || columns[at].number(cell).is_some(),
            )
        });
        let read = Vec::from_iter(read);
        let words = read.iter().filter(|&&is_number| !is_number).count();
        let is_message = if self.is_ragged(record) || columns.len() == stamps + 1 {
            read.first() != Some(&true) && 2 * words >= read.len() && (words > 0 || said.len() <= 2)
        } else {
            words >= 2 && 2 * words > read.len()
        };
        is_message.then_some(Skip::Message)
    }

    /// Whether a bad last line, which has no line end, stops short.
    fn is_cut(&self, cells: &ByteRecord) -> bool {
        let last = cells.iter().next_back().unwrap_or_default().trim_ascii();
        cells.len() < self.sheet.least_cells || last.iter().all(|byte| b"-+.\0".contains(byte))
    }
}

fn text(cells: &ByteRecord, column: usize) -> RowResult<&str> {
    str::from_utf8(cells.get(column).unwrap_or_default()).map(number::tidy).map_err(|_| BadRow {
        column: Some(column),
        cause: "its text is not UTF-8".into(),
        fix: SAVE_AS_UTF8,
    })
}

pub fn not_a_number(cell: &str, column: usize) -> BadRow {
    const FILL_IN: &str = "fill it in, delete the row, or train with `missing` set to drop or fill";
    let shown = names::shown(cell);
    let (cause, fix) = match () {
        _ if cell.is_empty() => ("the value is missing".into(), FILL_IN),
        _ if number::is_missing_number(cell) => {
            (format!("the value is missing (`{shown}`)"), FILL_IN)
        }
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
