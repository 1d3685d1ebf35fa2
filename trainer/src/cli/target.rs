//! The arguments that say what a model must fit, shared by the commands that check it.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use motenet_core::file::Mote;
use motenet_sim::serial::SerialFirmware;
use motenet_sim::{Board, Engine, Firmware, Simulation, Size, simulate};

use super::{spinner, warn};
use crate::Result;

#[derive(clap::Args)]
pub struct TargetArgs {
    /// A built-in board (see `motenet boards`), or your own TOML file
    #[arg(long)]
    pub board: String,
    /// Allow only this much flash: bytes, or with K or M
    #[arg(long, value_name = "SIZE")]
    flash: Option<Size>,
    /// Allow only this much RAM: bytes, or with K or M
    #[arg(long, value_name = "SIZE")]
    ram: Option<Size>,
    /// Allow one answer only this many milliseconds
    #[arg(long, value_name = "N", value_parser = milliseconds)]
    ms: Option<f64>,
    /// Where the figures for code, stack and time come from
    #[arg(long, default_value = "native", value_parser = one_of([
        ("native", Engine::Native, "Recorded costs. It needs no other tools"),
        ("qemu", Engine::Qemu, "Real firmware, measured under QEMU"),
    ]))]
    engine: Engine,
    /// The kind of firmware
    #[arg(long, default_value = "fixed", value_parser = one_of([
        ("fixed", Firmware::Fixed, "Built for this architecture, with only its kernels"),
        ("loader", Firmware::Loader, "Takes a model of any shape"),
    ]))]
    pub firmware: Firmware,
}

impl TargetArgs {
    pub fn simulate(&self, mote: &Mote, inputs: &[u8]) -> Result<Simulation> {
        self.simulate_on(&self.board()?, mote, inputs)
    }

    pub fn simulate_on(&self, board: &Board, mote: &Mote, inputs: &[u8]) -> Result<Simulation> {
        let _waiting = spinner(match self.engine {
            Engine::Native => "simulating",
            Engine::Qemu => "building the firmware, and running it under QEMU",
        });
        let simulation = simulate(mote, board, self.engine, self.firmware, inputs)?;
        simulation.footprint.warning().into_iter().for_each(warn);
        Ok(simulation)
    }

    /// The board, with the limits tightened.
    pub fn board(&self) -> Result<Board> {
        self.limit(Board::find(&self.board)?)
    }

    pub fn limit(&self, board: Board) -> Result<Board> {
        Board { most_milliseconds: self.ms, ..board }.tightened(self.flash, self.ram)
    }

    /// The whole firmware that answers on the board's serial port, if it fits.
    pub fn serial_firmware(&self, mote: &Mote) -> Result<SerialFirmware> {
        let _waiting = spinner("building the firmware");
        SerialFirmware::build(mote, &self.board()?, self.firmware)
    }
}

/// Parses a decimal or `0x` address.
pub fn address(text: &str) -> std::result::Result<u32, String> {
    let digits = text.replace('_', "").to_ascii_lowercase();
    let hex = digits.strip_prefix("0x").map(|hex| u32::from_str_radix(hex, 16));
    let parsed = hex.unwrap_or(digits.parse());
    parsed.map_err(|_| "expected a 32-bit address, such as 0x0803F000".into())
}

pub fn milliseconds(text: &str) -> std::result::Result<f64, &'static str> {
    let number = text.trim_end_matches("ms").trim().parse().ok();
    number.filter(|&ms| ms > 0.0).ok_or("expected a number of milliseconds above 0, such as 2.5")
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: [(&'static str, T, &'static str); 2],
) -> impl TypedValueParser<Value = T> {
    let values = choices.map(|(name, _, help)| PossibleValue::new(name).help(help));
    let [(name, first, _), (_, second, _)] = choices;
    PossibleValuesParser::new(values).map(move |given| if given == name { first } else { second })
}
