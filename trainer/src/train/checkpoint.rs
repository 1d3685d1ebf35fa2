//! A run's state on disk, from which it carries on to the same bytes as if it had not stopped.
//!
//! | 8 bytes | 1 byte | | 4 bytes |
//! |---|---|---|---|
//! | `motenetC` | version | [`Checkpoint`] in postcard | CRC-32 of all before it, little-endian |

use std::borrow::Cow;
use std::path::Path;

use motenet_core::model::Model;
use serde::{Deserialize, Serialize};

use super::Settings;
use super::journal::Journal;
use crate::data::{Dataset, Targets};
use crate::{Error, Result, files};

const MAGIC: &[u8] = b"motenetC";
const VERSION: u8 = 1;
/// Room for four floats for each of the most weights that there may be.
const MAX_BYTES: u64 = 2 << 30;
const START_AGAIN: &str = "leave out --resume to start again";

/// Everything that a run's future depends on.
#[derive(Serialize, Deserialize)]
pub(super) struct Checkpoint<'a> {
    pub fingerprint: Fingerprint,
    /// How many parts each batch is cut into, which decides the order of its sums.
    pub shards: usize,
    pub journal: Cow<'a, Journal>,
    /// The parameters, and the optimiser's two slots.
    pub floats: [Cow<'a, [f32]>; 3],
}

/// Checksums of what must not change while a run is stopped.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Fingerprint {
    data: u32,
    model: u32,
    settings: u32,
    /// The width of the CPU's vectors, which the weights are laid out for.
    lanes: usize,
}

impl Fingerprint {
    pub fn new(model: &Model, data: &Dataset, settings: &Settings, lanes: usize) -> Self {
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
        Self {
            data: crc(splits.chain(scaling)),
            model: crc([format!("{model:?}").as_bytes()]),
            settings: crc(changed.map(str::as_bytes)),
            lanes,
        }
    }
}

impl Checkpoint<'_> {
    pub fn save(&self, path: &Path) -> Result<()> {
        let mut bytes = postcard::to_extend(self, [MAGIC, &[VERSION]].concat())
            .map_err(|error| Error::in_file(path, error))?;
        bytes.extend(crc([&bytes[..]]).to_le_bytes());
        files::write(path, &bytes)
    }

    /// Reads a checkpoint, which must be of the run that `now` describes.
    pub fn load(path: &Path, now: Fingerprint) -> Result<Self> {
        let bytes = files::read_at_most(path, MAX_BYTES).map_err(|error| error.fix(START_AGAIN))?;
        let checkpoint = Self::parse(&bytes).map_err(|cause| refuse(path, cause))?;
        let then = checkpoint.fingerprint;
        let changes = [
            (then.settings != now.settings, "the recipe's training settings have changed"),
            (then.model != now.model, "the recipe's model has changed"),
            (then.data != now.data, "the data has changed"),
            (then.lanes != now.lanes, "the kind of CPU has changed"),
        ];
        match changes.into_iter().find(|&(changed, _)| changed) {
            Some((_, change)) => {
                Err(Error::in_file(path, format!("{change} since this checkpoint was saved"))
                    .fix(format!("undo the change, or {START_AGAIN}")))
            }
            None => Ok(checkpoint),
        }
    }

    fn parse(bytes: &[u8]) -> std::result::Result<Self, &'static str> {
        let (version, _) = (bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first))
            .ok_or("this is not a motenet checkpoint")?;
        if *version != VERSION {
            return Err("another version of motenet saved this checkpoint");
        }
        let (body, stored) = bytes.split_last_chunk().ok_or(DAMAGED)?;
        if crc([body]) != u32::from_le_bytes(*stored) {
            return Err(DAMAGED);
        }
        let contents = body.get(MAGIC.len() + 1..).and_then(|rest| postcard::from_bytes(rest).ok());
        contents.filter(|checkpoint: &Self| checkpoint.journal.is_sound()).ok_or(DAMAGED)
    }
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
