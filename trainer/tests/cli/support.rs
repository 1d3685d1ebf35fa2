//! Runs the binary in a folder of its own, as a user would.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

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

    /// The command, not yet started. `line` is split at spaces; add other arguments to the result.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_motenet"));
        command.current_dir(self.0.path()).args(line.split_whitespace());
        command
    }

    /// Runs a command to its end, after the shell's commands in `setup`, such as `ulimit`.
    #[cfg(target_os = "linux")]
    #[track_caller]
    pub fn run_after(&self, setup: &str, line: &str) -> Finished {
        let script = format!("{setup}; exec \"$0\" {line}");
        let arguments = ["-c", &script, env!("CARGO_BIN_EXE_motenet")];
        Finished::of(Command::new("sh").current_dir(self.0.path()).args(arguments))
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

    /// Checks the exit status.
    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        assert_eq!(self.status, status, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Checks that one of the two streams holds `words`.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let Self { stdout, stderr, .. } = &self;
        assert!(
            stdout.contains(words) || stderr.contains(words),
            "no {words:?}:\n{stdout}\n{stderr}"
        );
        self
    }

    /// The one object that `--json` printed.
    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
