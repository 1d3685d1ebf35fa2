//! The flash that a library keeps for retrained weights, and what makes a linker guard it.

use std::collections::BTreeSet;
use std::ops::Range;

use askama::Template;
use motenet_core::file::CRC;
use motenet_sim::Board;

use crate::{Error, Result};

#[derive(Clone)]
pub struct Place {
    pub range: Range<u32>,
    /// Where each of its sectors starts. Two places overlap if they share one.
    sectors: Vec<u32>,
}

impl Place {
    pub fn new(range: Range<u32>, board: &Board) -> Self {
        let sectors = board.flash.covering(range.clone()).map(|sector| sector.start).collect();
        Self { range, sectors }
    }

    /// The symbols that a firmware gains by using the place. A linker that finds one twice prints
    /// its name, so the name is the message. They are the same in C and Rust, and in every release.
    pub(super) fn claims(&self) -> Vec<String> {
        self.sectors.iter().map(clash).collect()
    }

    /// `NAME.ld`.
    pub(super) fn linker_fragment(&self, name: &str) -> Result<String> {
        let id = CRC.checksum(name.as_bytes());
        Fragment { name, id, place: self }.render().map_err(Error::new)
    }
}

fn clash(sector: &u32) -> String {
    format!("two models keep weights at {sector:#x}: export one with another --address")
}

/// The first and last section of stretches that firmware takes in flash: in most scripts, and then
/// in Microchip's, Teensy's and Zephyr's.
///
/// Reserving the place as a section would need no names. But GNU ld then misses an overlap with the
/// image of `.data`, lld moves other sections, and the ELF file asks loaders to zero the weights.
const STRETCHES: [(&str, &str); 10] = [
    (".text", ".text"),
    (".rodata", ".rodata"),
    (".data", ".data"),
    (".text", ".data"),
    (".text", ".relocate"),
    (".text.code", ".data"),
    ("text", "text"),
    ("text", "rodata"),
    ("text", "datas"),
    ("text", ".last_section"),
];

#[derive(Template)]
#[template(path = "fragment.ld", escape = "none")]
struct Fragment<'a> {
    name: &'a str,
    /// Tells this model from the others in a firmware.
    id: u32,
    place: &'a Place,
}

impl Fragment<'_> {
    fn sections(&self) -> BTreeSet<&'static str> {
        STRETCHES.into_iter().flat_map(<[_; 2]>::from).collect()
    }
}

/// The symbol for whether the firmware has a section. Older lld takes no dot in it.
fn has(section: &str) -> String {
    format!("motenet_has_{}", section.replace('.', "_"))
}
