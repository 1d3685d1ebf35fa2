//! Says why a model does not fit, and what to do about it.

use motenet_core::file::Mote;
use motenet_core::plan::Step;

use super::Footprint;
use crate::{Board, Error, Failure};

impl Footprint {
    /// A refusal, with the bytes needed and available and the layer most to blame.
    pub(super) fn misfit(&self, mote: &Mote, board: &Board) -> Error {
        let Self { model_bytes, code_bytes, arena_bytes, static_bytes, measured, .. } = *self;
        let mut message = format!("the model does not fit {}", board.name);
        let blame = |share: fn(&Step) -> usize, verb: &str| {
            let step = mote
                .steps()
                .reduce(|worst, step| if share(&step) > share(&worst) { step } else { worst })?;
            Some(format!(
                "\n    layer {} ({}) {verb} the most, {} bytes",
                step.layer + 1,
                step.name(),
                share(&step)
            ))
        };
        let mut remedy = "shrink that layer";
        let (needed, available) = (self.flash_bytes(), board.flash_bytes());
        if needed > available {
            message += &format!(
                "\n  flash: {needed} bytes needed (model {model_bytes}, code {code_bytes}), {available} available"
            );
            message.extend(blame(|step| step.needs().parameter_bytes(), "stores"));
            remedy = "shrink that layer or store its weights in fewer bits";
        }
        let (needed, available) = (self.ram_bytes(), board.ram_bytes());
        if needed > available {
            let stack = self.stack_bytes + static_bytes;
            message += &format!(
                "\n  RAM: {needed} bytes needed (arena {arena_bytes}, stack {stack}), {available} available"
            );
            if measured && arena_bytes + static_bytes <= available {
                message += &format!("\n    the stack overflows, by {}", needed - available);
            }
            message.extend(blame(|step| step.live_bytes, "keeps alive"));
        }

        let roomy = |other: &Board| Footprint::bound(mote, other.core, self.firmware).fits(other);
        let others =
            Board::all().into_iter().filter(|other| other.name != board.name).filter(roomy);
        let others: Vec<_> = others.map(|other| other.name).collect();
        let mut fix = match others.is_empty() {
            true => remedy.to_owned(),
            false => format!("{remedy}, or choose a board that it fits: {}", others.join(", ")),
        };
        if !measured && self.might_fit(board) {
            message += "\n  the model and arena alone would fit; code and stack are upper bounds";
            fix = format!("measure them with --engine qemu, {fix}");
        }
        Error::new(message).fix(fix).kind(Failure::DoesNotFit)
    }
}
