//! `flash` through a probe. `mocks/probe-rs` stands in for the tool, with a file for the flash.

#![cfg(unix)]

use std::process::Command;

use crate::boards::with_tiny;
use crate::support::{Finished, Folder};

const MICROBIT_BYTES: usize = 256 << 10;

/// `model.mote`, the larger `float.mote`, and a chip with firmware in its first 20 KB.
fn with_chip(flash_bytes: usize) -> Folder {
    let folder = Folder::trained("softmax --steps 5");
    let mut chip = vec![0xFF; flash_bytes];
    chip[..20 << 10].fill(0x46);
    folder.write("chip", chip);
    folder
}

/// `flash`, for a chip whose file starts at the address `origin`.
fn command(folder: &Folder, origin: u32, line: &str) -> Command {
    let path = format!("{}/tests/cli/mocks:/usr/bin:/bin", env!("CARGO_MANIFEST_DIR"));
    let mut command = folder.command(&format!("flash {line}"));
    command.env("PATH", path).env("ORIGIN", origin.to_string());
    command
}

pub fn flash_from(folder: &Folder, origin: u32, line: &str) -> Finished {
    Finished::of(&mut command(folder, origin, line))
}

fn flash(folder: &Folder, line: &str) -> Finished {
    flash_from(folder, 0, &format!("{line} --board microbit"))
}

fn poke(folder: &Folder, address: usize, bytes: &[u8]) {
    let mut chip = folder.read("chip");
    chip[address..][..bytes.len()].copy_from_slice(bytes);
    folder.write("chip", chip);
}

#[test]
fn the_weights_go_to_the_last_sectors_and_the_firmware_stays() {
    let folder = with_chip(MICROBIT_BYTES);
    let (mut expected, model) = (folder.read("chip"), folder.read("model.mote"));
    let address = MICROBIT_BYTES - model.len().next_multiple_of(1024);
    assert_eq!(flash(&folder, "model.mote --json").exits(0).json()["address"], address);
    expected[address..][..model.len()].copy_from_slice(&model);
    assert!(folder.read("chip") == expected);
    let calls = folder.text("calls");
    assert!(calls.ends_with("reset --chip nRF51822_xxAA --non-interactive\n"), "{calls}");
}

#[test]
fn an_earlier_model_of_any_size_is_replaced_without_force() {
    for place in ["", "--address 0x20000"] {
        let folder = with_chip(MICROBIT_BYTES);
        for model in ["model.mote", "float.mote", "model.mote", "model.mote"] {
            flash(&folder, &format!("{model} {place}")).exits(0);
        }
    }
}

#[test]
fn anything_but_a_model_is_erased_only_with_force() {
    let folder = with_chip(MICROBIT_BYTES);
    flash(&folder, "model.mote --address 0x1000").exits(1).says("something other than a model");

    // Settings behind a model in its last sector, and behind a start that only looks like one.
    flash(&folder, "model.mote").exits(0);
    poke(&folder, MICROBIT_BYTES - 4, b"mine");
    poke(&folder, 0x20000, &folder.read("float.mote")[..64]);
    poke(&folder, 0x20400, b"mine");
    let before = folder.read("chip");
    flash(&folder, "model.mote").exits(1).says("0x3fffc").says("--force");
    flash(&folder, "model.mote --address 0x20400").exits(1).says("0x20400");
    assert!(folder.read("chip") == before);
    flash(&folder, "model.mote --force").exits(0);
}

#[test]
fn a_bad_address_or_a_model_too_large_never_reaches_the_probe() {
    let folder = with_chip(MICROBIT_BYTES);
    flash(&folder, "model.mote --address 0x20004").exits(1).says("not aligned");
    flash(&folder, "model.mote --address 0x40000").exits(1).says("outside");
    flash(&folder, "model.mote --address 0x3fc00").exits(1).says("leaves 1024 bytes");
    flash_from(&folder, 0, "float.mote --board stm32l011").exits(3).says("16384 available");
    flash_from(&folder, 0, "model.mote --board esp32c3").exits(1).says("cannot read");
    flash_from(&folder, 0, "model.mote").exits(2).says("--board");
    assert!(!folder.path("calls").exists());
}

