//! The flash and RAM that a model needs, code and stack included, and whether a board has them.

pub mod bounds;
mod misfit;

use motenet_core::file::Mote;
use serde::Serialize;

use crate::application::Loop;
use crate::{Board, Firmware, Isa};
use bounds::RECORD;

/// All the memory that a firmware needs to check one model, give it raw values, run it and read
/// its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Footprint {
    /// The model file, in flash.
    pub model_bytes: usize,
    /// Start-up, kernels, conversions and constants, in flash.
    pub code_bytes: usize,
    /// Tensors and scratch, in RAM.
    pub arena_bytes: usize,
    /// The readings that `push` keeps, in RAM.
    pub window_bytes: usize,
    /// Other statics, in RAM.
    pub static_bytes: usize,
    /// The deepest stack, in RAM.
    pub stack_bytes: usize,
    /// Whether code, statics and stack come from a real build.
    pub measured: bool,
    /// Whether they are upper bounds instead. With another compiler than the one that the bounds were
    /// measured with, they are only estimates.
    pub bounded: bool,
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
            code_bytes: bounds.code_bytes(mote),
            arena_bytes: mote.plan().arena_bytes,
            window_bytes: Loop::of(mote).window_bytes,
            static_bytes: bounds.static_bytes,
            stack_bytes: bounds.stack_bytes(mote.plan().kernels),
            measured: false,
            bounded: RECORD.other_compiler().is_none(),
            firmware,
        }
    }

    /// All the flash.
    pub fn flash_bytes(&self) -> usize {
        self.model_bytes + self.code_bytes
    }

    /// All the RAM.
    pub fn ram_bytes(&self) -> usize {
        self.arena_bytes + self.window_bytes + self.static_bytes + self.stack_bytes
    }

    /// What to say before a figure that includes code or stack.
    #[doc(hidden)]
    pub fn hedge(&self) -> &'static str {
        match (self.measured, self.bounded) {
            (true, _) => "",
            (_, true) => "at most ",
            _ => "about ",
        }
    }

    /// The parts of the flash, in words.
    pub(crate) fn flash_parts(&self, hedge: &str) -> String {
        format!("model {}, code {hedge}{}", self.model_bytes, self.code_bytes)
    }

    pub(crate) fn ram_parts(&self, hedge: &str) -> String {
        let window = if self.window_bytes > 0 {
            format!(", window {}", self.window_bytes)
        } else {
            String::new()
        };
        format!(
            "arena {}{window}, stack {hedge}{}",
            self.arena_bytes,
            self.stack_bytes + self.static_bytes
        )
    }

    /// Why the figures are neither measured nor bounds, if they are not.
    #[doc(hidden)]
    pub fn warning(&self) -> Option<String> {
        let yours = RECORD.other_compiler().filter(|_| !self.measured)?;
        Some(format!(
            "code and stack are estimates, since they were measured with {} and you have {yours}; \
             --engine qemu measures them with yours",
            RECORD.compiler
        ))
    }

    /// Whether the board has enough of both.
    pub fn fits(&self, board: &Board) -> bool {
        self.flash_bytes() <= board.flash_bytes() && self.ram_bytes() <= board.ram_bytes()
    }

    /// Whether the model, arena and window alone fit, so that only a real build can rule the board out.
    pub(crate) fn might_fit(&self, board: &Board) -> bool {
        self.model_bytes <= board.flash_bytes()
            && self.arena_bytes + self.window_bytes <= board.ram_bytes()
    }
}
