//! A model in real firmware, on an emulated board.

mod harness;

use std::path::PathBuf;
use std::time::Duration;

use motenet_core::file::Mote;
use motenet_core::plan::Plan;
use rayon::prelude::*;

use super::Image;
use crate::application::Loop;
use crate::build::Crate;
use crate::cycles::{Cost, Trace};
use crate::host::Run;
use crate::speed::{Samples, Timing, effort};
use crate::{Board, Error, Firmware, Footprint, Isa, Machine, Pipeline, Result};
use harness::Order;

/// The room that a machine must have beyond the bounds, so that an overflow can be measured.
const SPARE_BYTES: usize = 512;
/// Enough work to be worth starting another QEMU for.
const MACS_FOR_A_PROCESS: u64 = 20_000_000;

/// A linked firmware and the model that it runs. Each call starts it afresh.
pub struct Device<'a> {
    mote: &'a Mote<'a>,
    firmware: Firmware,
    isa: Isa,
    pipeline: Pipeline,
    /// What the firmware gives `fill` or `push`.
    raw_values: Vec<u8>,
    pub machine: Machine,
    pub elf: PathBuf,
    pub image: Image,
    /// How long the firmware may stay silent before it counts as hung.
    pub patience: Duration,
}

impl<'a> Device<'a> {
    /// Builds the firmware, unless it is in the cache. One loader serves every model with the same loop.
    pub fn build(mote: &'a Mote<'a>, board: &Board, firmware: Firmware) -> Result<Self> {
        let bound = Footprint::bound(mote, board.isa(), firmware);
        let machine = machine_for(mote, &bound, board).ok_or_else(|| {
            let stand_in = board.core.stand_in();
            Error::new(format!("the model is too large for QEMU's {stand_in}"))
                .fix("use --engine native")
        })?;
        let source = match firmware {
            Firmware::Fixed => Crate::new("harness.rs").model(mote).cfg("fixed"),
            Firmware::Loader => Crate::new("harness.rs"),
        };
        let around = Loop::of(mote);
        let (settings, cfgs) = around.settings(mote);
        let source = cfgs.fold(source.file("loop.rs", settings), Crate::cfg);
        let (isa, (flash, ram)) = (board.isa(), machine.memory());
        let elf = source.link(isa, flash, ram)?;
        let raw_values = around.raw_values(mote);
        let pushed = around.stride.unwrap_or(0) as u64 * mote.plan().input.shape.channels as u64;
        let patience = Duration::from_secs(30 + effort(mote) / 100_000 + pushed / 1000);
        let pipeline = board.pipeline();
        Ok(Self {
            mote,
            firmware,
            isa,
            pipeline,
            raw_values,
            machine,
            image: Image::open(&elf)?,
            elf,
            patience,
        })
    }

    /// The memory that the firmware takes, given the stack that its runs measured.
    pub fn footprint(&self, stack_bytes: usize) -> Footprint {
        let bound = Footprint::bound(self.mote, self.isa, self.firmware);
        let Image { flash_bytes: mut code_bytes, mut static_bytes, .. } = self.image;
        static_bytes -= bound.window_bytes;
        // Fixed firmware has the model and the arena linked in.
        if self.firmware == Firmware::Fixed {
            code_bytes -= bound.model_bytes;
            static_bytes -= bound.arena_bytes;
        }
        Footprint { code_bytes, static_bytes, stack_bytes, measured: true, bounded: false, ..bound }
    }

    /// Runs the model on input tensors that lie one after another.
    pub fn run(&self, inputs: &[u8]) -> Result<Run> {
        let plan = self.mote.plan();
        let orders = self.orders(inputs);
        let share = orders.len().div_ceil(rayon::current_num_threads());
        let share = share.max((MACS_FOR_A_PROCESS / effort(self.mote)) as usize).max(1);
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

    /// Times the first inputs, as many as can be traced quickly, and one without zeros. It also
    /// gives the stack that they took.
    pub fn time(&self, inputs: &[u8]) -> Result<(Timing, usize)> {
        let samples = Samples::new(self.mote, inputs);
        let orders = self.orders(&samples.bytes);
        let mark = self.image.symbol("motenet_mark")?;
        let Image { code_start, code, .. } = &self.image;
        let mut trace = Trace::new(self.pipeline, *code_start, code, mark);
        let stack_bytes = self.execute(&orders, Some(&mut trace))?.stack_bytes;

        // Each run's intervals are the time before it, its steps, and its return.
        let steps = self.mote.plan().steps;
        let intervals = trace.intervals().unwrap_or_default();
        let Some(&[_, answer, take]) = intervals.get(orders.len() * (steps + 2)..) else {
            return Err(Error::new("cannot follow this QEMU's log")
                .fix("use --engine native, or a QEMU from 7.2 to 10.0"));
        };
        let run = |intervals: &[Cost]| {
            let mut costs = intervals[1..=steps].to_vec();
            costs.last_mut().into_iter().for_each(|last| *last = *last + intervals[steps + 1]);
            costs
        };
        let runs = intervals.chunks(steps + 2).take(orders.len()).map(run).collect();
        Ok((Timing { runs, take, answer }, stack_bytes))
    }

    fn orders<'i>(&self, inputs: &'i [u8]) -> Vec<Order<'i>> {
        let Plan { steps, input, output, logits, .. } = *self.mote.plan();
        let order = |input| Order { input, steps, wanted: [output.range(), logits.range()] };
        inputs.chunks_exact(input.bytes()).map(order).collect()
    }
}

/// The board's own machine if it has one with room, or else the stand-in if that has.
pub(crate) fn machine_for(mote: &Mote, bound: &Footprint, board: &Board) -> Option<Machine> {
    let raw_bytes = mote.plan().input.shape.values() * size_of::<f32>();
    board.machine.into_iter().chain([board.core.stand_in()]).find(|machine| {
        let (flash, ram) = machine.memory();
        bound.flash_bytes() + raw_bytes + SPARE_BYTES <= flash.len()
            && bound.ram_bytes() + SPARE_BYTES <= ram.len()
    })
}
