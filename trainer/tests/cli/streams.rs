//! Closed pipes, full disks and odd paths: no command panics, and no file is lost.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{FileTypeExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crate::recipes::with_recipe;
use crate::support::{Finished, Folder};

const IMPORT: &str = concat!(
    "import ",
    env!("CARGO_MANIFEST_DIR"),
    "/../tests/keras/fixtures/digits.tflite --out imported.mote"
);
const WRITERS: [&str; 6] = [
    "run r.toml",
    "train r.toml",
    IMPORT,
    "predict out/r/model.mote points.csv --out answers.npy",
    "export out/r/model.mote --format hex --board microbit --out model.hex",
    "export out/r/model.mote --format rust --board microbit --out crate",
];
const READERS: [&str; 6] = [
    "--help",
    "boards",
    "inspect out/r/model.mote",
    "eval out/r/model.mote --data points.csv",
    "predict out/r/model.mote points.csv",
    "sim out/r/model.mote --board microbit",
];
const FAILURES: [(&str, i32); 4] = [
    ("new r.toml --data points.csv", 1),
    ("flash out/r/model.mote --board microbit --port missing", 1),
    ("verify out/r/model.mote --port missing", 1),
    ("nonsense", 2),
];

fn folder_with_outputs() -> Folder {
    let folder = with_recipe(16, "steps = 50");
    WRITERS.iter().for_each(|line| _ = folder.json(line));
    folder
}

fn files_under(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match std::fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => [(path.into(), std::fs::read(path).unwrap())].into(),
    }
}

#[test]
fn closed_pipes_change_no_exit_status() {
    let folder = folder_with_outputs();
    let closed = || Stdio::from(std::io::pipe().unwrap().1);
    let successes = WRITERS.into_iter().chain(READERS).chain(["new n.toml --data points.csv"]);
    for (line, status) in successes.map(|line| (line, 0)).chain(FAILURES) {
        let ended = folder.command(line).stdout(closed()).stderr(closed()).status().unwrap();
        assert_eq!(ended.code(), Some(status), "{line}");
    }
}

#[test]
fn results_that_cannot_be_printed_are_a_failure() {
    let folder = folder_with_outputs();
    for line in &READERS[1..] {
        folder.run_after("exec >/dev/full", line).exits(1).says("cannot print");
        folder.run_after("exec >/dev/full 2>/dev/full", line).exits(1);
    }
}

#[test]
fn a_full_disk_leaves_every_file_as_it_was() {
    let folder = folder_with_outputs();
    let before = files_under(&folder.path(""));
    for line in WRITERS.into_iter().chain(["new n.toml --data points.csv"]) {
        folder.run_after("trap '' XFSZ; ulimit -f 0", line).exits(1).says("cannot write");
        assert!(files_under(&folder.path("")) == before, "{line}");
    }
}

#[test]
fn an_output_that_is_a_link_or_a_pipe_stays_one() {
    let folder = Folder::with("kept.mote", "old");
    symlink("kept.mote", folder.path("imported.mote")).unwrap();
    folder.json(IMPORT);
    assert!(folder.path("imported.mote").is_symlink());

    let pipe = folder.path("imported.mote");
    std::fs::remove_file(&pipe).unwrap();
    // The reader holds stderr, so the run is over only once it has copied everything.
    folder.run_after("mkfifo imported.mote; cat imported.mote >copy & true", IMPORT).exits(0);
    assert_eq!(folder.read("copy"), folder.read("kept.mote"));
    assert!(pipe.metadata().unwrap().file_type().is_fifo());
}

#[test]
fn an_export_goes_to_a_path_that_is_not_utf8() {
    let folder = Folder::trained("linear");
    let out = folder.path(OsStr::from_bytes(b"w\xFF.bin"));
    for json in ["", "--json"] {
        let line = format!("export model.mote --format bin --board microbit {json} --out");
        Finished::of(folder.command(&line).arg(&out)).exits(0).says("w\u{FFFD}.bin");
        assert_eq!(std::fs::read(&out).unwrap(), folder.read("model.mote"));
        std::fs::remove_file(&out).unwrap();
    }
}
