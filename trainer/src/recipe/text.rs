//! A recipe's text, and errors that point into it.

use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Error;
use crate::data::names;

#[derive(Clone, Debug)]
pub struct Text {
    pub path: PathBuf,
    pub contents: String,
    /// The span of the list of layers, then of each layer.
    pub layers: Vec<Range<usize>>,
}

impl Text {
    /// Adds the file, the line and a marked excerpt to an error.
    pub fn at(&self, span: Range<usize>, error: Error) -> Error {
        let start = self.contents.floor_char_boundary(span.start);
        let (before, rest) = self.contents.split_at(start);
        let line = before.matches('\n').count() + 1;
        let on_this_line = rest.lines().next().unwrap_or("");
        let marked = start..start + on_this_line.ceil_char_boundary(span.len());
        let snippet =
            Snippet::source(&self.contents).annotation(AnnotationKind::Primary.span(marked));
        let excerpt = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
        let message = format!("{}:{line}: {}\n{excerpt}", self.path.display(), error.message);
        Error { message, ..error }
    }
}

/// Serde lists the right names only in its message: "unknown field `a`, expected `b` or `c`".
pub fn reword(message: &str) -> Error {
    // It may quote a value of any length.
    let message = &message[..message.floor_char_boundary(600)];
    let pieces: Vec<&str> = message.split('`').collect();
    let known: Vec<&str> = pieces.iter().copied().skip(3).step_by(2).collect();
    match pieces[..] {
        ["unknown field ", given, ..] => unknown("key", given, &known),
        ["unknown variant ", given, ..] => unknown("value", given, &known),
        ["missing field ", key, ""] => {
            Error::new(format!("`{key}` is missing")).fix("add it, as in docs/recipes.md")
        }
        _ => Error::new(
            (message.replace("usize", "a whole number").replace("u64", "a whole number"))
                .replace("u32", "a whole number")
                .replace("expected f32", "expected a number"),
        ),
    }
}

pub fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    Error::new(format!("unknown {what} `{}`", names::shown(given))).fix(suggestion(given, known))
}

/// The likeliest of `known`, or all of them if none is close.
pub fn suggestion(given: &str, known: &[&str]) -> String {
    // It is cut short, since comparing takes quadratic time.
    let given = names::shown(given).to_lowercase();
    let likeness = |name: &str| {
        let initials: String = name.split('_').flat_map(|word| word.chars().next()).collect();
        if initials == given { 1.0 } else { strsim::jaro_winkler(&given, &names::shown(name)) }
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(closest) > 0.8 => format!("did you mean `{closest}`?"),
        Some(_) => format!("use one of {}", known.join(", ")),
        None => "remove it".to_owned(),
    }
}
