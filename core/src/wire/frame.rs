//! Frames: `0, COBS(postcard(sequence, message), CRC-32), 0`.
//!
//! COBS leaves no zero inside a frame, so the next zero always ends the damage from a lost,
//! repeated or garbled byte. The leading zero cuts off what a killed sender left half sent.

use serde::{Deserialize, Serialize};

use super::CHUNK_BYTES;
use crate::file::CRC;

/// Room for any frame: a chunk, its fields, the checksum and the framing.
pub const FRAME_BYTES: usize = CHUNK_BYTES + 24;

/// Two zeros, and up to two bytes that COBS adds.
const FRAMING_BYTES: usize = 4;

/// A frame whose checksum is right.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Frame<'a> {
    /// Pairs a reply with its request, and marks a repeat as one.
    pub sequence: u32,
    /// The message, for [`parse`].
    pub message: &'a [u8],
}

impl<'a> Frame<'a> {
    fn open(stuffed: &'a mut [u8]) -> Option<Self> {
        let length = cobs::decode_in_place(stuffed).ok()?;
        let (body, stored) = stuffed.get(..length)?.split_last_chunk()?;
        let body = (CRC.checksum(body) == u32::from_le_bytes(*stored)).then_some(body)?;
        let (sequence, message) = postcard::take_from_bytes(body).ok()?;
        Some(Self { sequence, message })
    }
}

/// Reads a frame's message, unless it is of a kind that this version does not know.
pub fn parse<'a, T: Deserialize<'a>>(message: &'a [u8]) -> Option<T> {
    postcard::from_bytes(message).ok()
}

/// Finds frames in a stream of bytes, and makes them. One buffer serves both ways in turn.
#[derive(Clone, Debug, Default)]
pub struct Framer {
    buffer: heapless::Vec<u8, FRAME_BYTES, u16>,
}

impl Framer {
    /// Takes the next byte, and gives the frame that it ends, if that is whole.
    pub fn push(&mut self, byte: u8) -> Option<Frame<'_>> {
        // A trailing zero means that the buffer still holds the last frame, received or sent.
        if self.buffer.last() == Some(&0) || self.buffer.is_full() {
            self.buffer.clear();
        }
        self.buffer.push(byte).ok()?;
        match self.buffer.split_last_mut()? {
            (0, stuffed) => Frame::open(stuffed),
            _ => None,
        }
    }

    /// Frames a message, dropping any part of a frame that was coming in. `None` if it is too
    /// long, which none is that keeps to [`CHUNK_BYTES`].
    // Not inlined, so that its buffer is not on the stack while a model runs.
    #[inline(never)]
    pub fn emit(&mut self, sequence: u32, message: &impl Serialize) -> Option<&[u8]> {
        let mut plain = [0; FRAME_BYTES - FRAMING_BYTES];
        let body = postcard::to_slice(&(sequence, message), &mut plain).ok()?;
        let (length, sum) = (body.len(), CRC.checksum(body).to_le_bytes());
        let plain = plain.get_mut(..length + sum.len())?;
        plain[length..].copy_from_slice(&sum);
        self.buffer.clear();
        self.buffer.resize(FRAME_BYTES, 0).ok()?;
        let stuffed = cobs::try_encode(plain, &mut self.buffer[1..]).ok()?;
        self.buffer.truncate(1 + stuffed);
        self.buffer.push(0).ok()?;
        Some(&self.buffer)
    }
}
