//! What a simulation found.

use motenet_core::file::Mote;
use serde::Serialize;

use super::{Engine, Mismatch, StepRow};
use crate::speed::Timing;
use crate::{Board, Core, Error, Firmware, Footprint, Machine, Speed};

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
    /// Whether the board has the flash, the RAM and the time.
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
    /// Its time, if it ran.
    #[serde(flatten)]
    pub speed: Option<Speed>,
    #[doc(hidden)]
    pub layers: Vec<StepRow>,
    /// Why it does not fit.
    #[serde(skip)]
    pub misfit: Option<Error>,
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

    pub(super) fn with_timing(
        mut self,
        mote: &Mote,
        board: &Board,
        timing: &Timing,
        machine: Option<Machine>,
    ) -> Self {
        for (row, cost) in self.layers.iter_mut().zip(timing.steps()) {
            row.instructions = machine.map(|_| cost.instructions);
            row.cycles = Some(cost.cycles);
            row.milliseconds = Some(board.milliseconds(cost.cycles));
        }
        let speed = Speed::new(mote, board, timing, machine);
        let misfit = self.misfit.or(speed.check(board).err());
        Self { fits: misfit.is_none(), misfit, speed: Some(speed), ..self }
    }
}
