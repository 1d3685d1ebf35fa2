//! Two flash slots for retrained weights, through the C program's own flash functions.

use core::ffi::c_void;
use core::mem::MaybeUninit;

use motenet_core::slots::{self, Flash, FlashFailed, SlotError, Slots};

use super::*;

/// The header's `NAME_flash`. It cannot grow: programs that fill it field by field would leave a
/// new one uninitialised.
#[derive(Clone, Copy)]
#[repr(C)]
struct Callbacks {
    start: *const u8,
    size: usize,
    erase_size: usize,
    write_size: usize,
    erase: unsafe extern "C" fn(*mut c_void, usize) -> i32,
    write: unsafe extern "C" fn(*mut c_void, usize, *const u8, usize) -> i32,
    approve: Option<unsafe extern "C" fn(*mut c_void, *const u8, usize) -> i32>,
    context: *mut c_void,
}

/// The header's `NAME_flash_read`.
type Read = unsafe extern "C" fn(*mut c_void, usize, *mut u8, usize) -> i32;

/// The C program's flash.
struct Driver {
    flash: Callbacks,
    read: Option<Read>,
}

fn done(status: i32) -> Result<(), FlashFailed> {
    if status == 0 { Ok(()) } else { Err(FlashFailed) }
}

impl Flash for Driver {
    fn bytes(&self) -> &[u8] {
        // SAFETY: the caller vouches that the slots are mapped there, and that only we change them.
        unsafe { slice::from_raw_parts(self.flash.start, self.flash.size) }
    }

    fn erase_bytes(&self) -> usize {
        self.flash.erase_size
    }

    fn write_bytes(&self) -> usize {
        self.flash.write_size
    }

    fn erase(&mut self, offset: usize) -> Result<(), FlashFailed> {
        let Callbacks { start, erase, context, .. } = self.flash;
        // SAFETY: the address is a page of the slots, as the header promises the function.
        done(unsafe { erase(context, start as usize + offset) })
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> Result<(), FlashFailed> {
        let Callbacks { start, write, context, .. } = self.flash;
        // SAFETY: the bytes are valid for the call, and the addresses are in the slots.
        done(unsafe { write(context, start as usize + offset, bytes.as_ptr(), bytes.len()) })
    }

    fn try_read(&mut self, offset: usize, bytes: &mut [u8]) -> Result<(), FlashFailed> {
        let Callbacks { start, context, .. } = self.flash;
        let Some(read) = self.read else {
            bytes.copy_from_slice(self.part(offset, bytes.len()).ok_or(FlashFailed)?);
            return Ok(());
        };
        // SAFETY: as in `write`.
        done(unsafe { read(context, start as usize + offset, bytes.as_mut_ptr(), bytes.len()) })
    }
}

/// The header's `NAME_slots`. Zeros are a valid value.
struct State {
    open: bool,
    slots: MaybeUninit<Slots<Driver>>,
}

const _: () = assert!(size_of::<State>() <= 256 + 24 * size_of::<usize>());

#[cfg_attr(target_os = "none", unsafe(link_section = ".bss.motenet_state"))]
static mut STATE: State = State { open: false, slots: MaybeUninit::zeroed() };

impl State {
    fn with(&mut self, call: impl FnOnce(&mut Slots<Driver>) -> Result<(), Error>) -> i32 {
        // SAFETY: `open` is set only once the slots are written.
        let slots = self.open.then(|| unsafe { self.slots.assume_init_mut() });
        slots.ok_or(Error::NotLoaded).and_then(call).map_or_else(|error| error as i32, |()| 0)
    }
}

impl From<SlotError> for Error {
    fn from(error: SlotError) -> Self {
        match error {
            SlotError::TooLarge { .. } => Self::TooLarge,
            SlotError::OutOfOrder => Self::OutOfOrder,
            SlotError::Flash => Self::Flash,
        }
    }
}

/// Checks the weights in a slot, for a handle to keep.
///
/// # Safety
/// The slot must not be erased until the handle has moved on.
unsafe fn in_slot(bytes: &[u8]) -> Result<Mote<'static, Net>, Error> {
    // SAFETY: the caller's promise.
    retrained(unsafe { slice::from_raw_parts(bytes.as_ptr(), bytes.len()) })
}

