//! The records that steps' parameters are made of.
//!
//! A step's parameters are a head ([`Head`], or [`FloatHead`] for f32 steps), a table of its
//! operator's own, and its weights, padded to a whole word.

use bytemuck::{Pod, Zeroable};

use super::{Quantisation, Rescale};

/// The quantisation of the tensors that callers see. The parameters start with it.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct IoQuantisation {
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
    pub output_zero: i8,
    pub input_zero: i8,
    /// The zero point of the second tensor read.
    pub other_zero: i8,
    /// 1 if every channel's rescale [is fast](Rescale::is_fast); else 0.
    pub fast_rescale: u8,
    /// The bounds of a fused activation.
    pub low: i8,
    pub high: i8,
    pub padding: [u8; 2],
}

/// What every f32 step stores.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct FloatHead {
    /// A leaky ReLU's slope, or a softmax's beta.
    pub factor: f32,
    /// The bounds of a fused activation.
    pub low: f32,
    pub high: f32,
}

/// Takes one filter's sum to its output.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct Channel {
    /// Added to the sum. Dense layers and convolutions sum `weight * (input + 128)`, so theirs has
    /// `(input zero point + 128) * sum of weights` taken off.
    pub bias: i32,
    pub rescale: Rescale,
}

/// A shorter [`Channel`] for int4 and ternary layers, whose tables would otherwise rival their weights.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub struct PackedChannel {
    pub bias: i32,
    /// The upper half of the [`Rescale`]'s multiplier. The lower is 0.
    pub multiplier: u16,
    /// Its shift, of which the low six bits count.
    pub shift: i16,
}

impl PackedChannel {
    #[inline(always)]
    pub fn rescale(&self) -> Rescale {
        let multiplier = u32::from(self.multiplier) << 16;
        Rescale { multiplier, shift: (self.shift << 10 >> 10).into() }
    }
}

#[cfg(not(slim))]
impl From<Channel> for PackedChannel {
    /// Cuts the multiplier short, which changes the factor by under one part in 32,768.
    fn from(Channel { bias, rescale }: Channel) -> Self {
        Self { bias, multiplier: (rescale.multiplier >> 16) as u16, shift: rescale.shift as i16 }
    }
}

const _: () = assert!(size_of::<Head>() == size_of::<FloatHead>());
