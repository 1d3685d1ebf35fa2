//! Turns labels, as files give them, into classes or quantities.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::io;
use std::path::Path;

use motenet_core::meaning::Task;

use super::{Targets, names};
use crate::network::Interface;
use crate::{Error, Result};

pub const MAX_CLASSES: usize = 4096;

/// One answer for each sample, before it is known what they mean.
#[derive(Clone)]
pub enum Answers {
    Names(Names),
    /// One number for each title, sample after sample.
    Numbers {
        titles: Vec<String>,
        values: Vec<f64>,
    },
}

/// A dictionary-encoded list of texts.
#[derive(Clone, Default)]
pub struct Names {
    /// Each text once, in order of first appearance.
    pub distinct: Vec<String>,
    /// The list, as indices into `distinct`.
    pub codes: Vec<u32>,
    index: HashMap<String, u32>,
}

impl Names {
    pub fn repeated(name: &str, count: usize) -> Self {
        let mut names = Self::default();
        names.codes = vec![names.code(name); count];
        names
    }

    pub fn get(&self, at: usize) -> &str {
        &self.distinct[self.codes[at] as usize]
    }

    /// Whether a word is new after many, and starts another, as one that was cut short does.
    pub fn has_only_longer(&self, word: &str) -> bool {
        self.codes.len() >= 10
            && word.starts_with(char::is_alphabetic)
            && !self.index.contains_key(word)
            && self.distinct.iter().any(|known| known.starts_with(word))
    }

    pub fn push(&mut self, name: &str) {
        let code = self.code(name);
        self.codes.push(code);
    }

    pub fn append(&mut self, other: &Self) {
        let codes: Vec<u32> = other.distinct.iter().map(|name| self.code(name)).collect();
        self.codes.extend(other.codes.iter().map(|&code| codes[code as usize]));
    }

    /// Each name in its commonest spelling: `Walk` and `walk` are one class, but not `A` and `a`,
    /// or `01` and `001`.
    pub fn spelt_once(&self) -> Vec<String> {
        let mut counts: Vec<_> = self.distinct.iter().map(|name| (name, 0)).collect();
        self.codes.iter().for_each(|&code| counts[code as usize].1 += 1);
        counts.sort_by_key(|&(_, count): &(_, usize)| Reverse(count));
        let mut taken = HashSet::new();
        let is_code = |name: &str| name.chars().count() < 3 || names::is_padded(name);
        let is_new = |name: &&String| is_code(name) || taken.insert(names::loosely(name));
        counts.into_iter().map(|(name, _)| name).filter(is_new).cloned().collect()
    }

    /// The list as indices into `labels`, which must hold every name.
    fn among(&self, labels: &[String], path: &Path) -> Result<Targets> {
        let index = names::Index::new(labels);
        let class = |name: &String| {
            index.find(name).ok_or_else(|| {
                Error::in_file(path, format!("the model has no class `{}`", names::shown(name)))
                    .fix(format!("use only its classes: {}", names::listed(labels)))
            })
        };
        let classes: Vec<usize> = self.distinct.iter().map(class).collect::<Result<_>>()?;
        Ok(Targets::Classes(self.codes.iter().map(|&code| classes[code as usize] as u32).collect()))
    }

    pub fn code(&mut self, name: &str) -> u32 {
        self.index.get(name).copied().unwrap_or_else(|| {
            let code = self.distinct.len() as u32;
            self.index.insert(name.into(), code);
            self.distinct.push(name.into());
            code
        })
    }
}

pub(super) fn names_a_class(title: &str) -> bool {
    const WORDS: [&str; 7] = ["class", "category", "species", "digit", "type", "kind", "id"];
    names::has_word(title, &WORDS)
}

