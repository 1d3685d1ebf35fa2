//! Reads a recipe from TOML.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use motenet_core::model::Format;
use serde::Deserialize;
use toml::Spanned;

use super::Recipe;
use super::layer::{self, Table};
use super::text::Text;
use crate::train::Settings;
use crate::{Error, Result, data};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    data: data::Options,
    model: ModelSection,
    #[serde(default)]
    train: Settings,
    #[serde(default)]
    export: ExportSection,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelSection {
    layers: Spanned<Vec<Spanned<Table>>>,
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
struct ExportSection {
    weights: Option<Format>,
}

/// The text that a recipe came from.
#[derive(Clone, Debug)]
pub struct Origin {
    text: Text,
    /// Where the list of layers stands, then each layer.
    spans: Vec<Range<usize>>,
}

impl Origin {
    /// Places an error at a layer, counted from 1; 0 is the list as a whole.
    pub fn at(&self, layer: usize, error: Error) -> Error {
        self.text.at(self.spans.get(layer).unwrap_or(&self.spans[0]).clone(), error)
    }
}

/// Reads the contents of a recipe file. Its data's path is relative to the file's folder.
pub fn recipe(path: &Path, contents: String) -> Result<Recipe> {
    let text = Text { path: path.to_owned(), contents };
    let Document { mut data, model, train, export } =
        toml::from_str(&text.contents).map_err(|error| text.explain(&error))?;
    check_values(&text, &data, &train)?;
    // Without a path here, the command line must give one.
    if !data.path.as_os_str().is_empty() {
        data = data.relative_to(&path.with_file_name(""));
    }
    let weights = export.weights.unwrap_or(Format::Int8);
    let tables = model.layers.get_ref();
    let layers = layer::parse_all(&text, tables, weights)?;
    let spans = [model.layers.span()].into_iter().chain(tables.iter().map(Spanned::span)).collect();
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Recipe { name, data, layers, weights, train, origin: Some(Origin { text, spans }) })
}

/// Places the first value that cannot work. Each fault's message starts with its key, in backticks.
fn check_values(text: &Text, data: &data::Options, train: &Settings) -> Result<()> {
    let (section, error) = match (data.check(), train.check()) {
        (Err(error), _) => ("data", error),
        (_, Err(bad)) => ("train", Error::new(format!("`{}` {}", bad.key, bad.cause))),
        _ if train.epochs.is_some() && train.steps.is_some() => {
            ("train", Error::new("`steps` and `epochs` are both set").fix("keep one of them"))
        }
        _ => return Ok(()),
    };
    let sections: BTreeMap<String, Table> = toml::from_str(&text.contents).unwrap_or_default();
    let key = error.message.split('`').nth(1);
    let value = key.and_then(|key| sections.get(section)?.get(key));
    Err(text.at(value.map(Spanned::span).unwrap_or_default(), error))
}
