//! Reads a recipe from TOML.

use std::collections::BTreeMap;
use std::path::Path;

use motenet_core::model::Format;
use serde::Deserialize;
use toml::Spanned;

use super::Recipe;
use super::layer::{self, Keys};
use super::text::{Text, reword};
use crate::train::Settings;
use crate::{Error, Result, data};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Document {
    #[serde(default)]
    data: data::Schema,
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

/// Reads the contents of a recipe file. Its data's path is relative to the file's folder.
pub fn recipe(path: &Path, contents: String) -> Result<Recipe> {
    let mut text = Text { path: path.to_owned(), contents, layers: Vec::new() };
    let Document { mut data, model, train, export } = toml::from_str(&text.contents)
        .map_err(|error| text.at(error.span().unwrap_or_default(), reword(error.message())))?;
    check_values(&text, &data, &train)?;
    // Without a path here, the command line must give one.
    if !data.path.as_os_str().is_empty() && !data::is_bundled(&data.path) {
        data.path = path.with_file_name("").join(&data.path);
    }
    let weights = export.weights.unwrap_or(Format::Int8);
    let tables = model.layers.get_ref();
    let layers = layer::parse_all(&text, tables, weights)?;
    text.layers.extend([model.layers.span()].into_iter().chain(tables.iter().map(Spanned::span)));
    let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    Ok(Recipe { name, data, layers, weights, train, origin: Some(text) })
}

/// Points at the first invalid value.
fn check_values(text: &Text, data: &data::Schema, train: &Settings) -> Result<()> {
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
