//! What `train` and `run` say about the model that they made.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Job;
use crate::evaluate::Scores;
use crate::pipeline::Fitted;
use crate::pipeline::verdict::Verdict;
use crate::table::{Table, grouped, significant};

#[derive(Serialize)]
pub struct Summary {
    recipe: String,
    seed: u64,
    steps: usize,
    train_seconds: f64,
    weights: &'static str,
    model_bytes: usize,
    float_model_bytes: usize,
    /// The float file's score, and all the scores of the model.
    #[serde(flatten)]
    test_keys: Map<String, Value>,
    test_interval: [f64; 2],
    /// How the test split was chosen.
    split: String,
    #[serde(skip)]
    verdict: String,
    #[serde(flatten)]
    line: Option<Line>,
    /// What was written.
    pub files: Vec<String>,
    #[serde(skip)]
    scores: [Scores; 2],
}

#[derive(Serialize)]
struct Line {
    w: f32,
    b: f32,
}

impl Summary {
    pub fn new(job: &Job, fitted: &Fitted, verdict: &Verdict) -> Self {
        let scores = [&fitted.float_test, &fitted.test].map(|test| test.scores.clone());
        let mut test_keys = Map::new();
        for (prefix, scores) in ["float_test", "test"].into_iter().zip(&scores) {
            for (key, value) in json!(scores).as_object().into_iter().flatten() {
                if prefix == "test"
                    || ["accuracy", "r2", "mean_absolute_error"].contains(&key.as_str())
                {
                    test_keys.insert(format!("{prefix}_{key}"), value.clone());
                }
            }
        }
        Self {
            recipe: job.recipe.name.clone(),
            seed: job.recipe.train.seed,
            steps: fitted.trained.steps,
            train_seconds: fitted.trained.train_seconds,
            weights: job.graph.model().format.name(),
            model_bytes: fitted.model.bytes().len(),
            float_model_bytes: fitted.float.bytes().len(),
            line: fitted.line(&job.data.dataset.interface).map(|(w, b)| Line { w, b }),
            files: Vec::new(),
            test_keys,
            test_interval: [verdict.interval.low, verdict.interval.high],
            split: verdict.split.clone(),
            verdict: verdict.to_string(),
            scores,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [float, test] = &self.scores;
        write!(f, "Trained for {} steps in {:.2} s", grouped(self.steps), self.train_seconds)?;
        writeln!(f, ", and tested on {} samples.", grouped(test.samples()))?;
        writeln!(f, "{}", self.verdict)?;
        if let Some(Line { w, b }) = self.line {
            writeln!(f, "The line is y = w·x + b, with w = {w:.6} and b = {b:.6}.")?;
        }
        writeln!(f, "\n{test}")?;
        let mut table = Table::new([
            "file",
            "weights",
            "bytes",
            test.measure(),
            if let Scores::Quantities(_) = test { "mean error" } else { "" },
        ]);
        for (file, weights, bytes, scores) in [
            ("float.mote", "f32", self.float_model_bytes, float),
            ("model.mote", self.weights, self.model_bytes, test),
        ] {
            let error = if let Scores::Quantities(all) = scores {
                significant(all.mean_absolute_error)
            } else {
                String::new()
            };
            table.row([file.to_owned(), weights.to_owned(), grouped(bytes), scores.shown(), error]);
        }
        write!(f, "{table}")?;
        if self.files.is_empty() { Ok(()) } else { writeln!(f, "Wrote {}.", self.files.join(", ")) }
    }
}
