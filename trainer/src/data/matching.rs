//! Loads data for a model that exists, in that model's terms: its columns, classes and shape.

use std::path::Path;

use motenet_core::meaning::Task;
use motenet_core::model::Shape;

use super::answers::Answers;
use super::array::sets::{self, Set};
use super::folders::ClassFile;
use super::form::{Content, Form};
use super::recordings::{Recordings, Windowing};
use super::samples::Part;
use super::table::Sheet;
use super::{Found, Samples, Targets, Values, is_bundled, line, mnist, pictures};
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
    let found = if path.as_os_str() == line::NAME {
        points(interface, shape)?
    } else if is_bundled(path) {
        digits(interface, shape, part)?
    } else {
        match (Form::of(path)?, Windowing::of_model(interface, shape)) {
            (Form::Arrays(set), _) => set.read(Some(part), Some(shape))?,
            (Form::Pictures(files), _) => pictures::for_model(&of_part(files), interface, shape)?,
            (Form::Sheet(file), None) => {
                Sheet::open(&file)?.for_model(interface, shape.values())?
            }
            (Form::Sheet(file), Some(windowing)) => {
                let rows = Sheet::open(&file)?.for_model(interface, shape.channels)?;
                Recordings::in_log(rows, path)?.windows(windowing)?
            }
            (Form::Recordings(files), windowing) => {
                // An imported model does not know its stride, so its windows lie end to end.
                let windowing = windowing.unwrap_or(Windowing { shape, stride: shape.positions() });
                Recordings::for_model(&of_part(files), interface, shape)?.windows(windowing)?
            }
        }
    };
    Ok(Samples { shape, values: found.values, targets: found.answers.matched(interface, path)? })
}

fn points(interface: &Interface, shape: Shape) -> Result<Found> {
    let Samples { values, targets, .. } = line::line(0).test;
    match targets {
        Targets::Quantities(y) if shape.values() == 1 && interface.task == Task::Regress => {
            Ok(Found::new(shape, values, Answers::numbers("y", y)))
        }
        _ => Err(Error::new(format!("{} is only for a model of y from x", line::NAME))),
    }
}

fn digits(interface: &Interface, shape: Shape, part: Part) -> Result<Found> {
    let Samples { shape: own, values, targets } =
        if part == Part::Test { mnist::test() } else { mnist::training() };
    let fits = own.values() == shape.values() && interface.task == Task::Classify;
    let (true, Values::Bytes(pixels), Targets::Classes(digits)) = (fits, values, targets) else {
        let cause = format!("MNIST is classes of {own}, and not for this model of {shape}");
        return Err(Error::new(cause).fix("give the path of data like the model's own"));
    };
    let values = pictures::in_model_range(pixels, interface);
    Ok(Found::new(shape, values, Answers::numbers("digit", digits)))
}

/// The inputs in one file, which need no answers.
pub struct Inputs {
    /// Raw values, one input after another.
    pub values: Values,
    /// What was done to a picture to make it an input.
    pub preparation: Vec<String>,
}

/// Reads a picture, a table's rows, a recording's windows or an array's rows as a model's inputs.
pub fn inputs_for(path: &Path, interface: &Interface, input: Shape) -> Result<Inputs> {
    let mut preparation = Vec::new();
    let values = match (Content::of(path)?, Windowing::of_model(interface, input)) {
        (Content::Picture, _) => {
            let pixels = pictures::prepare(path, input, interface.source, &mut preparation)?;
            pictures::in_model_range(pixels, interface)
        }
        (Content::Sheet, None) => Sheet::open(path)?.inputs_for(interface, input.values())?,
        (Content::Sheet, Some(windowing)) => windowing.read(path, interface)?,
        (Content::Archive, _) => Set::in_archive(path)?.read_inputs(input)?,
        (Content::Array, _) => {
            sets::read_file(path)?.into_inputs(input).map_err(|e| Error::in_file(path, e))?
        }
    };
    Ok(Inputs { values, preparation })
}
