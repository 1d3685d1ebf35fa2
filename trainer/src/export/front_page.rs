//! What a library says of itself: the C header, or the crate's front page.

use askama::Template;
use motenet_core::meaning::{Task, Treatment};
use motenet_core::model::Element;
use motenet_core::plan::Plan;
use motenet_sim::application::Raw;
use motenet_sim::build::Target;

use super::constants::{Constant, constants};
use super::{Place, cores};
use crate::network::Interface;

#[derive(Template)]
#[template(
    source = r#"{% if rust %}{% include "lib.rs.txt" %}{% else %}{% include "header.h" %}{% endif %}"#,
    ext = "txt"
)]
pub struct FrontPage<'a> {
    pub rust: bool,
    pub name: &'a str,
    pub upper: String,
    pub target: Target,
    pub plan: &'a Plan,
    pub interface: Interface,
    pub stride: Option<u32>,
    /// The type of raw values that suits the model, and that `sim` counts.
    pub raw: Option<Raw>,
    /// For the target, and for the same without an FPU.
    pub stack_bytes: Option<[usize; 2]>,
    pub stack_is_bounded: bool,
    pub stored: Option<&'a Place>,
    /// The C symbols that have a twin in a build without the FPU.
    pub soft_names: &'a [String],
}

impl FrontPage<'_> {
    fn target_name(&self) -> &'static str {
        match self.target {
            Target::Chip(isa) => cores::described(isa),
            Target::Host => "the desktop",
        }
    }

    /// The type of a C function that returns a float.
    fn float(&self) -> String {
        let is_arm = matches!(self.target, Target::Chip(isa) if !isa.is_riscv());
        if is_arm { format!("{}_PCS float", self.upper) } else { "float".into() }
    }

    /// What the firmware must see to.
    fn demands(&self) -> &'static [&'static str] {
        match self.target {
            Target::Chip(isa) if cores::is_unaligned(isa) => &[
                "It makes unaligned accesses. Keep `CCR.UNALIGN_TRP` clear, as it is after reset, and keep the",
                "arena, the model and your buffers in Normal memory: external RAM may be Device memory.",
            ],
            Target::Chip(_) | Target::Host => &[],
        }
    }

    /// How many probabilities there are, if it is a classifier.
    fn classes(&self) -> Option<usize> {
        let classes = self.interface.answers(self.plan.logits.shape.values());
        (self.interface.task == Task::Classify).then_some(classes)
    }

    fn is_grid(&self) -> bool {
        self.interface.source.is_picture() || self.plan.input.shape.height > 1
    }

    fn has_logarithms(&self) -> bool {
        self.interface.treatments.iter().any(|treatment| treatment.has(Treatment::LOGARITHM))
    }

    fn notes(&self) -> Vec<String> {
        self.interface.notes(self.plan.input.shape)
    }

    fn constants(&self) -> (Vec<Constant>, usize) {
        constants(&self.interface.channels(self.plan.input.shape))
    }

    /// The ending of the C function that the example calls.
    fn suffix(&self) -> String {
        self.raw
            .filter(|&raw| raw != Raw::F32)
            .map_or(String::new(), |raw| format!("_{}", raw.name()))
    }

    /// What the figure for the stack is.
    fn stack_claim(&self) -> &'static str {
        if self.stack_is_bounded {
            "The most stack that a call needs"
        } else {
            "An estimate, made with another Rust compiler, of the stack that a call needs"
        }
    }

    /// Which type of raw values to give, and why.
    fn advice(&self) -> &'static [&'static str] {
        match self.raw {
            Some(Raw::I16) => &[
                "Give raw values in the units of the training files. Whole numbers resolve the range of every",
                "channel, so 16-bit integers serve as well as floats.",
            ],
            Some(Raw::F32) | None => &[
                "Give raw values as floats, in the units of the training files. 16-bit integers cannot resolve",
                "every channel, so they lose accuracy unless the training values were such integers too.",
            ],
            Some(Raw::U8 | Raw::U16) => {
                &["Give pixels as the training pictures held them, with no scaling."]
            }
        }
    }
}

fn rust_type(element: impl std::borrow::Borrow<Element>) -> &'static str {
    match element.borrow() {
        Element::I8 => "i8",
        Element::U8 => "u8",
        Element::F32 => "f32",
    }
}
