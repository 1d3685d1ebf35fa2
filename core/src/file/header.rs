//! The postcard part of a model file: all that stays the same when a model is retrained.

use serde::{Deserialize, Serialize};

use super::{Container, LoadError, Mote, Program, Section};
use crate::meaning::{Source, Task, Treatment};
use crate::plan::{Kernels, Plan, Step};

/// The start of the header. The plan's steps follow it, and then any [`Section`]s.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[doc(hidden)]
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
    pub task: Task,
    pub source: Source,
    /// How many of the output shape's sizes an array of outputs shows, counted from the last.
    pub output_rank: u8,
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
pub struct Stored<'a, const KERNELS: u64 = { Kernels::ALL.0 }> {
    header: Header<'a>,
    /// The steps, and then the sections.
    rest: &'a [u8],
    treatments: &'a [Treatment],
}

impl<const KERNELS: u64> Program for Stored<'_, KERNELS> {
    const KERNELS: Kernels = Kernels(KERNELS);

    fn plan(&self) -> &Plan {
        &self.header.plan
    }

    fn steps(&self) -> impl Iterator<Item = impl core::borrow::Borrow<Step>> {
        let mut rest = self.rest;
        (0..self.header.plan.steps).map_while(move |_| Step::decode(&mut rest))
    }

    fn treatments(&self) -> &[Treatment] {
        self.treatments
    }
}

impl<'a> Mote<'a> {
    /// Checks the model file at the start of `bytes`, of any shape. After this, running cannot fail.
    pub fn load(bytes: &'a [u8]) -> Result<Self, LoadError> {
        Self::load_limited(bytes)
    }
}

impl<'a, const KERNELS: u64> Mote<'a, Stored<'a, KERNELS>> {
    /// As [`Mote::load`], for firmware that links only some kernels.
    pub fn load_limited(bytes: &'a [u8]) -> Result<Self, LoadError> {
        let container = Container::check(bytes)?;
        let (header, mut rest) = postcard::take_from_bytes::<Header>(container.header())
            .map_err(|_| LoadError::Invalid)?;
        let mut program = Stored { header, rest, treatments: &[] };
        let plan = &header.plan;
        let missing = plan.kernels.without(Kernels(KERNELS));
        if missing != Kernels::NONE {
            return Err(LoadError::MissingKernels { missing });
        }
        let mut sound = plan.is_sound()
            && container.suits(plan)
            && header.source != Source::Recording { stride: 0 };
        for _ in 0..plan.steps {
            let step = Step::decode(&mut rest).ok_or(LoadError::Invalid)?;
            sound = sound && plan.admits(&step) && step.rescales_are_valid(container.parameters());
        }
        // An unknown section is named first, since it may be what makes the steps seem unsound.
        while !rest.is_empty() {
            if let Section { tag: Section::TREATMENTS, bytes } = Section::decode(&mut rest)? {
                sound = sound && program.treatments.is_empty();
                program.treatments = bytemuck::cast_slice(bytes);
                sound = sound && container.takes(program.treatments);
            }
        }
        if sound { Ok(Self { container, program }) } else { Err(LoadError::Invalid) }
    }

    #[doc(hidden)]
    #[cfg(not(slim))]
    pub fn header(&self) -> &Header<'a> {
        &self.program.header
    }

    #[doc(hidden)]
    #[cfg(not(slim))]
    pub fn fingerprint(&self) -> u64 {
        self.container.fingerprint()
    }

    #[doc(hidden)]
    #[cfg(not(slim))]
    pub fn sections(&self) -> impl Iterator<Item = Section<'a>> + use<'a, KERNELS> {
        let mut rest = self.program.rest;
        (0..self.plan().steps).for_each(|_| _ = Step::decode(&mut rest));
        core::iter::from_fn(move || Section::decode(&mut rest).ok())
    }
}
