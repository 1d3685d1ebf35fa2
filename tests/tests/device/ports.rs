//! A device behind a port that has the traits of `embedded-io` 0.6.

use std::time::Duration;

use embedded_io_06::{ErrorType, Read, SliceWriteError, Write};
use motenet_core::device::{Device, Load};
use motenet_core::model::{Shape, dense};
use motenet_core::slots::Flash;
use motenet_core::wire::FRAME_BYTES;
use motenet_sim::link::Link;
use motenet_tests::port::port;

use crate::bench::{ARENA_WORDS, Sample};

/// The manual's loop.
fn serve<T: Read + Write>(
    device: &mut Device<impl Load, impl Flash>,
    uart: &mut T,
) -> Result<(), T::Error> {
    let mut byte = [0];
    while uart.read(&mut byte)? == 1 {
        if let Some(reply) = device.answer(byte[0]) {
            uart.write_all(reply)?;
            uart.flush()?;
        }
    }
    Ok(())
}

struct Uart<'a> {
    unread: &'a [u8],
    room: &'a mut [u8],
}

impl ErrorType for Uart<'_> {
    type Error = SliceWriteError;
}

impl Read for Uart<'_> {
    fn read(&mut self, bytes: &mut [u8]) -> Result<usize, SliceWriteError> {
        self.unread.read(bytes).map_err(|never| match never {})
    }
}

impl Write for Uart<'_> {
    fn write(&mut self, bytes: &[u8]) -> Result<usize, SliceWriteError> {
        self.room.write(bytes)
    }

    fn flush(&mut self) -> Result<(), SliceWriteError> {
        Ok(())
    }
}

#[test]
fn a_model_is_installed_through_an_embedded_io_0_6_port() {
    let [old, new] = [1, 2].map(|seed| Sample::new(Shape::vector(7), &[dense(20)], seed));
    let mut arena = [0; ARENA_WORDS];
    let mut device = old.device(&mut arena);
    let host = port(|unread| {
        let mut sent = [0; FRAME_BYTES];
        let mut uart = Uart { unread, room: &mut sent };
        serve(&mut device, &mut uart).unwrap();
        let length = FRAME_BYTES - uart.room.len();
        Ok(sent[..length].to_vec())
    });
    let mut link = Link::connect(host, Duration::from_millis(200)).unwrap();
    link.install(&new.update(), |_| ()).unwrap();
    assert!(new.runs_on(&mut link));
}
