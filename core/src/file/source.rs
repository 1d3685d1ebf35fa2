//! Writes a model file's plan as Rust, for firmware that is built around one model.

use core::fmt;

use super::Mote;

impl Mote<'_> {
    /// The source of a public [`Fixed`](crate::Fixed) type, called `name`, that loads this file and
    /// its retrained twins. It holds only numbers from the file, and expects the crate `motenet_core`.
    pub fn declaration(&self, name: &str) -> impl fmt::Display {
        // With these names in scope, the derived `Debug` of a plan is a Rust expression.
        const NAMES: &str = "#[allow(unused_imports)]
        use motenet_core::{model::{*, Element::*, Format::{Int4, Int8, Ternary}}, plan::{*, Work::*}};";
        fmt::from_fn(move |f| {
            writeln!(
                f,
                "motenet_core::planned_model! {{\n    /// The model's shape and plan.\n    pub {name},"
            )?;
            writeln!(f, "    plan = {{\n        {NAMES}\n        {:?}\n    }},", self.plan())?;
            writeln!(f, "    steps = {{\n        {NAMES}\n        [")?;
            for step in self.steps() {
                let mut text = heapless::String::<1024>::new();
                fmt::write(&mut text, format_args!("{step:?}"))?;
                // `F32` alone names the element type.
                match text.split_once("format: F32") {
                    Some((before, after)) => {
                        writeln!(f, "            {before}format: Format::F32{after},")?
                    }
                    None => writeln!(f, "            {text},")?,
                }
            }
            writeln!(f, "        ]\n    }},\n}}")
        })
    }
}
