//! The one error type: what went wrong and where, the remedy, and the exit status.

use std::fmt;
use std::path::Path;

use motenet_core::infer::InputError;
use motenet_core::model::ModelError;

/// The result of anything that can fail on a user's input.
pub type Result<T> = std::result::Result<T, Error>;

/// A failure, in the user's words.
#[derive(Debug)]
pub struct Error {
    /// Which exit status it earns.
    pub kind: Kind,
    /// The file, the place and the cause.
    pub message: String,
    /// What to do about it.
    pub fix: Option<String>,
}

/// The kinds of failure. Each one's number is the command's exit status.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Bad input, or anything else that failed.
    Failure = 1,
    /// The command line makes no sense.
    Usage = 2,
    /// The model needs more flash or RAM than there is.
    DoesNotFit = 3,
    /// The device's bytes differ from the host's.
    Mismatch = 4,
}

impl Error {
    /// A plain failure.
    pub fn new(message: impl fmt::Display) -> Self {
        Self { kind: Kind::Failure, message: message.to_string(), fix: None }
    }

    /// A failure that concerns a file.
    pub fn in_file(path: &Path, cause: impl fmt::Display) -> Self {
        Self::new(format!("{}: {cause}", path.display()))
    }

    /// The same failure, said to be in a file.
    pub fn within(self, path: &Path) -> Self {
        Self { message: Self::in_file(path, &self.message).message, ..self }
    }

    /// Adds the remedy.
    pub fn fix(self, fix: impl fmt::Display) -> Self {
        Self { fix: Some(fix.to_string()), ..self }
    }

    /// Changes the exit status.
    pub fn kind(self, kind: Kind) -> Self {
        Self { kind, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        self.fix.iter().try_for_each(|fix| write!(f, "\n  fix: {fix}"))
    }
}

impl std::error::Error for Error {}

impl From<ModelError> for Error {
    fn from(error: ModelError) -> Self {
        Self::new(error).fix(error.fix())
    }
}

impl From<motenet_sim::Error> for Error {
    fn from(motenet_sim::Error { message, fix }: motenet_sim::Error) -> Self {
        Self { kind: Kind::Failure, message, fix }
    }
}

impl From<motenet_sim::Misfit> for Error {
    fn from(misfit: motenet_sim::Misfit) -> Self {
        Self::new(misfit.message).fix(misfit.fix).kind(Kind::DoesNotFit)
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error {
            InputError::UnknownScaling => Self::new(error).fix(crate::import::SCALING_QUESTION),
            _ => Self::new(error),
        }
    }
}
