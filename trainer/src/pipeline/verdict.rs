//! What a test score is worth: how its samples were chosen, how sure it is, and what to beware of.

use std::fmt;

use super::Fitted;
use crate::data::Loaded;
use crate::data::names::{counted, shown};
use crate::evaluate::{Interval, Scores};
use crate::table::significant;

/// Quantising has cost a regression much of its precision if its error grows by this factor, or
/// its R² falls by this much.
const COARSER: f64 = 1.5;
const MOST_R2: f64 = 0.02;

pub struct Verdict {
    pub split: String,
    pub interval: Interval,
    pub warnings: Vec<String>,
    /// The interval in words.
    certainty: String,
}

impl Verdict {
    pub fn new(fitted: &Fitted, data: &Loaded) -> Self {
        let [_, origins] = &data.origins;
        let scores = &fitted.test.scores;
        let interval = Interval::new(&fitted.test, &data.dataset.test, &origins.all);
        let mut warnings = Vec::from_iter(interval.doubt(scores));
        if fitted.trained.is_tainted {
            warnings.push(
                "the test score is tainted: this run resumed from weights that 0.1.0 \
                 trained on another split, \
                 which may hold today's test samples; train afresh for a true score"
                    .into(),
            );
        }
        if let (Scores::Quantities(integer), Scores::Quantities(float)) =
            (scores, &fitted.float_test.scores)
        {
            for (integer, float) in integer.each.iter().zip(&float.each) {
                if integer.mean_absolute_error > COARSER * float.mean_absolute_error
                    || float.r2 > 0.0 && float.r2 - integer.r2 > MOST_R2
                {
                    let name = shown(&integer.label);
                    let [integer, float] =
                        [integer, float].map(|one| significant(one.mean_absolute_error));
                    warnings.push(format!(
                        "int8 has only 256 steps, which takes the mean error of \
                         `{name}` from {float} to {integer}; \
                         `weights = \"f32\"` in [export] keeps the precision"
                    ));
                }
            }
        }
        let certainty = certainty(interval, scores, data.schema.window.is_some());
        Self { split: data.split.clone(), interval, warnings, certainty }
    }
}

/// An interval as a sentence.
pub fn certainty(interval: Interval, scores: &Scores, is_recording: bool) -> String {
    let [low, high] = [interval.low, interval.high].map(|score| scores.show(score));
    let runs = counted(interval.runs, if is_recording { "recording" } else { "sample" });
    format!("Counting {runs}, the 95% interval of the {} is {low} to {high}.", scores.measure())
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "For the test, {}. {}", self.split, self.certainty)
    }
}
