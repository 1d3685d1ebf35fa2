//! The C library. The header that `export` writes beside it documents every function.
//!
//! Each exists twice: as `NAME_x_with`, on the caller's handle and arena, and as `NAME_x`, on the
//! library's own. Callers vouch that pointers are valid and that calls on one arena do not overlap.

#![no_std]
#![allow(static_mut_refs, reason = "each reference ends with the call that makes it")]

use core::ffi::c_char;
use core::{ptr, slice};

use motenet_core::Fixed;
use motenet_core::file::{LoadError, Mote};
use motenet_core::infer::{InputError, Raw};
use motenet_core::meaning::Scaling;

#[path = "../runtime/trap.rs"]
mod trap;

// The type `Net`; then `symbol!`, which puts the library's name before a function's, and `STRIDE`.
include!("../plan.rs");
include!("../name.rs");

/// The active model, if there is one.
type Handle = Option<Mote<'static, Net>>;
type Arena = <Net as Fixed>::Arena;
type Sample<T> = <Net as Fixed>::Input<T>;

// SAFETY: it is evaluated at compile time, and proves that a zeroed C handle holds no model.
const _: () = assert!(unsafe { core::mem::zeroed::<Handle>() }.is_none());
const _: () = assert!(size_of::<Handle>() == 2 * size_of::<usize>());

// Each static starts as zeros, in a section of its own. Otherwise the compiler may merge them, and
// firmware would pay for those that it does not use.
#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.motenet_handle"))]
static mut HANDLE: Handle = None;
#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.motenet_arena"))]
static mut ARENA: Arena = Net::ARENA;

/// The header's `NAME_ERROR_` values.
#[derive(Clone, Copy)]
enum Error {
    NotLoaded = -1,
    NotAModel = -2,
    Damaged = -3,
    Unaligned = -4,
    OtherModel = -5,
    NotANumber = -6,
    UnknownScaling = -7,
    TooLarge = -8,
    OutOfOrder = -9,
    Flash = -10,
    Rejected = -11,
    WrongOutput = -12,
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        match error {
            LoadError::Foreign => Self::NotAModel,
            LoadError::Truncated { .. } | LoadError::Corrupt | LoadError::Invalid => Self::Damaged,
            LoadError::Unaligned => Self::Unaligned,
            _ => Self::OtherModel,
        }
    }
}

impl From<InputError> for Error {
    fn from(error: InputError) -> Self {
        match error {
            InputError::UnknownScaling => Self::UnknownScaling,
            _ => Self::NotANumber,
        }
    }
}

/// Gives what `call` does with the active model, or a negative error.
#[inline(always)]
fn with(handle: &Handle, call: impl FnOnce(&Mote<'static, Net>) -> Result<i32, Error>) -> i32 {
    handle.as_ref().ok_or(Error::NotLoaded).and_then(call).unwrap_or_else(|error| error as i32)
}

/// Exports each function in both forms. The parameters before the `;` name what the second passes.
macro_rules! exported {
    ($(fn $name:ident($($own:ident: $own_type:ty = $global:expr),*; $($given:ident: $type:ty),*) -> $result:ty $body:block)*) => {$(
        const _: () = {
            #[unsafe(export_name = symbol!(stringify!($name), "_with"))]
            unsafe extern "C" fn on_own($($own: $own_type,)* $($given: $type),*) -> $result $body

            #[unsafe(export_name = symbol!(stringify!($name)))]
            unsafe extern "C" fn on_globals($($given: $type),*) -> $result {
                // SAFETY: the caller vouches for the pointers, and that no other call is running.
                unsafe { on_own($($global,)* $($given),*) }
            }
        };
    )*};
}

#[inline(never)]
fn built_in() -> Result<Mote<'static, Net>, Error> {
    Ok(Net::load(motenet_core::include_mote!("../model.mote"))?)
}

/// Checks that `bytes` hold the built-in model, retrained.
fn retrained(bytes: &[u8]) -> Result<Mote<'_, Net>, Error> {
    Ok(built_in()?.retrained(bytes)?)
}

fn activate(handle: &mut Handle, checked: Result<Mote<'static, Net>, Error>) -> i32 {
    checked.map(|mote| *handle = Some(mote)).map_or_else(|error| error as i32, |()| 0)
}

/// The only caller of the kernels, so that they are compiled for this arena's size, as `sim`'s are.
#[inline(never)]
fn infer(handle: &Handle, arena: &mut Arena) -> i32 {
    let Some(mote) = handle else { return Error::NotLoaded as i32 };
    mote.on(arena).run();
    0
}

fn fill_from<T: Raw>(handle: &Handle, arena: &mut Arena, raw: &[T]) -> i32 {
    with(handle, |mote| Ok(mote.on(arena).fill(raw).map(|()| 0)?))
}

/// # Safety
/// `raw` must point to `count` values, unless that is 0.
unsafe fn count_clipped<T: Raw>(handle: &Handle, raw: *const T, count: usize) -> i32 {
    // SAFETY: the caller's promise.
    let raw = if count == 0 { &[] } else { unsafe { slice::from_raw_parts(raw, count) } };
    with(handle, |mote| Ok(mote.clipped(raw).min(i32::MAX as usize) as i32))
}

/// # Safety
/// There must be room at `to` for every value.
unsafe fn write_all(values: impl Iterator<Item = f32>, to: *mut f32) -> i32 {
    // SAFETY: the caller's promise.
    values.enumerate().for_each(|(index, value)| unsafe { to.add(index).write(value) });
    0
}

