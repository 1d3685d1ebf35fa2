//! The serial messages, and the frames that carry them. `docs/serial.md` specifies the bytes.
//!
//! The host sends one [`Request`] and waits for the [`Reply`] with the same sequence number.
//! Variants and fields go by position on the wire, so new ones are added at the end.

mod frame;
mod refusal;
#[cfg(test)]
mod tests;

#[cfg(not(slim))]
use core::fmt;

use serde::{Deserialize, Serialize};

#[cfg(not(slim))]
use crate::file::{Mote, Program};
use crate::plan::{Kernels, Plan};
pub use frame::{FRAME_BYTES, Frame, Framer, parse};
pub use refusal::Refusal;

/// The version of these messages.
pub const PROTOCOL: u8 = 1;

/// The most bytes of a model, a tensor or a signature that one message carries.
pub const CHUNK_BYTES: usize = 256;

/// What the host asks of the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Request<'a> {
    /// Opens a session and drops any unfinished update. The reply is a [`Status`].
    Hello,
    /// Fills part of the input tensor: that of the model on trial, else of the active one.
    Input { offset: u32, bytes: &'a [u8] },
    /// Runs that model, provided that its input has this CRC-32.
    Run { input_checksum: u32 },
    /// Asks for a chunk of the output tensor.
    Output { offset: u32 },
    /// Starts an update, unless the device lacks something that the model needs.
    Begin(Offer),
    /// Stores the next part of the new model in the spare slot.
    Write { offset: u32, bytes: &'a [u8] },
    /// Checks the new model and its signature, which may be empty, and puts it on trial.
    Check { signature: &'a [u8] },
    /// Switches to the model on trial, provided that its last run gave an output with this CRC-32.
    Switch { output_checksum: u32 },
}

/// What the device answers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Reply<'a> {
    /// To [`Request::Hello`].
    Status(Status),
    /// The request was carried out.
    Done,
    /// To [`Request::Run`], with the CRC-32 of the output tensor.
    Ran { output_checksum: u32 },
    /// To [`Request::Output`]: up to [`CHUNK_BYTES`].
    Output(&'a [u8]),
    /// The request was not carried out. The active model is as it was.
    Refused(Refusal),
}

/// What a device holds, and has room for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Status {
    pub protocol: u8,
    /// The active model.
    pub model: ModelId,
    /// The largest model that a slot takes; 0 if the device has no slots.
    pub slot_bytes: u32,
    pub arena_bytes: u32,
}

/// Tells model files apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ModelId {
    pub bytes: u32,
    /// The CRC-32 that ends the file.
    pub checksum: u32,
}

impl ModelId {
    pub fn of(model: &[u8]) -> Self {
        // A CRC of the whole file would not do: it is the same for all that end in their own.
        let checksum = model.last_chunk().map_or(0, |&last| u32::from_le_bytes(last));
        Self { bytes: model.len() as u32, checksum }
    }
}

#[cfg(not(slim))]
impl fmt::Display for ModelId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x} ({} bytes)", self.checksum, self.bytes)
    }
}

/// What a new model asks of a device, so that it can be refused before anything is erased.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub model: ModelId,
    /// The version of its file's format.
    pub format: u32,
    pub arena_bytes: u32,
    pub kernels: Kernels,
}

#[cfg(not(slim))]
impl Offer {
    pub fn of<P: Program>(mote: &Mote<P>) -> Self {
        let Plan { arena_bytes, kernels, .. } = *mote.plan();
        let model = ModelId::of(mote.bytes());
        Self { model, format: mote.version(), arena_bytes: arena_bytes as u32, kernels }
    }
}
