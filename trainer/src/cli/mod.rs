//! The command line. Each command has a file with its `Args` and a `run` that gives an `Outcome`.

mod boards;
mod completions;
mod eval;
mod export;
mod flash;
mod import;
mod inputs;
mod inspect;
mod new;
mod outcome;
mod predict;
mod run;
mod sim;
mod target;
mod train;
mod verify;

use std::process::ExitCode;

use clap::{Parser, Subcommand};

use crate::{Error, Failure, Result};
use outcome::{Outcome, note, progress_bar, spinner, status, tell, warn};

/// From labelled data to a verified neural network on a microcontroller.
#[derive(Parser)]
#[command(name = "motenet", version)]
struct Cli {
    /// Print one JSON object, on failure too
    #[arg(long, global = true)]
    json: bool,
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Look at your data and your board, and write a recipe
    New(new::Args),
    /// Train, quantise, simulate on a board, and write a report
    Run(run::Args),
    /// Train and quantise a recipe's model
    Train(train::Args),
    /// Turn a .tflite file into a model file that gives TensorFlow Lite Micro's bytes
    Import(import::Args),
    /// Show a model's layers, sizes and scaling
    Inspect(inspect::Args),
    /// Score a model on labelled data
    Eval(eval::Args),
    /// Run a model on pictures, table rows, recordings or arrays
    Predict(predict::Args),
    /// Check that a model fits a board, and under QEMU that it gives the host's bytes there
    Sim(sim::Args),
    /// Write a model as a C or Rust library, or as weights to flash
    Export(export::Args),
    /// Put new weights on a device, with a probe or over a serial port
    Flash(flash::Args),
    /// Check that a device holds a model, and gives the host's bytes
    Verify(verify::Args),
    /// List the built-in boards
    Boards(boards::Args),
    /// Print a script that completes these commands in your shell
    Completions(completions::Args),
}

impl Command {
    fn run(self) -> Result<Outcome> {
        match self {
            Self::New(args) => new::run(args),
            Self::Predict(args) => predict::run(args),
            Self::Import(args) => import::run(args),
            Self::Run(args) => run::run(args),
            Self::Train(args) => train::run(args),
            Self::Inspect(args) => inspect::run(args),
            Self::Eval(args) => eval::run(args),
            Self::Sim(args) => sim::run(args),
            Self::Export(args) => export::run(args),
            Self::Flash(args) => flash::run(args),
            Self::Verify(args) => verify::run(args),
            Self::Boards(args) => boards::run(args),
            Self::Completions(args) => completions::run(args),
        }
    }
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    crate::memory::fit_threads();
    match Cli::try_parse() {
        Ok(cli) => cli.command.run().unwrap_or_else(Outcome::from).print(cli.json),
        Err(usage) if usage.use_stderr() && std::env::args_os().any(|arg| arg == "--json") => {
            let message = usage.to_string();
            let message = message.trim_start_matches("error: ").trim_end();
            Outcome::from(Error::new(message).kind(Failure::Usage)).print(true)
        }
        Err(usage) => usage.exit(),
    }
}
