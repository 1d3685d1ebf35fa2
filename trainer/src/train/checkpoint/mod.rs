//! A run's state on disk, from which it carries on to the same bytes as if it had not stopped.
//!
//! | 8 bytes | 1 byte | | 4 bytes |
//! |---|---|---|---|
//! | `motenetC` | version | [`Fingerprint`] and [`Checkpoint`] in postcard | CRC-32 of all before it |

mod version_1;

use std::path::Path;

use motenet_core::model::{Activation, Format, Op};
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::Settings;
use super::history::History;
use crate::data::{Dataset, Targets};
use crate::network::Graph;
use crate::{Error, Result, files};

const MAGIC: &[u8] = b"motenetC";
const VERSION: u8 = 2;
/// Room for four floats for each of the most weights that there may be.
const MAX_BYTES: u64 = 2 << 30;
const START_AGAIN: &str = "leave out --resume to start again";

/// Everything that a run's future depends on.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint {
    /// How many parts each batch is cut into, which decides the order of its sums.
    pub shards: usize,
    pub history: History,
    /// The parameters, and the optimiser's two slots. They are stored in plain order, unpadded.
    pub floats: [Vec<f32>; 3],
}

/// Checksums of what must not change while a run is stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    data: u32,
    model: u32,
    settings: u32,
}

impl Fingerprint {
    pub fn new(graph: &Graph, data: &Dataset, settings: &Settings) -> Self {
        // Keys at their defaults are left out, so that a new one orphans no checkpoint.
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

/// Takes each fact by name, so that a new field in a layer orphans no checkpoint.
fn model_crc(graph: &Graph) -> u32 {
    let sizes = |tensor: usize| {
        let shape = graph.shapes()[tensor];
        [shape.height, shape.width, shape.channels]
    };
    let mut facts = vec![json!([sizes(0), graph.model().format.name()])];
    for (layer, op) in graph.ops() {
        let geometry =
            op.window().and_then(|window| window.over(graph.shapes()[graph.source(layer)]));
        let axes = geometry.iter().flat_map(|geometry| [geometry.rows, geometry.columns]);
        let windows =
            Vec::from_iter(axes.map(|axis| [axis.size, axis.stride, axis.dilation, axis.before]));
        let setting = match op {
            Op::Dropout { rate: x } | Op::Activation(Activation::LeakyRelu(x)) => x.to_bits(),
            _ => 0,
        };
        let reads = Vec::from_iter(graph.reads(layer));
        let storage = graph.storage(layer).map(Format::name);
        facts.push(json!([op.name(), reads, sizes(layer + 1), windows, setting, storage]));
    }
    crc([json!(facts).to_string().as_bytes()])
}

impl Checkpoint {
    /// The same with only the floats at these places, in this order. A list that lacks a place is
    /// cut short there, so an unused one stays empty.
    pub fn gathered(mut self, places: &[usize]) -> Self {
        let best = self.history.best.as_mut().map(|(_, best)| best);
        for floats in self.floats.iter_mut().chain(best) {
            *floats = places.iter().map_while(|&place| floats.get(place).copied()).collect();
        }
        self
    }

    pub fn save(&self, path: &Path, fingerprint: Fingerprint) -> Result<()> {
        let bytes = postcard::to_extend(&(fingerprint, self), [MAGIC, &[VERSION]].concat());
        let mut bytes = bytes.map_err(|error| Error::in_file(path, error))?;
        bytes.extend(crc([&bytes[..]]).to_le_bytes());
        files::write(path, &bytes)
    }

    /// Reads a checkpoint, which must be of this run.
    pub fn load(path: &Path, graph: &Graph, data: &Dataset, settings: &Settings) -> Result<Self> {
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
        let changes = [
            (then.settings != now.settings, "the recipe's training settings have changed"),
            (then.model != now.model, "the recipe's model has changed"),
            (then.data != now.data, "the data has changed"),
        ];
        match changes.into_iter().find(|&(changed, _)| changed) {
            Some((_, change)) => {
                Err(Error::in_file(path, format!("{change} since this checkpoint was saved"))
                    .fix(format!("undo the change, or {START_AGAIN}")))
            }
            None => Ok(checkpoint),
        }
    }
}

/// Checks the outside of a file, and gives its version and body.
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

/// Why a checkpoint whose contents make no sense is refused.
pub(super) const DAMAGED: &str = "this checkpoint is damaged";

pub(super) fn refuse(path: &Path, cause: &str) -> Error {
    Error::in_file(path, cause).fix(START_AGAIN)
}

fn crc<'a>(parts: impl IntoIterator<Item = &'a [u8]>) -> u32 {
    let mut crc = flate2::Crc::new();
    parts.into_iter().for_each(|part| crc.update(part));
    crc.sum()
}
