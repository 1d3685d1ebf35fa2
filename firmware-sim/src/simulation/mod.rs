//! Answers "will it fit, how fast is it, is it the same?" with either engine.

mod compare;
mod native;
mod report;
mod steps;
mod text;

use motenet_core::file::Mote;
use serde::Serialize;

use crate::qemu::{Device, machine_for};
use crate::speed::Work;
use crate::{Board, Firmware, Footprint, Result, host};
pub use compare::{Mismatch, compare};
pub use report::Simulation;
pub use steps::StepRow;

/// What runs the model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    /// The portable kernels in this process, not the board's, with recorded costs for code, stack and time.
    #[default]
    Native,
    /// The real firmware under QEMU, measured and timed.
    Qemu,
}

/// Runs input tensors, which lie one after another, under a board's limits.
///
/// A model that does not fit, or a device that disagrees with the host, is a result, not an error.
pub fn simulate(
    mote: &Mote,
    board: &Board,
    engine: Engine,
    firmware: Firmware,
    inputs: &[u8],
) -> Result<Simulation> {
    let bound = Footprint::bound(mote, board.isa(), firmware);
    let report = |footprint| Simulation::new(mote, board, engine, footprint);
    let worth_measuring = bound.might_fit(board) && machine_for(mote, &bound, board).is_some();
    let samples = inputs.len() / mote.plan().input.bytes();
    match engine {
        Engine::Native if bound.fits(board) => {
            let compared = samples.min(native::portable_samples(mote));
            let run = native::run(mote, board, inputs, compared)?;
            let timing = Work::of(mote, firmware, inputs).timing(board);
            let timed = report(bound).with_timing(mote, board, &timing, None);
            let inputs = &inputs[..compared * mote.plan().input.bytes()];
            let steps = |input: &[u8]| Ok(host::steps(mote, input, true));
            let (mismatches, first_mismatch) = compare(mote, inputs, &run, steps)?;
            Ok(Simulation { samples, compared, mismatches, first_mismatch, ..timed })
        }
        Engine::Qemu if bound.fits(board) || worth_measuring => {
            let device = Device::build(mote, board, firmware)?;
            let (run, timing) = rayon::join(|| device.run(inputs), || device.time(inputs));
            let run = run?;
            let (timing, stack_bytes) = timing?;
            let steps = |input: &[u8]| device.steps(input);
            let (mismatches, first_mismatch) = compare(mote, inputs, &run, steps)?;
            let footprint = device.footprint(run.stack_bytes.max(stack_bytes));
            let timed = report(footprint).with_timing(mote, board, &timing, Some(device.machine));
            Ok(Simulation { samples, compared: samples, mismatches, first_mismatch, ..timed })
        }
        _ => Ok(report(bound)),
    }
}
