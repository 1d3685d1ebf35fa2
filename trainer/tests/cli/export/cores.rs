//! A library runs on every core that it builds for, and refuses the others.

use std::path::Path;
use std::time::Duration;

use motenet::data::Values;
use motenet_sim::qemu::Emulator;
use motenet_sim::{Isa, Machine};

use super::{TARGET_DIR, attempt, memory, rust_firmware, succeed};
use crate::support::{Folder, fixture};

const ARM: &str = "arm-none-eabi";
const RISCV: &str = "riscv64-unknown-elf";
const PATIENCE: Duration = Duration::from_secs(60);

/// A folder with `waves` exported for a board.
fn exported(board: &str) -> Folder {
    let folder = Folder::with_models();
    let memory = "flash = { start = 0x8000_0000, size = '1M' }\nram.size = '64K'";
    folder.write("imafc.toml", format!("core = 'rv32imafc'\nmhz = 100\n{memory}"));
    folder.write("main.c", include_str!("cores.c"));
    folder.json(&format!("export waves.mote --format c --out . --board {board}"));
    folder
}

/// Checks that `cores.c` prints the host's floats, and says whether it has any FPU instructions.
fn runs(folder: &Folder, machine: Machine, flags: &str) -> bool {
    let sections = "stack_top = ORIGIN(RAM) + LENGTH(RAM); SECTIONS {
        .text : { KEEP(*(.start)) *(.text* .*rodata*) } > FLASH
        .bss (NOLOAD) : { *(.*bss*) } > RAM }";
    folder.write("link.x", memory(machine) + sections);
    let tools = if Isa::from(machine.core()).is_riscv() { RISCV } else { ARM };
    let strict = "-O2 -Wall -Wextra -Wundef -Werror -Wl,--gc-sections,--fatal-warnings";
    let link = "-ffreestanding -nostdlib -ereset -Tlink.x main.c libwaves.a -o main.elf";
    succeed(folder, &format!("{tools}-gcc {flags} {strict} {link}"));
    let printed = Emulator::run(machine, &folder.path("main.elf"), &folder.path(""), PATIENCE);

    let file = folder.model("waves");
    let mote = file.mote();
    let raw = (0..16_i16).flat_map(|time| [time % 5 * 300 - 600, 40 + time]);
    let mut arena = vec![0; mote.plan().arena_bytes / 4];
    let mut session = mote.session(&mut arena).unwrap();
    session.fill(&Vec::from_iter(raw)).unwrap();
    session.run();
    let probability = session.probabilities().next().unwrap();
    let floats = [probability, mote.io_quantisation().input.scale, mote.input_range(1).unwrap().1];
    let expected = floats.map(|float| format!("{:08x}", float.to_bits())).concat();
    assert_eq!(printed.unwrap(), expected, "{flags}");
    let code = succeed(folder, &format!("{tools}-objdump -d main.elf")).stdout;
    code.contains("vmul.f32") || code.contains("fmul.s")
}

