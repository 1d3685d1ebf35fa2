//! Says why a model does not fit, and what to do about it.

use std::cmp::Reverse;

use motenet_core::file::Mote;
use motenet_core::plan::Step;

use super::Footprint;
use crate::{Board, Error, Failure, Result};

impl Footprint {
    /// As [`fits`](Self::fits), with the bytes needed and the layer most to blame if it does not.
    pub fn check(&self, mote: &Mote, board: &Board) -> Result<()> {
        if self.fits(board) {
            return Ok(());
        }
        let Self { window_bytes, stack_bytes, measured, bounded, .. } = *self;
        let mut message = format!("the model does not fit {}", board.name);
        let blame = |share: fn(&Step) -> usize, verb: &str| {
            let step = mote.steps().min_by_key(|step| Reverse(share(step)))?;
            let layer = format!("layer {} ({})", step.layer + 1, step.name());
            Some(format!("\n    {layer} {verb} the most, {} bytes", share(&step)))
        };
        let mut fix = String::from("shrink that layer");
        let shortage = |memory: &str, needed: usize, parts: String, available: usize| {
            format!("\n  {memory}: {needed} bytes needed ({parts}), {available} available")
        };
        if self.flash_bytes() > board.flash_bytes() {
            message +=
                &shortage("flash", self.flash_bytes(), self.flash_parts(""), board.flash_bytes());
            message.extend(blame(|step| step.needs().parameter_bytes(), "stores"));
            fix += " or store its weights in fewer bits";
        }
        if let Some(excess @ 1..) = self.ram_bytes().checked_sub(board.ram_bytes()) {
            message += &shortage("RAM", self.ram_bytes(), self.ram_parts(""), board.ram_bytes());
            if measured && excess <= stack_bytes {
                message += &format!("\n    the stack overflows, by {excess}");
            }
            message.extend(blame(|step| step.live_bytes, "keeps alive"));
            if window_bytes > 0 {
                fix += " or the window";
            }
        }

        let roomy = |other: &Board| Footprint::bound(mote, other.isa(), self.firmware).fits(other);
        let others = Board::names(|other| other.name != board.name && roomy(other));
        if !others.is_empty() {
            fix += &format!(", or choose a board that it fits: {others}");
        }
        if !measured && self.might_fit(board) {
            let are = if bounded { "upper bounds" } else { "estimates" };
            message += &format!("\n  it would fit but for code and stack, which are {are}");
            fix = format!("measure them with --engine qemu, {fix}");
        }
        Err(Error::new(message).fix(fix).kind(Failure::DoesNotFit))
    }
}
