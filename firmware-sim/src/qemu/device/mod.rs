//! A model in real firmware, on an emulated board.

mod harness;

use std::path::PathBuf;
use std::time::Duration;

use motenet_core::file::Mote;
use motenet_core::model::Element;
use motenet_core::plan::Plan;
use rayon::prelude::*;

use super::Image;
use crate::build::Crate;
use crate::cycles::{Cost, Trace};
use crate::host::Run;
use crate::{Board, Error, Firmware, Footprint, Isa, Machine, Result};
use harness::Order;

/// The room that a machine must have beyond the bounds, so that an overflow can be measured.
const SPARE_BYTES: usize = 512;
/// Enough work to be worth starting another QEMU for.
const MACS_FOR_A_PROCESS: u64 = 20_000_000;
/// Tracing is about a hundred times slower than running, so it stops at this much work.
const MACS_TO_TRACE: u64 = 1_000_000;

/// A linked firmware and the model that it runs. Each call starts it afresh.
pub struct Device<'a> {
    mote: &'a Mote<'a>,
    firmware: Firmware,
    isa: Isa,
    pub machine: Machine,
    pub elf: PathBuf,
    pub image: Image,
    /// How long the firmware may stay silent before it counts as hung.
    pub patience: Duration,
}

/// What one inference costs.
pub struct Timing {
    /// How many of the first samples were timed.
    pub samples: usize,
    /// Each step's mean over those.
    pub steps: Vec<Cost>,
    /// The whole cost on an input with no zeros for the kernels to skip.
    pub without_zeros: Cost,
    pub stack_bytes: usize,
}

impl<'a> Device<'a> {
    /// Builds the firmware, unless it is in the cache. One loader serves every model.
    pub fn build(mote: &'a Mote<'a>, board: &Board, firmware: Firmware) -> Result<Self> {
        let bound = Footprint::bound(mote, board.isa(), firmware);
        let machine = machine_for(&bound, board).ok_or_else(|| {
            let stand_in = board.core.stand_in();
            Error::new(format!("the model is too large for QEMU's {stand_in}"))
                .fix("use --engine native")
        })?;
        let source = match firmware {
            Firmware::Fixed => Crate::new("harness.rs").model(mote).cfg("fixed"),
            Firmware::Loader => Crate::new("harness.rs"),
        };
        let (isa, (flash, ram)) = (board.isa(), machine.memory());
        let elf = source.link(isa, flash, ram)?;
        let patience = Duration::from_secs(30 + work(mote) / 100_000);
        Ok(Self { mote, firmware, isa, machine, image: Image::open(&elf)?, elf, patience })
    }

    /// The memory that the firmware takes, given the stack that its runs measured.
    pub fn footprint(&self, stack_bytes: usize) -> Footprint {
        let bound = Footprint::bound(self.mote, self.isa, self.firmware);
        let Image { flash_bytes: mut code_bytes, mut static_bytes, .. } = self.image;
        // Fixed firmware has the model and the arena linked in.
        if self.firmware == Firmware::Fixed {
            code_bytes -= bound.model_bytes;
            static_bytes -= bound.arena_bytes;
        }
        Footprint { code_bytes, static_bytes, stack_bytes, measured: true, ..bound }
    }

    /// Runs the model on input tensors that lie one after another.
    pub fn run(&self, inputs: &[u8]) -> Result<Run> {
        let plan = self.mote.plan();
        let orders = self.orders(inputs);
        let share = orders.len().div_ceil(rayon::current_num_threads());
        let share = share.max((MACS_FOR_A_PROCESS / work(self.mote)) as usize).max(1);
        let shares = orders.par_chunks(share).map(|orders| self.execute(orders, None));
        let mut run = Run::default();
        for results in shares.collect::<Result<Vec<_>>>()? {
            run.stack_bytes = run.stack_bytes.max(results.stack_bytes);
            for sample in results.bytes.chunks(plan.output.bytes() + plan.logits.bytes()) {
                let (output, logits) = sample.split_at(plan.output.bytes());
                run.outputs.extend(output);
                run.logits.extend(logits);
            }
        }
        Ok(run)
    }

