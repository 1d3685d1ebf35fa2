//! Compiles firmware from the source that this binary carries, with the user's own Rust.

pub mod archive;
mod cache;
mod cargo;
mod declaration;
mod library;
mod sources;
mod toolchain;
mod trim;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use motenet_core::file::Mote;
use serde::{Deserialize, Serialize};

use crate::{Error, Isa, Machine, Result};
pub use declaration::declaration;
pub use sources::{Tree, firmware_file};
pub use toolchain::{Target, Toolchain};
pub use trim::exported_core;

/// How a firmware knows its model.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Firmware {
    /// The plan is compiled in, with only the kernels that it uses. Exported libraries are fixed.
    #[default]
    Fixed,
    /// It reads the plan from the model file, and has every kernel.
    Loader,
}

/// A `no_std` crate made of the files in `firmware/`. It depends on `motenet_core` and `bytemuck`.
#[derive(Clone, Debug, Hash)]
pub struct Crate {
    root: String,
    files: Tree,
    flags: Vec<String>,
}

impl Crate {
    /// The crate whose root is this file of `firmware/`, or one that [`file`](Self::file) adds.
    pub fn new(root: &str) -> Self {
        Self { root: root.into(), files: sources::firmware(), flags: Vec::new() }
    }

    /// Adds a file, beside those of `firmware/`.
    pub fn file(mut self, name: &str, bytes: impl Into<Vec<u8>>) -> Self {
        self.files.insert(name.into(), bytes.into().into());
        self
    }

    /// Adds the file `model.mote`, and `plan.rs` to `include!`, which declares it as the type `Net`.
    pub fn model(self, mote: &Mote) -> Self {
        self.file("model.mote", mote.bytes()).file("plan.rs", declaration(mote))
    }

    pub fn cfg(mut self, name: &str) -> Self {
        self.flags.push(format!("--cfg={name}"));
        self
    }

    /// Links a firmware that uses `runtime/` for a machine's whole memory, and gives its ELF file.
    pub fn firmware(self, machine: Machine) -> Result<PathBuf> {
        let (flash, ram) = machine.memory();
        self.link(machine.core().into(), flash, ram)
    }

    /// Links it at these addresses. The stack starts at the end of `ram`.
    pub fn link(mut self, isa: Isa, flash: Range<u32>, ram: Range<u32>) -> Result<PathBuf> {
        let region = |at: Range<u32>| format!("ORIGIN = {}, LENGTH = {}", at.start, at.len());
        let memory = format!("MEMORY {{\nFLASH : {}\nRAM : {}\n}}\n", region(flash), region(ram));
        let links = ["-Tmemory.x", "-Truntime/link.x", "--nmagic"];
        self.flags.extend(links.map(|argument| format!("-Clink-arg={argument}")));
        self.flags.push("-Clinker=rust-lld".into());
        self.file("memory.x", memory).build(Target::Chip(isa), "[[bin]]", |outputs, name| {
            let path = outputs.join(name);
            fs::read(&path).map_err(Error::at(&path))
        })
    }

    /// Gives the cached result. If there is none, it runs cargo, and caches what `finish` makes
    /// from cargo's output folder and the crate's name.
    fn build(
        mut self,
        target: Target,
        kind: &str,
        finish: impl FnOnce(&Path, &str) -> Result<Vec<u8>>,
    ) -> Result<PathBuf> {
        let cache = cache::folder()?;
        let compiler = Toolchain::version()?;
        let triple = target.triple()?;
        target.require()?;
        let core = sources::core("motenet-core", |_| {});
        let core_name = format!("core-{}", cache::hash(&core));
        // Firmware is not in the workspace, so clippy can check it only here.
        let lint = std::env::var_os("MOTENET_LINT_FIRMWARE").is_some();
        let manifest = self.manifest(kind, &core_name);
        let key = cache::hash((&self, &manifest, cargo::FLAGS, compiler, triple, lint));
        let built = cache.join("built").join(&key);
        if built.exists() {
            return Ok(built);
        }

        let _lock = cache::lock(&cache)?;
        if built.exists() {
            return Ok(built);
        }
        let folder = cache.join("crate");
        let name = format!("firmware_{key}");
        if !cache.join(&core_name).exists() {
            cache::unpack(&core, &folder)?;
            fs::rename(&folder, cache.join(&core_name)).map_err(Error::at(&folder))?;
        }
        // Cargo judges freshness by file times, so a shared name could give another build's result.
        self = self.file("Cargo.toml", manifest.replace("{name}", &name));
        cache::unpack(&self.files, &folder)?;
        let outputs = cache.join("target").join(triple).join(cargo::PROFILE);
        let result = cargo::build(&folder, triple, &self.flags, lint);
        let result = result.and_then(|()| finish(&outputs, &name));
        cache::tidy(&cache, &outputs, &name);
        let partial = folder.join("partial");
        let stored = fs::write(&partial, result?).and_then(|()| fs::rename(&partial, &built));
        stored.map_err(Error::at(&built))?;
        Ok(built)
    }

    fn manifest(&self, kind: &str, core_name: &str) -> String {
        let root = &self.root;
        let profile = cargo::PROFILE;
        format!(
            r#"[package]
name = "{{name}}"
edition = "2024"
autobins = false
autoexamples = false

[workspace]

{kind}
name = "{{name}}"
path = "{root}"

[dependencies]
motenet-core = {{ path = "../{core_name}", default-features = false }}
bytemuck = {{ version = "1", default-features = false }}

[profile.{profile}]
inherits = "release"
opt-level = "s"
lto = "fat"
codegen-units = 1
panic = "abort"
debug = false
strip = "debuginfo"
"#
        )
    }
}
