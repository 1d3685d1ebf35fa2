//! Hands a model over: as a library for the user's firmware, or as the weights alone.

mod constants;
mod cores;
pub mod folder;
mod front_page;
pub mod image;
mod library;
mod place;

pub use library::{Library, check_name};
pub use place::Place;
