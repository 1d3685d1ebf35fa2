//! Labelled samples in memory, as raw values.

use motenet_core::file::Stored;
use motenet_core::infer::Session;
use motenet_core::model::Shape;

use super::names;
use super::values::{Values, rows};
use crate::network::Interface;
use crate::{Error, Result};

/// One of the three splits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Part {
    Train,
    Validation,
    Test,
}

impl Part {
    /// The split that a word stands for.
    pub fn named(word: &str) -> Option<Self> {
        match word.to_lowercase().as_str() {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" => Some(Self::Validation),
            "test" | "testing" | "t10k" => Some(Self::Test),
            _ => None,
        }
    }

    /// The split that a name such as `training_set` has, and the rest of that name.
    pub fn in_name(name: &str) -> Option<(Self, String)> {
        let mut words = names::words(name);
        let at = words.iter().position(|word| Self::named(word).is_some())?;
        Some((Self::named(&words.remove(at))?, words.join("_")))
    }
}

/// Samples split three ways, with what a model trained on them must remember.
#[derive(Clone, Debug)]
pub struct Dataset {
    /// What the weights and the quantiser's ranges are fitted to.
    pub train: Samples,
    /// What early stopping and other choices are judged on.
    pub validation: Samples,
    /// What results are reported on.
    pub test: Samples,
    /// Labels, columns, and the scaling found on the training split.
    pub interface: Interface,
}

/// Inputs of one shape, and the answer to each.
#[derive(Clone, Debug)]
pub struct Samples {
    /// The shape of one input.
    pub shape: Shape,
    /// The inputs, one after another, not yet scaled.
    pub values: Values,
    /// The answers.
    pub targets: Targets,
}

/// The answer to each sample.
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Indices into the interface's labels.
    Classes(Vec<u32>),
    /// The same number of quantities for each sample, in raw units.
    Quantities(Vec<f32>),
}

impl Samples {
    /// Joins inputs (a `Vec` of `u8` or `f32`) to their classes (`u32`) or quantities (`f32`).
    pub fn new(
        shape: Shape,
        values: impl Into<Values>,
        targets: impl Into<Targets>,
    ) -> Result<Self> {
        let samples = Self { shape, values: values.into(), targets: targets.into() };
        let values = samples.values.len();
        if values == 0 || !values.is_multiple_of(shape.values()) {
            return Err(Error::new(format!("{values} values do not make whole inputs of {shape}")));
        }
        let count = samples.len();
        let (answers, each) = match &samples.targets {
            Targets::Classes(classes) => (classes.len(), 1),
            Targets::Quantities(all) => (all.len(), (all.len() / count).max(1)),
        };
        if answers != each * count {
            return Err(Error::new(format!("{answers} answers do not fit {count} inputs")));
        }
        let has_gap = |values: &[f32]| values.iter().any(|value| !value.is_finite());
        if matches!(&samples.values, Values::Floats(values) if has_gap(values))
            || matches!(&samples.targets, Targets::Quantities(values) if has_gap(values))
        {
            return Err(Error::new("the samples hold a value that is NaN or infinite"));
        }
        Ok(samples)
    }

    /// How many samples there are.
    pub fn len(&self) -> usize {
        self.values.len() / self.shape.values()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Writes one sample's raw values to `raw`, which has room for exactly one.
    #[inline(always)]
    pub fn raw(&self, index: usize, raw: &mut [f32]) {
        let range = index * raw.len()..(index + 1) * raw.len();
        match &self.values {
            Values::Bytes(values) => {
                raw.iter_mut().zip(&values[range]).for_each(|(raw, &value)| *raw = value.into());
            }
            Values::Floats(values) => raw.copy_from_slice(&values[range]),
        }
    }

    /// Writes one sample as the network sees it.
    #[inline(always)]
    pub fn scaled(&self, index: usize, interface: &Interface, input: &mut [f32]) {
        self.raw(index, input);
        match (&interface.input_scaling[..], &interface.treatments[..]) {
            ([shared], []) => input.iter_mut().for_each(|value| *value = shared.apply(*value)),
            (each, []) => (input.iter_mut().zip(each.iter().cycle()))
                .for_each(|(value, scaling)| *value = scaling.apply(*value)),
            (each, treatments) => (input.iter_mut().zip(each.iter().zip(treatments).cycle()))
                .for_each(|(value, (scaling, &how))| *value = scaling.apply_as(how, *value)),
        }
    }

    /// A hash of each sample's values, which is the same in every release.
    #[doc(hidden)]
    pub fn digests(&self) -> Vec<u64> {
        self.values.digests(self.shape.values())
    }

    /// Makes one sample a model's input, scaled as that model says.
    pub fn fill(&self, index: usize, session: &mut Session<Stored>) -> Result<()> {
        let range = index * self.shape.values()..(index + 1) * self.shape.values();
        match &self.values {
            Values::Bytes(values) => Ok(session.fill(&values[range])?),
            Values::Floats(values) => Ok(session.fill(&values[range])?),
        }
    }

    /// How many samples each of the first `classes` classes has. Quantities count for none.
    pub fn class_counts(&self, classes: usize) -> Vec<usize> {
        let mut counts = vec![0; classes];
        if let Targets::Classes(all) = &self.targets {
            let known = all.iter().map(|&class| class as usize).filter(|&class| class < classes);
            known.for_each(|class| counts[class] += 1);
        }
        counts
    }

    /// Copies these samples, in this order.
    pub fn select(&self, indices: impl IntoIterator<Item = usize>) -> Self {
        let (count, indices) = (self.len(), Vec::from_iter(indices));
        let targets = match &self.targets {
            Targets::Classes(all) => rows(all, count, &indices).into(),
            Targets::Quantities(all) => rows(all, count, &indices).into(),
        };
        Self { shape: self.shape, values: self.values.select(count, &indices), targets }
    }

    /// The training, validation and test samples. Training, the largest, is compacted in place.
    pub(super) fn divide(mut self, parts: &[Option<Part>]) -> [Self; 3] {
        fn keep_training<T: Copy>(all: &mut Vec<T>, parts: &[Option<Part>]) {
            let (each, mut end) = (all.len() / parts.len(), 0);
            for index in (0..parts.len()).filter(|&index| parts[index] == Some(Part::Train)) {
                all.copy_within(index * each..(index + 1) * each, end);
                end += each;
            }
            all.truncate(end);
            all.shrink_to_fit();
        }
        let [validation, test] = [Part::Validation, Part::Test]
            .map(|part| self.select((0..parts.len()).filter(|&index| parts[index] == Some(part))));
        match &mut self.values {
            Values::Bytes(all) => keep_training(all, parts),
            Values::Floats(all) => keep_training(all, parts),
        }
        match &mut self.targets {
            Targets::Classes(all) => keep_training(all, parts),
            Targets::Quantities(all) => keep_training(all, parts),
        }
        [self, validation, test]
    }
}

impl From<Vec<u32>> for Targets {
    fn from(classes: Vec<u32>) -> Self {
        Self::Classes(classes)
    }
}

impl From<Vec<f32>> for Targets {
    fn from(quantities: Vec<f32>) -> Self {
        Self::Quantities(quantities)
    }
}
