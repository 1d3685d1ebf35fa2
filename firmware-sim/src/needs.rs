//! What a model needs on a board, by the recorded costs alone.

use motenet_core::file::Mote;

use crate::speed::Work;
use crate::{Board, Footprint, Result, Speed};

#[derive(Clone, Debug)]
pub struct Needs {
    pub board: Board,
    pub footprint: Footprint,
    pub speed: Speed,
}

impl Needs {
    pub fn new(mote: &Mote, board: Board, work: &Work) -> Self {
        let footprint = Footprint::bound(mote, board.isa(), work.firmware);
        Self { footprint, speed: Speed::estimate(mote, &board, work), board }
    }

    /// Whether the board has the memory and the time.
    pub fn fits(&self) -> bool {
        self.footprint.fits(&self.board) && self.speed.check(&self.board).is_ok()
    }

    /// The same, with the numbers if it has not.
    pub fn check(&self, mote: &Mote) -> Result<()> {
        self.footprint.check(mote, &self.board).and_then(|()| self.speed.check(&self.board))
    }
}
