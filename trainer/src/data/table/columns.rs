//! Tells what each column holds, and chooses the label and the inputs among them.

use std::collections::HashSet;
use std::path::Path;

use super::Sheet;
use super::number::{self, Mark, is_missing};
use crate::data::answers::names_a_class;
use crate::data::{DataOptions, Details, names};
use crate::{Error, Result};

/// A column with one of these names surely holds the answers.
pub const LABELS: [&str; 4] = ["label", "labels", "class", "target"];
/// A table with this many columns may be one of pixels.
const PIXELS: usize = 64;
/// Words in the names of columns that tell the time, if their values agree.
const CLOCKS: [&str; 14] = [
    "time", "t", "ts", "ms", "millis", "micros", "sec", "seconds", "elapsed", "epoch", "uptime",
    "unix", "created", "at",
];
/// The last words of columns that number the rows, if no value recurs.
const SERIALS: [&str; 8] = ["serial", "seq", "sample", "row", "record", "no", "nr", "number"];

pub struct Column {
    /// From the header, or else `column 1` and so on.
    pub name: String,
    pub kind: Kind,
    /// The values of its first rows, each once.
    pub seen: HashSet<String>,
    /// Whether any value recurs in its first rows.
    pub repeats: bool,
    /// Whether its first rows keep rising: ten or more in even steps, or thirty in any.
    is_ramp: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Numbers,
    Words,
    Time,
    Id,
    Empty,
}

impl Kind {
    /// Why such a column is no input.
    pub fn reason(self) -> &'static str {
        match self {
            Self::Numbers => "ignored",
            Self::Words => "text",
            Self::Time => "a timestamp",
            Self::Id => "an id",
            Self::Empty => "empty",
        }
    }
}

pub fn names_the_label(name: &str) -> bool {
    LABELS.iter().any(|label| name.eq_ignore_ascii_case(label))
}

impl Column {
    /// Looks at the tidy cells of a column's first rows.
    pub fn new(name: &str, mark: Mark, mut cells: Vec<&str>) -> Self {
        cells.retain(|cell| !cell.is_empty());
        let seen: HashSet<&str> = cells.iter().copied().collect();
        let repeats = seen.len() < cells.len();
        let numbers = Vec::from_iter(cells.iter().filter_map(|cell| number::parse(cell, mark)));
        let kind =
            if cells.is_empty() { Kind::Empty } else { kind(name, &cells, &numbers, repeats) };
        let is_ramp = numbers.len() >= 10 && rises_evenly(&numbers)
            || numbers.len() >= 30 && numbers.is_sorted() && 2 * seen.len() > numbers.len();
        let seen = seen.into_iter().map(String::from).collect();
        Self { name: name.into(), kind, seen, repeats, is_ramp }
    }
}

fn kind(name: &str, cells: &[&str], numbers: &[f64], repeats: bool) -> Kind {
    if names::has_word(name, &["timestamp", "date", "datetime"]) {
        return Kind::Time;
    }
    if names::ends_in(name, &["id", "uuid", "guid"])
        || ["index", "idx", "unnamed0", "rownames"].contains(&names::words(name).concat().as_str())
    {
        return Kind::Id;
    }
    let most = |test: fn(&str) -> bool| 2 * cells.iter().filter(|c| test(c)).count() >= cells.len();
    if 2 * numbers.len() < cells.len() {
        // Numbers that cannot be read are to be refused by row, not quietly left out.
        return match () {
            _ if most(is_date) => Kind::Time,
            _ if most(|cell| is_missing(cell) || is_measure(cell)) => Kind::Numbers,
            _ => Kind::Words,
        };
    }
    let steps: Vec<f64> = numbers.windows(2).map(|pair| pair[1] - pair[0]).collect();
    let count = |test: fn(f64) -> bool| steps.iter().filter(|&&step| test(step)).count();
    let (rises, falls) = (count(|step| step > 0.0), count(|step| step < 0.0));
    let is_clock = names::has_word(name, &CLOCKS);
    let is_unix_time = numbers.iter().all(|&number| number > 1e9);
    // Spreadsheets count days from 1900, so these are the years 2000 to 2060.
    let is_day = numbers.iter().all(|number| (36_526.0..58_441.0).contains(number));
    let is_whole = numbers.iter().all(|number| number.fract() == 0.0);
    let is_serial = names::ends_in(name, &SERIALS) && !repeats;
    match () {
        _ if is_clock && (is_unix_time || rises >= 2 && rises >= 10 * falls) => Kind::Time,
        _ if is_day && rises >= 9 && falls == 0 => Kind::Time,
        _ if is_whole && steps.len() >= 9 && (is_serial || rises_evenly(numbers)) => Kind::Id,
        _ => Kind::Numbers,
    }
}

