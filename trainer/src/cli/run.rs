//! `motenet run`: train, quantise, simulate on a board, report and save.

use std::fmt;

use motenet_core::file::Mote;
use motenet_sim::speed::Work;
use motenet_sim::{Board, Needs, Simulation, Speed};
use serde::Serialize;

use super::target::TargetArgs;
use super::train::{self, Job, Summary};
use super::{Outcome, note, sim};
use crate::{Result, network, predict, report};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.required(false).default_value("").hide_default_value(true).help(
    "A built-in board (see `motenet boards`), or your own TOML file [default: the smallest that fits]"
)))]
pub struct Args {
    #[command(flatten)]
    train: train::Args,
    #[command(flatten)]
    target: TargetArgs,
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

    // Sizes do not depend on the weights, and time only so far, so a model that cannot fit is
    // refused before training.
    let untrained = network::blank(&job.graph, &job.data.dataset.interface)?;
    let (mut target, blank) = (args.target, untrained.mote());
    if target.board.is_empty() {
        target.board = likeliest(blank, &target).name;
    }
    let test = &job.data.dataset.test;
    let trial = target.simulate(blank, &predict::tensors(&untrained, &test.select([0]).values)?)?;
    let board = target.board()?;
    let fastest = || Speed::estimate(blank, &board, &Work::least(blank, target.firmware));
    if !trial.has_room() || !trial.fits && fastest().check(&board).is_err() {
        note("nothing was trained; `motenet train` makes the model whatever its size");
        return Ok(sim::outcome(&trial));
    }

    let (fitted, verdict, folder) = job.train()?;
    let (mote, inputs) = (fitted.model.mote(), predict::tensors(&fitted.model, &test.values)?);
    let simulation = target.simulate(mote, &inputs)?;
    let work = Work::of(mote, target.firmware, &inputs);
    let on = |other: Board| match &simulation.speed {
        Some(speed) if other.name == board.name => {
            Needs { board: board.clone(), footprint: simulation.footprint, speed: speed.clone() }
        }
        _ => Needs::new(mote, Board { most_milliseconds: board.most_milliseconds, ..other }, &work),
    };
    let boards = Vec::from_iter(Board::all().into_iter().map(on));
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
            boards: &boards,
        };
        summary.files = job.save(&folder, &fitted, Some(&report::render(subject)))?;
    }
    let boards = boards.into_iter().filter(|on| on.fits()).map(|on| on.board.name).collect();
    Ok(Outcome::new(&Ran { simulation, summary, boards }).failing(failure))
}

/// The smallest board that any weights would fit. Or else the fastest with room, or the roomiest.
fn likeliest(blank: &Mote, target: &TargetArgs) -> Board {
    let work = Work::most(blank, target.firmware);
    let limited = Board::all().into_iter().filter_map(|board| target.limit(board).ok());
    let all = Vec::from_iter(limited.map(|board| Needs::new(blank, board, &work)));
    let roomy = all.iter().filter(|on| on.footprint.fits(&on.board));
    let fastest = roomy.min_by(|a, b| a.speed.milliseconds.total_cmp(&b.speed.milliseconds));
    let chosen = all.iter().find(|on| on.fits()).or(fastest).map(|on| on.board.clone());
    chosen
        .or_else(|| Board::all().into_iter().max_by_key(Board::ram_bytes))
        .expect("there are built-in boards")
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
