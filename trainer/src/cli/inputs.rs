//! The samples that a model is run on: the arguments that choose them, and a check of their range.

use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};

use motenet_core::meaning::Source;
use motenet_core::model::{Element, zoo};
use motenet_core::plan::Plan;

use super::tell;
use crate::data::{self, Account, Matched, Origins, Values, npy};
use crate::network::{Interface, ModelFile};
use crate::pipeline::seen::Seen;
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
    pub fn tensors(&self, model: &Path, file: &ModelFile) -> Result<Vec<u8>> {
        let interface = file.interface();
        let plan = file.mote().plan();
        let input = plan.input;
        let most = |default| self.samples.map_or(default, NonZeroUsize::get);
        let from_data = |path: &Path, most: usize| {
            let Matched { samples, origins, mut account, .. } =
                data::load_for(path, &interface, input.shape)?;
            let seen = Seen::beside(model, file);
            check(&samples.values, &origins, &interface, seen.as_ref(), &mut account);
            tell(&account);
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

/// Counts the values that a model will clip, and warns if they seem to be in other units. Samples
/// of its own training files never are.
pub fn check(
    values: &Values,
    origins: &Origins,
    interface: &Interface,
    seen: Option<&Seen>,
    account: &mut Account,
) -> Option<String> {
    let samples = origins.all.len();
    let is_own =
        |seen: &Seen| 2 * seen.overlap(values, values.len() / samples.max(1)).known > samples;
    let warning = data::range_warning(values, interface).filter(|_| !seen.is_some_and(is_own)).map(
        |warning| match &origins.files[..] {
            [file] => format!("{}: {warning}", file.display()),
            _ => warning,
        },
    );
    warning.iter().for_each(|warning| account.warn(warning));
    data::clipped(values, origins, interface).into_iter().for_each(|text| account.note(text));
    warning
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
