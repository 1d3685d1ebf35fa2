//! How close a regression's predictions came.

use std::fmt;

use serde::Serialize;

use crate::table::significant;

/// A regression's results on some samples. With several quantities, each figure is their mean.
#[derive(Clone, Debug, Serialize)]
pub struct QuantityScores {
    pub samples: usize,
    /// The share of the variance explained: 1 is perfect, and always guessing the mean scores 0.
    pub r2: f64,
    /// In the quantity's own units.
    pub mean_absolute_error: f64,
}

impl QuantityScores {
    /// Compares `quantities` values for each sample.
    pub fn new(truth: &[f32], predicted: &[f32], quantities: usize) -> Self {
        let samples = truth.len() / quantities;
        let r2 = |quantity: usize| {
            let pairs = truth.iter().zip(predicted).skip(quantity).step_by(quantities);
            let pairs = pairs.map(|(&truth, &predicted)| (f64::from(truth), f64::from(predicted)));
            let mean = pairs.clone().map(|(truth, _)| truth).sum::<f64>() / samples as f64;
            let total: f64 = pairs.clone().map(|(truth, _)| (truth - mean).powi(2)).sum();
            let residual: f64 = pairs.map(|(truth, predicted)| (truth - predicted).powi(2)).sum();
            // A constant has no variance to explain.
            if total > 0.0 { 1.0 - residual / total } else { f64::from(residual == 0.0) }
        };
        let distance = |(truth, predicted): (&f32, &f32)| f64::from((truth - predicted).abs());
        let distances: f64 = truth.iter().zip(predicted).map(distance).sum();
        Self {
            samples,
            r2: (0..quantities).map(r2).sum::<f64>() / quantities as f64,
            mean_absolute_error: distances / truth.len().max(1) as f64,
        }
    }
}

impl fmt::Display for QuantityScores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let error = significant(self.mean_absolute_error);
        writeln!(f, "The mean absolute error is {error}. Always guessing the mean scores R² 0.")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn r2_is_the_mean_over_quantities_of_the_variance_explained() {
        // The first quantity's sums of squares are 8 (total) and 2 (residual); the second is exact.
        let truth = [1.0, 10.0, 3.0, 20.0, 5.0, 30.0];
        let scores = QuantityScores::new(&truth, &[2.0, 10.0, 3.0, 20.0, 4.0, 30.0], 2);
        assert_eq!((scores.samples, scores.r2), (3, (0.75 + 1.0) / 2.0));
        assert_eq!(scores.mean_absolute_error, 2.0 / 6.0);
    }
}
