//! What a simulation found, in words.

use std::fmt;

use super::{Engine, Simulation, StepRow};
use crate::{Error, Failure, Firmware, Speed};

impl fmt::Display for Simulation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { board, core, .. } = self;
        writeln!(f, "{}", StepRow::table(&self.layers, self.footprint.arena_bytes))?;

        let firmware = if self.firmware == Firmware::Fixed { "fixed" } else { "loader" };
        write!(f, "board    {board} ({core}), {firmware} firmware")?;
        match &self.speed {
            Some(Speed { machine: Some(machine), stand_in: true, .. }) => {
                writeln!(f, "; QEMU's {machine} stands in, under this board's limits")?
            }
            Some(Speed { machine: Some(machine), .. }) => writeln!(f, ", on QEMU's {machine}")?,
            _ => writeln!(f)?,
        }
        let Self { flash_bytes, flash_available, ram_bytes, ram_available, footprint, .. } = self;
        let hedge = footprint.hedge();
        let (flash, ram) = (footprint.flash_parts(hedge), footprint.ram_parts(hedge));
        writeln!(f, "flash    {flash_bytes} of {flash_available} bytes: {flash}")?;
        writeln!(f, "RAM      {ram_bytes} of {ram_available} bytes: {ram}")?;
        self.speed.iter().try_for_each(|speed| speed.fmt(f))?;
        if self.samples > 0 {
            writeln!(f, "outputs  {}", self.comparison())?;
        }
        let verdict = match (self.fits, self.mismatches, self.engine) {
            (false, ..) if self.has_room() => "is too slow for",
            (false, ..) => "does not fit",
            (true, 1.., Engine::Qemu) => "fits, but gives other bytes than the host on",
            (true, 1.., Engine::Native) => "the portable kernels differ, though the model fits",
            (true, 0, _) => "fits",
        };
        writeln!(f, "verdict  {verdict} {board}")
    }
}

impl Simulation {
    /// Whether the board has the flash and the RAM, whatever the time.
    #[doc(hidden)]
    pub fn has_room(&self) -> bool {
        self.flash_bytes <= self.flash_available && self.ram_bytes <= self.ram_available
    }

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
