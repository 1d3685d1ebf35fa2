//! Suggests a recipe for a user's data: the widest of a family of networks that fits the board.

mod design;
mod trial;

use motenet_core::meaning::Source;
use motenet_core::model::{Layer, Model};
use motenet_sim::{Board, Firmware, Footprint};

use crate::data::{self, DataOptions, Dataset, Loaded};
use crate::network::{self, Graph};
use crate::recipe::Recipe;
use crate::{Failure, Result};

/// The splits that `new` looks at are those of a run with the default seed.
const SEED: u64 = 1;
/// A smaller input is tried before a network narrower than this.
const NARROW: usize = 3;

/// Layers, and what they need on the board.
type Design = (Vec<Layer>, Option<Footprint>);

/// A recipe, with the data as that recipe reads it.
pub struct Suggestion {
    /// Its `[data]` table states what was guessed from the data.
    pub recipe: Recipe,
    pub data: Loaded,
    /// What the trained model will need on the board, if one was named.
    pub footprint: Option<Footprint>,
}

/// Designs a recipe for the data that `options` name. It fails if nothing fits the board.
pub fn suggest(name: &str, options: &DataOptions, board: Option<&Board>) -> Result<Suggestion> {
    let mut reading = options.clone();
    loop {
        let data = data::load(&reading, SEED)?;
        let smaller = shrunk(options, &data);
        let narrowest = if smaller.is_some() { NARROW } else { 1 };
        let (layers, footprint) = match (widest(&data.dataset, narrowest, board), smaller) {
            (Err(error), Some(smaller)) if error.kind == Failure::DoesNotFit => {
                reading = smaller;
                continue;
            }
            (fitted, _) => fitted?,
        };
        let model = Model::new(data.dataset.train.shape, &layers);
        let mut settings = design::settings(&data.dataset);
        if model.input.positions() == 1 {
            settings.l2 = trial::best_l2(model, &data.dataset, &settings)?;
        }
        let recipe = Recipe::new(name, pinned(reading, &data), model, settings);
        return Ok(Suggestion { recipe, data, footprint });
    }
}

/// Keeps a recipe's layers and settings, and fits its last layer to its data.
pub fn adapt(recipe: Recipe, board: Option<&Board>) -> Result<Suggestion> {
    let data = data::load(&recipe.data, SEED)?;
    // Only a recipe with no file behind it has its last layer adapted, so it is made anew.
    let model = Model::new(data.dataset.train.shape, &recipe.layers).weights(recipe.weights);
    let mut recipe = Recipe::new(&recipe.name, pinned(recipe.data, &data), model, recipe.train);
    let graph = recipe.graph_for(&data.dataset)?;
    let footprint = footprint(&graph, &data.dataset, board)?;
    recipe.layers = graph.layers;
    Ok(Suggestion { recipe, data, footprint })
}

/// The widest network that fits. The error is the narrowest one's.
fn widest(data: &Dataset, narrowest: usize, board: Option<&Board>) -> Result<Design> {
    let attempt = |width| {
        let graph = Graph::new(Model::new(data.train.shape, &design::layers(data, width)))?;
        footprint(&graph, data, board).map(|footprint| (graph.layers, footprint))
    };
    let mut wider = design::widths(data).filter(|&width| width > narrowest);
    wider.find_map(|width| attempt(width).ok()).map_or_else(|| attempt(narrowest), Ok)
}

/// What the model needs on the board, if it fits.
fn footprint(graph: &Graph, data: &Dataset, board: Option<&Board>) -> Result<Option<Footprint>> {
    let Some(board) = board else { return Ok(None) };
    let file = network::blank(graph, &data.interface)?;
    let footprint = Footprint::bound(file.mote(), board.core, Firmware::Fixed);
    footprint.check(file.mote(), board)?;
    Ok(Some(footprint))
}

/// Options for smaller pictures or shorter windows, if the user left their size open.
fn shrunk(options: &DataOptions, data: &Loaded) -> Option<DataOptions> {
    let shape = data.dataset.train.shape;
    let less = |side: usize| (side * 3 / 4).max(2);
    let mut smaller = options.clone();
    match data.dataset.interface.source {
        Source::Recording { .. } if options.window.is_none() && shape.width > 8 => {
            smaller.window = Some(less(shape.width));
        }
        Source::Picture if data.resizable && options.size.is_none() && shape.positions() > 100 => {
            smaller.size = Some([less(shape.height), less(shape.width)]);
        }
        _ => return None,
    }
    Some(smaller)
}

/// Writes the guesses into the options, so that the user can change them and more data cannot.
fn pinned(mut options: DataOptions, data: &Loaded) -> DataOptions {
    let (interface, shape) = (&data.dataset.interface, data.dataset.train.shape);
    if data.label.is_some() {
        options.label.clone_from(&data.label);
        options.task = Some(interface.task.into());
    }
    if let Source::Recording { stride } = interface.source {
        options.window = Some(shape.width);
        options.stride = Some(stride as usize);
    }
    if data.resizable {
        options.size = Some([shape.height, shape.width]);
        options.colour = Some(shape.channels == 3);
    }
    options.ignore.clone_from(&data.left_out);
    options
}