fn rises_evenly(numbers: &[f64]) -> bool {
    let mut steps = numbers.windows(2).map(|pair| pair[1] - pair[0]);
    steps.all(|step| step > 0.0 && step <= 1.5 * (numbers[1] - numbers[0]))
}

/// Such as `2024-01-31`, `31 Jan 2024` or `12:30`.
fn is_date(cell: &str) -> bool {
    let numbers = cell.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty());
    cell.starts_with(|first: char| first.is_ascii_digit())
        && numbers.count() >= 2
        && (cell.contains(':') || cell.matches(['-', '/', '.', ' ']).count() >= 2)
}

/// A number, perhaps with a unit, such as `12%`, `5 kg` or `$3.50`.
fn is_measure(cell: &str) -> bool {
    let size = cell.trim_end_matches(|letter: char| !letter.is_ascii_digit());
    !size.is_empty()
        && cell.len() - size.len() <= 5
        && number::is_number(size.trim_start_matches(['$', '€', '£']))
}

impl Sheet {
    /// Opens one recording. Its clock, and columns that say what or who was recorded, are no
    /// channels: a model would learn the class from them, and a chip has no such readings.
    pub fn open_recording(path: &Path) -> Result<Self> {
        const TAGS: [&str; 7] =
            ["label", "class", "activity", "gesture", "subject", "user", "participant"];
        let mut table = Self::open(path)?;
        table.find_clock();
        for column in table.columns.iter_mut().filter(|column| column.kind == Kind::Numbers) {
            if names::ends_in(&column.name, &TAGS) && column.seen.len() == 1 {
                column.kind = Kind::Id;
            }
        }
        Ok(table)
    }

    /// Among readings, takes a first column that keeps rising for their clock, whatever its name.
    pub(super) fn find_clock(&mut self) {
        if let [first @ Column { kind: Kind::Numbers, is_ramp: true, .. }, _, ..] =
            &mut self.columns[..]
        {
            first.kind = Kind::Time;
        }
    }

