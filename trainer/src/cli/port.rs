//! What the commands that talk to a device over a serial port share.

use indicatif::{ProgressBar, ProgressStyle};
use motenet_core::wire::Refusal;
use motenet_sim::link::LinkError;

use crate::{Error, Failure};

/// Names the port that a failure came from, and gives it its exit status, for `map_err`.
pub fn failure(port: &str) -> impl Fn(LinkError) -> Error {
    move |error| {
        let kind = match error {
            LinkError::Refused(Refusal::SlotTooSmall { .. } | Refusal::ArenaTooSmall { .. }) => {
                Failure::DoesNotFit
            }
            LinkError::Refused(Refusal::WrongOutput) => Failure::Mismatch,
            _ => Failure::Other,
        };
        Error::new(format!("{port}: {error}")).fix(error.fix()).kind(kind)
    }
}

/// A bar on the terminal that counts `units`, and is cleared when dropped.
pub fn progress(total: usize, units: &'static str) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} {msg}, {eta} left");
    ProgressBar::new(total as u64).with_style(style.expect("it is valid")).with_message(units)
}
