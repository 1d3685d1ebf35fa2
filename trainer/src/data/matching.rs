//! Loads data for a model that exists, in that model's terms: its columns, classes and shape.

use std::path::Path;

use motenet_core::meaning::{Source, Task};
use motenet_core::model::Shape;

use super::answers::Answers;
use super::array::sets::{self, Set};
use super::folders::ClassFile;
use super::form::{Content, Form};
use super::recordings::{Recordings, Windowing};
use super::samples::Part;
use super::table::Sheet;
use super::{Found, Samples, Targets, Values, is_bundled, line, mnist, pictures, scaling};
use crate::network::Interface;
use crate::{Error, Result};

/// Labelled samples to score a model on: the data's own test split if it has one, or else all.
pub fn load_for(path: &Path, interface: &Interface, input: Shape) -> Result<Samples> {
    load_part(path, interface, input, Part::Test)
}

/// Labelled samples to calibrate a model on: the data's own training split, or else all.
pub fn calibration_for(path: &Path, interface: &Interface, input: Shape) -> Result<Samples> {
    load_part(path, interface, input, Part::Train)
}

fn load_part(path: &Path, interface: &Interface, shape: Shape, part: Part) -> Result<Samples> {
    let of_part = |mut files: Vec<ClassFile>| {
        if files.iter().any(|file| file.part == Some(part)) {
            files.retain(|file| file.part == Some(part));
        }
        files
    };
    let windowing = windowing(interface, shape);
    let found = if path.as_os_str() == line::NAME {
        points(interface, shape)?
    } else if is_bundled(path) {
        digits(interface, shape, part)?
    } else {
        match (Form::of(path)?, windowing) {
            (Form::Arrays(set), _) => set.read(Some(part), Some(shape))?,
            (Form::Pictures(files), _) => pictures::for_model(&of_part(files), interface, shape)?,
            (Form::Sheet(file), None) => {
                Sheet::open(&file)?.for_model(interface, shape.values())?
            }
            (Form::Sheet(file), Some(windowing)) => {
                let rows = Sheet::open(&file)?.for_model(interface, shape.channels)?;
                Recordings::in_log(rows, path)?.windows(windowing)?
            }
            (Form::Recordings(files), _) => {
                // An imported model does not know its stride, so its windows lie end to end.
                let end_to_end = Windowing { window: shape.positions(), stride: shape.positions() };
                Recordings::for_model(&of_part(files), interface, shape.channels)?
                    .windows(windowing.unwrap_or(end_to_end))?
            }
        }
    };
    Ok(Samples { shape, values: found.values, targets: found.answers.matched(interface, path)? })
}

fn windowing(interface: &Interface, shape: Shape) -> Option<Windowing> {
    let Source::Recording { stride } = interface.source else { return None };
    Some(Windowing { window: shape.positions(), stride: (stride as usize).max(1) })
}

fn points(interface: &Interface, shape: Shape) -> Result<Found> {
    let Samples { values, targets, .. } = line::line(0).test;
    let (1, Task::Regress, Targets::Quantities(y)) = (shape.values(), interface.task, targets)
    else {
        return Err(Error::new(format!("{} is only for a model of y from x", line::NAME)));
    };
    let answers = Answers::Numbers {
        titles: vec!["y".into()],
        values: y.into_iter().map(f64::from).collect(),
    };
    Ok(Found::new(shape, values, answers))
}

fn digits(interface: &Interface, shape: Shape, part: Part) -> Result<Found> {
    let samples = if part == Part::Test { mnist::test() } else { mnist::training() };
    let fits = samples.shape.values() == shape.values() && interface.task == Task::Classify;
    let (true, Values::Bytes(pixels), Targets::Classes(digits)) =
        (fits, samples.values, samples.targets)
    else {
        let cause =
            format!("MNIST is classes of {}, and not for this model of {shape}", samples.shape);
        return Err(Error::new(cause).fix("give the path of data like the model's own"));
    };
    let values = digits.into_iter().map(f64::from).collect();
    let answers = Answers::Numbers { titles: vec!["digit".into()], values };
    Ok(Found::new(shape, pictures::in_model_range(pixels, interface), answers))
}

/// The inputs in one file, which need no answers.
#[derive(Clone, Debug)]
pub struct Inputs {
    /// Raw values, one input after another.
    pub values: Values,
    /// What was done to a picture to make it an input.
    pub preparation: Vec<String>,
}

impl Inputs {
    /// Says so if the values lie far from those that the model was trained on.
    pub fn range_warning(&self, interface: &Interface) -> Option<String> {
        scaling::values_warning(&self.values, interface)
    }
}

/// Reads a picture, a table's rows, a recording's windows or an array's rows as a model's inputs.
pub fn inputs_for(path: &Path, interface: &Interface, input: Shape) -> Result<Inputs> {
    let values = match (Content::of(path)?, windowing(interface, input)) {
        (Content::Picture, _) => {
            let prepared = pictures::prepare(path, input, interface.source)?;
            let values = pictures::in_model_range(prepared.pixels, interface);
            return Ok(Inputs { values, preparation: prepared.steps });
        }
        (Content::Sheet, None) => Sheet::open(path)?.inputs_for(interface, input.values())?,
        (Content::Sheet, Some(windowing)) => windowing.read(path, interface, input.channels)?,
        (Content::Archive, _) => Set::in_archive(path)?.read_inputs(input)?,
        (Content::Array, _) => sets::read_file(path)?
            .into_inputs(input)
            .map_err(|error| Error::in_file(path, error))?,
    };
    Ok(Inputs { values, preparation: Vec::new() })
}
