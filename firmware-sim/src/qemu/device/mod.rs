//! A model in real firmware, on an emulated board.

mod harness;

use std::path::PathBuf;
use std::time::Duration;

use motenet_core::file::Mote;
use motenet_core::model::Element;
use rayon::prelude::*;

use super::Image;
use crate::build::Crate;
use crate::cycles::{Cost, Trace};
use crate::host::Run;
use crate::{Board, Error, Firmware, Footprint, Machine, Result};
use harness::Order;

/// Room beyond the bounds that the chip's own machine must have, so that an overflow can be measured.
const SPARE_BYTES: usize = 512;
/// Enough work to be worth starting another QEMU for.
const MACS_FOR_A_PROCESS: u64 = 20_000_000;
/// Tracing is about a hundred times slower than running, so it stops at this much work.
const MACS_TO_TRACE: u64 = 1_000_000;

/// A linked firmware and the model that it runs. Each call starts it afresh.
pub struct Device<'a> {
    mote: &'a Mote<'a>,
    firmware: Firmware,
    /// Where it runs.
    pub machine: Machine,
    /// The firmware's file.
    pub elf: PathBuf,
    /// What is in it.
    pub image: Image,
    /// How long the firmware may stay silent before it counts as hung.
    pub patience: Duration,
}

/// What one inference costs.
#[derive(Clone, Debug)]
pub struct Timing {
    /// How many of the first samples were timed.
    pub samples: usize,
    /// Each step's mean over those.
    pub steps: Vec<Cost>,
    /// The whole cost on an input with no zeros for the kernels to skip.
    pub without_zeros: Cost,
    /// The deepest that the stack grew.
    pub stack_bytes: usize,
}

impl<'a> Device<'a> {
    /// Builds the firmware, unless it is in the cache. One loader serves every model.
    pub fn build(mote: &'a Mote<'a>, board: &Board, firmware: Firmware) -> Result<Self> {
        let bound = Footprint::bound(mote, board.core, firmware);
        let machine = machine_for(&bound, board).ok_or_else(|| {
            let stand_in = Machine::stand_in(board.core);
            Error::new(format!("the model is too large for QEMU's {stand_in}"))
                .fix("use --engine native")
        })?;
        let elf = match firmware {
            Firmware::Fixed => {
                Crate::new("harness.rs").model(mote).cfg("fixed").firmware(machine)?
            }
            Firmware::Loader => Crate::new("harness.rs").firmware(machine)?,
        };
        let patience = Duration::from_secs(30 + work(mote) / 100_000);
        Ok(Self { mote, firmware, machine, image: Image::open(&elf)?, elf, patience })
    }

    /// The memory that the firmware takes, given the stack that its runs measured.
    pub fn footprint(&self, stack_bytes: usize) -> Footprint {
        let (model_bytes, arena_bytes) = (self.mote.bytes().len(), self.mote.plan().arena_bytes);
        let Image { flash_bytes, static_bytes, .. } = self.image;
        let (code_bytes, static_bytes) = match self.firmware {
            Firmware::Fixed => (flash_bytes - model_bytes, static_bytes - arena_bytes),
            Firmware::Loader => (flash_bytes, static_bytes),
        };
        Footprint {
            model_bytes,
            code_bytes,
            arena_bytes,
            static_bytes,
            stack_bytes,
            measured: true,
            firmware: self.firmware,
        }
    }

    /// Runs the model on input tensors that lie one after another.
    pub fn run(&self, inputs: &[u8]) -> Result<Run> {
        let (plan, orders) = (self.mote.plan(), self.orders(inputs));
        let share = orders.len().div_ceil(rayon::current_num_threads());
        let share = share.max((MACS_FOR_A_PROCESS / work(self.mote)) as usize).max(1);
        let shares: Vec<_> = orders
            .par_chunks(share)
            .map(|orders| self.execute(orders, None))
            .collect::<Result<_>>()?;
        let mut run = Run::default();
        for results in shares {
            run.stack_bytes = run.stack_bytes.max(results.stack_bytes);
            let samples = results.bytes.chunks(plan.output.bytes() + plan.logits.bytes());
            samples.for_each(|sample| run.push(self.mote, sample));
        }
        Ok(run)
    }

