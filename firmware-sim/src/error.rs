//! What can go wrong with a board, a build or an emulator.

use std::fmt;
use std::io;
use std::path::Path;

/// The result of anything here that can fail.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, in the user's words.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    /// The place and the cause.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

impl Error {
    /// A failure with no known remedy.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { message: message.to_string(), fix: None }
    }

    /// Adds the remedy.
    pub fn fix(self, fix: impl fmt::Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }

    /// Names the file that an operation failed on, for `map_err`.
    pub(crate) fn in_file(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::new(format!("{}: {cause}", path.display()))
    }

    /// Names a program that did not start, and the command that installs it, for `map_err`.
    pub(crate) fn starting(program: &str, install: &str) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::NotFound => {
                Self::new(format!("{program} is not installed")).fix(install)
            }
            _ => Self::new(format!("cannot start {program}: {cause}")),
        }
    }
}

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Self {
        Self::new(format!("cannot read what the compiler built: {cause}"))
    }
}
