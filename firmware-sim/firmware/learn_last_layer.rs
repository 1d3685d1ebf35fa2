//! Example: a micro:bit adapts `small` to new pictures, and keeps what it learnt through a reset.
//!
//! With nothing in its flash it learns from the emulator's file `train`, stores the result and
//! resets. With something there, it scores the file `test`. A sample is a class and 784 pixels.

#![no_std]
#![no_main]

mod chips;
#[path = "learning/last_layer.rs"]
mod last_layer;
mod runtime;

use core::ffi::CStr;
use core::fmt::Write;

use last_layer::{LastLayer, RATE, Seen, Small};
use motenet_core::Fixed;
use motenet_core::file::{CRC, Mote};
use motenet_core::slots::Slots;
use runtime::host::{Console, File, exit};
use runtime::stack;

const FLASH_END: usize = 256 << 10;

struct Memory {
    layer: LastLayer,
    arena: <Small as Fixed>::Arena,
}

static mut MEMORY: Memory = Memory { layer: LastLayer::UNCHANGED, arena: Small::ARENA };

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    stack::paint();
    // SAFETY: `main` runs once after each reset, and nothing else uses the memory or the flash.
    #[allow(clippy::deref_addrof)]
    let (Memory { layer, arena }, flash) =
        unsafe { (&mut *&raw mut MEMORY, chips::free_pages(FLASH_END)) };
    let Ok(model) = Small::load(motenet_core::include_mote!("model.mote")) else { exit(false) };
    // What was learnt suits only this model, so the slots are tied to its checksum.
    let mut slots = Slots::<_, 16>::open_with_block(flash, model.checksum(), |stored| {
        stored.len() == layer.bytes().len()
    });

    let Some(stored) = slots.active() else {
        each_sample(c"train", &model, arena, |seen, class| _ = layer.learn(seen, class, RATE));
        if slots.store(layer.bytes()).is_err() {
            exit(false);
        }
        let _ = writeln!(Console, "stored, with {} bytes of stack", stack::deepest());
        reset()
    };
    layer.bytes().copy_from_slice(stored);
    let mut correct = 0;
    each_sample(c"test", &model, arena, |seen, class| {
        correct += u32::from(layer.classify(seen) == class)
    });
    let _ = writeln!(Console, "restored {:08x}, {correct} correct", CRC.checksum(layer.bytes()));
    exit(true)
}

/// Stands in for a sensor, and a user who names what it saw.
#[inline(never)]
fn each_sample(
    file: &CStr,
    model: &Mote<Small>,
    arena: &mut <Small as Fixed>::Arena,
    mut visit: impl FnMut(&Seen, usize),
) {
    let (Some(file), mut seen) = (File::open(file), Seen::NOTHING) else { exit(false) };
    let (mut row, mut class) = ([0; 28], [0]);
    while file.read(&mut class) {
        // A row at a time, as a camera gives them, so that no picture lies on the stack.
        for input in model.on(arena).input().chunks_mut(row.len()) {
            if !file.read(&mut row) || model.prepare(&row, input).is_err() {
                exit(false);
            }
        }
        seen.look(model, arena);
        visit(&seen, class[0].into());
    }
}

/// Asks the core for a system reset, after which RAM is initialised again.
fn reset() -> ! {
    // SAFETY: this is every Cortex-M's AIRCR.
    unsafe { chips::register::Register::new(0xE000_ED0C) }.write(0x05FA_0004);
    loop {
        core::hint::spin_loop();
    }
}
