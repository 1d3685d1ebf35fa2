//! Loads data for a new model: guesses its schema, reads it, splits it and fits its scaling.

use motenet_core::meaning::{Task, Treatment};

use super::answers::MAX_CLASSES;
use super::guess::{self, Guessed};
use super::read::Found;
use super::samples::Part;
use super::table::{is_made_up, made_up_name};
use super::{Account, Dataset, Kind, Missing, Origins, Reader, Samples, Schema, Targets};
use super::{checks, is_bundled, line, mnist, names, scaling, split};
use crate::network::Interface;
use crate::{Error, Result, memory};

/// With fewer test samples than this, a class's recall says little.
pub const ENOUGH_TO_TEST: usize = 5;
/// The columns of a wider signal or picture are in the order of their numbers, and are not listed.
const MOST_LISTED: usize = 64;

/// Data that is ready to train on, and what was found out about it.
pub struct Loaded {
    pub dataset: Dataset,
    /// With every guess written in, so that more data cannot change it.
    pub schema: Schema,
    /// Of the training split, and of the test split.
    pub origins: [Origins; 2],
    /// How the test split was chosen.
    pub split: String,
    pub account: Account,
}

/// Loads the data that `schema` names. The same `seed` gives the same splits, and none is empty.
pub fn load(schema: &Schema, seed: u64) -> Result<Loaded> {
    load_as(Reader::Asks, schema, seed)
}

/// As [`load`], for a reader that may not be able to ask.
pub fn load_as(reader: Reader, schema: &Schema, seed: u64) -> Result<Loaded> {
    schema.check().map_err(|(_, error)| error)?;
    let (mut schema, mut account) = (schema.clone(), Account::new(reader));
    let path = schema.path.clone();
    if is_bundled(&path) {
        guess::refuse_keys(&schema, &mut account)?;
        let dataset = if path.as_os_str() == line::NAME { line::line(seed) } else { mnist() };
        let origins =
            [&dataset.train, &dataset.test].map(|split| Origins::numbered(&path, split.len()));
        let split = "the data brings its own test split".into();
        return Ok(Loaded { dataset, schema, origins, split, account });
    }
    let Guessed { mut found, stems, is_plain } = guess::complete(&mut schema, &mut account)?;
    let task = schema.task.map_or(Task::Classify, Task::from);
    let answers = found.answers.take().ok_or_else(|| Error::in_file(&path, "it has no labels"))?;
    let (labels, targets) = answers.into_targets(task, &path)?;
    let samples =
        Samples { shape: found.shape, values: std::mem::take(&mut found.values), targets };
    let (parts, split) = split::split(&samples, &mut found, &schema, seed, &mut account);

    let mut interface = Interface { labels, ..schema.interface(task) };
    if !matches!(schema.kind, Some(Kind::Table | Kind::Recording)) {
        interface.columns = stems;
        schema.columns.truncate(if schema.columns.len() > MOST_LISTED { 0 } else { MOST_LISTED });
    }
    interface.treatments = treatments(&schema, &interface, samples.shape.channels);
    let mut dataset =
        Dataset::divided(samples, &parts, interface).map_err(|error| error.within(&path))?;
    if schema.bits == Some(8) {
        // Another file may be brighter than any so far, and is still in the same units.
        dataset.interface.input_scaling[0].high = u8::MAX.into();
    }
    let Origins { files, mut all } = found.origins;
    let [test, validation] = [Part::Test, Part::Validation].map(|part| {
        let held = all.iter().zip(&parts).filter(|&(_, &own)| own == Some(part));
        Origins { files: files.clone(), all: held.map(|(&origin, _)| origin).collect() }
    });
    let mut parts = parts.into_iter();
    all.retain(|_| parts.next() == Some(Some(Part::Train)));
    let origins = [Origins { files, all }, test, validation];
    inspect(&dataset, &origins, &mut account);
    // A plain file without a header is read by position, so made-up names would only cost flash.
    let Interface { columns, label_column, .. } = &mut dataset.interface;
    let is_plain = is_plain && schema.ignore.iter().all(|name| Some(name) == schema.clock.as_ref());
    if is_plain && columns.iter().all(|name| is_made_up(name)) {
        let last = made_up_name(columns.len() + schema.ignore.len());
        columns.clear();
        label_column.take_if(|name| *name == last);
    }
    let [train, test, _] = origins;
    Ok(Loaded { dataset, schema, origins: [train, test], split, account })
}

