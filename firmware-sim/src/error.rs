//! The one error type: what went wrong and where, the remedy, and the exit status.

use std::fmt;
use std::io::{self, ErrorKind};
use std::path::Path;

use motenet_core::infer::InputError;

/// The result of anything that can fail on a user's input.
pub type Result<T> = std::result::Result<T, Error>;

/// The remedy for a model that does not know how its inputs are scaled.
#[doc(hidden)]
pub const SCALING_QUESTION: &str = "import it with what training did to raw values: `--scaling none`, \
    `--scaling unit` (pixels / 255), `--scaling signed` (pixels / 127.5 - 1), or `--mean` and `--std`";

/// A failure, in the user's words.
#[derive(Clone, Debug)]
pub struct Error {
    /// Decides the exit status.
    pub kind: Failure,
    /// The file, the place and the cause.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// The kinds of failure. Each one's number is the command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failure {
    /// Bad input, or anything else that failed.
    Other = 1,
    /// The command line makes no sense.
    Usage = 2,
    /// The model needs more flash or RAM than there is.
    DoesNotFit = 3,
    /// The device's bytes differ from the host's.
    Mismatch = 4,
}

#[doc(hidden)]
impl Error {
    pub fn new(message: impl fmt::Display) -> Self {
        Self { kind: Failure::Other, message: message.to_string(), fix: None }
    }

    pub fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("{}: {cause}", path.display()))
    }

    /// Puts a file's name before the message.
    pub fn within(self, path: &Path) -> Self {
        Self { message: Self::in_file(path, &self.message).message, ..self }
    }

    pub fn fix(self, fix: impl fmt::Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }

    pub fn kind(self, kind: Failure) -> Self {
        Self { kind, ..self }
    }

    /// Names the file that an operation failed on, for `map_err`.
    pub fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::in_file(path, cause)
    }

    /// Names a program that did not start, and the command that installs it, for `map_err`.
    pub(crate) fn starting(program: &str, install: &str) -> impl Fn(io::Error) -> Self {
        move |cause| match cause.kind() {
            ErrorKind::NotFound => Self::new(format!("{program} is not installed")).fix(install),
            _ => Self::new(format!("cannot start {program}: {cause}")),
        }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}

impl std::error::Error for Error {}

impl From<object::Error> for Error {
    fn from(cause: object::Error) -> Self {
        Self::new(format!("cannot read what the compiler built: {cause}"))
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error {
            InputError::UnknownScaling => Self::new(error).fix(SCALING_QUESTION),
            _ => Self::new(error),
        }
    }
}
