//! `motenet boards`: lists the built-in boards, or prints one as a file to start from.

use std::fmt;

use motenet_sim::{Board, Size};
use serde::Serialize;

use super::Outcome;
use crate::Result;

#[derive(clap::Args)]
pub struct Args {
    /// Print this built-in board as TOML, to start your own from, or check your own file
    board: Option<String>,
}

#[derive(Serialize)]
struct Boards {
    boards: Vec<BoardRow>,
    #[serde(skip)]
    source: Option<&'static str>,
}

#[derive(Serialize)]
struct BoardRow {
    #[serde(flatten)]
    board: Board,
    target: &'static str,
    flash_bytes: usize,
    ram_bytes: usize,
}

pub fn run(args: Args) -> Result<Outcome> {
    let boards = if let Some(name) = &args.board { vec![Board::find(name)?] } else { Board::all() };
    let row = |board: Board| BoardRow {
        target: board.isa().triple(),
        flash_bytes: board.flash_bytes(),
        ram_bytes: board.ram_bytes(),
        board,
    };
    let source = args.board.as_deref().and_then(Board::source);
    Ok(Outcome::new(&Boards { boards: boards.into_iter().map(row).collect(), source }))
}

impl fmt::Display for Boards {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(source) = self.source {
            return f.write_str(source);
        }
        writeln!(f, "board       chip           core       MHz  flash   RAM  QEMU machine")?;
        for BoardRow { board, .. } in &self.boards {
            let Board { name, chip, core, mhz, .. } = board;
            let [flash, ram] = [board.flash.bytes, board.ram.bytes].map(Size);
            let stand_in = format!("{} stands in", core.stand_in());
            let machine = board.machine.map_or(stand_in, |machine| machine.to_string());
            writeln!(f, "{name:11} {chip:14} {core:9} {mhz:4} {flash:>6} {ram:>5}  {machine}")?;
        }
        Ok(())
    }
}
