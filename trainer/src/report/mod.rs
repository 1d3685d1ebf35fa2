//! One self-contained page about a run: how it learnt, where it is wrong, and what it fits.
//!
//! The page has no scripts and fetches nothing. Users' text reaches it only through the template,
//! which escapes it.

mod chart;
mod classes;
mod learning;
mod picture;
mod quantities;
mod weights;

use std::borrow::Borrow;

use askama::Template;
use motenet_sim::{Needs, Simulation};

use crate::data::{Dataset, Origins, Targets, names};
use crate::evaluate::{Scores, percent};
use crate::pipeline::Fitted;
use crate::pipeline::verdict::Verdict;
use crate::recipe::Recipe;
use crate::table::grouped;
use chart::Chart;

/// The run that a page is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    pub recipe: &'a Recipe,
    pub data: &'a Dataset,
    /// Of the test split.
    pub origins: &'a Origins,
    pub fitted: &'a Fitted,
    pub verdict: &'a Verdict,
    pub warnings: &'a [String],
    pub simulation: &'a Simulation,
    pub boards: &'a [Needs],
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    run: Subject<'a>,
    curves: Vec<Chart>,
    classes: Option<classes::ClassResults<'a>>,
    fits: Vec<Chart>,
    misses: Vec<quantities::Miss>,
    weights: Option<weights::WeightPictures>,
}

/// The page's HTML.
pub fn render(run: Subject<'_>) -> String {
    let Subject { data, origins, fitted, .. } = run;
    let classes = match (&fitted.test.scores, &data.test.targets) {
        (Scores::Classes(scores), Targets::Classes(truth)) => {
            Some(classes::ClassResults::new(data, origins, scores, truth, &fitted.test.outputs))
        }
        _ => None,
    };
    let curves = learning::charts(&fitted.trained.history, data.interface.task);
    let fits = quantities::charts(data, fitted);
    let weights = weights::WeightPictures::new(&fitted.trained.network, &data.interface);
    let misses = quantities::worst(data, origins, fitted);
    Page { run, curves, classes, fits, misses, weights }.to_string()
}

impl Page<'_> {
    /// What quantising changed, in points of accuracy or in R².
    fn quantising_change(&self) -> String {
        let Fitted { test, float_test, .. } = self.run.fitted;
        match (&test.scores, test.score() - float_test.score()) {
            (Scores::Classes(_), change) => format!("{:+.2} points", 100.0 * change),
            (Scores::Quantities(_), change) => format!("{change:+.4}"),
        }
    }

    fn has_bounds(&self) -> bool {
        self.run.boards.iter().any(|on| on.footprint.bounded)
    }

    /// A bar's width. Templates pass some numbers by reference.
    fn share(&self, part: impl Borrow<usize>, whole: impl Borrow<usize>) -> String {
        percent((*part.borrow() as f64 / *whole.borrow() as f64).min(1.0))
    }

    fn count(&self, count: impl Borrow<usize>) -> String {
        grouped(*count.borrow())
    }
}
