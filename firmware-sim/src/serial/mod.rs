//! Whole firmware that answers on the serial port, for the boards that QEMU emulates exactly.

mod server;

use std::path::PathBuf;

use motenet_core::file::Mote;
use motenet_core::plan::Kernels;

use crate::build::Crate;
use crate::footprint::bounds::RECORD;
use crate::qemu::Image;
use crate::{Board, Error, Firmware, Footprint, Machine, Result};
pub use server::Server;

/// Stack beyond that of inference, for the serial frames and the slots' write buffer, with a margin.
const EXTRA_STACK_BYTES: usize = 2048;
/// Far more flash than any board has, so that too large a firmware links and can be measured.
const LINKED_FLASH_BYTES: u32 = 1 << 28;

/// A linked firmware with a model built in. A loader's free flash is its two slots.
pub struct SerialFirmware {
    pub machine: Machine,
    pub elf: PathBuf,
    /// What it needs for the built-in model.
    pub footprint: Footprint,
}

impl SerialFirmware {
    /// Builds it, unless it is in the cache, or says why it does not fit.
    pub fn build(mote: &Mote, board: &Board, firmware: Firmware) -> Result<Self> {
        let (machine, chip) = chip(board)?;
        let bound = Footprint::bound(mote, board.isa(), firmware);
        // A loader must have the stack for whichever model comes next.
        let kernels = if firmware == Firmware::Loader { Kernels::ALL } else { mote.plan().kernels };
        let bounds = &RECORD.isas[&board.isa()][&firmware];
        let stack_bytes = bounds.stack_bytes(kernels);
        let stack_bytes = (stack_bytes + EXTRA_STACK_BYTES).next_multiple_of(16);
        let mut footprint = Footprint { window_bytes: 0, static_bytes: 0, stack_bytes, ..bound };
        if !footprint.might_fit(board) {
            footprint.check(mote, board)?;
        }

        let (flash, ram) = machine.memory();
        let flash_end = flash.start as usize + flash.len().min(board.flash_bytes());
        let stack = ram.start..ram.start + stack_bytes as u32;
        let arena_bytes = ram.len().min(board.ram_bytes()).saturating_sub(stack_bytes);
        let settings = format!(
            "const ARENA_START: usize = {};\nconst ARENA_BYTES: usize = {arena_bytes};\n\
             #[cfg(not(fixed))]\nconst FLASH_END: usize = {flash_end};\n",
            stack.end
        );
        let source = Crate::new("serial.rs").model(mote).file("settings.rs", settings).cfg(chip);
        let source = if firmware == Firmware::Fixed { source.cfg("fixed") } else { source };
        let linked = flash.start..flash.start + LINKED_FLASH_BYTES;
        let elf = source.link(board.isa(), linked, stack)?;

        footprint.code_bytes = Image::open(&elf)?.flash_bytes - footprint.model_bytes;
        footprint.measured = true;
        footprint.check(mote, board).map(|()| Self { machine, elf, footprint })
    }
}

/// The board's machine, and the `cfg` that picks its drivers.
fn chip(board: &Board) -> Result<(Machine, &'static str)> {
    let drivers = |board: &Board| match board.machine? {
        machine @ Machine::Microbit => Some((machine, "nrf51")),
        machine @ Machine::Netduinoplus2 => Some((machine, "stm32f405")),
        machine @ Machine::SifiveE => Some((machine, "fe310")),
        machine @ (Machine::Mps2An385 | Machine::Mps2An386) => Some((machine, "mps2")),
        _ => None,
    };
    drivers(board).ok_or_else(|| {
        let others = Board::names(|other| drivers(other).is_some());
        let name = &board.name;
        Error::new(format!("QEMU does not emulate {name}, so motenet has no whole firmware for it"))
            .fix(format!("use one of {others}, or export a library for your own firmware"))
    })
}
