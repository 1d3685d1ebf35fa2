//! The user's Rust compiler, and the targets that it builds for.

use std::path::PathBuf;
use std::process::Command;
use std::sync::{LazyLock, OnceLock};

use crate::{Error, Isa, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// With the hard float ABI if it has an FPU.
    Chip(Isa),
    Host,
}

impl Target {
    pub fn triple(self) -> Result<&'static str> {
        Ok(match self {
            Self::Chip(isa) => isa.triple(),
            Self::Host => &Toolchain::get()?.host,
        })
    }

    /// Fails, with the remedy, unless Rust can build for it.
    pub fn require(self) -> Result<()> {
        let triple = self.triple()?;
        if Toolchain::get()?.folder(triple).join("lib").is_dir() {
            return Ok(());
        }
        Err(Error::new(format!("the Rust target {triple} is not installed"))
            .fix(format!("rustup target add {triple}")))
    }
}

pub struct Toolchain {
    host: String,
    sysroot: PathBuf,
}

impl Toolchain {
    /// What `rustc --version` prints. It is asked once for each process.
    pub fn version() -> Result<&'static str> {
        static VERSION: LazyLock<Result<String>> =
            LazyLock::new(|| run(command("rustc").arg("--version")));
        VERSION.as_deref().map_err(Error::clone)
    }

    /// Asks `rustc`, once for each process.
    pub fn get() -> Result<&'static Self> {
        static TOOLCHAIN: OnceLock<Result<Toolchain>> = OnceLock::new();
        let ask = || {
            let facts = ["--print", "host-tuple", "--print", "sysroot"];
            let facts = run(command("rustc").args(facts))?;
            let (host, sysroot) = facts.split_once('\n').unwrap_or_default();
            Ok(Self { host: host.trim().into(), sysroot: sysroot.into() })
        };
        TOOLCHAIN.get_or_init(ask).as_ref().map_err(Error::clone)
    }

    fn folder(&self, triple: &str) -> PathBuf {
        self.sysroot.join("lib").join("rustlib").join(triple)
    }

    /// The linker that comes with the compiler.
    pub(super) fn linker(&self) -> Command {
        let mut linker = Command::new(self.folder(&self.host).join("bin").join("rust-lld"));
        // On macOS it finds LLVM's library only with the path that rustup gives its own tools.
        linker.env("DYLD_FALLBACK_LIBRARY_PATH", self.sysroot.join("lib"));
        linker.args(["-flavor", "gnu"]);
        linker
    }
}

/// A Rust tool that ignores the toolchain file and the variables of the project it is started in.
pub(super) fn command(tool: &str) -> Command {
    let mut command = Command::new(tool);
    command.current_dir(std::env::temp_dir());
    let foreign = ["CARGO_PROFILE_", "CARGO_BUILD_", "CARGO_TARGET_", "CARGO_INCREMENTAL", "RUSTC"];
    for (name, _) in std::env::vars_os() {
        if foreign.iter().any(|prefix| name.as_encoded_bytes().starts_with(prefix.as_bytes())) {
            command.env_remove(name);
        }
    }
    command
}

/// Runs a Rust tool, and gives what it printed.
pub(super) fn run(command: &mut Command) -> Result<String> {
    const INSTALL: &str = "install Rust from https://rustup.rs";
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(Error::starting(&program, INSTALL))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    if !output.status.success() {
        return Err(Error::new(format!("{program} failed:\n{}", text(&output.stderr))));
    }
    Ok(text(&output.stdout))
}
