//! Remembers, beside a run's models, which samples they have seen. It is no part of the model file,
//! so that it costs no flash and retraining leaves the header alone.

use std::path::Path;

use serde::{Deserialize, Serialize};

use super::Fitted;
use super::folder::SEEN;
use crate::data::{Dataset, Values};
use crate::files;
use crate::network::ModelFile;

#[derive(Serialize, Deserialize)]
pub struct Seen {
    /// The checksums of the model and of its float twin.
    models: [u32; 2],
    /// The sorted digests of the samples that trained or validated them, and of those that tested them.
    trained: Vec<u64>,
    tested: Vec<u64>,
}

/// How many of some samples a model was trained on, and how many came from its training files.
pub struct Overlap {
    pub trained: usize,
    pub known: usize,
}

impl Seen {
    pub fn encode(fitted: &Fitted, data: &Dataset) -> Vec<u8> {
        let mut trained = [data.train.digests(), data.validation.digests()].concat();
        let mut tested = data.test.digests();
        trained.sort_unstable();
        tested.sort_unstable();
        let models = [&fitted.model, &fitted.float].map(|file| file.mote().checksum());
        postcard::to_stdvec(&Self { models, trained, tested }).expect("postcard can hold numbers")
    }

    /// `None` unless the model still lies in its run's folder.
    pub fn beside(path: &Path, model: &ModelFile) -> Option<Self> {
        let seen: Self =
            postcard::from_bytes(&files::read(&path.with_file_name(SEEN)).ok()?).ok()?;
        seen.models.contains(&model.mote().checksum()).then_some(seen)
    }

    pub fn overlap(&self, values: &Values, size: usize) -> Overlap {
        let digests = values.digests(size);
        let among = |lists: &[&Vec<u64>]| {
            digests
                .iter()
                .filter(|digest| lists.iter().any(|list| list.binary_search(digest).is_ok()))
                .count()
        };
        Overlap { trained: among(&[&self.trained]), known: among(&[&self.trained, &self.tested]) }
    }
}
