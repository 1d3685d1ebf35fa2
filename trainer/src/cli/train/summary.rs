//! What `train` and `run` say about the model that they made.

use std::fmt;

use serde::Serialize;
use serde_json::{Map, Value, json};

use super::Job;
use crate::evaluate::Scores;
use crate::pipeline::Fitted;
use crate::table::{Table, grouped};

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
    pub fn new(job: &Job, fitted: &Fitted) -> Self {
        let scores = [&fitted.float_test, &fitted.test].map(|test| test.scores.clone());
        let mut test_keys = Map::new();
        for (prefix, scores) in ["float_test", "test"].into_iter().zip(&scores) {
            for (key, value) in json!(scores).as_object().into_iter().flatten() {
                if prefix == "test" || key == "accuracy" || key == "r2" {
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
            line: fitted.line(&job.data.interface).map(|(w, b)| Line { w, b }),
            files: Vec::new(),
            test_keys,
            scores,
        }
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [float, test] = &self.scores;
        write!(f, "Trained for {} steps in {:.2} s", grouped(self.steps), self.train_seconds)?;
        writeln!(f, ", and tested on {} samples.", grouped(test.samples()))?;
        if let Some(Line { w, b }) = self.line {
            writeln!(f, "The line is y = w·x + b, with w = {w:.6} and b = {b:.6}.")?;
        }
        writeln!(f, "\n{test}")?;
        let mut table = Table::new(["file", "weights", "bytes", test.measure()]);
        for (file, weights, bytes, scores) in [
            ("float.mote", "f32", self.float_model_bytes, float),
            ("model.mote", self.weights, self.model_bytes, test),
        ] {
            table.row([file.to_owned(), weights.to_owned(), grouped(bytes), scores.shown()]);
        }
        write!(f, "{table}")?;
        if self.files.is_empty() { Ok(()) } else { writeln!(f, "Wrote {}.", self.files.join(", ")) }
    }
}
