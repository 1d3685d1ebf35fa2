//! A run's state on disk, from which it carries on to the same bytes as if it had not stopped.
//! `docs/checkpoint.md` has the format.

mod version_1;

use std::path::Path;

use motenet_core::model::{Format, Shape};
use motenet_core::train::passes::Node;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Settings;
use super::engine::Engine;
use super::history::History;
use super::weights::Trainee;
use crate::data::{Dataset, Targets};
use crate::network::Graph;
use crate::{Error, Result, files};

const MAGIC: &[u8] = b"motenetC";
const VERSION: u8 = 2;
/// Four floats for each weight of the largest model, with room to spare.
const MAX_BYTES: u64 = 2 << 30;
pub const DAMAGED: &str = "this checkpoint is damaged";
const START_AGAIN: &str = "leave out --resume to start again";

/// Everything that a run's future depends on.
#[derive(Deserialize)]
pub(super) struct Checkpoint {
    /// How many parts each batch is cut into, which decides the order of its sums.
    pub shards: usize,
    history: History,
    /// The parameters, and the optimiser's two slots. They are stored in plain order, unpadded.
    floats: [Vec<f32>; 3],
    /// Whether the weights were trained on another split.
    #[serde(skip)]
    pub is_tainted: bool,
}

/// Checksums of what must not change while a run is stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    data: u32,
    model: u32,
    settings: u32,
}

impl Fingerprint {
    /// A run that is tainted stays so when it is stopped again.
    pub fn tainted(self, is_tainted: bool) -> Self {
        Self { data: if is_tainted { !self.data } else { self.data }, ..self }
    }

    pub fn new(graph: &Graph, data: &Dataset, settings: &Settings) -> Self {
        // Keys at their defaults are left out, so that adding one invalidates no checkpoint.
        let [chosen, defaults] = [settings, &Settings::default()]
            .map(|settings| toml::to_string(settings).expect("TOML can hold every setting"));
        let changed = chosen.lines().filter(|line| !defaults.lines().any(|usual| usual == *line));
        let scaling = [&data.interface.input_scaling, &data.interface.output_scaling]
            .map(|scaling| bytemuck::cast_slice(scaling));
        let splits = [&data.train, &data.validation].into_iter().flat_map(|samples| {
            let targets: &[u8] = match &samples.targets {
                Targets::Classes(classes) => bytemuck::cast_slice(classes),
                Targets::Quantities(quantities) => bytemuck::cast_slice(quantities),
            };
            [samples.values.bytes(), targets]
        });
        let data = crc(splits.chain(scaling));
        Self { data, model: model_crc(graph), settings: crc(changed.map(str::as_bytes)) }
    }
}

/// Hashes a fixed list of facts, so that adding a field to a layer invalidates no checkpoint.
fn model_crc(graph: &Graph) -> u32 {
    let sizes = |shape: Shape| [shape.height, shape.width, shape.channels];
    let mut facts = vec![json!([sizes(graph.shapes()[0]), graph.model().format.name()])];
    for (layer, op) in graph.ops() {
        let geometry = op.window().and_then(|window| window.over(graph.input_of(layer)));
        let axes = geometry.iter().flat_map(|geometry| [geometry.rows, geometry.columns]);
        let window = Vec::from_iter(axes.map(|a| [a.size, a.stride, a.dilation, a.before]));
        let setting = graph.setting(layer).map_or(0, f32::to_bits);
        let reads = Vec::from_iter(graph.reads(layer));
        let storage = graph.storage(layer).map(Format::name);
        let output = sizes(graph.shapes()[layer + 1]);
        facts.push(json!([op.name(), reads, output, window, setting, storage]));
    }
    crc([json!(facts).to_string().as_bytes()])
}

pub fn save(path: &Path, fingerprint: Fingerprint, engine: &Engine, now: &History) -> Result<()> {
    let plain = |padded: &[f32]| gather(padded, places(&engine.nodes));
    let best = now.best.as_ref().map(|(loss, best)| (*loss, plain(best)));
    let history = History { best, records: now.records.clone(), ..*now };
    let start = [MAGIC, &[VERSION]].concat();
    let mut bytes = postcard::to_extend(&(fingerprint, engine.shards(), history), start);
    // One list is copied at a time, since a large model leaves memory for few copies.
    for padded in std::iter::once(&engine.weights.values).chain(&engine.weights.state) {
        bytes = bytes.and_then(|bytes| postcard::to_extend(&plain(padded), bytes));
    }
    let mut bytes = bytes.map_err(|error| Error::in_file(path, error))?;
    bytes.extend(crc([&bytes[..]]).to_le_bytes());
    files::write(path, &bytes)
}

