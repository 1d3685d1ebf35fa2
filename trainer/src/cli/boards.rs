//! `motenet boards`: lists the built-in boards, or prints one as a file to start from.

use std::fmt;

use motenet_sim::{Board, Size};
use serde::Serialize;

use super::Outcome;
use crate::Result;
use crate::table::Table;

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
        let mut table =
            Table::new(["board", "chip", "core", "MHz", "flash", "usable", "RAM", "QEMU machine"]);
        for BoardRow { board, flash_bytes, .. } in &self.boards {
            let stand_in = format!("{} stands in", board.core.stand_in());
            table.row([
                board.name.clone(),
                board.chip.clone(),
                board.core.to_string(),
                board.mhz.to_string(),
                Size(board.flash.bytes).to_string(),
                format!("{}K", flash_bytes / 1024),
                Size(board.ram.bytes).to_string(),
                board.machine.map_or(stand_in, |machine| machine.to_string()),
            ]);
        }
        table.fmt(f)
    }
}
