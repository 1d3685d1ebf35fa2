//! `motenet sim`: will it fit, how fast is it, is it the same?

use std::path::PathBuf;

use motenet_sim::Simulation;

use super::Outcome;
use super::inputs::SampleArgs;
use super::target::Target;
use crate::network::ModelFile;
use crate::{Error, Failure, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    #[command(flatten)]
    target: Target,
    #[command(flatten)]
    inputs: SampleArgs,
    /// Keep the board running under QEMU, and print its serial device for `flash` and `verify`
    #[arg(long, conflicts_with_all = ["data", "inputs", "samples"])]
    serve: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    if args.serve {
        return super::serve::run(file.mote(), &args.target);
    }
    let inputs = args.inputs.tensors(&file)?;
    Ok(outcome(&args.target.simulate(file.mote(), &inputs)?))
}

/// A simulation's report, with its [`failure`].
pub fn outcome(simulation: &Simulation) -> Outcome {
    Outcome::new(simulation).failing(failure(simulation))
}

/// The error that a simulation ends in, if the model does not fit or the device disagrees.
pub fn failure(simulation: &Simulation) -> Option<Error> {
    let Simulation { misfit, mismatches, compared, first_mismatch, .. } = simulation;
    let mismatch = (*mismatches > 0).then(|| {
        let first =
            first_mismatch.as_ref().map(|first| format!(", first at {first}")).unwrap_or_default();
        Error::new(format!(
            "the device differs from the host on {mismatches} of {compared} samples{first}"
        ))
        .fix("this is a fault in motenet: please report it, with the model")
        .kind(Failure::Mismatch)
    });
    misfit.clone().or(mismatch)
}
