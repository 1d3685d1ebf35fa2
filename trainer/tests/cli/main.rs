//! End-to-end tests of the `motenet` binary. They share one test binary, to link once.

mod long_runs;
mod recipes;
mod support;
mod usage;
