//! Predictions as text for the terminal.

use std::fmt;
use std::io::IsTerminal;

use motenet_core::model::Shape;
use serde_json::Value;

use super::{Entry, Predictions};
use crate::data::Origin;
use crate::data::names::shown;

/// The classes that are listed for a file with one input.
const LIKELIEST: usize = 5;

/// Where in its file an input is.
pub fn place(Origin { index, count, .. }: Origin, is_window: bool) -> String {
    if is_window {
        format!("readings {} to {}", index + 1, index + count)
    } else {
        format!("sample {}", index + 1)
    }
}

/// An input's brightness, as two characters for each position.
pub fn drawing(values: Vec<f32>, shape: Shape) -> String {
    const SHADES: &[u8] = b" .:-=+*#%@";
    let channels = if shape.height > 1 { shape.channels } else { 1 };
    let brightness: Vec<f32> = values.chunks(channels).map(|pixel| pixel.iter().sum()).collect();
    let [darkest, brightest] =
        [f32::min, f32::max].map(|pick| brightness.iter().copied().reduce(pick).unwrap_or(0.0));
    let shade = |&value: &f32| {
        let level = (value - darkest) / (brightest - darkest) * (SHADES.len() - 1) as f32;
        [char::from(SHADES[level.round() as usize]); 2]
    };
    let width = if shape.height > 1 { shape.width } else { shape.channels };
    let row = |row: &[f32]| format!("|{}|", String::from_iter(row.iter().flat_map(shade)));
    brightness.chunks(width).map(row).collect::<Vec<_>>().join("\n")
}

impl fmt::Display for Predictions {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(out) = &self.out {
            return write!(f, "wrote {} predictions to {out}", self.predictions.len());
        }
        let has_bars = std::io::stdout().is_terminal();
        let labels: Vec<String> = self.labels.iter().map(|label| shown(label)).collect();
        let width = labels.iter().map(|label| label.chars().count()).max().unwrap_or(0);
        let class = |entry: &Entry, class: usize| {
            let probability = entry.probabilities[class];
            let bar = "█".repeat(if has_bars { (30.0 * probability).round() as usize } else { 0 });
            let line = format!("{:width$} {:5.1}% {bar}", labels[class], 100.0 * probability);
            line.trim_end().to_owned()
        };
        for entry in &self.predictions {
            // A stable sort puts the first of equals first, as the chip does.
            let mut ranked: Vec<usize> = (0..entry.probabilities.len()).collect();
            ranked.sort_by(|&a, &b| entry.probabilities[b].total_cmp(&entry.probabilities[a]));
            let numbers = entry.output.iter().chain(&entry.logits).map(Value::to_string);
            let quantities = labels.iter().zip(&entry.values);
            let quantities = quantities.map(|(name, value)| format!("{name} = {value}"));
            let answer = match (Vec::from_iter(numbers).join(" "), &entry.label) {
                (numbers, _) if !numbers.is_empty() => numbers,
                (_, Some(_)) if entry.place.is_some() => class(entry, ranked[0]),
                (_, Some(label)) => shown(label),
                (_, None) => Vec::from_iter(quantities).join(", "),
            };
            match &entry.place {
                Some(place) => writeln!(f, "{}, {place}: {answer}", entry.input)?,
                None => writeln!(f, "{}: {answer}", entry.input)?,
            }
            for &likely in ranked.iter().take(LIKELIEST).filter(|_| entry.place.is_none()) {
                writeln!(f, "  {}", class(entry, likely))?;
            }
            if !entry.preparation.is_empty() {
                writeln!(f, "  prepared: {}", entry.preparation.join(", "))?;
            }
            entry.drawing.iter().try_for_each(|drawing| writeln!(f, "{drawing}"))?;
        }
        Ok(())
    }
}
