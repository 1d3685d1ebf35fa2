//! Suggests a recipe for a user's data: the widest of a family of networks that fits the board.

mod design;
mod trial;

use motenet_core::meaning::Source;
use motenet_core::model::{Layer, Model};
use motenet_sim::speed::Work;
use motenet_sim::{Board, Firmware, Needs};

use crate::Result;
use crate::data::{self, Dataset, Kind, Loaded, Reader, Schema};
use crate::evaluate::shown;
use crate::network::{self, Graph};
use crate::recipe::Recipe;
use crate::train::{self, Settings};
use trial::Trial;

/// The splits that `new` looks at are those of a run with the default seed.
const SEED: u64 = 1;
/// A smaller input is tried before a network narrower than this.
const NARROW: usize = 3;

/// A score in trials must be this much higher to overturn a guess.
const CLEAR_LEAD: f64 = 0.01;

/// The share of the CPU that a longer stride aims for.
const SPARING_SHARE: f64 = 0.5;

/// Layers, and the most that any weights for them would need on the board.
struct Design {
    layers: Vec<Layer>,
    needs: Option<Needs>,
    /// The refusal, if they do not fit.
    verdict: Result<()>,
}

impl Design {
    fn new(graph: Graph, data: &Dataset, board: Option<&Board>) -> Result<Self> {
        let Some(board) = board else {
            return Ok(Self { layers: graph.layers, needs: None, verdict: Ok(()) });
        };
        let file = network::blank(&graph, &data.interface)?;
        let needs =
            Needs::new(file.mote(), board.clone(), &Work::most(file.mote(), Firmware::Fixed));
        Ok(Self { layers: graph.layers, verdict: needs.check(file.mote()), needs: Some(needs) })
    }
}

/// A recipe, with the data as that recipe reads it.
pub struct Suggestion {
    /// Its `[data]` table states what was guessed from the data.
    pub recipe: Recipe,
    pub data: Loaded,
    /// What the trained model will need on the board, if one was named.
    pub needs: Option<Needs>,
}

/// Designs a recipe for the data that `given` names. It fails if nothing fits the board.
pub fn suggest(name: &str, given: &Schema, board: Option<&Board>) -> Result<Suggestion> {
    let (signal, score) = design(name, given, board)?;
    // Where in a row a value stands may matter, as in a spectrum, and convolutions lose that.
    let is_open = given.kind.is_none() && given.shape.is_none() && given.rate.is_none();
    if !is_flat_signal(&signal.data) || !is_open || score >= Some(1.0 - CLEAR_LEAD) {
        return Ok(signal);
    }
    match (design(name, &Schema { kind: Some(Kind::Table), ..given.clone() }, board), score) {
        (Ok((mut table, Some(better))), Some(score)) if better > score + CLEAR_LEAD => {
            let [better, score] =
                [better, score].map(|score| shown(table.data.dataset.interface.task, score));
            table.data.account.note(format!(
                "each row may be a signal, but in trials it scored {score} as one and \
                 {better} as a table (`kind` overrides this)"
            ));
            let hints = signal.data.account.warnings().filter(|text| text.contains("`--shape"));
            hints.for_each(|hint| table.data.account.warn(hint));
            Ok(table)
        }
        _ => Ok(signal),
    }
}

/// Also gives the score in trials, if there were any.
fn design(name: &str, given: &Schema, board: Option<&Board>) -> Result<(Suggestion, Option<f64>)> {
    let mut reading = given.clone();
    loop {
        let mut data = data::load(&reading, SEED)?;
        if let Some(stride) = longer_stride(&reading, &data.dataset, board) {
            reading.stride = Some(stride);
            continue;
        }
        let smaller = shrunk(given, &data);
        let narrowest = if smaller.is_some() { NARROW } else { 1 };
        let mut design = widest(&data.dataset, narrowest, board, Needs::fits)?;
        // A shorter window takes no less time for each reading.
        let lags = |needs: &Needs| needs.footprint.fits(&needs.board) && !needs.speed.keeps_up();
        if design.needs.as_ref().is_some_and(lags) {
            design = widest(&data.dataset, 1, board, Needs::fits)?;
        } else if let (Err(_), Some(smaller)) = (&design.verdict, smaller) {
            reading = smaller;
            continue;
        }
        let Design { layers, needs, verdict } = design;
        verdict?;
        let model = Model::new(data.dataset.train.shape, &layers);
        let mut settings = design::settings(&data.dataset);
        let score = tune(model, &mut data, &mut settings)?;
        let recipe = Recipe::new(name, data.schema.clone(), model, settings);
        return Ok((Suggestion { recipe, data, needs }, score));
    }
}

