//! The machines that QEMU emulates.

use std::fmt;
use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::Core;

/// A QEMU machine that firmware can be linked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Machine {
    /// The nRF51822, with its UART and flash controller.
    Microbit,
    /// The same with more memory than any real Cortex-M0.
    #[serde(skip_deserializing, rename = "microbit")]
    EnlargedMicrobit,
    /// A Cortex-M3 with 4M for code and 4M for data.
    Mps2An385,
    /// A Cortex-M4 with 4M for code and 4M for data.
    Mps2An386,
    /// The STM32F405.
    Netduinoplus2,
    /// The FE310 of the HiFive1 rev B.
    #[serde(rename = "sifive_e")]
    SifiveE,
    /// A generic RISC-V machine.
    Virt,
}

impl Machine {
    /// The roomy machine that stands in for any board with this core.
    pub const fn stand_in(core: Core) -> Self {
        match core {
            Core::CortexM0 => Self::EnlargedMicrobit,
            Core::CortexM3 => Self::Mps2An385,
            Core::CortexM4 => Self::Mps2An386,
            Core::Rv32imc => Self::Virt,
        }
    }

    pub const fn core(self) -> Core {
        match self {
            Self::Microbit | Self::EnlargedMicrobit => Core::CortexM0,
            Self::Mps2An385 => Core::CortexM3,
            Self::Mps2An386 | Self::Netduinoplus2 => Core::CortexM4,
            Self::SifiveE | Self::Virt => Core::Rv32imc,
        }
    }

    /// The addresses of its flash and of its RAM. Execution starts at the flash's first.
    pub const fn memory(self) -> (Range<u32>, Range<u32>) {
        match self {
            Self::Microbit => (0..0x4_0000, 0x2000_0000..0x2000_4000),
            Self::EnlargedMicrobit => (0..0x100_0000, 0x2000_0000..0x2040_0000),
            Self::Mps2An385 | Self::Mps2An386 => (0..0x40_0000, 0x2000_0000..0x2040_0000),
            Self::Netduinoplus2 => (0x0800_0000..0x0810_0000, 0x2000_0000..0x2002_0000),
            Self::SifiveE => (0x2001_0000..0x2040_0000, 0x8000_0000..0x8000_4000),
            Self::Virt => (0x8000_0000..0x8400_0000, 0x8400_0000..0x8600_0000),
        }
    }

    /// The arguments that make QEMU emulate it, with spaces between them.
    pub(crate) fn arguments(self) -> String {
        let (flash, ram) = self.memory();
        match self {
            Self::EnlargedMicrobit => format!(
                "-M microbit -global nrf51-soc.flash-size={} -global nrf51-soc.sram-size={}",
                flash.len(),
                ram.len()
            ),
            Self::SifiveE => "-M sifive_e,revb=true".into(),
            Self::Virt => "-M virt -bios none".into(),
            _ => format!("-M {self}"),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
