//! Tagged sections after the header's steps, by which the file grows without a new version.
//!
//! | Tag | A reader that does not know it | Fingerprint | File version |
//! |---|---|---|---|
//! | Even | Skips it | Unchanged | Any |
//! | Odd: it changes answers | Refuses the file | Includes it | At least 2 |
//!
//! Version 1 readers skip all bytes after the steps, which is why an odd tag needs version 2.

use serde::{Deserialize, Serialize};

use super::LoadError;
#[cfg(not(slim))]
use crate::{ops::Hash, plan::Plan, plan::Step};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Section<'a> {
    pub tag: u32,
    pub bytes: &'a [u8],
}

/// The tags that only the desktop reads.
#[cfg(not(slim))]
impl Section<'_> {
    pub const WORDS: u32 = 2;
    pub const RATE: u32 = 6;
    pub const UNITS: u32 = 8;
    pub const NAMES: u32 = 10;
    pub const DROPS_GAPS: u32 = 12;
    pub const PADS: u32 = 14;
    pub const BLACK_GROUND: u32 = 16;
    pub const GROUP: u32 = 18;
    pub const CLOCK: u32 = 20;

    /// The readings a second, if this section holds them and they make sense.
    pub fn rate(self) -> Option<f32> {
        let rate: f32 = postcard::from_bytes(self.bytes).ok()?;
        (self.tag == Self::RATE && rate.is_normal() && rate > 0.0).then_some(rate)
    }
}

impl<'a> Section<'a> {
    pub const TREATMENTS: u32 = 1;
    pub const DEEP_PIXELS: u32 = 4;

    const fn changes_answers(&self) -> bool {
        self.tag % 2 == 1
    }

    /// Reads a section from the start of `bytes`, and leaves the rest.
    pub(super) fn decode(bytes: &mut &'a [u8]) -> Result<Self, LoadError> {
        let section: Self;
        (section, *bytes) = postcard::take_from_bytes(bytes).map_err(|_| LoadError::Invalid)?;
        if section.changes_answers() && section.tag != Self::TREATMENTS {
            return Err(LoadError::UnknownSection { tag: section.tag });
        }
        Ok(section)
    }
}

/// Whether two headers of one plan describe the same inputs and labels.
///
/// One may go on with sections that the other lacks, as when only one knows its rate. But a file
/// without words or deep pixels takes numbers or 8 bits, so those sections, which come first,
/// must be in both.
pub(crate) fn headers_agree(a: &[u8], b: &[u8]) -> bool {
    let first_extra_tag = a.get(b.len()).or(b.get(a.len()));
    a.iter().zip(b).all(|(a, b)| a == b)
        && first_extra_tag.is_none_or(|&tag| u32::from(tag) > Section::DEEP_PIXELS)
}

/// A file's fingerprint, and the oldest version whose readers run it rightly or refuse it by name.
#[doc(hidden)]
#[cfg(not(slim))]
pub fn identify(plan: &Plan, steps: &[Step], sections: &[Section]) -> (u64, u32) {
    let mut hash = Hash(plan.fingerprint(steps));
    let mut version = if u32::try_from(plan.kernels.0).is_ok() { 1 } else { 2 };
    for Section { tag, bytes } in sections.iter().filter(|section| section.changes_answers()) {
        hash = hash.numbers(&[*tag as usize, bytes.len()]);
        hash = bytes.iter().fold(hash, |hash, &byte| hash.numbers(&[byte.into()]));
        version = 2;
    }
    (hash.0, version)
}
