//! Writes a recipe as short, commented TOML.

use motenet_core::model::Shape;
use serde::Serialize;
use toml::{Table, Value};

use super::{Recipe, layer};
use crate::{Error, Result};

/// The keys that come first in their section, in order, and what to say beside each.
const NOTES: [(&str, &str); 33] = [
    ("path", "relative to this file"),
    ("kind", "table, signal, recording, picture, handwriting or grid"),
    ("label", "the column to predict"),
    ("task", "classification or regression"),
    ("columns", "the inputs, in order"),
    ("ignore", "to use one of these, move it to columns"),
    ("words", "each column's, in the order of their codes"),
    ("log", "inputs that span decades"),
    ("missing", "drop, fill or refuse"),
    ("shape", "one sample's sizes, channels last"),
    ("size", "height and width"),
    ("colour", "false makes pictures grey"),
    ("bits", "8 or 16 to a pixel"),
    ("ground", "what transparent parts become: white or black"),
    ("clock", "the column that tells the time"),
    ("rate", "readings a second; other rates are resampled"),
    ("window", "readings in one input"),
    ("stride", "readings from one window to the next"),
    ("pad", "shorter recordings are padded to a window"),
    ("names", "what the files' names say"),
    ("group", "each lies in one split"),
    ("split", "random, or time to hold out the latest"),
    ("optimizer", "sgd, adam or adamw"),
    ("learning_rate", "lower it if the loss jumps about"),
    ("schedule", "constant, cosine or one_cycle"),
    ("batch", "samples in one step"),
    ("epochs", "passes over the data; or set steps"),
    ("steps", "or set epochs"),
    ("patience", "stop after this many epochs with no gain"),
    ("weight_decay", "raise it if the model overfits"),
    ("l2", "raise it if the model overfits"),
    ("class_weights", "true favours rare classes"),
    ("weights", "f32, int8, int4 or ternary; a layer may set its own"),
];

/// Written even at their defaults, since they are what a user tries first.
const ALWAYS: [&str; 4] = ["path", "optimizer", "learning_rate", "batch"];

impl Recipe {
    /// The recipe as a file's text, for inputs of this shape. Each line of `heading` is a comment.
    pub fn to_toml(&self, input: Shape, heading: &[String]) -> Result<String> {
        let graph = self.graph(input)?;
        let shapes = graph.shapes();
        let mut layers = vec![("layers = [".to_owned(), format!("the input is {input}"))];
        for (index, signal) in self.reads_signal(input).enumerate() {
            let resized = (shapes[index + 1] != shapes[index]).then_some(shapes[index + 1]);
            let note = resized.map(|shape| format!("gives {shape}")).unwrap_or_default();
            layers.push((format!("  {},", layer::emit(&self.layers[index], signal)?), note));
        }
        layers.push(("]".to_owned(), String::new()));

        let heading = heading.iter().flat_map(|text| text.lines());
        let comment = |line: &str| format!("# {}\n", line.replace(char::is_control, " "));
        let export = Table::from_iter([("weights".to_owned(), self.weights.name().into())]);
        let parts = [
            heading.map(comment).collect(),
            section("data", &lines(changed_keys(&self.data)?)),
            section("model", &layers),
            section("train", &lines(changed_keys(&self.train)?)),
            section("export", &lines(export)),
        ];
        Ok(parts.join("\n").trim_start().to_owned())
    }
}

fn changed_keys<T: Serialize + Default>(value: &T) -> Result<Table> {
    // By way of text, so that an f32 keeps its short form.
    let table = |value: &T| -> Result<Table> {
        toml::to_string(value).map_err(Error::new)?.parse().map_err(Error::new)
    };
    let mut keys = table(value)?;
    drop_defaults(&mut keys, &table(&T::default())?);
    Ok(keys)
}

fn drop_defaults(keys: &mut Table, defaults: &Table) {
    keys.retain(|key, value| match (value, defaults.get(key)) {
        (Value::Table(inner), Some(Value::Table(defaults))) => {
            drop_defaults(inner, defaults);
            !inner.is_empty()
        }
        (value, default) => ALWAYS.contains(&key) || default != Some(&*value),
    });
}

/// Each key's line, and its note.
fn lines(table: Table) -> Vec<(String, String)> {
    let place = |key: &str| NOTES.iter().position(|(known, _)| *known == key);
    let mut entries: Vec<_> = table.into_iter().collect();
    entries.sort_by_key(|(key, _)| place(key).unwrap_or(NOTES.len()));
    let note = |key: &str| place(key).map_or("", |place| NOTES[place].1).to_owned();
    entries.iter().map(|(key, value)| (format!("{key} = {value}"), note(key))).collect()
}

fn section(name: &str, lines: &[(String, String)]) -> String {
    let noted = lines.iter().filter(|(_, note)| !note.is_empty());
    let width =
        noted.map(|(line, _)| line.chars().count()).filter(|&width| width <= 60).max().unwrap_or(0);
    let line = |(line, note): &(String, String)| {
        if note.is_empty() { format!("{line}\n") } else { format!("{line:width$}  # {note}\n") }
    };
    format!("[{name}]\n{}", lines.iter().map(line).collect::<String>())
}
