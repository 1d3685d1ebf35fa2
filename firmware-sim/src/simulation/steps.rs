//! The table of a model's steps, as `sim` and `inspect` show it.

use motenet_core::model::{Format, Shape};
use motenet_core::plan::Step;
use serde::Serialize;

use crate::table::{Table, grouped};

/// One step: a layer, and those that were fused into it.
#[derive(Clone, Debug, Serialize)]
pub struct StepRow {
    /// Counted from 1.
    pub layer: usize,
    pub name: &'static str,
    pub output: Shape,
    /// The output's shape as text.
    pub shape: String,
    pub weights: Option<Format>,
    pub macs: u64,
    pub weight_bytes: usize,
    /// The arena in use while it runs.
    pub live_bytes: usize,
    /// Counted only under QEMU.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub instructions: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<f64>,
}

impl From<Step> for StepRow {
    fn from(step: Step) -> Self {
        Self {
            layer: step.layer + 1,
            name: step.name(),
            output: step.output.shape,
            shape: step.output.shape.to_string(),
            weights: step.needs().format,
            macs: step.macs(),
            weight_bytes: step.needs().weight_bytes,
            live_bytes: step.live_bytes,
            instructions: None,
            cycles: None,
            milliseconds: None,
        }
    }
}

impl StepRow {
    /// The rows, with their times if they have any, and their totals.
    pub fn table(rows: &[Self], arena_bytes: usize) -> Table<8> {
        let timed = rows.iter().any(|row| row.cycles.is_some());
        let [cycles, ms] = if timed { ["cycles", "ms"] } else { [""; 2] };
        let heading =
            ["layer", "output", "weights", "MACs", "weight bytes", "live RAM", cycles, ms];
        let mut table = Table::new(heading);
        for row in rows {
            table.row([
                format!("{} {}", row.layer, row.name),
                row.shape.clone(),
                row.weights.map_or("", Format::name).to_owned(),
                grouped(row.macs as usize),
                grouped(row.weight_bytes),
                grouped(row.live_bytes),
                row.cycles.map(|cycles| grouped(cycles as usize)).unwrap_or_default(),
                row.milliseconds.map(|ms| format!("{ms:.3}")).unwrap_or_default(),
            ]);
        }
        let macs = grouped(rows.iter().map(|row| row.macs as usize).sum());
        let weights = grouped(rows.iter().map(|row| row.weight_bytes).sum());
        let totals = ["all", "", "", &macs, &weights, &grouped(arena_bytes), "", ""];
        table.row(totals.map(String::from));
        table
    }
}
