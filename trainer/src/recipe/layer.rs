//! One layer as a TOML table, read and written.

use std::collections::BTreeMap;

use motenet_core::model::{Activation, Format, Layer, Op, Padding, Shape, Window};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use toml::{Spanned, Value};

use super::text::{Text, reword, unknown};
use crate::{Error, Result};

/// A TOML table that knows where its keys and values stand.
pub type Keys = BTreeMap<Spanned<String>, Spanned<Value>>;

const COMMON_KEYS: [&str; 3] = ["type", "name", "input"];

/// Each type of layer, and the keys that it takes beside the common ones.
const TYPES: [(&str, &[&str]); 10] = [
    ("dense", &["units", "weights"]),
    ("conv", &["filters", "kernel", "stride", "dilation", "padding", "weights"]),
    ("depthwise", &["kernel", "multiplier", "stride", "dilation", "padding", "weights"]),
    ("max_pool", &["size", "stride", "padding"]),
    ("average_pool", &["size", "stride", "padding"]),
    ("global_average_pool", &[]),
    ("add", &["with"]),
    ("reshape", &["shape"]),
    ("batch_norm", &[]),
    ("dropout", &["rate"]),
];

/// Those types, and every activation.
fn types() -> impl Iterator<Item = (&'static str, &'static [&'static str])> {
    let activations = Activation::ALL.iter().map(|&activation| match activation {
        Activation::LeakyRelu(_) => (activation.name(), &["slope"][..]),
        _ => (activation.name(), &[][..]),
    });
    TYPES.into_iter().chain(activations)
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a whole number, or two as [height, width]")]
enum Size {
    Both(usize),
    Each([usize; 2]),
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected an earlier layer's name, or its number")]
enum Reference {
    Number(usize),
    Name(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "lowercase")]
enum PaddingName {
    Valid,
    Same,
}

/// Reads the list of layers of a model whose weights are `format`.
pub fn parse_all(text: &Text, tables: &[Spanned<Keys>], format: Format) -> Result<Vec<Layer>> {
    let mut names = BTreeMap::from([("input".to_owned(), 0)]);
    let mut layers = Vec::new();
    for table in tables {
        let fields = Fields { text, table, names: &names };
        layers.push(fields.layer(format)?);
        if let Some(name) = fields.optional::<String>("name")? {
            if names.contains_key(&name) {
                let error = Error::new(format!("the name `{name}` is taken")).fix("choose another");
                return Err(fields.at("name", error));
            }
            names.insert(name, layers.len());
        }
    }
    Ok(layers)
}

/// One layer's table, and the names of the tensors before it.
struct Fields<'a> {
    text: &'a Text,
    table: &'a Spanned<Keys>,
    names: &'a BTreeMap<String, usize>,
}

impl Fields<'_> {
    fn layer(&self, model_format: Format) -> Result<Layer> {
        let op = match self.checked_type()? {
            "dense" => Op::Dense { units: self.required("units")? },
            "conv" => {
                Op::Conv { filters: self.required("filters")?, window: self.window("kernel")? }
            }
            "depthwise" => Op::Depthwise {
                multiplier: self.optional("multiplier")?.unwrap_or(1),
                window: self.window("kernel")?,
            },
            "max_pool" => Op::MaxPool { window: self.window("size")? },
            "average_pool" => Op::AveragePool { window: self.window("size")? },
            "global_average_pool" => Op::Mean { axis: None },
            "add" => Op::Add { with: self.tensor("with")?.ok_or_else(|| self.missing("with"))? },
            "reshape" => Op::Reshape { shape: self.shape()? },
            "batch_norm" => Op::BatchNorm,
            "dropout" => Op::Dropout { rate: self.required("rate")? },
            other => Op::Activation(self.activation(other)?),
        };
        let format = self.optional("weights")?;
        if format == Some(Format::F32) && model_format != Format::F32 {
            let error = Error::new("a model is wholly f32 or wholly integer")
                .fix("set weights = \"f32\" under [export], or use \"int8\" here");
            return Err(self.at("weights", error));
        }
        Ok(Layer { input: self.tensor("input")?, format, ..Layer::new(op) })
    }

    /// The layer's type, once it is known to take every key in the table.
    fn checked_type(&self) -> Result<&'static str> {
        let given: String = self.required("type")?;
        let Some((name, keys)) = types().find(|(name, _)| *name == given) else {
            let known = Vec::from_iter(types().map(|(name, _)| name));
            let error = unknown("layer type", &given, &known);
            let error = match given.as_str() {
                "flatten" => error.fix("remove it: a dense layer flattens its input"),
                "softmax" => error.fix("remove it: training and `predict` apply it themselves"),
                _ => error,
            };
            return Err(self.at("type", error));
        };
        let known = [keys, &COMMON_KEYS].concat();
        match self.table.get_ref().keys().find(|key| !known.contains(&key.get_ref().as_str())) {
            Some(key) => {
                let error = unknown(&format!("{name} key"), key.get_ref(), &known);
                Err(self.text.at(key.span(), error))
            }
            None => Ok(name),
        }
    }

    /// A convolution's `kernel` moves one position at a time, and a pool's `size` a whole window.
    fn window(&self, size_key: &str) -> Result<Window> {
        let size = self.size(size_key)?.ok_or_else(|| self.missing(size_key))?;
        let usual_stride = if size_key == "size" { size } else { [1, 1] };
        Ok(Window {
            size,
            stride: self.size("stride")?.unwrap_or(usual_stride),
            dilation: self.size("dilation")?.unwrap_or([1, 1]),
            padding: match self.optional("padding")? {
                Some(PaddingName::Same) => Padding::Same,
                Some(PaddingName::Valid) | None => Padding::Valid,
            },
        })
    }

    fn size(&self, key: &str) -> Result<Option<[usize; 2]>> {
        Ok(self.optional(key)?.map(|size| match size {
            Size::Both(size) => [size; 2],
            Size::Each(sizes) => sizes,
        }))
    }

    fn shape(&self) -> Result<Shape> {
        match self.required::<Vec<usize>>("shape")?[..] {
            [values] => Ok(Shape::vector(values)),
            [length, channels] => Ok(Shape::signal(length, channels)),
            [height, width, channels] => Ok(Shape::image(height, width, channels)),
            _ => {
                let error = Error::new("a shape has one, two or three sizes")
                    .fix("write [height, width, channels] or [length, channels]");
                Err(self.at("shape", error))
            }
        }
    }

    fn activation(&self, name: &str) -> Result<Activation> {
        let named = Activation::ALL.iter().find(|activation| activation.name() == name);
        // Only a leaky ReLU is allowed the key `slope`.
        match self.optional("slope")? {
            None => Ok(*named.expect("`layer` has an arm for each of TYPES")),
            Some(slope @ 0.0..=1.0) => Ok(Activation::LeakyRelu(slope)),
            Some(_) => Err(self.at("slope", Error::new("`slope` must be from 0 to 1"))),
        }
    }

    fn tensor(&self, key: &str) -> Result<Option<usize>> {
        let resolve = |reference| match reference {
            Reference::Number(tensor) => Ok(tensor),
            Reference::Name(name) => self.names.get(&name).copied().ok_or_else(|| {
                let known: Vec<&str> = self.names.keys().map(String::as_str).collect();
                self.at(key, unknown("earlier layer", &name, &known))
            }),
        };
        self.optional(key)?.map(resolve).transpose()
    }

    fn optional<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        let Some(value) = self.table.get_ref().get(key) else { return Ok(None) };
        let parsed = T::deserialize(value.get_ref().clone());
        parsed.map(Some).map_err(|error| self.at(key, reword(error.message())))
    }

    fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T> {
        self.optional(key)?.ok_or_else(|| self.missing(key))
    }

    fn missing(&self, key: &str) -> Error {
        let error = Error::new(format!("this layer needs `{key}`"));
        self.at(key, error.fix(format!("add {key} = ...")))
    }

    /// Points at the key's value, or at the whole table if the key is missing.
    fn at(&self, key: &str, error: Error) -> Error {
        self.text.at(self.table.get_ref().get(key).map_or(self.table.span(), Spanned::span), error)
    }
}