/// Whether `mote` gives `output` for `input`.
fn passes(mote: &Mote<'static, Net>, arena: &mut Arena, input: &Input, output: &Output) -> bool {
    mote.on(arena).input().copy_from_slice(input);
    infer(&Some(*mote), arena) == 0 && mote.on(arena).output() == output
}

type Input = [u8; Net::PLAN.input.bytes()];
type Output = [u8; Net::PLAN.output.bytes()];

/// Opens the slots, and gives their newest weights or else the built-in ones.
fn open(
    state: &mut State,
    flash: &Callbacks,
    read: Option<Read>,
) -> Result<Mote<'static, Net>, Error> {
    let built_in = built_in()?;
    if !flash.start.addr().is_multiple_of(4) {
        return Err(Error::Unaligned);
    }
    let driver = Driver { flash: *flash, read };
    let slots = Slots::open(driver, built_in.checksum(), |bytes| retrained(bytes).is_ok());
    if slots.capacity() < built_in.bytes().len() {
        return Err(Error::TooLarge);
    }
    let slots = state.slots.write(slots);
    state.open = true;
    // SAFETY: an update erases only the spare slot, and `slots_erase` empties the handle first.
    slots.active().map_or(Ok(built_in), |bytes| unsafe { in_slot(bytes) })
}

exported! {
    fn slots_init(handle: &mut Handle = &mut HANDLE, state: &mut State = &mut STATE; flash: &Callbacks) -> i32 {
        activate(handle, open(state, flash, None))
    }

    fn slots_init_ecc(handle: &mut Handle = &mut HANDLE, state: &mut State = &mut STATE; flash: &Callbacks, read: Option<Read>) -> i32 {
        activate(handle, open(state, flash, read))
    }

    fn slots_erase(handle: &mut Handle = &mut HANDLE, state: &mut State = &mut STATE; flash: &Callbacks) -> i32 {
        (*handle, state.open) = (None, false);
        slots::erase(&mut Driver { flash: *flash, read: None }).map_or(Error::Flash as i32, |()| 0)
    }

    fn update_begin(state: &mut State = &mut STATE; size: usize) -> i32 {
        state.with(|slots| Ok(slots.begin(size)?))
    }

    fn update_write(state: &mut State = &mut STATE; bytes: *const u8, size: usize) -> i32 {
        // SAFETY: the caller vouches for the bytes. With none, the pointer may be null.
        let bytes = if size == 0 { &[] } else { unsafe { slice::from_raw_parts(bytes, size) } };
        state.with(|slots| Ok(slots.write(bytes)?))
    }

    fn update_finish(handle: &mut Handle = &mut HANDLE, arena: &mut Arena = &mut ARENA, state: &mut State = &mut STATE; input: Option<&Input>, output: Option<&Output>) -> i32 {
        state.with(|slots| {
            let (staged, Callbacks { approve, context, .. }) = (slots.staged().ok_or(Error::OutOfOrder)?, slots.flash().flash);
            // SAFETY: the bytes are valid for the call.
            if approve.is_some_and(|approve| unsafe { approve(context, staged.as_ptr(), staged.len()) } != 0) {
                return Err(Error::Rejected);
            }
            // SAFETY: the handle takes it only once it is the active slot, which is not erased.
            let mote = unsafe { in_slot(staged) }?;
            if input.zip(output).is_some_and(|(input, output)| !passes(&mote, arena, input, output)) {
                return Err(Error::WrongOutput);
            }
            slots.switch()?;
            *handle = Some(mote);
            Ok(())
        })
    }
}
