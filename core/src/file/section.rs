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

/// The odd tags that this release carries out.
const UNDERSTOOD: &[u32] = &[];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[doc(hidden)]
pub struct Section<'a> {
    pub tag: u32,
    pub bytes: &'a [u8],
}

impl<'a> Section<'a> {
    const fn changes_answers(&self) -> bool {
        self.tag % 2 == 1
    }

    /// Reads a section from the start of `bytes`, and leaves the rest.
    pub(super) fn decode(bytes: &mut &'a [u8]) -> Result<Self, LoadError> {
        let section: Self;
        (section, *bytes) = postcard::take_from_bytes(bytes).map_err(|_| LoadError::Invalid)?;
        if section.changes_answers() && !UNDERSTOOD.contains(&section.tag) {
            return Err(LoadError::UnknownSection { tag: section.tag });
        }
        Ok(section)
    }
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
