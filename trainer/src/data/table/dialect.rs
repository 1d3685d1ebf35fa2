//! How a table's lines are written. A serial monitor's are rewritten as plain cells, line for line.

use std::borrow::Cow;
use std::collections::HashMap;

use super::blocks::Records;
use super::number::{is_number, tidy};

/// In order of preference, since a comma is the likeliest to be something else.
const DELIMITERS: [u8; 4] = *b"\t;|,";
/// The lines that a dialect is found from.
const SURVEYED_LINES: usize = 200;

#[derive(Clone, Default)]
pub struct Dialect {
    /// What separates cells, once the lines are plain.
    pub delimiter: u8,
    /// Whether any run of spaces and tabs separates cells.
    spaced: bool,
    /// Whether lines are in brackets, as Python prints tuples and lists.
    bracketed: bool,
    /// Whether a serial monitor put its time before each line, as in `14:10:05.100 -> `.
    pub stamped: bool,
    /// The names in lines such as `a:1.0,b:2.0`, as Arduino's plotter takes them.
    pub keys: Vec<String>,
}

impl Dialect {
    pub fn of(text: &[u8]) -> Self {
        let filled = text.split(|&byte| byte == b'\n').filter(|line| !line.trim_ascii().is_empty());
        // Wide tables show their dialect in a few lines.
        let mut bytes = 0;
        let lines = filled.enumerate().take_while(|(index, line)| {
            bytes += line.len();
            *index < 10 || *index < SURVEYED_LINES && bytes < 1 << 16
        });
        let lines = Vec::from_iter(lines.map(|(_, line)| String::from_utf8_lossy(line)));
        let stamped = 2 * lines.iter().filter(|line| stamp(line).is_some()).count() > lines.len();
        let rests = lines.iter().map(|line| stamp(line).map_or(&line[..], |(_, rest)| rest));
        let mut rests = Vec::from_iter(rests);
        let bracketed = 2 * rests.iter().filter_map(|line| inside(line)).count() > rests.len();
        rests
            .iter_mut()
            .filter(|_| bracketed)
            .for_each(|line| *line = inside(line).unwrap_or(line));
        let plain = Self { delimiter: b'\t', stamped, bracketed, ..Self::default() };
        if let Some(keys) = usual_keys(&rests) {
            return Self { keys, ..plain };
        }
        let text = rests.join("\n");
        let present = DELIMITERS.into_iter().filter(|&one| text.as_bytes().contains(&one));
        let scored = present.rev().map(|delimiter| (score(text.as_bytes(), delimiter), delimiter));
        let ((numbers, _), delimiter) = scored.max_by_key(|one| one.0).unwrap_or(((0, 0), b','));
        let spaced = Self { spaced: true, stamped: false, ..plain.clone() };
        let (by_spaces, cells) = score(&spaced.plain(text.as_bytes()), b'\t');
        // Text in a table may hold numbers, so spaces must do far better than a real separator.
        let needed = if delimiter == b'\t' || 10 * by_spaces >= 9 * cells {
            numbers + 1
        } else {
            (2 * numbers).max(1)
        };
        if by_spaces >= needed && cells > rests.len() {
            return Self { stamped, ..spaced };
        }
        Self { delimiter, ..plain }
    }

    /// The same lines, as cells with the delimiter between them.
    pub fn plain<'a>(&self, text: &'a [u8]) -> Cow<'a, [u8]> {
        if !self.stamped && !self.bracketed && !self.spaced && self.keys.is_empty() {
            return text.into();
        }
        let mut plain = String::with_capacity(text.len());
        for line in String::from_utf8_lossy(text).split_inclusive('\n') {
            let (time, rest) = stamp(line).filter(|_| self.stamped).unwrap_or(("", line));
            if self.stamped && !rest.trim().is_empty() {
                plain.extend([time, char::from(self.delimiter).encode_utf8(&mut [0])]);
            }
            let rest = rest.trim_end_matches(['\r', '\n']);
            self.cells(inside(rest).filter(|_| self.bracketed).unwrap_or(rest), &mut plain);
            plain.extend(line.ends_with('\n').then_some('\n'));
        }
        plain.into_bytes().into()
    }

    fn cells(&self, line: &str, plain: &mut String) {
        if self.spaced {
            let mut is_quoted = false;
            let cells = line.split(|letter: char| {
                is_quoted ^= letter == '"';
                !is_quoted && letter.is_ascii_whitespace()
            });
            plain.push_str(&Vec::from_iter(cells.filter(|cell| !cell.is_empty())).join("\t"));
        } else if self.keys.is_empty() {
            plain.push_str(line);
        } else if let Some(values) = pairs(line).and_then(|pairs| self.in_order(&pairs)) {
            plain.push_str(&values.join("\t"));
        } else {
            plain.push_str(&line.replace(['\t', '"'], " "));
        }
    }

    /// A line's values, if it has no other keys than the table's.
    fn in_order<'a>(&self, pairs: &[(&str, &'a str)]) -> Option<Vec<&'a str>> {
        let mut values = vec![""; self.keys.len()];
        for &(key, value) in pairs {
            let is_free = |&at: &usize| self.keys[at] == key && values[at].is_empty();
            let at = (0..values.len()).find(is_free)?;
            values[at] = value;
        }
        Some(values)
    }
}

