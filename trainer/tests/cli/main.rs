//! End-to-end tests of the `motenet` binary. They share one test binary, to link once.

mod support;
mod usage;
