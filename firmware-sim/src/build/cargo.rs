//! Runs cargo so that the user's settings choose where crates come from, but not how they compile.
//!
//! Cargo reads every `.cargo/config.toml` above the cache, and has no switch against that. So each
//! setting that would change firmware is overruled here.

use std::path::Path;
use std::process::Command;

use super::toolchain::{self, run};
use crate::{Error, Result};

/// A name that no user's settings give to a profile.
pub(super) const PROFILE: &str = "motenet";

/// These replace the user's `rustflags`. They also come after what the profile inherits from the
/// user's `release`, whose settings for single packages no manifest can undo.
pub(super) const FLAGS: [&str; 5] = [
    "-Copt-level=s",
    "-Ccodegen-units=1",
    "-Cdebuginfo=0",
    "-Cdebug-assertions=off",
    "-Coverflow-checks=off",
];

/// Builds the crate in `folder` into `../target`. The `flags` are for that crate alone.
pub(super) fn build(folder: &Path, triple: &str, flags: &[String], lint: bool) -> Result<()> {
    let mut build = cargo(folder);
    build.args(["rustc", "--quiet", "--profile", PROFILE, "--target-dir=../target"]);
    build.args(["--target", triple, "--", "-Aunexpected_cfgs"]).args(flags);
    if lint {
        build.env("RUSTC_WORKSPACE_WRAPPER", "clippy-driver").arg("-Dwarnings");
    }
    let Err(failure) = run(&mut build) else { return Ok(()) };
    // Listing the dependencies takes the same crates as building them.
    let listed = run(cargo(folder).args(["tree", "--offline", "--target", triple]));
    let lacks_crates = listed.is_err_and(|error| error.message.contains("offline"));
    Err(if lacks_crates { not_downloaded(&failure) } else { failure })
}

fn cargo(folder: &Path) -> Command {
    let mut cargo = toolchain::command("cargo");
    cargo.current_dir(folder).env("CARGO_ENCODED_RUSTFLAGS", FLAGS.join("\x1f"));
    cargo.envs([
        ("RUSTC", "rustc"),
        ("RUSTC_WRAPPER", ""),
        ("RUSTC_WORKSPACE_WRAPPER", ""),
        ("CARGO_INCREMENTAL", "0"),
        ("CARGO_BUILD_BUILD_DIR", "../target"),
        ("CARGO_TERM_COLOR", "never"),
    ]);
    cargo
}

fn not_downloaded(failure: &Error) -> Error {
    // Cargo's deepest cause comes last. Warnings of each try come before them all.
    let causes = failure.message.rsplit_once("Caused by:");
    let (_, said) = causes.or(failure.message.split_once("error:")).unwrap_or_default();
    let cause = said.trim().lines().next().unwrap_or_default();
    Error::new(format!("firmware needs a few crates, which cargo could not download: {cause}")).fix(
        "run this once with crates.io or your mirror in reach, \
         or copy ~/.cargo/registry from a machine that has run it",
    )
}
