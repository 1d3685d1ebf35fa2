//! Reads a cell as a number, however its country or its spreadsheet spells one.

/// Which mark comes before the decimals. It matters only for numbers such as `1,234`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    Point,
    Comma,
    /// Nothing in the file tells: `1.234` is as a program writes it, and `1,234` is refused.
    Unknown,
}

/// A cell's text without the spaces, padding and quotes around it.
pub fn tidy(cell: &str) -> &str {
    let cell = cell.trim_matches(|letter: char| letter.is_whitespace() || letter == '\0');
    cell.strip_prefix('"').and_then(|cell| cell.strip_suffix('"')).map_or(cell, str::trim)
}

/// Whether a tidy cell says that its value is missing.
pub fn is_missing(cell: &str) -> bool {
    const WORDS: [&str; 6] = ["", "nan", "n/a", "#n/a", "?", "<na>"];
    WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
        || cell == "NA"
        || cell.starts_with('#') && cell.ends_with(['!', '?'])
}

/// As [`is_missing`], with the words that could be a class in a column of words.
pub fn is_missing_number(cell: &str) -> bool {
    const WORDS: [&str; 7] = ["na", "null", "none", "nil", "-", "--", "."];
    is_missing(cell) || WORDS.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// Splits such as `4.9 cm`, `12%` or `$3.50` into a number and its unit.
pub fn with_unit(cell: &str) -> Option<(&str, &str)> {
    let (size, unit) = match cell.strip_prefix(['$', '€', '£']) {
        Some(size) => (size, &cell[..cell.len() - size.len()]),
        None => cell.split_at(cell.find(|l: char| l.is_alphabetic() || "%°$€£".contains(l))?),
    };
    // Only a power ends in a digit: `0x1F` and `12AB34` are codes.
    let has_digit = unit.trim_end_matches(['2', '3']).contains(|l: char| l.is_ascii_digit());
    (unit.len() <= 8 && !has_digit && is_number(size.trim())).then(|| (size.trim(), unit))
}

/// The finite number in a tidy cell.
pub fn parse(cell: &str, mark: Mark) -> Option<f64> {
    let plain = fast_float2::parse::<f64, _>(cell).ok();
    let number = match (plain.filter(|_| mark != Mark::Comma), mark) {
        (Some(number), _) => Some(number),
        (None, Mark::Point) => spelt(cell, '.').or_else(|| spelt(cell, ',')),
        (None, Mark::Comma) => spelt(cell, ',').or_else(|| spelt(cell, '.')),
        (None, Mark::Unknown) => match (spelt(cell, '.'), spelt(cell, ',')) {
            (Some(point), Some(comma)) => (point == comma).then_some(point),
            (point, comma) => point.or(comma),
        },
    };
    number.filter(|&number| (number as f32).is_finite())
}

/// Whether a tidy cell is a number with either mark.
pub fn is_number(cell: &str) -> bool {
    parse(cell, Mark::Point).is_some()
}

/// The mark that a tidy cell proves, if it can be read in only one way.
pub fn proven_mark(cell: &str) -> Option<Mark> {
    if !cell.contains(['.', ',']) {
        return None;
    }
    match (spelt(cell, '.'), spelt(cell, ',')) {
        (Some(_), None) => Some(Mark::Point),
        (None, Some(_)) => Some(Mark::Comma),
        _ => None,
    }
}

/// Reads a number with this decimal mark, thousands in groups, and any kind of minus.
fn spelt(cell: &str, mark: char) -> Option<f64> {
    if let Some(bit) = ["false", "true"].iter().position(|word| cell.eq_ignore_ascii_case(word)) {
        return Some(bit as f64);
    }
    // Some loggers end each line as a statement.
    let cell = cell.strip_suffix(';').unwrap_or(cell);
    let negated = (cell.strip_prefix(['-', '−']).or_else(|| cell.strip_suffix('-')))
        .or_else(|| cell.strip_prefix('(')?.strip_suffix(')'));
    let size = negated.unwrap_or_else(|| cell.strip_prefix('+').unwrap_or(cell));
    if !size.starts_with(|first: char| first.is_ascii_digit() || first == mark) {
        return None;
    }
    let (whole, decimals) = size.split_once(mark).map_or((size, None), |(a, b)| (a, Some(b)));
    let is_gap = |letter: char| letter.is_whitespace() || ['.', ',', '\'', '’'].contains(&letter);
    let mut groups = whole.split(is_gap);
    let mut plain = String::from(groups.next()?);
    let may_group = (1..=3).contains(&plain.len()) && !plain.starts_with('0');
    for group in groups {
        if !may_group || group.len() != 3 || !group.bytes().all(|byte| byte.is_ascii_digit()) {
            return None;
        }
        plain.push_str(group);
    }
    plain.extend(decimals.into_iter().flat_map(|decimals| [".", decimals]));
    let size: f64 = fast_float2::parse(plain).ok()?;
    Some(if negated.is_some() { -size } else { size })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clear_spellings_give_the_same_number_with_any_mark() {
        let spellings = [
            (1234.5, &["1234.5", "1234,5", "1,234.5", "1.234,5", "1\u{a0}234,5", "1'234.5"][..]),
            (-0.125, &["-0.125", "-0,125", "−0.125", "(0.125)", "0,125-", "-1,25E-01", "-.125"]),
            (1_234_567.0, &["1,234,567", "1.234.567", "+1234567", "1.234567e6"]),
        ];
        for (number, cells) in spellings {
            for cell in cells {
                for mark in [Mark::Point, Mark::Comma, Mark::Unknown] {
                    assert_eq!(parse(cell, mark), Some(number), "{cell} with {mark:?}");
                }
            }
        }
    }

    #[test]
    fn the_mark_settles_an_ambiguous_number() {
        let read = |cell| [Mark::Point, Mark::Comma, Mark::Unknown].map(|mark| parse(cell, mark));
        assert_eq!(read("1,234"), [Some(1234.0), Some(1.234), None]);
        assert_eq!(read("1.234"), [Some(1.234), Some(1234.0), Some(1.234)]);
    }

    #[test]
    fn nothing_else_is_a_number() {
        for cell in ["", "-", "nan", "inf", "1e39", "31.01.2024", "1 2", "12:30", "5 kg", "--1"] {
            assert_eq!(parse(cell, Mark::Point), None, "{cell}");
        }
    }
}