#[test]
fn the_sectors_are_named_and_each_chips_blank_flash_is_known() {
    let folder = with_chip(1 << 20);
    let flashed = flash_from(&folder, 0x0800_0000, "model.mote --board stm32f405").exits(0);
    flashed.says("will erase 1 sector of 128K at 0x080e0000..0x08100000");

    folder.json("train linear --out .");
    folder.write("chip", [0; 16 << 10]);
    flash_from(&folder, 0x0800_0000, "model.mote --board stm32l011").exits(0);
}

#[test]
fn esp32c3_loses_no_neighbouring_partition_and_is_told_what_is_erased() {
    let folder = with_tiny(Folder::new());
    let (mut chip, model) = (vec![0x46; 4 << 20], folder.read("tiny.mote"));
    folder.write("chip", &chip);
    let flash = |line: &str| flash_from(&folder, 0, &format!("tiny.mote --board esp32c3 {line}"));
    flash("--force --address 0x111000").exits(0).says("erases all of 0x00110000..0x00120000");
    chip[0x11_1000..0x11_2000].fill(0xFF);
    chip[0x11_1000..][..model.len()].copy_from_slice(&model);
    assert!(folder.read("chip") == chip);
    flash("--force").exits(0).says("erased   16 sectors of 4K at 0x003f0000..0x00400000");
}

#[test]
fn stm32l011_keeps_a_firmware_that_ends_in_the_page_of_its_weights() {
    let folder = with_tiny(Folder::new());
    let mut chip = vec![0; 16 << 10];
    chip[..0x3D70].fill(0x46);
    folder.write("chip", &chip);
    let flash = |line: &str| flash_from(&folder, 0x0800_0000, &format!("tiny.mote {line}"));
    flash("--board stm32l011").exits(1).says("0x8003c00 holds something other than a model");

    // The first release put it at 0x08003d80, and so does its board file.
    let old = folder.run("boards stm32l011").stdout.replace("probe_erase", "# ");
    folder.write("old.toml", old);
    let (mut expected, model) = (chip.clone(), folder.read("tiny.mote"));
    expected[0x3D80..][..model.len()].copy_from_slice(&model);
    for line in ["--board stm32l011 --address 0x08003d80", "--board old.toml"] {
        folder.write("chip", &chip);
        flash(line).exits(0);
        assert!(folder.read("chip") == expected, "{line}");
    }
}

#[test]
fn an_address_in_a_kept_area_is_written_with_a_warning_only_if_vacant() {
    let folder = with_tiny(Folder::with("chip", vec![0xFF; 1 << 20]));
    let flash = || flash_from(&folder, 0, "tiny.mote --board nrf52840 --address 0xff000");
    flash().exits(0).says("warning: the weights reach into").says("Adafruit's bootloader");
    poke(&folder, 0xF_F000, b"settings");
    flash().exits(1).says("something other than a model");
}

#[test]
fn a_locked_chip_is_never_erased_to_unlock_it() {
    let folder = with_tiny(Folder::with("chip", vec![0x46; 1 << 20]));
    folder.write("locked", "");
    let mut command = command(&folder, 0, "tiny.mote --board nrf5340");
    Finished::of(command.env("PROBE_RS_ALLOW_ERASE_ALL", "true")).exits(1).says("is locked");
    assert!(folder.read("chip") == vec![0x46; 1 << 20]);
}

#[test]
fn no_probe_and_no_tool_each_get_their_remedy() {
    let folder = Folder::trained("linear");
    flash(&folder, "model.mote").exits(1).says("connect the debug probe");
    let mut command = folder.command("flash model.mote --board microbit");
    command.env("PATH", folder.path("empty"));
    Finished::of(&mut command).exits(1).says("cargo install probe-rs-tools");
}
