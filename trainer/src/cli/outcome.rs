//! Prints what a command has to say. Results go to stdout, as text or JSON, and progress to stderr.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use serde_json::{Value, json};

use crate::data::Account;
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
        Self::from_parts(results.to_string(), json!(results))
    }

    /// A success whose results need no type of their own. `json` must be an object.
    pub fn from_parts(text: String, json: Value) -> Self {
        Self { text, json, error: None, then: None }
    }

    pub fn failing(self, error: Option<Error>) -> Self {
        Self { error, ..self }
    }

    /// The same results, with work that goes on after they are printed.
    pub fn then(self, work: impl FnOnce() -> Result<()> + 'static) -> Self {
        Self { then: Some(Box::new(work)), ..self }
    }

    /// Prints results to stdout and a failure to stderr, and gives the exit status.
    pub fn print(mut self, as_json: bool) -> ExitCode {
        self.json["warnings"] = json!(warnings());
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
        // A reader such as `head` may close the pipe early, which is not a failure.
        let unprinted = printed.err().filter(|error| error.kind() != ErrorKind::BrokenPipe);
        let unprinted = unprinted.map(|error| Error::new(format!("cannot print: {error}")));
        let error = self.error.or(unprinted).or_else(|| self.then?().err());
        let Some(error) = error else { return ExitCode::SUCCESS };
        let _ = writeln!(std::io::stderr(), "error: {error}");
        ExitCode::from(error.kind as u8)
    }
}

/// What the command has warned of, for the `warnings` of its JSON.
static WARNINGS: Mutex<Vec<String>> = Mutex::new(Vec::new());

/// Warns on stderr, at once, of something that may make a result wrong.
pub fn warn(text: impl Display) {
    let (text, mut all) =
        (text.to_string(), WARNINGS.lock().expect("no thread panics with the lock"));
    if !all.contains(&text) {
        status(format_args!("warning: {text}"));
        all.push(text);
    }
}

/// Passes on all that reading data had to say.
pub fn tell(account: &Account) {
    account.notes().for_each(note);
    account.warnings().for_each(warn);
}

/// Every warning so far.
pub fn warnings() -> Vec<String> {
    WARNINGS.lock().expect("no thread panics with the lock").clone()
}

/// Tells the user something on stderr, while a command runs.
pub fn note(text: impl Display) {
    status(format_args!("note: {text}"));
}

/// Says on stderr what a command is doing. A closed stderr is not a failure.
pub fn status(text: impl Display) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

impl From<Error> for Outcome {
    fn from(error: Error) -> Self {
        Self::from_parts(String::new(), json!({})).failing(Some(error))
    }
}

/// Shows in a terminal what is being waited for, until it is dropped. A first build takes a while.
pub fn spinner(message: &'static str) -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_message(message);
    spinner.enable_steady_tick(Duration::from_millis(100));
    spinner.with_finish(ProgressFinish::AndClear)
}

/// A bar on the terminal that counts `units`, and is cleared when dropped.
pub fn progress_bar(total: usize, units: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, {eta} left");
    ProgressBar::new(total as u64).with_style(style.expect("it is valid")).with_message(units)
}
