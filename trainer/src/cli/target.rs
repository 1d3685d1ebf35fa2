//! The arguments that say what a model must fit, shared by the commands that check it.

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use motenet_sim::{Board, Engine, Firmware, Size};

use crate::Result;

#[derive(clap::Args)]
pub struct Target {
    /// A built-in board (see `motenet boards`), or your own TOML file
    #[arg(long)]
    pub board: String,
    /// Allow only this much flash: bytes, or with K or M
    #[arg(long, value_name = "SIZE")]
    flash: Option<Size>,
    /// Allow only this much RAM: bytes, or with K or M
    #[arg(long, value_name = "SIZE")]
    ram: Option<Size>,
    /// Where the figures for code and stack come from
    #[arg(long, default_value = "native", value_parser = one_of([
        ("native", Engine::Native, "Upper bounds. It needs no other tools"),
        ("qemu", Engine::Qemu, "Real firmware, measured under QEMU"),
    ]))]
    pub engine: Engine,
    /// The kind of firmware
    #[arg(long, default_value = "fixed", value_parser = one_of([
        ("fixed", Firmware::Fixed, "Built for this architecture, with only its kernels"),
        ("loader", Firmware::Loader, "Takes a model of any shape"),
    ]))]
    pub firmware: Firmware,
}

impl Target {
    /// The board, with the limits tightened.
    pub fn board(&self) -> Result<Board> {
        Ok(Board::find(&self.board)?.tightened(self.flash, self.ram)?)
    }
}

fn one_of<T: Copy + Send + Sync + 'static>(
    choices: [(&'static str, T, &'static str); 2],
) -> impl TypedValueParser<Value = T> {
    let names = PossibleValuesParser::new(
        choices.map(|(name, _, help)| PossibleValue::new(name).help(help)),
    );
    names.map(move |given| if given == choices[0].0 { choices[0].1 } else { choices[1].1 })
}
