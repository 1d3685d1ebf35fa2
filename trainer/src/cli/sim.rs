//! `motenet sim`: will it fit, how fast is it, is it the same?

use std::path::PathBuf;
use std::sync::mpsc;

use motenet_core::file::Mote;
use motenet_sim::Simulation;
use motenet_sim::serial::Server;
use serde_json::json;

use super::Outcome;
use super::inputs::SampleArgs;
use super::target::TargetArgs;
use crate::network::ModelFile;
use crate::{Error, Result};

#[derive(clap::Args)]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    #[command(flatten)]
    inputs: SampleArgs,
    /// Keep the board running under QEMU, and print its serial device for `flash` and `verify`
    #[arg(long, conflicts_with_all = ["data", "inputs", "samples"])]
    serve: bool,
}

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    if args.serve {
        return serve(file.mote(), &args.target);
    }
    let inputs = args.inputs.tensors(&args.model, &file)?;
    Ok(outcome(&args.target.simulate(file.mote(), &inputs)?))
}

/// A simulation's report, with the error that it ends in.
pub fn outcome(simulation: &Simulation) -> Outcome {
    Outcome::new(simulation).failing(simulation.failure())
}

fn serve(mote: &Mote, target: &TargetArgs) -> Result<Outcome> {
    let server = Server::start(&target.serial_firmware(mote)?)?;
    let (interrupt, interrupted) = mpsc::channel();
    ctrlc::set_handler(move || _ = interrupt.send(())).map_err(Error::new)?;
    let board = target.board()?.name;
    let text = format!("{board} answers on {} until Ctrl-C", server.port);
    let outcome = Outcome::from_parts(text, json!({ "port": server.port, "board": board }));
    Ok(outcome.then(move || server.run(|wait| interrupted.recv_timeout(wait).is_ok())))
}
