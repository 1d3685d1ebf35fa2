//! `motenet run`: train, quantise, simulate on a board, report and save.

use std::fmt;

use motenet_sim::{Board, Engine, Firmware, Footprint, Simulation, simulate};
use serde::Serialize;

use super::train::{self, Job, Summary};
use super::{Outcome, note, sim, status};
use crate::network::ModelFile;
use crate::table::grouped;
use crate::{Result, pipeline, predict, report};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    train: train::Args,
    /// A built-in board (see `motenet boards`) or your own TOML file [default: the smallest that fits]
    #[arg(long)]
    board: Option<String>,
}

#[derive(Serialize)]
struct Results {
    #[serde(flatten)]
    simulation: Simulation,
    #[serde(flatten)]
    summary: Summary,
    /// The built-in boards that the model fits, smallest first.
    boards: Vec<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let chosen = args.board.as_deref().map(Board::find).transpose()?;
    let job = Job::prepare(args.train)?;

    // Sizes do not depend on the weights, so a model that cannot fit is refused before training.
    let untrained = pipeline::untrained(&job.architecture, &job.data)?;
    let fits =
        |board: &Board| Footprint::bound(untrained.mote(), board.core, Firmware::Fixed).fits(board);
    let (fitting, mut too_small): (Vec<_>, Vec<_>) = Board::all().into_iter().partition(fits);
    let board = chosen.or_else(|| fitting.first().cloned()).or_else(|| too_small.pop());
    let board = board.expect("there are built-in boards");
    let on_board = |file: &ModelFile, inputs: &[u8]| {
        simulate(file.mote(), &board, Engine::Native, Firmware::Fixed, inputs)
    };
    if !fits(&board) {
        let refusal = on_board(&untrained, &[])?;
        note("nothing was trained; `motenet train` makes the model whatever its size");
        return Ok(Outcome::new(&refusal).failing(sim::failure(&refusal)));
    }

    let (fitted, folder) = job.train()?;
    status(format!("Simulating {} samples on {}", grouped(job.data.test.len()), board.name));
    let simulation =
        on_board(&fitted.model, &predict::tensors(&fitted.model, &job.data.test.values)?)?;
    let mut summary = Summary::new(&job, &fitted);
    let failure = sim::failure(&simulation).or_else(|| job.shortfall(&fitted));
    if failure.is_none() {
        let (recipe, data) = (&job.recipe, &job.data);
        let page =
            report::render(report::Run { recipe, data, fitted: &fitted, simulation: &simulation });
        summary.files = job.save(&folder, &fitted, Some(&page))?;
    }
    let boards = fitting.into_iter().map(|board| board.name).collect();
    Ok(Outcome::new(&Results { simulation, summary, boards }).failing(failure))
}

impl fmt::Display for Results {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.summary)?;
        if !self.boards.is_empty() {
            writeln!(f, "It fits {}.", self.boards.join(", "))?;
        }
        write!(f, "\n{}", self.simulation)
    }
}
