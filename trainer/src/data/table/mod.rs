//! Tables and logs, as spreadsheets, loggers and serial monitors save them.
//!
//! The first rows give a table's dialect and what its columns hold. Then the chosen columns are
//! read in one pass, so the text is never in memory whole.

mod blocks;
mod body;
mod columns;
mod dialect;
mod head;
pub mod impulse;
mod number;
mod reader;
mod rows;
mod series;
mod time;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::files::content::Content;
use super::files::{has_extension, stream};
use super::names;
use crate::{Error, Result};
use blocks::{Blocks, Records};
pub use columns::{Column, Holds, LABELS, names_the_label};
use dialect::Dialect;
use head::{Head, Row};
pub use reader::Binding;
pub use rows::{Clock, Rows, Skip};
pub use series::Series;

const MAX_COLUMNS: usize = 65_536;
const SURVEYED_CELLS: usize = 200_000;
const SAVE_AS_UTF8: &str = "save the file as \"CSV UTF-8\"";

/// A table whose first rows have been looked at.
pub struct Sheet {
    pub path: PathBuf,
    pub columns: Vec<Column>,
    pub has_header: bool,
    /// The rows that have been looked at.
    sample: Vec<Row>,
    is_all_sampled: bool,
    index: names::Index,
    /// The header's cells, as the file has them.
    header: Vec<String>,
    dialect: Dialect,
    /// The fewest cells that a row may have.
    least_cells: usize,
    /// Lines above the first row of data, and those of them that are neither empty nor the header.
    lines_above: u64,
    titles: Vec<u64>,
    blocks: Blocks,
}

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        if Content::of(path)? != Content::Sheet {
            return Err(Error::in_file(path, "it is not a table").fix("save it as CSV"));
        }
        let text: stream::Stream = if has_extension(path, &["json"]) {
            Box::new(std::io::Cursor::new(impulse::as_table(path)?))
        } else {
            stream::open(path)?
        };
        let mut blocks = Blocks::new(text).map_err(Error::at(path))?;
        let dialect = Dialect::of(blocks.head());
        blocks.drop_totals(dialect.delimiter);
        let Some(head) = Head::new(&dialect.plain(blocks.head()), &dialect) else {
            if blocks.head().trim_ascii().is_empty() {
                return Err(Error::in_file(path, "it is empty"));
            }
            return Err(no_rows(path));
        };
        let widest = head.rows.iter().map(Row::width).fold(0, usize::max);
        let width = match &head.header {
            Some(header) => widest.min(header.cells.len()).max(header.width()),
            None => widest.min(head.usual_cells),
        };
        if width > MAX_COLUMNS {
            return Err(Error::in_file(path, format!("it has over {MAX_COLUMNS} columns")));
        }
        let names = column_names(head.header.as_ref(), width, path)?;
        let marks = head.marks(width, dialect.delimiter);
        let cells = |at| Vec::from_iter(head.rows.iter().map(|row| row.cell(at)));
        let column = |at: usize| Column::new(&names[at], marks[at], &cells(at), &[]);
        let lines_above = head.lines_above;
        blocks.skip_lines(lines_above);
        Ok(Self {
            path: path.into(),
            columns: (0..width).map(column).collect(),
            index: names::Index::new(&names),
            has_header: head.header.is_some(),
            header: head.header.map(|header| header.cells).unwrap_or_default(),
            dialect,
            least_cells: width.min(head.usual_cells),
            is_all_sampled: head.is_whole && blocks.is_last(),
            sample: head.rows,
            lines_above,
            titles: head.titles,
            blocks,
        })
    }

    /// Opens a table, and also looks at rows from all through it, since it may be sorted.
    pub fn survey(path: &Path) -> Result<Self> {
        let mut sheet = Self::open(path)?;
        if sheet.is_all_sampled || !sheet.is_surveyed() {
            return Ok(sheet);
        }
        let (mut blocks, delimiter) = (Self::open(path)?.blocks, sheet.dialect.delimiter);
        blocks.skip_lines(sheet.sample[sheet.sample.len() - 1].lines_above + 1 - sheet.lines_above);
        let lines =
            blocks.some_lines((SURVEYED_CELLS / sheet.columns.len()).clamp(20, 2000), delimiter);
        let lines = lines.map_err(Error::at(path))?;
        let lines = sheet.dialect.plain(&lines);
        let mut records = Records::new(&lines, delimiter);
        let mut spread = Vec::from_iter(std::iter::from_fn(|| {
            records.advance().map(|_| Row::new(0, &records.cells))
        }));
        spread.retain(|row| {
            row.cells.len() >= sheet.least_cells
                && row.width() <= sheet.columns.len()
                && row.cells != sheet.header
        });
        for (at, column) in sheet.columns.iter_mut().enumerate() {
            let [first, later] = [&sheet.sample, &spread]
                .map(|rows| Vec::from_iter(rows.iter().map(|r| r.cell(at))));
            *column = Column::new(&column.name, column.mark, &first, &later);
        }
        sheet.sample.extend(spread);
        Ok(sheet)
    }

    /// Whether a survey looks all through the table. One of hundreds of numbered values and a label
    /// is known well enough from its first rows.
    pub fn is_surveyed(&self) -> bool {
        let named = self.columns.iter().filter(|column| names::numbered(&column.name).1.is_none());
        self.is_all_sampled || self.columns.len() <= 256 || named.count() > 1
    }

    /// Whether a serial monitor put its time before each line.
    pub fn is_stamped(&self) -> bool {
        self.dialect.stamped
    }

    /// A column's cells in the rows that have been looked at.
    pub fn cells(&self, at: usize) -> impl Iterator<Item = &str> {
        self.sample.iter().map(move |row| row.cell(at))
    }

    /// Those cells as numbers, or NaN.
    pub fn numbers(&self, at: usize) -> Vec<f64> {
        self.cells(at).map(|cell| self.columns[at].number(cell).unwrap_or(f64::NAN)).collect()
    }

    /// Those cells as a clock.
    pub fn clock(&self, at: usize) -> Clock {
        let column = &self.columns[at];
        let times = self.cells(at).map(|cell| column.time(cell).unwrap_or(f64::NAN));
        Clock { times: times.collect(), unit: column.time_unit() }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        let numbered =
            || self.index.find(&made_up_name(name.parse::<usize>().ok()?.checked_sub(1)?));
        self.index.find(name).or_else(numbered)
    }

    pub fn require(&self, name: &str) -> Result<usize> {
        self.find(name).ok_or_else(|| {
            let names: Vec<&str> = self.columns.iter().map(|column| column.name.as_str()).collect();
            let likeness =
                |other: &&str| strsim::jaro_winkler(&names::shown(name), &names::shown(other));
            let closest = names.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
            let listed = names::listed(&names);
            let fix = match closest.filter(|closest| likeness(closest) > 0.9) {
                Some(close) => format!("did you mean `{}`? It has {listed}", names::shown(close)),
                None => format!("it has {listed}"),
            };
            Error::in_file(&self.path, format!("it has no column `{}`", names::shown(name)))
                .fix(fix)
        })
    }

    pub fn all_but<'a>(&self, columns: impl IntoIterator<Item = &'a usize>) -> Vec<usize> {
        let unwanted: HashSet<&usize> = columns.into_iter().collect();
        (0..self.columns.len()).filter(|at| !unwanted.contains(at)).collect()
    }
}

