//! Cycles, RAM and code of the C export on three cores, beside TFLite Micro with CMSIS-NN.
//!
//! ```sh
//! MOTENET_SHARED=FOLDER cargo bench --bench chips [-- WORD...]
//! ```
//!
//! The folder holds the peer's figures (`baselines.csv`), its models (`tflite/`) and the ruler that
//! measured them (`tools/measure-export`). Each word keeps only the cores or models that contain it.
//! Cycles are estimates under emulation, on each model's first input.

use std::fs;
use std::path::Path;
use std::process::Command;

use motenet::export::Library;
use motenet_sim::build::Target;
use motenet_sim::qemu::Device;
use motenet_sim::table::{Table, grouped};
use motenet_sim::{Core, Firmware};
use motenet_tests::probes::roomy_board;
use motenet_tests::vectors::{self, Vectors};
use rayon::prelude::*;
use serde_json::Value;

const CORES: [(&str, Core); 3] =
    [("cortex-m4", Core::CortexM4), ("cortex-m0", Core::CortexM0), ("rv32imc", Core::Rv32imc)];

/// What one runtime needs for one model.
struct Needs {
    cycles: f64,
    flash_bytes: f64,
    model_bytes: f64,
    ram_bytes: f64,
}

/// Our figures beside the peer's.
struct Race {
    model: String,
    ours: Needs,
    theirs: Needs,
    /// Our cycles on an input with no zeros to skip, over those on the first.
    without_zeros: f64,
    /// Loader firmware's cycles over fixed firmware's.
    loader: f64,
}

impl Race {
    fn ratios(&self) -> [f64; 6] {
        let Self { ours, theirs, .. } = self;
        let code = |needs: &Needs| needs.flash_bytes - needs.model_bytes;
        [
            theirs.cycles / ours.cycles,
            theirs.cycles / ours.cycles / self.without_zeros,
            ours.ram_bytes / theirs.ram_bytes,
            code(ours) / code(theirs),
            ours.flash_bytes / theirs.flash_bytes,
            self.loader,
        ]
    }
}

fn main() {
    let shared = std::env::var_os("MOTENET_SHARED").expect("MOTENET_SHARED must be set");
    let shared = Path::new(&shared);
    let baselines = fs::read_to_string(shared.join("baselines.csv")).expect("the peer's figures");
    let models = vectors::public();
    let words: Vec<_> = std::env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    for (name, core) in CORES {
        let rows = baselines.lines().map(|line| line.split(',').collect::<Vec<_>>());
        let rows: Vec<_> = rows
            .filter(|row| row[1..3] == [name, "tflm-cmsis-nn"])
            .filter(|row| words.iter().all(|word| row[..2].iter().any(|cell| cell.contains(word))))
            .collect();
        let race = |row: &Vec<&str>| {
            let vectors = models.iter().find(|vectors| vectors.name == row[0]).expect("the model");
            let [cycles, flash_bytes, model_bytes, ram_bytes] =
                [6, 7, 8, 9].map(|column| row[column].parse().expect("a number"));
            let theirs = Needs { cycles, flash_bytes, model_bytes, ram_bytes };
            race(shared, vectors, (name, core), theirs)
        };
        if !rows.is_empty() {
            println!("{}", table(name, &rows.par_iter().map(race).collect::<Vec<_>>()));
        }
    }
}

fn race(shared: &Path, vectors: &Vectors, (name, core): (&str, Core), theirs: Needs) -> Race {
    let model = vectors.import(false);
    let (mote, folder) = (model.mote(), tempfile::tempdir().expect("a scratch folder"));
    let library = Library {
        mote,
        name: "net",
        target: Target::Chip(core.into()),
        measured_stack_bytes: 0,
        stored: None,
    };
    for (path, bytes) in library.c(None).expect("it builds").iter() {
        fs::write(folder.path().join(path), bytes).expect("it is written");
    }
    let mut ruler = Command::new(shared.join("tools/measure-export"));
    ruler.arg(folder.path()).args(["--core", name]);
    ruler.arg("--inputs").arg(vectors.path.with_extension("inputs.npy"));
    ruler.arg("--outputs").arg(vectors.path.with_extension("outputs.npy"));
    let measured = ruler.output().expect("the ruler starts");
    assert!(measured.status.success(), "{} on {name}: {measured:?}", vectors.name);
    let measured: Value = serde_json::from_slice(&measured.stdout).expect("the ruler prints JSON");
    let [cycles, flash_bytes, ram_bytes] =
        ["cycles", "flash_bytes", "ram_bytes"].map(|key| measured[key].as_f64().expect("a number"));

    let time = |firmware| {
        let device = Device::build(mote, &roomy_board(core), firmware).expect("it builds");
        device.time(vectors.each_input().next().expect("an input")).expect("it runs").0
    };
    let timings = [Firmware::Fixed, Firmware::Loader].map(time);
    let [fixed, loader]: [f64; 2] =
        timings.each_ref().map(|timing| timing.steps().iter().map(|cost| cost.cycles as f64).sum());
    let without_zeros = timings[0].totals().last().expect("a run") as f64 / fixed;
    let ours = Needs { cycles, flash_bytes, model_bytes: model.bytes().len() as f64, ram_bytes };
    Race { model: vectors.name.clone(), ours, theirs, without_zeros, loader: loader / fixed }
}

fn table(core: &str, races: &[Race]) -> Table<10> {
    let mut table = Table::new([
        core, "cycles", "RAM", "code", "faster", "no zeros", "RAM", "code", "flash", "loader",
    ]);
    let mut row = |name: &str, [cycles, ram, code]: [String; 3], ratios: [f64; 6]| {
        let [a, b, c, d, e, f] = ratios.map(|ratio| format!("{ratio:.3}"));
        table.row([name.into(), cycles, ram, code, a, b, c, d, e, f]);
    };
    for race in races {
        let Needs { cycles, flash_bytes, model_bytes, ram_bytes } = race.ours;
        let counts = [cycles, ram_bytes, flash_bytes - model_bytes];
        row(&race.model, counts.map(|count| grouped(count as usize)), race.ratios());
    }
    let log_sum = |column: usize| races.iter().map(|race| race.ratios()[column].ln()).sum::<f64>();
    let means = std::array::from_fn(|column| (log_sum(column) / races.len() as f64).exp());
    row("geometric mean", Default::default(), means);
    table
}
