//! Runs the binary in a folder of its own, as a user would.

use std::path::{Path, PathBuf};
use std::process::Command;

use motenet::network::ModelFile;
use serde_json::Value;

/// The repository's root.
pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// The bytes of one of the Keras fixtures.
pub fn fixture(name: &str) -> Vec<u8> {
    std::fs::read(format!("{ROOT}/tests/keras/fixtures/{name}.tflite")).unwrap()
}

pub fn number(value: &Value) -> f64 {
    value.as_f64().unwrap_or_else(|| panic!("{value} is not a number"))
}

/// The contents of a model file, followed by their CRC.
pub fn with_crc(contents: &[u8]) -> Vec<u8> {
    [contents, &motenet_core::file::CRC.checksum(contents).to_le_bytes()].concat()
}

/// An empty working folder, removed when dropped.
pub struct Folder(tempfile::TempDir);

/// What a finished command left on its streams.
#[derive(Debug)]
pub struct Finished {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Folder {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A folder with one file.
    pub fn with(name: &str, contents: impl AsRef<[u8]>) -> Self {
        let folder = Self::new();
        folder.write(name, contents);
        folder
    }

    /// A folder with the `model.mote` and `float.mote` that `train` makes from these arguments.
    pub fn trained(arguments: &str) -> Self {
        let folder = Self::new();
        folder.json(&format!("train {arguments} --out ."));
        folder
    }

    /// A folder with a copy of each file in another.
    pub fn copy_of(source: impl AsRef<Path>) -> Self {
        let folder = Self::new();
        for file in std::fs::read_dir(source).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), folder.path(file.file_name())).unwrap();
        }
        folder
    }

    /// The full path of something in the folder.
    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file, and any folders above it.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        motenet::files::write(&self.path(name), contents.as_ref()).unwrap();
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> Vec<u8> {
        motenet::files::read(&self.path(name)).unwrap()
    }

    pub fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name)).unwrap()
    }

    /// Opens `{name}.mote`.
    pub fn model(&self, name: &str) -> ModelFile {
        ModelFile::open(&self.path(format!("{name}.mote"))).unwrap()
    }

    /// The command, not yet started. `line` is split at spaces; add other arguments to the result.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_motenet"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Another program than motenet, to be started in the folder. `line` is split at spaces.
    pub fn tool(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = Command::new(words.next().unwrap());
        command.current_dir(self.0.path()).args(words);
        command
    }

    /// Runs a command to its end, after the shell's commands in `setup`, such as `ulimit`.
    #[cfg(target_os = "linux")]
    #[track_caller]
    pub fn run_after(&self, setup: &str, line: &str) -> Finished {
        let script = format!("{setup}; exec \"$0\" {line}");
        Finished::of(self.tool("sh -c").args([&script, env!("CARGO_BIN_EXE_motenet")]))
    }

    /// Runs a command to its end.
    #[track_caller]
    pub fn run(&self, line: &str) -> Finished {
        Finished::of(&mut self.command(line))
    }

    /// Runs a command with `--json`, checks that it succeeds, and gives its object.
    #[track_caller]
    pub fn json(&self, line: &str) -> Value {
        Finished::of(self.command(line).arg("--json")).exits(0).json()
    }
}

impl Finished {
    #[track_caller]
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        Self {
            status: output.status.code().expect("no signal ends the command"),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that one of the two streams holds `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        let is_said = stdout.contains(words) || stderr.contains(words);
        assert!(is_said, "no {words:?}:\n{stdout}\n{stderr}");
        self
    }

    /// The one object that `--json` printed.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
