//! `motenet completions`: a script that completes commands, flags and boards in a shell.

use std::fmt;

use clap::builder::PossibleValuesParser;
use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use motenet_sim::Board;
use serde::Serialize;

use super::{Cli, Outcome};
use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

#[derive(Serialize)]
struct Completions {
    script: String,
}

pub fn run(args: Args) -> Result<Outcome> {
    // A board may also be a file, so only the script is told of a fixed list.
    let boards =
        PossibleValuesParser::new(Board::all().into_iter().map(|board| &*board.name.leak()));
    let offer_boards =
        |arg: Arg| if arg.get_id() == "board" { arg.value_parser(boards.clone()) } else { arg };
    let mut command = Cli::command().mut_subcommands(|command| command.mut_args(offer_boards));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "motenet", &mut script);
    Ok(Outcome::new(&Completions { script: String::from_utf8_lossy(&script).into() }))
}

impl fmt::Display for Completions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.script)
    }
}
