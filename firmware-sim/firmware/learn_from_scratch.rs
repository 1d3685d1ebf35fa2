//! Example: a Cortex-M0 fits a line and a small dense network, and prints their parameters' bits.

#![no_std]
#![no_main]

#[path = "learning/from_scratch.rs"]
mod from_scratch;
mod runtime;

use core::fmt::Write;

use from_scratch::{fit_circle, fit_line, score_circle};
use runtime::host::{Console, exit};

#[unsafe(no_mangle)]
extern "C" fn main() -> ! {
    let (Ok(line), Ok(mut circle)) = (fit_line(), fit_circle()) else { exit(false) };
    let _ = writeln!(Console, "line {:x?}", line.parameters().map(f32::to_bits));
    let _ = writeln!(Console, "circle {:x?}", circle.parameters().map(f32::to_bits));
    let _ = writeln!(Console, "correct {}", score_circle(&mut circle));
    exit(true)
}