    /// What each step writes for one input.
    pub fn steps(&self, input: &[u8]) -> Result<Vec<Vec<u8>>> {
        let steps = self.mote.steps().zip(1..);
        let orders: Vec<_> = steps
            .map(|(step, steps)| Order { input, steps, wanted: [step.output.range(), 0..0] })
            .collect();
        let mut bytes = self.execute(&orders, None)?.bytes.into_iter();
        Ok(orders
            .iter()
            .map(|order| bytes.by_ref().take(order.wanted[0].len()).collect())
            .collect())
    }

    /// Times the first inputs, as many as can be traced quickly, and one without zeros.
    pub fn time(&self, inputs: &[u8]) -> Result<Timing> {
        let (dense, plan) = (input_without_zeros(self.mote), self.mote.plan());
        let mut orders = self.orders(&inputs[..inputs.len().min(100 * dense.len())]);
        orders.truncate((MACS_TO_TRACE / work(self.mote)).max(1) as usize);
        let samples = orders.len();
        orders.extend(self.orders(&dense));

        let Image { code_start, code, .. } = &self.image;
        let mut trace =
            Trace::new(self.machine.core(), *code_start, code, self.image.symbol("motenet_mark")?);
        let stack_bytes = self.execute(&orders, Some(&mut trace))?.stack_bytes;
        // Each run's intervals are the time before it, its steps, and its return.
        let intervals = trace
            .intervals()
            .filter(|intervals| intervals.len() == orders.len() * (plan.steps + 2));
        let intervals = intervals.ok_or_else(|| {
            Error::new("cannot follow this QEMU's log")
                .fix("use a QEMU that was built with a disassembler")
        })?;
        let runs: Vec<_> = intervals.chunks(plan.steps + 2).map(|run| &run[1..]).collect();
        let timed = &runs[..samples.max(1)];
        let mean = |step: usize| {
            let end = if step + 1 == plan.steps { step + 2 } else { step + 1 };
            timed
                .iter()
                .flat_map(|run| &run[step..end])
                .copied()
                .sum::<Cost>()
                .shared_by(timed.len())
        };
        let without_zeros = runs[samples].iter().copied().sum();
        Ok(Timing {
            samples,
            steps: (0..plan.steps).map(mean).collect(),
            without_zeros,
            stack_bytes,
        })
    }

    fn orders<'i>(&self, inputs: &'i [u8]) -> Vec<Order<'i>> {
        let plan = self.mote.plan();
        let order = |input| Order {
            input,
            steps: plan.steps,
            wanted: [plan.output.range(), plan.logits.range()],
        };
        inputs.chunks_exact(plan.input.bytes()).map(order).collect()
    }
}

/// The board's own machine if it has one with room, or else the stand-in if that has.
pub(crate) fn machine_for(bound: &Footprint, board: &Board) -> Option<Machine> {
    board.machine.into_iter().chain([Machine::stand_in(board.core)]).find(|machine| {
        bound.flash_bytes() + SPARE_BYTES <= machine.flash().len()
            && bound.ram_bytes() + SPARE_BYTES <= machine.ram().len()
    })
}

/// A rough measure of the time that one run takes.
fn work(mote: &Mote) -> u64 {
    mote.steps().map(|step| step.macs() + 8 * step.output.shape.values() as u64).sum::<u64>() + 100
}

/// Scattered values, none of which is zero, the zero point or the lowest.
fn input_without_zeros(mote: &Mote) -> Vec<u8> {
    let (input, zero_point) = (mote.plan().input, mote.io_quantisation().input.zero_point);
    let scattered = (1u32..).map(|index| (index.wrapping_mul(0x9E37_79B9) >> 24) as u8);
    let bytes = scattered.filter(|&byte| ![0, 0x80, zero_point as u8].contains(&byte));
    let bytes = bytes.take(input.shape.values());
    match input.element {
        Element::F32 => bytes.flat_map(|byte| (f32::from(byte) / 255.0).to_le_bytes()).collect(),
        _ => bytes.collect(),
    }
}
