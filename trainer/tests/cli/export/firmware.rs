//! The libraries in firmware, built by the users' own tools.

use std::path::Path;
use std::process::Command;
use std::time::Duration;

use motenet_sim::Machine;
use motenet_sim::qemu::Emulator;

use super::{TARGET_DIR, succeed};
use crate::support::{Finished, Folder, ROOT};

/// A folder with one of the manual's examples, and the export that it needs.
fn example(format: &str, files: &[&str]) -> Folder {
    let folder = Folder::with_models();
    let source = Path::new(ROOT).join("docs/examples").join(format);
    files.iter().for_each(|file| folder.write(file, std::fs::read(source.join(file)).unwrap()));
    let export = "export digits1.mote --board microbit --name digits --out digits";
    folder.json(&format!("{export} --format {format}"));
    folder
}

/// The firmware starts from its built-in model, unless the flash holds retrained weights.
fn check_start(folder: &Folder, elf: &Path) {
    let exported = folder.json("export digits1.mote --format bin --board microbit --out w.bin");
    let as_hex = format!("--format hex --board microbit --address {}", exported["address"]);
    let starts = [(None, "digits1"), (Some("digits2"), "digits2"), (Some("waves"), "digits1")];
    for (flashed, active) in starts {
        let set_up = |qemu: &mut Command| {
            // A board has no debugger to serve semihosting, and the later option wins.
            qemu.args(["-semihosting-config", "enable=off", "-serial", "file:printed"]);
            qemu.current_dir(folder.path(""));
            if let Some(model) = flashed {
                folder.json(&format!("export {model}.mote {as_hex} --out w.hex"));
                qemu.args(["-device", "loader,file=w.hex"]);
            }
        };
        folder.write("printed", "");
        let mut emulator = Emulator::start(Machine::Microbit, elf, set_up).unwrap();
        let stderr = emulator.stderr.take().unwrap();
        // Firmware never exits, so it is stopped once it has printed a line.
        emulator.watch(Duration::from_secs(60), |qemu| {
            folder.text("printed").ends_with('\n') && qemu.kill().is_ok()
        });
        let checksum = folder.model(active).mote().checksum();
        let (printed, stderr) = (folder.text("printed"), std::io::read_to_string(stderr).unwrap());
        assert_eq!(printed, format!("model {checksum:08x} reads 1\r\n"), "{stderr}");
    }
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn the_c_example_runs_and_cannot_grow_into_the_stored_weights() {
    let folder = example("c", &["Makefile", "main.c", "start.c", "microbit.ld"]);
    succeed(&folder, "make");
    check_start(&folder, &folder.path("firmware.elf"));
    folder.json("export digits1.mote --format c --board microbit --name digits --out digits --address 0x2000");
    Finished::of(&mut folder.tool("make -B")).exits(2).says("keeps for weights");
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the crates registry"]
fn the_rust_example_runs() {
    let folder = example("rust", &["Cargo.toml", ".cargo/config.toml", "memory.x", "src/main.rs"]);
    succeed(&folder, "cargo build --quiet --release");
    check_start(&folder, &Path::new(TARGET_DIR).join("thumbv6m-none-eabi/release/firmware"));
}

#[test]
#[ignore = "needs the Rust targets and the C cross compilers"]
fn two_libraries_link_for_each_abi_and_offer_only_their_own_names() {
    let folder = Folder::with_models();
    let calls = "return digits_init() + waves_init() + digits_run() + waves_push(0) + digits_input_scale();";
    let includes = "#include \"digits.h\"\n#include \"waves.h\"";
    folder.write("main.cpp", format!("{includes}\nextern \"C\" int start() {{ {calls} }}"));
    let m4 = "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi";
    for (board, tools, flags) in [
        ("esp32c3", "riscv64-unknown-elf", "-march=rv32imc -mabi=ilp32"),
        ("nrf52840", "arm-none-eabi", &format!("{m4}=soft")),
        ("nrf52840", "arm-none-eabi", &format!("{m4}=hard")),
    ] {
        let as_c = format!("--format c --board {board} --out .");
        folder.json(&format!("export digits1.mote --name digits {as_c}"));
        folder.json(&format!("export waves.mote {as_c}"));
        let link = "-ffreestanding -fno-exceptions -nostdlib -estart -Wl,--gc-sections,--no-warn-rwx-segments,--fatal-warnings";
        let compile = format!("{tools}-g++ {flags} {link} main.cpp libdigits.a libwaves.a -lgcc");
        succeed(&folder, &compile);
        let list = format!("{tools}-nm --extern-only --format=just-symbols libwaves.a");
        let symbols = succeed(&folder, &list).stdout;
        let header = folder.text("waves.h");
        assert!(symbols.contains("waves_run\n"));
        for symbol in symbols.lines().filter(|symbol| !symbol.ends_with("--address")) {
            assert!(symbol.starts_with("waves_"), "{symbol}");
            let is_named = |end| header.contains(&format!("{symbol}{end}"));
            assert!(["(", "[", "\n"].into_iter().any(is_named), "{symbol}");
        }
    }
}
