//! Says why a model does not fit, and what to do about it.

use motenet_core::file::Mote;
use motenet_core::plan::Step;

use super::Footprint;
use crate::Board;

/// A refusal, with the bytes needed and available and the layer most to blame.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{message}")]
pub struct Misfit {
    /// What is short, and by how much.
    pub message: String,
    /// What to do about it.
    pub fix: String,
    /// The layer most to blame, counted from 1.
    pub layer: Option<usize>,
}

impl Misfit {
    pub(super) fn new(footprint: &Footprint, mote: &Mote, board: &Board) -> Self {
        let Footprint {
            model_bytes,
            code_bytes,
            arena_bytes,
            static_bytes,
            stack_bytes,
            measured,
            firmware,
        } = *footprint;
        let (mut message, mut layer) = (format!("the model does not fit {}", board.name), None);
        let mut blame = |share: fn(&Step) -> usize, verb: &str| {
            let step = mote
                .steps()
                .reduce(|worst, step| if share(&step) > share(&worst) { step } else { worst })?;
            layer.get_or_insert(step.layer + 1);
            Some(format!(
                "\n    layer {} ({}) {verb} the most, {} bytes",
                step.layer + 1,
                step.name(),
                share(&step)
            ))
        };
        let mut remedy = "shrink that layer";
        let (needed, available) = (footprint.flash_bytes(), board.flash_bytes());
        if needed > available {
            message += &format!(
                "\n  flash: {needed} bytes needed (model {model_bytes}, code {code_bytes}), {available} available"
            );
            message.extend(blame(Step::parameter_bytes, "stores"));
            remedy = "shrink that layer or store its weights in fewer bits";
        }
        let (needed, available) = (footprint.ram_bytes(), board.ram_bytes());
        if needed > available {
            let stack = stack_bytes + static_bytes;
            message += &format!(
                "\n  RAM: {needed} bytes needed (arena {arena_bytes}, stack {stack}), {available} available"
            );
            if measured && arena_bytes + static_bytes <= available {
                message += &format!("\n    the stack overflows, by {}", needed - available);
            }
            message.extend(blame(|step| step.live_bytes, "keeps alive"));
        }

        let roomy = |other: &Board| Footprint::bound(mote, other.core, firmware).fits(other);
        let others =
            Board::all().into_iter().filter(|other| other.name != board.name).filter(roomy);
        let others: Vec<_> = others.map(|other| other.name).collect();
        let mut fix = match others.is_empty() {
            true => remedy.to_owned(),
            false => format!("{remedy}, or choose a board that it fits: {}", others.join(", ")),
        };
        if !measured && footprint.might_fit(board) {
            message += "\n  the model and arena alone would fit; code and stack are upper bounds";
            fix = format!("measure them with --engine qemu, {fix}");
        }
        Self { message, fix, layer }
    }
}
