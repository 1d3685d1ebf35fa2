//! Why bytes are not a model that can run here.

use core::fmt;

use super::VERSION;
use crate::plan::Kernels;

/// Why a model file was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum LoadError {
    /// The bytes do not start as a model file does.
    Foreign,
    /// The file is of a later format version than this release reads.
    Newer { version: u32 },
    /// There are fewer bytes than the file says that it has.
    Truncated { needed: usize, given: usize },
    /// The checksum is wrong.
    Corrupt,
    /// The bytes do not start at a multiple of 4.
    Unaligned,
    /// The checksum is right, but the contents make no sense.
    Invalid,
    /// The model needs kernels that this firmware was built without.
    MissingKernels { missing: Kernels },
    /// The model has a section that changes its answers, and that this release does not know.
    UnknownSection { tag: u32 },
    /// The file holds another architecture, or other inputs or labels, than this firmware's.
    OtherModel,
}

impl fmt::Display for LoadError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Foreign => f.write_str("not a motenet model file"),
            Self::Newer { version } => write!(
                f,
                "made by a newer motenet: its format is version {version}, and this release reads up to {VERSION}"
            ),
            Self::Truncated { needed, given } => {
                write!(f, "truncated: it has {given} bytes and needs {needed}")
            }
            Self::Corrupt => f.write_str("corrupt: its checksum does not match its contents"),
            Self::Unaligned => f.write_str("not at an address that is a multiple of 4"),
            Self::Invalid => f.write_str("invalid: its contents do not describe a model"),
            Self::MissingKernels { missing } => {
                f.write_str("needs layers that this firmware lacks")?;
                let mut separators = core::iter::once(": ").chain(core::iter::repeat("; "));
                missing.iter().try_for_each(|kernel| {
                    write!(f, "{}{}", separators.next().unwrap_or_default(), kernel.name())
                })
            }
            Self::UnknownSection { tag } => {
                write!(f, "made by a newer motenet: it needs section {tag}, which this one lacks")
            }
            Self::OtherModel => {
                f.write_str("holds another architecture, or other inputs or labels")
            }
        }
    }
}

impl core::error::Error for LoadError {}
