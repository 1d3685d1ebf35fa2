//! What a simulation found, as text.

use std::fmt;

use super::{Engine, Simulation, Speed, StepRow};
use crate::{Cost, Firmware};

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "{}", StepRow::table(&self.layers, self.footprint.arena_bytes))?;
        self.target(f)?;
        self.memory(f)?;
        self.speed.iter().try_for_each(|speed| speed.time(f))?;
        self.verdict(f)
    }
}

impl Simulation {
    fn target(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let firmware = if self.firmware == Firmware::Fixed { "fixed" } else { "loader" };
        write!(f, "board    {} ({}), {firmware} firmware", self.board, self.core)?;
        match &self.speed {
            Some(Speed { machine, stand_in: true, .. }) => {
                writeln!(f, "; QEMU's {machine} stands in, under this board's limits")
            }
            Some(Speed { machine, .. }) => writeln!(f, ", on QEMU's {machine}"),
            None => writeln!(f),
        }
    }

    fn memory(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, about) =
            (self.footprint, if self.footprint.measured { "" } else { "at most " });
        write!(f, "flash    {} of {} bytes: ", self.flash_bytes, self.flash_available)?;
        writeln!(f, "model {}, code {about}{}", parts.model_bytes, parts.code_bytes)?;
        write!(f, "RAM      {} of {} bytes: ", self.ram_bytes, self.ram_available)?;
        let stack_bytes = parts.stack_bytes + parts.static_bytes;
        writeln!(f, "arena {}, stack {about}{stack_bytes}", parts.arena_bytes)
    }

    fn verdict(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { samples, compared, mismatches, core, .. } = self;
        match (samples, self.engine, mismatches) {
            (0, ..) => {}
            (.., 1..) => {
                writeln!(f, "outputs  {mismatches} of {compared} samples differ from the host's")?
            }
            (_, Engine::Qemu, _) => {
                writeln!(f, "outputs  {samples} samples, every byte the same as the host's")?
            }
            (_, Engine::Native, _) => {
                writeln!(
                    f,
                    "outputs  {samples} samples ran on this computer; --engine qemu runs the {core}'s own kernels"
                )?;
                writeln!(
                    f,
                    "         on {compared} of them, the portable kernels were compared with the host's, and agree"
                )?;
            }
        }
        let verdict = match (self.fits, mismatches) {
            (false, _) => "does not fit",
            (true, 0) => "fits",
            (true, _) => "fits, but gives other bytes than the host on",
        };
        writeln!(f, "verdict  {verdict} {}", self.board)
    }
}

impl Speed {
    fn time(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cost { instructions, cycles } = self.cost;
        write!(f, "time     {:.3} ms at {} MHz: ", self.milliseconds, self.mhz)?;
        writeln!(f, "{instructions} instructions, an estimated {cycles} cycles")?;
        write!(f, "         (mean of the first {}; ", self.timed_samples)?;
        writeln!(f, "{} cycles on an input without zeros)", self.cycles_without_zeros)
    }
}
