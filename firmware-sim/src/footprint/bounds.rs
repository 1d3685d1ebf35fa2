//! What each kernel costs in code and stack, as real builds showed. `bounds.toml` is the record.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use motenet_core::plan::{Kernels, Plan};
use serde::Deserialize;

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

#[derive(Default, Deserialize)]
pub struct Bounds {
    /// Flash for each step of the plan.
    pub step_bytes: usize,
    /// Static RAM besides the arena.
    pub static_bytes: usize,
    /// Pieces of code, each linked once if the model uses any of its kernels.
    pub code: Vec<(Kernels, usize)>,
    /// The stack's depth while any of these kernels runs.
    pub stack: Vec<(Kernels, usize)>,
}

impl Bounds {
    /// The most flash that a firmware for this plan takes, besides the model file.
    pub fn code_bytes(&self, plan: &Plan) -> usize {
        needed_by(plan, &self.code).sum::<usize>() + plan.steps * self.step_bytes
    }

    pub fn stack_bytes(&self, plan: &Plan) -> usize {
        needed_by(plan, &self.stack).max().unwrap_or(0)
    }
}

fn needed_by(plan: &Plan, costs: &[(Kernels, usize)]) -> impl Iterator<Item = usize> {
    let needed = |kernels: Kernels| kernels == Kernels::ALL || kernels.0 & plan.kernels.0 != 0;
    costs.iter().filter(move |(kernels, _)| needed(*kernels)).map(|&(_, bytes)| bytes)
}
