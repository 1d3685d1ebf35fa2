//! The postcard part of a model file: all that stays the same when a model is retrained.

use serde::{Deserialize, Serialize};

use super::parameters::Parameters;
use super::{Frame, LoadError, Mote, Program};
use crate::meaning::{Source, Task};
use crate::plan::{Kernels, Plan, Step};

/// The start of the header. The plan's steps follow it, one after another.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Header<'a> {
    /// The name of each class or quantity. It comes first so that firmware can read it alone.
    #[serde(borrow)]
    pub labels: Names<'a>,
    /// The name of each input channel.
    #[serde(borrow)]
    pub columns: Names<'a>,
    /// The name of the table column that held the classes. Empty if there was none.
    #[serde(borrow)]
    pub label_column: Names<'a>,
    /// What the outputs are.
    pub task: Task,
    /// Where the inputs come from.
    pub source: Source,
    /// How many of the output shape's sizes an array of outputs shows, counted from the last.
    pub output_rank: u8,
    /// The plan.
    pub plan: Plan,
}

/// UTF-8 names, each ended by a zero byte so that C can use them in place.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Names<'a>(pub &'a [u8]);

impl<'a> Names<'a> {
    /// Each name's bytes, with the zero that ends it.
    pub fn terminated(self) -> impl Iterator<Item = &'a [u8]> {
        self.0.split_inclusive(|&byte| byte == 0).filter(|name| name.last() == Some(&0))
    }

    /// Each name. One that is not UTF-8 is empty.
    pub fn iter(self) -> impl Iterator<Item = &'a str> {
        self.terminated().map(|name| core::str::from_utf8(&name[..name.len() - 1]).unwrap_or(""))
    }

    /// The name at `index`.
    pub fn get(self, index: usize) -> Option<&'a str> {
        self.iter().nth(index)
    }
}

/// The steps that a model file stores, decoded one at a time so that the stack stays small.
///
/// `KERNELS` is the bits of the [`Kernels`] to link. Models that need others are refused.
#[derive(Clone, Copy)]
pub struct Stored<'a, const KERNELS: u32 = { Kernels::ALL.0 }> {
    header: Header<'a>,
    steps: &'a [u8],
}

impl<const KERNELS: u32> Program for Stored<'_, KERNELS> {
    const KERNELS: Kernels = Kernels(KERNELS);

    fn plan(&self) -> &Plan {
        &self.header.plan
    }

    fn steps(&self) -> impl Iterator<Item = impl core::borrow::Borrow<Step>> {
        self.decode()
    }
}

impl<const KERNELS: u32> Stored<'_, KERNELS> {
    fn decode(&self) -> impl Iterator<Item = Step> {
        let mut bytes = postcard::Deserializer::from_bytes(self.steps);
        (0..self.header.plan.steps).map_while(move |_| Step::deserialize(&mut bytes).ok())
    }
}

impl<'a> Mote<'a> {
    /// Checks the model file at the start of `bytes`, of any shape. After this, running cannot fail.
    pub fn load(bytes: &'a [u8]) -> Result<Self, LoadError> {
        Self::load_limited(bytes)
    }
}

impl<'a, const KERNELS: u32> Mote<'a, Stored<'a, KERNELS>> {
    /// As [`Mote::load`], for firmware that links only some kernels.
    pub fn load_limited(bytes: &'a [u8]) -> Result<Self, LoadError> {
        let frame = Frame::check(bytes)?;
        let (header, steps) =
            postcard::take_from_bytes::<Header>(frame.header()).map_err(|_| LoadError::Invalid)?;
        let (program, plan) = (Stored { header, steps }, &header.plan);
        let missing = plan.kernels.without(Kernels(KERNELS));
        if missing != Kernels::NONE {
            return Err(LoadError::MissingKernels { missing });
        }
        let runs = |step: &Step| {
            plan.admits(step) && Parameters::of(step, frame.parameters()).in_range(step)
        };
        let sound = plan.is_sound()
            && frame.suits(plan)
            && header.source != Source::Recording { stride: 0 }
            && program.decode().take_while(runs).count() == plan.steps;
        if sound { Ok(Self { frame, program }) } else { Err(LoadError::Invalid) }
    }

    /// The names, task and source, and the plan.
    pub fn header(&self) -> &Header<'a> {
        &self.program.header
    }
}