/// Settles a table's L2 and any class weights by trials, and gives a row's score in them.
fn tune(model: Model<'_>, data: &mut Loaded, settings: &mut Settings) -> Result<Option<f64>> {
    let counts = data.dataset.train.class_counts(data.dataset.interface.labels.len());
    let is_unbalanced = train::is_unbalanced(&counts);
    let is_table = data.schema.kind == Some(Kind::Table);
    let trial =
        match (is_table || is_flat_signal(data)).then(|| Trial::folded(data, SEED)).flatten() {
            Some(trial) => trial,
            None if is_unbalanced => Trial::validated(&data.dataset),
            None => return Ok(None),
        };
    settings.class_weights = is_unbalanced.then_some(false);
    let plain =
        if is_table { trial.regularise(model, settings)? } else { trial.run(model, settings)? };
    if is_unbalanced {
        data.account.note(trial.choose_weights(model, settings, &plain)?);
    }
    Ok(Some(plain.score))
}

/// Whether samples are signals that could as well be rows of a table.
fn is_flat_signal(Loaded { schema, dataset, .. }: &Loaded) -> bool {
    schema.kind == Some(Kind::Signal)
        && (dataset.train.shape.channels == 1 || !schema.label.is_empty())
}

/// Keeps a recipe's layers and settings, and fits its last layer to its data.
pub fn adapt(recipe: Recipe, board: Option<&Board>) -> Result<Suggestion> {
    let data = data::load_as(Reader::Adapts(recipe.layers_take()), &recipe.data, SEED)?;
    // Only a recipe with no file behind it has its last layer adapted, so it is made anew.
    let model = Model::new(data.dataset.train.shape, &recipe.layers).weights(recipe.weights);
    let mut recipe = Recipe::new(&recipe.name, data.schema.clone(), model, recipe.train);
    let graph = recipe.graph_for(&data.dataset)?;
    let Design { layers, needs, verdict } = Design::new(graph, &data.dataset, board)?;
    verdict?;
    recipe.layers = layers;
    Ok(Suggestion { recipe, data, needs })
}

/// The widest network that `suits`, or else the narrowest.
fn widest(
    data: &Dataset,
    narrowest: usize,
    board: Option<&Board>,
    suits: impl Fn(&Needs) -> bool,
) -> Result<Design> {
    let attempt = |width| {
        let graph = Graph::new(Model::new(data.train.shape, &design::layers(data, width)))?;
        Design::new(graph, data, board)
    };
    let wider = design::widths(data).filter(|&width| width > narrowest);
    let suited = wider.flat_map(attempt).find(|design| design.needs.as_ref().is_none_or(&suits));
    suited.map_or_else(|| attempt(narrowest), Ok)
}

/// A longer stride, if the widest network with room cannot keep up and the user left it open.
/// Answering less often loses less than a narrower network does.
fn longer_stride(reading: &Schema, data: &Dataset, board: Option<&Board>) -> Option<usize> {
    let Source::Recording { stride } = data.interface.source else { return None };
    let has_rate = data.interface.conventions.rate.is_some();
    let board = board.filter(|_| has_rate && reading.stride.is_none())?;
    let roomy = widest(data, 1, Some(board), |needs| needs.footprint.fits(board)).ok()?;
    let share = roomy.needs?.speed.cpu_share.filter(|&share| share > 1.0)?;
    let enough = (f64::from(stride) * share / SPARING_SHARE).ceil() as usize;
    Some(enough.min(data.train.shape.width.div_ceil(2)))
}

/// Options for smaller pictures or shorter windows, if the user left their size open.
fn shrunk(options: &Schema, data: &Loaded) -> Option<Schema> {
    let shape = data.dataset.train.shape;
    let less = |side: usize| (side * 3 / 4).max(2);
    let mut smaller = options.clone();
    match data.dataset.interface.source {
        Source::Recording { .. } if options.window.is_none() && shape.width > 8 => {
            smaller.window = Some(less(shape.width));
        }
        Source::Picture
            if data.schema.size.is_some() && options.size.is_none() && shape.positions() > 100 =>
        {
            smaller.size = Some([less(shape.height), less(shape.width)]);
        }
        _ => return None,
    }
    Some(smaller)
}
