//! .tflite files, with inputs and the outputs that TensorFlow Lite Micro gives for them.

use std::path::{Path, PathBuf};

use motenet::data::npy;
use motenet::import::{ImportOptions, import};
use motenet::network::ModelFile;
use motenet_core::model::Element;

use crate::Tolerance;

/// A file `NAME.tflite` that has `NAME.inputs.npy` and `NAME.outputs.npy` beside it.
pub struct Vectors {
    /// The file's name, without its ending.
    pub name: String,
    pub path: PathBuf,
    /// Input tensors, back to back, as the outputs and logits are too.
    pub inputs: Vec<u8>,
    pub outputs: Vec<u8>,
    /// The inputs of the final softmax, if there is one.
    pub logits: Option<Vec<u8>>,
    pub samples: usize,
}

/// The folder of the Keras fixtures that `keras/generate.py` writes.
pub fn fixture_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("keras/fixtures")
}

/// The Keras fixtures, or the files in the folder `MOTENET_TFLITE`.
pub fn fixtures() -> Vec<Vectors> {
    in_folder(&std::env::var_os("MOTENET_TFLITE").map_or(fixture_folder(), PathBuf::from))
}

/// The public models in `$MOTENET_SHARED/tflite`. Without it there are none, and it says so.
pub fn public() -> Vec<Vectors> {
    let Some(shared) = std::env::var_os("MOTENET_SHARED") else {
        println!("skipped the public .tflite models: MOTENET_SHARED is not set");
        return Vec::new();
    };
    in_folder(&Path::new(&shared).join("tflite"))
}

fn in_folder(folder: &Path) -> Vec<Vectors> {
    let paths = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let models = paths.filter(|path| path.extension().is_some_and(|ending| ending == "tflite"));
    let mut found: Vec<_> = models.filter_map(Vectors::read).collect();
    assert!(!found.is_empty(), "no models with vectors in {}", folder.display());
    found.sort_by(|a, b| a.name.cmp(&b.name));
    found
}

impl Vectors {
    fn read(path: PathBuf) -> Option<Self> {
        let array = |kind: &str| {
            let path = path.with_extension(format!("{kind}.npy"));
            path.exists().then(|| npy::read(&path).unwrap())
        };
        let (inputs, outputs, logits) = (array("inputs")?, array("outputs")?, array("logits"));
        Some(Self {
            name: path.file_stem()?.to_str()?.to_owned(),
            path,
            samples: inputs.dims[0],
            inputs: inputs.bytes,
            outputs: outputs.bytes,
            logits: logits.map(|logits| logits.bytes),
        })
    }

    pub fn each_input(&self) -> impl Iterator<Item = &[u8]> {
        self.inputs.chunks(self.inputs.len() / self.samples)
    }

    pub fn import(&self, keep_dead_channels: bool) -> ModelFile {
        let options = ImportOptions { keep_dead_channels, ..ImportOptions::default() };
        import(&self.path, &options).unwrap_or_else(|error| panic!("{error}")).model
    }

    /// Leaves only the last `count` samples, which are the random and the extreme ones.
    pub fn keep_last(&mut self, count: usize) {
        let dropped = self.samples.saturating_sub(count);
        for bytes in [&mut self.inputs, &mut self.outputs].into_iter().chain(&mut self.logits) {
            bytes.drain(..bytes.len() / self.samples * dropped);
        }
        self.samples -= dropped;
    }

    /// Checks what an engine gave for all the inputs.
    pub fn check(&self, model: &ModelFile, engine: &str, outputs: &[u8], logits: &[u8]) {
        let float = model.mote().steps().all(|step| step.output.element == Element::F32);
        let (name, tolerance) = (&self.name, self.tolerance(float));
        tolerance.check(format_args!("{name} on {engine}, outputs"), outputs, &self.outputs);
        if let Some(expected) = &self.logits {
            tolerance.check(format_args!("{name} on {engine}, logits"), logits, expected);
        }
    }

    /// Exact for integers and 1e-4 for floats, unless the vectors come from other weights than the
    /// file's own.
    pub fn tolerance(&self, float: bool) -> Tolerance {
        match self.name.as_str() {
            // From the batch-1 export, whose biases were not rounded to 8 bits.
            "dilated_dynamic_batch" | "dilated_signal_dynamic_batch" => Tolerance::Steps(4),
            // From Keras, before the weights were rounded.
            "float16" => Tolerance::Floats(1e-3),
            "dynamic_range" => Tolerance::Floats(1e-2),
            // From LiteRT, which also rounds the activations.
            "mnist_mlp_dynamic" => Tolerance::Floats(0.025),
            _ if float => Tolerance::Floats(1e-4),
            _ => Tolerance::Exact,
        }
    }
}
