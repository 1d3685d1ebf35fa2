//! Tries settings on folds of the training split, since a table's shape does not tell whether it
//! holds a noisy trend or an exact, intricate rule. Folds keep together what the splits do.

use std::collections::HashMap;
use std::ops::ControlFlow;

use motenet_core::model::Model;
use rayon::prelude::*;

use crate::Result;
use crate::data::{Dataset, Loaded, Samples, Targets};
use crate::evaluate::{ClassScores, Evaluation, Scores, evaluate, percent};
use crate::predict::softmax;
use crate::train::{self, Augment, Settings};

/// Strengths of L2, and of noise on the inputs. The first is plain.
const STRENGTHS: [(f32, f32); 7] =
    [(0.0, 0.0), (0.001, 0.0), (0.003, 0.0), (0.01, 0.0), (0.03, 0.0), (0.1, 0.0), (0.003, 0.3)];
const FOLDS: usize = 5;
const MOST_SAMPLES: usize = 5_000;
/// No more folds are tried once so many samples have been held out.
const ENOUGH_HELD_OUT: usize = 1_000;
const FEW_SAMPLES: usize = 200;
const DEALS: usize = 3;
const MOST_STEPS: usize = 2_000;
/// The most accuracy that is traded for rare classes, and how many times that their recall must gain.
const MOST_TRADED: f64 = 0.015;
const WORTHWHILE: f64 = 3.0;

pub struct Trial {
    folds: Vec<Dataset>,
    /// One sample in so many takes part.
    thinning: usize,
    is_folded: bool,
}

/// How settings did on the samples that were held out.
pub struct Tried {
    error: f32,
    /// Accuracy, or R².
    pub score: f64,
    /// The mean recall of the classes.
    recall: f64,
}

impl Trial {
    /// `None` if there are too few samples.
    pub fn folded(data: &Loaded, seed: u64) -> Option<Self> {
        let ([origins, _], data) = (&data.origins, &data.dataset);
        let thinning = data.train.len().div_ceil(MOST_SAMPLES);
        let samples = Vec::from_iter((0..data.train.len()).step_by(thinning));
        let mut groups = Vec::from_iter(samples.iter().map(|&sample| origins.all[sample].group));
        groups.sort_unstable();
        groups.dedup();
        if samples.len() < 2 * FOLDS || groups.len() < 2 {
            return None;
        }
        let mut random = fastrand::Rng::with_seed(seed);
        let mut fold_of = HashMap::new();
        let each = FOLDS.min(groups.len());
        let fold = |fold: usize| {
            if fold.is_multiple_of(each) {
                random.shuffle(&mut groups);
                fold_of = groups.iter().copied().zip((0..each).cycle()).collect();
            }
            let part = |held_out: bool| {
                let is_in = |&sample: &usize| {
                    (fold_of[&origins.all[sample].group] == fold % each) == held_out
                };
                data.train.select(samples.iter().copied().filter(is_in))
            };
            with_splits(data, part(false), part(true))
        };
        // A small table is dealt again, since one deal of it is mostly luck.
        let is_quick = data.train.shape.positions() == 1 && samples.len() < FEW_SAMPLES;
        let deals = if is_quick { DEALS } else { 1 };
        let folds = (ENOUGH_HELD_OUT * each).div_ceil(samples.len()).min(deals * each);
        Some(Self { folds: (0..folds).map(fold).collect(), thinning, is_folded: true })
    }

    /// One trial on the validation split, for networks that take too long for several.
    pub fn validated(data: &Dataset) -> Self {
        let thinning = data.train.len().div_ceil(MOST_SAMPLES);
        let train = data.train.select((0..data.train.len()).step_by(thinning));
        Self {
            folds: vec![with_splits(data, train, data.validation.clone())],
            thinning,
            is_folded: false,
        }
    }

