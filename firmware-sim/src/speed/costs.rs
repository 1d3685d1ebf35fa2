//! What each kind of work costs on each pipeline, as fitted to traces. `costs.toml` is the record.

use std::collections::HashMap;
use std::sync::LazyLock;

use serde::Deserialize;

use super::{Counts, Timing, Work};
use crate::{Board, Cost, Isa, Pipeline};

static COSTS: LazyLock<Costs> =
    LazyLock::new(|| toml::from_str(include_str!("costs.toml")).expect("the tests read it"));

#[derive(Deserialize)]
struct Costs {
    columns: Vec<(Isa, Pipeline)>,
    /// For each count, its cycles in each column.
    cycles: HashMap<String, Vec<f64>>,
}

impl Work {
    /// The cycles that it would take on a board.
    pub fn timing(&self, board: &Board) -> Timing {
        let column = COSTS.columns.iter().position(|&one| one == (board.isa(), board.pipeline()));
        let column = column.expect("every board's pipeline has its costs");
        let cost = |counts: &Counts| {
            let price = |name| COSTS.cycles.get(name).map_or(0.0, |costs| costs[column]);
            let cycles: f64 = counts.iter().map(|(name, count)| price(name) * *count as f64).sum();
            Cost { cycles: cycles.round() as u64, instructions: 0 }
        };
        let runs = self.runs.iter().map(|steps| steps.iter().map(cost).collect()).collect();
        Timing { runs, take: cost(&self.take), answer: cost(&self.answer) }
    }
}
