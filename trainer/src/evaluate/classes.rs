//! How well a classifier did, as a whole and in each class.

use std::collections::BTreeMap;
use std::fmt;

use serde::ser::{Serialize, SerializeMap, Serializer};
use serde_json::{Map, Value};

use crate::data::{ENOUGH_TO_TEST, names};
use crate::table::Table;

/// With more classes than this, text lists only the worst.
const MOST_LISTED: usize = 20;

/// A classifier's results on some samples.
#[derive(Clone, Debug)]
pub struct ClassScores {
    pub classes: Vec<Class>,
    /// The count of each pair of true and predicted class that occurs.
    pub confusion: BTreeMap<(usize, usize), usize>,
}

#[derive(Clone, Debug)]
pub struct Class {
    pub label: String,
    pub samples: usize,
    pub predicted: usize,
    pub correct: usize,
}

impl Class {
    pub fn recall(&self) -> Option<f64> {
        share(self.correct, self.samples)
    }

    pub fn precision(&self) -> Option<f64> {
        share(self.correct, self.predicted)
    }
}

impl ClassScores {
    /// Counts pairs of true and predicted class.
    pub fn new(labels: Vec<String>, pairs: impl Iterator<Item = (usize, usize)>) -> Self {
        let unseen = |label| Class { label, samples: 0, predicted: 0, correct: 0 };
        let mut classes: Vec<Class> = labels.into_iter().map(unseen).collect();
        let mut confusion = BTreeMap::new();
        for (truth, predicted) in pairs {
            classes[truth].samples += 1;
            classes[truth].correct += usize::from(truth == predicted);
            classes[predicted].predicted += 1;
            *confusion.entry((truth, predicted)).or_default() += 1;
        }
        Self { classes, confusion }
    }

    pub fn samples(&self) -> usize {
        self.classes.iter().map(|class| class.samples).sum()
    }

    pub fn accuracy(&self) -> f64 {
        share(self.classes.iter().map(|class| class.correct).sum(), self.samples()).unwrap_or(0.0)
    }

    /// The accuracy of always guessing the commonest class.
    pub fn baseline(&self) -> f64 {
        let commonest = self.classes.iter().map(|class| class.samples).max().unwrap_or(0);
        share(commonest, self.samples()).unwrap_or(0.0)
    }

    /// The mean over the classes of their recall in all of these.
    pub fn mean_recall<'a>(all: impl Iterator<Item = &'a Self>) -> f64 {
        let mut totals = BTreeMap::<usize, (usize, usize)>::new();
        for (at, class) in all.flat_map(|scores| scores.classes.iter().enumerate()) {
            let (correct, samples) = totals.entry(at).or_default();
            (*correct, *samples) = (*correct + class.correct, *samples + class.samples);
        }
        let recalls = Vec::from_iter(
            totals.into_values().filter_map(|(correct, samples)| share(correct, samples)),
        );
        recalls.iter().sum::<f64>() / recalls.len().max(1) as f64
    }

    /// The labels of classes with too few samples for their recall to mean much.
    pub fn too_small_to_test(&self) -> Vec<&str> {
        let small = self.classes.iter().filter(|class| class.samples < ENOUGH_TO_TEST);
        small.map(|class| class.label.as_str()).collect()
    }

    /// Every class in order, or if there are more than `most`, those with the lowest recall.
    pub fn listed(&self, most: usize) -> Vec<&Class> {
        let mut classes: Vec<&Class> = self.classes.iter().collect();
        if classes.len() > most {
            let recall = |class: &Class| class.recall().unwrap_or(f64::INFINITY);
            classes.sort_by(|a, b| recall(a).total_cmp(&recall(b)));
            classes.truncate(most);
        }
        classes
    }

    fn by_label(&self, measure: fn(&Class) -> Option<f64>) -> Map<String, Value> {
        let entry = |class: &Class| Some((class.label.clone(), measure(class)?.into()));
        self.classes.iter().filter_map(entry).collect()
    }
}

fn share(part: usize, whole: usize) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// A fraction as a percentage, or a dash for none.
pub fn percent(fraction: impl Into<Option<f64>>) -> String {
    fraction.into().map_or("-".to_owned(), |fraction| format!("{:.2}%", 100.0 * fraction))
}

impl Serialize for ClassScores {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut confusion = BTreeMap::<&str, BTreeMap<&str, usize>>::new();
        for (&(truth, predicted), &count) in &self.confusion {
            let row = confusion.entry(&self.classes[truth].label).or_default();
            row.insert(&self.classes[predicted].label, count);
        }
        let mut map = serializer.serialize_map(None)?;
        map.serialize_entry("samples", &self.samples())?;
        map.serialize_entry("accuracy", &self.accuracy())?;
        map.serialize_entry("baseline_accuracy", &self.baseline())?;
        map.serialize_entry("recall", &self.by_label(Class::recall))?;
        map.serialize_entry("precision", &self.by_label(Class::precision))?;
        map.serialize_entry("confusion", &confusion)?;
        map.serialize_entry("small_classes", &self.too_small_to_test())?;
        map.end()
    }
}

impl fmt::Display for ClassScores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let listed = self.listed(MOST_LISTED);
        let mut table = Table::new(["class", "samples", "recall", "precision"]);
        for class in &listed {
            let (recall, precision) = (percent(class.recall()), percent(class.precision()));
            table.row([class.label.clone(), class.samples.to_string(), recall, precision]);
        }
        write!(f, "{table}")?;
        if listed.len() < self.classes.len() {
            writeln!(f, "These are the worst of {} classes; --json has all.", self.classes.len())?;
        }
        writeln!(f, "Always guessing the commonest class scores {}.", percent(self.baseline()))?;
        if !self.too_small_to_test().is_empty() {
            let small = names::listed(self.too_small_to_test());
            writeln!(f, "Too small to test, with under {ENOUGH_TO_TEST} samples here: {small}.")?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn scores_match_a_worked_example() {
        let labels = ["cat", "dog", "eel"].map(str::to_owned).to_vec();
        let pairs = [[(0, 0); 6].as_slice(), &[(0, 1); 2], &[(1, 1), (1, 2)]].concat();
        let expected = json!({
            "samples": 10,
            "accuracy": 0.7,
            "baseline_accuracy": 0.8,
            "recall": { "cat": 0.75, "dog": 0.5 },
            "precision": { "cat": 1.0, "dog": 1.0 / 3.0, "eel": 0.0 },
            "confusion": { "cat": { "cat": 6, "dog": 2 }, "dog": { "dog": 1, "eel": 1 } },
            "small_classes": ["dog", "eel"],
        });
        assert_eq!(json!(ClassScores::new(labels, pairs.into_iter())), expected);
    }
}