    pub fn run(&self, model: Model<'_>, settings: &Settings) -> Result<Tried> {
        let settings = Settings {
            steps: settings.steps.map(|steps| steps.min(MOST_STEPS)),
            ..settings.clone()
        };
        let options = train::Options { threads: 1, ..train::Options::default() };
        let one = |fold: &Dataset| {
            let run =
                train::train(model, fold, &settings, &options, |_| ControlFlow::Continue(()))?;
            let evaluation = evaluate(&run.network.encode(&fold.interface)?, &fold.validation)?;
            Ok((squared_error(&evaluation, fold), evaluation.scores))
        };
        let (errors, scores): (Vec<f32>, Vec<Scores>) =
            self.folds.par_iter().map(one).collect::<Result<_>>()?;
        let samples: usize = scores.iter().map(Scores::samples).sum();
        let score = scores.iter().map(|fold| fold.score() * fold.samples() as f64).sum::<f64>()
            / samples as f64;
        let classes = scores
            .iter()
            .filter_map(|fold| if let Scores::Classes(all) = fold { Some(all) } else { None });
        Ok(Tried { error: errors.iter().sum(), score, recall: ClassScores::mean_recall(classes) })
    }

    /// Sets the strengths with the least error, of those that score no less than plain ones do.
    pub fn regularise(&self, model: Model<'_>, settings: &mut Settings) -> Result<Tried> {
        let one = |(l2, noise)| {
            let settings =
                Settings { l2, augment: Augment { noise, ..settings.augment }, ..settings.clone() };
            self.run(model, &settings).map(|tried| (settings, tried))
        };
        let mut all = STRENGTHS.into_par_iter().map(one).collect::<Result<Vec<_>>>()?.into_iter();
        let mut best = all.next().expect("there are strengths");
        let plain = best.1.score;
        for next in all.filter(|(_, tried)| tried.score >= plain) {
            best = if next.1.error < best.1.error { next } else { best };
        }
        // The whole training split needs less regularisation than a part of it.
        *settings = Settings { l2: best.0.l2 / self.thinning as f32, ..best.0 };
        Ok(best.1)
    }

    /// Weights the classes if that costs little beside `plain`, and gives the trade in words.
    pub fn choose_weights(
        &self,
        model: Model<'_>,
        settings: &mut Settings,
        plain: &Tried,
    ) -> Result<String> {
        let l2 = settings.l2 * self.thinning as f32;
        let weighted =
            self.run(model, &Settings { class_weights: Some(true), l2, ..settings.clone() })?;
        let cost = plain.score - weighted.score;
        let gain = weighted.recall - plain.recall;
        // One validation split has too few rare samples to show what they gain.
        let is_chosen =
            cost <= MOST_TRADED && (!self.is_folded || gain >= WORTHWHILE * cost.max(0.0));
        settings.class_weights = Some(is_chosen);
        let [before, after] =
            [plain, &weighted].map(|tried| [tried.score, tried.recall].map(percent));
        Ok(format!(
            "class weights are {}: in trials, favouring rare classes took the accuracy \
             from {} to {}, and the classes' mean recall from {} to {}",
            if is_chosen { "on" } else { "off" },
            before[0],
            after[0],
            before[1],
            after[1]
        ))
    }
}

fn with_splits(data: &Dataset, train: Samples, validation: Samples) -> Dataset {
    Dataset { train, validation, test: data.test.select([]), interface: data.interface.clone() }
}

/// For classes, the Brier score. Cross-entropy would let a few confident mistakes outweigh all the
/// rest, and so favour a network too weak to be sure of anything.
fn squared_error(evaluation: &Evaluation, data: &Dataset) -> f32 {
    let outputs = evaluation.outputs.chunks(data.interface.labels.len());
    match &data.validation.targets {
        Targets::Classes(classes) => {
            let of_sample = |(logits, &class): (&[f32], &u32)| {
                let misses = softmax(logits)
                    .into_iter()
                    .zip(0..)
                    .map(|(share, at)| share - f32::from(at == class));
                misses.map(|miss| miss * miss).sum::<f32>()
            };
            outputs.zip(classes).map(of_sample).sum()
        }
        Targets::Quantities(truth) => {
            let pairs = evaluation
                .outputs
                .iter()
                .zip(truth)
                .zip(data.interface.output_scaling.iter().cycle());
            pairs.map(|((said, truth), scaling)| ((said - truth) * scaling.gain).powi(2)).sum()
        }
    }
}
