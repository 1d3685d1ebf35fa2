//! How close a regression's predictions came.

use std::fmt;

use serde::Serialize;

use crate::table::{Table, significant};

/// With more quantities than this, text gives only their mean.
const MOST_LISTED: usize = 20;

/// A regression's results on some samples. With several quantities, each figure is their mean.
#[derive(Clone, Debug, Serialize)]
pub struct QuantityScores {
    pub samples: usize,
    /// The share of the variance explained: 1 is perfect, and always guessing the mean scores 0.
    pub r2: f64,
    /// In the quantity's own units.
    pub mean_absolute_error: f64,
    #[serde(rename = "quantities")]
    pub each: Vec<Quantity>,
}

#[derive(Clone, Debug, Serialize)]
pub struct Quantity {
    pub label: String,
    pub r2: f64,
    pub mean_absolute_error: f64,
}

impl QuantityScores {
    /// Compares one value of each sample for each label.
    pub fn new(truth: &[f32], predicted: &[f32], labels: Vec<String>) -> Self {
        let quantities = labels.len();
        let samples = truth.len() / quantities;
        let quantity = |(at, label)| {
            let pairs = truth.iter().zip(predicted).skip(at).step_by(quantities);
            let pairs = pairs.map(|(&truth, &predicted)| (f64::from(truth), f64::from(predicted)));
            let mean = pairs.clone().map(|(truth, _)| truth).sum::<f64>() / samples as f64;
            let total: f64 = pairs.clone().map(|(truth, _)| (truth - mean).powi(2)).sum();
            let errors = pairs.map(|(truth, predicted)| (truth - predicted).abs());
            let residual: f64 = errors.clone().map(|error| error * error).sum();
            // A constant has no variance to explain.
            let r2 = if total > 0.0 { 1.0 - residual / total } else { f64::from(residual == 0.0) };
            Quantity { label, r2, mean_absolute_error: errors.sum::<f64>() / samples.max(1) as f64 }
        };
        let each = Vec::from_iter(labels.into_iter().enumerate().map(quantity));
        let mean =
            |figure: fn(&Quantity) -> f64| each.iter().map(figure).sum::<f64>() / quantities as f64;
        Self {
            samples,
            r2: mean(|one| one.r2),
            mean_absolute_error: mean(|one| one.mean_absolute_error),
            each,
        }
    }
}

impl fmt::Display for QuantityScores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if (2..=MOST_LISTED).contains(&self.each.len()) {
            let mut table = Table::new(["quantity", "R²", "mean error"]);
            for Quantity { label, r2, mean_absolute_error } in &self.each {
                table.row([label.clone(), format!("{r2:.4}"), significant(*mean_absolute_error)]);
            }
            write!(f, "{table}")?;
        }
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
        let scores =
            QuantityScores::new(&truth, &[2.0, 10.0, 3.0, 20.0, 4.0, 30.0], vec![String::new(); 2]);
        assert_eq!((scores.samples, scores.r2), (3, (0.75 + 1.0) / 2.0));
        assert_eq!(scores.mean_absolute_error, 2.0 / 6.0);
    }
}
