//! The built-in boards, against what their bootloaders and SDKs keep.

use std::ops::Range;

use serde_json::Value;

use crate::support::{Finished, Folder, ROOT, number};

/// Each board's flash, and the stretch of it that belongs to nobody else. These figures come from
/// the linker scripts and bootloaders that the board files name, and not from those files.
const FLASH: [(&str, Range<u32>, Range<u32>); 23] = [
    ("stm32l011", 0x0800_0000..0x0800_4000, 0x0800_0000..0x0800_4000),
    ("stm32f103", 0x0800_0000..0x0801_0000, 0x0800_0000..0x0801_0000),
    ("microbit", 0..0x4_0000, 0..0x4_0000),
    ("uno-r4", 0..0x4_0000, 0x4000..0x4_0000),
    ("microbit-v2", 0..0x8_0000, 0x1_C000..0x7_3000),
    ("mps3-an547", 0..0x8_0000, 0..0x8_0000),
    ("stm32l476", 0x0800_0000..0x0810_0000, 0x0800_0000..0x080F_8000),
    ("stm32f405", 0x0800_0000..0x0810_0000, 0x0801_0000..0x0810_0000),
    ("xiao-nrf52840", 0..0x10_0000, 0x2_7000..0xE_A000),
    ("nano33ble", 0..0x10_0000, 0x1_0000..0xF_8000),
    ("nrf52840", 0..0x10_0000, 0x2_7000..0xE_A000),
    ("nrf5340", 0..0x10_0000, 0..0xF_8000),
    ("nrf54l15", 0..0x17_D000, 0..0x15_C000),
    ("pico", 0x1000_0000..0x1020_0000, 0x1000_0100..0x101F_E000),
    ("teensy40", 0x6000_0000..0x6020_0000, 0x6000_0000..0x601F_0000),
    ("stm32h743", 0x0800_0000..0x0820_0000, 0x0800_0000..0x081E_0000),
    ("stm32u575", 0x0800_0000..0x0820_0000, 0x0800_0000..0x081E_0000),
    ("hifive1", 0x2000_0000..0x2040_0000, 0x2001_0000..0x2040_0000),
    ("esp32c3", 0..0x40_0000, 0x1_0000..0x40_0000),
    ("pico2", 0x1000_0000..0x1040_0000, 0x1000_0000..0x103F_D000),
    ("mps2-an386", 0..0x40_0000, 0..0x40_0000),
    ("esp32c6", 0..0x80_0000, 0x1_0000..0x80_0000),
    ("stm32n657", 0x7000_0000..0x7800_0000, 0x7042_0000..0x77FF_F000),
];

const WITH_UF2: [&str; 8] = [
    "stm32l011",
    "stm32f103",
    "stm32f405",
    "xiao-nrf52840",
    "nrf52840",
    "pico",
    "esp32c3",
    "pico2",
];

/// Adds `tiny.mote`, of 600 bytes, which fits every board.
pub fn with_tiny(folder: Folder) -> Folder {
    let tiny = std::fs::read(format!("{ROOT}/tests/stored/0.1.0/int4.mote")).unwrap();
    folder.write("tiny.mote", tiny);
    folder
}

/// A model within one sector of most boards, and one of several sectors where it fits.
fn models(board: &str) -> &'static [&'static str] {
    if board == "stm32l011" { &["tiny.mote"] } else { &["tiny.mote", "digits1.mote"] }
}

fn export(folder: &Folder, arguments: &str) -> Value {
    folder.json(&format!("export {arguments} --out file"))
}

fn address(results: &Value) -> u32 {
    number(&results["address"]) as u32
}

fn warnings(results: &Value) -> String {
    results["warnings"].to_string()
}

#[test]
fn every_board_is_listed_in_columns_with_only_the_flash_that_nothing_keeps() {
    let folder = Folder::new();
    let listed = folder.json("boards");
    let listed = listed["boards"].as_array().unwrap().iter();
    let listed = listed.map(|row| (row["name"].as_str().unwrap(), number(&row["flash_bytes"])));
    assert_eq!(Vec::from_iter(listed), FLASH.map(|(name, _, free)| (name, free.len() as f64)));

    let printed = folder.run("boards").exits(0).stdout;
    let (heading, rows) = printed.split_once('\n').unwrap();
    let ram_end = heading.find("RAM").unwrap() + 3;
    assert_eq!(rows.lines().count(), FLASH.len());
    for (row, (name, ..)) in rows.lines().zip(FLASH) {
        assert!(row.starts_with(name) && row[..ram_end].ends_with(['K', 'M']), "{printed}");
    }
}

