//! `motenet train`: from a recipe to model files. `run` starts the same way.

mod progress;
mod summary;

use std::error::Error as _;
use std::path::{Path, PathBuf};

use motenet_core::meaning::Task;

use super::{Outcome, note, spinner, tell, warn};
use crate::data::{self, Loaded};
use crate::network::Graph;
use crate::pipeline::Fitted;
use crate::pipeline::folder::{FLOAT_MODEL, Folder, MODEL, REPORT, SEEN};
use crate::pipeline::seen::Seen;
use crate::pipeline::verdict::Verdict;
use crate::recipe::Recipe;
use crate::table::grouped;
use crate::{Error, Result, train};
pub use summary::Summary;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A TOML file, or a built-in recipe: linear, softmax, mlp, deep, cnn, small, nano or best
    recipe: String,
    /// Train on this file or folder instead of the recipe's
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// The folder for the results [default: out/RECIPE]
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Decides the splits, the starting weights and the order of samples
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The most threads to use [default: one for each core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    threads: Option<u16>,
    /// Train for this many steps instead of the recipe's
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1_000_000_000))]
    steps: Option<u32>,
    /// Carry on from the checkpoint of a run that was stopped
    #[arg(long)]
    resume: bool,
    /// Fail, and replace nothing, if the test accuracy (or R²) is lower: 0.97 or 97%
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    min_accuracy: Option<f64>,
}

fn fraction(text: &str) -> std::result::Result<f64, &'static str> {
    let (digits, whole) = text.strip_suffix('%').map_or((text, 1.0), |digits| (digits, 100.0));
    let fraction = digits.parse().map(|number: f64| number / whole).ok();
    fraction.filter(|fraction| (0.0..=1.0).contains(fraction)).ok_or("write it as 0.97 or 97%")
}

pub fn run(args: Args) -> Result<Outcome> {
    let job = Job::prepare(args)?;
    let (fitted, verdict, folder) = job.train()?;
    let mut summary = Summary::new(&job, &fitted, &verdict);
    let failure = job.shortfall(&fitted);
    if failure.is_none() {
        summary.files = job.save(&folder, &fitted, None)?;
    }
    Ok(Outcome::new(&summary).failing(failure))
}

/// A recipe with its data, ready to train.
pub struct Job {
    pub recipe: Recipe,
    pub data: Loaded,
    pub graph: Graph,
    out: PathBuf,
    args: Args,
}

impl Job {
    /// Reads the recipe and its data, and checks that they suit each other.
    pub fn prepare(args: Args) -> Result<Self> {
        if let Some(threads) = args.threads {
            let pool = rayon::ThreadPoolBuilder::new().num_threads(threads.into());
            // An error with no source means that `fit_threads` has started the pool already.
            if let Some(error) = pool.build_global().err().filter(|error| error.source().is_some())
            {
                let cause = format!("cannot start threads: {error}");
                return Err(Error::new(cause).fix("lower --threads"));
            }
        }
        let mut recipe = Recipe::load(&args.recipe)?;
        recipe.data.path = args.data.clone().unwrap_or(recipe.data.path);
        recipe.train.seed = args.seed.unwrap_or(recipe.train.seed);
        recipe.train.steps = args.steps.map(|steps| steps as usize).or(recipe.train.steps);
        if recipe.data.path.as_os_str().is_empty() {
            return Err(Error::in_file(Path::new(&args.recipe), "the recipe names no data")
                .fix("set `path` under [data], or give --data"));
        }
        let data = recipe.load_data()?;
        tell(&data.account);
        let graph = recipe.graph_for(&data.dataset)?;
        let out = args.out.clone().unwrap_or_else(|| Path::new("out").join(&recipe.name));
        Ok(Self { recipe, data, graph, out, args })
    }

    /// Claims the output folder, then trains, quantises and tests.
    pub fn train(&self) -> Result<(Fitted, Verdict, Folder)> {
        let folder = Folder::claim(&self.out)?;
        let has_checkpoint = folder.checkpoint().exists();
        if self.args.resume && !has_checkpoint {
            note(format!("{} holds no checkpoint, so training starts afresh", self.out.display()));
        } else if !self.args.resume && has_checkpoint {
            let aside = folder.set_checkpoint_aside()?;
            note(format!("without --resume, the earlier checkpoint is now {}", aside.display()));
        }
        let options = train::Options {
            threads: self.args.threads.map_or(0, usize::from),
            checkpoint: Some(folder.checkpoint()),
            resume: self.args.resume && has_checkpoint,
            // 0.1.0 clipped a quantity's far values.
            is_resplit: self.data.account.is_changed
                || self.data.dataset.interface.task == Task::Regress,
            ..train::Options::default()
        };

        let Self { recipe, data: Loaded { dataset: data, .. }, graph, .. } = self;
        let title = format!("Training {} on {} samples", recipe.name, grouped(data.train.len()));
        let mut bar = progress::Bar::start(&title, data.interface.task)?;
        let show = move |progress: &train::Progress| bar.show(progress);
        let trained = train::train(graph.model(), data, &recipe.train, &options, show)?;
        if trained.interrupted {
            let cause = format!("stopped at step {}, and saved a checkpoint", trained.steps);
            return Err(Error::new(cause).fix(progress::RESUME));
        }
        let waiting = spinner("quantising and testing");
        let fitted = Fitted::new(trained, data)?;
        let verdict = Verdict::new(&fitted, &self.data);
        drop(waiting);
        verdict.warnings.iter().for_each(warn);
        Ok((fitted, verdict, folder))
    }

    /// The failure that `--min-accuracy` asks for.
    pub fn shortfall(&self, fitted: &Fitted) -> Option<Error> {
        let score = fitted.test.score();
        let least = self.args.min_accuracy.filter(|&least| score < least || score.is_nan())?;
        let [score, least] = [score, least].map(|score| fitted.test.scores.show(score));
        let cause = format!("the test score of {score} is below --min-accuracy {least}");
        Some(Error::new(format!("{cause}, so nothing in {} was replaced", self.out.display())))
    }

    /// Replaces the folder's outputs, and gives their paths.
    pub fn save(
        &self,
        folder: &Folder,
        fitted: &Fitted,
        report: Option<&str>,
    ) -> Result<Vec<String>> {
        progress::unless_interrupted()?;
        let mut outputs = vec![(MODEL, fitted.model.bytes()), (FLOAT_MODEL, fitted.float.bytes())];
        outputs.extend(report.map(|page| (REPORT, page.as_bytes())));
        let seen = (!data::is_bundled(&self.recipe.data.path))
            .then(|| Seen::encode(fitted, &self.data.dataset));
        folder.replace(&[&outputs[..], &[(SEEN, &seen.unwrap_or_default())]].concat())?;
        Ok(outputs.iter().map(|(name, _)| self.out.join(name).display().to_string()).collect())
    }
}
