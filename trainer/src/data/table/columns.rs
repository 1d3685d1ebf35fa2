//! Tells what a column holds. A name alone decides nothing: the values must bear it out.

use std::collections::{HashMap, HashSet};

use super::number::{self, Mark};
use super::time;
use crate::data::names;
use crate::data::statistics::rises_and_falls;

/// A column with one of these names surely holds the answers.
pub const LABELS: [&str; 4] = ["label", "labels", "class", "target"];
/// Words in the names of columns that tell the time.
const CLOCKS: [&str; 18] = [
    "time",
    "timestamp",
    "date",
    "datetime",
    "ts",
    "ms",
    "millis",
    "micros",
    "sec",
    "seconds",
    "elapsed",
    "epoch",
    "uptime",
    "unix",
    "created",
    "at",
    "tick",
    "ticks",
];
/// The last words of columns that number the rows.
const SERIALS: [&str; 13] = [
    "id", "index", "idx", "serial", "seq", "sample", "row", "record", "no", "nr", "number", "n",
    "counter",
];

pub struct Column {
    /// From the header, or else `column 1` and so on.
    pub name: String,
    pub holds: Holds,
    /// The values of the rows that were looked at, each once, and how many rows had one.
    pub seen: HashSet<String>,
    pub filled: usize,
    /// Whether its first rows keep rising: ten or more in even steps, or thirty in any.
    pub is_ramp: bool,
    /// What stands beside each of its numbers, such as `cm`.
    pub unit: Option<String>,
    pub(super) mark: Mark,
    pub(super) day_first: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Holds {
    Numbers,
    Words,
    Time,
    Id,
    /// Whole numbers in even steps, under a name that does not say why: a count, or a sweep.
    Steps,
    Nothing,
}

pub fn names_the_label(name: &str) -> bool {
    LABELS.iter().any(|label| name.eq_ignore_ascii_case(label))
}

impl Column {
    /// Looks at the tidy cells of a column's first rows, and of some later ones.
    pub(super) fn new(name: &str, mark: Mark, first: &[&str], later: &[&str]) -> Self {
        let all = first.iter().chain(later).copied();
        let cells = Vec::from_iter(all.clone().filter(|cell| !number::is_missing(cell)));
        let mut column = Self {
            name: name.into(),
            holds: if all.clone().all(str::is_empty) { Holds::Nothing } else { Holds::Numbers },
            seen: HashSet::<&str>::from_iter(all.filter(|cell| !cell.is_empty()))
                .into_iter()
                .map(String::from)
                .collect(),
            filled: cells.len(),
            is_ramp: false,
            unit: None,
            mark,
            day_first: true,
        };
        let plain = cells.iter().filter(|cell| number::parse(cell, mark).is_some()).count();
        if plain < cells.len() {
            column.holds = column.among_text(&cells, plain);
        }
        if column.holds == Holds::Numbers && !cells.is_empty() {
            let numbers =
                |cells: &[&str]| Vec::from_iter(cells.iter().filter_map(|c| column.number(c)));
            let (first, all) = (numbers(first), numbers(&cells));
            let moves = first.windows(2).filter(|pair| pair[1] > pair[0]).count();
            column.is_ramp = first.len() >= 10 && rises_evenly(&first)
                || first.len() >= 30 && first.is_sorted() && 2 * moves >= first.len();
            column.holds = column.among_numbers(&first, &all);
        }
        column
    }

    /// Whether any value recurs.
    pub fn repeats(&self) -> bool {
        self.seen.len() < self.filled
    }

    /// The number in a tidy cell, with or without the column's unit.
    pub fn number(&self, cell: &str) -> Option<f64> {
        number::parse(cell, self.mark).or_else(|| {
            let (size, unit) = number::with_unit(cell)?;
            number::parse(size, self.mark).filter(|_| Some(unit) == self.unit.as_deref())
        })
    }

    /// The time in a tidy cell: its number, or else its seconds.
    pub(super) fn time(&self, cell: &str) -> Option<f64> {
        self.number(cell).or_else(|| time::seconds(cell, self.day_first))
    }

    /// The seconds in one count of this clock, if its name or its cells tell.
    pub(super) fn time_unit(&self) -> Option<f64> {
        let number = self.seen.iter().filter_map(|cell| self.number(cell)).reduce(f64::max);
        let name = format!("{} {}", self.name, self.unit.as_deref().unwrap_or_default());
        number.map_or(Some(1.0), |number| time::unit(&name, number))
    }

