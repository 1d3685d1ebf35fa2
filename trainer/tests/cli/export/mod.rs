//! `export`: what it writes is built, linked and read back by other tools.

mod cores;
mod firmware;
mod fits;
mod images;
mod libraries;
mod places;
pub mod sensors;
mod slots;
#[cfg(unix)]
mod toolchain;

use std::path::Path;

use motenet_sim::Machine;
use walkdir::WalkDir;

use crate::support::{Finished, Folder, ROOT};

/// One target folder for all the tests' crates, so that their dependencies compile once.
const TARGET_DIR: &str = concat!(env!("CARGO_TARGET_TMPDIR"), "/exports");

/// Runs a tool that must succeed.
#[track_caller]
fn succeed(folder: &Folder, line: &str) -> Finished {
    attempt(folder, line).exits(0)
}

fn attempt(folder: &Folder, line: &str) -> Finished {
    let mut tool = folder.tool(line);
    Finished::of(tool.env("CARGO_TARGET_DIR", TARGET_DIR).env_remove("RUSTFLAGS"))
}

/// Writes a Rust firmware with the simulator's start-up code, and a `link.x` for a machine.
/// `dependencies` ends its manifest, and `main` ends its source.
fn rust_firmware(folder: &Folder, name: &str, machine: Machine, dependencies: &str, main: &str) {
    let runtime = Path::new(ROOT).join("firmware-sim/firmware/runtime");
    let package = format!("[package]\nname = '{name}'\nedition = '2024'\n[workspace]");
    folder.write("Cargo.toml", format!("{package}\n[dependencies]\n{dependencies}"));
    let start =
        format!("#![no_std]\n#![no_main]\n#[path = {:?}]\nmod runtime;", runtime.join("mod.rs"));
    folder.write("src/main.rs", format!("{start}\n{main}"));
    let script = std::fs::read_to_string(runtime.join("link.x")).unwrap();
    folder.write("link.x", memory(machine) + &script);
}

/// The start of a linker script for a machine.
fn memory(machine: Machine) -> String {
    let (flash, ram) = machine.memory();
    let [flash, ram] =
        [flash, ram].map(|at| format!("ORIGIN = {}, LENGTH = {}", at.start, at.len()));
    format!("MEMORY {{\nFLASH : {flash}\nRAM : {ram}\n}}\n")
}

#[test]
fn a_refused_export_writes_nothing() {
    let folder = Folder::with_models();
    for (arguments, status, words) in [
        ("c --board stm32l011 --flash 4K", 3, "4096 available"),
        ("hex --board stm32l011 --ram 500", 3, "500 available"),
        ("hex --board microbit --address 0x20010", 1, "not aligned"),
        ("bin --board microbit --address 0x40000", 1, "outside"),
        ("uf2 --board stm32l011 --address 0x08000080", 1, "UF2 block"),
        ("uf2 --board stm32f405 --address 0x08004000", 1, "outside the flash that UF2"),
        ("uf2 --board microbit", 1, "no UF2 bootloader"),
        ("rust --board pico --name 2fast", 1, "not an identifier"),
        ("c --board pico --float-abi hard", 2, "no FPU"),
    ] {
        let line = format!("export digits1.mote --out out --format {arguments}");
        folder.run(&line).exits(status).says(words);
        assert!(!folder.path("out").exists());
    }
}

#[test]
fn an_export_replaces_an_earlier_one_but_not_the_users_own_files() {
    let folder = Folder::with_models();
    folder.json("export digits1.mote --format rust --board pico --out out");
    folder.write("out/core/src/backend/chip.rs", "// An earlier release's module.");
    folder.write("out/core/src/mine.rs", "mine");
    folder.json("export digits2.mote --format rust --board pico --out out");
    assert_eq!(folder.read("out/core/src/mine.rs"), b"mine");
    assert!(!folder.path("out/core/src/backend/chip.rs").exists());
    assert_eq!(folder.read("out/model.mote"), folder.read("digits2.mote"));
    folder.write("out/Cargo.toml", "mine");
    let line = "export digits1.mote --format rust --board pico --out out";
    folder.run(line).exits(1).says("Cargo.toml");
    assert_eq!(folder.read("out/Cargo.toml"), b"mine");
    folder.run("export digits1.mote --format hex --board pico --out digits1.mote").exits(2);

    for users in ["digits1.ld", "model.mote", "core/build.rs"] {
        let out = format!("beside-{}", users.replace('/', "-"));
        folder.write(&format!("{out}/digits1.ld"), folder.read("out/digits1.ld"));
        folder.write(&format!("{out}/{users}"), "mine");
        let line = format!("export digits1.mote --format rust --board pico --out {out}");
        folder.run(&line).exits(1).says("no export wrote it");
        assert_eq!(folder.read(&format!("{out}/{users}")), b"mine");
        assert!(!folder.path(&out).join("Cargo.toml").exists());
    }
}

#[test]
fn a_rust_export_carries_only_what_its_chip_can_use() {
    let folder = Folder::with_models();
    // A crate with the DSP kernels has the plain Thumb ones too, for a Cortex-M33 without them.
    for (board, foreign, lines) in
        [("pico", "smlad", 7000), ("nrf52840", "mulhsu", 7500), ("esp32c3", "smlad", 7000)]
    {
        folder.json(&format!("export digits1.mote --format rust --board {board} --out {board}"));
        let files = WalkDir::new(folder.path(board)).into_iter().flatten();
        let sources = files.filter(|file| file.path().extension() == Some("rs".as_ref()));
        let source =
            String::from_iter(sources.flat_map(|file| std::fs::read_to_string(file.path())));
        assert!((1000..lines).contains(&source.lines().count()), "{board}");
        for word in [foreign, "#[test]", "fearless_simd", "Winograd", "MNIST.", "fn backward"] {
            assert!(!source.contains(word), "{board} has {word}");
        }
    }
}