/// The numbers, and the cells, in the rows that have the usual width.
fn score(text: &[u8], delimiter: u8) -> (usize, usize) {
    let (mut records, mut by_width) = (Records::new(text, delimiter), HashMap::new());
    while records.advance().is_some() {
        let cells = records.cells.iter().take(super::MAX_COLUMNS + 1);
        let numbers = cells.filter(|cell| is_number(tidy(&String::from_utf8_lossy(cell)))).count();
        let score: &mut (usize, usize) = by_width.entry(records.cells.len()).or_default();
        *score = (score.0 + numbers, score.1 + records.cells.len());
    }
    by_width.into_values().max().unwrap_or_default()
}

fn inside(line: &str) -> Option<&str> {
    let inside = line.trim().strip_prefix(['(', '['])?.strip_suffix([')', ']'])?;
    (!inside.contains(['(', '['])).then_some(inside).filter(|cells| cells.contains([',', ' ']))
}

/// Splits off the time that Arduino's or PlatformIO's monitor puts before a line.
fn stamp(line: &str) -> Option<(&str, &str)> {
    let end = line.find(|letter: char| !letter.is_ascii_digit() && !":.".contains(letter))?;
    let (time, rest) = line.split_at(end);
    let rest = rest.strip_prefix(" ->").or_else(|| rest.strip_prefix(" >"))?;
    (time.matches(':').count() == 2).then(|| (time, rest.trim_start_matches(' ')))
}

/// The names and values in a line such as `a:1.0,b:2.0` or `Temp = 21.5 C, RH = 40 %`.
fn pairs(mut line: &str) -> Option<Vec<(&str, &str)>> {
    const MOST: usize = 256;
    const GAPS: [char; 4] = [',', ';', '\t', '|'];
    let is_value = |text: &str| text.split(GAPS).any(|cell| is_number(cell.trim()));
    let mut pairs = Vec::new();
    while let Some((before, after)) = line.split_once([':', '=']) {
        let (unit, key) = before.rsplit_once(GAPS).unwrap_or(("", before));
        let after = after.trim_start();
        let end = after.find(|letter: char| letter == ' ' || GAPS.contains(&letter));
        let value;
        (value, line) = after.split_at(end.unwrap_or(after.len()));
        if is_value(unit) || !key.trim().starts_with(char::is_alphabetic) || pairs.len() == MOST {
            return None;
        }
        pairs.push((key.trim(), value.trim()));
    }
    (!pairs.is_empty() && !is_value(line)).then_some(pairs)
}

/// The keys that most lines have.
fn usual_keys(lines: &[&str]) -> Option<Vec<String>> {
    let mut counts = HashMap::<Vec<&str>, usize>::new();
    let with_digits = Vec::from_iter(lines.iter().filter(|line| line.contains(char::is_numeric)));
    for pairs in with_digits.iter().filter_map(|line| pairs(line)) {
        let mut keys = Vec::from_iter(pairs.iter().map(|(key, _)| *key));
        keys.sort_unstable();
        *counts.entry(keys).or_default() += 1;
    }

    let (usual, _) = counts.into_iter().find(|(_, count)| 2 * count > with_digits.len().max(1))?;
    let in_order = lines.iter().filter_map(|line| pairs(line)).find(|pairs| {
        pairs.len() == usual.len() && pairs.iter().all(|(key, _)| usual.contains(key))
    })?;
    Some(in_order.iter().map(|&(key, _)| key.into()).collect())
}
