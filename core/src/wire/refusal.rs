//! The protocol's errors, and their messages on the host.

#[cfg(not(slim))]
use core::fmt;

use serde::{Deserialize, Serialize};

use crate::file::{LoadError, VERSION};
use crate::plan::Kernels;
use crate::slots::SlotError;

/// Why a device did not do as it was asked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Refusal {
    /// The request is unknown, out of order or out of range.
    Unexpected,
    /// The firmware cannot take a model.
    NoSlots,
    /// The file has more bytes than a slot.
    SlotTooSmall { needed: u32, available: u32 },
    /// The model needs more bytes of RAM.
    ArenaTooSmall { needed: u32, available: u32 },
    /// The firmware was linked without these kernels.
    MissingKernels(Kernels),
    /// The firmware reads the model format only up to this version.
    OtherFormat(u32),
    /// An erase or write failed, or did not read back.
    FlashFailed,
    /// The bytes in flash are not the model that was announced.
    Damaged,
    /// The firmware is fixed to another architecture, or other inputs or labels.
    OtherModel,
    /// The application's signature check said no.
    BadSignature,
    /// The input is not what the host sent: the application has used the arena since.
    InputChanged,
    /// The model on trial did not give the host's output.
    WrongOutput,
    /// The model has a section with this tag, which the firmware cannot carry out.
    UnknownSection(u32),
}

impl From<LoadError> for Refusal {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::MissingKernels { missing } => Self::MissingKernels(missing),
            LoadError::Newer { .. } => Self::OtherFormat(VERSION),
            LoadError::OtherModel => Self::OtherModel,
            LoadError::UnknownSection { tag } => Self::UnknownSection(tag),
            LoadError::Foreign
            | LoadError::Truncated { .. }
            | LoadError::Corrupt
            | LoadError::Unaligned
            | LoadError::Invalid => Self::Damaged,
        }
    }
}

impl From<SlotError> for Refusal {
    fn from(error: SlotError) -> Self {
        match error {
            SlotError::TooLarge { available: 0, .. } => Self::NoSlots,
            SlotError::TooLarge { needed, available } => {
                Self::SlotTooSmall { needed: needed as u32, available: available as u32 }
            }
            SlotError::OutOfOrder => Self::Unexpected,
            SlotError::Flash => Self::FlashFailed,
        }
    }
}

#[cfg(not(slim))]
impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unexpected => f.write_str("it did not expect this request, and may have reset"),
            Self::NoSlots => f.write_str("its firmware has no slots for a new model"),
            Self::SlotTooSmall { needed, available } => {
                write!(f, "the model needs {needed} bytes of flash, and a slot has {available}")
            }
            Self::ArenaTooSmall { needed, available } => {
                write!(f, "the model needs {needed} bytes of RAM, and the arena has {available}")
            }
            Self::MissingKernels(missing) => {
                write!(f, "the model {}", LoadError::MissingKernels { missing })
            }
            Self::OtherFormat(format) => {
                write!(f, "its firmware reads the model format only up to version {format}")
            }
            Self::FlashFailed => f.write_str("it could not erase or write its flash"),
            Self::Damaged => f.write_str("the model in its flash is damaged"),
            Self::OtherModel => f.write_str("its firmware takes only its own model, retrained"),
            Self::BadSignature => f.write_str("the model's signature is missing or wrong"),
            Self::InputChanged => f.write_str("its application keeps overwriting the input"),
            Self::WrongOutput => f.write_str("the new model's test output differs from the host's"),
            Self::UnknownSection(tag) => write!(f, "its firmware is too old for section {tag}"),
        }
    }
}
