//! `motenet verify`: does the device hold this model, and give the host's bytes?

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

use motenet_core::wire::ModelId;
use motenet_sim::link::{BAUD, Link};
use serde::Serialize;

use super::inputs::SampleArgs;
use super::{Outcome, port};
use crate::network::ModelFile;
use crate::{Error, Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    /// The device's serial port
    #[arg(long, value_name = "DEVICE")]
    port: String,
    /// The port's speed
    #[arg(long, default_value_t = BAUD)]
    baud: NonZeroU32,
    #[command(flatten)]
    inputs: SampleArgs,
}

#[derive(Serialize)]
struct Verified {
    model: ModelId,
    device_model: ModelId,
    samples: usize,
    mismatches: usize,
    retries: usize,
}

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    let (plan, inputs) = (file.mote().plan(), args.inputs.tensors(&file)?);
    let mut link = Link::open(&args.port, args.baud).map_err(port::failure(&args.port))?;
    let (model, device_model) = (ModelId::of(file.bytes()), link.status().model);
    let mut verified = Verified { model, device_model, samples: 0, mismatches: 0, retries: 0 };
    if device_model != model {
        let error = Error::new(format!(
            "the device holds another model: {device_model}, not {model}"
        ))
        .fix("install this one with `motenet flash`, or verify the file that the device has");
        return Ok(Outcome::new(&verified).failing(Some(error.kind(Failure::Mismatch))));
    }

    let expected = file.run(&inputs).outputs;
    let samples = inputs.chunks(plan.input.bytes()).zip(expected.chunks(plan.output.bytes()));
    let (mut output, mut first) = (vec![0; plan.output.bytes()], None);
    for (input, expected) in port::progress(samples.len(), "samples").wrap_iter(samples) {
        link.infer(input, &mut output).map_err(port::failure(&args.port))?;
        if let Some(byte) = output.iter().zip(expected).position(|(device, host)| device != host) {
            first.get_or_insert((verified.samples, byte / plan.output.element.bytes()));
            verified.mismatches += 1;
        }
        verified.samples += 1;
    }
    verified.retries = link.retries();
    let Verified { samples, mismatches, .. } = verified;
    let error = first.map(|(sample, element)| {
        Error::new(format!(
            "the device differs from the host on {mismatches} of {samples} samples, \
             first at sample {sample}, output {element}"
        ))
        .fix("check the firmware's stack and arena; `motenet sim --engine qemu` tests motenet's side")
        .kind(Failure::Mismatch)
    });
    Ok(Outcome::new(&verified).failing(error))
}

impl fmt::Display for Verified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { device_model, samples, mismatches, .. } = self;
        writeln!(f, "device   holds model {device_model}")?;
        match (samples, mismatches) {
            (0, _) => Ok(()),
            (_, 0) => writeln!(f, "outputs  all {samples} are the host's, byte for byte"),
            _ => writeln!(f, "outputs  {mismatches} of {samples} differ from the host's"),
        }
    }
}
