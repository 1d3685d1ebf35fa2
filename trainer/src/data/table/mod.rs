//! CSV and TSV files, as spreadsheets and loggers save them.
//!
//! The first rows give a table's form and what its columns hold. Then the chosen columns are read
//! in one pass, so the text is never in memory whole.

mod blocks;
mod body;
mod columns;
mod head;
mod number;
mod samples;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::{names, stream};
use crate::{Error, Result};
use blocks::Blocks;
use columns::Column;
pub use columns::{Kind, names_the_label};
use head::{Head, Row};
use number::Mark;

/// The extensions of tables in a folder.
pub const EXTENSIONS: [&str; 4] = ["csv", "tsv", "txt", "log"];
const MAX_COLUMNS: usize = 65_536;
const SAVE_AS_UTF8: &str = "save the file as \"CSV UTF-8\"";

/// A table whose first rows have been looked at.
pub struct Sheet {
    path: PathBuf,
    pub columns: Vec<Column>,
    /// Each column's decimal mark.
    marks: Vec<Mark>,
    has_header: bool,
    index: names::Index,
    /// The header's cells, as the file has them.
    header: Vec<String>,
    delimiter: u8,
    /// The fewest cells that a row may have.
    least_cells: usize,
    sampled_rows: usize,
    is_all_sampled: bool,
    /// Lines above the first row of data.
    lines_above: u64,
    blocks: Blocks,
}

impl Sheet {
    pub fn open(path: &Path) -> Result<Self> {
        let mut blocks = Blocks::new(stream::open(path)?).map_err(Error::at(path))?;
        let delimiter = head::delimiter(blocks.head());
        blocks.drop_totals(delimiter);
        let Some(head) = Head::new(blocks.head(), delimiter) else {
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
        let marks = head.marks(width, delimiter);
        let cells = |at| head.rows.iter().map(|row| row.cell(at)).collect();
        let start = head.rows[0].place;
        let is_all_sampled = blocks.is_last_line(head.rows[head.rows.len() - 1].place.byte);
        blocks.skip(start.byte);
        Ok(Self {
            path: path.into(),
            columns: (0..width).map(|at| Column::new(&names[at], marks[at], cells(at))).collect(),
            marks,
            index: names::Index::new(&names),
            has_header: head.header.is_some(),
            header: head.header.map(|header| header.cells).unwrap_or_default(),
            delimiter,
            least_cells: width.min(head.usual_cells),
            sampled_rows: head.rows.len(),
            is_all_sampled,
            lines_above: start.lines_above,
            blocks,
        })
    }
}

fn no_rows(path: &Path) -> Error {
    Error::in_file(path, "it has no rows of numbers")
        .fix("give each sample a row, with commas, semicolons or tabs between its values")
}

fn column_names(header: Option<&Row>, width: usize, path: &Path) -> Result<Vec<String>> {
    let mut taken = HashSet::new();
    let name = |at: usize| {
        // NumPy's `savetxt` writes the header as a comment.
        let cell = header.map_or("", |header| header.cell(at));
        let cell = cell.strip_prefix('#').filter(|_| at == 0).map_or(cell, str::trim);
        let name = match cell {
            "" => format!("column {}", at + 1),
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
