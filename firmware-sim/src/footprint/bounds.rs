//! What each kernel costs in code and stack, as real builds showed. `bounds.toml` is the record.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use motenet_core::file::Mote;
use motenet_core::plan::Kernels;
use serde::Deserialize;

use crate::application::Loop;
use crate::build::Toolchain;
use crate::{Firmware, Isa};

pub static RECORD: LazyLock<Record> =
    LazyLock::new(|| toml::from_str(include_str!("bounds.toml")).expect("the tests read it"));

#[derive(Deserialize)]
pub struct Record {
    /// The compiler that the bounds hold for.
    pub compiler: String,
    #[serde(flatten)]
    pub isas: BTreeMap<Isa, BTreeMap<Firmware, Bounds>>,
}

impl Record {
    /// The user's compiler, if they have one and the record is of another.
    pub fn other_compiler(&self) -> Option<&'static str> {
        Toolchain::version().ok().filter(|&version| version != self.compiler)
    }
}

/// Each set has a bit for a kernel, or for a [part](Loop::parts) of the loop around the model.
#[derive(Default, Deserialize)]
pub struct Bounds {
    /// Flash for each step of the plan.
    pub step_bytes: usize,
    /// Static RAM besides the arena and a window.
    pub static_bytes: usize,
    /// Pieces of code, each linked once if the model uses any of its kernels.
    pub code: Vec<(Kernels, usize)>,
    /// The stack's depth while any of these kernels runs.
    pub stack: Vec<(Kernels, usize)>,
}

impl Bounds {
    /// The most flash that a firmware for this model takes, besides its file.
    pub fn code_bytes(&self, mote: &Mote) -> usize {
        let constants = mote.plan().steps * self.step_bytes + mote.treatments().len();
        let used = Kernels(mote.plan().kernels.0 | Loop::of(mote).parts());
        needed(used, &self.code).sum::<usize>() + constants
    }

    /// The deepest stack of these kernels, in any loop.
    pub fn stack_bytes(&self, used: Kernels) -> usize {
        needed(used, &self.stack).max().unwrap_or(0)
    }
}

fn needed(used: Kernels, costs: &[(Kernels, usize)]) -> impl Iterator<Item = usize> {
    let is_needed = move |set: Kernels| set == Kernels::ALL || set.0 & used.0 != 0;
    costs.iter().filter(move |(set, _)| is_needed(*set)).map(|&(_, bytes)| bytes)
}
