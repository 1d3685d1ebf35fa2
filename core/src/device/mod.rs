//! The device's side of `motenet flash --port` and `motenet verify`.
//!
//! ```
//! use motenet_core::embedded_io::{Read, ReadReady, Write};
//! use motenet_core::{device::Device, file::Mote, slots::Flash};
//!
//! fn firmware(file: &[u8], flash: impl Flash, mut uart: impl Read + ReadReady + Write) -> Option<()> {
//! #   let (sense, show) = (|| [0.0f32; 3], |_| ());
//!     let mut arena = [0; 2048];
//!     let mut device = Device::new(Mote::load(file).ok()?, flash, &mut arena);
//!     loop {
//!         let (model, arena) = device.model().ok()?;
//!         let mut session = model.session(arena).ok()?;
//!         while !uart.read_ready().ok()? {
//!             session.fill(&sense()).ok()?;
//!             session.run();
//!             show(session.class());
//!         }
//!         let _timed_out = device.serve(&mut uart);
//!     }
//! }
//! ```

mod load;
mod models;

use embedded_io::{Read, Write};

use crate::file::{LoadError, Mote};
use crate::slots::Flash;
use crate::wire::{self, Framer, Refusal, Reply, Request};
pub use load::Load;
use models::Models;

/// Decides whether a model file, the first argument, may be installed with this signature.
pub type SignatureCheck = fn(&[u8], &[u8]) -> bool;

/// A built-in model, two slots for its successors, and the conversation with the host.
pub struct Device<'a, P, F> {
    models: Models<'a, P, F>,
    framer: Framer,
    /// The last request's number and reply, so that a repeat is answered and not carried out again.
    answered: Option<(u32, Reply<'static>)>,
}

impl<'a, P: Load, F: Flash> Device<'a, P, F> {
    /// Starts with the newest whole model in `flash`, or else the built-in one.
    ///
    /// The built-in model's type says what may replace it: any shape if it is from
    /// [`Mote::load`], and only retrained weights if it is [`Fixed`](crate::Fixed).
    pub fn new(built_in: Mote<'a, P>, flash: F, arena: &'a mut [u32]) -> Self {
        let models = Models::new(built_in, flash, arena);
        Self { models, framer: Framer::default(), answered: None }
    }

    /// Refuses every new model that `check` does not approve. Checksums catch accidents only:
    /// without this, whoever reaches the port can replace the model.
    pub fn require_signature(&mut self, check: SignatureCheck) {
        self.models.signature_check = check;
    }

    /// The active model and the arena, for the application's own inference. This checks the whole
    /// file, so keep the result until the port has bytes to [`receive`](Self::receive).
    pub fn model(&mut self) -> Result<(Mote<'_, P::Loaded<'_>>, &mut [u32]), LoadError> {
        self.models.model()
    }

    /// The flash that holds the slots.
    pub fn flash(&self) -> &F {
        self.models.slots.flash()
    }

    /// Answers the host until a read of the port fails, times out or gives no bytes.
    pub fn serve<T: Read + Write>(&mut self, port: &mut T) -> Result<(), T::Error> {
        let mut bytes = [0; 16];
        loop {
            match port.read(&mut bytes)? {
                0 => return Ok(()),
                count => self.receive(&bytes[..count], port)?,
            }
        }
    }

    /// Takes bytes that came from the host, and answers any request that they complete.
    pub fn receive<T: Write>(&mut self, bytes: &[u8], port: &mut T) -> Result<(), T::Error> {
        for &byte in bytes {
            if let Some(reply) = self.answer(byte) {
                port.write_all(reply)?;
                port.flush()?;
            }
        }
        Ok(())
    }

    /// Takes one byte from the host, and gives the reply to send if it completes a request.
    ///
    /// This suits any port that lacks the traits of `embedded-io` 0.7, such as one with 0.6's.
    pub fn answer(&mut self, byte: u8) -> Option<&[u8]> {
        let frame = self.framer.push(byte)?;
        let sequence = frame.sequence;
        let is_repeat = |request, last| last == sequence && request != Request::Hello;
        let reply = match (wire::parse(frame.message), self.answered) {
            (Some(Request::Output { offset }), _) => self.models.output(offset),
            (Some(request), Some((last, reply))) if is_repeat(request, last) => reply,
            (Some(request), _) => {
                let reply = self.models.carry_out(request).unwrap_or_else(Reply::Refused);
                self.answered.insert((sequence, reply)).1
            }
            (None, _) => Reply::Refused(Refusal::Unexpected),
        };
        self.framer.emit(sequence, &reply)
    }
}
