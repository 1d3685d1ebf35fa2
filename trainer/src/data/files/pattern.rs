//! What a file's path says: its class and its group.

use std::borrow::Cow;
use std::sync::LazyLock;

use regex_lite::Regex;

use crate::data::names;
use crate::{Error, Result};

/// What stands between the words of a name.
pub const GAPS: [char; 4] = ['_', '-', ' ', '.'];

/// A pattern such as `{label}_{group}_*`, for the end of a path without its extension.
pub struct Pattern(Regex);

/// What a pattern found in a path.
#[derive(Default)]
pub struct Captures {
    pub label: Option<String>,
    pub group: Option<String>,
}

impl Pattern {
    pub fn new(text: &str) -> Result<Self> {
        const MARKS: [(&str, &str); 4] = [
            (r"\{label\}", "(?P<label>[^/]+?)"),
            (r"\{group\}", "(?P<group>[^/]+?)"),
            (r"\*", "[^/]*?"),
            (r"\#", "[-_ .()0-9]*"),
        ];
        let marked = |text: String, (mark, meaning): &(&str, &str)| text.replace(mark, meaning);
        let expression = MARKS.iter().fold(regex_lite::escape(text), marked);
        let regex = Regex::new(&format!("(?i)(?:^|/){expression}$")).ok();
        regex.filter(|_| !expression.contains(r"\{")).map(Self).ok_or_else(|| {
            Error::new(format!("`{}` is not a pattern for `names`", names::shown(text))).fix(
                "write the name without its extension, with {label} and {group} at most once \
                 each, * for any text and # for any number",
            )
        })
    }

    pub fn find(&self, path: &str) -> Option<Captures> {
        let found = self.0.captures(path)?;
        let part = |name| found.name(name).map(|part| part.as_str().trim().to_owned());
        Some(Captures { label: part("label"), group: part("group") })
    }
}

/// A name without its date and time, any long number, and what a file manager adds to a copy.
pub fn undated(name: &str) -> Cow<'_, str> {
    const EXTRAS: [&str; 5] = [
        r"[-_ ]*(19|20)\d\d-?\d\d-?\d\d([-_ T:]*\d)*Z?",
        r"[-_ ]*\d\d-\d\d-20\d\d([-_ :]*\d)*",
        r"\d{9,}",
        r"\(\d+\)",
        r"[-_ ]+(?i:copy)( \d+)?$",
    ];
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(&EXTRAS.join("|")).expect("it is valid"));
    ANY.replace_all(name, "")
}

/// The class that a name such as `walk_01`, `walk (2)` or `walk_2026-03-01_10-30` gives.
pub fn class_in(stem: &str) -> String {
    let stem = stem.split('.').next().unwrap_or_default();
    let plain = undated(stem);
    let class = names::numbered(plain.trim_matches(GAPS)).0.trim_end_matches(GAPS);
    if class.is_empty() { stem } else { class }.into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_dates_and_copies_are_no_part_of_a_class() {
        let stems = [
            "sit up_01",
            "sit up7",
            "sit up (1)",
            "sit up_3 - Copy",
            "sit up_2026-03-01_10-30-00",
            "sit up-20260301T103000Z",
            "2026-03-01_10-30_sit up",
            "sit up 01-03-2026",
            "sit up.1q53q102.ingestion",
        ];
        assert_eq!(stems.map(class_in), ["sit up"; 9]);
        assert_eq!(["class2_01", "7_12", "7"].map(class_in), ["class2", "7", "7"]);
    }

    #[test]
    fn a_pattern_matches_the_end_of_a_path() {
        let find = |pattern, path| {
            Pattern::new(pattern).unwrap().find(path).map(|found| (found.label, found.group))
        };
        let both = |label: &str, group: &str| Some((Some(label.into()), Some(group.into())));
        assert_eq!(find("{label}_{group}_*", "all/7_ann_12_b"), both("7", "ann"));
        assert_eq!(find("{group}/{label}#", "ann/sit_up_12"), both("sit_up", "ann"));
        assert_eq!(find("acc.x", "walk/ACC.x"), Some((None, None)));
        assert_eq!(find("acc.x", "walk/acc_x"), None);
        assert!(Pattern::new("{who}_*").is_err() && Pattern::new("{label}{label}").is_err());
    }
}
