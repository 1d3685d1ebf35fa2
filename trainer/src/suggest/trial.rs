//! Chooses the L2 regularisation of a table's network, by cross-validation.
//!
//! A table may hold a noisy trend or an exact, intricate rule, and its shape does not tell which.
//! The folds are cut from the training split alone.

use std::ops::ControlFlow;

use motenet_core::model::Model;
use rayon::prelude::*;

use crate::Result;
use crate::data::Dataset;
use crate::train::{self, Settings};

const STRENGTHS: [f32; 6] = [0.0, 0.001, 0.003, 0.01, 0.03, 0.1];
const FOLDS: usize = 5;
const MOST_SAMPLES: usize = 5_000;
/// No more folds are tried once so many samples have been held out.
const ENOUGH_HELD_OUT: usize = 500;
const MOST_STEPS: usize = 2_000;

/// The strength of L2 that gives the lowest loss on samples that were held out.
pub fn best_l2(model: Model<'_>, data: &Dataset, settings: &Settings) -> Result<f32> {
    let thinning = data.train.len().div_ceil(MOST_SAMPLES);
    let mut order: Vec<usize> = (0..data.train.len()).step_by(thinning).collect();
    if order.len() < 2 * FOLDS {
        return Ok(STRENGTHS[1]);
    }
    fastrand::Rng::with_seed(settings.seed).shuffle(&mut order);
    let fold = |fold: usize| {
        let part = |held_out: bool| {
            let places = (0..order.len()).filter(|place| (place % FOLDS == fold) == held_out);
            data.train.select(places.map(|place| order[place]))
        };
        let (test, interface) = (data.test.select([]), data.interface.clone());
        Dataset { train: part(false), validation: part(true), test, interface }
    };
    let folds = (ENOUGH_HELD_OUT * FOLDS).div_ceil(order.len()).min(FOLDS);
    let folds: Vec<Dataset> = (0..folds).map(fold).collect();
    let loss = |l2: f32, fold: &Dataset| -> Result<f32> {
        let steps = settings.steps.map(|steps| steps.min(MOST_STEPS));
        let settings = Settings { l2, steps, ..settings.clone() };
        let options = train::Options { threads: 1, ..train::Options::default() };
        let run = train::train(model, fold, &settings, &options, |_| ControlFlow::Continue(()))?;
        let last = run.history.last().and_then(|record| record.validation);
        Ok(last.map_or(f32::INFINITY, |validation| validation.loss))
    };
    let total = |l2| Ok((l2, folds.iter().map(|fold| loss(l2, fold)).sum::<Result<f32>>()?));
    let losses: Vec<(f32, f32)> = STRENGTHS.into_par_iter().map(total).collect::<Result<_>>()?;
    let best = losses.into_iter().min_by(|a, b| a.1.total_cmp(&b.1)).map_or(0.0, |best| best.0);
    // The whole training split needs less regularisation than a part of it.
    Ok(best / thinning as f32)
}
