//! Reads a recipe from TOML.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use motenet_core::model::Format;
use serde::Deserialize;
use toml::Spanned;

use super::Recipe;
use super::layer::{self, Keys};
use super::text::Text;
use crate::train::Settings;
use crate::{Error, Result, data};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    data: data::DataOptions,
    model: ModelSection,
    #[serde(default)]
    train: Settings,
    #[serde(default)]
    export: ExportSection,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelSection {
    layers: Spanned<Vec<Spanned<Keys>>>,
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

/// Places the first value that cannot work.
fn check_values(text: &Text, data: &data::DataOptions, train: &Settings) -> Result<()> {
    let (section, key, error) = match (data.check(), train.check()) {
        (Err((key, error)), _) => ("data", key, error),
        (_, Err(bad)) => ("train", bad.key, Error::new(format!("`{}` {}", bad.key, bad.cause))),
        _ if train.epochs.is_some() && train.steps.is_some() => {
            let error = Error::new("`steps` and `epochs` are both set").fix("keep one of them");
            ("train", "steps", error)
        }
        _ => return Ok(()),
    };
    let sections: BTreeMap<String, Keys> = toml::from_str(&text.contents).unwrap_or_default();
    let value = sections.get(section).and_then(|keys| keys.get(key));
    Err(text.at(value.map(Spanned::span).unwrap_or_default(), error))
}
