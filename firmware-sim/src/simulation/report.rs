//! What a simulation found.

use motenet_core::file::Mote;
use serde::Serialize;

use super::{Engine, Firmware, Mismatch};
use crate::qemu::{Run, Timing};
use crate::{Board, Core, Cost, Footprint, Machine, Misfit};

/// The result of [`simulate`](crate::simulate).
#[derive(Clone, Debug, Serialize)]
pub struct Simulation {
    /// The board's name.
    pub board: String,
    /// Its processor.
    pub core: Core,
    /// What ran the model.
    pub engine: Engine,
    /// The kind of firmware.
    pub firmware: Firmware,
    /// Whether the board has the flash and the RAM.
    pub fits: bool,
    /// All the flash needed, code included.
    pub flash_bytes: usize,
    /// All the RAM needed, stack included.
    pub ram_bytes: usize,
    /// The board's flash.
    pub flash_available: usize,
    /// The board's RAM.
    pub ram_available: usize,
    /// What the two needs are made of.
    #[serde(flatten)]
    pub footprint: Footprint,
    /// How many samples ran.
    pub samples: usize,
    /// How many of them gave other bytes than the host.
    pub mismatches: usize,
    /// Where the first of those parts from the host.
    pub first_mismatch: Option<Mismatch>,
    /// What QEMU showed of one inference.
    #[serde(flatten)]
    pub speed: Option<Speed>,
    /// Each step.
    pub layers: Vec<Row>,
    /// Why it does not fit.
    #[serde(skip)]
    pub misfit: Option<Misfit>,
}

/// One inference under QEMU. Cycles are estimates, for memory that never waits.
#[derive(Clone, Debug, Serialize)]
pub struct Speed {
    /// The machine that ran it.
    pub machine: Machine,
    /// Whether that machine only shares the board's instruction set.
    pub stand_in: bool,
    /// The mean over the timed samples.
    #[serde(flatten)]
    pub cost: Cost,
    /// That mean at the board's clock.
    pub milliseconds: f64,
    /// The board's clock.
    pub mhz: f64,
    /// How many of the first samples were timed.
    pub timed_samples: usize,
    /// The cycles on an input with no zeros, which kernels skip.
    pub cycles_without_zeros: u64,
}

/// One step: a layer, and those that were fused into it.
#[derive(Clone, Debug, Serialize)]
pub struct Row {
    /// The layer, counted from 1.
    pub layer: usize,
    /// Its type.
    pub name: &'static str,
    /// Its output's shape.
    pub shape: String,
    /// Multiply-accumulates.
    pub macs: u64,
    /// Its weights in flash.
    pub weight_bytes: usize,
    /// The arena in use while it runs.
    pub live_bytes: usize,
    /// What it costs under QEMU.
    #[serde(flatten)]
    pub cost: Option<Cost>,
    /// Its time at the board's clock.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub milliseconds: Option<f64>,
}

impl Simulation {
    pub(super) fn new(
        mote: &Mote,
        board: &Board,
        engine: Engine,
        firmware: Firmware,
        footprint: Footprint,
    ) -> Self {
        let layers = mote.steps().map(|step| Row {
            layer: step.layer + 1,
            name: step.name(),
            shape: step.output.shape.to_string(),
            macs: step.macs(),
            weight_bytes: step.weight_bytes(),
            live_bytes: step.live_bytes,
            cost: None,
            milliseconds: None,
        });
        Self {
            board: board.name.clone(),
            core: board.core,
            engine,
            firmware,
            fits: footprint.fits(board),
            flash_bytes: footprint.flash_bytes(),
            ram_bytes: footprint.ram_bytes(),
            flash_available: board.flash_bytes(),
            ram_available: board.ram_bytes(),
            footprint,
            samples: 0,
            mismatches: 0,
            first_mismatch: None,
            speed: None,
            layers: layers.collect(),
            misfit: footprint.check(mote, board).err(),
        }
    }

    pub(super) fn with_run(
        self,
        mote: &Mote,
        run: Run,
        (mismatches, first_mismatch): (usize, Option<Mismatch>),
    ) -> Self {
        let samples = run.outputs.len() / mote.plan().output.bytes();
        Self { samples, mismatches, first_mismatch, ..self }
    }

    pub(super) fn with_timing(mut self, board: &Board, machine: Machine, timing: Timing) -> Self {
        let milliseconds = |cost: Cost| cost.cycles as f64 / (board.mhz * 1000.0);
        for (row, &cost) in self.layers.iter_mut().zip(&timing.steps) {
            (row.cost, row.milliseconds) = (Some(cost), Some(milliseconds(cost)));
        }
        let cost = timing.steps.into_iter().sum();
        self.speed = Some(Speed {
            machine,
            stand_in: board.machine != Some(machine),
            cost,
            milliseconds: milliseconds(cost),
            mhz: board.mhz,
            timed_samples: timing.samples,
            cycles_without_zeros: timing.without_zeros.cycles,
        });
        self
    }
}
