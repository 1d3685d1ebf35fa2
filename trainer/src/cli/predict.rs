//! `motenet predict`: runs a model on pictures, tables, recordings and arrays.

use std::fmt;
use std::io::IsTerminal;
use std::path::PathBuf;

use motenet_core::meaning::{Source, Task};
use motenet_core::model::{Element, Shape};
use serde::Serialize;
use serde_json::Value;

use super::{Outcome, note};
use crate::data::names::shown;
use crate::data::{self, npy};
use crate::network::{Interface, ModelFile};
use crate::predict::{self, Prediction};
use crate::{Result, files};

/// The classes that are listed for a file with one input.
const LIKELIEST: usize = 5;

#[derive(clap::Args)]
pub struct Args {
    /// A .mote file
    model: PathBuf,
    /// PNG or JPEG pictures, CSV rows or recordings, or .npy, .npz or IDX arrays
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// Take the model's own input tensors from .npy files, and give its output tensors
    #[arg(long)]
    raw: bool,
    /// Give the input of the final softmax
    #[arg(long)]
    logits: bool,
    /// Write the results as an array, with a row for each input
    #[arg(long, value_name = "FILE.npy")]
    out: Option<PathBuf>,
    /// Draw each picture as the network saw it
    #[arg(long)]
    show: bool,
}

#[derive(Serialize)]
struct Predictions {
    /// The classes in the order of `probabilities`, or the quantities in the order of `values`.
    labels: Vec<String>,
    predictions: Vec<Entry>,
    warnings: Vec<String>,
    out: Option<String>,
}

/// One input's results. Each key is there only where it applies.
#[derive(Default, Serialize)]
struct Entry {
    input: String,
    /// Which of its file's rows or windows it is, from 0.
    index: usize,
    #[serde(skip)]
    place: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    probabilities: Vec<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    values: Vec<f32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    output: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    logits: Vec<Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    preparation: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    drawing: Option<String>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let model = ModelFile::open(&args.model)?;
    let (interface, plan) = (model.interface(), *model.mote().plan());
    args.check_out()?;
    let outputs = plan.output.shape.values();
    let label = |index: usize| interface.labels.get(index).cloned().unwrap_or(index.to_string());
    let labels: Vec<String> = (0..interface.answers(outputs)).map(label).collect();
    let (mut predictions, mut warnings, mut array) = (Vec::new(), Vec::new(), Vec::new());
    for path in &args.inputs {
        let (tensors, preparation) = if args.raw {
            (npy::read_tensors(path, plan.input.shape, plan.input.element)?, Vec::new())
        } else {
            let inputs = data::inputs_for(path, &interface, plan.input.shape)?;
            let warning = inputs.range_warning(&interface);
            warnings.extend(warning.map(|warning| format!("{}: {warning}", path.display())));
            (predict::tensors(&model, &inputs.values)?, inputs.preparation)
        };
        let answers = model.run(&tensors);
        let inputs = tensors.chunks_exact(plan.input.bytes());
        let count = inputs.len();
        for (index, (prediction, input)) in
            Prediction::each(&model, &answers).zip(inputs).enumerate()
        {
            let seen = || plan.input.element.read(input, model.mote().edges().input).collect();
            let entry = Entry {
                input: path.display().to_string(),
                index,
                place: (count > 1).then(|| place(&interface, plan.input.shape, index)),
                preparation: preparation.clone(),
                drawing: args.show.then(|| drawing(seen(), plan.input.shape)),
                ..args.entry(&prediction, interface.task, &labels)
            };
            array.extend(args.row(&prediction, &entry));
            predictions.push(entry);
        }
    }
    if let Some(out) = &args.out {
        let tensor = if args.logits { plan.logits } else { plan.output };
        let element = if args.raw { tensor.element } else { Element::F32 };
        let values = array.len() / element.bytes() / predictions.len();
        let sizes = row_sizes(tensor.shape, values, interface.output_rank);
        npy::write(out, &[vec![predictions.len()], sizes].concat(), element, &array)?;
    }
    warnings.iter().for_each(note);
    let out = args.out.map(|out| out.display().to_string());
    Ok(Outcome::new(&Predictions { labels, predictions, warnings, out }))
}

impl Args {
    fn check_out(&self) -> Result<()> {
        let inputs = self.inputs.iter().chain([&self.model]);
        self.out.iter().try_for_each(|out| files::check_apart(out, inputs.clone()))
    }

