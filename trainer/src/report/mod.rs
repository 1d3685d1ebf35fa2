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
use motenet_sim::{Board, Footprint, Simulation};

use crate::data::{Dataset, Targets};
use crate::evaluate::{Scores, percent};
use crate::pipeline::Fitted;
use crate::recipe::Recipe;
use crate::table::grouped;
use chart::Chart;

/// What a page is about.
#[derive(Clone, Copy)]
pub struct Subject<'a> {
    /// What was asked for.
    pub recipe: &'a Recipe,
    /// What it was trained and tested on.
    pub data: &'a Dataset,
    /// What came of it.
    pub fitted: &'a Fitted,
    /// How it did on its board.
    pub simulation: &'a Simulation,
}

#[derive(Template)]
#[template(path = "page.html")]
struct Page<'a> {
    run: Subject<'a>,
    curves: Vec<Chart>,
    classes: Option<classes::ClassResults>,
    fits: Vec<Chart>,
    weights: Option<weights::WeightPictures>,
    boards: Vec<(Board, Footprint)>,
}

/// The page's HTML.
pub fn render(run: Subject<'_>) -> String {
    let (mote, test) = (run.fitted.model.mote(), &run.fitted.test);
    let (classes, fits) = match (&test.scores, &run.data.test.targets) {
        (Scores::Classes(scores), Targets::Classes(truth)) => {
            (Some(classes::ClassResults::new(run.data, scores, truth, &test.outputs)), Vec::new())
        }
        (_, Targets::Quantities(truth)) => (None, quantities::charts(run, truth)),
        _ => (None, Vec::new()),
    };
    let with_footprint = |board: Board| match board.name == run.simulation.board {
        true => (board, run.simulation.footprint),
        false => (board.clone(), Footprint::bound(mote, board.core, run.simulation.firmware)),
    };
    let page = Page {
        curves: learning::charts(&run.fitted.trained.history, run.data.interface.task),
        weights: weights::WeightPictures::new(&run.fitted.trained.network, &run.data.interface),
        boards: Board::all().into_iter().map(with_footprint).collect(),
        classes,
        fits,
        run,
    };
    page.to_string()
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

    /// A bar's width. Templates pass some numbers by reference.
    fn share(&self, part: impl Borrow<usize>, whole: impl Borrow<usize>) -> String {
        percent((*part.borrow() as f64 / *whole.borrow() as f64).min(1.0))
    }

    fn count(&self, count: impl Borrow<usize>) -> String {
        grouped(*count.borrow())
    }
}