#[track_caller]
fn refuses(folder: &Folder, tools: &str, flags: &str, cause: &str) {
    let compile = format!("{tools}-gcc {flags} -ffreestanding -fsyntax-only waves.h");
    let said = attempt(folder, &compile).exits(1).stderr;
    assert!(said.contains("#error") && said.contains(cause), "{flags}: {said}");
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn one_arm_archive_serves_every_float_abi_and_uses_an_fpu_that_is_on() {
    let folder = exported("nrf52840");
    for machine in [Machine::Mps2An386, Machine::Mps2An500, Machine::Mps2An505, Machine::Mps3An547]
    {
        for abi in ["hard", "softfp", "soft"] {
            let flags = format!("-mcpu={} -mfloat-abi={abi}", machine.core());
            assert_eq!(runs(&folder, machine, &flags), abi != "soft", "{flags}");
        }
    }
    // Zephyr links libraries whole.
    runs(&folder, Machine::Mps2An386, "-mcpu=cortex-m4 -Wl,--whole-archive");
    refuses(&folder, ARM, "-mcpu=cortex-m0", "without Thumb-2");
    refuses(&folder, ARM, "-mcpu=cortex-m23", "without Thumb-2");
    refuses(&folder, ARM, "-mcpu=cortex-m3", "without the DSP extension");
    refuses(&folder, ARM, "-mcpu=cortex-m33+nodsp", "without the DSP extension");
    refuses(&folder, ARM, "-mcpu=cortex-a9", "another architecture");
    refuses(&folder, RISCV, "-march=rv32imc -mabi=ilp32", "another architecture");
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn float_abi_keeps_one_build() {
    let m4 = |abi| format!("-mcpu=cortex-m4 -mfloat-abi={abi}");
    let folder = exported("nrf52840 --float-abi hard");
    assert!(runs(&folder, Machine::Mps2An386, &m4("softfp")));
    refuses(&folder, ARM, &m4("soft"), "--float-abi soft");
    assert!(!runs(&exported("nrf52840 --float-abi soft"), Machine::Mps2An386, &m4("hard")));
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn a_library_makes_no_unaligned_access_unless_it_says_so() {
    for (board, is_unaligned) in [("microbit", false), ("nrf52840", true)] {
        let folder = exported(board);
        folder.json(&format!("export waves.mote --format rust --out crate --board {board}"));
        for page in ["waves.h", "crate/src/lib.rs"] {
            assert_eq!(folder.text(page).contains("UNALIGN_TRP"), is_unaligned, "{board}: {page}");
        }
        if !is_unaligned {
            runs(&folder, Machine::Mps2An386, "-mcpu=cortex-m4 -mfloat-abi=hard -DTRAP_UNALIGNED");
        }
    }
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn a_riscv_archive_serves_both_float_abis_and_names_no_extension_to_the_linker() {
    let folder = exported("imafc.toml");
    assert!(runs(&folder, Machine::VirtImafc, "-march=rv32imafc -mabi=ilp32f"));
    assert!(!runs(&folder, Machine::Virt, "-march=rv32imc -mabi=ilp32"));
    assert!(!succeed(&folder, &format!("{RISCV}-readelf -A libwaves.a")).stdout.contains("Tag_"));
    for (flags, cause) in [
        ("-march=rv64imac -mabi=lp64", "another architecture"),
        ("-march=rv32emc -mabi=ilp32e", "16 registers"),
        ("-march=rv32ic -mabi=ilp32", "the M extension"),
        ("-march=rv32im -mabi=ilp32", "the C extension"),
        ("-march=rv32imafdc -mabi=ilp32d", "ilp32d"),
    ] {
        refuses(&folder, RISCV, flags, cause);
    }
    refuses(&exported("esp32c3"), RISCV, "-march=rv32imafc -mabi=ilp32f", "ilp32f");
}

#[test]
#[ignore = "needs QEMU, the Rust targets, the C cross compilers and the crates registry"]
fn rust_firmware_for_a_cortex_m33_uses_the_dsp_extension_unless_told_not_to() {
    const TARGET: &str = "thumbv8m.main-none-eabihf";
    // It has plain, pooled and depthwise convolutions, and a dense layer.
    let folder = Folder::with("net.tflite", fixture("signal"));
    folder.json("import net.tflite --scaling none --out net.mote");
    let file = folder.model("net");
    let values = file.mote().plan().input.shape.values();
    let raw = Vec::from_iter((0..values).map(|at| (at * 7 % 3) as u8));
    let main = format!(
        r#"#[unsafe(no_mangle)]
        extern "C" fn main() -> ! {{
            let (model, mut arena) = (net::Model::new().unwrap(), net::Arena::new());
            let output = model.predict::<u8>(&mut arena, &{raw:?}).unwrap().output();
            runtime::host::File::create(c"output").unwrap().write(&output.map(|value| value as u8));
            runtime::host::exit(true)
        }}"#
    );
    let expected =
        file.run(&motenet::predict::tensors(&file, &Values::Bytes(raw)).unwrap()).outputs;
    let manifest = "net.path = 'net'\n[profile.release]\nopt-level = 's'\nlto = true";
    rust_firmware(&folder, "m33", Machine::Mps2An505, manifest, &main);

    for (board, features, has_dsp) in
        [("nrf52840", "", true), ("nrf52840", "--features net/no-dsp", false), ("pico", "", false)]
    {
        folder.json(&format!("export net.mote --format rust --board {board} --out net"));
        let build = format!("cargo rustc --release --target {TARGET} {features}");
        let said = succeed(&folder, &format!("{build} -- -Clink-arg=-Tlink.x")).stderr;
        assert!(!said.contains("warning"), "{said}");
        let elf = Path::new(TARGET_DIR).join(TARGET).join("release/m33");
        Emulator::run(Machine::Mps2An505, &elf, &folder.path(""), PATIENCE).unwrap();
        assert_eq!(folder.read("output"), expected, "{board} {features}");
        std::fs::copy(elf, folder.path("m33")).unwrap();
        let code = succeed(&folder, &format!("{ARM}-objdump -d -marmv8.1-m.main m33")).stdout;
        assert_eq!(code.contains("smlad"), has_dsp, "{board} {features}");
    }
}
