//! The model file, `.mote`. It is checked once, and then runs in place from flash.
//!
//! | Part | Holds |
//! |---|---|
//! | [`Prefix`] | Magic, version, sizes and the plan's fingerprint |
//! | [`Header`] and each [`Step`], in postcard | All that retraining keeps: names, shapes, arena offsets |
//! | [`Scaling`]s | From raw values to the input, and from the output to raw units |
//! | [`parameters`] | Scales, biases and [`weights`] |
//! | [`CRC`] | Over all the bytes before it |

mod error;
mod frame;
mod header;
pub mod parameters;
mod source;
pub mod weights;

pub use error::LoadError;
pub(crate) use frame::Frame;
pub use frame::{CRC, MAGIC, Prefix, VERSION};
pub use header::{Header, Names, Stored};

use core::borrow::Borrow;

use crate::meaning::{Quantisation, Scaling};
use crate::model::Element;
use crate::plan::{Kernels, Plan, Step};
use parameters::{Edges, Head, Parameters};

#[cfg(target_endian = "big")]
compile_error!("model files run in place, and are little-endian");

/// Where a model's steps come from: its file ([`Stored`]), or a constant ([`Fixed`](crate::Fixed)).
pub trait Program: Copy {
    /// The kernels to link.
    const KERNELS: Kernels;
    /// Every step, if there are at most four and they should be compiled one by one; else none.
    const UNROLLED: &'static [Step] = &[];

    /// The plan.
    fn plan(&self) -> &Plan;

    /// Its steps, in order.
    fn steps(&self) -> impl Iterator<Item = impl Borrow<Step>>;
}

/// A model file that has been checked. [`session`](Self::session) runs it.
#[derive(Clone, Copy)]
pub struct Mote<'a, P = Stored<'a>> {
    pub(crate) frame: Frame<'a>,
    pub(crate) program: P,
}

impl<'a, P: Program> Mote<'a, P> {
    /// The file's bytes, without any that followed it.
    pub fn bytes(&self) -> &'a [u8] {
        self.frame.bytes()
    }

    /// The file's CRC, which tells one model from another.
    pub fn checksum(&self) -> u32 {
        self.bytes().last_chunk().map_or(0, |&crc| u32::from_le_bytes(crc))
    }

    /// The tensors that callers see, and the memory needed.
    pub fn plan(&self) -> &Plan {
        self.program.plan()
    }

    /// The steps, in order.
    pub fn steps(&self) -> impl Iterator<Item = Step> {
        self.program.steps().map(|step| *step.borrow())
    }

    /// The name of each class or quantity.
    pub fn labels(&self) -> Names<'a> {
        postcard::from_bytes(self.frame.header()).unwrap_or_default()
    }

    /// How raw values become the network's: one for all channels, or one for each. Empty if an
    /// import was not told.
    pub fn input_scaling(&self) -> &'a [Scaling] {
        self.frame.scalings().0
    }

    /// How each output relates to raw units. Empty if it needs no scaling.
    pub fn output_scaling(&self) -> &'a [Scaling] {
        self.frame.scalings().1
    }

    /// The quantisation of the input, the logits and the output.
    pub fn edges(&self) -> &'a Edges {
        &bytemuck::cast_slice(&self.frame.parameters()[..size_of::<Edges>() / 4])[0]
    }

    /// The quantisation of what one of this model's steps writes.
    pub fn quantisation(&self, step: &Step) -> Quantisation {
        let head = Parameters::of(step, self.frame.parameters()).next::<Head>();
        match step.output.element {
            Element::F32 => Quantisation::NONE,
            element => Quantisation {
                scale: head.scale,
                zero_point: i32::from(head.output_zero) + element.bias(),
            },
        }
    }

    /// Whether `other` is this model retrained: the same architecture, inputs and labels.
    pub fn is_twin_of<Q>(&self, other: &Mote<'_, Q>) -> bool {
        self.frame.header().iter().eq(other.frame.header())
    }
}

impl Frame<'_> {
    /// Whether the file has the parameters and scalings that `plan` needs.
    #[inline(always)]
    pub(crate) fn suits(self, plan: &Plan) -> bool {
        let (inputs, outputs) =
            (self.prefix().input_scalings as usize, self.prefix().output_scalings as usize);
        self.parameters().len() * 4 == plan.parameter_bytes
            && (inputs <= 1 || inputs == plan.input.shape.channels)
            && (outputs == 0 || outputs == plan.output.shape.values())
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
