//! Prints a command's result. Its text and its JSON come from one value.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;

use serde::Serialize;
use serde_json::{Value, json};

use crate::{Error, Result};

/// What a command has to say. It may have both results and a failure, as a refusal with numbers does.
pub struct Outcome {
    text: String,
    json: Value,
    error: Option<Error>,
    then: Option<Box<dyn FnOnce() -> Result<()>>>,
}

impl Outcome {
    /// A success. `results` must serialise as an object.
    pub fn new(results: &(impl Serialize + Display)) -> Self {
        Self { text: results.to_string(), json: json!(results), error: None, then: None }
    }

    /// The same results, ending in `error` if there is one.
    pub fn failing(self, error: Option<Error>) -> Self {
        Self { error, ..self }
    }

    /// The same results, with work that goes on after they are printed.
    pub fn then(self, work: impl FnOnce() -> Result<()> + 'static) -> Self {
        Self { then: Some(Box::new(work)), ..self }
    }

    /// Prints results to stdout and a failure to stderr, and gives the exit status.
    pub fn print(mut self, as_json: bool) -> ExitCode {
        if let Some(error) = &self.error {
            self.json["error"] = json!(error.message);
            self.json["fix"] = json!(error.fix);
        }
        let results = if as_json { self.json.to_string() } else { self.text };
        let results = results.trim_end();
        let printed = match results {
            "" => Ok(()),
            _ => writeln!(std::io::stdout(), "{results}"),
        };
        // A reader that has gone, as `head` does, is not a failure.
        let unprinted = printed.err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        let unprinted = unprinted.map(|error| Error::new(format!("cannot print: {error}")));
        let error = self.error.or(unprinted).or_else(|| self.then?().err());
        let Some(error) = error else { return ExitCode::SUCCESS };
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(error.kind as u8)
    }
}

/// Tells the user something on stderr, while a command runs.
pub fn note(text: impl Display) {
    status(format_args!("note: {text}"));
}

/// Says on stderr what a command is doing. That nobody is listening is no failure.
pub fn status(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self { text: String::new(), json: json!({}), error: Some(error), then: None }
    }
}
