//! The model file, `.mote`. It is checked once, and then runs in place from flash.
//!
//! | Part | Holds |
//! |---|---|
//! | Prefix | Magic, version, sizes and the plan's fingerprint |
//! | Header, in postcard | All that retraining keeps: names, [`Step`]s and tagged sections |
//! | [`Scaling`]s | From raw values to the input, and from the output to raw units |
//! | Parameters | Scales, biases and weights |
//! | CRC-32 | Over all the bytes before it |

mod container;
mod error;
mod header;
mod section;

use core::borrow::Borrow;

pub(crate) use container::Container;
pub use container::{CRC, MAGIC, Prefix};
pub use error::LoadError;
pub use header::{Header, Names, Stored};
pub use section::*;

use crate::meaning::{Scaling, Treatment};
pub use crate::numbers::IoQuantisation;
use crate::numbers::{Element, Head, Quantisation};
use crate::plan::{Kernels, Plan, Step};

/// The newest version of the format that this release reads.
pub const VERSION: u32 = 2;

#[cfg(target_endian = "big")]
compile_error!("model files run in place, and are little-endian");

/// Where a model's steps come from: its file ([`Stored`]), or a constant ([`Fixed`](crate::Fixed)).
pub trait Program: Copy {
    /// The kernels to link.
    const KERNELS: Kernels;
    /// Every step, if there are at most four and they should be compiled one by one; else none.
    #[doc(hidden)]
    const UNROLLED: &'static [Step] = &[];

    /// The plan.
    fn plan(&self) -> &Plan;

    /// Its steps, in order.
    fn steps(&self) -> impl Iterator<Item = impl Borrow<Step>>;

    /// One for each input scaling, or none.
    fn treatments(&self) -> &[Treatment];
}

/// A model file that has been checked. [`session`](Self::session) runs it.
#[derive(Clone, Copy)]
pub struct Mote<'a, P = Stored<'a>> {
    pub(crate) container: Container<'a>,
    pub(crate) program: P,
}

impl<'a, P: Program> Mote<'a, P> {
    /// The file's bytes, without any that followed it.
    pub fn bytes(&self) -> &'a [u8] {
        self.container.bytes()
    }

    /// The file's CRC, which tells one model from another.
    pub fn checksum(&self) -> u32 {
        self.bytes().last_chunk().map_or(0, |&crc| u32::from_le_bytes(crc))
    }

    /// The version of the format that the file is in.
    pub fn version(&self) -> u32 {
        self.container.prefix().version
    }

    /// The tensors that callers see, and the memory needed.
    pub fn plan(&self) -> &Plan {
        self.program.plan()
    }

    /// The steps, in order.
    #[cfg(not(slim))]
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.program.steps().map(|step| *step.borrow())
    }

    /// The multiply-accumulates of all the steps.
    #[cfg(not(slim))]
    pub fn macs(&self) -> u64 {
        self.steps().map(|step| step.macs()).sum()
    }

    /// The name of each class or quantity.
    pub fn labels(&self) -> Names<'a> {
        postcard::from_bytes(self.container.header()).unwrap_or_default()
    }

    /// How raw values become the network's: one for all channels, or one for each. Empty if an
    /// import was not told.
    pub fn input_scaling(&self) -> &'a [Scaling] {
        self.container.scalings().0
    }

    /// What is done to raw values besides: one for each input scaling, or none.
    #[inline(always)]
    pub fn treatments(&self) -> &[Treatment] {
        self.program.treatments()
    }

    /// How each output relates to raw units. Empty if it needs no scaling.
    pub fn output_scaling(&self) -> &'a [Scaling] {
        self.container.scalings().1
    }

    /// The quantisation of the input, the logits and the output.
    pub fn io_quantisation(&self) -> &'a IoQuantisation {
        &bytemuck::cast_slice(&self.container.parameters()[..size_of::<IoQuantisation>() / 4])[0]
    }

    #[doc(hidden)]
    #[cfg(not(slim))]
    pub fn head(&self, step: &Step) -> &'a Head {
        step.reader(self.container.parameters()).one()
    }

    /// The quantisation of what one of this model's steps writes.
    #[cfg(not(slim))]
    pub fn quantisation(&self, step: &Step) -> Quantisation {
        let head = self.head(step);
        match step.output.element {
            Element::F32 => Quantisation::NONE,
            element @ (Element::I8 | Element::U8) => Quantisation {
                scale: head.scale,
                zero_point: i32::from(head.output_zero) + element.bias(),
            },
        }
    }
}

impl Container<'_> {
    /// Whether the file has the parameters and scalings that `plan` needs.
    #[inline(always)]
    pub(crate) fn suits(self, plan: &Plan) -> bool {
        let inputs = self.prefix().input_scalings as usize;
        let outputs = self.prefix().output_scalings as usize;
        self.parameters().len() * 4 == plan.parameter_bytes
            && (inputs <= 1 || inputs == plan.input.shape.channels)
            && (outputs == 0 || outputs == plan.output.shape.values())
    }

    /// Whether these are treatments that this release knows, and one for each input scaling.
    fn takes(self, treatments: &[Treatment]) -> bool {
        let known = Treatment::LOGARITHM.0 | Treatment::FILL.0;
        treatments.len() == self.prefix().input_scalings as usize
            && treatments.iter().all(|treatment| treatment.0 & !known == 0)
    }
}

/// Bytes at an address that a model file can run from. [`include_mote!`](crate::include_mote) makes one.
#[repr(C, align(4))]
pub struct Aligned<B: ?Sized>(pub B);

/// Embeds a model file at an aligned address, as a `&'static [u8]`.
#[macro_export]
macro_rules! include_mote {
    ($path:expr) => {{
        const FILE: &$crate::file::Aligned<[u8]> = &$crate::file::Aligned(*include_bytes!($path));
        &FILE.0
    }};
}
