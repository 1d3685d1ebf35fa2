//! The user's Rust compiler, and the targets that it builds for.

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;

use crate::{Core, Error, Result};

const INSTALL_RUST: &str = "install Rust from https://rustup.rs";

/// What a crate is compiled for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    /// A core, with the hard float ABI if it has an FPU.
    Chip(Core),
    /// A Cortex-M4 that uses its FPU, but passes floats in integer registers.
    SoftFp,
    /// A Cortex-M4 that leaves the FPU alone, or has none.
    SoftFloat,
    /// The desktop.
    Host,
}

impl Target {
    /// Rust's name for it.
    pub fn triple(self) -> Result<&'static str> {
        Ok(match self {
            Self::Chip(core) => core.triple(),
            Self::SoftFp | Self::SoftFloat => "thumbv7em-none-eabi",
            Self::Host => &Toolchain::get()?.host,
        })
    }

    pub(super) fn rustflags(self) -> &'static str {
        if self == Self::SoftFp { "-Ctarget-cpu=cortex-m4" } else { "" }
    }
}

/// The compiler that builds firmware.
pub struct Toolchain {
    /// What `rustc --version` prints.
    pub version: String,
    host: String,
    sysroot: PathBuf,
}

impl Toolchain {
    /// Asks `rustc`, once for each process.
    pub fn get() -> Result<&'static Self> {
        static TOOLCHAIN: OnceLock<Result<Toolchain>> = OnceLock::new();
        let ask = || {
            let version = run(command("rustc").arg("--version"), INSTALL_RUST)?;
            let facts = ["--print", "host-tuple", "--print", "sysroot"];
            let facts = run(command("rustc").args(facts), INSTALL_RUST)?;
            let (host, sysroot) = facts.split_once('\n').unwrap_or_default();
            Ok(Self { version, host: host.trim().into(), sysroot: sysroot.into() })
        };
        TOOLCHAIN.get_or_init(ask).as_ref().map_err(Error::clone)
    }

    fn folder(&self, triple: &str) -> PathBuf {
        self.sysroot.join("lib").join("rustlib").join(triple)
    }

    pub(super) fn require(&self, triple: &str) -> Result<()> {
        match self.folder(triple).join("lib").is_dir() {
            true => Ok(()),
            false => Err(Error::new(format!("the Rust target {triple} is not installed"))
                .fix(format!("rustup target add {triple}"))),
        }
    }

    /// Runs the linker that comes with the compiler.
    pub(super) fn link(&self, arguments: impl FnOnce(&mut Command)) -> Result<()> {
        let mut linker = Command::new(self.folder(&self.host).join("bin").join("rust-lld"));
        // On macOS it finds LLVM's library only with the path that rustup gives its own tools.
        linker.env("DYLD_FALLBACK_LIBRARY_PATH", self.sysroot.join("lib"));
        arguments(linker.args(["-flavor", "gnu"]));
        run(&mut linker, INSTALL_RUST).map(drop)
    }
}

/// Runs cargo, in the folder that `arguments` names.
pub(super) fn cargo(arguments: impl FnOnce(&mut Command)) -> Result<()> {
    let mut cargo = command("cargo");
    arguments(&mut cargo);
    run(&mut cargo, INSTALL_RUST).map(drop)
}

/// A Rust tool, away from the toolchain file and the settings of whatever project we were started in.
fn command(tool: &str) -> Command {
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

fn run(command: &mut Command, install: &str) -> Result<String> {
    let program = command.get_program().to_string_lossy().into_owned();
    let output = command.output().map_err(Error::starting(&program, install))?;
    let text = |bytes| String::from_utf8_lossy(bytes).trim().to_owned();
    match output.status.success() {
        true => Ok(text(&output.stdout)),
        false => Err(Error::new(format!("{program} failed:\n{}", text(&output.stderr)))),
    }
}
