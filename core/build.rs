//! Publishes this folder to dependants, and picks the integer backend for the target.

use std::env;

fn main() {
    let variable = |name| env::var(name).expect("cargo sets it for build scripts");
    // The simulator embeds this source, to build firmware where there is no checkout.
    println!("cargo::metadata=source={}", variable("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=build.rs");
}
