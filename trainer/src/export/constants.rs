//! A model's channels and words as constants, whose names and comments are valid in C and in Rust.

use std::collections::HashSet;

use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::network::Channel;

/// Of a wider table, only the [`FIRST_CHANNELS`] and those that need care are listed.
const MOST_CHANNELS: usize = 256;
const FIRST_CHANNELS: usize = 16;

pub struct Constant {
    /// It starts with `CHANNEL_` or `CODE_`, as nothing else in an export does.
    pub name: String,
    pub value: usize,
    /// Whether it is a word's code, and not a channel's index.
    pub is_code: bool,
    pub comment: String,
}

/// The constants, and how many channels have none.
pub fn constants(channels: &[Channel]) -> (Vec<Constant>, usize) {
    let is_listed = |channel: &&Channel| {
        let needs_care = channel.has_words() || channel.logarithm || channel.may_be_missing;
        channels.len() <= MOST_CHANNELS || channel.index < FIRST_CHANNELS || needs_care
    };
    let listed = Vec::from_iter(channels.iter().filter(is_listed).take(MOST_CHANNELS));
    let mut taken = HashSet::new();
    let mut constants = Vec::new();
    let mut add = |mut name: String, value, is_code, comment| {
        while !taken.insert(name.clone()) {
            name += &format!("_{value}");
        }
        constants.push(Constant { name, value, is_code, comment });
    };
    for channel in &listed {
        let column = identifier(channel.name.as_deref().unwrap_or_default(), channel.index);
        let title = channel.name.as_ref().map(|name| format!("{}: ", quoted(name)));
        let comment = title.unwrap_or_default() + &channel.takes(quoted);
        add(format!("CHANNEL_{column}"), channel.index, false, comment);
        for (code, word) in channel.codes.iter().enumerate() {
            add(format!("CODE_{column}_{}", identifier(word, code)), code, true, quoted(word));
        }
    }
    (constants, channels.len() - listed.len())
}

/// A text's Latin letters and digits in upper case, or else its number.
fn identifier(text: &str, number: usize) -> String {
    const LETTERS: usize = 48;
    let plain = text.nfkd().filter(|&letter| !is_combining_mark(letter));
    let plain = String::from_iter(plain.take(LETTERS)).to_ascii_uppercase();
    let parts = plain.split(|letter: char| !letter.is_ascii_alphanumeric());
    let joined = Vec::from_iter(parts.filter(|part| !part.is_empty())).join("_");
    if joined.is_empty() { number.to_string() } else { joined }
}

/// A user's text, quoted on one line. It holds no trigraph, and can neither open nor close a C
/// comment or Markdown's code.
fn quoted(text: &str) -> String {
    const LETTERS: usize = 80;
    let ellipsis = text.chars().nth(LETTERS).map(|_| '…');
    let short = String::from_iter(text.chars().take(LETTERS).chain(ellipsis));
    let mut quoted = String::new();
    for letter in format!("{short:?}").replace('`', r"\u{60}").chars() {
        if matches!(
            (quoted.chars().last(), letter),
            (Some('*'), '/') | (Some('/'), '*') | (Some('?'), '?')
        ) {
            quoted.push(' ');
        }
        quoted.push(letter);
    }
    quoted
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(names: impl IntoIterator<Item = impl ToString>) -> Vec<Channel> {
        let channel = |(name, index)| Channel { index, name: Some(name), ..Channel::default() };
        names.into_iter().map(|name| name.to_string()).zip(0..).map(channel).collect()
    }

    #[test]
    fn names_that_are_alike_stay_apart() {
        let (constants, _) =
            constants(&named(["a b", "A-b", "a_b_1", "Température (°C)", "温度", "4"]));
        let names = Vec::from_iter(constants.iter().map(|one| &one.name["CHANNEL_".len()..]));
        assert_eq!(names, ["A_B", "A_B_1", "A_B_1_2", "TEMPERATURE_C", "4", "4_5"]);
    }

    #[test]
    fn text_cannot_leave_its_comment() {
        assert_eq!(quoted("*/*???/\n`\"\u{202e}"), r#""* / *? ? ?/\n\u{60}\"\u{202e}""#);
    }

    #[test]
    fn a_wide_table_lists_its_first_channels_and_its_words() {
        let mut channels = named(0..5000);
        channels[4000].codes = vec!["no".into(), "yes".into()];
        let (listed, unlisted) = constants(&channels);
        assert_eq!((listed.len(), unlisted), (16 + 3, 5000 - 17));
        assert_eq!((listed[18].name.as_str(), listed[18].value), ("CODE_4000_YES", 1));
        channels.iter_mut().for_each(|channel| channel.may_be_missing = true);
        assert_eq!(constants(&channels).1, 5000 - 256);
    }
}
