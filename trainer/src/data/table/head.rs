//! Finds a table's header, and where its data starts, from its first rows.

use std::collections::HashSet;

use csv::ByteRecord;

use super::blocks::Records;
use super::columns::names_the_label;
use super::dialect::Dialect;
use super::number::{self, Mark, is_missing, is_number};

/// The first rows are at least so many, and hold about so many cells.
const LEAST_ROWS: usize = 40;
const ENOUGH_CELLS: usize = 20_000;

/// One of the rows that are looked at.
pub struct Row {
    pub lines_above: u64,
    /// Tidied.
    pub cells: Vec<String>,
}

/// A table's first rows, sorted into header and data.
pub struct Head {
    pub header: Option<Row>,
    /// The first rows of data. There is at least one.
    pub rows: Vec<Row>,
    /// The lines above the data.
    pub lines_above: u64,
    /// Those of them that are neither empty nor the header, from 0.
    pub titles: Vec<u64>,
    /// The number of cells that most rows have.
    pub usual_cells: usize,
    /// Whether they are all the rows of the text.
    pub is_whole: bool,
}

impl Row {
    pub fn new(lines_above: u64, record: &ByteRecord) -> Self {
        let tidy = |cell| number::tidy(&String::from_utf8_lossy(cell)).to_owned();
        Self { lines_above, cells: record.iter().take(super::MAX_COLUMNS + 1).map(tidy).collect() }
    }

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

/// Gives the first filled rows, and whether there are no more.
fn first_rows(text: &[u8], delimiter: u8) -> (Vec<Row>, bool) {
    let (mut records, mut rows, mut read) = (Records::new(text, delimiter), Vec::new(), 0);
    while let Some(place) = records.advance() {
        if rows.len() >= LEAST_ROWS && read >= ENOUGH_CELLS {
            return (rows, false);
        }
        let row = Row::new(place.lines_above, &records.cells);
        if row.width() > 0 {
            read += if is_remark(row.cell(0)) { 1 } else { row.cells.len().max(10) };
            rows.push(row);
        }
    }
    (rows, true)
}

impl Head {
    /// Sorts the start of a plain text. `None` if there are no rows of data.
    pub fn new(text: &[u8], dialect: &Dialect) -> Option<Self> {
        let (mut rows, is_whole) = first_rows(text, dialect.delimiter);
        while rows.last().is_some_and(|row| row.cells.len() == 1 && is_remark(row.cell(0))) {
            rows.pop();
        }
        let (usual_cells, header, start) = among_numbers(&rows).or_else(|| among_words(&rows))?;
        let mut data = rows.split_off(start);
        let mut header = header.map(|at| rows.remove(at));
        // Messages and a last line that was cut short say nothing of the columns.
        let lines_above = data.first()?.lines_above;
        data.retain(|row| {
            row.cells.len() >= usual_cells
                && header.as_ref().is_none_or(|one| one.cells != row.cells)
        });
        data.first()?;
        if !dialect.keys.is_empty() {
            rows.extend(header.replace(Row { lines_above: 0, cells: named_once(dialect) }));
        }
        if let Some(Row { cells, .. }) = &mut header {
            // R gives its row names no column in the header, and NumPy puts a `#` before one.
            if cells.len() + 1 == usual_cells && are_row_names(&data, usual_cells) {
                cells.insert(0, "row names".into());
            } else if cells.len() == usual_cells + 1 && cells[0] == "#" {
                cells.remove(0);
            } else if dialect.stamped {
                cells[0] = "monitor time".into();
            }
        }
        let titles = rows.iter().map(|row| row.lines_above).collect();
        Some(Self { header, rows: data, lines_above, titles, usual_cells, is_whole })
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

/// The usual number of cells, the header's row if there is one, and the first row of data.
type Layout = (usize, Option<usize>, usize);

fn among_numbers(rows: &[Row]) -> Option<Layout> {
    // Whatever stands above the data, the later rows are typical of it.
    let mut typical = Vec::from_iter(rows.iter().filter(|row| has_number(row)));
    typical.drain(..typical.len() / 2);
    typical.sort_by_key(|row| row.cells.len());
    let usual_cells = typical.get(typical.len() / 2)?.cells.len();
    let is_numeric = |&column: &usize| {
        2 * typical.iter().filter(|row| is_number(row.cell(column))).count() >= typical.len()
    };
    let numeric: Vec<usize> = (0..usual_cells).filter(is_numeric).collect();
    let numbers = |row: &Row| numeric.iter().filter(|&&at| is_number(row.cell(at))).count();
    let is_data = |row: &Row| has_number(row) && 2 * numbers(row) >= numeric.len();
    // A row whose numbers are all missing is no header.
    let is_gap = |row: &Row| numeric.iter().all(|&at| is_missing(row.cell(at)));
    let may_name =
        |row: &Row| !is_data(row) && !is_gap(row) && !row.cell(0).starts_with(['@', '%']);

    let first_whole = rows.iter().position(|row| has_number(row) && numbers(row) == numeric.len());
    let above = (0..first_whole.unwrap_or(rows.len())).filter(|&index| may_name(&rows[index]));
    let header = fullest(rows, above).filter(|&at| {
        let is_message = usual_cells > 1 && rows[at].width() == 1;
        2 * rows[at].distinct_cells() > usual_cells && !is_message
    });
    let first_data = rows.iter().position(|row| is_data(row) && row.cells.len() >= usual_cells)?;
    let header = header.or(is_header_of_numbers(&rows[first_data..]).then_some(first_data));
    let start = match header {
        Some(at) if are_units(&rows[at + 1..], &numeric) => at + 2,
        Some(at) => at + 1,
        None => first_data,
    };
    Some((usual_cells, header, start))
}

/// In a table of nothing but words, a header's words do not recur.
fn among_words(rows: &[Row]) -> Option<Layout> {
    let usual_cells = rows.get(rows.len() / 2)?.cells.len();
    let is_usual = |row: &&Row| row.cells.len() == usual_cells && !is_remark(row.cell(0));
    let first = rows.iter().position(|row| is_usual(&row) && 2 * row.width() > usual_cells)?;
    let is_name = |at: usize| {
        is_unique(&rows[first..], at) && !rows[first].cell(at).starts_with(char::is_numeric)
    };
    let header = (0..usual_cells).all(is_name).then_some(first);
    let start = first + usize::from(header.is_some());
    let is_table = usual_cells > 1 && 2 * rows.iter().filter(is_usual).count() > rows.len();
    (is_table && start < rows.len()).then_some((usual_cells, header, start))
}

/// The header of lines that name their own values. A name that recurs is numbered.
fn named_once(dialect: &Dialect) -> Vec<String> {
    let named = dialect.keys.iter().enumerate().map(|(at, key)| {
        match dialect.keys[..at].iter().filter(|other| *other == key).count() {
            0 => key.clone(),
            earlier => format!("{key} {}", earlier + 1),
        }
    });
    dialect.stamped.then(String::new).into_iter().chain(named).collect()
}

fn are_row_names(rows: &[Row], cells: usize) -> bool {
    let firsts = HashSet::<&str>::from_iter(rows.iter().map(|row| row.cell(0)));
    firsts.len() == rows.len()
        && firsts.iter().all(|cell| !is_number(cell) || cell.parse::<u64>().is_ok())
        && rows.iter().any(|row| row.width() == cells)
}

/// Whether a line is a comment, a declaration of ARFF's, or the fence that a table has in a README.
pub fn is_remark(line: &str) -> bool {
    line.starts_with("```") || line.starts_with(['#', '%', '@']) && !is_missing(line)
}

fn has_number(row: &Row) -> bool {
    !row.cell(0).starts_with(['@', '%']) && row.cells.iter().any(|cell| is_number(cell))
}

/// The candidate with the most names. The later wins a tie, unless it is a row of units just below.
fn fullest(rows: &[Row], candidates: impl Iterator<Item = usize>) -> Option<usize> {
    candidates.reduce(|best, next| {
        let together = rows[best].lines_above + 1 == rows[next].lines_above;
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
