//! End-to-end tests of the `motenet` binary. They share one test binary, to link once.

mod export;
mod import;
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
mod support;
mod usage;
