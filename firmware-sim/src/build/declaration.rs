//! Writes a model file's plan as Rust, for firmware that is built around one model.

use motenet_core::file::Mote;

/// The source of a public [`Fixed`](motenet_core::Fixed) type `Net`, which loads this file and its
/// retrained twins. It holds only numbers from the file, and expects the crate `motenet_core`.
///
/// With these names in scope, a plan's `Debug` text is a Rust expression. Should that ever change,
/// the source would not compile.
pub fn declaration(mote: &Mote) -> String {
    const NAMES: &str = "#[allow(unused_imports)]
        use motenet_core::{model::{Element::*, Format}, ops::{*, Curve::*}, plan::*, shape::*};";
    let line = |step| format!("            {step:?},\n").replacen("kind: ", "kind: StepKind::", 1);
    let steps = String::from_iter(mote.steps().map(line));
    let treatment = |treatment| format!("motenet_core::meaning::{treatment:?}, ");
    let treatments = String::from_iter(mote.treatments().iter().map(treatment));
    format!(
        "motenet_core::planned_model! {{
    /// The model's shape and plan.
    pub Net,
    plan = {{\n        {NAMES}\n        {:?}\n    }},
    steps = {{\n        {NAMES}\n        [\n{steps}        ]\n    }},
    fingerprint = {:#x},
    treatments = [{treatments}],
}}\n",
        mote.plan(),
        mote.fingerprint()
    )
}
