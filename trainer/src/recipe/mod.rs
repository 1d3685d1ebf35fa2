//! Recipes: the data, the layers, how to train them and how to store the weights.
//!
//! A recipe is built in, or read from TOML. One from a file remembers its text, so that a fault
//! found later, once the data's shape is known, still points at its line.

mod built_in;
mod emit;
mod layer;
mod parse;
#[cfg(test)]
mod tests;
mod text;

use std::path::Path;

use motenet_core::model::{Format, Layer, Model, Op, Shape, global_average_pool};

use crate::network::{BadModel, Graph};
use crate::train::Settings;
use crate::{Error, Result, data, files, limits, memory};
pub use built_in::BUILT_IN;
use text::Text;

/// Everything that a run needs to know.
#[derive(Clone, Debug)]
pub struct Recipe {
    /// The built-in name, or the file's stem.
    pub name: String,
    pub data: data::Schema,
    /// The input's shape comes from the data.
    pub layers: Vec<Layer>,
    /// How the model file stores weights, where a layer does not set its own.
    pub weights: Format,
    pub train: Settings,
    /// `None` unless it was read from a file.
    origin: Option<Text>,
}

impl Recipe {
    pub fn new(name: &str, data: data::Schema, model: Model<'_>, train: Settings) -> Self {
        let (layers, weights) = (model.layers.to_vec(), model.format);
        Self { name: name.to_owned(), data, layers, weights, train, origin: None }
    }

    /// The built-in recipe of this name, or else the TOML file at this path.
    pub fn load(name: &str) -> Result<Self> {
        let path = Path::new(name);
        match Self::built_in(name) {
            Some(recipe) => Ok(recipe),
            None if path.is_file() || path.extension().is_some() => {
                parse::recipe(path, files::read_text(path)?)
            }
            None => Err(Error::new(format!("no built-in recipe or file is named `{name}`"))
                .fix(text::suggestion(name, &BUILT_IN))),
        }
    }

    /// Loads its data. One that does not say what kind that is may be from 0.1.0, and is never asked.
    pub fn load_data(&mut self) -> Result<data::Loaded> {
        let is_open = self.data.kind.is_none() || data::is_bundled(&self.data.path);
        let reader =
            if is_open { data::Reader::Recipe(self.layers_take()) } else { data::Reader::Asks };
        let mut data = data::load_as(reader, &self.data, self.train.seed)?;
        // 0.1.0 found other classes in some folders: it passed over files, or took dates for names.
        let classes = data.dataset.interface.labels.len();
        if let Some(Layer { op: Op::Dense { units }, .. }) = self.layers.last_mut()
            && is_open
            && self.origin.is_some()
            && self.data.path.is_dir()
            && *units != classes
        {
            data.account.warn(format!(
                "the last layer has {units} units, but the folder has {classes} classes, so it is \
                 trained with {classes}; motenet 0.1.0 may have found others"
            ));
            *units = classes;
        }
        Ok(data)
    }

    /// What its layers take a sample for. Networks for signals end in the mean over time.
    pub fn layers_take(&self) -> data::Layers {
        let mut before_reshaping =
            self.layers.iter().take_while(|layer| !matches!(layer.op, Op::Reshape { .. }));
        let windows =
            Vec::from_iter(before_reshaping.clone().filter_map(|layer| layer.op.window()));
        let averages = before_reshaping.any(|layer| layer.op == global_average_pool().op);
        let is_flat = |[height, width]: [usize; 2]| height == 1 && width > 1;
        let is_tall = |[height, width]: [usize; 2]| height > 1 && height != width;
        match () {
            _ if self.train.augment.rotate > 0.0
                || windows.iter().any(|window| is_tall(window.size)) =>
            {
                data::Layers::Grid
            }
            _ if windows.is_empty() => data::Layers::Dense,
            _ if averages || windows.iter().any(|window| is_flat(window.size)) => {
                data::Layers::Signal
            }
            _ => data::Layers::Grid,
        }
    }

    /// The model for inputs of this shape. Windows become 1-D where its height is 1.
    pub fn graph(&self, input: Shape) -> Result<Graph> {
        let mut layers = self.layers.clone();
        for (layer, signal) in layers.iter_mut().zip(self.reads_signal(input)) {
            let window = layer.op.window_mut().filter(|window| window.size[0] == window.size[1]);
            if signal && let Some(window) = window {
                (window.size[0], window.stride[0], window.dilation[0]) = (1, 1, 1);
            }
        }
        let graph = Graph::new(Model::new(input, &layers).weights(self.weights));
        graph.map_err(|BadModel(layer, error)| self.at(layer, error))
    }

    /// The model for this data, checked to give one output for each class or quantity, and to be
    /// small enough to train.
    ///
    /// A built-in recipe's last layer adapts to the data, since the user cannot edit it.
    pub fn graph_for(&self, data: &data::Dataset) -> Result<Graph> {
        let needed = data.interface.labels.len();
        let mut adapted = self.clone();
        let last = adapted.layers.last_mut().filter(|_| self.origin.is_none());
        if let Some(Layer { op: Op::Dense { units }, .. }) = last {
            *units = needed;
        }
        let graph = adapted.graph(data.train.shape)?;
        let given = graph.output().values();
        if given != needed {
            let cause = format!("the model ends in {given} outputs, but the data needs {needed}");
            let fix = format!("end the layers with {{ type = \"dense\", units = {needed} }}");
            return Err(self.at(self.layers.len(), Error::new(cause).fix(fix)));
        }
        let float =
            graph.with_format(Format::F32).map_err(|BadModel(_, error)| self.at(0, error))?;
        let no_room = |error| Error::new(format!("the model cannot be trained: {error}"));
        let room = memory::afford_weights(float.plan().parameter_bytes / size_of::<f32>());
        room.map(|()| graph).map_err(|error| self.at(0, no_room(error).fix(limits::SMALLER)))
    }

    /// Whether each layer reads a signal: the height is 1 at the input, or at the latest reshape.
    fn reads_signal(&self, input: Shape) -> impl Iterator<Item = bool> {
        self.layers.iter().scan(input, |grid, layer| {
            if let Op::Reshape { shape } = layer.op {
                *grid = shape;
            }
            Some(grid.height == 1)
        })
    }

    /// Places an error at a layer, counted from 1; 0 is the list as a whole.
    fn at(&self, layer: usize, error: Error) -> Error {
        match &self.origin {
            Some(text) => text.at(text.layers.get(layer).unwrap_or(&text.layers[0]).clone(), error),
            None => Error { message: format!("recipe {}: {}", self.name, error.message), ..error },
        }
    }
}
