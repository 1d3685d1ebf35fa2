//! The libraries in firmware, built by the users' own tools.

use std::path::Path;
use std::time::Duration;

use motenet::network::ModelFile;
use motenet_sim::Machine;
use motenet_sim::qemu::Emulator;

use super::succeed;
use crate::support::{Finished, Folder};

/// A folder with one of the manual's examples, and the export that it needs.
fn example(format: &str, files: &[&str]) -> Folder {
    let folder = Folder::with_models();
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/examples").join(format);
    files.iter().for_each(|file| folder.write(file, std::fs::read(source.join(file)).unwrap()));
    folder.json(&format!(
        "export digits1.mote --format {format} --board microbit --name digits --out digits"
    ));
    folder
}

/// The firmware starts from its built-in model, unless the flash holds retrained weights.
fn check_start(folder: &Folder, elf: &Path) {
    for (flashed, active) in
        [(None, "digits1"), (Some("digits2"), "digits2"), (Some("waves"), "digits1")]
    {
        let address = &folder.json("export digits1.mote --format bin --board microbit --out w.bin")
            ["address"];
        let mut emulator = Emulator::start(Machine::Microbit, elf, |qemu| {
            qemu.current_dir(folder.path("")).stdout(std::fs::File::create(folder.path("printed")).unwrap());
            if let Some(model) = flashed {
                folder.json(&format!("export {model}.mote --format hex --board microbit --address {address} --out w.hex"));
                qemu.args(["-device", "loader,file=w.hex"]);
            }
        })
        .unwrap();
        let stderr = emulator.stderr.take().unwrap();
        let status = emulator.watch(Duration::from_secs(60), |_| false);
        assert!(status.unwrap().success(), "{}", std::io::read_to_string(stderr).unwrap());
        let checksum =
            ModelFile::open(&folder.path(format!("{active}.mote"))).unwrap().mote().checksum();
        assert_eq!(
            String::from_utf8(folder.read("printed")).unwrap(),
            format!("model {checksum:08x} reads 1\n")
        );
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
    check_start(
        &folder,
        concat!(env!("CARGO_TARGET_TMPDIR"), "/exports/thumbv6m-none-eabi/release/firmware")
            .as_ref(),
    );
}

#[test]
#[ignore = "needs the Rust targets and the C cross compilers"]
fn two_libraries_link_for_each_abi_and_offer_only_their_own_names() {
    let folder = Folder::with_models();
    let calls = "return digits_init() + waves_init() + digits_run() + waves_push(0) + digits_input_scale();";
    folder.write(
        "main.cpp",
        format!(
            "#include \"digits.h\"\n#include \"waves.h\"\nextern \"C\" int start() {{ {calls} }}"
        ),
    );
    let m4 = "-mcpu=cortex-m4 -mfpu=fpv4-sp-d16 -mfloat-abi";
    for (board, tools, flags) in [
        ("esp32c3", "riscv64-unknown-elf", "-march=rv32imc -mabi=ilp32"),
        ("nrf52840 --float-abi softfp", "arm-none-eabi", &format!("{m4}=softfp")),
        ("nrf52840", "arm-none-eabi", &format!("{m4}=hard")),
    ] {
        folder
            .json(&format!("export digits1.mote --format c --board {board} --name digits --out ."));
        folder.json(&format!("export waves.mote --format c --board {board} --out ."));
        let link = "-ffreestanding -fno-exceptions -nostdlib -estart -Wl,--gc-sections,--no-warn-rwx-segments,--fatal-warnings";
        succeed(
            &folder,
            &format!("{tools}-g++ {flags} {link} main.cpp libdigits.a libwaves.a -lgcc"),
        );
        let symbols =
            succeed(&folder, &format!("{tools}-nm --extern-only --format=just-symbols libwaves.a"))
                .stdout;
        let header = String::from_utf8(folder.read("waves.h")).unwrap();
        assert!(symbols.contains("waves_run\n"));
        for symbol in symbols.lines() {
            assert!(
                symbol.starts_with("waves_") && header.contains(&format!("{symbol}(")),
                "{symbol}"
            );
        }
    }
    let other_abi = format!("arm-none-eabi-g++ {m4}=softfp -ffreestanding -c main.cpp");
    Finished::of(&mut folder.tool(&other_abi)).exits(1).says("--float-abi");
}
