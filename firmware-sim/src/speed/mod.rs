//! How long an answer takes, and whether that is soon enough. QEMU's trace gives a [`Timing`], and
//! so does counting the [`Work`] in this process.

mod costs;
mod step;
mod timing;
mod work;

use std::fmt;

use motenet_core::file::{Mote, Section};
use serde::Serialize;

use crate::application::Loop;
use crate::{Board, Core, Error, Failure, Machine, Pipeline, Result};
pub use timing::Timing;
pub(crate) use timing::{Samples, effort};
pub use work::{Counts, Work};

/// The time of one inference. Cycles are estimates, for memory that never waits.
#[derive(Clone, Debug, Serialize)]
pub struct Speed {
    #[doc(hidden)]
    pub machine: Option<Machine>,
    /// Whether QEMU's machine only shares the board's instruction set.
    pub stand_in: bool,
    /// The mean instructions of the timed samples, under QEMU.
    pub instructions: Option<u64>,
    /// Their mean cycles.
    pub cycles: u64,
    /// Their mean time, at the board's clock.
    pub milliseconds: f64,
    /// The board's clock.
    pub mhz: f64,
    /// How many of the first samples were timed.
    pub timed_samples: usize,
    /// The cycles on an input with no zeros, which kernels skip.
    pub cycles_without_zeros: u64,
    /// All the work of the slowest of those answers, from its raw values on.
    pub answer_milliseconds: f64,
    /// For a recording, the steady mean of all the work from raw readings to answers.
    pub cycles_per_reading: Option<f64>,
    /// Its readings a second, if the model knows.
    pub rate: Option<f32>,
    /// The share of the CPU that this takes. Above 1, it cannot keep up.
    pub cpu_share: Option<f64>,
    /// Which way a real board differs, and why.
    pub caveats: Vec<&'static str>,
    /// What taking the raw values costs alone.
    #[serde(skip)]
    intake_share: f64,
    #[serde(skip)]
    intake_milliseconds: f64,
}

#[doc(hidden)]
impl Speed {
    /// `machine` is the one that the timing was traced on, if it was.
    pub fn new(mote: &Mote, board: &Board, timing: &Timing, machine: Option<Machine>) -> Self {
        let mean: crate::Cost = timing.steps().into_iter().sum();
        let around = timing.take.cycles + timing.answer.cycles;
        let stride = Loop::of(mote).stride;
        let per_reading = |cycles: u64| stride.map(|stride| cycles as f64 / stride as f64);
        let rate = mote.sections().find_map(Section::rate);
        let share = |cycles| Some(per_reading(cycles)? * f64::from(rate?) / (board.mhz * 1e6));
        Self {
            machine,
            stand_in: machine.is_some() && board.machine != machine,
            instructions: machine.map(|_| mean.instructions),
            cycles: mean.cycles,
            milliseconds: board.milliseconds(mean.cycles),
            mhz: board.mhz,
            timed_samples: timing.samples(),
            cycles_without_zeros: timing.totals().last().unwrap_or(0),
            answer_milliseconds: board.milliseconds(around + timing.totals().max().unwrap_or(0)),
            cycles_per_reading: per_reading(around + mean.cycles),
            rate,
            cpu_share: share(around + mean.cycles),
            caveats: caveats(board),
            intake_milliseconds: board.milliseconds(timing.take.cycles),
            intake_share: share(timing.take.cycles).unwrap_or(0.0),
        }
    }

    /// The estimate for work that was counted in this process.
    pub fn estimate(mote: &Mote, board: &Board, work: &Work) -> Self {
        Self::new(mote, board, &work.timing(board), None)
    }

    pub fn keeps_up(&self) -> bool {
        self.cpu_share.is_none_or(|share| share <= 1.0)
    }

    /// Fails if it cannot keep up with its readings, or if an answer can take longer than the limit.
    pub fn check(&self, board: &Board) -> Result<()> {
        let Self { answer_milliseconds, mhz, .. } = self;
        let (cause, fix) = match (self.load(), board.most_milliseconds) {
            (Some(load), _) if self.intake_share > 1.0 => {
                let alone = percent(self.intake_share);
                (
                    format!("it takes {load}, and scaling the readings alone {alone}"),
                    "record at a lower rate",
                )
            }
            (Some(load), _) if !self.keeps_up() => (
                format!("it takes {load}"),
                "answer less often with a larger `stride`, shrink the network",
            ),
            (_, Some(most)) if *answer_milliseconds > most => {
                let needed = rounded_up(*answer_milliseconds);
                let cause = format!("an answer can take {needed} ms, and --ms allows {most}");
                match self.intake_milliseconds {
                    alone if alone > most => (
                        format!("{cause}; scaling its raw values alone takes {alone:.3}"),
                        "give it fewer values for each answer, by a smaller input or `stride`",
                    ),
                    _ => (cause, "allow more time, shrink the network or its input"),
                }
            }
            _ => return Ok(()),
        };
        let verdict = if self.keeps_up() { "is too slow" } else { "cannot keep up" };
        let message = format!(
            "the model {verdict} on {}\n  time: at {mhz} MHz, by estimate, {cause}",
            board.name
        );
        Err(Error::new(message)
            .fix(format!("{fix}, or choose a faster board"))
            .kind(Failure::DoesNotFit))
    }

    /// The share of the CPU, in words.
    pub fn load(&self) -> Option<String> {
        Some(format!("{} of the CPU at {} readings a second", percent(self.cpu_share?), self.rate?))
    }

    /// The slowest answer's time, as a limit that it meets.
    pub fn longest(&self) -> String {
        rounded_up(self.answer_milliseconds)
    }
}

fn rounded_up(milliseconds: f64) -> String {
    format!("{:.3}", (milliseconds * 1000.0).ceil() / 1000.0)
}

fn percent(share: f64) -> String {
    if share < 0.001 { "under 0.1%".into() } else { format!("{:.1}%", 100.0 * share) }
}

fn caveats(board: &Board) -> Vec<&'static str> {
    let core = match board.core {
        Core::CortexM7 => {
            Some("an M7 issues two instructions at once, so it takes perhaps 0.7 of these cycles")
        }
        Core::CortexM55 => Some(
            "an M55 can issue two short instructions at once, so it takes somewhat fewer cycles",
        ),
        _ => None,
    };
    let flash = match (board.flash.external, board.pipeline()) {
        (true, Pipeline::SifiveE31) => {
            "each weight comes from external flash with no cache, so the board is several times slower"
        }
        (true, _) => {
            "code and weights come from external flash, so what misses its cache makes the board slower"
        }
        (false, _) => return core.into_iter().collect(),
    };
    core.into_iter().chain([flash]).collect()
}

impl fmt::Display for Speed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { milliseconds, mhz, cycles, timed_samples, cycles_without_zeros, .. } = self;
        write!(f, "time     {milliseconds:.3} ms at {mhz} MHz: ")?;
        self.instructions.iter().try_for_each(|count| write!(f, "{count} instructions, "))?;
        writeln!(f, "an estimated {cycles} cycles")?;
        if *timed_samples > 0 {
            write!(f, "         (mean of the first {timed_samples}; ")?;
            writeln!(f, "{cycles_without_zeros} cycles on an input without zeros)")?;
        }
        writeln!(f, "answer   up to {} ms, from raw values on", self.longest())?;
        if let Some(cycles) = self.cycles_per_reading {
            let load = self.load().map(|load| format!(": {load}")).unwrap_or_default();
            writeln!(f, "load     {cycles:.0} cycles a reading{load}")?;
        }
        self.caveats.iter().try_for_each(|caveat| writeln!(f, "note     {caveat}"))
    }
}
