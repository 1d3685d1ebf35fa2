//! Writes a model file's plan as Rust, for firmware that is built around one model.

use core::fmt;

use super::Mote;

impl Mote<'_> {
    /// The source of a public [`Fixed`](crate::Fixed) type, called `name`, that loads this file and
    /// its retrained twins. It holds only numbers from the file, and expects the crate `motenet_core`.
    pub fn declaration(&self, name: &str) -> impl fmt::Display {
        // With these names in scope, the `Debug` text of a plan is a Rust expression.
        const NAMES: &str = "#[allow(unused_imports)]
        use motenet_core::{model::{*, Element::*}, plan::{*, Work::*}};";
        fmt::from_fn(move |f| {
            writeln!(
                f,
                "motenet_core::planned_model! {{\n    /// The model's shape and plan.\n    pub {name},"
            )?;
            writeln!(f, "    plan = {{\n        {NAMES}\n        {:?}\n    }},", self.plan())?;
            writeln!(f, "    steps = {{\n        {NAMES}\n        [")?;
            for step in self.steps() {
                writeln!(f, "            {step:?},")?;
            }
            writeln!(f, "        ]\n    }},\n}}")
        })
    }
}
