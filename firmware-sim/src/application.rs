//! The loop that the manual shows around a model: raw values in, a run, and the answer out.
//! "Fits" and the time of an answer are about this loop, and the simulator's firmware runs it.

use motenet_core::file::{Mote, Section};
use motenet_core::meaning::{Scaling, Source, Task};

/// The type of the raw values that suits a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Raw {
    U8,
    U16,
    I16,
    F32,
}

impl Raw {
    /// Pixels as their files held them, 16-bit integers if those cover each channel's range in at
    /// least as many steps as int8 has, and otherwise floats. `None` if the scaling is unknown.
    pub fn of(mote: &Mote) -> Option<Self> {
        let scalings = mote.input_scaling();
        let is_picture = mote.header().source.is_picture();
        let is_resolved = |&Scaling { low, high, .. }: &Scaling| {
            low >= i16::MIN.into() && high <= i16::MAX.into() && high - low >= 255.0
        };
        Some(match scalings {
            [] => return None,
            _ if !mote.treatments().is_empty() => Self::F32,
            _ if is_picture && mote.sections().any(|one| one.tag == Section::DEEP_PIXELS) => {
                Self::U16
            }
            _ if is_picture && scalings.iter().all(|scaling| scaling.high > 1.0) => Self::U8,
            _ if scalings.iter().all(is_resolved) => Self::I16,
            _ => Self::F32,
        })
    }

    /// As Rust writes it.
    pub fn name(self) -> &'static str {
        match self {
            Self::U8 => "u8",
            Self::U16 => "u16",
            Self::I16 => "i16",
            Self::F32 => "f32",
        }
    }
}

/// What a model's loop calls, besides `run`.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    /// What it gives `fill` or `push`. Without any, it writes the input tensor itself.
    pub raw: Option<Raw>,
    /// For a recording, the readings that it pushes for each answer.
    pub stride: Option<usize>,
    /// Whether it reads `class` and `label`, and not `values`.
    pub classifies: bool,
    /// Whether the raw values get logarithms, or have their gaps filled.
    pub is_treated: bool,
    /// The RAM in which `push` keeps its window.
    pub window_bytes: usize,
}

impl Loop {
    pub fn of(mote: &Mote) -> Self {
        let (raw, header) = (Raw::of(mote), mote.header());
        let stride = match header.source {
            Source::Recording { stride } if raw.is_some() => Some(stride as usize),
            _ => None,
        };
        // A stream also has three counters.
        let window_bytes = stride.map_or(0, |_| 12 + mote.plan().input.bytes().next_multiple_of(4));
        let (classifies, is_treated) =
            (header.task == Task::Classify, !mote.treatments().is_empty());
        Self { raw, stride, classifies, is_treated, window_bytes }
    }

    /// The pieces of code that it links, as bits above those of any kernel.
    pub fn parts(&self) -> u64 {
        let intake = self.raw.map(|raw| if self.is_treated { 4 } else { raw as u32 });
        let intake =
            intake.map_or(0, |index| 1 << index << if self.stride.is_some() { 5 } else { 0 });
        (intake << 1 | u64::from(!self.classifies)) << 48
    }

    /// The firmware's `loop.rs`, and its `cfg`s.
    pub(crate) fn settings(&self, mote: &Mote) -> (String, impl Iterator<Item = &'static str>) {
        let mut source =
            String::from_iter(self.raw.map(|raw| format!("type Raw = {};\n", raw.name())));
        let bytes = mote.plan().input.bytes();
        let stream =
            |stride| format!("type Stream = motenet_core::infer::Stream<{bytes}, {stride}>;\n");
        source.extend(self.stride.map(stream));
        let cfgs = [
            ("fills", self.raw.is_some() && self.stride.is_none()),
            ("pushes", self.stride.is_some()),
            ("classifier", self.classifies),
        ];
        (source, cfgs.into_iter().filter_map(|(name, is_set)| is_set.then_some(name)))
    }

    /// One input's raw values, as the chip stores them: scattered, in range, and seldom zero.
    pub(crate) fn raw_values(&self, mote: &Mote) -> Vec<u8> {
        let Some(raw) = self.raw else { return Vec::new() };
        let mut random = fastrand::Rng::with_seed(1);
        let mut bytes = Vec::new();
        for scaling in mote.input_scaling().iter().cycle().take(mote.plan().input.shape.values()) {
            let value = scaling.undo(0.05 + 0.9 * random.f32()).max(scaling.low).min(scaling.high);
            match raw {
                Raw::U8 => bytes.push(value as u8),
                Raw::U16 => bytes.extend((value as u16).to_le_bytes()),
                Raw::I16 => bytes.extend((value as i16).to_le_bytes()),
                Raw::F32 => bytes.extend(value.to_le_bytes()),
            }
        }
        bytes
    }
}
