//! What the file stores for each step: everything that retraining changes.
//!
//! A step's parameters are a head ([`Head`], or [`FloatHead`] for f32 steps), its table, and its
//! weights, padded to a whole word.
//!
//! | Step | Table for integers | Table for f32 |
//! |---|---|---|
//! | Dense, convolution, depthwise | A [`Channel`] for each filter, or a [`PackedChannel`] | A bias for each filter |
//! | Mean, multiply | One [`Rescale`] | |
//! | Add | An [`Addition`] | |
//! | Lookup | The result for each of the 256 bytes | |
//! | Softmax | `exp(-d)` in Q0.31, for each distance `d` from the largest input | |

use bytemuck::{Pod, Zeroable};

use crate::infer::Rescale;
use crate::meaning::Quantisation;
use crate::model::Format;
use crate::plan::{Step, Work, word_aligned};

/// The quantisation of the tensors that callers see. The parameters start with it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Edges {
    /// The input's.
    pub input: Quantisation,
    /// That of the final softmax's input, or the output's if there is none.
    pub logits: Quantisation,
    /// The output's.
    pub output: Quantisation,
}

/// What every integer step stores. The zero point of a uint8 tensor is stored less 128.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Head {
    /// The output's scale; for a dequantisation, the input's.
    pub scale: f32,
    /// The output's zero point.
    pub output_zero: i8,
    /// The input's zero point.
    pub input_zero: i8,
    /// The zero point of the second tensor read.
    pub other_zero: i8,
    /// 1 if every channel's rescale [is usual](Rescale::is_usual), which is faster; else 0.
    pub usual: u8,
    /// The lowest output of a fused activation.
    pub low: i8,
    /// Its highest.
    pub high: i8,
    /// Zeros.
    pub padding: [u8; 2],
}

/// What every f32 step stores.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FloatHead {
    /// A leaky ReLU's slope, or a softmax's beta.
    pub factor: f32,
    /// The lowest output of a fused activation.
    pub low: f32,
    /// Its highest.
    pub high: f32,
}

/// Takes one filter's sum to its output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Channel {
    /// Added to the sum. Dense layers and convolutions sum `weight * (input + 128)`, so theirs has
    /// `(input zero point + 128) * sum of weights` taken off.
    pub bias: i32,
    /// Applied after it.
    pub rescale: Rescale,
}

/// A shorter [`Channel`], for int4 and ternary weights, beside which its size counts.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PackedChannel {
    /// As in a [`Channel`].
    pub bias: i32,
    /// The upper half of the [`Rescale`]'s multiplier. The lower is 0.
    pub multiplier: u16,
    /// Its shift, of which the low six bits count.
    pub shift: i16,
}

impl PackedChannel {
    /// What is applied after the bias.
    #[inline(always)]
    pub fn rescale(&self) -> Rescale {
        Rescale {
            multiplier: u32::from(self.multiplier) << 16,
            shift: (self.shift << 10 >> 10).into(),
        }
    }
}

impl From<Channel> for PackedChannel {
    /// Cuts the multiplier short, which changes the factor by under one part in 32,768.
    fn from(Channel { bias, rescale }: Channel) -> Self {
        Self { bias, multiplier: (rescale.multiplier >> 16) as u16, shift: rescale.shift as i16 }
    }
}

/// Brings an addition's operands to one scale: 2^-19 of the coarser one's.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Addition {
    /// The finer operand is multiplied by `high + low / 2^11`, and rounded half up.
    pub high: i32,
    /// Below 2^11.
    pub low: i32,
    /// It is then divided by 2 to this power, at least 1, with ties away from zero.
    pub shift: u32,
    /// 1 if the step's input has the larger scale, and 0 if the other tensor has.
    pub input_is_coarser: u32,
    /// Takes the sum to the output.
    pub sum: Rescale,
}

const HEAD_BYTES: usize = size_of::<Head>();
const _: () = assert!(HEAD_BYTES == size_of::<FloatHead>());

const fn table_bytes(step: &Step) -> usize {
    if let Some(format) = step.format() {
        return step.output.shape.channels.saturating_mul(match format {
            Format::F32 => size_of::<f32>(),
            Format::Int8 => size_of::<Channel>(),
            Format::Int4 | Format::Ternary => size_of::<PackedChannel>(),
        });
    }
    match (&step.work, step.is_float()) {
        (Work::Mean | Work::Multiply { .. }, false) => size_of::<Rescale>(),
        (Work::Add { .. }, false) => size_of::<Addition>(),
        (Work::Lookup, _) => 256,
        (Work::Softmax, false) => 256 * size_of::<i32>(),
        _ => 0,
    }
}

/// The size of a step's parameters.
pub const fn bytes(step: &Step) -> usize {
    word_aligned(HEAD_BYTES.saturating_add(table_bytes(step)).saturating_add(step.weight_bytes()))
}

/// A view of the parameters from one step's onwards.
#[derive(Clone, Copy)]
pub(crate) struct Parameters<'a>(&'a [u32]);

impl<'a> Parameters<'a> {
    /// `all` holds the parameters of a plan that admits `step`.
    #[inline]
    pub fn of(step: &Step, all: &'a [u32]) -> Self {
        Self(&all[step.parameters / 4..])
    }

    /// Takes the next `count` values. Their size is a multiple of 4.
    #[inline(always)]
    pub fn take<T: Pod>(&mut self, count: usize) -> &'a [T] {
        let (taken, rest) = self.0.split_at(count * (size_of::<T>() / 4));
        self.0 = rest;
        bytemuck::cast_slice(taken)
    }

    /// Takes the next value.
    #[inline(always)]
    pub fn next<T: Pod>(&mut self) -> &'a T {
        &self.take(1)[0]
    }

    /// What is left, which starts with the weights once the table is taken.
    #[inline(always)]
    pub fn rest(self) -> &'a [u32] {
        self.0
    }

    /// Whether the values are ones that every core treats alike.
    #[inline(always)]
    pub fn in_range(mut self, step: &Step) -> bool {
        step.format() != Some(Format::Int8) || self.next::<Head>().usual == 0 || {
            let channels = self.take::<Channel>(step.output.shape.channels);
            channels.iter().all(|channel| channel.rescale.is_usual())
        }
    }
}
