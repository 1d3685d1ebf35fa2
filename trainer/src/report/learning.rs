//! The curves of a run: its loss, and its score on the validation split.

use motenet_core::meaning::Task;

use super::chart::{Chart, Series, draw};
use crate::table::significant;
use crate::train::Record;

/// A loss that falls by more than this factor is drawn on a logarithmic axis.
const STEEP: f64 = 30.0;

pub fn charts(history: &[Record], task: Task) -> Vec<Chart> {
    let curve = |value: fn(&Record) -> Option<f32>| -> Vec<(f64, f64)> {
        let point = |record: &Record| Some((record.step as f64, value(record)?.into()));
        history.iter().filter_map(point).collect()
    };
    let mut losses = [curve(|at| Some(at.loss)), curve(|at| Some(at.validation?.loss))];
    let values = || losses.iter().flatten().map(|&(_, loss)| loss);
    let is_steep = values().fold(0.0, f64::max) > STEEP * values().fold(f64::MAX, f64::min);
    let mut loss_label: fn(f64) -> String = significant;
    if is_steep {
        losses.iter_mut().flatten().for_each(|(_, loss)| *loss = loss.log10());
        loss_label = |exponent| {
            significant(format!("{:.1e}", 10f64.powf(exponent)).parse().unwrap_or_default())
        };
    }
    let (score_title, score_label): (_, fn(f64) -> String) = match task {
        Task::Classify => {
            ("Validation accuracy", |share| format!("{}%", significant(100.0 * share)))
        }
        Task::Regress => ("Validation R², from -1 up", significant),
    };
    let chart = |title: &str, legend, svg| Chart {
        title: title.to_owned(),
        x_title: "step".to_owned(),
        legend,
        svg,
    };
    // An untrained model's R² can be so far below 0 that it would flatten the rest.
    let scores = Series::Line(curve(|at| Some(at.validation?.score.max(-1.0))));
    vec![
        chart(
            if is_steep { "Loss, on a log scale" } else { "Loss" },
            vec!["training", "validation"],
            draw(&losses.map(Series::Line), loss_label),
        ),
        chart(score_title, Vec::new(), draw(&[scores], score_label)),
    ]
}
