//! The cores, as rows of a table, and the instruction sets that firmware is built for.

use std::collections::BTreeSet;
use std::fmt;

use serde::de::{Deserializer, Error};
use serde::{Deserialize, Serialize, Serializer};

use super::Machine;
use crate::nearest;

/// A board's processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Core {
    /// Cortex-M0.
    CortexM0,
    /// Cortex-M0+.
    CortexM0Plus,
    /// Cortex-M3.
    CortexM3,
    /// Cortex-M4.
    CortexM4,
    /// Cortex-M7.
    CortexM7,
    /// Cortex-M33 with the DSP extension.
    CortexM33,
    /// Cortex-M55.
    CortexM55,
    /// 32-bit RISC-V with a multiplier and compressed instructions.
    Rv32imc,
    /// The same with atomics.
    Rv32imac,
    /// The same with atomics and an FPU.
    Rv32imafc,
}

/// The instructions that a firmware or a library is compiled for. Each serves several cores.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Isa {
    /// Armv6-M.
    Thumbv6m,
    /// Armv7-M.
    Thumbv7m,
    /// Armv7E-M, which adds the DSP instructions.
    Thumbv7em,
    /// The same with an FPU.
    Thumbv7emf,
    /// RV32IMC.
    Rv32imc,
    /// RV32IMAFC.
    Rv32imafc,
}

/// The prices of instructions, for estimating cycles.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pipeline {
    CortexM0,
    #[serde(rename = "cortex-m0+")]
    CortexM0Plus,
    CortexM3,
    CortexM4,
    /// A short RISC-V pipeline, which is no particular chip's.
    Rv32,
    /// The FE310's.
    SifiveE31,
}

struct Row {
    core: Core,
    /// Its name, and then other ways to write it.
    names: &'static [&'static str],
    /// With its FPU, if it can have one.
    isa: Isa,
    pipeline: Pipeline,
    /// A roomy machine with this instruction set.
    stand_in: Machine,
}

/// Arm publishes no timings for the M7 or the M33, and the M55 runs the M4's kernels.
#[rustfmt::skip]
const CORES: [Row; 10] = {
    use {Isa as I, Machine as M, Pipeline as P};
    const fn row(core: Core, names: &'static [&str], isa: I, pipeline: P, stand_in: M) -> Row {
        Row { core, names, isa, pipeline, stand_in }
    }
    [
        row(Core::CortexM0,     &["cortex-m0"],                   I::Thumbv6m,   P::CortexM0,     M::EnlargedMicrobit),
        row(Core::CortexM0Plus, &["cortex-m0+", "cortex-m0plus"], I::Thumbv6m,   P::CortexM0Plus, M::EnlargedMicrobit),
        row(Core::CortexM3,     &["cortex-m3"],                   I::Thumbv7m,   P::CortexM3,     M::Mps2An385),
        row(Core::CortexM4,     &["cortex-m4", "cortex-m4f"],     I::Thumbv7emf, P::CortexM4,     M::Mps2An386),
        row(Core::CortexM7,     &["cortex-m7", "cortex-m7f"],     I::Thumbv7emf, P::CortexM4,     M::Mps2An500),
        row(Core::CortexM33,    &["cortex-m33", "cortex-m33f"],   I::Thumbv7emf, P::CortexM4,     M::Mps2An505),
        row(Core::CortexM55,    &["cortex-m55", "cortex-m55f"],   I::Thumbv7emf, P::CortexM4,     M::EnlargedMps3An547),
        row(Core::Rv32imc,      &["rv32imc"],                     I::Rv32imc,    P::Rv32,         M::Virt),
        row(Core::Rv32imac,     &["rv32imac"],                    I::Rv32imc,    P::Rv32,         M::VirtImac),
        row(Core::Rv32imafc,    &["rv32imafc"],                   I::Rv32imafc,  P::Rv32,         M::VirtImafc),
    ]
};

#[doc(hidden)]
impl Core {
    pub fn all() -> impl Iterator<Item = Self> {
        CORES.iter().map(|row| row.core)
    }

    fn row(self) -> &'static Row {
        CORES.iter().find(|row| row.core == self).expect("each core has a row")
    }

    pub fn pipeline(self) -> Pipeline {
        self.row().pipeline
    }

    /// The roomy machine that stands in for any board with this core.
    pub fn stand_in(self) -> Machine {
        self.row().stand_in
    }
}

impl From<Core> for Isa {
    /// With the core's FPU, if it can have one.
    fn from(core: Core) -> Self {
        core.row().isa
    }
}

#[doc(hidden)]
impl Isa {
    pub const ALL: [Self; 6] = [
        Self::Thumbv6m,
        Self::Thumbv7m,
        Self::Thumbv7em,
        Self::Thumbv7emf,
        Self::Rv32imc,
        Self::Rv32imafc,
    ];

    /// The Rust target.
    pub const fn triple(self) -> &'static str {
        match self {
            Self::Thumbv6m => "thumbv6m-none-eabi",
            Self::Thumbv7m => "thumbv7m-none-eabi",
            Self::Thumbv7em => "thumbv7em-none-eabi",
            Self::Thumbv7emf => "thumbv7em-none-eabihf",
            Self::Rv32imc => "riscv32imc-unknown-none-elf",
            Self::Rv32imafc => "riscv32imafc-unknown-none-elf",
        }
    }

    /// The core's `backend`, which holds its assembly.
    pub const fn backend(self) -> &'static str {
        match self {
            Self::Thumbv6m | Self::Thumbv7m => "thumb",
            Self::Thumbv7em | Self::Thumbv7emf => "arm_dsp",
            Self::Rv32imc | Self::Rv32imafc => "riscv",
        }
    }

    pub const fn without_fpu(self) -> Self {
        match self {
            Self::Thumbv7emf => Self::Thumbv7em,
            Self::Rv32imafc => Self::Rv32imc,
            Self::Thumbv6m | Self::Thumbv7m | Self::Thumbv7em | Self::Rv32imc => self,
        }
    }

    pub fn has_fpu(self) -> bool {
        self != self.without_fpu()
    }

    pub fn is_riscv(self) -> bool {
        self.without_fpu() == Self::Rv32imc
    }
}

impl Pipeline {
    /// Each that a board can have, with what its firmware is compiled for.
    pub fn all() -> BTreeSet<(Isa, Self)> {
        let both = |row: &Row| [row.isa, row.isa.without_fpu()].map(|isa| (isa, row.pipeline));
        CORES.iter().flat_map(both).chain([(Isa::Rv32imc, Self::SifiveE31)]).collect()
    }
}

impl fmt::Display for Core {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.row().names[0])
    }
}

impl fmt::Display for Isa {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl Serialize for Core {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Core {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let given = String::deserialize(from)?;
        let is_given = |name: &&str| name.eq_ignore_ascii_case(given.trim());
        let row = CORES.iter().find(|row| row.names.iter().any(is_given));
        row.map(|row| row.core).ok_or_else(|| {
            let names = CORES.each_ref().map(|row| row.names[0]);
            let (nearest, all) = (nearest(&given, names).unwrap_or_default(), names.join(", "));
            D::Error::custom(format!(
                "there is no core called {given:?}; did you mean `{nearest}`? The cores are {all}"
            ))
        })
    }
}
