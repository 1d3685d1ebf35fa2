//! The two ends of a serial line, in memory.

use std::collections::VecDeque;
use std::io::{self, ErrorKind::TimedOut, Read, Write};

use motenet_core::device::{Device, Load};
use motenet_core::wire::FRAME_BYTES;
use motenet_sim::mock_flash::MockFlash;

/// Feeds bytes to a device, and gives those that it sends back.
pub fn exchange(device: &mut Device<impl Load, MockFlash>, bytes: &[u8]) -> Vec<u8> {
    let mut line = [0; 32 * FRAME_BYTES];
    let mut room = &mut line[..];
    device.receive(bytes, &mut room).unwrap();
    let unused = room.len();
    line[..line.len() - unused].to_vec()
}

/// A host's port, where `answer` replies to each write. A read of nothing times out at once.
pub fn port(answer: impl FnMut(&[u8]) -> io::Result<Vec<u8>>) -> impl Read + Write {
    Port { answer, unread: VecDeque::new() }
}

struct Port<F> {
    answer: F,
    unread: VecDeque<u8>,
}

impl<F: FnMut(&[u8]) -> io::Result<Vec<u8>>> Write for Port<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.unread.extend((self.answer)(bytes)?);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F> Read for Port<F> {
    fn read(&mut self, bytes: &mut [u8]) -> io::Result<usize> {
        if self.unread.is_empty() { Err(TimedOut.into()) } else { self.unread.read(bytes) }
    }
}
