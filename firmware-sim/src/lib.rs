//! Boards, and the engines that run a motenet model on them. This is the library behind
//! `motenet sim`, `export`, `flash` and `verify`.
//!
//! A [`Board`] is data: a core, its memory and its clock. A [`Footprint`] is the flash and RAM that
//! a model needs there. [`simulate`] runs the model under the board's limits, with one of two
//! [`Engine`]s: in this process, with bounds for code and stack, or as real [`Firmware`] under QEMU.
//! Its [`Simulation`] says whether the model fits, gives the first [`Mismatch`] with the host, and
//! the [`Speed`].
//!
//! ```
//! use motenet_core::file::Mote;
//! use motenet_sim::{Board, Engine, Firmware, Result, simulate};
//!
//! fn fits_a_microbit(model: &Mote, input_tensors: &[u8]) -> Result<bool> {
//!     let board = Board::find("microbit")?;
//!     Ok(simulate(model, &board, Engine::Native, Firmware::Fixed, input_tensors)?.fits)
//! }
//! ```
//!
//! The hidden modules serve the `motenet` command, and may change in any release.

#![warn(missing_docs)]
#![deny(unsafe_code)]

#[doc(hidden)]
pub mod application;
#[doc(hidden)]
pub mod board;
#[doc(hidden)]
pub mod build;
mod cycles;
mod error;
#[doc(hidden)]
pub mod footprint;
#[doc(hidden)]
pub mod host;
#[doc(hidden)]
pub mod link;
#[doc(hidden)]
pub mod mock_flash;
#[doc(hidden)]
pub mod needs;
#[doc(hidden)]
pub mod probe;
#[doc(hidden)]
pub mod qemu;
#[doc(hidden)]
pub mod serial;
#[doc(hidden)]
pub mod simulation;
#[doc(hidden)]
pub mod speed;
#[doc(hidden)]
pub mod table;

pub use board::{Board, Core, Isa};
pub use build::Firmware;
pub use error::{Error, Failure, Result};
pub use footprint::Footprint;
pub use simulation::{Engine, Mismatch, Simulation, simulate};
pub use speed::Speed;
#[doc(hidden)]
pub use {
    board::Machine, board::Pipeline, board::Size, cycles::Cost, cycles::Trace,
    error::SCALING_QUESTION, needs::Needs,
};

/// The name that is most like the one given, whatever its case.
fn nearest<N: AsRef<str>>(given: &str, names: impl IntoIterator<Item = N>) -> Option<N> {
    let given = given.to_lowercase();
    let likeness = |name: &N| {
        strsim::sorensen_dice(&given, name.as_ref()) + strsim::jaro(&given, name.as_ref())
    };
    names
        .into_iter()
        .reduce(|best, next| if likeness(&next) > likeness(&best) { next } else { best })
}

/// A folder for the files that another program reads or writes, removed when it is dropped.
fn temporary_folder() -> Result<tempfile::TempDir> {
    tempfile::tempdir().map_err(Error::at(&std::env::temp_dir()))
}