impl Checkpoint {
    /// Reads a checkpoint, which must be of this run.
    pub fn load(
        path: &Path,
        graph: &Graph,
        data: &Dataset,
        settings: &Settings,
        is_resplit: bool,
    ) -> Result<Self> {
        let bytes = files::read_at_most(path, MAX_BYTES).map_err(|error| error.fix(START_AGAIN))?;
        let (version, body) = open(&bytes).map_err(|cause| refuse(path, cause))?;
        let mut now = Fingerprint::new(graph, data, settings);
        let read = if version == 1 {
            now.model = crc([version_1::model_text(graph).as_bytes()]);
            version_1::read(body, graph, settings)
        } else {
            postcard::from_bytes::<(Fingerprint, Self)>(body).ok()
        };
        let sound = read.filter(|(_, checkpoint)| checkpoint.history.is_sound());
        let (then, checkpoint) = sound.ok_or_else(|| refuse(path, DAMAGED))?;
        let change = if then.settings != now.settings {
            "the recipe's training settings have changed"
        } else if then.model != now.model {
            "the recipe's model has changed"
        } else if !([now.data, !now.data].contains(&then.data) || version == 1 && is_resplit) {
            "the data has changed"
        } else {
            return Ok(Self { is_tainted: then.data != now.data, ..checkpoint });
        };
        Err(Error::in_file(path, format!("{change} since this checkpoint was saved"))
            .fix(format!("undo the change, or {START_AGAIN}")))
    }

    /// Puts its floats into a new engine, and gives the history. `None` if their sizes differ.
    pub fn restore(mut self, engine: &mut Engine) -> Option<History> {
        let count = places(&engine.nodes).count();
        let scatter = |plain: &[f32], padded: &mut [f32]| {
            let fits = plain.len() == if padded.is_empty() { 0 } else { count };
            fits.then(|| places(&engine.nodes).zip(plain).for_each(|(at, &x)| padded[at] = x))
        };
        let Trainee { values, state: [first, second], .. } = &mut engine.weights;
        if let Some((_, best)) = &mut self.history.best {
            let plain = std::mem::replace(best, values.to_vec());
            scatter(&plain, best)?;
        }
        for (plain, padded) in self.floats.iter().zip([values, first, second]) {
            scatter(plain, padded)?;
        }
        engine.weights.refresh(&engine.nodes);
        Some(self.history)
    }
}

/// Where each parameter lies in training's padded buffers, in plain order.
fn places(nodes: &[Node]) -> impl Iterator<Item = usize> {
    nodes.iter().flat_map(|node| node.weight_places().chain(node.bias_row()))
}

/// The floats at those of `places` that `padded` has. An unused list stays empty.
fn gather(padded: &[f32], places: impl Iterator<Item = usize>) -> Vec<f32> {
    let mut plain = Vec::with_capacity(padded.len());
    places.take(padded.len()).for_each(|place| plain.extend(padded.get(place)));
    plain
}

/// Checks a file's magic, version and CRC, and gives its version and body.
fn open(bytes: &[u8]) -> std::result::Result<(u8, &[u8]), &'static str> {
    let rest = bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first);
    let (&version, rest) = rest.ok_or("this is not a motenet checkpoint")?;
    if !(1..=VERSION).contains(&version) {
        return Err("another version of motenet saved this checkpoint");
    }
    let (body, stored) = rest.split_last_chunk().ok_or(DAMAGED)?;
    let is_whole = crc([MAGIC, &[version], body]) == u32::from_le_bytes(*stored);
    is_whole.then_some((version, body)).ok_or(DAMAGED)
}

pub fn refuse(path: &Path, cause: &str) -> Error {
    Error::in_file(path, cause).fix(START_AGAIN)
}

fn crc<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    let mut crc = flate2::Crc::new();
    parts.into_iter().for_each(|part| crc.update(part));
    crc.sum()
}

#[cfg(test)]
mod tests {
    use motenet_core::model::*;

    use super::{Graph, crc, model_crc};

    /// Stored checkpoints of version 2 resume only while this holds.
    #[test]
    fn the_model_checksum_is_of_a_fixed_text() {
        let layers = [conv(2, 3).same(), dropout(0.5), add(1)];
        let graph = Graph::new(Model::new(Shape::image(4, 5, 1), &layers)).unwrap();
        let text = concat!(
            r#"[[[4,5,1],"int8"],["conv",[0],[4,5,2],[[3,1,1,1],[3,1,1,1]],0,"int8"],"#,
            r#"["dropout",[1],[4,5,2],[],1056964608,null],["add",[2,1],[4,5,2],[],0,null]]"#,
        );
        assert_eq!(model_crc(&graph), crc([text.as_bytes()]));
    }
}
