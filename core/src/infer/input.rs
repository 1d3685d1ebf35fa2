//! From raw values, as sensors give them, to the bytes of an input tensor.

use core::fmt;

use crate::file::{Mote, Program};
use crate::meaning::{Scaling, Treatment};
use crate::numbers::{Element, Quantisation};

/// A value in the units of the training data: `u8`, `i8`, `u16`, `i16` or `f32`.
pub trait Raw: Copy + Into<f32> {
    /// The values themselves, if they are `u8`.
    fn as_bytes(_values: &[Self]) -> Option<&[u8]> {
        None
    }
}

impl Raw for u8 {
    fn as_bytes(values: &[u8]) -> Option<&[u8]> {
        Some(values)
    }
}

impl Raw for i8 {}
impl Raw for u16 {}
impl Raw for i16 {}
impl Raw for f32 {}

/// Why raw values cannot become a model's input.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "each variant's text covers its fields")]
pub enum InputError {
    /// There are too many or too few values.
    Length { needed: usize, given: usize },
    /// The value at this index is NaN, and its channel may not be missing.
    NotANumber { index: usize },
    /// The model was imported without saying how its inputs are scaled.
    UnknownScaling,
}

impl fmt::Display for InputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Length { needed, given } => {
                write!(f, "the model takes {needed} values, not {given}")
            }
            Self::NotANumber { index } => write!(f, "value {} is not a number", index + 1),
            Self::UnknownScaling => f.write_str("the model does not say how its inputs are scaled"),
        }
    }
}

impl core::error::Error for InputError {}

impl<P: Program> Mote<'_, P> {
    /// Scales and quantises raw values into the bytes of whole positions of an input tensor: a
    /// sample, or one reading of a recording. Values out of range saturate.
    pub fn prepare<T: Raw>(&self, raw: &[T], input: &mut [u8]) -> Result<(), InputError> {
        let (element, quantisation) = (self.plan().input.element, self.io_quantisation().input);
        let (needed, given) = (input.len() / element.bytes(), raw.len());
        if needed != given {
            return Err(InputError::Length { needed, given });
        }
        if !self.treatments().is_empty() {
            let values = raw.iter().map(|&raw| raw.into()).zip(self.channels());
            let is_refused =
                |(raw, (_, how)): (f32, (_, Treatment))| raw.is_nan() && !how.has(Treatment::FILL);
            if let Some(index) = values.clone().position(is_refused) {
                return Err(InputError::NotANumber { index });
            }
            let scaled = values.map(|(raw, (scaling, how))| scaling.apply_as(how, raw));
            element.write(scaled, quantisation, input);
            return Ok(());
        }
        if let Some(bytes) = T::as_bytes(raw)
            && self.keeps_bytes()
        {
            let lowest = (element.bias() - 128) as u8;
            input.iter_mut().zip(bytes).for_each(|(input, byte)| *input = byte ^ lowest);
            return Ok(());
        }
        if let Some(index) = raw.iter().position(|&value| value.into().is_nan()) {
            return Err(InputError::NotANumber { index });
        }
        if self.input_scaling().is_empty() {
            return Err(InputError::UnknownScaling);
        }
        let values = raw.iter().zip(self.input_scaling().iter().cycle());
        element.write(values.map(|(&raw, scaling)| scaling.apply(raw.into())), quantisation, input);
        Ok(())
    }

    /// Whether raw bytes need no arithmetic.
    #[doc(hidden)]
    #[inline(always)]
    pub fn keeps_bytes(&self) -> bool {
        let (element, quantisation) = (self.plan().input.element, self.io_quantisation().input);
        matches!(self.input_scaling(), [scaling] if keeps_bytes(scaling, quantisation, element))
    }

    /// How many of these raw values, of whole positions, lie outside their channel's range.
    pub fn clipped<T: Raw>(&self, raw: &[T]) -> usize {
        let values = raw.iter().zip(self.channels());
        values.filter(|&(&raw, (scaling, how))| scaling.clips(how, raw.into())).count()
    }

    /// The lowest and highest raw value that a channel takes without clipping.
    pub fn input_range(&self, channel: usize) -> Option<(f32, f32)> {
        let mut channels = self.channels().take(self.plan().input.shape.channels);
        channels.nth(channel).map(|(scaling, how)| scaling.range(how))
    }

    /// The scaling and treatment of each raw value in turn, without end.
    fn channels(&self) -> impl Iterator<Item = (&Scaling, Treatment)> + Clone {
        let treatment = |index| self.treatments().get(index).copied().unwrap_or_default();
        let scalings = self.input_scaling().iter().enumerate().cycle();
        scalings.map(move |(index, scaling)| (scaling, treatment(index)))
    }
}

/// Whether scaling and quantising take the bytes 0 to 255 to the element's 256 values, in order.
///
/// Pixels usually are so. They then need no floating point, which takes a Cortex-M0 about 1,100
/// cycles for each.
fn keeps_bytes(scaling: &Scaling, quantisation: Quantisation, element: Element) -> bool {
    // The mapping is a line, so if both ends are far from a tie then so is all between them.
    let lands_on = |raw: f32, integer: i32| {
        let steps = integer.saturating_sub(quantisation.zero_point);
        let error = scaling.apply(raw) / quantisation.scale - steps as f32;
        (-256..256).contains(&steps) && error.abs() < 0.25
    };
    element != Element::F32
        && quantisation.scale.is_normal()
        && (scaling.low <= 0.0 && scaling.high >= 255.0)
        && lands_on(0.0, element.bias() - 128)
        && lands_on(255.0, element.bias() + 127)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_shortcut_is_taken_only_where_floats_give_the_same_bytes() {
        let (mut random, mut taken) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..5000 {
            let element = if random.bool() { Element::I8 } else { Element::U8 };
            let (offset, gain) = (random.f32() * 255.0, random.f32() + 1e-3);
            let scaling =
                Scaling { offset, gain, high: random.u8(254..).into(), ..Scaling::PIXELS };
            let scale = gain * (1.0 + (random.f32() - 0.5) / 100.0);
            let zero_point = offset as i32 + random.i32(0..2) + element.bias() - 128;
            let quantisation = Quantisation { scale, zero_point };
            if keeps_bytes(&scaling, quantisation, element) {
                let mut bytes = [0; 256];
                let scaled = (0..=255u8).map(|raw| scaling.apply(raw.into()));
                element.write(scaled, quantisation, &mut bytes);
                assert_eq!(
                    bytes,
                    core::array::from_fn(|raw| raw as u8 ^ (element.bias() - 128) as u8)
                );
                taken += 1;
            }
        }
        assert!(taken > 100, "{taken}");
        let pixels = Quantisation { scale: 1.0 / 255.0, zero_point: -128 };
        assert!(keeps_bytes(&Scaling::PIXELS, pixels, Element::I8));
    }
}
