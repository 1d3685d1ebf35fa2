//! What a simulation found, in words.

use std::fmt;

use super::{Engine, Simulation, Speed, StepRow};
use crate::{Cost, Error, Failure, Firmware, Footprint};

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, core, .. } = self;
        let Footprint { model_bytes, code_bytes, arena_bytes, measured, .. } = self.footprint;
        writeln!(f, "{}", StepRow::table(&self.layers, arena_bytes))?;

        let firmware = if self.firmware == Firmware::Fixed { "fixed" } else { "loader" };
        write!(f, "board    {board} ({core}), {firmware} firmware")?;
        match &self.speed {
            Some(Speed { machine, stand_in: true, .. }) => {
                writeln!(f, "; QEMU's {machine} stands in, under this board's limits")?
            }
            Some(Speed { machine, .. }) => writeln!(f, ", on QEMU's {machine}")?,
            None => writeln!(f)?,
        }
        let about = if measured { "" } else { "at most " };
        write!(f, "flash    {} of {} bytes: ", self.flash_bytes, self.flash_available)?;
        writeln!(f, "model {model_bytes}, code {about}{code_bytes}")?;
        write!(f, "RAM      {} of {} bytes: ", self.ram_bytes, self.ram_available)?;
        writeln!(f, "arena {arena_bytes}, stack {about}{}", self.ram_bytes - arena_bytes)?;
        if let Some(speed) = &self.speed {
            let Cost { instructions, cycles } = speed.cost;
            write!(f, "time     {:.3} ms at {} MHz: ", speed.milliseconds, speed.mhz)?;
            writeln!(f, "{instructions} instructions, an estimated {cycles} cycles")?;
            write!(f, "         (mean of the first {}; ", speed.timed_samples)?;
            writeln!(f, "{} cycles on an input without zeros)", speed.cycles_without_zeros)?;
        }
        if self.samples > 0 {
            writeln!(f, "outputs  {}", self.comparison())?;
        }
        let verdict = match (self.fits, self.mismatches, self.engine) {
            (false, ..) => "does not fit",
            (true, 1.., Engine::Qemu) => "fits, but gives other bytes than the host on",
            (true, 1.., Engine::Native) => "the portable kernels differ, though the model fits",
            (true, 0, _) => "fits",
        };
        writeln!(f, "verdict  {verdict} {board}")
    }
}

impl Simulation {
    /// What was compared with the host, and how it came out.
    fn comparison(&self) -> String {
        let Self { samples, compared, mismatches, core, .. } = self;
        let result = if *mismatches == 0 { "agree" } else { &format!("{mismatches} differ") };
        match (self.engine, mismatches) {
            (Engine::Qemu, 0) => format!("{samples} samples, every byte the same as the host's"),
            (Engine::Qemu, _) => {
                format!("{mismatches} of {samples} samples differ from the host's")
            }
            (Engine::Native, _) => format!(
                "{samples} samples ran on this computer, without the {core}'s own kernels (see --engine qemu).\n         \
                 On {compared} of them, the portable kernels were compared with the host's, and {result}."
            ),
        }
    }

    /// The error that it ends in, if the model does not fit or any bytes differ from the host's.
    pub fn failure(&self) -> Option<Error> {
        let Self { mismatches, compared, .. } = self;
        if self.misfit.is_some() || *mismatches == 0 {
            return self.misfit.clone();
        }
        let mut message = match self.engine {
            Engine::Qemu => "the device differs from the host".to_owned(),
            Engine::Native => "the portable kernels differ from the host's".to_owned(),
        };
        message += &format!(" on {mismatches} of {compared} samples");
        message.extend(self.first_mismatch.as_ref().map(|first| format!(", first at {first}")));
        let fix = "this is a fault in motenet: please report it, with the model";
        Some(Error::new(message).fix(fix).kind(Failure::Mismatch))
    }
}
