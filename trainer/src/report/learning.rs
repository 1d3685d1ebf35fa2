//! The curves of a run: its loss, and its score on the validation split.

use motenet_core::meaning::Task;

use super::chart::{Chart, Series, TickLabel, draw};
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
    let (title, label): (_, TickLabel) = if is_steep {
        losses.iter_mut().flatten().for_each(|(_, loss)| *loss = loss.log10());
        ("Loss, on a log scale", power_of_ten)
    } else {
        ("Loss", significant)
    };
    let loss = chart(title, vec!["training", "validation"], &losses.map(Series::Line), label);

    let (title, label): (_, TickLabel) = match task {
        Task::Classify => ("Validation accuracy", |y| format!("{}%", significant(100.0 * y))),
        Task::Regress => ("Validation R², from -1 up", significant),
    };
    // An untrained model's R² can be so far below 0 that it would flatten the rest.
    let scores = Series::Line(curve(|at| Some(at.validation?.score.max(-1.0))));
    vec![loss, chart(title, Vec::new(), &[scores], label)]
}

fn chart(title: &str, legend: Vec<&'static str>, series: &[Series], label: TickLabel) -> Chart {
    Chart { title: title.into(), legend, x_title: "step".into(), svg: draw(series, label) }
}

/// To two significant figures.
fn power_of_ten(exponent: f64) -> String {
    significant(format!("{:.1e}", 10f64.powf(exponent)).parse().unwrap_or_default())
}
