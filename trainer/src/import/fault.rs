//! Why a file, or one of its operators, cannot be imported.

use std::fmt::Display;

use motenet_core::model::ModelError;

use crate::Error;

pub type Result<T> = std::result::Result<T, Fault>;

pub enum Fault {
    /// The file contradicts itself or the format. Nothing more can be learnt from it.
    Damaged(String),
    /// The file is sound, but asks for something that motenet lacks.
    Unsupported(String),
    /// An earlier operator was refused, and this one needs its result.
    Inherited,
}

impl Fault {
    pub fn damaged(cause: impl Display) -> Self {
        Self::Damaged(cause.to_string())
    }

    pub fn unsupported(cause: impl Display) -> Self {
        Self::Unsupported(cause.to_string())
    }
}

pub fn at_most(limit: usize, count: usize, what: &str) -> Result<()> {
    if count > limit {
        return Err(Fault::unsupported(format!("has more than {limit} {what}")));
    }
    Ok(())
}

impl From<ModelError> for Fault {
    fn from(error: ModelError) -> Self {
        Self::unsupported(format!("cannot be built: {error}"))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Self {
        match fault {
            Fault::Damaged(why) => Self::new(format!("the file is damaged or cut short: {why}"))
                .fix("copy it again, or convert the model again"),
            Fault::Unsupported(cause) => Self::new(format!("the model {cause}")),
            Fault::Inherited => Fault::damaged("no operator computes the output").into(),
        }
    }
}
