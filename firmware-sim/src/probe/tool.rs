//! The `probe-rs` command. The arguments are those of its version 0.32.

use std::ffi::OsStr;
use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use crate::{Error, Result};

const INSTALL: &str = "install it from https://probe.rs, or with `cargo install probe-rs-tools \
                       --locked`; or flash the file of `motenet export --format hex` another way";

/// What probe-rs prints for the commonest failures, in lower case, and the remedy for each.
const REMEDIES: [(&[&str], &str); 2] = [
    (
        &["no connected probes", "no probe", "no debug probe", "probe not found"],
        "connect the debug probe, and check that `probe-rs list` shows it; on Linux that needs \
         the udev rules from https://probe.rs",
    ),
    (
        &["probes were found", "probe index"],
        "choose a probe from `probe-rs list` with --probe VID:PID[:SERIAL]",
    ),
];

/// A chip behind a debug probe.
pub struct Tool<'a> {
    pub chip: &'a str,
    pub probe: Option<&'a str>,
}

impl Tool<'_> {
    /// Reads whole words of memory.
    pub fn read(&self, range: Range<u32>) -> Result<Vec<u8>> {
        let (address, words) = (format!("{:#x}", range.start), (range.len() / 4).to_string());
        let printed = self.run("read", ["b32", &address, &words].map(OsStr::new))?;
        // A line may start with its address and a colon.
        let words = printed.split_whitespace().filter(|word| !word.ends_with(':'));
        let words = words.map(|word| u32::from_str_radix(word, 16).ok().map(u32::to_le_bytes));
        let bytes = words.collect::<Option<Vec<_>>>().map(Vec::into_flattened);
        bytes.filter(|bytes| bytes.len() == range.len()).ok_or_else(|| {
            Error::new(format!("`probe-rs read` did not print the {} bytes asked for", range.len()))
                .fix("update probe-rs, or use --force to write without looking first")
        })
    }

    /// Erases the sectors that a file covers, writes it, and reads it back.
    pub fn download(&self, file: &Path, address: u32) -> Result<()> {
        let address = format!("{address:#x}");
        let options = ["--binary-format", "bin", "--base-address", &address, "--verify"];
        self.run("download", options.map(OsStr::new).into_iter().chain([file.as_os_str()]))
            .map(drop)
    }

    /// Starts the firmware, which a download leaves halted.
    pub fn reset(&self) -> Result<()> {
        self.run("reset", []).map(drop)
    }

    fn run<'s>(
        &self,
        verb: &str,
        arguments: impl IntoIterator<Item = &'s OsStr>,
    ) -> Result<String> {
        let mut command = Command::new("probe-rs");
        command.args([verb, "--chip", self.chip, "--non-interactive"]).stdin(Stdio::null());
        if let Some(probe) = self.probe {
            command.args(["--probe", probe]);
        }
        let output =
            command.args(arguments).output().map_err(Error::starting("probe-rs", INSTALL))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let cause = String::from_utf8_lossy(&output.stderr);
        let lower = cause.to_lowercase();
        let remedy =
            REMEDIES.iter().find(|(signs, _)| signs.iter().any(|sign| lower.contains(sign)));
        let remedy =
            remedy.map_or("check the probe, the board's power and --board", |known| known.1);
        Err(Error::new(format!("`probe-rs {verb}` failed:\n{}", cause.trim())).fix(remedy))
    }
}
