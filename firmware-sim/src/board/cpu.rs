//! The instruction sets that firmware is built for.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A board's processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Core {
    /// Cortex-M0 or M0+.
    #[serde(alias = "cortex-m0+", alias = "cortex-m0plus")]
    CortexM0,
    /// Cortex-M3.
    CortexM3,
    /// Cortex-M4 with its FPU.
    #[serde(alias = "cortex-m4f")]
    CortexM4,
    /// 32-bit RISC-V with a multiplier and compressed instructions.
    Rv32imc,
}

#[doc(hidden)]
impl Core {
    pub const ALL: [Self; 4] = [Self::CortexM0, Self::CortexM3, Self::CortexM4, Self::Rv32imc];

    /// The Rust target.
    pub const fn triple(self) -> &'static str {
        match self {
            Self::CortexM0 => "thumbv6m-none-eabi",
            Self::CortexM3 => "thumbv7m-none-eabi",
            Self::CortexM4 => "thumbv7em-none-eabihf",
            Self::Rv32imc => "riscv32imc-unknown-none-elf",
        }
    }
}

impl fmt::Display for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
