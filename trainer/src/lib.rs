//! From labelled data to a verified neural network on a microcontroller.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

pub mod cli;
pub mod data;
pub mod error;
pub mod evaluate;
pub mod export;
pub mod files;
pub mod import;
pub mod limits;
pub mod network;
pub mod pipeline;
pub mod predict;
pub mod quantise;
pub mod recipe;
pub mod report;
pub mod suggest;
pub mod table;
pub mod train;

pub use error::{Error, Result};