    /// What each step writes for one input.
    pub fn steps(&self, input: &[u8]) -> Result<Vec<Vec<u8>>> {
        let outputs = self.mote.steps().map(|step| [step.output.range(), 0..0]);
        let orders = (1..).zip(outputs).map(|(steps, wanted)| Order { input, steps, wanted });
        let orders = Vec::from_iter(orders);
        let mut bytes = self.execute(&orders, None)?.bytes.into_iter();
        let lengths = orders.iter().map(|order| order.wanted[0].len());
        Ok(lengths.map(|length| bytes.by_ref().take(length).collect()).collect())
    }

    /// Times the first inputs, as many as can be traced quickly, and one without zeros.
    pub fn time(&self, inputs: &[u8]) -> Result<Timing> {
        let dense = input_without_zeros(self.mote);
        let mut orders = self.orders(&inputs[..inputs.len().min(100 * dense.len())]);
        orders.truncate((MACS_TO_TRACE / work(self.mote)).max(1) as usize);
        let samples = orders.len();
        orders.extend(self.orders(&dense));

        let mark = self.image.symbol("motenet_mark")?;
        let Image { code_start, code, .. } = &self.image;
        let mut trace = Trace::new(self.machine.core(), *code_start, code, mark);
        let stack_bytes = self.execute(&orders, Some(&mut trace))?.stack_bytes;
        // Each run's intervals are the time before it, its steps, and its return.
        let last_step = self.mote.plan().steps;
        let intervals = trace.intervals().unwrap_or_default();
        if intervals.len() != orders.len() * (last_step + 2) {
            return Err(Error::new("cannot follow this QEMU's log")
                .fix("use a QEMU that was built with a disassembler"));
        }
        let runs = Vec::from_iter(intervals.chunks(last_step + 2));
        let timed = &runs[..samples.max(1)];
        let mean = |step: usize| {
            let end = if step == last_step { step + 1 } else { step };
            timed.iter().flat_map(|run| &run[step..=end]).copied().sum::<Cost>().mean(timed.len())
        };
        let steps = (1..=last_step).map(mean).collect();
        let without_zeros = runs[samples][1..].iter().copied().sum();
        Ok(Timing { samples, steps, without_zeros, stack_bytes })
    }

    fn orders<'i>(&self, inputs: &'i [u8]) -> Vec<Order<'i>> {
        let Plan { steps, input, output, logits, .. } = *self.mote.plan();
        let order = |input| Order { input, steps, wanted: [output.range(), logits.range()] };
        inputs.chunks_exact(input.bytes()).map(order).collect()
    }
}

/// The board's own machine if it has one with room, or else the stand-in if that has.
pub(crate) fn machine_for(bound: &Footprint, board: &Board) -> Option<Machine> {
    board.machine.into_iter().chain([board.core.stand_in()]).find(|machine| {
        let (flash, ram) = machine.memory();
        bound.flash_bytes() + SPARE_BYTES <= flash.len()
            && bound.ram_bytes() + SPARE_BYTES <= ram.len()
    })
}

/// A rough measure of the time that one run takes.
fn work(mote: &Mote) -> u64 {
    mote.steps().map(|step| step.macs() + 8 * step.output.shape.values() as u64).sum::<u64>() + 100
}

/// Pseudo-random values, none of which is 0, the zero point or -128.
fn input_without_zeros(mote: &Mote) -> Vec<u8> {
    let input = mote.plan().input;
    let zero_point = mote.io_quantisation().input.zero_point;
    let scattered = (1u32..).map(|index| (index.wrapping_mul(0x9E37_79B9) >> 24) as u8);
    let bytes = scattered.filter(|&byte| ![0, 0x80, zero_point as u8].contains(&byte));
    let bytes = bytes.take(input.shape.values());
    match input.element {
        Element::F32 => bytes.flat_map(|byte| (f32::from(byte) / 255.0).to_le_bytes()).collect(),
        _ => bytes.collect(),
    }
}
