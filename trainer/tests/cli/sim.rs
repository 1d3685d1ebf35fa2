//! `sim` and `boards`.

use motenet_core::model::Element;

use crate::support::{Finished, Folder, fixture, number};

#[test]
fn the_reported_memory_is_enough_and_one_byte_less_is_not() {
    limits_are_exact("native", "--engine qemu");
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn the_measured_memory_is_enough_and_one_byte_less_is_not() {
    limits_are_exact("qemu", "the stack overflows, by 1");
}

fn limits_are_exact(engine: &str, advice: &str) {
    let folder = Folder::with_models();
    let sim = format!("sim digits1.mote --board microbit --samples 5 --engine {engine}");
    let report = folder.json(&sim);
    assert_eq!((&report["samples"], &report["mismatches"]), (&5.into(), &0.into()));
    let [flash, ram] = ["flash_bytes", "ram_bytes"].map(|key| report[key].as_u64().unwrap());
    folder.run(&format!("{sim} --flash {flash} --ram {ram}")).exits(0);
    let line = format!("{sim} --flash {}", flash - 1);
    folder.run(&line).exits(3).says(&format!("{flash} bytes needed"));
    let refusal = folder.run(&format!("{sim} --ram {} --json", ram - 1)).exits(3);
    let report = refusal.says(advice).says("layer 1 (dense)").json();
    assert_eq!((&report["fits"], &report["ram_bytes"]), (&false.into(), &ram.into()));
}

#[test]
fn a_refusal_has_the_reports_figures_and_names_only_boards_that_this_firmware_fits() {
    let folder = Folder::with_models();
    for (firmware, fits_the_smallest) in [("fixed", true), ("loader", false)] {
        let sim = format!("sim digits1.mote --firmware {firmware} --samples 1 --board");
        let refusal = folder.run(&format!("{sim} microbit --ram 100 --json")).exits(3);
        let report = refusal.json();
        let [ram, arena] = ["ram_bytes", "arena_bytes"].map(|key| report[key].as_u64().unwrap());
        refusal.says(&format!("(arena {arena}, stack {})", ram - arena));
        assert_eq!(report["fix"].as_str().unwrap().contains("stm32l011"), fits_the_smallest);
        folder.run(&format!("{sim} stm32l011")).exits(if fits_the_smallest { 0 } else { 3 });
    }
}

#[test]
fn a_printed_board_can_be_edited_and_used() {
    let folder = Folder::with_models();
    assert_eq!(
        folder.json("boards")["boards"].as_array().unwrap().len(),
        motenet_sim::Board::all().len()
    );
    let printed = folder.run("boards stm32f103").exits(0).stdout;
    folder.write("mine.toml", printed.replace("\"20K\"", "700"));
    folder.run("sim digits1.mote --board mine.toml").exits(3).says("700 available");
    folder.run("sim digits1.mote --board microbot").exits(1).says("microbit");
    let line = "sim digits1.mote --board microbit --ram 1M";
    folder.run(line).exits(1).says("more than microbit's 16K");
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn each_layer_is_timed_and_a_stand_in_is_named() {
    let folder = Folder::with_models();
    let sim = "sim waves.mote --engine qemu --firmware loader";
    for (board, stand_in) in [("hifive1", false), ("stm32f405", false), ("stm32f103", true)] {
        let report = folder.json(&format!("{sim} --board {board}"));
        assert_eq!((&report["stand_in"], &report["mismatches"]), (&stand_in.into(), &0.into()));
        let layers = report["layers"].as_array().unwrap();
        let cycles = layers.iter().map(|layer| layer["cycles"].as_u64().unwrap());
        assert_eq!(report["cycles"], cycles.clone().sum::<u64>());
        assert!(cycles.clone().count() == 2 && cycles.min().unwrap() > 100, "{report}");
    }
    folder.run(&format!("{sim} --board pico")).exits(0).says("microbit stands in");
}

/// Runs `sim` with a shell script in place of a tool. The script has the usual `PATH`.
#[cfg(unix)]
fn with_stand_in(tool: &str, script: &str, options: &str) -> Finished {
    use std::os::unix::fs::PermissionsExt;
    let (folder, path) = (Folder::with_models(), std::env::var("PATH").unwrap());
    folder.write(&format!("bin/{tool}"), format!("#!/bin/sh\nPATH='{path}'\n{script}\n"));
    let executable = PermissionsExt::from_mode(0o755);
    std::fs::set_permissions(folder.path("bin").join(tool), executable).unwrap();
    let mut sim =
        folder.command(&format!("sim digits1.mote --board microbit --samples 3 {options}"));
    Finished::of(sim.env("PATH", format!("{}:{path}", folder.path("bin").display())))
}

#[test]
#[cfg(unix)]
#[ignore = "needs QEMU and the Rust targets"]
fn a_device_that_gives_other_bytes_exits_with_4() {
    let garble = "printf '%0300d' 0 | dd of=orders bs=1 seek=300 conv=notrunc 2>/dev/null";
    let script = format!("{garble}\nexec qemu-system-arm \"$@\"");
    let finished = with_stand_in("qemu-system-arm", &script, "--engine qemu");
    finished.exits(4).says("1 of 3 samples, first at sample 0, layer 1 (dense), element");
}

#[test]
#[cfg(unix)]
fn a_missing_target_gets_the_command_that_installs_it() {
    let finished = with_stand_in("rustc", "echo host; echo /empty", "--engine qemu");
    finished.exits(1).says("rustup target add thumbv6m-none-eabi");
}

#[test]
#[cfg(unix)]
fn figures_from_another_compiler_are_not_called_bounds() {
    let recorded = &motenet_sim::footprint::bounds::RECORD.compiler;
    let with = |script: &str| with_stand_in("rustc", script, "").exits(0);
    let other = with("echo rustc 1.99.0").says("code about").says("you have rustc 1.99.0");
    assert!(!other.stdout.contains("at most"), "{other:?}");
    for script in [&format!("echo '{recorded}'"), "exit 1"] {
        assert_eq!(with(script).says("code at most").stderr, "");
    }
}

/// Ubuntu builds QEMU without Capstone. One whose Capstone cannot start lists blocks in the same way.
#[test]
#[cfg(target_os = "linux")]
#[ignore = "needs QEMU, the Rust targets and a C compiler"]
fn a_qemu_without_a_disassembler_counts_the_same() {
    let folder = Folder::with("stub.c", "int cs_open(void) { return 1; }");
    Finished::of(&mut folder.tool("cc -shared -fPIC stub.c -o stub.so")).exits(0);
    let preload = format!("LD_PRELOAD={}", folder.path("stub.so").display());
    let log = folder.path("log").display().to_string();
    let [plain, without] = ["", &preload].map(|preload| {
        let script =
            format!("{{ {preload} qemu-system-arm \"$@\" 2>&1 >&3 | tee -a {log} >&2; }} 3>&1");
        with_stand_in("qemu-system-arm", &script, "--engine qemu --json").exits(0).json()
    });
    assert!(folder.text("log").contains("OBJD-T"));
    assert_eq!(plain, without);
}

#[test]
#[ignore = "needs the Rust targets"]
fn a_missing_qemu_gets_the_command_that_installs_it() {
    let folder = Folder::with_models();
    let sim = "sim digits1.mote --board microbit --engine qemu --samples 1";
    folder.json(sim);
    // The firmware is now in the cache, so only the compiler's version is needed.
    let tools = std::path::Path::new(env!("CARGO")).parent().unwrap();
    let finished = Finished::of(folder.command(sim).env("PATH", tools));
    finished.exits(1).says("qemu-system-arm is not installed").says("fix: ");
}

/// The ruler is another emulator with its own decoder, and it links the export with GCC.
#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn cycles_agree_with_an_independent_ruler_on_the_c_export() {
    let folder = Folder::with_models();
    let ruler = std::env::var("MOTENET_SHARED").map(|shared| shared + "/tools/measure-export");
    let help = |ruler: &str| folder.tool(ruler).arg("--help").output();
    let works = |ruler: &String| help(ruler).is_ok_and(|help| help.status.success());
    let Some(ruler) = ruler.ok().filter(works) else {
        println!("skipped: needs $MOTENET_SHARED/tools/measure-export and its Python packages");
        return;
    };
    let input: Vec<_> = (0..32).map(|index: u8| index.wrapping_mul(37)).collect();
    motenet::data::npy::write(&folder.path("waves.npy"), &[1, 16, 2], Element::I8, &input).unwrap();
    // In a model of 24 weights, what the library adds to each run shows.
    folder.write("tiny.tflite", fixture("yes_or_no"));
    folder.json("import tiny.tflite --out tiny.mote");
    motenet::data::npy::write(&folder.path("tiny.npy"), &[1, 2], Element::I8, &[90, 7]).unwrap();
    for (model, board, core) in [
        ("waves", "microbit", "cortex-m0"),
        ("waves", "nrf52840", "cortex-m4"),
        ("waves", "esp32c3", "rv32imc"),
        ("tiny", "nrf52840", "cortex-m4"),
    ] {
        folder.json(&format!("predict {model}.mote {model}.npy --raw --out out.npy"));
        folder.json(&format!("export {model}.mote --name net --format c --board {board} --out c"));
        let measure = format!("{ruler} c --core {core} --inputs {model}.npy --outputs out.npy");
        let ruled = Finished::of(&mut folder.tool(&measure)).exits(0).json();
        let sim = format!("sim {model}.mote --board {board} --engine qemu --inputs {model}.npy");
        let simulated = folder.json(&sim);
        let ratio = |key: &str| number(&simulated[key]) / number(&ruled[key]);
        assert!((ratio("instructions") - 1.0).abs() < 0.05, "{simulated}\n{ruled}");
        // It lets more of the Cortex-M4's loads overlap.
        let most = if core == "cortex-m4" { 1.15 } else { 1.05 };
        assert!((0.95..most).contains(&ratio("cycles")), "{simulated}\n{ruled}");
        assert!(ratio("flash_bytes") >= 1.0 && ratio("ram_bytes") >= 1.0, "{simulated}\n{ruled}");
    }
}
