//! `motenet eval`: scores a model on labelled data.

use std::fmt;
use std::path::PathBuf;

use motenet_core::meaning::Source;
use serde::Serialize;

use super::{Outcome, inputs, tell, warn};
use crate::Result;
use crate::data::{self, Matched};
use crate::evaluate::{Interval, Scores, evaluate};
use crate::network::ModelFile;
use crate::pipeline::seen::{Overlap, Seen};
use crate::pipeline::verdict::certainty;
use crate::table::grouped;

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
    interval: [f64; 2],
    /// The warning of other units, if there is one.
    warning: Option<String>,
    #[serde(skip)]
    remarks: Vec<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let model = ModelFile::open(&args.model)?;
    let interface = model.interface();
    let shape = model.mote().plan().input.shape;
    let Matched { samples, mut origins, is_own_split, mut account } =
        data::load_for(&args.data, &interface, shape)?;
    let seen = Seen::beside(&args.model, &model);
    let overlap = seen.as_ref().map(|seen| seen.overlap(&samples.values, shape.values()));
    let warning = inputs::check(&samples.values, &origins, &interface, seen.as_ref(), &mut account);
    tell(&account);

    let evaluation = evaluate(&model, &samples)?;
    data::count_once(&samples, &mut origins.all);
    let interval = Interval::new(&evaluation, &samples, &origins.all);
    let is_recording = matches!(interface.source, Source::Recording { .. });
    let mut remarks = vec![certainty(interval, &evaluation.scores, is_recording)];
    match overlap {
        Some(Overlap { trained, .. }) if 20 * trained >= samples.len() => warn(format!(
            "{} of these {} samples are training data, which flatters the score; \
             `motenet train` reports it on samples that were held out",
            grouped(trained),
            grouped(samples.len())
        )),
        None if !is_own_split => remarks.push(
            "All of the data is scored, so any that the model was trained on flatters it.".into(),
        ),
        _ => {}
    }
    interval.doubt(&evaluation.scores).iter().for_each(warn);
    Ok(Outcome::new(&Evaluated {
        scores: evaluation.scores,
        interval: [interval.low, interval.high],
        warning,
        remarks,
    }))
}

impl fmt::Display for Evaluated {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scores = &self.scores;
        let samples = grouped(scores.samples());
        writeln!(
            f,
            "{scores}\nThe {} is {} on {samples} samples.",
            scores.measure(),
            scores.shown()
        )?;
        f.write_str(&self.remarks.join("\n"))
    }
}
