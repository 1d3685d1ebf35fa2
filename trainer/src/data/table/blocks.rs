//! Cuts a table's text into blocks of whole rows, which threads can parse in parallel.

use std::io::{self, Read};

use csv::ByteRecord;
use encoding_rs_io::DecodeReaderBytesBuilder;

use super::number::tidy;
use crate::data::files::stream::Stream;

const BLOCK_BYTES: u64 = 1 << 20;
const MAX_ROW_BYTES: usize = 8 << 20;

/// The text of a table that is still to be read.
pub struct Blocks {
    text: Stream,
    /// Read from the file, and not yet handed out.
    pending: Vec<u8>,
    ended: bool,
    /// Whether lines end in a carriage return alone, as on old Macs.
    returns_only: bool,
    /// Whether a row of totals has been dropped.
    pub has_totals: bool,
}

impl Blocks {
    pub fn new(file: Stream) -> io::Result<Self> {
        let text = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file);
        let (text, pending) = (Box::new(text), Vec::new());
        let mut blocks =
            Self { text, pending, ended: false, returns_only: false, has_totals: false };
        while !blocks.ended && blocks.pending.iter().filter(is_line_end).nth(8).is_none() {
            blocks.read_more()?;
        }
        blocks.returns_only = !blocks.pending.contains(&b'\n');
        blocks.mend_line_ends();
        Ok(blocks)
    }

    /// The first lines, from which the table's form is found.
    pub fn head(&self) -> &[u8] {
        if self.ended { &self.pending } else { &self.pending[..last_line_end(&self.pending)] }
    }

    /// Whether the head is all of the file.
    pub fn is_last(&self) -> bool {
        self.ended
    }

    /// Drops the first lines of the head.
    pub fn skip_lines(&mut self, lines: u64) {
        let above = self.pending.split_inclusive(is_newline).take(lines as usize);
        self.pending.drain(..above.map(<[u8]>::len).sum::<usize>());
    }

    /// The next whole rows.
    pub fn next(&mut self, delimiter: u8) -> io::Result<Option<Vec<u8>>> {
        while !self.ended {
            let end = last_row_start(&self.pending, delimiter);
            let rest = self.pending.split_off(end);
            let block = std::mem::replace(&mut self.pending, rest);
            self.read_more()?;
            self.mend_line_ends();
            self.drop_totals(delimiter);
            if !block.is_empty() {
                return Ok(Some(block));
            }
        }
        Ok(Some(std::mem::take(&mut self.pending)).filter(|block| !block.is_empty()))
    }

    /// Up to `most` lines, evenly spread through the rest. It does not parse what it passes over.
    pub fn some_lines(&mut self, most: usize, delimiter: u8) -> io::Result<Vec<u8>> {
        let (mut lines, mut passed_bytes) = (Vec::new(), 0);
        while let Some(block) = self.next(delimiter)? {
            let mut rest = &block[..];
            while let Some(end) = rest.iter().position(is_newline) {
                lines.push(rest[..=end].to_vec());
                let ahead = rest.get(end + passed_bytes..).unwrap_or_default();
                rest = ahead.splitn(2, is_newline).nth(1).unwrap_or_default();
                if lines.len() == most {
                    lines = lines.into_iter().step_by(2).collect();
                    passed_bytes = 2 * passed_bytes + end + 1;
                }
            }
        }
        // A quote that is left open would swallow the lines after it.
        lines.retain(|line| line.iter().filter(|&&byte| byte == b'"').count() % 2 == 0);
        Ok(lines.concat())
    }

    /// Drops the row of totals that a spreadsheet may end in.
    pub fn drop_totals(&mut self, delimiter: u8) {
        let is_filled = |byte: &u8| !byte.is_ascii_whitespace() && *byte != delimiter;
        let Some(end) = self.pending.iter().rposition(is_filled).filter(|_| self.ended) else {
            return;
        };
        let (above, last) = self.pending.split_at(last_line_end(&self.pending[..end]));
        let first_cell = last.split(|&byte| byte == delimiter).next().unwrap_or_default();
        let word = tidy(&String::from_utf8_lossy(first_cell)).trim_end_matches(':').to_lowercase();
        if ["total", "totals", "grand total", "sum", "summe", "gesamt"].contains(&word.as_str())
            && !above.split(is_newline).any(|line| line.starts_with(first_cell))
        {
            self.pending.truncate(above.len());
            self.has_totals = true;
        }
    }

    fn read_more(&mut self) -> io::Result<()> {
        if self.pending.len() > MAX_ROW_BYTES {
            let most = MAX_ROW_BYTES >> 20;
            let cause =
                format!("it is not a table, or a quote is left open: a row is over {most} MiB");
            return Err(io::Error::other(cause));
        }
        let read = self.text.by_ref().take(BLOCK_BYTES).read_to_end(&mut self.pending)?;
        self.ended = (read as u64) < BLOCK_BYTES;
        Ok(())
    }

    fn mend_line_ends(&mut self) {
        if self.returns_only {
            self.pending.iter_mut().filter(|byte| **byte == b'\r').for_each(|byte| *byte = b'\n');
        }
    }
}

fn is_newline(byte: &u8) -> bool {
    *byte == b'\n'
}

fn is_line_end(byte: &&u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

fn last_line_end(text: &[u8]) -> usize {
    text.iter().rposition(is_newline).map_or(0, |index| index + 1)
}

/// Where the last row starts. Only quotes can put a line end inside a row.
fn last_row_start(text: &[u8], delimiter: u8) -> usize {
    if !text.contains(&b'"') {
        return last_line_end(text);
    }
    let (mut rows, mut start) = (Records::new(text, delimiter), 0);
    while let Some(place) = rows.advance() {
        start = place.byte;
    }
    start
}

pub struct Records<'a> {
    text: &'a [u8],
    reader: csv::Reader<&'a [u8]>,
    /// The cells of the row that was read last.
    pub cells: ByteRecord,
}

/// Where in its block a row starts.
#[derive(Clone, Copy)]
pub struct Place {
    pub byte: usize,
    pub lines_above: u64,
    pub follows_empty_line: bool,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a [u8], delimiter: u8) -> Self {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(delimiter).has_headers(false).flexible(true);
        Self { text, reader: builder.from_reader(text), cells: ByteRecord::new() }
    }

    /// Reads the next row into `cells`.
    pub fn advance(&mut self) -> Option<Place> {
        // The reader stops short of the line ends that come before a row.
        let (byte, lines) = (self.reader.position().byte() as usize, self.lines());
        let ends = || self.text[byte..].iter().take_while(is_line_end);
        let lines_above = lines + ends().filter(|byte| is_newline(byte)).count() as u64;
        // After a carriage return, the first line feed still belongs to the row before.
        let own = u64::from(self.text[..byte].ends_with(b"\r"));
        let follows_empty_line = lines_above > lines + own;
        let place = Place { byte: byte + ends().count(), lines_above, follows_empty_line };
        let read = self.reader.read_byte_record(&mut self.cells);
        read.expect("a flexible reader of bytes in memory cannot fail").then_some(place)
    }

    pub fn is_at_end(&self) -> bool {
        self.reader.position().byte() as usize == self.text.len()
    }

    /// How many lines have been read.
    pub fn lines(&self) -> u64 {
        self.reader.position().line() - 1
    }
}
