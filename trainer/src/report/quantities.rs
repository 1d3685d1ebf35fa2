//! A regression's predictions beside the truth.

use std::collections::HashSet;

use super::chart::{Chart, Series, draw};
use crate::data::{Dataset, Origins, Targets, names};
use crate::pipeline::Fitted;
use crate::table::significant;

const MOST_QUANTITIES: usize = 6;
const MOST_MISSES: usize = 8;

pub struct Miss {
    pub place: String,
    pub label: String,
    pub truth: String,
    pub said: String,
}

/// The answers that are furthest off for their quantity's spread, one to a recording.
pub fn worst(data: &Dataset, origins: &Origins, fitted: &Fitted) -> Vec<Miss> {
    let Targets::Quantities(truth) = &data.test.targets else { return Vec::new() };
    let (said, count) = (&fitted.test.outputs, truth.len() / data.test.len());
    let gain = |at: usize| {
        data.interface.output_scaling.get(at % count).map_or(1.0, |scaling| scaling.gain)
    };
    let error = |at: usize| (truth[at] - said[at]).abs() * gain(at);
    let mut order = Vec::from_iter(0..truth.len());
    order.sort_by(|&a, &b| error(b).total_cmp(&error(a)));
    let mut runs = HashSet::new();
    let miss = |at: usize| Miss {
        place: origins.place(at / count),
        label: names::shown(&data.interface.labels[at % count]),
        truth: significant(truth[at].into()),
        said: significant(said[at].into()),
    };
    order
        .into_iter()
        .filter(|at| runs.insert(origins.all[at / count].run))
        .take(MOST_MISSES)
        .map(miss)
        .collect()
}

/// The fitted line if the model is one, then predicted against true for each quantity.
pub fn charts(data: &Dataset, fitted: &Fitted) -> Vec<Chart> {
    let Targets::Quantities(truth) = &data.test.targets else { return Vec::new() };
    let (interface, count) = (&data.interface, truth.len() / data.test.len());
    let name = |names: &[String], index: usize, unnamed: &str| {
        names.get(index).map_or(unnamed.to_owned(), |name| names::shown(name))
    };
    let line = fitted.line(interface).map(|(w, b)| {
        let x = (0..truth.len()).map(|sample| data.test.values.get(sample));
        let (x_name, y_name) = (name(&interface.columns, 0, "x"), name(&interface.labels, 0, "y"));
        let [slope, intercept] = [w, b].map(|value| significant(value.into()));
        Chart {
            title: format!("Fitted line: {y_name} = {slope} · {x_name} + {intercept}"),
            legend: vec!["test samples", "model"],
            x_title: x_name,
            svg: scatter(x.zip(truth.iter().copied()), |x| f64::from(w) * x + f64::from(b)),
        }
    });
    let against_truth = |quantity: usize| {
        let pairs = truth.iter().copied().zip(fitted.test.outputs.iter().copied());
        let name = name(&interface.labels, quantity, "value");
        Chart {
            title: format!("Predicted {name} against true"),
            legend: vec!["test samples", "a perfect model"],
            x_title: format!("true {name}"),
            svg: scatter(pairs.skip(quantity).step_by(count), |truth| truth),
        }
    };
    line.into_iter().chain((0..count.min(MOST_QUANTITIES)).map(against_truth)).collect()
}

/// Dots, and a straight line across them.
fn scatter(points: impl Iterator<Item = (f32, f32)>, line: impl Fn(f64) -> f64) -> String {
    let points: Vec<(f64, f64)> = points.map(|(x, y)| (x.into(), y.into())).collect();
    let ends = [f64::min, f64::max].map(|pick| points.iter().map(|&(x, _)| x).reduce(pick));
    let ends = ends.into_iter().flatten().map(|x| (x, line(x))).collect();
    draw(&[Series::Dots(points), Series::Line(ends)], significant)
}