fn scaling(handle: &Handle, channel: usize) -> Option<&Scaling> {
    match handle.as_ref()?.input_scaling() {
        [shared] => Some(shared),
        each => each.get(channel),
    }
}

exported! {
    fn init(handle: &mut Handle = &mut HANDLE;) -> i32 {
        activate(handle, built_in())
    }

    fn load(handle: &mut Handle = &mut HANDLE; model: *const u8, size: usize) -> i32 {
        // Address 0 is flash on some chips, but it holds their vectors.
        if model.is_null() {
            return Error::NotAModel as i32;
        }
        // SAFETY: the caller vouches that the bytes stay as they are while the model is active.
        activate(handle, retrained(unsafe { slice::from_raw_parts(model, size.min(isize::MAX as usize)) }))
    }

    fn input(arena: *mut Arena = &raw mut ARENA;) -> *mut u8 {
        arena.cast::<u8>().wrapping_add(Net::PLAN.input.offset)
    }

    fn output(arena: *const Arena = &raw const ARENA;) -> *const u8 {
        arena.cast::<u8>().wrapping_add(Net::PLAN.output.offset)
    }

    fn logits(arena: *const Arena = &raw const ARENA;) -> *const u8 {
        arena.cast::<u8>().wrapping_add(Net::PLAN.logits.offset)
    }

    fn run(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA;) -> i32 {
        infer(handle, arena)
    }

    fn fill(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; raw: &Sample<f32>) -> i32 {
        fill_from(handle, arena, raw)
    }

    fn fill_u8(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; raw: &Sample<u8>) -> i32 {
        fill_from(handle, arena, raw)
    }

    fn fill_i16(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; raw: &Sample<i16>) -> i32 {
        fill_from(handle, arena, raw)
    }

    fn clipped(handle: &Handle = &HANDLE; raw: *const f32, count: usize) -> i32 {
        // SAFETY: the caller vouches for the values.
        unsafe { count_clipped(handle, raw, count) }
    }

    fn clipped_u8(handle: &Handle = &HANDLE; raw: *const u8, count: usize) -> i32 {
        // SAFETY: the caller vouches for the values.
        unsafe { count_clipped(handle, raw, count) }
    }

    fn clipped_i16(handle: &Handle = &HANDLE; raw: *const i16, count: usize) -> i32 {
        // SAFETY: the caller vouches for the values.
        unsafe { count_clipped(handle, raw, count) }
    }

    fn class(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA;) -> i32 {
        with(handle, |mote| Ok(mote.on(arena).class() as i32))
    }

    fn values(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; values: *mut f32) -> i32 {
        // SAFETY: the caller vouches that there is room for every output.
        with(handle, |mote| Ok(unsafe { write_all(mote.on(arena).values(), values) }))
    }

    fn label(handle: &Handle = &HANDLE; index: i32) -> *const c_char {
        let label = handle.as_ref().and_then(|mote| mote.labels().terminated().nth(usize::try_from(index).ok()?));
        label.map_or(ptr::null(), |label| label.as_ptr().cast())
    }

    fn checksum(handle: &Handle = &HANDLE;) -> u32 {
        handle.map_or(0, |mote| mote.checksum())
    }

    fn input_scale(handle: &Handle = &HANDLE;) -> f32 {
        handle.map_or(f32::NAN, |mote| mote.io_quantisation().input.scale)
    }

    fn input_zero_point(handle: &Handle = &HANDLE;) -> i32 {
        handle.map_or(0, |mote| mote.io_quantisation().input.zero_point)
    }

    fn output_scale(handle: &Handle = &HANDLE;) -> f32 {
        handle.map_or(f32::NAN, |mote| mote.io_quantisation().output.scale)
    }

    fn output_zero_point(handle: &Handle = &HANDLE;) -> i32 {
        handle.map_or(0, |mote| mote.io_quantisation().output.zero_point)
    }

    fn input_offset(handle: &Handle = &HANDLE; channel: usize) -> f32 {
        scaling(handle, channel).map_or(f32::NAN, |scaling| scaling.offset)
    }

    fn input_gain(handle: &Handle = &HANDLE; channel: usize) -> f32 {
        scaling(handle, channel).map_or(f32::NAN, |scaling| scaling.gain)
    }

    fn input_low(handle: &Handle = &HANDLE; channel: usize) -> f32 {
        handle.and_then(|mote| mote.input_range(channel)).map_or(f32::NAN, |(low, _)| low)
    }

    fn input_high(handle: &Handle = &HANDLE; channel: usize) -> f32 {
        handle.and_then(|mote| mote.input_range(channel)).map_or(f32::NAN, |(_, high)| high)
    }
}

#[cfg(classifier)]
exported! {
    fn probabilities(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; probabilities: *mut f32) -> i32 {
        // SAFETY: the caller vouches that there is room for every class.
        with(handle, |mote| Ok(unsafe { write_all(mote.on(arena).probabilities(), probabilities) }))
    }
}

#[cfg(deep_pixels)]
exported! {
    fn fill_u16(handle: &Handle = &HANDLE, arena: &mut Arena = &mut ARENA; raw: &Sample<u16>) -> i32 {
        fill_from(handle, arena, raw)
    }

    fn clipped_u16(handle: &Handle = &HANDLE; raw: *const u16, count: usize) -> i32 {
        // SAFETY: the caller vouches for the values.
        unsafe { count_clipped(handle, raw, count) }
    }
}

#[cfg(recording)]
mod recording;
mod slots;