#[test]
fn every_format_has_one_default_address_that_nothing_keeps() {
    let folder = with_tiny(Folder::with_models());
    for (board, _, free) in FLASH {
        for model in models(board) {
            let export =
                |format| export(&folder, &format!("{model} --board {board} --format {format}"));
            let (bin, bytes) = (export("bin"), folder.read(model).len() as u32);
            let start = address(&bin);
            assert!(free.start <= start && start + bytes <= free.end, "{board}: {start:#x}");
            assert!(!warnings(&bin).contains("kept") && !warnings(&bin).contains("probe-rs"));

            assert_eq!(address(&export("hex")), start, "{board}");
            let first = format!(":02000004{:04X}", start >> 16);
            let second = format!(":10{:04X}00", start as u16);
            let hex = folder.text("file");
            assert!(hex.lines().zip([first, second]).all(|(line, due)| line.starts_with(&due)));

            if WITH_UF2.contains(&board) {
                assert_eq!(warnings(&export("uf2")), "[]", "{board}");
                let file = folder.read("file");
                let targets =
                    file.chunks(512).map(|block| u32::from_le_bytes(block.as_chunks().0[3]));
                let due = (start..free.end).step_by(256).take(bytes.div_ceil(256) as usize);
                assert!(targets.eq(due), "{board}");
            }

            // The C export takes its address in the same way, but needs the board's compiler.
            let library =
                folder.json(&format!("export {model} --board {board} --format rust --out crate"));
            assert!(board.starts_with("esp32") || address(&library) == start, "{board}");
        }
    }
}

#[cfg(unix)]
#[test]
fn flash_leaves_all_around_the_default_place_alone() {
    let folder = with_tiny(Folder::with_models());
    for (board, flash, free) in FLASH {
        let origin = flash.start.max(flash.end.saturating_sub(1 << 20));
        let at = |address: u32| (address - origin) as usize;
        for model in models(board) {
            let start = address(&export(&folder, &format!("{model} --board {board} --format bin")));
            // Firmware right up to the place, and its keepers' data right after it.
            let mut chip = vec![0x46; at(flash.end)];
            chip[at(start)..at(free.end)].fill(if board == "stm32l011" { 0 } else { 0xFF });
            folder.write("chip", &chip);

            let force = if board.starts_with("esp32") { "--force" } else { "" };
            let line = format!("{model} --board {board} {force} --json");
            let flashed = crate::probe::flash_from(&folder, origin, &line);
            if ["teensy40", "mps2-an386", "mps3-an547"].contains(&board) {
                flashed.exits(1).says("--into FIRMWARE.hex");
            } else {
                assert_eq!(address(&flashed.exits(0).json()), start, "{board}");
                let model = folder.read(model);
                chip[at(start)..][..model.len()].copy_from_slice(&model);
                // Nothing else is at risk, even if the power is cut.
                assert!(!folder.text("calls").contains("--restore-unwritten"), "{board}");
            }
            assert!(folder.read("chip") == chip, "{board}");
        }
    }
}

#[test]
fn nrf52840_weights_lie_where_adafruits_bootloader_takes_them() {
    let folder = with_tiny(Folder::new());
    for format in ["uf2", "hex", "bin"] {
        let results = export(&folder, &format!("tiny.mote --board nrf52840 --format {format}"));
        assert_eq!(address(&results), 0xE_9000);
    }
    let ignored = export(&folder, "tiny.mote --board nrf52840 --format uf2 --address 0xf3000");
    assert!(warnings(&ignored).contains("ignores what lies from 0xea000 up"), "{ignored}");
}

#[test]
fn pico_weights_lie_below_the_bluetooth_keys() {
    let folder = with_tiny(Folder::new());
    let place =
        |board| address(&export(&folder, &format!("tiny.mote --board {board} --format uf2")));
    assert_eq!(["pico", "pico2"].map(place), [0x101F_D000, 0x103F_C000]);
}

