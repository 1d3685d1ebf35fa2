//! Compares the names of columns, classes and files as a person would.

use std::cmp::Ordering;
use std::collections::HashMap;

use unicode_normalization::UnicodeNormalization;

/// A name's words in lower case: `PassengerId` and `passenger_id` give the same two.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower_case = false;
    for letter in name.chars() {
        if letter.is_uppercase() && after_lower_case {
            spaced.push(' ');
        }
        after_lower_case = letter.is_lowercase();
        spaced.extend(letter.to_lowercase());
    }
    let words = spaced.split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).map(String::from).collect()
}

/// Whether any of a name's words is one of `known`.
pub fn has_word(name: &str, known: &[&str]) -> bool {
    words(name).iter().any(|word| known.contains(&word.as_str()))
}

/// Whether a name's last word is one of `known`.
pub fn ends_in(name: &str, known: &[&str]) -> bool {
    words(name).last().is_some_and(|word| known.contains(&word.as_str()))
}

/// Finds names in a list.
pub struct Index {
    exact: HashMap<String, usize>,
    /// `None` where two names are alike.
    alike: HashMap<String, Option<usize>>,
}

impl Index {
    pub fn new(names: &[String]) -> Self {
        let mut alike = HashMap::new();
        for (at, name) in names.iter().enumerate() {
            alike.entry(loosely(name)).and_modify(|place| *place = None).or_insert(Some(at));
        }
        Self { exact: names.iter().cloned().zip(0..).collect(), alike }
    }

    /// The exact match, or else the only name that is [`loosely`] the same.
    pub fn find(&self, name: &str) -> Option<usize> {
        self.exact.get(name).copied().or_else(|| *self.alike.get(&loosely(name))?)
    }
}

/// Normalises case, spacing, a final full stop, Unicode forms and the spelling of a number.
pub fn loosely(name: &str) -> String {
    let letters = name.trim_end_matches('.').nfkc().flat_map(char::to_lowercase);
    match name.parse::<f64>() {
        Ok(number) => number.to_string(),
        Err(_) => letters.filter(|&letter| !letter.is_whitespace() && letter != '_').collect(),
    }
}

/// Whether a name is a zero-padded code, such as `007`.
pub fn is_padded(name: &str) -> bool {
    name.len() > 1 && name.starts_with('0') && name.bytes().all(|byte| byte.is_ascii_digit())
}

/// Splits `pixel12` into `pixel` and 12.
pub fn numbered(name: &str) -> (&str, Option<u64>) {
    let stem = name.trim_end_matches(|letter: char| letter.is_ascii_digit());
    (stem, name[stem.len()..].parse().ok())
}

/// Alphabetical order, but with `class2` before `class10`.
pub fn order(a: &str, b: &str) -> Ordering {
    numbered(a).cmp(&numbered(b)).then(a.cmp(b))
}

/// The first few names, for a message.
pub fn listed(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const SHOWN: usize = 12;
    let mut names = names.into_iter();
    let shown: Vec<String> = names.by_ref().take(SHOWN).map(|name| shown(name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// A user's text for a message: short, and with no control characters to upset a terminal.
pub fn shown(text: &str) -> String {
    const LETTERS: usize = 60;
    let plain = |letter: char| if letter.is_control() { ' ' } else { letter };
    let ellipsis = text.chars().nth(LETTERS).map(|_| '…');
    text.chars().take(LETTERS).map(plain).chain(ellipsis).collect()
}

/// Such as `1 row` or `1,200 rows`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{} {noun}{}", crate::table::grouped(count), if count == 1 { "" } else { "s" })
}

/// Names in backticks, for a message.
pub fn quoted(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    listed(names.into_iter().map(|name| format!("`{}`", name.as_ref())))
}

/// Words for someone or something that gives many samples, which are more alike than others'.
pub const INDIVIDUALS: [&str; 14] = [
    "subject",
    "subj",
    "sub",
    "person",
    "participant",
    "patient",
    "user",
    "speaker",
    "volunteer",
    "animal",
    "machine",
    "device",
    "engine",
    "group",
];
/// Words for one sitting. They have other meanings too.
pub const SITTINGS: [&str; 8] =
    ["run", "session", "trial", "batch", "unit", "recording", "experiment", "series"];
