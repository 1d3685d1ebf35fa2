//! A device on the bench: models for it, and a line to it that can be made as bad as a test likes.

use std::io::{Read, Write};
use std::time::Duration;

use fastrand::Rng;
use motenet::network::{Interface, ModelFile};
use motenet_core::device::{Device, Load};
use motenet_core::file::Stored;
use motenet_core::meaning::Task;
use motenet_core::model::{Format, Layer, Model, Shape};
use motenet_core::wire::ModelId;
use motenet_sim::link::{Link, LinkError, Update};
use motenet_sim::mock_flash::{Geometry, MockFlash};
use motenet_tests::port::{exchange, port};
use motenet_tests::random::Case;

pub const ARENA_WORDS: usize = 1024;
pub const NRF51: Geometry = Geometry { erase_bytes: 1024, write_bytes: 4, erased: 0xFF };

/// A model with random weights, an input for it, and the host's output.
pub struct Sample {
    pub file: ModelFile,
    pub input: Vec<u8>,
    pub output: Vec<u8>,
}

impl Sample {
    pub fn new(input: Shape, layers: &[Layer], seed: u64) -> Self {
        let model = Model::new(input, layers).weights(Format::F32);
        let case = Case::with_numbers(seed, model);
        let file = case.network.encode(&Interface::new(Task::Regress)).unwrap();
        let input = case.inputs[0].clone();
        let output = file.run(&input).outputs;
        Self { file, input, output }
    }

    /// A device with this model built in, and four pages of an nRF51's flash for its slots.
    pub fn device<'a>(&'a self, arena: &'a mut [u32]) -> Device<'a, Stored<'a>, MockFlash> {
        Device::new(*self.file.mote(), MockFlash::new(NRF51, 4), arena)
    }

    pub fn update(&self) -> Update<'_> {
        Update { mote: *self.file.mote(), signature: &[], input: &self.input, output: &self.output }
    }

    /// Whether the device both says that it holds this model, and gives its output.
    pub fn runs_on(&self, link: &mut Link<impl Read + Write>) -> bool {
        let mut output = vec![0; self.output.len()];
        link.status().model == ModelId::of(self.file.mote().bytes())
            && link.infer(&self.input, &mut output).is_ok()
            && output == self.output
    }
}

/// Connects to a device over a perfect line.
pub fn connect(device: &mut Device<impl Load, MockFlash>) -> Link<impl Read + Write> {
    Line::to(device).connect().unwrap()
}

/// A serial line whose far end is a device.
pub struct Line<'d, 'a, P> {
    pub device: &'d mut Device<'a, P, MockFlash>,
    /// One byte in this many is lost, repeated or garbled, in each direction.
    pub fault_every: u32,
    /// Bytes to the device after which the line is dead.
    pub lifetime: usize,
    /// One request in this many finds that the application has used the arena.
    pub overwritten_every: u32,
    pub random: Rng,
}

impl<'d, 'a, P: Load> Line<'d, 'a, P> {
    /// A perfect line.
    pub fn to(device: &'d mut Device<'a, P, MockFlash>) -> Self {
        let random = Rng::with_seed(1);
        Self { device, fault_every: 0, lifetime: usize::MAX, overwritten_every: 0, random }
    }

    pub fn connect(mut self) -> Result<Link<impl Read + Write>, LinkError> {
        Link::connect(port(move |bytes| Ok(self.answer(bytes))), Duration::from_millis(200))
    }

    fn one_in(&mut self, count: u32) -> bool {
        count > 0 && self.random.u32(..count) == 0
    }

    fn carry(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut carried = Vec::new();
        for &byte in bytes {
            match self.one_in(self.fault_every).then(|| self.random.u8(..3)) {
                None => carried.push(byte),
                Some(0) => {}
                Some(1) => carried.extend([byte, byte]),
                Some(_) => carried.push(byte ^ self.random.u8(1..)),
            }
        }
        // Whole frames are repeated too.
        carried.repeat(1 + usize::from(self.fault_every > 0 && self.one_in(8)))
    }

    fn answer(&mut self, bytes: &[u8]) -> Vec<u8> {
        if self.one_in(self.overwritten_every) {
            self.device.model().unwrap().1.fill(0);
        }
        let carried = self.carry(&bytes[..bytes.len().min(self.lifetime)]);
        self.lifetime = self.lifetime.saturating_sub(bytes.len());
        let sent = exchange(self.device, &carried);
        self.carry(&sent)
    }
}
