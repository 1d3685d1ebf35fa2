//! `motenet completions`: a script that completes commands, flags and boards in a shell.

use clap::{Arg, CommandFactory};
use clap_complete::Shell;
use motenet_sim::Board;
use serde_json::json;

use super::{Cli, Outcome};
use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args) -> Result<Outcome> {
    // A board may also be a file, so only the script is told of a fixed list.
    let boards = Vec::from_iter(Board::all().into_iter().map(|board| &*board.name.leak()));
    let offer_boards =
        |arg: Arg| if arg.get_id() == "board" { arg.value_parser(boards.clone()) } else { arg };
    let mut command = Cli::command().mut_subcommands(|command| command.mut_args(offer_boards));
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut command, "motenet", &mut script);
    let script = String::from_utf8_lossy(&script);
    Ok(Outcome::from_parts(script.to_string(), json!({ "script": script })))
}
