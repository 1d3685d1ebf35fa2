//! The host's side of the serial link: runs samples on a device, and installs models on it.

mod error;
mod exchange;
mod port;

use std::io::{Read, Write};
use std::num::NonZeroU32;
use std::time::Duration;

use motenet_core::file::{CRC, Mote};
use motenet_core::wire::{CHUNK_BYTES, Offer, PROTOCOL, Refusal, Reply, Request, Status};

pub use error::LinkError;
use exchange::Exchange;
pub use port::Port;

/// The speed of the firmware that motenet builds.
pub const BAUD: NonZeroU32 = NonZeroU32::new(115_200).unwrap();

/// Long enough for a board that resets when its port is opened.
const GREETING: Duration = Duration::from_secs(5);
/// Long enough to erase the largest sectors.
const TRANSFER: Duration = Duration::from_secs(10);
/// Long enough for a slow core to check and run the largest model that fits it.
const COMPUTING: Duration = Duration::from_secs(60);
/// How many times a sample is tried, if the device's application overwrites it.
const TRIES: usize = 8;

type Result<T> = std::result::Result<T, LinkError>;

pub struct Link<P = Port> {
    exchange: Exchange<P>,
    status: Status,
}

/// A new model, and what the device tests it with before it switches.
pub struct Update<'a> {
    pub mote: Mote<'a>,
    /// For the device's signature check, if it has one. At most [`CHUNK_BYTES`].
    pub signature: &'a [u8],
    /// One input tensor.
    pub input: &'a [u8],
    /// The host's output tensor for it.
    pub output: &'a [u8],
}

impl Link {
    /// Opens a serial device and greets what is behind it.
    pub fn open(path: &str, baud: NonZeroU32) -> Result<Self> {
        let (port, tick) = port::open(path, baud.get())?;
        Self::connect(port, tick)
    }
}

impl<P: Read + Write> Link<P> {
    /// Greets the device behind any port whose reads time out after `tick`.
    pub fn connect(port: P, tick: Duration) -> Result<Self> {
        let mut exchange = Exchange::new(port, tick);
        let status = greet(&mut exchange)?;
        Ok(Self { exchange, status })
    }

    /// What the device holds, and has room for.
    pub fn status(&self) -> Status {
        self.status
    }

    pub fn retries(&self) -> usize {
        self.exchange.retries
    }

    /// Runs the device's model on one input tensor, and fetches its output tensor.
    pub fn infer(&mut self, input: &[u8], output: &mut [u8]) -> Result<()> {
        retry_if_overwritten(|| {
            let checksum = self.run(input)?;
            for (offset, chunk) in offsets().zip(output.chunks_mut(CHUNK_BYTES)) {
                match self.exchange.ask(Request::Output { offset }, TRANSFER)? {
                    Reply::Output(sent) if sent.len() == chunk.len() => chunk.copy_from_slice(sent),
                    _ => return Err(LinkError::Confused),
                }
            }
            let whole = CRC.checksum(output) == checksum;
            whole.then_some(()).ok_or(LinkError::Refused(Refusal::InputChanged))
        })
    }

    /// Sends a model to the spare slot, has it tested there, and switches to it. `sent` is told
    /// the number of bytes so far. After a failure, the device has the old model or the new.
    pub fn install(&mut self, update: &Update, mut sent: impl FnMut(usize)) -> Result<()> {
        if update.signature.len() > CHUNK_BYTES {
            return Err(LinkError::TooLong);
        }
        self.order(Request::Begin(Offer::of(&update.mote)), TRANSFER)?;
        for (offset, bytes) in offsets().zip(update.mote.bytes().chunks(CHUNK_BYTES)) {
            self.order(Request::Write { offset, bytes }, TRANSFER)?;
            sent(offset as usize + bytes.len());
        }
        self.order(Request::Check { signature: update.signature }, COMPUTING)?;
        retry_if_overwritten(|| self.run(update.input))?;
        self.order(Request::Switch { output_checksum: CRC.checksum(update.output) }, COMPUTING)?;
        self.status = greet(&mut self.exchange)?;
        Ok(())
    }

    /// Gives the checksum of the output.
    fn run(&mut self, input: &[u8]) -> Result<u32> {
        for (offset, bytes) in offsets().zip(input.chunks(CHUNK_BYTES)) {
            self.order(Request::Input { offset, bytes }, TRANSFER)?;
        }
        match self.exchange.ask(Request::Run { input_checksum: CRC.checksum(input) }, COMPUTING)? {
            Reply::Ran { output_checksum } => Ok(output_checksum),
            _ => Err(LinkError::Confused),
        }
    }

    fn order(&mut self, request: Request, timeout: Duration) -> Result<()> {
        match self.exchange.ask(request, timeout)? {
            Reply::Done => Ok(()),
            _ => Err(LinkError::Confused),
        }
    }
}

fn greet(exchange: &mut Exchange<impl Read + Write>) -> Result<Status> {
    match exchange.ask(Request::Hello, GREETING)? {
        Reply::Status(status) if status.protocol == PROTOCOL => Ok(status),
        _ => Err(LinkError::Confused),
    }
}

fn offsets() -> impl Iterator<Item = u32> {
    (0..).step_by(CHUNK_BYTES)
}

/// The device's application may use the arena between two requests.
fn retry_if_overwritten<T>(mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
    for _ in 1..TRIES {
        match attempt() {
            Err(LinkError::Refused(Refusal::InputChanged)) => {}
            result => return result,
        }
    }
    attempt()
}