impl Answers {
    /// One number for each sample.
    pub fn numbers(title: &str, values: Vec<impl Into<f64>>) -> Self {
        let values = values.into_iter().map(Into::into).collect();
        Self::Numbers { titles: vec![title.into()], values }
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Names(names) => names.codes.len(),
            Self::Numbers { titles, values } => values.len() / titles.len(),
        }
    }

    /// Adds another file's answers, if it has any.
    pub fn append_to(all: &mut Option<Self>, more: Option<Self>) -> io::Result<()> {
        let Some(more) = more else { return Ok(()) };
        *all = Some(match (all.take(), more) {
            (None, more) => more,
            (
                Some(Self::Numbers { titles, mut values }),
                Self::Numbers { titles: same, values: more },
            ) if titles.len() == same.len() => {
                values.extend(more);
                Self::Numbers { titles, values }
            }
            (Some(all), more) => {
                let unlike =
                    |_| io::Error::other("its labels differ in kind from the other files'");
                let [all, more] =
                    [all, more].map(|one| one.into_names(Path::new("")).map_err(unlike));
                let mut all = all?;
                all.append(&more?);
                Self::Names(all)
            }
        });
        Ok(())
    }

    /// The answers of these samples.
    pub fn select(self, samples: &[usize]) -> Self {
        match self {
            Self::Names(all) => {
                let mut names = Names::default();
                samples.iter().for_each(|&sample| names.push(all.get(sample)));
                Self::Names(names)
            }
            Self::Numbers { titles, values } => {
                let rows = samples
                    .iter()
                    .flat_map(|sample| &values[sample * titles.len()..][..titles.len()]);
                Self::Numbers { values: rows.copied().collect(), titles }
            }
        }
    }

    /// A number for each sample, which those of one class share however it is spelt.
    pub fn keys(&self) -> Vec<u32> {
        match self {
            Self::Names(all) => {
                let index = names::Index::new(&all.spelt_once());
                let keys =
                    Vec::from_iter(all.distinct.iter().map(|name| index.find(name).unwrap_or(0)));
                all.codes.iter().map(|&code| keys[code as usize] as u32).collect()
            }
            Self::Numbers { titles, values } => values
                .iter()
                .step_by(titles.len())
                .map(|&value| (value as f32 + 0.0).to_bits())
                .collect(),
        }
    }

    /// A sample's first answer, for a message.
    pub fn text(&self, sample: usize) -> String {
        match self {
            Self::Names(all) => all.get(sample).into(),
            Self::Numbers { titles, values } => values[sample * titles.len()].to_string(),
        }
    }

    /// Whole numbers that recur are classes if there are few kinds, or if two of these hold: they
    /// count up from 0 or 1, they are about equally common, and their column is named `label`.
    pub fn likely_task(&self) -> Task {
        let Self::Numbers { titles, values } = self else { return Task::Classify };
        if titles.len() > 1 || values.iter().any(|value| value.fract() != 0.0) {
            return Task::Regress;
        }
        let mut sorted = values.clone();
        sorted.sort_unstable_by(f64::total_cmp);
        let mut counts: Vec<usize> = sorted.chunk_by(|a, b| a == b).map(<[f64]>::len).collect();
        counts.sort_unstable();
        let (kinds, lowest, highest) = (counts.len(), sorted[0], sorted[sorted.len() - 1]);
        let recur = values.len() >= 2 * kinds;
        let count_up = (0.0..=1.0).contains(&lowest) && highest <= 1.05 * kinds as f64;
        // A counted quantity has a long tail of rare values, and classes seldom do.
        let evenly = counts[kinds / 10] >= 3 && counts[kinds / 10] * 10 >= counts[kinds * 9 / 10];
        let is_label = titles[0].eq_ignore_ascii_case("label");
        let signs = [count_up, evenly, is_label].into_iter().filter(|&sign| sign).count();
        let is_class = names_a_class(&titles[0]) || recur && (kinds <= 20 || signs >= 2);
        if is_class { Task::Classify } else { Task::Regress }
    }

    /// The labels of a new model, and the answers in their terms.
    pub fn into_targets(self, task: Task, path: &Path) -> Result<(Vec<String>, Targets)> {
        if task == Task::Regress {
            return self.into_quantities(path);
        }
        let found = self.into_names(path)?;
        let mut labels = found.spelt_once();
        labels.sort_by(|a, b| match (a.parse::<f64>(), b.parse::<f64>()) {
            (Ok(x), Ok(y)) => x.total_cmp(&y).then(a.cmp(b)),
            (x, y) => x.is_err().cmp(&y.is_err()).then_with(|| names::order(a, b)),
        });
        if labels.len() < 2 {
            let only = names::listed(&labels);
            return Err(Error::in_file(path, format!("every sample has the same label, `{only}`"))
                .fix("add samples of another class, or name the right column with `label`"));
        }
        found.among(&labels, path).map(|classes| (labels, classes))
    }

    /// The answers in an existing model's terms.
    pub fn matched(self, interface: &Interface, path: &Path) -> Result<Targets> {
        let labels = &interface.labels;
        if interface.task == Task::Regress {
            let (titles, targets) = self.into_quantities(path)?;
            let (found, wanted) = (titles.len(), labels.len());
            if wanted > 0 && found != wanted {
                let cause = format!("it has {found} answers a sample; the model gives {wanted}");
                return Err(Error::in_file(path, cause));
            }
            return Ok(targets);
        }
        let found = self.into_names(path)?;
        let limit = if labels.is_empty() { MAX_CLASSES } else { labels.len() };
        let index = |name: &String| name.parse().ok().filter(|&at: &u32| (at as usize) < limit);
        // Numbers are indices only if the model's own classes are not named by numbers.
        if let Some(indices) = found.distinct.iter().map(index).collect::<Option<Vec<u32>>>()
            && labels.iter().all(|label| label.parse::<f64>().is_err())
            && (labels.is_empty() || indices.contains(&0))
        {
            let classes = found.codes.iter().map(|&code| indices[code as usize]);
            return Ok(Targets::Classes(classes.collect()));
        }
        if labels.is_empty() {
            return Err(Error::in_file(path, "its classes have names, and the model's have none")
                .fix("import the model again with its labels, or number the classes from 0"));
        }
        found.among(labels, path)
    }

    fn into_quantities(self, path: &Path) -> Result<(Vec<String>, Targets)> {
        match self {
            Self::Numbers { titles, values } => {
                Ok((titles, Targets::Quantities(values.iter().map(|&v| v as f32).collect())))
            }
            // Folders or files may be named for a quantity.
            Self::Names(found) => {
                let number = |name: &String| name.parse().ok().filter(|n: &f32| n.is_finite());
                let Some(numbers) = found.distinct.iter().map(number).collect::<Option<Vec<_>>>()
                else {
                    let listed = names::listed(&found.distinct);
                    return Err(Error::in_file(
                        path,
                        format!("regression needs numbers, not {listed}"),
                    ));
                };
                let values = found.codes.iter().map(|&code| numbers[code as usize]);
                Ok((vec!["quantity".into()], Targets::Quantities(values.collect())))
            }
        }
    }

    pub fn into_names(self, path: &Path) -> Result<Names> {
        let found = match self {
            Self::Names(found) => found,
            Self::Numbers { titles, values } if titles.len() == 1 => {
                let mut found = Names::default();
                let mut codes = HashMap::new();
                for value in values {
                    // Adding zero turns -0 into 0.
                    let name = || found.code(&(value + 0.0).to_string());
                    let code = *codes.entry(value.to_bits()).or_insert_with(name);
                    found.codes.push(code);
                    if found.distinct.len() > MAX_CLASSES {
                        break;
                    }
                }
                found
            }
            Self::Numbers { .. } => {
                return Err(Error::in_file(path, "each sample has several answers, not one class"));
            }
        };
        if found.distinct.len() > MAX_CLASSES { Err(too_many_classes(path)) } else { Ok(found) }
    }
}

pub(super) fn too_many_classes(path: &Path) -> Error {
    Error::in_file(path, format!("it has over {MAX_CLASSES} classes"))
        .fix("name the right column with `label`, or set `task` to regression")
}
