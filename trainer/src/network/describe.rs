//! What a model expects of its raw input, in the words that `inspect` and both exports share.

use std::collections::HashMap;

use motenet_core::meaning::{Source, Treatment};
use motenet_core::model::Shape;
use serde::Serialize;

use super::interface::Interface;
use crate::table::significant;

/// One channel of a model's raw input.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Channel {
    /// Its place among a position's values.
    pub index: usize,
    /// Its column's name, or its colour.
    pub name: Option<String>,
    /// The lowest and highest value that is not clipped, unless none is.
    pub range: Option<(f32, f32)>,
    /// The unit of its values.
    pub unit: Option<String>,
    /// Whether the network sees its logarithm.
    pub logarithm: bool,
    /// Whether it takes NaN for a missing value.
    pub may_be_missing: bool,
    /// The words that 0 and 1 stand for, if its column has at most two.
    pub codes: Vec<String>,
    /// The word that 1 stands for, if its column has a channel for each.
    pub word: Option<String>,
}

impl Channel {
    /// What to give it. `shown` makes a user's text fit to print.
    pub fn takes(&self, shown: impl Fn(&str) -> String) -> String {
        let mut text = match (&self.word, self.codes.as_slice()) {
            (Some(word), _) => format!("1 for {}, else 0", shown(word)),
            (None, []) => span(self.range),
            (None, words) => {
                let code = |(code, word): (_, &String)| format!("{code} for {}", shown(word));
                Vec::from_iter(words.iter().enumerate().map(code)).join(", ")
            }
        };
        text.extend(self.unit.as_ref().map(|unit| format!(", in {}", shown(unit))));
        text.extend(self.logarithm.then_some(", of which the model takes the logarithm"));
        text.extend(self.may_be_missing.then_some("; NAN if it is missing"));
        text
    }

    /// Whether it holds words.
    pub fn has_words(&self) -> bool {
        self.word.is_some() || !self.codes.is_empty()
    }
}

impl Interface {
    /// Each channel of an input of this shape. There are none if nothing tells them apart.
    pub fn channels(&self, shape: Shape) -> Vec<Channel> {
        let names = match (self.source.is_picture() && self.columns.is_empty(), shape.channels) {
            (true, 1) => vec!["grey"],
            (true, 3) => vec!["red", "green", "blue"],
            _ => self.columns.iter().map(String::as_str).collect(),
        };
        let scaled_apart = if self.input_scaling.len() > 1 { shape.channels } else { 0 };
        let count = names.len().max(scaled_apart).min(shape.channels);
        let units = self.conventions.units.iter().map(|(column, unit)| (column.as_str(), unit));
        let units = HashMap::<_, _>::from_iter(units);
        let mut channels = Vec::from_iter((0..count).map(|index| Channel {
            name: names.get(index).map(|&name| name.to_owned()),
            unit: names.get(index).and_then(|name| units.get(name)).map(|&unit| unit.clone()),
            ..self.unnamed(index)
        }));
        for column in &self.conventions.words {
            let own = channels.iter_mut().skip(column.channel).take(column.channels());
            for (channel, word) in own.zip(&column.words) {
                if column.channels() == 1 {
                    channel.codes = column.words.clone();
                } else {
                    channel.word = Some(word.clone());
                }
            }
        }
        channels
    }

    /// What a channel's scaling and treatment say of it.
    pub fn unnamed(&self, index: usize) -> Channel {
        let scaling = if self.input_scaling.len() == 1 { 0 } else { index };
        let treatment = self.treatment(scaling);
        let range = self.input_scaling.get(scaling).map(|scaling| scaling.range(treatment));
        Channel {
            index,
            range: range.filter(|&(low, high)| low > f32::MIN || high < f32::MAX),
            logarithm: treatment.has(Treatment::LOGARITHM),
            may_be_missing: treatment.has(Treatment::FILL),
            ..Channel::default()
        }
    }

    /// The bits of each of a picture's values. Arrays of fractions have none.
    pub fn pixel_bits(&self) -> Option<u32> {
        let is_fractions = self.input_scaling.first().is_some_and(|scaling| scaling.high <= 1.0);
        let bits = if self.conventions.deep_pixels { 16 } else { 8 };
        (self.source.is_picture() && !is_fractions).then_some(bits)
    }

    /// Sentences on all that [`channels`](Self::channels) leaves out. They hold no user's text.
    pub fn notes(&self, shape: Shape) -> Vec<String> {
        let Shape { height, width, channels } = shape;
        let mut notes = Vec::new();
        if self.source.is_picture() {
            let values = match channels {
                1 => "one grey value".to_owned(),
                3 => "red, green and blue, in that order".to_owned(),
                _ => format!("{channels} values"),
            };
            let bits = self.pixel_bits().map(|bits| format!(" A value has {bits} bits."));
            notes.push(format!(
                "A picture is {height} pixels high and {width} wide, row by row from the top left."
            ));
            notes.push(format!("Each pixel is {values}.{}", bits.unwrap_or_default()));
        } else if height > 1 {
            notes.push(format!(
                "An input is {height} rows high and {width} columns wide, row by row."
            ));
        }
        notes.extend(match self.source {
            Source::Picture => Some(STRETCHED.to_owned()),
            Source::Handwriting => Some(CENTRED.to_owned()),
            Source::Values | Source::Recording { .. } => None,
        });
        notes.extend(
            self.conventions.rate.map(|rate| format!("Readings must come at {rate} a second.")),
        );
        notes.extend(self.conventions.pads.then(|| PADDED.to_owned()));
        if self.input_scaling.len() == 1 && self.channels(shape).is_empty() {
            notes.push(format!("Each raw value takes {}.", self.unnamed(0).takes(str::to_owned)));
        }
        notes
    }
}

const STRETCHED: &str = "Larger pictures were shrunk whole: stretched to that size with \
 a triangle filter, and not cropped.";
const CENTRED: &str =
    "Handwriting is as MNIST's: light on dark, cropped to the character, and centred by its mass.";
const PADDED: &str =
    "Short recordings were padded to a window, by repeating their first and last readings.";

fn span(range: Option<(f32, f32)>) -> String {
    let Some((low, high)) = range else { return "any number".to_owned() };
    format!("{} to {}", significant(low.into()), significant(high.into()))
}
