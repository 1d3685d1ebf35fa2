//! "Fits" holds for the loop that the header shows: it links and runs in the memory reported.

use std::time::Duration;

use motenet_sim::Board;
use motenet_sim::qemu::Emulator;
use rayon::prelude::*;

use super::succeed;
use crate::models::recording;
use crate::support::{Folder, number};

/// A table of decimals with a quantity, a picture, and a long window of whole numbers.
fn models() -> Folder {
    let folder = Folder::with_models();
    let rows =
        (0..60).map(|row| format!("{},{},{}\n", 0.1 * row as f32, row % 7, 3.5 * row as f32));
    folder.write("table.csv", format!("a,b,cost\n{}", String::from_iter(rows)));
    folder.json("new table.toml --data table.csv");
    for (class, pace) in [("slow", 0.2), ("fast", 1.3)] {
        for take in 0..5 {
            let phases = (0..1100).map(|time| take as f32 + time as f32 * pace);
            let wide = recording(phases).replace('\n', "0\n");
            folder.write(&format!("long/{class}/{take}.csv"), wide);
        }
    }
    folder.json("new long.toml --data long --window 1000 --stride 50");
    for name in ["table", "long"] {
        folder.json(&format!("train {name}.toml --steps 10 --out {name}-out"));
    }
    folder
}

/// The stack has what the statics leave, at the start of the RAM, so that an overflow faults.
fn script(board: &Board, flash_bytes: f64, ram_bytes: f64) -> String {
    let (flash, ram) = board.machine.unwrap().memory();
    let (flash, ram) = (flash.start, ram.start);
    format!(
        "MEMORY {{ FLASH : ORIGIN = {flash}, LENGTH = {flash_bytes} }}
        ENTRY(reset)
        SECTIONS {{
            .text : {{ KEEP(*(.start)) *(.text* .rodata* .srodata*) }} > FLASH
            .values {flash} + 0x20000 : {{ *(.values) }}
            .bss {ram} + 0x2000 (NOLOAD) : {{ bss_start = .; *(.bss* .sbss*) bss_end = .; }}
            .variables (NOLOAD) : {{ *(.variables) }}
            stack_top = ({ram} + {ram_bytes} - SIZEOF(.bss)) & ~7;
            /DISCARD/ : {{ *(.data* .sdata* .ARM.exidx* .eh_frame*) }}
        }}"
    )
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn the_headers_loop_links_and_runs_in_exactly_the_memory_reported() {
    let folder = models();
    let boards = [
        ("microbit", "arm-none-eabi-gcc -mcpu=cortex-m0"),
        ("stm32f405", "arm-none-eabi-gcc -mcpu=cortex-m4 -mfloat-abi=hard"),
        ("hifive1", "riscv64-unknown-elf-gcc -march=rv32imc -mabi=ilp32"),
    ];
    let models = [
        ("table-out/model", "net_fill(", "-DRAW=float -DCALLS=2"),
        ("digits1", "net_fill_u8(", "-DRAW=uint8_t -DCALLS=2"),
        ("long-out/model", "net_push_i16(", "-DRAW=int16_t -DCALLS=1100"),
    ];
    let pairs = boards.iter().flat_map(|board| models.map(|model| (board, model)));
    Vec::from_iter(pairs).into_par_iter().for_each(|((name, compiler), (model, call, defines))| {
        let here = Folder::with("net.mote", folder.read(&format!("{model}.mote")));
        let bound = here.json(&format!("export net.mote --format c --board {name} --out ."));
        let measured = here.json(&format!("sim net.mote --board {name} --engine qemu --samples 3"));
        let header = here.text("net.h");
        let example = header.lines().skip(2).map_while(|line| line.strip_prefix(" *     "));
        here.write("loop.c", Vec::from_iter(example).join("\n"));
        assert!(here.text("loop.c").contains(call), "{header}");
        here.write("main.c", include_str!("fits.c"));

        let board = Board::find(name).unwrap();
        for report in [bound, measured] {
            let [flash, ram] = ["flash_bytes", "ram_bytes"].map(|key| number(&report[key]));
            here.write("exact.ld", script(&board, flash, ram));
            let link = "-Os -ffreestanding -nostdlib -Wl,--gc-sections -Texact.ld";
            succeed(&here, &format!("{compiler} {defines} {link} main.c libnet.a -o main.elf"));
            let (machine, limit) = (board.machine.unwrap(), Duration::from_secs(20));
            let ran = Emulator::run(machine, &here.path("main.elf"), &here.path(""), limit);
            ran.unwrap_or_else(|error| panic!("{model} on {name}: {error}\n{report}"));
        }
    });
}

/// The budgets are for checking and running the model, without `fill`.
#[test]
#[ignore = "needs the Rust targets and the C cross compilers"]
fn nano_and_best_fit_their_flash_on_a_cortex_m0() {
    for (recipe, budget) in [("nano", 8000), ("best", 16_000)] {
        let folder = Folder::trained(&format!("{recipe} --steps 1"));
        folder.json("export model.mote --format c --board microbit --name net --out .");
        let link = "-nostdlib -Wl,--gc-sections,-enet_init,-unet_run,-unet_input,-unet_output";
        succeed(&folder, &format!("arm-none-eabi-gcc -mcpu=cortex-m0 {link} libnet.a -o net.elf"));
        succeed(&folder, "arm-none-eabi-objcopy -O binary net.elf net.bin");
        let [flash, model] = ["net.bin", "model.mote"].map(|name| folder.read(name).len());
        assert!((model + 2000..=budget).contains(&flash), "{recipe} takes {flash}");
    }
}
