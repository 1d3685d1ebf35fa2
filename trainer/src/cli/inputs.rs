//! The arguments that choose the samples on which a device is compared with the host.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use motenet_core::meaning::Source;
use motenet_core::model::{Element, zoo};
use motenet_core::plan::Plan;

use crate::data::{self, npy};
use crate::network::ModelFile;
use crate::{Result, limits, predict};

const DEFAULT_SAMPLES: usize = 100;

#[derive(clap::Args)]
pub struct SampleArgs {
    /// Run the test split of this data [default: 100 MNIST digits for a model of them, else noise]
    #[arg(long, value_name = "PATH", conflicts_with = "inputs")]
    data: Option<PathBuf>,
    /// Run these input tensors, as they are
    #[arg(long, value_name = "FILE.npy")]
    inputs: Option<PathBuf>,
    /// Run only the first N samples
    #[arg(long, value_name = "N")]
    samples: Option<NonZeroUsize>,
}

impl SampleArgs {
    /// The model's input tensors, one after another.
    pub fn tensors(&self, file: &ModelFile) -> Result<Vec<u8>> {
        let interface = file.interface();
        let plan = file.mote().plan();
        let input = plan.input;
        let most = |default| self.samples.map_or(default, NonZeroUsize::get);
        let from_data = |path: &Path, most: usize| {
            let samples = data::load_for(path, &interface, input.shape)?;
            predict::tensors(file, &samples.select(0..samples.len().min(most)).values)
        };
        let reads_digits = interface.source == Source::Handwriting
            && input.shape == zoo::SMALL.input
            && interface.labels == ["0", "1", "2", "3", "4", "5", "6", "7", "8", "9"];
        match (&self.inputs, &self.data) {
            (Some(path), _) => {
                let mut tensors = npy::read_tensors(path, input.shape, input.element)?;
                tensors.truncate(most(usize::MAX).saturating_mul(input.bytes()));
                limits::check_answers(plan, tensors.len() / input.bytes())?;
                Ok(tensors)
            }
            (_, Some(path)) => from_data(path, most(usize::MAX)),
            _ if reads_digits => from_data("mnist".as_ref(), most(DEFAULT_SAMPLES)),
            _ => noise(plan, most(DEFAULT_SAMPLES)),
        }
    }
}

/// Seeded random input tensors.
pub fn noise(plan: &Plan, samples: usize) -> Result<Vec<u8>> {
    let mut noise = limits::input_tensors(plan, samples)?;
    let mut random = fastrand::Rng::with_seed(1);
    if plan.input.element == Element::F32 {
        noise.as_chunks_mut().0.fill_with(|| (random.f32() * 2.0 - 1.0).to_le_bytes());
    } else {
        random.fill(&mut noise);
    }
    Ok(noise)
}
