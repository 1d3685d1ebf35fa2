//! `motenet import`: turns a .tflite file into a model file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::{Path, PathBuf};

use motenet_core::meaning::{Scaling, Source, Task};
use motenet_core::plan::Tensor;
use motenet_sim::SCALING_QUESTION;
use serde::Serialize;

use super::{Outcome, warn};
use crate::data::{Goal, names};
use crate::evaluate::Scores;
use crate::import::{Import, ImportOptions, Preset, import};
use crate::table::grouped;
use crate::{Error, Failure, Result, files};

#[derive(clap::Args)]
pub struct Args {
    /// A .tflite file
    file: PathBuf,
    /// The .mote file to write
    #[arg(long, value_name = "MODEL")]
    out: PathBuf,
    /// Labelled data, or `mnist`, to score the model on. A float model is also quantised with it
    #[arg(long, value_name = "PATH")]
    data: Option<PathBuf>,
    /// What training did to raw values
    #[arg(long, conflicts_with_all = ["mean", "std"])]
    scaling: Option<Preset>,
    /// Instead: what it subtracted, as one number or one for each input channel
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "NUMBERS")]
    mean: Vec<f32>,
    /// And what it then divided by
    #[arg(long, value_delimiter = ',', value_name = "NUMBERS")]
    std: Vec<f32>,
    /// For quantities: what training subtracted from them, as one number or one for each
    #[arg(long, value_delimiter = ',', allow_hyphen_values = true, value_name = "NUMBERS")]
    output_mean: Vec<f32>,
    /// And what it then divided them by
    #[arg(long, value_delimiter = ',', value_name = "NUMBERS")]
    output_std: Vec<f32>,
    /// The outputs' names in order, with commas between them, or a file with one to a line
    #[arg(long, value_name = "NAMES|FILE")]
    labels: Option<String>,
    /// The input channels' names, likewise. Tables are then matched by name
    #[arg(long, value_name = "NAMES|FILE")]
    columns: Option<String>,
    /// What the outputs are
    #[arg(long)]
    task: Option<Goal>,
    /// What the inputs are
    #[arg(long)]
    input: Option<InputKind>,
    /// For windows over a recording: the readings from the start of one to the start of the next
    #[arg(long, conflicts_with = "input", value_parser = clap::value_parser!(u32).range(1..))]
    stride: Option<u32>,
    /// Keep filters and units that do nothing, so that retrained weights have the same shape
    #[arg(long)]
    keep_dead_channels: bool,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum InputKind {
    /// Numbers, taken as they are
    Values,
    /// Pictures, resized to the input
    Pictures,
    /// Writing, prepared as MNIST's was: light on dark, cropped and centred
    Handwriting,
}

#[derive(Serialize)]
struct ImportSummary {
    model: String,
    model_bytes: usize,
    arena_bytes: usize,
    macs: u64,
    removed_channels: usize,
    input: String,
    output: String,
    task: Goal,
    labels: Vec<String>,
    /// In words; `None` if it is unknown.
    scaling: Option<String>,
    /// Where the scaling came from.
    #[serde(skip)]
    origin: &'static str,
    /// `test_accuracy` or `test_r2`, and the same with `float_` before it.
    #[serde(flatten)]
    figures: BTreeMap<String, f64>,
    #[serde(skip)]
    scores: [Option<Scores>; 2],
}

pub fn run(args: Args) -> Result<Outcome> {
    let options = ImportOptions {
        scaling: match args.scaling {
            Some(preset) => vec![preset.scaling()],
            None => standardising(&args.mean, &args.std)?,
        },
        output_scaling: standardising(&args.output_mean, &args.output_std)?,
        labels: args.labels.as_deref().map_or(Ok(Vec::new()), name_list)?,
        columns: args.columns.as_deref().map_or(Ok(Vec::new()), name_list)?,
        task: args.task.map(Task::from),
        source: match args.input {
            Some(InputKind::Values) => Some(Source::Values),
            Some(InputKind::Pictures) => Some(Source::Picture),
            Some(InputKind::Handwriting) => Some(Source::Handwriting),
            None => args.stride.map(|stride| Source::Recording { stride }),
        },
        data: args.data,
        keep_dead_channels: args.keep_dead_channels,
    };
    files::check_apart(&args.out, options.data.iter().chain([&args.file]))?;
    let Import { model, removed_channels, scores, float_scores, warnings } =
        import(&args.file, &options)?;
    warnings.iter().for_each(warn);
    model.save(&args.out)?;

    let plan = model.mote().plan();
    let interface = model.interface();
    let described = |tensor: Tensor| format!("{} {}", tensor.element.name(), tensor.shape);
    let figures = [("float_", &float_scores), ("", &scores)].into_iter().filter_map(figure);
    Ok(Outcome::new(&ImportSummary {
        model: args.out.display().to_string(),
        model_bytes: model.bytes().len(),
        arena_bytes: plan.arena_bytes,
        macs: model.mote().macs(),
        removed_channels,
        input: described(plan.input),
        output: described(plan.output),
        task: interface.task.into(),
        scaling: formula(&interface.input_scaling),
        labels: interface.labels,
        origin: match (&options.scaling[..], &options.data) {
            ([], None) => ", as its quantisation shows",
            ([], Some(_)) => ", as the data bears out",
            _ => "",
        },
        figures: figures.collect(),
        scores: [float_scores, scores],
    }))
}

