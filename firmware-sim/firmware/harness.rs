//! The firmware that `sim --engine qemu` measures: it checks a model, runs the host's orders, and
//! does the rest of an application's loop.
//!
//! | File | Holds, in little-endian words |
//! |---|---|
//! | `orders` | An [`Order`] and an input tensor, for each run |
//! | `results` | The model's checksum; the bytes that each order asks for; the stack's depth |
//! | `go` | Nothing. The runs wait for it, so that the host can start a trace after the check. |
//!
//! Each job is a function of its own, so that little but the model's own stack is measured.

#![no_std]
#![no_main]

mod application;
mod runtime;

use core::hint::black_box;
use core::slice;
use core::sync::atomic::{AtomicU32, Ordering::Relaxed};

use model::Model;
use runtime::host::{self, File};
use runtime::stack;

unsafe extern "C" {
    static _free_flash: u8;
    static _flash_end: u8;
}

/// The steps to run, then the offset and size of two parts of the arena to send back.
type Order = [u32; 5];

#[cfg(fixed)]
mod model {
    use motenet_core::Fixed;

    include!("plan.rs");

    pub type Model = motenet_core::file::Mote<'static, Net>;

    #[inline(never)]
    pub fn load() -> Option<Model> {
        Net::load(motenet_core::include_mote!("model.mote")).ok()
    }

    pub fn arena() -> *mut u32 {
        static mut ARENA: <Net as Fixed>::Arena = Net::ARENA;
        (&raw mut ARENA).cast()
    }

    /// The flash that holds neither the firmware nor the model.
    #[cfg(any(fills, pushes))]
    pub fn free_flash(_: &Model) -> *const u8 {
        &raw const super::_free_flash
    }
}

#[cfg(not(fixed))]
mod model {
    pub type Model = motenet_core::file::Mote<'static>;

    /// The host puts the model in the flash that the firmware leaves free.
    #[inline(never)]
    pub fn load() -> Option<Model> {
        let (start, end) = (&raw const super::_free_flash, &raw const super::_flash_end);
        // SAFETY: the linker script puts both in the flash, which nothing writes.
        Model::load(unsafe { core::slice::from_raw_parts(start, end.addr() - start.addr()) }).ok()
    }

    /// The host has checked that the free RAM holds the arena and the stack.
    pub fn arena() -> *mut u32 {
        super::stack::free_ram().cast()
    }

    #[cfg(any(fills, pushes))]
    pub fn free_flash(model: &Model) -> *const u8 {
        (&raw const super::_free_flash).wrapping_add(model.bytes().len())
    }
}

/// Lends the arena. Calls do not nest.
#[inline(always)]
fn with_arena<T>(model: &Model, job: impl FnOnce(&mut [u32]) -> T) -> T {
    // SAFETY: the memory is the plan's size, and this is the only reference to it.
    job(unsafe { slice::from_raw_parts_mut(model::arena(), model.plan().arena_bytes / 4) })
}

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    stack::paint();
    // A static, as the C library's is.
    static mut MODEL: Option<Model> = None;
    let place = black_box(&raw mut MODEL);
    // SAFETY: `main` runs once, and nothing else can name the static.
    let place = unsafe { &mut *place };
    *place = model::load();
    let Some(model) = place else { host::exit(false) };
    // A recording's first window takes longer than the rest, so it is not traced.
    application::take(model);
    let Some((orders, results)) = greet(model) else { host::exit(false) };
    let mut order = Order::default();
    while receive(model, orders, &mut order) {
        // One mark starts the run, one follows each step, and one more ends it.
        MARKS.store(order[0] + 1, Relaxed);
        motenet_mark();
        run(model);
        motenet_mark();
        send(model, results, &order);
    }
    motenet_mark();
    application::answer(model);
    motenet_mark();
    application::take(model);
    motenet_mark();
    let arena_end = with_arena(model, |arena| arena.as_mut_ptr_range().end);
    results.write_words(&[stack::deepest_above(arena_end.cast())]);
    host::exit(true)
}

#[inline(never)]
fn greet(model: &Model) -> Option<(File, File)> {
    let (orders, results) = (File::open(c"orders")?, File::create(c"results")?);
    results.write_words(&[model.checksum() as usize]);
    while File::open(c"go").is_none() {}
    Some((orders, results))
}

#[inline(never)]
fn receive(model: &Model, orders: File, order: &mut Order) -> bool {
    let input = model.plan().input.range();
    orders.read(bytemuck::cast_slice_mut(order))
        && with_arena(model, |arena| orders.read(&mut bytemuck::cast_slice_mut(arena)[input]))
}

#[inline(never)]
fn run(model: &Model) {
    with_arena(model, |arena| {
        if let Ok(mut session) = model.session(arena) {
            session.run_while(|_, _| motenet_mark());
        }
    });
}

#[inline(never)]
fn send(model: &Model, results: File, order: &Order) {
    for &[offset, bytes] in order[1..].as_chunks().0 {
        with_arena(model, |arena| {
            results.write(&bytemuck::cast_slice(arena)[offset as usize..][..bytes as usize])
        });
    }
}

static MARKS: AtomicU32 = AtomicU32::new(0);

/// Counts down, and says whether to go on. The host finds its calls in the trace, to time each step.
#[unsafe(no_mangle)]
#[inline(never)]
extern "C" fn motenet_mark() -> bool {
    let left = MARKS.load(Relaxed).wrapping_sub(1);
    MARKS.store(left, Relaxed);
    left != 0
}