/// The name of a column that has none.
pub fn made_up_name(at: usize) -> String {
    format!("column {}", at + 1)
}

pub fn is_made_up(name: &str) -> bool {
    matches!(names::numbered(name), ("column ", Some(_)))
}

fn no_rows(path: &Path) -> Error {
    Error::in_file(path, "it has no rows of numbers")
        .fix("give each sample a row, with commas, semicolons, tabs or spaces between its values")
}

fn column_names(header: Option<&Row>, width: usize, path: &Path) -> Result<Vec<String>> {
    let mut taken = HashSet::new();
    let name = |at: usize| {
        // NumPy's `savetxt` writes the header as a comment.
        let cell = header.map_or("", |header| header.cell(at));
        let cell = cell.strip_prefix('#').filter(|_| at == 0).map_or(cell, str::trim);
        let name = match cell {
            "" => made_up_name(at),
            name => name.replace(char::is_whitespace, " "),
        };
        if name.contains(char::REPLACEMENT_CHARACTER) {
            let cause = format!("the name of column {} is not UTF-8", at + 1);
            return Err(Error::in_file(path, cause).fix(SAVE_AS_UTF8));
        }
        if !taken.insert(name.clone()) {
            let cause = format!("two columns are named `{}`", names::shown(&name));
            return Err(Error::in_file(path, cause).fix("give each column a name of its own"));
        }
        Ok(name)
    };
    (0..width).map(name).collect()
}
