//! A model file in the host's memory.

use std::path::Path;

use motenet_core::file::{LoadError, Mote, Names, Stored, identify};
use motenet_core::infer::Session;
use motenet_sim::host;

use super::{Interface, sections};
use crate::{Error, Result, files, limits};

self_cell::self_cell! {
    /// The file's words, and the checked view of them.
    struct Owned {
        owner: Vec<u32>,
        #[covariant]
        dependent: Mote,
    }
}

/// The bytes of a `.mote` file, checked and ready to run.
pub struct ModelFile(Owned);

impl ModelFile {
    /// Copies and checks a model file's bytes.
    pub fn new(bytes: &[u8]) -> std::result::Result<Self, LoadError> {
        let words = bytemuck::pod_collect_to_vec(bytes);
        Owned::try_new(words, |words| Mote::load(&bytemuck::cast_slice(words)[..bytes.len()]))
            .map(Self)
    }

    /// Reads and checks a model file.
    pub fn open(path: &Path) -> Result<Self> {
        let file = Self::new(&files::read(path)?).and_then(Self::unedited).map_err(|error| {
            Error::in_file(path, error).fix(match error {
                LoadError::Foreign => {
                    "give a .mote file from `motenet train`, or from `motenet import` for a .tflite"
                }
                LoadError::Newer { .. }
                | LoadError::MissingKernels { .. }
                | LoadError::UnknownSection { .. } => "update motenet",
                _ => "copy the file again, or train or import the model again",
            })
        })?;
        let mote = file.mote();
        limits::check_model(mote.plan(), mote.steps()).map_err(|error| error.within(path))?;
        Ok(file)
    }

    /// Refuses a file whose fingerprint does not match its plan. Its steps are safe to run, but may
    /// read what no step wrote.
    fn unedited(self) -> std::result::Result<Self, LoadError> {
        let mote = self.mote();
        let steps = Vec::from_iter(mote.steps());
        let (fingerprint, _) = identify(mote.plan(), &steps, &Vec::from_iter(mote.sections()));
        (mote.fingerprint() == fingerprint).then_some(self).ok_or(LoadError::Invalid)
    }

    /// Writes the file, replacing any other in one step.
    pub fn save(&self, path: &Path) -> Result<()> {
        files::write(path, self.bytes())
    }

    /// The file's bytes.
    pub fn bytes(&self) -> &[u8] {
        self.mote().bytes()
    }

    /// The core's view of it, which runs it.
    pub fn mote(&self) -> &Mote<'_> {
        self.0.borrow_dependent()
    }

    /// What its inputs and outputs mean.
    pub fn interface(&self) -> Interface {
        Interface::of(self.mote())
    }

    /// Calls `job` with each index below `count` and a session to use, on every core.
    pub fn map<T: Send>(
        &self,
        count: usize,
        job: impl Fn(usize, &mut Session<Stored>) -> T + Sync,
    ) -> Vec<T> {
        host::map(self.mote(), count, job)
    }

    /// Runs the model on whole input tensors, given one after another.
    pub fn run(&self, inputs: &[u8]) -> host::Run {
        host::run(self.mote(), inputs)
    }
}

impl Interface {
    /// What a model file says.
    pub fn of(mote: &Mote) -> Self {
        let header = mote.header();
        let owned = |names: Names| names.iter().map(String::from).collect();
        Self {
            task: header.task,
            source: header.source,
            labels: owned(header.labels),
            columns: owned(header.columns),
            label_column: header.label_column.get(0).map(String::from),
            input_scaling: mote.input_scaling().to_vec(),
            treatments: mote.treatments().to_vec(),
            output_scaling: mote.output_scaling().to_vec(),
            output_rank: header.output_rank,
            conventions: sections::parse(mote),
        }
    }
}

impl Clone for ModelFile {
    fn clone(&self) -> Self {
        Self::new(self.bytes()).expect("these bytes loaded before")
    }
}

impl std::fmt::Debug for ModelFile {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "ModelFile({} bytes, CRC {:08x})", self.bytes().len(), self.mote().checksum())
    }
}
