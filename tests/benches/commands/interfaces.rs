//! Builds a program on each exported interface with the user's own tools, for the desktop and for a
//! micro:bit. It checks `small` and `best`, and takes the first test digit from pixels to its class.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use motenet_sim::qemu::Emulator;
use motenet_sim::table::{Table, grouped};
use motenet_sim::{Core, Machine, Trace};
use object::{Object, ObjectSection, ObjectSymbol};

use crate::{motenet, succeed};

const HOST_REPEATS: u64 = 2000;
const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/examples");
const START: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/semihosting.c");

const MANIFEST: &str = r#"
    package = { name = "program", edition = "2024" }
    workspace = {}
    dependencies = { small.path = "small", best.path = "best" }
    profile.release = { opt-level = "s", lto = true, codegen-units = 1 }

    [target.'cfg(target_os = "none")'.dependencies]
    cortex-m-rt = "0.7"
    cortex-m-semihosting = "0.5"
"#;

/// What checking and running each model costs.
pub fn table(folder: &Path) -> Table<5> {
    let mut table = Table::new(["", "check small", "run small", "check best", "run best"]);
    let mut row = |name: &str, costs: Vec<String>| {
        let [a, b, c, d] = costs.try_into().expect("the program has four parts");
        table.row([name.into(), a, b, c, d]);
    };
    let pixels = fs::read(folder.join("pixels.bin")).expect("it was written");
    for (name, text) in [
        ("program.c", include_str!("program.c")),
        ("pixels.txt", format!("{pixels:?}").trim_matches(['[', ']'])),
        ("src/main.rs", include_str!("program.rs.txt")),
        ("Cargo.toml", MANIFEST),
    ] {
        motenet::files::write(&folder.join(name), text.as_bytes()).expect("it can be written");
    }
    fs::copy(format!("{EXAMPLES}/rust/memory.x"), folder.join("memory.x")).expect("it is there");
    let tool = |line: &str| {
        let mut words = line.split(' ');
        let mut command = Command::new(words.next().expect("a program"));
        command.current_dir(folder).args(words).env_remove("RUSTFLAGS");
        command.env("CARGO_TARGET_DIR", folder.join("target"));
        command
    };
    let export = |format: &str, board: &str, out: &str| {
        for model in ["small", "best"] {
            let line = format!("export {model}.mote --format {format} --board {board} --out ");
            succeed(&mut motenet(folder, &(line + &out.replace("MODEL", model))));
        }
    };

    export("c", "host", "host");
    let line = "cc -O2 -DON_HOST -Ihost program.c -Lhost -lsmall -lbest -o program";
    succeed(tool(line).arg(format!("-DREPEATS={HOST_REPEATS}")));
    row("C, desktop, µs", microseconds(&mut Command::new(folder.join("program"))));

    export("rust", "host", "MODEL");
    let mut cargo = tool("cargo run --quiet --release");
    row("Rust, desktop, µs", microseconds(cargo.env("REPEATS", HOST_REPEATS.to_string())));

    export("c", "microbit", "chip");
    let line = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -DREPEATS=1 -nostartfiles \
        --specs=nano.specs --specs=rdimon.specs -Wl,--gc-sections -Ichip program.c -o program.elf";
    let start = [START.to_owned(), format!("-T{EXAMPLES}/c/microbit.ld")];
    succeed(tool(line).args(start).args(["-Lchip", "-lsmall", "-lbest"]));
    row("C, Cortex-M0, cycles", cycles(&folder.join("program.elf")));

    export("rust", "microbit", "MODEL");
    let line = "cargo rustc --quiet --release --target thumbv6m-none-eabi -- -Clink-arg=-Tlink.x";
    succeed(tool(line).env("REPEATS", "1"));
    let elf = folder.join("target/thumbv6m-none-eabi/release/program");
    row("Rust, Cortex-M0, cycles", cycles(&elf));
    table
}

/// The times between a desktop program's marks. A run's time is divided by its repeats.
fn microseconds(program: &mut Command) -> Vec<String> {
    let marks = succeed(program);
    let marks: Vec<u64> = marks.lines().map(|line| line.parse().expect("nanoseconds")).collect();
    let intervals = marks[1..].windows(2).zip([1, HOST_REPEATS].into_iter().cycle());
    let nanoseconds = intervals.map(|(ends, runs)| (ends[1] - ends[0]) / runs);
    nanoseconds.map(|time| format!("{:.1}", time as f64 / 1e3)).collect()
}

/// The estimated cycles between a firmware's marks, under QEMU.
fn cycles(path: &Path) -> Vec<String> {
    let bytes = fs::read(path).expect("it was linked");
    let elf = object::File::parse(&bytes[..]).expect("it is an ELF file");
    let text = elf.section_by_name(".text").expect("it has code");
    let mark = elf.symbol_by_name("mark").expect("it has the mark");
    // The lowest bit of a Thumb function's address is not part of it.
    let start = mark.address() as u32 & !1;
    let (code, mark) = (text.data().expect("its bytes"), start..start + mark.size() as u32);
    let mut trace = Trace::new(Core::CortexM0.pipeline(), text.address() as u32, code, mark);
    let logging = |qemu: &mut Command| _ = qemu.args(["-d", "in_asm,exec,nochain"]);
    let mut emulator = Emulator::start(Machine::Microbit, path, logging).expect("QEMU starts");
    let log = BufReader::new(emulator.stderr.take().expect("it is piped"));
    log.lines().map_while(Result::ok).for_each(|line| trace.read(&line));
    assert!(emulator.wait().expect("it ends").success(), "{path:?} misread the digit");
    let costs = trace.intervals().expect("the log is whole");
    costs[2..].iter().map(|cost| grouped(cost.cycles as usize)).collect()
}
