//! `motenet verify`: does the device hold this model, and give the host's bytes?

use std::fmt;
use std::num::NonZeroU32;
use std::path::PathBuf;

use motenet_core::wire::ModelId;
use motenet_sim::link::{BAUD, Link, LinkError};
use serde::Serialize;

use super::inputs::SampleArgs;
use super::{Outcome, progress_bar};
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
    let plan = file.mote().plan();
    let inputs = args.inputs.tensors(&args.model, &file)?;
    let mut link = Link::open(&args.port, args.baud).map_err(LinkError::on(&args.port))?;
    let model = ModelId::of(file.bytes());
    let device_model = link.status().model;
    let mut verified = Verified { model, device_model, samples: 0, mismatches: 0, retries: 0 };
    if device_model != model {
        let cause = format!("the device holds another model: {device_model}, not {model}");
        let fix = "install this one with `motenet flash`, or verify the file that the device has";
        return Ok(mismatch(&verified, cause, fix));
    }

    let expected = file.run(&inputs).outputs;
    let samples = inputs.chunks(plan.input.bytes()).zip(expected.chunks(plan.output.bytes()));
    let mut output = vec![0; plan.output.bytes()];
    let mut first = None;
    for (input, expected) in progress_bar(samples.len(), "samples").wrap_iter(samples) {
        link.infer(input, &mut output).map_err(LinkError::on(&args.port))?;
        if let Some(byte) = output.iter().zip(expected).position(|(device, host)| device != host) {
            first.get_or_insert((verified.samples, byte / plan.output.element.bytes()));
            verified.mismatches += 1;
        }
        verified.samples += 1;
    }
    verified.retries = link.retries();
    let Verified { samples, mismatches, .. } = verified;
    let Some((sample, element)) = first else { return Ok(Outcome::new(&verified)) };
    let cause = format!(
        "the device differs from the host on {mismatches} of {samples} samples, \
         first at sample {sample}, output {element}"
    );
    let fix =
        "check the firmware's stack and arena; `motenet sim --engine qemu` tests motenet's side";
    Ok(mismatch(&verified, cause, fix))
}

fn mismatch(verified: &Verified, cause: String, fix: &str) -> Outcome {
    Outcome::new(verified).failing(Some(Error::new(cause).fix(fix).kind(Failure::Mismatch)))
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
