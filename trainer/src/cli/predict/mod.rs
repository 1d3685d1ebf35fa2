//! `motenet predict`: runs a model on pictures, tables, recordings and arrays.

mod text;

use std::path::{Path, PathBuf};

use motenet_core::meaning::{Source, Task};
use motenet_core::model::{Element, Shape};
use rayon::prelude::*;
use serde::Serialize;
use serde_json::Value;

use super::{Outcome, inputs, tell};
use crate::data::{self, Account, Origins, npy};
use crate::network::{Interface, ModelFile};
use crate::pipeline::seen::Seen;
use crate::predict::{self, Prediction};
use crate::{Result, files};

#[derive(clap::Args)]
pub struct Args {
    /// A .mote file
    model: PathBuf,
    /// Pictures, CSV rows or recordings, or .npy, .npz or IDX arrays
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

/// The results for one file, or for all.
#[derive(Default)]
struct Answered {
    entries: Vec<Entry>,
    accounts: Vec<Account>,
    /// The bytes of the array that `--out` writes.
    rows: Vec<u8>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let model = ModelFile::open(&args.model)?;
    let mut interface = model.interface();
    // An array that lacked some rows would no longer line up with its file.
    interface.conventions.drops_gaps &= args.out.is_none();
    let plan = model.mote().plan();
    if let Some(out) = &args.out {
        files::check_apart(out, args.inputs.iter().chain([&args.model]))?;
    }
    let labels = predict::labels(&model);
    let seen = (!args.raw).then(|| Seen::beside(&args.model, &model)).flatten();
    let answer = |path: &PathBuf| args.answer(path, &model, &interface, &labels, seen.as_ref());
    let mut all = Answered::default();
    // Taking the results in order makes the error that of the first bad file.
    for file in Vec::from_par_iter(args.inputs.par_iter().map(answer)) {
        let file = file?;
        all.entries.extend(file.entries);
        all.accounts.extend(file.accounts);
        all.rows.extend(file.rows);
    }
    let Answered { entries: predictions, accounts, rows } = all;
    if let Some(out) = &args.out {
        let tensor = if args.logits { plan.logits } else { plan.output };
        let element = if args.raw { tensor.element } else { Element::F32 };
        let values = rows.len() / element.bytes() / predictions.len();
        let sizes = row_sizes(tensor.shape, values, interface.output_rank);
        npy::write(out, &[vec![predictions.len()], sizes].concat(), element, &rows)?;
    }
    accounts.iter().for_each(tell);
    let out = args.out.map(|out| out.display().to_string());
    Ok(Outcome::new(&Predictions { labels, predictions, out }))
}

impl Args {
    /// Runs the model on each input in one file.
    fn answer(
        &self,
        path: &Path,
        model: &ModelFile,
        interface: &Interface,
        labels: &[String],
        seen: Option<&Seen>,
    ) -> Result<Answered> {
        let input = model.mote().plan().input;
        let mut file = Answered::default();
        let (tensors, origins, preparation) = if self.raw {
            let tensors = npy::read_tensors(path, input.shape, input.element)?;
            let origins = Origins::numbered(path, tensors.len() / input.bytes());
            (tensors, origins, Vec::new())
        } else {
            let data::Inputs { values, origins, preparation, mut account } =
                data::inputs_for(path, interface, input.shape)?;
            inputs::check(&values, &origins, interface, seen, &mut account);
            file.accounts.push(account);
            (predict::tensors(model, &values)?, origins, preparation)
        };
        let is_recording = !self.raw
            && matches!(interface.source, Source::Recording { .. })
            && origins.all[0].line > 0;
        let answers = model.run(&tensors);
        let tensors = Vec::from_iter(tensors.chunks_exact(input.bytes()));
        for (index, prediction) in Prediction::each(model, &answers).enumerate() {
            let origin = origins.all[index];
            let seen = input.element.read(tensors[index], model.mote().io_quantisation().input);
            let entry = Entry {
                input: path.display().to_string(),
                index: if is_recording { index } else { origin.index as usize },
                place: (tensors.len() > 1).then(|| text::place(origin, is_recording)),
                preparation: preparation.clone(),
                drawing: self.show.then(|| text::drawing(seen.collect(), input.shape)),
                ..self.entry(&prediction, interface.task, labels)
            };
            file.rows.extend(self.row(&prediction, &entry));
            file.entries.push(entry);
        }
        Ok(file)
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
