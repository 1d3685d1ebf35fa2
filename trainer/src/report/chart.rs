//! Draws charts as SVG. They hold only numbers: the page supplies titles, and its theme's colours.

use std::error::Error;
use std::ops::Range;

use plotters::prelude::*;

use crate::table::significant;

/// The page's style sheet replaces these two, and black, with its theme's colours.
const COLOURS: [RGBColor; 2] = [RGBColor(0, 0, 255), RGBColor(255, 0, 0)];
/// More points than this would only make the page larger.
const MOST_POINTS: usize = 600;

/// A drawing, and the words that go around it.
pub struct Chart {
    pub title: String,
    /// The name of each series, in order.
    pub legend: Vec<&'static str>,
    pub x_title: String,
    pub svg: String,
}

/// Writes a value on the vertical axis.
pub type TickLabel = fn(f64) -> String;

pub enum Series {
    Line(Vec<(f64, f64)>),
    Dots(Vec<(f64, f64)>),
}

impl Series {
    fn points(&self) -> impl Iterator<Item = (f64, f64)> {
        let (Self::Line(points) | Self::Dots(points)) = self;
        let thinned = points.iter().step_by(points.len().div_ceil(MOST_POINTS).max(1));
        thinned.copied().filter(|(x, y)| x.is_finite() && y.is_finite())
    }
}

/// Draws up to two series on shared axes.
pub fn draw(series: &[Series], y_label: TickLabel) -> String {
    let mut svg = String::new();
    plot(&mut svg, series, y_label).expect("drawing into a string cannot fail");
    svg
}

fn plot(svg: &mut String, series: &[Series], y_label: TickLabel) -> Result<(), Box<dyn Error>> {
    let points = || series.iter().flat_map(Series::points);
    let area = SVGBackend::with_string(svg, (420, 250)).into_drawing_area();
    let mut chart = ChartBuilder::on(&area)
        .margin_top(8)
        .margin_right(18)
        .x_label_area_size(24)
        .y_label_area_size(52)
        .build_cartesian_2d(span(points().map(|(x, _)| x)), span(points().map(|(_, y)| y)))?;
    (chart.configure_mesh())
        .x_labels(6)
        .y_labels(6)
        .max_light_lines(0)
        .bold_line_style(BLACK.mix(0.12))
        .axis_style(BLACK.mix(0.4))
        .label_style(("sans-serif", 15))
        .x_label_formatter(&|&x| significant(x))
        .y_label_formatter(&|&y| y_label(y))
        .draw()?;
    for (series, colour) in series.iter().zip(COLOURS) {
        let dot = |point| Circle::new(point, 3, colour.mix(0.55).filled());
        match series {
            Series::Line(points) if points.len() > 1 => {
                chart.draw_series(LineSeries::new(series.points(), colour.stroke_width(2)))?
            }
            _ => chart.draw_series(series.points().map(dot))?,
        };
    }
    Ok(area.present()?)
}

/// The range of some values, with a small margin, and never empty.
fn span(values: impl Iterator<Item = f64>) -> Range<f64> {
    let ends = values.map(|value| (value, value)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (low, high) = ends.unwrap_or((0.0, 1.0));
    let margin = ((high - low) * 0.03).max(high.abs() * 1e-6).max(1e-30);
    low - margin..high + margin
}
