//! `motenet eval`: scores a model on labelled data.

use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use super::{Outcome, warn};
use crate::evaluate::{Scores, evaluate};
use crate::network::ModelFile;
use crate::table::grouped;
use crate::{Result, data};

#[derive(clap::Args)]
pub struct Args {
    /// A .mote file
    model: PathBuf,
    /// A file or folder, or `mnist`. Its test split is used if it has one, and otherwise all of it
    #[arg(long, value_name = "PATH")]
    data: PathBuf,
}

#[derive(Serialize)]
struct Evaluated {
    #[serde(flatten)]
    scores: Scores,
    warning: Option<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let model = ModelFile::open(&args.model)?;
    let interface = model.interface();
    let samples = data::load_for(&args.data, &interface, model.mote().plan().input.shape)?;
    let warning = data::range_warning(&samples.values, &interface);
    warning.iter().for_each(warn);
    Ok(Outcome::new(&Evaluated { scores: evaluate(&model, &samples)?.scores, warning }))
}

impl fmt::Display for Evaluated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = &self.scores;
        let samples = grouped(scores.samples());
        write!(f, "{scores}\nThe {} is {} on {samples} samples.", scores.measure(), scores.shown())
    }
}
