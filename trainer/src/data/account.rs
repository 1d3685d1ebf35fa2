//! What the user is told about their data: each guess, and all that is left out or changed.

use super::names::counted;
use crate::{Error, Result};

/// The places that are named for one reason. The rest are only counted.
const NAMED: usize = 5;

/// Who is reading, which decides what happens where the files leave doubt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Reader {
    /// `new`, or a recipe that it wrote. Doubt is a question.
    #[default]
    Asks,
    /// `new`, for layers that are given and say what a row is.
    Adapts(Layers),
    /// A recipe that does not say what kind of data it has. It may have been stored by 0.1.0, so
    /// it must still train: doubt is a warning, and its layers say what a row is.
    Recipe(Layers),
    /// A model from elsewhere, which takes only plain numbers.
    Import(Layers),
}

impl Reader {
    pub(super) fn asks(self) -> bool {
        matches!(self, Self::Asks | Self::Adapts(_))
    }

    pub(super) fn layers(self) -> Option<Layers> {
        match self {
            Self::Asks => None,
            Self::Adapts(layers) | Self::Recipe(layers) | Self::Import(layers) => Some(layers),
        }
    }
}

/// What a network's layers take a sample for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layers {
    Dense,
    Signal,
    Grid,
}

/// How much a remark matters.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Level {
    Note,
    Warning,
}

#[derive(Default)]
pub struct Account {
    pub(super) reader: Reader,
    /// Whether anything was read otherwise than 0.1.0 read it.
    pub is_changed: bool,
    remarks: Vec<Remark>,
}

struct Remark {
    level: Level,
    /// What is counted, if anything is.
    noun: &'static str,
    text: String,
    count: usize,
    places: Vec<String>,
}

impl Account {
    pub(super) fn new(reader: Reader) -> Self {
        Self { reader, ..Self::default() }
    }

    pub fn note(&mut self, text: impl Into<String>) {
        self.say(Level::Note, "", text.into());
    }

    pub fn warn(&mut self, text: impl Into<String>) {
        self.say(Level::Warning, "", text.into());
    }

    /// Tells of a guess for `key` that 0.1.0 did not make.
    pub(super) fn decide(&mut self, key: &str, text: impl AsRef<str>) {
        let text = text.as_ref();
        self.is_changed = true;
        if self.reader.asks() {
            self.note(format!("{text} (`{key}` overrides this)"));
        } else {
            self.warn(format!(
                "{text}; motenet 0.1.0 did otherwise, and `{key}` in [data] decides"
            ));
        }
    }

    /// Tells of something that 0.1.0 did not do, and that no key turns off.
    pub(super) fn change(&mut self, text: String) {
        self.is_changed = true;
        self.say(if self.reader.asks() { Level::Note } else { Level::Warning }, "", text);
    }

    /// Stops with a question, unless the reader must carry on with the likeliest answer.
    pub(super) fn ask(&mut self, question: Error) -> Result<()> {
        if self.reader.asks() {
            return Err(question);
        }
        self.warn(format!("{}; {}", question.message, question.fix.unwrap_or_default()));
        Ok(())
    }

    /// Counts one more thing that `text` is true of, and names the first few.
    pub(super) fn count(
        &mut self,
        level: Level,
        noun: &'static str,
        text: &str,
        place: impl FnOnce() -> String,
    ) {
        let known = self.remarks.iter().position(|one| one.noun == noun && one.text == text);
        let at = known.unwrap_or_else(|| self.say(level, noun, text.into()));
        let remark = &mut self.remarks[at];
        remark.count += 1;
        if remark.places.len() < NAMED {
            remark.places.push(place());
        }
    }

    fn say(&mut self, level: Level, noun: &'static str, text: String) -> usize {
        self.remarks.push(Remark { level, noun, text, count: 0, places: Vec::new() });
        self.remarks.len() - 1
    }

    /// Forgets all but the last remark, before the data is read again.
    pub(super) fn keep_only_last(&mut self) {
        self.remarks.drain(..self.remarks.len().saturating_sub(1));
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.at(Level::Note)
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.at(Level::Warning)
    }

    fn at(&self, level: Level) -> impl Iterator<Item = String> {
        self.remarks.iter().filter(move |remark| remark.level == level).map(|remark| {
            let Remark { noun, text, count, places, .. } = remark;
            let more = if *count > places.len() { " and others" } else { "" };
            let tally = || format!("{} {text}: {}{more}", counted(*count, noun), places.join(", "));
            // Files' names could upset a terminal.
            if noun.is_empty() { text.clone() } else { tally() }.replace(char::is_control, " ")
        })
    }
}
