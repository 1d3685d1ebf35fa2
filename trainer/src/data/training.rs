//! Loads data for a new model: reads it, finds its task, splits it and fits its scaling.

use motenet_core::meaning::{Source, Task};

use super::answers::MAX_CLASSES;
use super::form::Form;
use super::pictures::recognise::recognise;
use super::recordings::Recordings;
use super::samples::Part;
use super::table::Sheet;
use super::{DataOptions, Dataset, Details, Found, Samples, Targets};
use super::{is_bundled, line, mnist, names, pictures, scaling, split};
use crate::network::Interface;
use crate::{Error, Result, memory};

/// With fewer test samples than this, a class's recall says little.
pub const ENOUGH_TO_TEST: usize = 5;

/// Data that is ready to train on, and what was found out about it.
pub struct Loaded {
    pub dataset: Dataset,
    /// The table's column that held the answers.
    pub label: Option<String>,
    /// The columns that are not used.
    pub left_out: Vec<String>,
    /// Whether the samples are picture files, which can be read at any size.
    pub resizable: bool,
    /// What the user should be told.
    pub notes: Vec<String>,
}

/// Loads the data that `options` name. The same `seed` gives the same splits, and none is empty.
pub fn load(options: &DataOptions, seed: u64) -> Result<Loaded> {
    options.check().map_err(|(_, error)| error)?;
    let path = &options.path;
    if is_bundled(path) {
        let dataset = if path.as_os_str() == line::NAME { line::line(seed) } else { mnist() };
        let notes = Vec::new();
        return Ok(Loaded { dataset, label: None, left_out: Vec::new(), resizable: false, notes });
    }
    let form = Form::of(path)?;
    let resizable = matches!(form, Form::Pictures(_));
    let Found { shape, values, answers, parts, details } = match form {
        Form::Arrays(set) => set.read(None, None)?,
        Form::Pictures(files) => pictures::for_training(&files, options)?,
        Form::Recordings(files) => {
            Recordings::for_training(&files, options)?.split(options, seed)?
        }
        Form::Sheet(file) if options.window.is_some() => {
            let rows = Sheet::open(&file)?.for_training(options)?;
            Recordings::in_log(rows, path)?.split(options, seed)?
        }
        Form::Sheet(file) => Sheet::open(&file)?.for_training(options)?,
    };
    let Details { source, columns, label, left_out, mut notes } = details;
    let task = options.task.map_or_else(|| answers.likely_task(), Task::from);
    let (labels, targets) = answers.into_targets(task, path)?;
    let (shape, source) = source.map_or_else(|| recognise(&values, shape), |given| (shape, given));
    let samples = Samples { shape, values, targets };
    let parts = match source {
        // Recordings were dealt whole, before they were cut into windows.
        Source::Recording { .. } => parts.into_iter().flatten().collect(),
        _ => deal(&samples, &parts, options, seed),
    };
    // A table without a header has no column names, and its label's is made up.
    let label_column = label.clone().filter(|_| !columns.is_empty());
    let columns = if shape.height > 1 { Vec::new() } else { columns };
    let interface = Interface { source, labels, columns, label_column, ..Interface::new(task) };
    let dataset = Dataset::divided(samples, &parts, interface).map_err(|e| e.within(path))?;

    if !left_out.is_empty() {
        let reasons = left_out.iter().map(|(name, reason)| format!("`{name}` ({reason})"));
        notes.push(format!("columns left out: {}", names::listed(reasons)));
    }
    notes.extend(too_small_to_test(&dataset));
    let left_out = left_out.into_iter().map(|(name, _)| name).collect();
    Ok(Loaded { dataset, label, left_out, resizable, notes })
}

fn deal(samples: &Samples, given: &[Option<Part>], options: &DataOptions, seed: u64) -> Vec<Part> {
    let strata = split::strata(&samples.targets, samples.len());
    split::deal(&strata, given, split::shares(options, given), seed)
}

fn too_small_to_test(Dataset { test, interface, .. }: &Dataset) -> Option<String> {
    let counts = test.class_counts(interface.labels.len());
    let small = interface.labels.iter().zip(counts).filter(|(_, count)| *count < ENOUGH_TO_TEST);
    let listed = names::listed(small.map(|(label, count)| format!("`{label}` ({count})")));
    (interface.task == Task::Classify && !listed.is_empty())
        .then(|| format!("classes too small to test, with their test samples: {listed}"))
}

impl Dataset {
    /// Splits samples that are in memory, and fits their scaling, as [`load`] does for files.
    ///
    /// Classes are named by their numbers; give them better names in `interface.labels`.
    pub fn split(samples: Samples, seed: u64) -> Result<Self> {
        let samples = Samples::new(samples.shape, samples.values, samples.targets)?;
        let (task, labels) = match &samples.targets {
            Targets::Classes(all) if all.iter().any(|&class| class as usize >= MAX_CLASSES) => {
                return Err(Error::new(format!("classes must be below {MAX_CLASSES}")));
            }
            Targets::Classes(all) => {
                let last = all.iter().copied().fold(0, u32::max);
                (Task::Classify, (0..=last).map(|n| n.to_string()).collect())
            }
            Targets::Quantities(all) => {
                (Task::Regress, (0..all.len() / samples.len()).map(|n| format!("y{n}")).collect())
            }
        };
        let source = match recognise(&samples.values, samples.shape) {
            (shape, source) if shape == samples.shape => source,
            _ => Source::Values,
        };
        let parts = deal(&samples, &vec![None; samples.len()], &DataOptions::default(), seed);
        Self::divided(samples, &parts, Interface { source, labels, ..Interface::new(task) })
    }

    /// Divides the samples as `parts` says, and completes `interface` with their scaling.
    fn divided(samples: Samples, parts: &[Part], mut interface: Interface) -> Result<Self> {
        if !parts.contains(&Part::Train) || !parts.contains(&Part::Test) {
            let fix = "give each class several samples, and check that `label` is the right column";
            return Err(Error::new("there are too few samples both to train and to test").fix(fix));
        }
        // The smaller splits are copies, and so is a training split that must also validate.
        let kept = parts.iter().filter(|&&part| part == Part::Train).count();
        let copied = parts.len() - if parts.contains(&Part::Validation) { kept } else { 0 };
        memory::afford(samples.values.bytes().len() / parts.len() * copied).map_err(Error::new)?;
        let [train, mut validation, test] = samples.divide(parts);
        if validation.is_empty() {
            validation = train.clone();
        }
        interface.input_scaling = scaling::for_inputs(&train, interface.source);
        interface.output_scaling = scaling::for_outputs(&train);
        Ok(Self { train, validation, test, interface })
    }
}
