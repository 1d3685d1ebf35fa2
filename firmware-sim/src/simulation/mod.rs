//! Answers "will it fit, how fast is it, is it the same?" with either engine.

mod compare;
mod native;
mod report;
mod steps;
mod text;

use motenet_core::file::Mote;
use serde::{Deserialize, Serialize};

use crate::qemu::{Device, machine_for};
use crate::{Board, Firmware, Footprint, Result, host};
pub use compare::{Mismatch, compare};
pub use report::{Simulation, Speed};
pub use steps::StepRow;

/// What runs the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The firmware's logic in this process, with upper bounds for code and stack.
    #[default]
    Native,
    /// The real firmware under QEMU, measured and timed.
    Qemu,
}

/// Runs input tensors, which lie one after another, under a board's limits.
///
/// A model that does not fit, or a device that disagrees with the host, is a result and no error.
pub fn simulate(
    mote: &Mote,
    board: &Board,
    engine: Engine,
    firmware: Firmware,
    inputs: &[u8],
) -> Result<Simulation> {
    let bound = Footprint::bound(mote, board.core, firmware);
    let report = |footprint| Simulation::new(mote, board, engine, firmware, footprint);
    let worth_measuring = bound.might_fit(board) && machine_for(&bound, board).is_some();
    match engine {
        Engine::Native if bound.fits(board) => {
            let (run, compared) = native::device(mote, board, inputs)?;
            let inputs = &inputs[..compared * mote.plan().input.bytes()];
            let differences =
                compare(mote, inputs, &run, |input| Ok(host::steps(mote, input, true)))?;
            Ok(Simulation { compared, ..report(bound).with_run(mote, run, differences) })
        }
        Engine::Qemu if bound.fits(board) || worth_measuring => {
            let device = Device::build(mote, board, firmware)?;
            let (run, timing) = rayon::join(|| device.run(inputs), || device.time(inputs));
            let (run, timing) = (run?, timing?);
            let differences = compare(mote, inputs, &run, |input| device.steps(input))?;
            let footprint = device.footprint(run.stack_bytes.max(timing.stack_bytes));
            let timed = report(footprint).with_timing(board, device.machine, timing);
            Ok(timed.with_run(mote, run, differences))
        }
        _ => Ok(report(bound)),
    }
}
