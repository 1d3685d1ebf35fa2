//! `motenet run`: train, quantise, simulate on a board, report and save.

use std::fmt;

use motenet_sim::{Board, Footprint, Simulation};
use serde::Serialize;

use super::target::TargetArgs;
use super::train::{self, Job, Summary};
use super::{Outcome, note, sim};
use crate::data::Samples;
use crate::network::{self, ModelFile};
use crate::{Result, predict, report};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.required(false).help(
    "A built-in board (see `motenet boards`), or your own TOML file [default: the smallest that fits]"
)))]
pub struct Args {
    #[command(flatten)]
    train: train::Args,
    #[command(flatten)]
    target: Option<TargetArgs>,
}

#[derive(Serialize)]
struct Ran {
    #[serde(flatten)]
    simulation: Simulation,
    #[serde(flatten)]
    summary: Summary,
    /// The built-in boards that the model fits, smallest first.
    boards: Vec<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let job = Job::prepare(args.train)?;

    // Sizes do not depend on the weights, so a model that cannot fit is refused before training.
    let untrained = network::blank(&job.graph, &job.data.dataset.interface)?;
    let firmware = args.target.as_ref().map(|target| target.firmware).unwrap_or_default();
    let fits =
        |board: &Board| Footprint::bound(untrained.mote(), board.isa(), firmware).fits(board);
    let (fitting, too_small): (Vec<_>, Vec<_>) = Board::all().into_iter().partition(fits);
    let likeliest = fitting.first().or(too_small.last()).expect("there are built-in boards");
    let target = args.target.unwrap_or_else(|| TargetArgs::on(&likeliest.name));
    let on_board = |file: &ModelFile, samples: &Samples| {
        target.simulate(file.mote(), &predict::tensors(file, &samples.values)?)
    };
    let trial = on_board(&untrained, &job.data.dataset.test.select([0]))?;
    if !trial.fits {
        note("nothing was trained; `motenet train` makes the model whatever its size");
        return Ok(sim::outcome(&trial));
    }

    let (fitted, verdict, folder) = job.train()?;
    let simulation = on_board(&fitted.model, &job.data.dataset.test)?;
    let mut summary = Summary::new(&job, &fitted, &verdict);
    let failure = simulation.failure().or_else(|| job.shortfall(&fitted));
    if failure.is_none() {
        let subject = report::Subject {
            recipe: &job.recipe,
            data: &job.data.dataset,
            origins: &job.data.origins[1],
            fitted: &fitted,
            verdict: &verdict,
            warnings: &super::outcome::warnings(),
            simulation: &simulation,
        };
        summary.files = job.save(&folder, &fitted, Some(&report::render(subject)))?;
    }
    let boards = fitting.into_iter().map(|board| board.name).collect();
    Ok(Outcome::new(&Ran { simulation, summary, boards }).failing(failure))
}

impl fmt::Display for Ran {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.summary)?;
        if !self.boards.is_empty() {
            writeln!(f, "It fits {}.", self.boards.join(", "))?;
        }
        write!(f, "\n{}", self.simulation)
    }
}
