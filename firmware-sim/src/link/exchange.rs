//! One request and its reply, over a line that may lose, repeat or garble bytes.

use std::io::{self, ErrorKind, Read, Write};
use std::time::{Duration, Instant};

use motenet_core::wire::{self, FRAME_BYTES, Framer, Reply, Request};

use super::LinkError;

/// The most ticks between two copies of a request. The first gaps are shorter.
const LONGEST_GAP: u32 = 4;

/// Numbers requests, repeats them until they are answered, and drops every other frame.
pub struct Exchange<P> {
    port: P,
    /// How long a read of the port waits, and so the unit of all waiting.
    tick: Duration,
    sequence: u32,
    sending: Framer,
    receiving: Framer,
    reply: Vec<u8>,
    pub retries: usize,
}

impl<P: Read + Write> Exchange<P> {
    pub fn new(port: P, tick: Duration) -> Self {
        // A random start keeps a killed session's late replies from passing for this one's.
        let sequence = fastrand::u32(..);
        let (sending, receiving) = Default::default();
        Self { port, tick, sequence, sending, receiving, reply: Vec::new(), retries: 0 }
    }

    /// Gives the reply, or an error if it is a refusal or does not come within `timeout`.
    pub fn ask(&mut self, request: Request, timeout: Duration) -> Result<Reply<'_>, LinkError> {
        self.sequence = self.sequence.wrapping_add(1);
        let mut heard = false;
        for tick in 0..timeout.div_duration_f32(self.tick).ceil() as u32 {
            if tick < LONGEST_GAP - 1 || tick.is_multiple_of(LONGEST_GAP) {
                self.retries += usize::from(tick > 0);
                let frame = self.sending.emit(self.sequence, &request).ok_or(LinkError::TooLong)?;
                unless_timed_out(self.port.write_all(frame))?;
            }
            if self.listen(&mut heard)? {
                return match wire::parse(&self.reply).ok_or(LinkError::Confused)? {
                    Reply::Refused(refusal) => Err(LinkError::Refused(refusal)),
                    reply => Ok(reply),
                };
            }
        }
        Err(if heard { LinkError::Garbled } else { LinkError::Silent(timeout) })
    }

    /// Waits one tick for the reply, and says whether it came.
    fn listen(&mut self, heard: &mut bool) -> Result<bool, LinkError> {
        let started = Instant::now();
        let mut bytes = [0; FRAME_BYTES];
        // The deadline is for a device that never stops talking.
        while started.elapsed() < self.tick {
            let Some(count) = unless_timed_out(self.port.read(&mut bytes))? else { break };
            if count == 0 {
                return Err(LinkError::Port(ErrorKind::UnexpectedEof.into()));
            }
            *heard = true;
            for &byte in &bytes[..count] {
                let frame = self.receiving.push(byte);
                if let Some(frame) = frame.filter(|frame| frame.sequence == self.sequence) {
                    frame.message.clone_into(&mut self.reply);
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }
}

fn unless_timed_out<T>(result: io::Result<T>) -> Result<Option<T>, LinkError> {
    match result.as_ref().map_err(io::Error::kind) {
        Err(ErrorKind::TimedOut | ErrorKind::Interrupted) => Ok(None),
        _ => result.map(Some).map_err(LinkError::Port),
    }
}
