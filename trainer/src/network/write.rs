//! Lays out a model file around its steps' parameters.

use bytemuck::{Zeroable, bytes_of, cast_slice};
use motenet_core::file::{CRC, Header, IoQuantisation, MAGIC, Names, Prefix, Section, identify};
use motenet_core::meaning::Quantisation;
use motenet_core::model::Element;
use motenet_core::numbers::{Channel, Format, Head, Rescale};
use motenet_core::plan::{Step, Tensor};

use super::{Graph, Interface, ModelFile, sections};
use crate::{Error, Result};

/// The file that training will give, but with zeros for parameters, to see whether it will fit.
pub fn blank(graph: &Graph, interface: &Interface) -> Result<ModelFile> {
    let tensors = vec![Quantisation::NONE; graph.shapes().len()];
    let zeros = |step: &Step, to: &mut Vec<u8>| {
        let end = to.len() + step.needs().parameter_bytes();
        // As in a trained model, so that it takes the same paths and time.
        if !step.output.is_float() {
            to.extend(bytes_of(&Head {
                low: i8::MIN,
                high: i8::MAX,
                fast_rescale: 1,
                ..Head::zeroed()
            }));
        }
        if step.needs().format == Some(Format::Int8) {
            let channel = Channel { bias: 0, rescale: Rescale::new(0, 0) };
            to.extend(bytes_of(&channel).repeat(step.output.shape.channels));
        }
        to.resize(end, 0);
    };
    ModelFile::new(&write(graph, interface, &tensors, zeros)?).map_err(Error::new)
}

/// A whole file, in the oldest version that can hold it. `parameters` appends one step's.
pub fn write(
    graph: &Graph,
    interface: &Interface,
    tensors: &[Quantisation],
    parameters: impl Fn(&Step, &mut Vec<u8>),
) -> Result<Vec<u8>> {
    let plan = graph.plan();
    let contents = sections::emit(interface, plan.input.shape.channels)?;
    let sections = Vec::from_iter(contents.iter().map(|(tag, bytes)| Section { tag: *tag, bytes }));
    let header = header(graph, interface, &sections)?;
    let pad = |file: &mut Vec<u8>| file.resize(file.len().next_multiple_of(4), 0);
    let mut file = [&[0; size_of::<Prefix>()], &header[..]].concat();
    pad(&mut file);
    file.extend(cast_slice::<_, u8>(&interface.input_scaling));
    file.extend(cast_slice::<_, u8>(&interface.output_scaling));

    let quantisation = |number: usize, tensor: Tensor| {
        if tensor.element == Element::F32 { Quantisation::NONE } else { tensors[number] }
    };
    file.extend(bytes_of(&IoQuantisation {
        input: quantisation(0, plan.input),
        logits: quantisation(graph.logits(), plan.logits),
        output: quantisation(tensors.len() - 1, plan.output),
    }));
    for step in graph.steps() {
        parameters(step, &mut file);
        pad(&mut file);
    }

    let (fingerprint, version) = identify(plan, graph.steps(), &sections);
    let prefix = Prefix {
        magic: MAGIC,
        version,
        file_bytes: file.len() as u32 + 4,
        header_bytes: header.len() as u32,
        fingerprint: fingerprint.to_le_bytes(),
        input_scalings: interface.input_scaling.len() as u32,
        output_scalings: interface.output_scaling.len() as u32,
    };
    file[..size_of::<Prefix>()].copy_from_slice(bytes_of(&prefix));
    file.extend(CRC.checksum(&file).to_le_bytes());
    Ok(file)
}

fn header(graph: &Graph, interface: &Interface, sections: &[Section]) -> Result<Vec<u8>> {
    let mut all = interface.labels.iter().chain(&interface.columns).chain(&interface.label_column);
    if let Some(name) = all.find(|name| name.contains('\0')) {
        return Err(Error::new(format!("the name {name:?} holds a zero byte")).fix("rename it"));
    }
    let terminated = |names: &[String]| String::from_iter(names.iter().flat_map(|n| [n, "\0"]));
    let header = postcard::to_stdvec(&Header {
        labels: Names(terminated(&interface.labels).as_bytes()),
        columns: Names(terminated(&interface.columns).as_bytes()),
        label_column: Names(terminated(interface.label_column.as_slice()).as_bytes()),
        task: interface.task,
        source: interface.source,
        output_rank: interface.output_rank,
        plan: *graph.plan(),
    });
    let steps = graph.steps().iter().fold(header, |bytes, step| postcard::to_extend(step, bytes?));
    sections.iter().fold(steps, |bytes, one| postcard::to_extend(one, bytes?)).map_err(Error::new)
}
