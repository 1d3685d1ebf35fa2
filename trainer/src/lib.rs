//! From labelled data to a verified neural network on a microcontroller.
//!
//! Most people use the `motenet` command. This library does its main job from Rust: it trains a
//! model that [`motenet_core::model!`] declares, on data in memory, and gives the file that firmware
//! embeds.
//!
//! ```
//! use motenet::{Dataset, Samples, Settings, fit};
//!
//! motenet_core::model!(Sign: Shape::vector(1) => [dense(4), relu(), dense(2)]);
//!
//! let readings = Vec::from_iter((-100..100).map(|reading| reading as f32));
//! let classes = Vec::from_iter(readings.iter().map(|&reading| u32::from(reading >= 0.0)));
//! let data = Dataset::split(Samples::new(Sign::MODEL.input, readings, classes)?, 1)?;
//! let fitted = fit(Sign::MODEL, &data, &Settings { epochs: Some(50), ..Settings::default() })?;
//! assert!(fitted.test.score() > 0.9);
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("sign.mote");
//! fitted.model.save(&path)?;
//! # Ok::<(), motenet::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Hold samples, split them and fit their scaling | [`Samples`], [`Dataset`] |
//! | Train, quantise and test in one call | [`fit`], with [`Settings`] |
//! | Watch a run, stop it or resume it | [`train::train`], then [`Fitted::new`] |
//! | Save, open or run the result | [`ModelFile`] |
//!
//! The hidden modules serve the command and its tests, and may change in any release.

#![warn(missing_docs)]
#![forbid(unsafe_code)]

#[doc(hidden)]
pub mod cli;
#[doc(hidden)]
pub mod data;
mod evaluate;
#[doc(hidden)]
pub mod export;
#[doc(hidden)]
pub mod files;
#[doc(hidden)]
pub mod import;
#[doc(hidden)]
pub mod limits;
mod memory;
#[doc(hidden)]
pub mod network;
#[doc(hidden)]
pub mod pipeline;
#[doc(hidden)]
pub mod predict;
mod quantise;
#[doc(hidden)]
pub mod recipe;
mod report;
mod suggest;
pub mod train;

pub use data::{Dataset, Samples, Targets, Values};
pub use evaluate::{Evaluation, Scores};
use motenet_sim::table;
pub use motenet_sim::{Error, Failure, Result};
pub use network::{Interface, ModelFile};
pub use pipeline::{Fitted, fit};
pub use train::Settings;
