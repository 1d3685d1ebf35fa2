//! Turns files into samples, strictly as a schema says. Training, scoring and predicting all come
//! this way, so they cannot disagree.

pub mod bind;
pub mod clock;
mod found;
pub mod layout;
pub mod listing;
pub mod recordings;
pub mod rows;

use motenet_core::model::Shape;

use super::answers::{Answers, Names};
use super::array::sets::Loose;
use super::pictures::{self, Format};
use super::{Ground, Kind, Origin, Schema};
use crate::Result;
pub use found::Found;
use layout::Entry;

/// Reads each picture as an input of this shape.
pub fn pictures(entries: &[Entry], shape: Shape, schema: &Schema) -> Result<Found> {
    let is_handwriting = schema.kind == Some(Kind::Handwriting) && shape.channels == 1;
    let paper = if schema.ground == Some(Ground::Black) { 0 } else { u8::MAX };
    let format = Format { shape, is_handwriting, is_deep: schema.bits == Some(16), paper };
    let mut found = Found::new(shape);
    let paths = Vec::from_iter(entries.iter().map(|entry| entry.path.as_path()));
    (found.values, found.preparation) = pictures::read_all(&paths, format)?;
    let mut classes = Names::default();
    for entry in entries {
        let mut origin = found.next_file(&entry.path, entry.part);
        origin.group = entry.group.as_ref().map_or(origin.group, |name| found.groups.code(name));
        found.origins.all.push(origin);
        entry.class.iter().for_each(|class| classes.push(class));
    }
    found.answers = (classes.codes.len() == entries.len()).then_some(Answers::Names(classes));
    Ok(found)
}

/// Takes each row of the arrays as an input of this shape.
pub fn arrays(arrays: Vec<Loose>, shape: Shape) -> Result<Found> {
    let mut found = Found::new(shape);
    for Loose { member, inputs, answers } in arrays {
        let values = inputs.into_inputs(shape).map_err(|error| member.error(error))?;
        let samples = values.len() / shape.values();
        if let Some(labels) = answers.as_ref().map(Answers::len).filter(|&all| all != samples) {
            return Err(member.error(format!("there are {labels} labels for {samples} inputs")));
        }
        let first = found.next_file(&member.path(), member.part);
        found.origins.all.extend((0..samples as u32).map(|index| {
            let run = first.run + index;
            Origin { index, count: 1, run, group: run, ..first }
        }));
        found.append(values, answers).map_err(|error| member.error(error))?;
    }
    Ok(found)
}