fn treatments(schema: &Schema, interface: &Interface, channels: usize) -> Vec<Treatment> {
    let logarithms = schema.log.as_deref().unwrap_or_default();
    let fill = if schema.missing == Some(Missing::Fill) { Treatment::FILL.0 } else { 0 };
    let treatment = |channel: usize| {
        let is_logarithm =
            interface.columns.get(channel).is_some_and(|name| logarithms.contains(name));
        Treatment(fill | if is_logarithm { Treatment::LOGARITHM.0 } else { 0 })
    };
    let all = Vec::from_iter((0..channels).map(treatment));
    if all.iter().any(|treatment| treatment.0 != 0) { all } else { Vec::new() }
}

/// Tells of whatever in the splits may mislead.
fn inspect(
    dataset: &Dataset,
    [of_train, of_test, of_validation]: &[Origins; 3],
    account: &mut Account,
) {
    let Dataset { train, validation, test, interface } = dataset;
    if let Some(text) = checks::clipped(&train.values, of_train, interface) {
        account.warn(format!("as glitches far from all others, {text}"));
    }
    for (name, samples, origins) in
        [("validation", validation, of_validation), ("test", test, of_test)]
    {
        let clipped = checks::clipped(&samples.values, origins, interface);
        clipped.iter().for_each(|text| account.note(format!("in the {name} split, {text}")));
    }
    checks::leak(train, interface).into_iter().for_each(|text| account.warn(text));

    let counts = test.class_counts(interface.labels.len());
    let small = interface.labels.iter().zip(counts).filter(|(_, count)| *count < ENOUGH_TO_TEST);
    let listed = names::listed(small.map(|(label, count)| format!("`{label}` ({count})")));
    if interface.task == Task::Classify && !listed.is_empty() {
        account.note(format!("classes too small to test, with their test samples: {listed}"));
    }
}

impl Dataset {
    /// Splits samples that are in memory, and fits their scaling, as `motenet train` does for files.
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
        let source = guess::shape::source(&samples.values, samples.shape);
        let origins = Origins::numbered("", samples.len());
        let mut found = Found { origins, parts: vec![None], ..Found::new(samples.shape) };
        let (parts, _) =
            split::split(&samples, &mut found, &Schema::default(), seed, &mut Account::default());
        Self::divided(samples, &parts, Interface { source, labels, ..Interface::new(task) })
    }

    /// Divides the samples as `parts` says, and completes `interface` with their scaling.
    fn divided(samples: Samples, parts: &[Option<Part>], mut interface: Interface) -> Result<Self> {
        if !parts.contains(&Some(Part::Train)) || !parts.contains(&Some(Part::Test)) {
            let fix = "give each class several samples or groups, and check that \
             `label` is the right column";
            return Err(Error::new("there are too few samples both to train and to test").fix(fix));
        }
        // The smaller splits are copies, and so is a training split that must also validate.
        let kept = parts.iter().filter(|&&part| part == Some(Part::Train)).count();
        let copied = parts.len() - if parts.contains(&Some(Part::Validation)) { kept } else { 0 };
        memory::afford(samples.values.bytes().len() / parts.len() * copied).map_err(Error::new)?;
        let [train, mut validation, test] = samples.divide(parts);
        if validation.is_empty() {
            validation = train.clone();
        }
        interface.input_scaling = scaling::for_inputs(&train, &interface);
        interface.treatments.truncate(interface.input_scaling.len());
        interface.output_scaling = scaling::for_outputs(&train);
        Ok(Self { train, validation, test, interface })
    }
}