    /// Whether this clock tells the date, and not only the time of day or since a start.
    pub fn is_dated(&self) -> bool {
        self.seen.iter().any(|cell| self.time(cell) > Some(1e9))
    }

    /// What a column holds if only `plain` of its cells are plain numbers.
    fn among_text(&mut self, cells: &[&str], plain: usize) -> Holds {
        let is_date =
            |cell: &&&str| [true, false].iter().any(|&d| time::seconds(cell, d).is_some());
        if 2 * plain < cells.len() && 2 * cells.iter().filter(is_date).count() >= cells.len() {
            self.day_first = time::is_day_first(cells);
            return Holds::Time;
        }
        let mut units = HashMap::<&str, usize>::new();
        for cell in cells.iter().filter(|cell| !number::is_number(cell)) {
            *units.entry(number::with_unit(cell).map_or("", |(_, unit)| unit)).or_default() += 1;
        }
        let words = units.remove("").unwrap_or(0);
        let measures: usize = units.values().sum();
        let commonest = units.iter().max_by_key(|&(unit, count)| (count, unit));
        let is_one_unit = units.len() == 1 && measures > plain;
        // A few codes such as `2`, `4` and `5more` are words. Among many numbers, a word is a
        // fault, to be refused by row.
        let are_codes = self.seen.len() <= 12 && 3 * self.seen.len() <= cells.len();
        let odd = words + if is_one_unit { 0 } else { measures };
        // So are tickets or part numbers, of which only some are all digits.
        let is_text =
            |cell: &&String| !number::is_number(cell) && number::with_unit(cell).is_none();
        let are_varied = self.seen.iter().filter(is_text).count() > 10;
        if 2 * words > cells.len()
            || (are_codes || are_varied) && odd > 2 && 20 * odd >= cells.len()
        {
            return Holds::Words;
        }
        self.unit = commonest.filter(|_| measures > plain).map(|(&unit, _)| unit.into());
        Holds::Numbers
    }

    fn among_numbers(&self, first: &[f64], all: &[f64]) -> Holds {
        let (rises, falls) = rises_and_falls(first);
        let each =
            |test: fn(f64) -> bool| !all.is_empty() && all.iter().all(|&number| test(number));
        // `T` is a temperature.
        let is_clock = names::has_word(&self.name, &CLOCKS)
            || self.name.split(|letter: char| !letter.is_alphabetic()).next() == Some("t");
        let is_dated = each(|number| time::unix_unit(number).is_some())
            || each(|number| (19_500_101.0..21_000_101.0).contains(&number));
        let is_steady = rises >= 2 && rises >= 10 * falls || falls >= 9 && rises == 0;
        let is_stamp = names::has_word(&self.name, &["timestamp", "date", "datetime"]);
        // Spreadsheets count days from 1900, so these are the years 2000 to 2060.
        let is_day = each(|number| (36_526.0..58_441.0).contains(&number));
        if is_clock && (is_dated || is_steady)
            || is_stamp && (is_day || falls == 0)
            || is_day && rises >= 9 && falls == 0
            || each(|number| number > 1e9) && rises >= 9 && is_steady
        {
            return Holds::Time;
        }
        if !each(|number| number.fract() == 0.0 && number >= 0.0) {
            return Holds::Numbers;
        }
        let words = names::words(&self.name).concat();
        let is_serial = names::ends_in(&self.name, &SERIALS)
            || ["unnamed0", "rownames"].contains(&words.as_str());
        let is_id = names::ends_in(&self.name, &["id", "uuid", "guid"]);
        // A short reading, such as an `index` finger's, may happen never to recur.
        let is_dense = all.iter().all(|&number| number <= 10.0 * all.len() as f64);
        let is_long = each(|number| number >= 10_000.0) && 10 * self.seen.len() >= 8 * all.len();
        let is_unique = !self.repeats() && (all.is_sorted() || is_dense || is_id || is_long);
        match () {
            _ if is_serial && is_unique && (is_id || all.len() >= 10 || all.is_sorted()) => {
                Holds::Id
            }
            _ if is_id && (is_long || words != "id" || all.is_sorted()) => Holds::Id,
            _ if first.len() >= 10 && rises_evenly(first) && !self.repeats() => Holds::Steps,
            _ => Holds::Numbers,
        }
    }
}

fn rises_evenly(numbers: &[f64]) -> bool {
    let mut steps = numbers.windows(2).map(|pair| pair[1] - pair[0]);
    steps.all(|step| step > 0.0 && step <= 1.5 * (numbers[1] - numbers[0]))
}
