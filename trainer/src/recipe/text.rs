//! A recipe's text, and errors that point into it.

use std::ops::Range;
use std::path::PathBuf;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};

use crate::Error;
use crate::data::names;

/// A recipe file's contents.
#[derive(Clone, Debug)]
pub struct Text {
    pub path: PathBuf,
    pub contents: String,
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

    /// Rewords the TOML library's error, and places it.
    pub fn explain(&self, error: &toml::de::Error) -> Error {
        self.at(error.span().unwrap_or_default(), reword(error.message()))
    }
}

/// Serde lists the right names only in its message: "unknown field `a`, expected `b` or `c`".
pub fn reword(message: &str) -> Error {
    // It may quote a value of any length.
    let message = &message[..message.floor_char_boundary(600)];
    let quoted: Vec<&str> = message.split('`').skip(1).step_by(2).collect();
    match quoted[..] {
        [given, ref known @ ..] if message.starts_with("unknown field") => {
            unknown("key", given, known)
        }
        [given, ref known @ ..] if message.starts_with("unknown variant") => {
            unknown("value", given, known)
        }
        [key] if message.starts_with("missing field") => {
            Error::new(format!("`{key}` is missing")).fix("add it, as in docs/recipes.md")
        }
        _ => Error::new(
            (message.replace("usize", "a whole number").replace("u64", "a whole number"))
                .replace("u32", "a whole number")
                .replace("expected f32", "expected a number"),
        ),
    }
}

/// The error for a name that is not one of `known`.
pub fn unknown(what: &str, given: &str, known: &[&str]) -> Error {
    Error::new(format!("unknown {what} `{}`", names::shown(given))).fix(suggestion(given, known))
}

/// The likeliest of `known`, or all of them if none is close.
pub fn suggestion(given: &str, known: &[&str]) -> String {
    let initials = |name: &str| name.split('_').flat_map(|word| word.chars().next()).collect();
    // Comparing takes the square of the length.
    let given = names::shown(given).to_lowercase();
    let likeness = |name: &str| match String::eq(&initials(name), &given) {
        true => 1.0,
        false => strsim::jaro_winkler(&given, &names::shown(name)),
    };
    match known.iter().max_by(|a, b| likeness(a).total_cmp(&likeness(b))) {
        Some(closest) if likeness(closest) > 0.8 => format!("did you mean `{closest}`?"),
        Some(_) => format!("use one of {}", known.join(", ")),
        None => "remove it".to_owned(),
    }
}
