//! Times loading large CSV files, up to their splits and scaling, and measures the peak memory.
//!
//! Each load runs in a process of its own, so that the peak is that load's.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use motenet::data::{self, Schema, Targets, Values};

fn main() -> std::io::Result<()> {
    if let Some(path) = std::env::var_os("TABLE") {
        measure(path.as_ref());
        return Ok(());
    }
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("table.csv");
    let digits = data::mnist().train;
    let Targets::Classes(classes) = &digits.targets else { unreachable!("MNIST has classes") };
    let pixel = |row: usize, column| digits.values.get(row % digits.len() * 784 + column);
    let reading = |row, column| {
        (fastrand::Rng::with_seed((row * 16 + column) as u64).f32() * 1e5).round() / 1e3
    };
    type Cell<'a> = &'a dyn Fn(usize, usize) -> f32;
    let tables: [(&str, usize, usize, Cell); 5] = [
        ("pixels", 6_000, 784, &pixel),
        ("pixels", 60_000, 784, &pixel),
        ("pixels", 600_000, 784, &pixel),
        ("readings", 200_000, 12, &reading),
        ("readings", 2_000_000, 12, &reading),
    ];
    println!(
        "{:<9}{:>9}{:>9}{:>9}{:>9}{:>11}{:>9}",
        "", "rows", "columns", "file MB", "seconds", "values MB", "peak MB"
    );
    for (name, rows, columns, value) in tables {
        let mut file = BufWriter::new(File::create(&path)?);
        write!(file, "label")?;
        (0..columns).try_for_each(|column| write!(file, ",{name}{column}"))?;
        for row in 0..rows {
            write!(file, "\n{}", classes[row % classes.len()])?;
            (0..columns).try_for_each(|column| match value(row, column) {
                0.0 => file.write_all(b",0"),
                value => write!(file, ",{value}"),
            })?;
        }
        file.into_inner()?.sync_all()?;
        let run = |_| Command::new(std::env::current_exe()?).env("TABLE", &path).output();
        let mut runs = (0..5).map(run).collect::<std::io::Result<Vec<_>>>()?;
        assert!(runs.iter().all(|run| run.status.success()), "{runs:?}");
        // The lines start with their seconds, right-aligned, so the middle one is the median.
        runs.sort_by(|a, b| a.stdout.cmp(&b.stdout));
        let megabytes = path.metadata()?.len() / 1_000_000;
        let median = String::from_utf8_lossy(&runs[2].stdout);
        print!("{name:<9}{rows:>9}{:>9}{megabytes:>9}{median}", columns + 1);
    }
    Ok(())
}

fn measure(path: &Path) {
    let start = Instant::now();
    let data = data::load(&Schema::new(path), 1).expect("the table is whole").dataset;
    let seconds = start.elapsed().as_secs_f64();
    let bytes = [data.train, data.validation, data.test].map(|split| match split.values {
        Values::Bytes(values) => values.len(),
        Values::Floats(values) => 4 * values.len(),
    });
    let peak = peak_megabytes().map_or("unknown".into(), |peak| format!("{peak:.1}"));
    println!("{seconds:>9.3}{:>11.1}{peak:>9}", bytes.iter().sum::<usize>() as f64 / 1e6);
}

/// The most memory that this process has held, where the system says.
fn peak_megabytes() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? * 1024.0 / 1e6)
}