#[test]
fn the_first_releases_addresses_can_be_named_and_their_keepers_are_told() {
    let folder = with_tiny(Folder::new());
    for (board, format, start, warning) in [
        ("pico", "uf2", 0x101F_F000, "Bluetooth keys"),
        ("pico", "hex", 0x101F_F000, "Bluetooth keys"),
        ("nrf52840", "hex", 0xF_F000, "Adafruit's bootloader and its settings"),
        ("nrf52840", "uf2", 0xF_3000, "the file system"),
        ("stm32l011", "hex", 0x0800_3D80, "erases all of 0x8003c00..0x8004000"),
        ("esp32c3", "bin", 0x3F_F000, "erases all of 0x3f0000..0x400000"),
    ] {
        let line = format!("tiny.mote --board {board} --format {format} --address {start}");
        let results = export(&folder, &line);
        assert_eq!(address(&results), start);
        assert!(warnings(&results).contains(warning), "{results}");
    }
}

#[test]
fn a_board_file_of_the_first_release_keeps_its_addresses() {
    let folder = with_tiny(Folder::new());
    let board = "core = 'cortex-m4'\nmhz = 64\n[flash]\nsize = '1M'\n[ram]\nsize = '256K'\n\
                 [uf2]\nfamily = 0xADA5_2840\nstart = 0x2_7000\nend = 0xF_4000\n";
    folder.write("old.toml", board);
    assert_eq!(address(&export(&folder, "tiny.mote --board old.toml --format hex")), 0xF_F000);
    let uf2 = export(&folder, "tiny.mote --board old.toml --format uf2");
    assert_eq!(address(&uf2), 0xF_3000);
    assert!(warnings(&uf2).contains("give them --address 0xf3000"), "{uf2}");
}

#[test]
fn a_model_that_needs_more_ram_than_esp32c3_links_does_not_fit() {
    // The first layer's output alone is 28 x 28 x 420 bytes, or 322K.
    let layers = "{ type = 'conv', filters = 420, kernel = 1 }, { type = 'relu' }, \
                  { type = 'conv', filters = 1, kernel = 3 }, { type = 'dense', units = 2 }";
    let pixels = |row: usize| {
        String::from_iter((0..784_usize).map(|at| format!("{},", (at + row).pow(3) / 7 % 251)))
    };
    let rows = (1..=40).map(|row| format!("{}{}\n", pixels(row), ["a", "b"][row % 2]));
    let heading = String::from_iter((0..784).map(|pixel| format!("pixel{pixel},")));
    let folder = Folder::with("wide.csv", format!("{heading}label\n{}", String::from_iter(rows)));
    let data = "[data]\npath = 'wide.csv'\nshape = [28, 28, 1]\n";
    folder.write("wide.toml", format!("{data}[model]\nlayers = [{layers}]\n"));
    folder.json("train wide.toml --steps 1 --out .");
    let export =
        |board| folder.run(&format!("export model.mote --board {board} --format bin --out w"));
    export("esp32c3").exits(3).says("320512 available");
    export("esp32c6").exits(0);
}

#[test]
fn no_default_place_lies_in_the_firmware_of_a_model_that_takes_half_the_flash() {
    let folder = Folder::with_models();
    let export = "export digits1.mote --board stm32l011 --name net";
    folder
        .run(&format!("{export} --format hex --out w.hex"))
        .exits(3)
        .says("would overwrite the firmware");
    assert!(!folder.path("w.hex").exists());
    let library = folder.run(&format!("{export} --format rust --out net --json")).exits(0);
    assert!(library.says("no place for retrained weights").json()["address"].is_null());
    assert!(!folder.text("net/src/lib.rs").contains("fn stored"));
    folder.json(&format!("{export} --format hex --out w.hex --address 0x08002000"));
}

#[test]
fn an_unknown_board_gets_the_nearest_name() {
    let folder = Folder::new();
    for (slip, meant) in [
        ("Pico 2", "pico2"),
        ("pico-w", "pico"),
        ("nucleo-l476rg", "stm32l476"),
        ("nucleo_h743zi", "stm32h743"),
        ("microbit2", "microbit-v2"),
        ("microbit-v1", "microbit"),
        ("stm32f407", "stm32f405"),
        ("micro:bit", "microbit"),
        ("Nano 33 BLE Sense", "nano33ble"),
        ("RP2040", "pico"),
        ("rp2350", "pico2"),
        ("unor4", "uno-r4"),
        ("esp32-c6", "esp32c6"),
        ("nrf52840dk", "nrf52840"),
        ("xiao", "xiao-nrf52840"),
        ("teensy4", "teensy40"),
        ("Teensy 4.0", "teensy40"),
    ] {
        let refused = Finished::of(folder.command("boards").arg(slip));
        refused.exits(1).says(&format!("did you mean `{meant}`?"));
    }
}
