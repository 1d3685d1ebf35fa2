//! Boards, and the engines that run a model on them.
//!
//! A [`Board`] is data. A [`Footprint`] says whether a model fits it. [`simulate`] runs the model
//! under its limits: in this process, or in firmware that [`build`] compiles and [`qemu`] measures.
//! [`link`] and [`probe`] put a model on a device, and [`serial`] is a firmware to try that with.

#![warn(missing_docs)]
#![deny(unsafe_code)]

pub mod board;
pub mod build;
mod cycles;
mod error;
pub mod footprint;
pub mod link;
pub mod mock_flash;
pub mod probe;
pub mod qemu;
pub mod serial;
pub mod simulation;

pub use board::{Board, Core, Machine, Size};
pub use cycles::{Cost, Trace};
pub use error::{Error, Result};
pub use footprint::{Footprint, Misfit};
pub use simulation::{Engine, Firmware, Simulation, simulate};

/// A folder for the files that another program reads or writes, removed when it is dropped.
fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(Error::in_file(&std::env::temp_dir()))
}
