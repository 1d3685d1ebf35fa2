//! `motenet inspect`: what a model file holds, and what its numbers mean.

use std::fmt;
use std::path::PathBuf;

use motenet_core::meaning::{Quantisation, Scaling, Source};
use motenet_core::model::{Element, Shape};
use motenet_core::plan::Tensor;
use motenet_sim::simulation::StepRow;
use serde::Serialize;

use super::Outcome;
use crate::Result;
use crate::data::{Goal, names};
use crate::network::{Channel, ModelFile};
use crate::table::{Table, grouped};

/// With more channels than this, text shows only the first ones.
const MOST_CHANNELS: usize = 32;

#[derive(clap::Args)]
pub struct Args {
    /// A .mote file
    model: PathBuf,
}

#[derive(Serialize)]
struct Contents {
    model_bytes: usize,
    arena_bytes: usize,
    weight_bytes: usize,
    macs: u64,
    checksum: String,
    task: Goal,
    source: &'static str,
    /// Readings from one window of a recording to the next.
    #[serde(skip_serializing_if = "Option::is_none")]
    stride: Option<u32>,
    /// Readings a second.
    rate: Option<f32>,
    /// Whether short recordings were padded to a window.
    pads: bool,
    /// The bits of each of a picture's values.
    pixel_bits: Option<u32>,
    /// What else raw input must be like, in sentences.
    notes: Vec<String>,
    channels: Vec<Channel>,
    labels: Vec<String>,
    columns: Vec<String>,
    input: IoTensor,
    output: IoTensor,
    layers: Vec<StepRow>,
}

/// A tensor that the caller fills or reads.
#[derive(Serialize)]
struct IoTensor {
    shape: Shape,
    r#type: &'static str,
    bytes: usize,
    #[serde(flatten)]
    quantisation: Option<Quantisation>,
    scaling: Vec<Scaling>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    let mote = file.mote();
    let interface = file.interface();
    let quantisation = mote.io_quantisation();
    let shape = mote.plan().input.shape;
    let (source, stride) = match interface.source {
        Source::Values => ("values", None),
        Source::Picture => ("pictures", None),
        Source::Handwriting => ("handwriting", None),
        Source::Recording { stride } => ("recordings", Some(stride)),
    };
    Ok(Outcome::new(&Contents {
        model_bytes: file.bytes().len(),
        arena_bytes: mote.plan().arena_bytes,
        weight_bytes: mote.steps().map(|step| step.needs().weight_bytes).sum(),
        macs: mote.macs(),
        checksum: format!("{:08x}", mote.checksum()),
        task: interface.task.into(),
        rate: interface.conventions.rate,
        pads: interface.conventions.pads,
        pixel_bits: interface.pixel_bits(),
        notes: interface.notes(shape),
        channels: interface.channels(shape),
        labels: interface.labels,
        columns: interface.columns,
        input: IoTensor::new(mote.plan().input, quantisation.input, interface.input_scaling),
        output: IoTensor::new(mote.plan().output, quantisation.output, interface.output_scaling),
        layers: mote.steps().map(StepRow::from).collect(),
        source,
        stride,
    }))
}

impl IoTensor {
    fn new(tensor: Tensor, quantisation: Quantisation, scaling: Vec<Scaling>) -> Self {
        let quantisation = (tensor.element != Element::F32).then_some(quantisation);
        let r#type = tensor.element.name();
        Self { shape: tensor.shape, r#type, bytes: tensor.bytes(), quantisation, scaling }
    }

    /// `names` are those of the channels.
    fn scaling_table(&self, names: &[String]) -> Table<5> {
        let mut table = Table::new(["channel", "low", "high", "offset", "gain"]);
        let bound = |end: f32| if end.abs() >= f32::MAX { "none".into() } else { end.to_string() };
        for (index, scaling) in self.scaling.iter().enumerate().take(MOST_CHANNELS) {
            let name = match names.get(index) {
                Some(name) if names.len() == self.scaling.len() => names::shown(name),
                _ if self.scaling.len() == 1 => "all".to_owned(),
                _ => index.to_string(),
            };
            let Scaling { low, high, offset, gain } = *scaling;
            table.row([name, bound(low), bound(high), offset.to_string(), gain.to_string()]);
        }
        table
    }
}

impl fmt::Display for IoTensor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.shape, self.r#type)?;
        if self.shape.positions() > 1 {
            write!(f, ", row by row with channels last")?;
        }
        self.quantisation.map_or(Ok(()), |Quantisation { scale, zero_point }| {
            write!(f, ", scale {scale}, zero point {zero_point}")
        })
    }
}

impl Contents {
    fn write_raw_input(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.notes.iter().try_for_each(|note| writeln!(f, "{note}"))?;
        if !self.channels.is_empty() {
            writeln!(f, "The channels, in order, take:")?;
        }
        let name = |channel: &Channel| names::shown(channel.name.as_deref().unwrap_or_default());
        let listed = self.channels.iter().take(MOST_CHANNELS);
        let width = listed.clone().map(|channel| name(channel).chars().count()).max().unwrap_or(0);
        for channel in listed {
            let takes = channel.takes(|text| format!("`{}`", names::shown(text)));
            writeln!(f, "{:3}  {:width$}  {takes}", channel.index, name(channel))?;
        }
        if self.notes.is_empty() && self.channels.is_empty() { Ok(()) } else { writeln!(f) }
    }
}

impl fmt::Display for Contents {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { input, output, source, checksum, .. } = self;
        let (task, outputs) = match self.task {
            Goal::Classification => ("classification", "classes"),
            Goal::Regression => ("regression", "predicts"),
        };
        writeln!(f, "file      {} bytes, CRC {checksum}", grouped(self.model_bytes))?;
        writeln!(f, "arena     {} bytes", grouped(self.arena_bytes))?;
        writeln!(f, "task      {task} of {source}")?;
        if let Some(stride) = self.stride {
            writeln!(f, "window    {} readings, every {stride}", input.shape.positions())?;
        }
        if !self.labels.is_empty() {
            writeln!(f, "{outputs:9} {}", names::listed(&self.labels))?;
        }
        writeln!(f, "input     {input}\noutput    {output}\n")?;
        writeln!(f, "{}", StepRow::table(&self.layers, self.arena_bytes))?;

        self.write_raw_input(f)?;
        if input.scaling.is_empty() {
            writeln!(f, "The file does not say how raw values are scaled.")?;
        } else {
            writeln!(f, "Raw inputs are clipped to low..high, then become (raw - offset) * gain:")?;
            write!(f, "{}", input.scaling_table(&self.columns))?;
        }
        if self.channels.iter().any(|channel| channel.logarithm) {
            writeln!(
                f,
                "Where the model takes a logarithm, it does so after clipping, to base 2."
            )?;
        }
        if self.channels.len() > MOST_CHANNELS {
            writeln!(f, "--json has all {} channels.", self.channels.len())?;
        }
        if !output.scaling.is_empty() {
            writeln!(f, "\nOutputs return to their own units as output / gain + offset:")?;
            write!(f, "{}", output.scaling_table(&self.labels))?;
        }
        Ok(())
    }
}
