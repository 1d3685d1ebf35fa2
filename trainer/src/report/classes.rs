//! Where a classifier is wrong: by class, by pair of classes, and sample by sample.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::picture;
use crate::data::{Dataset, Origins, names};
use crate::evaluate::{Class, ClassScores};
use crate::predict::softmax;
use crate::table::significant;

/// With more classes than this, the matrix shows those that are confused most.
const MOST_IN_MATRIX: usize = 30;
const MOST_IN_TABLE: usize = 500;
const MOST_MISTAKES: usize = 16;
/// The values shown for a mistake that has no picture.
const MOST_VALUES: usize = 8;

pub struct ClassResults<'a> {
    pub scores: &'a ClassScores,
    pub rows: Vec<&'a Class>,
    /// The label of each row and column, and the row's cells.
    pub matrix: Vec<(String, Vec<Cell>)>,
    pub wrong: usize,
    pub mistakes: Vec<Mistake>,
}

pub struct Cell {
    pub count: usize,
    pub is_right: bool,
    /// How strongly it is coloured, in percent.
    pub shade: usize,
}

pub struct Mistake {
    /// Its file, and where in it.
    pub place: String,
    pub look: Look,
    /// A label and its probability.
    pub said: (String, String),
    pub truth: (String, String),
}

/// How a sample is shown.
pub enum Look {
    Picture(String),
    Signal(Vec<String>),
    Values(Vec<(String, String)>),
}

impl<'a> ClassResults<'a> {
    /// `truth` and `logits` are those of the test split.
    pub fn new(
        data: &Dataset,
        origins: &Origins,
        scores: &'a ClassScores,
        truth: &[u32],
        logits: &[f32],
    ) -> Self {
        Self {
            scores,
            rows: scores.listed(MOST_IN_TABLE),
            matrix: matrix(scores),
            wrong: scores.classes.iter().map(|class| class.samples - class.correct).sum(),
            mistakes: worst(data, origins, &scores.classes, truth, logits),
        }
    }
}

fn matrix(ClassScores { classes, confusion }: &ClassScores) -> Vec<(String, Vec<Cell>)> {
    let mut shown: Vec<usize> = (0..classes.len()).collect();
    let errors = |class: &Class| class.samples + class.predicted - 2 * class.correct;
    shown.sort_by_key(|&class| Reverse(errors(&classes[class])));
    shown.truncate(MOST_IN_MATRIX);
    shown.sort_unstable();
    let cell = |truth: usize, said: usize| {
        let count = confusion.get(&(truth, said)).copied().unwrap_or(0);
        // The cube root makes a few mistakes visible beside a thousand right answers.
        let shade = 60.0 * (count as f64 / classes[truth].samples.max(1) as f64).cbrt();
        Cell { count, is_right: truth == said, shade: shade as usize }
    };
    let row = |&truth: &usize| {
        (names::shown(&classes[truth].label), shown.iter().map(|&said| cell(truth, said)).collect())
    };
    shown.iter().map(row).collect()
}

/// The mistakes whose true class is furthest behind the one that the model chose, one to a recording.
fn worst(
    data: &Dataset,
    origins: &Origins,
    classes: &[Class],
    truth: &[u32],
    logits: &[f32],
) -> Vec<Mistake> {
    let logits = |sample: usize| &logits[sample * classes.len()..][..classes.len()];
    let if_wrong = |sample: usize| {
        let (logits, truth) = (logits(sample), truth[sample] as usize);
        let said = (0..logits.len()).rev().max_by(|&a, &b| logits[a].total_cmp(&logits[b]))?;
        (said != truth).then_some((logits[truth] - logits[said], sample, [said, truth]))
    };
    let mut wrong: Vec<_> = (0..truth.len()).filter_map(if_wrong).collect();
    wrong.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut runs = HashSet::new();
    wrong.retain(|&(_, sample, _)| runs.insert(origins.all[sample].run));
    let mistake = |&(_, sample, pair): &(f32, usize, [usize; 2])| {
        let probabilities = softmax(logits(sample));
        let [said, truth] = pair.map(|class| {
            (names::shown(&classes[class].label), format!("{:.1}%", 100.0 * probabilities[class]))
        });
        Mistake { place: origins.place(sample), look: Look::new(data, sample), said, truth }
    };
    wrong.iter().take(MOST_MISTAKES).map(mistake).collect()
}

impl Look {
    fn new(Dataset { test, interface, .. }: &Dataset, sample: usize) -> Self {
        let (shape, mut values) = (test.shape, vec![0.0; test.shape.values()]);
        let is_picture = interface.source.is_picture();
        if shape.positions() == 1 && !is_picture {
            test.raw(sample, &mut values);
            let name = |index: usize| match interface.columns.get(index) {
                Some(name) => names::shown(name),
                None => format!("value {}", index + 1),
            };
            let named = |at: usize| (name(at), significant(values[at].into()));
            return Self::Values((0..values.len().min(MOST_VALUES)).map(named).collect());
        }
        test.scaled(sample, interface, &mut values);
        match shape.height {
            1 if !is_picture => Self::Signal(picture::traces(&values, shape)),
            _ => Self::Picture(picture::of_sample(&values, shape)),
        }
    }
}
