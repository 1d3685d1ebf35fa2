//! What a simulation found.

use motenet_core::file::Mote;
use serde::Serialize;

use super::{Engine, Mismatch, StepRow};
use crate::qemu::Timing;
use crate::{Board, Core, Cost, Error, Firmware, Footprint, Machine};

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
    /// How many of the first were compared with the host. Under QEMU that is all. The native
    /// engine compares the portable kernels, and none of the board's.
    pub compared: usize,
    /// How many of those gave other bytes than the host.
    pub mismatches: usize,
    /// Where the first of those differs.
    pub first_mismatch: Option<Mismatch>,
    /// What QEMU showed of one inference.
    #[serde(flatten)]
    pub speed: Option<Speed>,
    #[doc(hidden)]
    pub layers: Vec<StepRow>,
    /// Why it does not fit.
    #[serde(skip)]
    pub misfit: Option<Error>,
}

/// One inference under QEMU. Cycles are estimates, for memory that never waits.
#[derive(Clone, Debug, Serialize)]
pub struct Speed {
    #[doc(hidden)]
    pub machine: Machine,
    /// Whether QEMU's machine only shares the board's instruction set.
    pub stand_in: bool,
    #[doc(hidden)]
    #[serde(flatten)]
    pub cost: Cost,
    /// The mean time of the timed samples, at the board's clock.
    pub milliseconds: f64,
    /// The board's clock.
    pub mhz: f64,
    /// How many of the first samples were timed.
    pub timed_samples: usize,
    /// The cycles on an input with no zeros, which kernels skip.
    pub cycles_without_zeros: u64,
}

impl Simulation {
    pub(super) fn new(mote: &Mote, board: &Board, engine: Engine, footprint: Footprint) -> Self {
        Self {
            board: board.name.clone(),
            core: board.core,
            engine,
            firmware: footprint.firmware,
            fits: footprint.fits(board),
            flash_bytes: footprint.flash_bytes(),
            ram_bytes: footprint.ram_bytes(),
            flash_available: board.flash_bytes(),
            ram_available: board.ram_bytes(),
            footprint,
            samples: 0,
            compared: 0,
            mismatches: 0,
            first_mismatch: None,
            speed: None,
            layers: mote.steps().map(StepRow::from).collect(),
            misfit: footprint.check(mote, board).err(),
        }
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
