//! The flash and RAM that a model needs, code and stack included, and whether a board has them.

pub mod bounds;
mod misfit;

use motenet_core::file::Mote;
use serde::Serialize;

use crate::{Board, Firmware, Isa};
use bounds::RECORD;

/// All the memory that a firmware needs to check and run one model.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Footprint {
    /// The model file, in flash.
    pub model_bytes: usize,
    /// Start-up, kernels and constants, in flash.
    pub code_bytes: usize,
    /// Tensors and scratch, in RAM.
    pub arena_bytes: usize,
    /// Other statics, in RAM.
    pub static_bytes: usize,
    /// The deepest stack, in RAM.
    pub stack_bytes: usize,
    /// Whether code, statics and stack come from a real build. If not they are upper bounds.
    pub measured: bool,
    /// The kind of firmware that these figures are for.
    #[serde(skip)]
    pub firmware: Firmware,
}

impl Footprint {
    /// The exact model and arena, with upper bounds for the rest. It needs no compiler.
    pub fn bound(mote: &Mote, isa: impl Into<Isa>, firmware: Firmware) -> Self {
        let bounds = &RECORD.isas[&isa.into()][&firmware];
        Self {
            model_bytes: mote.bytes().len(),
            code_bytes: bounds.code_bytes(mote.plan()),
            arena_bytes: mote.plan().arena_bytes,
            static_bytes: bounds.static_bytes,
            stack_bytes: bounds.stack_bytes(mote.plan()),
            measured: false,
            firmware,
        }
    }

    /// All the flash.
    pub fn flash_bytes(&self) -> usize {
        self.model_bytes + self.code_bytes
    }

    /// All the RAM.
    pub fn ram_bytes(&self) -> usize {
        self.arena_bytes + self.static_bytes + self.stack_bytes
    }

    /// Whether the board has enough of both.
    pub fn fits(&self, board: &Board) -> bool {
        self.flash_bytes() <= board.flash_bytes() && self.ram_bytes() <= board.ram_bytes()
    }

    /// Whether the model and arena alone fit, so that only a real build can rule the board out.
    pub(crate) fn might_fit(&self, board: &Board) -> bool {
        self.model_bytes <= board.flash_bytes() && self.arena_bytes <= board.ram_bytes()
    }
}
