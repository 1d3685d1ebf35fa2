//! The types that sensors give, and a shortcut for pixels.

use crate::meaning::{Quantisation, Scaling};
use crate::model::Element;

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

/// Whether scaling and quantising take the bytes 0 to 255 to the element's 256 values, in order.
///
/// Pixels usually are so. They then need no floating point, which takes a Cortex-M0 about 1,100
/// cycles for each.
pub(super) fn keeps_bytes(scaling: &Scaling, quantisation: Quantisation, element: Element) -> bool {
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
                element.write(
                    (0..=255u8).map(|raw| scaling.apply(raw.into())),
                    quantisation,
                    &mut bytes,
                );
                assert!(
                    bytes.into_iter().eq((0..256).map(|raw| (raw + element.bias() - 128) as u8))
                );
                taken += 1;
            }
        }
        assert!(taken > 100, "{taken}");
        let pixels = Quantisation { scale: 1.0 / 255.0, zero_point: -128 };
        assert!(keeps_bytes(&Scaling::PIXELS, pixels, Element::I8));
    }
}
