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
    /// Arm's FPGA board with a Cortex-M3.
    Mps2An385,
    /// The same with a Cortex-M4.
    Mps2An386,
    /// The same with a Cortex-M7.
    Mps2An500,
    /// The same with a Cortex-M33.
    Mps2An505,
    /// Its successor with a Cortex-M55, running from its tightly coupled memory.
    Mps3An547,
    /// The same, running from its DDR memory.
    #[serde(skip_deserializing, rename = "mps3-an547")]
    EnlargedMps3An547,
    /// The STM32F405.
    Netduinoplus2,
    /// The FE310 of the HiFive1 rev B.
    #[serde(rename = "sifive_e")]
    SifiveE,
    /// A generic RISC-V machine, with an RV32IMC core.
    Virt,
    /// The same with an RV32IMAC core.
    #[serde(skip_deserializing, rename = "virt")]
    VirtImac,
    /// The same with an RV32IMAFC core.
    #[serde(skip_deserializing, rename = "virt")]
    VirtImafc,
}

impl Machine {
    pub const fn core(self) -> Core {
        match self {
            Self::Microbit | Self::EnlargedMicrobit => Core::CortexM0,
            Self::Mps2An385 => Core::CortexM3,
            Self::Mps2An386 | Self::Netduinoplus2 => Core::CortexM4,
            Self::Mps2An500 => Core::CortexM7,
            Self::Mps2An505 => Core::CortexM33,
            Self::Mps3An547 | Self::EnlargedMps3An547 => Core::CortexM55,
            Self::SifiveE | Self::Virt => Core::Rv32imc,
            Self::VirtImac => Core::Rv32imac,
            Self::VirtImafc => Core::Rv32imafc,
        }
    }

    /// The addresses of its flash and of its RAM. Execution starts at the flash's first.
    pub const fn memory(self) -> (Range<u32>, Range<u32>) {
        match self {
            Self::Microbit => (0..0x4_0000, 0x2000_0000..0x2000_4000),
            Self::EnlargedMicrobit => (0..0x100_0000, 0x2000_0000..0x2040_0000),
            Self::Mps2An385 | Self::Mps2An386 | Self::Mps2An500 => {
                (0..0x40_0000, 0x2000_0000..0x2040_0000)
            }
            Self::Mps2An505 => (0x1000_0000..0x1040_0000, 0x3800_0000..0x3840_0000),
            Self::Mps3An547 => (0..0x8_0000, 0x2000_0000..0x2008_0000),
            Self::EnlargedMps3An547 => (0x6000_0000..0x6800_0000, 0x2100_0000..0x2140_0000),
            Self::Netduinoplus2 => (0x0800_0000..0x0810_0000, 0x2000_0000..0x2002_0000),
            Self::SifiveE => (0x2001_0000..0x2040_0000, 0x8000_0000..0x8000_4000),
            Self::Virt | Self::VirtImac | Self::VirtImafc => {
                (0x8000_0000..0x8400_0000, 0x8400_0000..0x8600_0000)
            }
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
            // The core looks for its vectors at 0, so it is sent to the Thumb code after ours.
            Self::EnlargedMps3An547 => {
                format!("-M {self} -device loader,addr={},cpu-num=0", flash.start + 17)
            }
            Self::SifiveE => "-M sifive_e,revb=true".into(),
            Self::Virt => "-M virt -bios none -cpu lowrisc-ibex".into(),
            Self::VirtImac => "-M virt -bios none -cpu sifive-e31".into(),
            Self::VirtImafc => "-M virt -bios none -cpu sifive-e34".into(),
            _ => format!("-M {self}"),
        }
    }
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