    fn entry(&self, prediction: &Prediction, task: Task, labels: &[String]) -> Entry {
        let mut entry = Entry::default();
        match task {
            Task::Classify => {
                entry.label = labels.get(prediction.class()).cloned();
                entry.probabilities = prediction.probabilities();
            }
            Task::Regress => entry.values = prediction.values(),
        }
        let number = |value: f32| {
            if value == value as i32 as f32 { (value as i32).into() } else { value.into() }
        };
        let numbers = |values: Vec<f32>| values.into_iter().map(number).collect();
        match (self.raw, self.logits) {
            (true, false) => entry.output = numbers(prediction.tensor(false)),
            (true, true) => entry.logits = numbers(prediction.tensor(true)),
            (false, true) => entry.logits = numbers(prediction.real_logits()),
            (false, false) => {}
        }
        entry
    }

    /// The bytes of one input's row in the array.
    fn row(&self, prediction: &Prediction, entry: &Entry) -> Vec<u8> {
        let floats = |values: &[f32]| values.iter().flat_map(|value| value.to_le_bytes()).collect();
        match (self.raw, self.logits) {
            (true, false) => prediction.output.into(),
            (true, true) => prediction.logits.into(),
            (false, true) => floats(&prediction.real_logits()),
            (false, false) if entry.values.is_empty() => floats(&entry.probabilities),
            (false, false) => floats(&entry.values),
        }
    }
}

/// The sizes of an array's row that holds so many values for a tensor of this shape.
fn row_sizes(shape: Shape, values: usize, rank: u8) -> Vec<usize> {
    let sizes = [shape.height, shape.width, values / shape.positions()];
    let hidden = sizes.iter().take(3usize.saturating_sub(rank.into()));
    sizes[hidden.take_while(|&&size| size == 1).count()..].into()
}

/// Where in its file an input is.
fn place(interface: &Interface, shape: Shape, index: usize) -> String {
    let Source::Recording { stride } = interface.source else {
        return format!("sample {}", index + 1);
    };
    let first = index * stride as usize;
    format!("readings {} to {}", first + 1, first + shape.positions())
}

/// An input's brightness, in two letters to a position.
fn drawing(values: Vec<f32>, shape: Shape) -> String {
    const SHADES: &[u8] = b" .:-=+*#%@";
    let channels = if shape.height > 1 { shape.channels } else { 1 };
    let brightness: Vec<f32> = values.chunks(channels).map(|pixel| pixel.iter().sum()).collect();
    let [darkest, brightest] =
        [f32::min, f32::max].map(|pick| brightness.iter().copied().reduce(pick).unwrap_or(0.0));
    let shade = |&value: &f32| {
        let level = (value - darkest) / (brightest - darkest) * (SHADES.len() - 1) as f32;
        [char::from(SHADES[level.round() as usize]); 2]
    };
    let width = if shape.height > 1 { shape.width } else { shape.channels };
    let row = |row: &[f32]| format!("|{}|", String::from_iter(row.iter().flat_map(shade)));
    brightness.chunks(width).map(row).collect::<Vec<_>>().join("\n")
}

impl fmt::Display for Predictions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(out) = &self.out {
            return write!(f, "wrote {} predictions to {out}", self.predictions.len());
        }
        let has_bars = std::io::stdout().is_terminal();
        let labels: Vec<String> = self.labels.iter().map(|label| shown(label)).collect();
        let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
        let class = |entry: &Entry, class: usize| {
            let probability = entry.probabilities[class];
            let bar = "█".repeat(if has_bars { (30.0 * probability).round() as usize } else { 0 });
            format!("{:width$} {:5.1}% {bar}", labels[class], 100.0 * probability)
                .trim_end()
                .to_owned()
        };
        for entry in &self.predictions {
            // A stable sort puts the first of equals first, as the chip does.
            let mut ranked: Vec<usize> = (0..entry.probabilities.len()).collect();
            ranked.sort_by(|&a, &b| entry.probabilities[b].total_cmp(&entry.probabilities[a]));
            let numbers = entry.output.iter().chain(&entry.logits).map(Value::to_string);
            let quantities = labels.iter().zip(&entry.values);
            let answer = match (Vec::from_iter(numbers).join(" "), &entry.label) {
                (numbers, _) if !numbers.is_empty() => numbers,
                (_, Some(_)) if entry.place.is_some() => class(entry, ranked[0]),
                (_, Some(label)) => shown(label),
                (_, None) => {
                    Vec::from_iter(quantities.map(|(name, value)| format!("{name} = {value}")))
                        .join(", ")
                }
            };
            match &entry.place {
                Some(place) => writeln!(f, "{}, {place}: {answer}", entry.input)?,
                None => writeln!(f, "{}: {answer}", entry.input)?,
            }
            for &likely in ranked.iter().take(LIKELIEST).filter(|_| entry.place.is_none()) {
                writeln!(f, "  {}", class(entry, likely))?;
            }
            if !entry.preparation.is_empty() {
                writeln!(f, "  prepared: {}", entry.preparation.join(", "))?;
            }
            entry.drawing.iter().try_for_each(|drawing| writeln!(f, "{drawing}"))?;
        }
        Ok(())
    }
}
