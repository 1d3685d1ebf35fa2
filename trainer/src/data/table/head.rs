//! Finds a table's form from its first rows: the delimiter, the header and where the data starts.

use std::collections::HashSet;

use super::blocks::{Place, Rows};
use super::columns::names_the_label;
use super::number::{self, Mark, is_missing, is_number};

/// In order of preference, since a comma is the likeliest to be something else.
const DELIMITERS: [u8; 4] = [b'\t', b';', b'|', b','];

/// One of the first rows.
pub struct Row {
    pub place: Place,
    /// Tidied.
    pub cells: Vec<String>,
}

/// A table's first rows, sorted into header and data.
pub struct Head {
    pub header: Option<Row>,
    /// The first rows of data. There is at least one.
    pub rows: Vec<Row>,
    /// The number of cells that most rows have.
    pub usual_cells: usize,
}

impl Row {
    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", String::as_str)
    }

    /// How many cells there are, up to the last that is filled.
    pub fn width(&self) -> usize {
        self.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1)
    }

    fn distinct_cells(&self) -> usize {
        self.cells.iter().filter(|cell| !cell.is_empty()).collect::<HashSet<_>>().len()
    }
}

/// The delimiter that finds the most numbers.
pub fn delimiter(text: &[u8]) -> u8 {
    let numbers = |&delimiter: &u8| {
        let rows = first_rows(text, delimiter, 2_000);
        rows.iter().flat_map(|row| &row.cells).filter(|cell| is_number(cell)).count()
    };
    let present = DELIMITERS.into_iter().filter(|delimiter| text.contains(delimiter));
    present.rev().max_by_key(numbers).unwrap_or(b',')
}

/// Reads at least 40 filled rows, and then more until they hold about `enough` cells.
fn first_rows(text: &[u8], delimiter: u8, enough: usize) -> Vec<Row> {
    let (mut reader, mut rows, mut read) = (Rows::new(text, delimiter), Vec::new(), 0);
    while let Some(place) = reader.advance().filter(|_| rows.len() < 40 || read < enough) {
        let tidy = |cell| number::tidy(&String::from_utf8_lossy(cell)).to_owned();
        let cells = reader.cells.iter().take(super::MAX_COLUMNS + 1).map(tidy).collect();
        let row = Row { place, cells };
        if row.width() > 0 {
            read += row.cells.len().max(10);
            rows.push(row);
        }
    }
    rows
}

impl Head {
    /// `None` if there are no rows of numbers.
    pub fn new(text: &[u8], delimiter: u8) -> Option<Self> {
        let mut rows = first_rows(text, delimiter, 20_000);
        while rows.last().is_some_and(|row| row.cells.len() == 1 && is_remark(row.cell(0))) {
            rows.pop();
        }
        // Whatever stands above the data, the later rows are typical of it.
        let mut typical: Vec<&Row> = rows.iter().filter(|row| has_number(row)).collect();
        typical.drain(..typical.len() / 2);
        typical.sort_by_key(|row| row.cells.len());
        let usual_cells = typical.get(typical.len() / 2)?.cells.len();
        let is_numeric = |&column: &usize| {
            2 * typical.iter().filter(|row| is_number(row.cell(column))).count() >= typical.len()
        };
        let numeric: Vec<usize> = (0..usual_cells).filter(is_numeric).collect();
        let numbers = |row: &Row| numeric.iter().filter(|&&at| is_number(row.cell(at))).count();
        let is_data = |row: &Row| has_number(row) && 2 * numbers(row) >= numeric.len();

        let first_whole = rows.iter().position(|row| numbers(row) == numeric.len());
        let above = (0..first_whole.unwrap_or(rows.len())).filter(|&index| !is_data(&rows[index]));
        let header =
            fullest(&rows, above).filter(|&at| 2 * rows[at].distinct_cells() > usual_cells);
        let first_data =
            rows.iter().position(|row| is_data(row) && row.cells.len() >= usual_cells)?;
        let header = header.or(is_header_of_numbers(&rows[first_data..]).then_some(first_data));
        let start = match header {
            Some(at) if are_units(&rows[at + 1..], &numeric) => at + 2,
            Some(at) => at + 1,
            None => first_data,
        };
        let mut data = rows.split_off(start);
        let header = header.map(|at| rows.swap_remove(at));
        data.retain(|row| header.as_ref().is_none_or(|header| header.cells != row.cells));
        (!data.is_empty()).then_some(Self { header, rows: data, usual_cells })
    }

    /// Each column's decimal mark: the one that its own cells prove, or else the other columns'.
    pub fn marks(&self, width: usize, delimiter: u8) -> Vec<Mark> {
        let proven = |at| self.rows.iter().find_map(|row| number::proven_mark(row.cell(at)));
        let proven: Vec<Option<Mark>> = (0..width).map(proven).collect();
        let cells = || self.rows.iter().flat_map(|row| &row.cells);
        let has_comma = || cells().any(|cell| cell.contains(',') && is_number(cell));
        let usual = proven.iter().flatten().next().copied().unwrap_or_else(|| match delimiter {
            b',' => Mark::Point,
            b';' if has_comma() => Mark::Comma,
            _ => Mark::Unknown,
        });
        proven.iter().map(|mark| mark.unwrap_or(usual)).collect()
    }
}

/// Whether a line is a comment, or the fence that a table has in a README.
pub fn is_remark(line: &str) -> bool {
    line.starts_with("```") || line.starts_with('#') && !is_missing(line)
}

fn has_number(row: &Row) -> bool {
    row.cells.iter().any(|cell| is_number(cell))
}

/// The candidate with the most names. The later wins a tie, unless it is a row of units just below.
fn fullest(rows: &[Row], candidates: impl Iterator<Item = usize>) -> Option<usize> {
    candidates.reduce(|best, next| {
        let together = rows[best].place.lines_above + 1 == rows[next].place.lines_above;
        let names = rows[next].distinct_cells() + usize::from(!together);
        if names > rows[best].distinct_cells() { next } else { best }
    })
}

/// Whether the first row's cell in this column is found in no other row.
fn is_unique(rows: &[Row], column: usize) -> bool {
    rows[1..].iter().all(|row| row.cell(column) != rows[0].cell(column))
}

/// Whether the first row names its columns with numbers, such as `0,1,2` or wavelengths.
fn is_header_of_numbers(rows: &[Row]) -> bool {
    let counts_up = |row: &Row| {
        let numbers = row.cells.iter().filter_map(|cell| number::parse(cell, Mark::Point));
        let numbers: Vec<f64> = numbers.collect();
        let steps: Vec<f64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
        let is_likely = steps.len() >= 8 || steps.len() >= 2 && numbers[..2] == [0.0, 1.0];
        is_likely && steps.iter().all(|&step| step > 0.0 && step == steps[0])
    };
    let [first, others @ ..] = rows else { return false };
    let has_label =
        (0..first.cells.len()).any(|at| names_the_label(first.cell(at)) && is_unique(rows, at));
    !others.is_empty() && (has_label || counts_up(first) && !others.iter().any(counts_up))
}

/// Whether the first row gives units, and is not a row of data whose values are missing.
fn are_units(rows: &[Row], numeric: &[usize]) -> bool {
    let Some(first) = rows.first() else { return false };
    let units = || numeric.iter().map(|&at| first.cell(at)).filter(|cell| !cell.is_empty());
    units().next().is_some()
        && units().all(|cell| !is_number(cell) && !is_missing(cell))
        && (units().count() > 1 || units().all(|cell| !cell.contains(char::is_numeric)))
        && (0..first.cells.len()).all(|at| first.cell(at).is_empty() || is_unique(rows, at))
}
