//! The parts of an interface that a model file holds in sections. What is as by default has none.

use motenet_core::file::{Mote, Section};
use motenet_core::meaning::Treatment;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::interface::{Conventions, Interface, Words};
use crate::{Error, Result};

/// Each section's tag and contents, in the order of their tags.
pub fn emit(interface: &Interface, channels: usize) -> Result<Vec<(u32, Vec<u8>)>> {
    let Conventions {
        rate,
        words,
        units,
        names,
        drops_gaps,
        pads,
        deep_pixels,
        black_ground,
        group,
        clock,
    } = &interface.conventions;
    let rate = rate.map(encoded);
    let is_a_rate = |bytes: &Vec<u8>| Section { tag: Section::RATE, bytes }.rate().is_some();
    if !rate.iter().all(is_a_rate) || !words.iter().all(|words| lie_within(words, channels)) {
        return Err(Error::new("the model's rate or words do not suit its input"));
    }
    let treatments = &interface.treatments;
    let is_treated = treatments.iter().any(|&treatment| treatment != Treatment::default());
    let sections = [
        (Section::TREATMENTS, is_treated.then(|| bytemuck::cast_slice(treatments).to_vec())),
        (Section::WORDS, (!words.is_empty()).then(|| encoded(words))),
        (Section::DEEP_PIXELS, deep_pixels.then(Vec::new)),
        (Section::RATE, rate),
        (Section::UNITS, (!units.is_empty()).then(|| encoded(units))),
        (Section::NAMES, names.as_ref().map(encoded)),
        (Section::DROPS_GAPS, drops_gaps.then(Vec::new)),
        (Section::PADS, pads.then(Vec::new)),
        (Section::BLACK_GROUND, black_ground.then(Vec::new)),
        (Section::GROUP, group.as_ref().map(encoded)),
        (Section::CLOCK, clock.as_ref().map(encoded)),
    ];
    Ok(sections.into_iter().filter_map(|(tag, bytes)| Some((tag, bytes?))).collect())
}

/// A section that makes no sense is skipped, as an unknown one is: it changes no answer.
pub fn parse(mote: &Mote) -> Conventions {
    let find = |tag| mote.sections().find(|section| section.tag == tag);
    let channels = mote.plan().input.shape.channels;
    let words = find(Section::WORDS).and_then(decoded::<Vec<Words>>);
    let words = words.filter(|all| all.iter().all(|words| lie_within(words, channels)));
    Conventions {
        rate: mote.sections().find_map(Section::rate),
        words: words.unwrap_or_default(),
        units: find(Section::UNITS).and_then(decoded).unwrap_or_default(),
        names: find(Section::NAMES).and_then(decoded),
        drops_gaps: find(Section::DROPS_GAPS).is_some(),
        pads: find(Section::PADS).is_some(),
        deep_pixels: find(Section::DEEP_PIXELS).is_some(),
        black_ground: find(Section::BLACK_GROUND).is_some(),
        group: find(Section::GROUP).and_then(decoded),
        clock: find(Section::CLOCK).and_then(decoded),
    }
}

fn lie_within(words: &Words, channels: usize) -> bool {
    !words.words.is_empty() && words.channel.saturating_add(words.channels()) <= channels
}

fn encoded(value: impl Serialize) -> Vec<u8> {
    postcard::to_stdvec(&value).expect("postcard takes numbers, text and lists")
}

fn decoded<T: DeserializeOwned>(section: Section) -> Option<T> {
    postcard::from_bytes(section.bytes).ok()
}
