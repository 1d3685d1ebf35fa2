//! Reads dates and times, well enough to put rows in order and to measure their rate.

use crate::data::names;

const DAY: f64 = 86_400.0;
const MONTHS: [&str; 12] =
    ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];

/// Seconds from some start, for such as `2024-01-31T12:30:05.25`, `31 Jan 2024` or `1:30 PM`.
///
/// Every month counts as 31 days, and time zones are ignored. `day_first` settles `01/02/2024`.
pub fn seconds(cell: &str, day_first: bool) -> Option<f64> {
    let Some(colon) = cell.find(':') else { return Some(days(cell, day_first)? * DAY) };
    let date = cell[..colon].trim_end_matches(|letter: char| letter.is_ascii_digit());
    let rest = &cell[date.len()..];
    let end = rest.find(|letter: char| !letter.is_ascii_digit() && !":.,".contains(letter));
    let (time, after) = rest.split_at(end.unwrap_or(rest.len()));
    let mut parts = time.split(':').map(|part| part.replace(',', ".").parse::<f64>().ok());
    let (mut hours, minutes) = (parts.next()??, parts.next()??);
    let seconds = parts.next().unwrap_or(Some(0.0))?;
    let millis = parts.next().unwrap_or(Some(0.0))?;
    match after.trim().to_lowercase().get(..2) {
        Some("am") => hours %= 12.0,
        Some("pm") => hours = hours % 12.0 + 12.0,
        _ => {}
    }
    let date = date.trim_end_matches(['T', ' ', '_', ',', '-']).trim_start_matches('[');
    let days = if date.is_empty() { 0.0 } else { days(date, day_first)? };
    (minutes < 60.0)
        .then_some(days * DAY + hours * 3600.0 + minutes * 60.0 + seconds + millis / 1e3)
}

fn days(date: &str, day_first: bool) -> Option<f64> {
    let (mut numbers, mut month) = (Vec::new(), None);
    for part in date.split(['-', '/', '.', ' ', ',']).filter(|part| !part.is_empty()).take(5) {
        let is_named = |name: &&str| part.get(..3).is_some_and(|p| p.eq_ignore_ascii_case(name));
        match part.parse::<u32>() {
            Ok(number) => numbers.push((number, part.len())),
            Err(_) => month = Some(MONTHS.iter().position(is_named)? as u32 + 1),
        }
    }
    let (year, month, day) = match (month, &numbers[..]) {
        (Some(month), &[(year, 4), (day, _)] | &[(day, _), (year, 2 | 4)]) => (year, month, day),
        (None, &[(year, 4), (month, _), (day, _)]) => (year, month, day),
        (None, &[(day, _), (month, _), (year, 2 | 4)]) if day_first => (year, month, day),
        (None, &[(month, _), (day, _), (year, 2 | 4)]) => (year, month, day),
        (None, &[(year, 4), (month, 2)]) if date.contains(['-', '/']) => (year, month, 1),
        _ => return None,
    };
    let year = year
        + if year > 99 {
            0
        } else if year < 70 {
            2000
        } else {
            1900
        };
    ((1..=12).contains(&month) && (1..=31).contains(&day))
        .then(|| (year * 372 + month * 31 + day).into())
}

/// Whether a column's dates have the day first: the reading that more cells bear, or else that
/// moves the least from row to row.
pub fn is_day_first(cells: &[&str]) -> bool {
    let fit = |day_first| {
        let times = Vec::from_iter(cells.iter().filter_map(|cell| seconds(cell, day_first)));
        (times.len(), -times.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>())
    };
    fit(true) >= fit(false)
}

/// The seconds in one count of a clock of numbers, if its name or its size tells.
pub fn unit(name: &str, value: f64) -> Option<f64> {
    const UNITS: [(&[&str], f64); 6] = [
        (&["ms", "millis", "msec", "milliseconds"], 1e-3),
        (&["us", "µs", "μs", "micros", "usec", "microseconds"], 1e-6),
        (&["ns", "nanos", "nanoseconds"], 1e-9),
        (&["s", "sec", "secs", "second", "seconds"], 1.0),
        (&["min", "minutes"], 60.0),
        (&["h", "hours"], 3600.0),
    ];
    let named = UNITS.iter().find(|(words, _)| names::has_word(name, words));
    named.map(|&(_, unit)| unit).or_else(|| unix_unit(value))
}

/// The unit in which a number is a Unix time between 2001 and 2065.
pub fn unix_unit(value: f64) -> Option<f64> {
    [1.0, 1e-3, 1e-6, 1e-9].into_iter().find(|unit| (1e9..3e9).contains(&(value * unit)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_one_moment_agree() {
        let midnight = seconds("2024-01-31", true).unwrap();
        let cells = [
            "2024-01-31T13:30:05.25Z",
            "2024/01/31 13:30:05,25+01:00",
            "31.01.2024 13:30:05:250",
            "31 Jan 2024 1:30:05.25 PM",
            "January 31, 2024, 13:30:05.25",
            "31/01/24 13:30:05.25",
        ];
        assert_eq!(cells.map(|cell| seconds(cell, true)), [Some(midnight + 48_605.25); 6]);
        assert_eq!(["4.9 cm", "30-39", "1.5", "a:b"].map(|cell| seconds(cell, true)), [None; 4]);
    }

    #[test]
    fn the_column_tells_days_from_months() {
        assert!(is_day_first(&["01/02/2024", "02/02/2024", "03/02/2024"]));
        assert!(!is_day_first(&["02/01/2024", "02/02/2024", "02/03/2024"]));
        assert!(!is_day_first(&["02/01/2024", "05/13/2024"]));
    }
}
