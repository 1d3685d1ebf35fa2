//! From the bytes of a model's last tensors to a class, probabilities or quantities.

use crate::file::{Mote, Program};
use crate::numbers::{Arithmetic, Element, Quantisation, Single};
use crate::plan::Tensor;

impl<P: Program> Mote<'_, P> {
    /// The index of the highest score in the bytes of a logits tensor, and the first of equals.
    /// A lone score is a sigmoid's probability, which picks class 1 from a half upwards.
    pub fn class_of(&self, logits: &[u8]) -> usize {
        fn best<T: PartialOrd + Copy>(scores: impl Iterator<Item = T>) -> usize {
            let best =
                scores.enumerate().reduce(|best, next| if next.1 > best.1 { next } else { best });
            best.map_or(0, |(index, _)| index)
        }
        let Tensor { element, shape, .. } = self.plan().logits;
        let mut floats = Element::F32.read(logits, Quantisation::NONE);
        match (element, shape.values()) {
            (Element::I8, 1) => logits.iter().any(|&byte| byte as i8 >= 0).into(),
            (Element::U8, 1) => logits.iter().any(|&byte| byte >= 128).into(),
            (Element::F32, 1) => floats.any(|probability| probability >= 0.5).into(),
            (Element::I8, _) => best(logits.iter().map(|&byte| byte as i8)),
            (Element::U8, _) => best(logits.iter()),
            (Element::F32, _) => best(floats),
        }
    }

    /// Each class's probability, from the bytes of a logits tensor: an integer softmax is coarse.
    pub fn probabilities_of(&self, logits: &[u8]) -> impl Iterator<Item = f32> {
        probabilities(self.plan().logits.element.read(logits, self.io_quantisation().logits))
    }

    /// The real values in the bytes of an output tensor; quantities are in their raw units.
    pub fn values_of(&self, output: &[u8]) -> impl Iterator<Item = f32> {
        let scaling = self.output_scaling();
        let values =
            self.plan().output.element.read(output, self.io_quantisation().output).enumerate();
        values.map(|(index, value)| scaling.get(index).map_or(value, |scaling| scaling.undo(value)))
    }
}

/// The softmax of real logits. A lone value is already the probability of the second of two classes.
pub fn probabilities(logits: impl Iterator<Item = f32> + Clone) -> impl Iterator<Item = f32> {
    let is_lone = logits.clone().count() == 1;
    let first = logits.clone().next().filter(|_| is_lone).map(|second| 1.0 - second);
    let highest = logits.clone().fold(f32::MIN, |highest, logit| Single.max(logit, highest));
    let weights =
        logits.map(move |logit| if is_lone { logit } else { Single.exp(logit - highest) });
    let sum = if is_lone { 1.0 } else { weights.clone().sum() };
    first.into_iter().chain(weights.map(move |weight| weight / sum))
}