    pub fn find(&self, name: &str) -> Option<usize> {
        self.index.find(name)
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

    /// The likeliest of `candidates` to hold the answers: one named so, or like `gesture_label`,
    /// or the only one of words, or else the first or the last.
    pub fn likely_label(&self, candidates: &[usize]) -> Option<usize> {
        let named = candidates.iter().rfind(|&&at| self.is_named_label(at));
        let usable: Vec<usize> =
            candidates.iter().copied().filter(|&at| self.may_be_label(at)).collect();
        let mut worded = usable.iter().filter(|&&at| self.columns[at].kind == Kind::Words);
        let only_worded = worded.next().filter(|_| worded.next().is_none());
        let at_an_end = match &usable[..] {
            [first, .., last] if self.is_label_first(*first, *last) => Some(first),
            _ => usable.last(),
        };
        let ends_so = |at: &&usize| names::ends_in(&self.columns[**at].name, &["label", "target"]);
        named.or(usable.iter().rfind(ends_so)).or(only_worded).or(at_an_end).copied()
    }

    pub fn is_named_label(&self, at: usize) -> bool {
        names_the_label(&self.columns[at].name)
    }

    fn may_be_label(&self, at: usize) -> bool {
        let (column, is_last) = (&self.columns[at], at + 1 == self.columns.len());
        match column.kind {
            Kind::Numbers => true,
            Kind::Words if self.sampled_rows < 10 => true,
            Kind::Words if self.is_all_sampled && column.seen.len() == 1 => false,
            Kind::Words => column.repeats || is_last,
            // Such as `class_id`, or the `y` of a straight line.
            Kind::Id if column.repeats => is_last || names::has_word(&column.name, &LABELS),
            Kind::Id => is_last && at == 1,
            Kind::Time | Kind::Empty => false,
        }
    }

    fn is_label_first(&self, first: usize, last: usize) -> bool {
        let (first, last) = (&self.columns[first], &self.columns[last]);
        if self.has_header {
            let is_likely = |column: &Column| {
                column.name.eq_ignore_ascii_case("y") || names_a_class(&column.name)
            };
            return is_likely(first) && !is_likely(last) && last.kind != Kind::Words;
        }
        let is_coded = |Column { seen, repeats, .. }: &Column| {
            *repeats && seen.len() <= 30 && seen.iter().all(|cell| cell.parse::<i16>().is_ok())
        };
        // Tables of pixels put the label first, and their last pixel is a corner that seldom changes.
        is_coded(first) && (!is_coded(last) || self.columns.len() > PIXELS && last.seen.len() == 1)
    }

    /// The columns of numbers that are neither the label, nor ids, nor timestamps.
    pub fn choose_inputs(&self, label: Option<usize>, options: &DataOptions) -> Result<Vec<usize>> {
        let named = |names: &[String]| -> Result<HashSet<usize>> {
            names.iter().map(|name| self.require(name)).collect()
        };
        let (ignored, kept) = (named(&options.ignore)?, named(&options.keep)?);
        let allowed = || self.all_but(ignored.iter().chain(&label)).into_iter();
        let is_input = |at: &usize| self.columns[*at].kind == Kind::Numbers || kept.contains(at);
        let mut inputs: Vec<usize> = allowed().filter(is_input).collect();
        if inputs.is_empty() {
            // A count or a time is the input, if there is nothing else to learn from.
            let holds_numbers = |&at: &usize| {
                let seen = &self.columns[at].seen;
                !seen.is_empty() && seen.iter().all(|cell| number::is_number(cell))
            };
            inputs.extend(allowed().rfind(holds_numbers));
        }
        if inputs.is_empty() {
            return Err(Error::in_file(&self.path, "it has no column of numbers to learn from")
                .fix("give each sample a row, with its readings and its label"));
        }
        Ok(inputs)
    }

    /// Names the chosen columns, and says why each other one is left out.
    pub fn details(&self, inputs: &[usize], label: Option<usize>) -> Details {
        let name = |at: usize| self.columns[at].name.clone();
        let with_reason = |at: usize| (name(at), self.columns[at].kind.reason());
        let unused = self.all_but(inputs.iter().chain(&label));
        Details {
            columns: inputs.iter().map(|&at| name(at)).filter(|_| self.has_header).collect(),
            label: label.map(name),
            left_out: unused.into_iter().map(with_reason).collect(),
            ..Details::default()
        }
    }

    pub fn all_but<'a>(&self, columns: impl IntoIterator<Item = &'a usize>) -> Vec<usize> {
        let unwanted: HashSet<&usize> = columns.into_iter().collect();
        (0..self.columns.len()).filter(|at| !unwanted.contains(at)).collect()
    }

    /// Puts `pixel2` before `pixel10`, if these are many columns and all are named so.
    pub fn sort_numbered(&self, columns: &mut [usize]) {
        let numbered = |&at: &usize| names::numbered(&self.columns[at].name);
        let stem = columns.first().map(|first| numbered(first).0);
        let is_alike = |(own, number): (&str, Option<u64>)| Some(own) == stem && number.is_some();
        if columns.len() >= PIXELS && columns.iter().map(numbered).all(is_alike) {
            columns.sort_by_key(numbered);
        }
    }
}
