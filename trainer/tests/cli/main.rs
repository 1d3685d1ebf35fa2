//! End-to-end tests of the `motenet` binary. They share one test binary, to link once.

mod boards;
mod data;
mod export;
mod import;
#[cfg(target_os = "linux")]
mod limits;
mod long_runs;
mod manual;
mod models;
mod new;
mod predict;
mod probe;
mod recipes;
mod serial;
mod sim;
mod stored;
#[cfg(target_os = "linux")]
mod streams;
mod support;
mod time;
mod usage;