/// The inline table that reads back as `layer`. On a `signal`, windows have only a width.
pub fn emit(layer: &Layer, signal: bool) -> Result<String> {
    let name = layer.op.name();
    let explicit = |window: Window| matches!(window.padding, Padding::Explicit { .. });
    if types().all(|(known, _)| known != name) || layer.op.window().is_some_and(explicit) {
        return Err(Error::new(format!("a recipe cannot describe this {name} layer")));
    }
    let mut keys = vec![format!("type = {name:?}")];
    keys.extend(match layer.op {
        Op::Dense { units } => Some(format!("units = {units}")),
        Op::Conv { filters, .. } => Some(format!("filters = {filters}")),
        Op::Depthwise { multiplier: many @ 2.., .. } => Some(format!("multiplier = {many}")),
        Op::Add { with } => Some(format!("with = {with}")),
        Op::Dropout { rate } => Some(format!("rate = {rate:?}")),
        Op::Activation(Activation::LeakyRelu(slope)) => Some(format!("slope = {slope:?}")),
        Op::Reshape { shape } => {
            Some(format!("shape = {:?}", [shape.height, shape.width, shape.channels]))
        }
        _ => None,
    });
    if let Some(Window { size, stride, dilation, padding }) = layer.op.window() {
        let text = |pair: [usize; 2]| {
            if signal || pair[0] == pair[1] { pair[1].to_string() } else { format!("{pair:?}") }
        };
        let (size_key, usual_stride) = match layer.op {
            Op::MaxPool { .. } | Op::AveragePool { .. } => ("size", size),
            _ => ("kernel", [1, 1]),
        };
        let unusual = |key, value, usual| (value != usual).then(|| format!("{key} = {value}"));
        keys.push(format!("{size_key} = {}", text(size)));
        keys.extend(unusual("stride", text(stride), text(usual_stride)));
        keys.extend(unusual("dilation", text(dilation), text([1, 1])));
        keys.extend((padding == Padding::Same).then(|| "padding = \"same\"".to_owned()));
    }
    keys.extend(layer.input.map(|tensor| format!("input = {tensor}")));
    keys.extend(layer.format.map(|format| format!("weights = {:?}", format.name())));
    Ok(format!("{{ {} }}", keys.join(", ")))
}
