//! The firmware that `sim --engine qemu` measures: it checks a model, then runs the host's orders.
//!
//! | File | Holds, in little-endian words |
//! |---|---|
//! | `orders` | An [`Order`] and an input tensor, for each run |
//! | `results` | The model's checksum; the bytes that each order asks for; the stack's depth |
//! | `go` | Nothing. The runs wait for it, so that the host can start a trace after the check. |

#![no_std]
#![no_main]

mod runtime;

use motenet_core::file::Program;
use motenet_core::infer::Session;
use runtime::host::{self, File};
use runtime::stack;

/// The steps to run, then the offset and size of two parts of the arena to send back.
type Order = [[u8; 4]; 5];

#[cfg(fixed)]
mod model {
    use motenet_core::Fixed;
    use motenet_core::file::Mote;

    include!("plan.rs");

    #[inline(never)]
    pub fn load() -> Option<Mote<'static, Net>> {
        Net::load(motenet_core::include_mote!("model.mote")).ok()
    }

    /// # Safety
    /// Call it once.
    pub unsafe fn arena(_: &Mote<'static, Net>) -> &'static mut [u32] {
        static mut ARENA: <Net as Fixed>::Arena = Net::ARENA;
        // SAFETY: this is the only reference.
        unsafe {
            core::slice::from_raw_parts_mut((&raw mut ARENA).cast(), Net::PLAN.arena_bytes / 4)
        }
    }
}

#[cfg(not(fixed))]
mod model {
    use motenet_core::file::Mote;

    /// The host puts the model in the flash that the firmware leaves free.
    #[inline(never)]
    pub fn load() -> Option<Mote<'static>> {
        unsafe extern "C" {
            static _free_flash: u8;
            static _flash_end: u8;
        }
        Mote::load(
            // SAFETY: the linker script puts both in the flash, which nothing writes.
            unsafe {
                core::slice::from_raw_parts(
                    &raw const _free_flash,
                    (&raw const _flash_end).addr() - (&raw const _free_flash).addr(),
                )
            },
        )
        .ok()
    }

    /// # Safety
    /// Call it once.
    pub unsafe fn arena(mote: &Mote) -> &'static mut [u32] {
        // SAFETY: the host has checked that the free RAM holds the arena and the stack.
        unsafe {
            core::slice::from_raw_parts_mut(
                super::stack::free_ram().cast(),
                mote.plan().arena_bytes / 4,
            )
        }
    }
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    stack::paint();
    host::exit(serve().is_some())
}

#[inline(always)]
fn serve() -> Option<()> {
    let (orders, results) = (File::open(c"orders")?, File::create(c"results")?);
    let loaded = model::load();
    let mote = loaded.as_ref()?;
    // SAFETY: `serve` runs once.
    let arena = unsafe { model::arena(mote) };
    results.write_words(&[mote.checksum() as usize]);
    while File::open(c"go").is_none() {}

    let mut order = Order::default();
    while orders.read(order.as_flattened_mut()) {
        let mut session = mote.session(arena).ok()?;
        orders.read(session.input());
        // Two marks more than the steps: one starts the run, and one ends it.
        let mut marks = u32::from_le_bytes(order[0]) + 1;
        motenet_mark(&mut marks);
        run(&mut session, &mut marks);
        motenet_mark(&mut marks);
        for &[offset, bytes] in order[1..].as_chunks().0 {
            let [offset, bytes] = [offset, bytes].map(|word| u32::from_le_bytes(word) as usize);
            results.write(bytemuck::cast_slice(arena).get(offset..)?.get(..bytes)?);
        }
    }
    results.write_words(&[stack::deepest_above(arena.as_mut_ptr_range().end.cast())]);
    Some(())
}

#[inline(never)]
fn run(session: &mut Session<impl Program>, marks: &mut u32) {
    session.run_while(|_, _| motenet_mark(marks));
}

/// Counts down, and says whether to go on. The host finds its calls in the trace, to time each step.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn motenet_mark(marks: &mut u32) -> bool {
    *marks = marks.wrapping_sub(1);
    *core::hint::black_box(marks) != 0
}
