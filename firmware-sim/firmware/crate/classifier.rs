//! What only a classifier's answers have.

impl crate::Prediction<'_> {
    /// The probability of each of the [`CLASSES`](crate::CLASSES), as `motenet predict` gives it.
    pub fn probabilities(&self) -> impl Iterator<Item = f32> {
        self.mote.probabilities_of(self.logits())
    }
}