fn figure((prefix, scores): (&str, &Option<Scores>)) -> Option<(String, f64)> {
    let measure = if let Scores::Classes(_) = scores.as_ref()? { "accuracy" } else { "r2" };
    Some((format!("{prefix}test_{measure}"), scores.as_ref()?.score()))
}

/// `(raw - mean) / std` for each channel. One number stands for all, and none for no change.
fn standardising(mean: &[f32], std: &[f32]) -> Result<Vec<Scaling>> {
    let channels = mean.len().max(std.len());
    let sound = [mean, std].iter().all(|list| [0, 1, channels].contains(&list.len()))
        && mean.iter().all(|mean| mean.is_finite())
        && std.iter().all(|&std| std > 0.0 && std.recip().is_normal());
    if !sound {
        let rule = "a mean needs as many numbers as its std, and a std must be above 0";
        return Err(Error::new(rule).kind(Failure::Usage));
    }
    let at = |list: &[f32], channel| list.get(channel).or(list.first()).copied();
    let scaling = |channel| Scaling {
        offset: at(mean, channel).unwrap_or(0.0),
        gain: at(std, channel).unwrap_or(1.0).recip(),
        ..Scaling::IDENTITY
    };
    Ok((0..channels).map(scaling).collect())
}

/// The lines of a file, or if there is no such file, the names between commas.
fn name_list(argument: &str) -> Result<Vec<String>> {
    let path = Path::new(argument);
    let is_file = path.is_file() || !argument.contains(',') && path.extension().is_some();
    let text = if is_file { files::read_text(path)? } else { argument.replace(',', "\n") };
    let names = text.split(['\n', '\r']).map(str::trim).filter(|name| !name.is_empty());
    let names: Vec<_> = names.map(String::from).collect();
    if names.is_empty() {
        return Err(Error::new(format!("`{argument}` holds no names")).fix("give one for each"));
    }
    Ok(names)
}

fn formula(scaling: &[Scaling]) -> Option<String> {
    // Rounded, since the reciprocal of an f32 1/255 is not quite 255.
    let divisor = |gain: f32| format!("{:.5e}", gain.recip()).parse().unwrap_or(f32::NAN);
    Some(match *scaling {
        [] => return None,
        [Scaling { offset: 0.0, gain: 1.0, .. }] => "raw values".into(),
        [Scaling { offset: 0.0, gain, .. }] => format!("raw / {}", divisor(gain)),
        [Scaling { offset, gain, .. }] => format!("(raw - {offset}) / {}", divisor(gain)),
        _ => "(raw - mean) / std, by channel".into(),
    })
}

impl fmt::Display for ImportSummary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { model, input, output, .. } = self;
        let [bytes, arena, macs] =
            [self.model_bytes, self.arena_bytes, self.macs as usize].map(grouped);
        writeln!(f, "Wrote {model}: {bytes} bytes, an arena of {arena} bytes, {macs} MACs.")?;
        if self.removed_channels > 0 {
            let removed = grouped(self.removed_channels);
            writeln!(f, "Left out {removed} dead channels; `--keep-dead-channels` keeps them.")?;
        }
        match &self.scaling {
            Some(scaling) => writeln!(f, "Input   {input}: {scaling}{}", self.origin)?,
            None => writeln!(f, "Input   {input}: scaling unknown")?,
        }
        let (kind, other) = match self.task {
            Goal::Classification => ("classes", "`--task regression` makes them quantities"),
            Goal::Regression => ("quantities", "`--task classification` makes them classes"),
        };
        match self.labels[..] {
            [] => writeln!(f, "Output  {output}: {kind} (`--labels` names them, {other})")?,
            _ => writeln!(f, "Output  {output}: {kind} {}", names::listed(&self.labels))?,
        }
        if let [float, Some(scores)] = &self.scores {
            write!(f, "The {} on {} samples is ", scores.measure(), grouped(scores.samples()))?;
            if let Some(float) = float {
                write!(f, "{} in f32, and in int8 ", float.shown())?;
            }
            writeln!(f, "{}.", scores.shown())?;
        }
        if self.scaling.is_none() {
            writeln!(
                f,
                "How were the inputs scaled? Until it is told, the model takes only its own input\n\
                 tensors (`predict --raw`, `sim --inputs`). To use it on data, {SCALING_QUESTION}."
            )?;
        }
        Ok(())
    }
}
