//! Updates of a device's model over bad lines and through power cuts, and learning on the chip.

mod any_request;
mod bench;
mod ecc;
mod learning;
mod line;
mod mapped;
mod ports;
mod power_cuts;
mod refusals;
mod rotated;
