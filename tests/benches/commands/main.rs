//! Times every command, and a model's run through both exported interfaces, on small and large inputs.
//!
//! ```sh
//! cargo bench --bench commands [-- WORD...]
//! ```
//!
//! Words keep only the lines that contain one of them, and `interfaces` the last table. It needs
//! what `tests/install-tools` installs. Firmware builds start from an empty cache.

mod files;
mod interfaces;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::{Duration, Instant};

use motenet_sim::table::Table;

/// With this variable set, the benchmark is the `motenet` command.
const AS_MOTENET: &str = "BENCH_AS_MOTENET";
/// A line is repeated up to five times, until it has taken this long.
const ENOUGH: Duration = Duration::from_secs(1);

/// `{n}` counts the repeats, `{pictures}` is 1,000 files, and `{port}` an emulated micro:bit.
const LINES: &str = "
    boards
    completions bash
    new few{n}.toml --data 150_rows.csv --board microbit
    new many{n}.toml --data 60000_digits.csv --board microbit
    train linear
    train small
    train small --data 60000_digits.csv
    run small --board microbit
    run cnn --steps 20
    import keras.tflite --out keras.mote
    import wake_words.tflite --out wake_words.mote
    inspect small.mote
    inspect cnn.mote
    eval small.mote --data mnist
    eval small_f32.mote --data mnist
    eval best.mote --data mnist
    eval cnn.mote --data mnist
    eval cnn_f32.mote --data mnist
    eval small.mote --data 60000_digits.csv
    predict small.mote pictures/0.png
    predict small.mote {pictures}
    predict small.mote 60000_digits.csv --json
    sim small.mote --board microbit
    sim best.mote --board microbit --data mnist
    sim cnn.mote --board mps2-an386 --data mnist
    sim small.mote --board microbit --engine qemu
    sim small.mote --board microbit --engine qemu --data mnist
    sim best.mote --board microbit --engine qemu
    export small.mote --board microbit --format c --out small_c
    export cnn.mote --board mps2-an386 --format c --out cnn_c
    export small.mote --board microbit --format rust --out small_rust
    export cnn.mote --board mps2-an386 --format rust --out cnn_rust
    export small.mote --board microbit --format bin --out small.bin
    export cnn.mote --board mps2-an386 --format hex --out cnn.hex
    export wide.mote --board pico --format uf2 --out wide.uf2
    export small.mote --board microbit --format elf --out small.elf
    flash small.mote --port {port}
    verify small.mote --port {port}
    flash wide.mote --port {port}
    verify wide.mote --port {port}";

fn main() -> ExitCode {
    if std::env::var_os(AS_MOTENET).is_some() {
        return motenet::cli::main();
    }
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    let is_wanted = |line: &str| words.is_empty() || words.iter().any(|word| line.contains(word));
    let folder = tempfile::tempdir().expect("a scratch folder");
    let folder = folder.path();
    files::write(folder).expect("the inputs can be written");

    let lines = LINES.lines().map(str::trim).filter(|line| !line.is_empty() && is_wanted(line));
    let (mut table, mut board) = (Table::new(["motenet", "first, s", "best, s"]), None);
    for line in lines {
        if line.contains("wake_words") && !folder.join("wake_words.tflite").exists() {
            continue;
        }
        let mut whole = line.replace("{pictures}", &Vec::from_iter(files::pictures()).join(" "));
        if line.contains("{port}") {
            whole = whole.replace("{port}", &board.get_or_insert_with(|| Served::new(folder)).port);
        }
        let [first, best] = time(folder, &whole).map(|time| format!("{:.3}", time.as_secs_f64()));
        eprintln!("{line}: {first}, {best}");
        table.row([line.into(), first, best]);
    }
    drop(board);
    println!("{table}");
    if is_wanted("interfaces") {
        println!("{}", interfaces::table(folder));
    }
    ExitCode::SUCCESS
}

/// The time of a line's first run, which may fill a cache, and of its fastest.
fn time(folder: &Path, line: &str) -> [Duration; 2] {
    let cached = || std::fs::read_dir(folder.join("cache/built")).map_or(0, Iterator::count);
    let (mut times, mut spent) = (Vec::new(), Duration::ZERO);
    while times.len() < 5 && spent < ENOUGH {
        let mut command = motenet(folder, &line.replace("{n}", &times.len().to_string()));
        let (before, start) = (cached(), Instant::now());
        succeed(&mut command);
        times.push(start.elapsed());
        if cached() == before {
            spent += start.elapsed();
        }
    }
    [times[0], times.into_iter().min().expect("it ran")]
}

/// The `motenet` command, with arguments that are split at spaces.
fn motenet(folder: &Path, line: &str) -> Command {
    let mut command = Command::new(std::env::current_exe().expect("the benchmark has a path"));
    command.env(AS_MOTENET, "1").env("MOTENET_CACHE", folder.join("cache"));
    command.current_dir(folder).args(line.split(' '));
    command
}

/// Runs a command that must succeed, and gives what it printed.
fn succeed(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}:\n{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).into()
}

/// An emulated micro:bit with loader firmware, which stops when this is dropped.
struct Served {
    process: std::process::Child,
    port: String,
}

impl Served {
    fn new(folder: &Path) -> Self {
        let line = "sim small.mote --board microbit --firmware loader --engine qemu --serve --json";
        let mut process = motenet(folder, line).stdout(Stdio::piped()).spawn().expect("it starts");
        let mut reply = String::new();
        let mut stdout = BufReader::new(process.stdout.as_mut().expect("it is piped"));
        stdout.read_line(&mut reply).expect("it prints text");
        let serving: serde_json::Value = serde_json::from_str(&reply).expect(&reply);
        Self { process, port: serving["port"].as_str().expect(&reply).into() }
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.process.kill();
        let _ = self.process.wait();
    }
}
