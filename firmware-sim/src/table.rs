//! Lines up text in columns, for the terminal.

use std::fmt;

/// A heading and rows. The first column is aligned left, and the others right.
pub struct Table<const COLUMNS: usize>(Vec<[String; COLUMNS]>);

impl<const COLUMNS: usize> Table<COLUMNS> {
    pub fn new(heading: [&str; COLUMNS]) -> Self {
        Self(vec![heading.map(str::to_owned)])
    }

    /// Adds a row. Control characters become spaces, so that a label cannot hold escape codes.
    pub fn row(&mut self, cells: [String; COLUMNS]) {
        self.0.push(cells.map(|cell| cell.replace(char::is_control, " ")));
    }
}

impl<const COLUMNS: usize> fmt::Display for Table<COLUMNS> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let widths: [usize; COLUMNS] = std::array::from_fn(|column| {
            self.0.iter().map(|row| row[column].chars().count()).max().unwrap_or(0).min(100)
        });
        for row in &self.0 {
            let mut line = format!("{:1$}", row[0], widths[0]);
            line.extend((1..COLUMNS).map(|at| format!("  {:>1$}", row[at], widths[at])));
            writeln!(f, "{}", line.trim_end())?;
        }
        Ok(())
    }
}

/// A count with commas between its thousands.
pub fn grouped(count: usize) -> String {
    indicatif::HumanCount(count as u64).to_string()
}

/// A number to five significant digits, without trailing zeros.
pub fn significant(value: f64) -> String {
    let rounded: f64 = format!("{value:.4e}").parse().unwrap_or(value);
    match rounded.abs() {
        ..1e-12 => "0".to_owned(),
        1e-3..1e6 => rounded.to_string(),
        _ => format!("{rounded:e}"),
    }
}
