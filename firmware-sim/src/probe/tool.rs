//! The `probe-rs` command. The arguments are those of its version 0.32.

use std::ops::Range;
use std::path::Path;
use std::process::{Command, Stdio};

use super::{MERGE, Probe};
use crate::{Error, Result};

const INSTALL: &str =
    "install it from https://probe.rs, or with `cargo install probe-rs-tools --locked`";

/// How probe-rs says that it found no probe, in lower case.
const NO_PROBE: &[&str] = &["no connected probes", "no probe", "no debug probe", "probe not found"];

impl Probe<'_> {
    /// Reads whole words of memory.
    pub(super) fn read(&self, range: Range<u32>) -> Result<Vec<u8>> {
        let address = format!("{:#x}", range.start);
        let printed = self.run("read", &["b32", &address, &(range.len() / 4).to_string()], None)?;
        // A line may start with its address and a colon.
        let words = printed.split_whitespace().filter(|word| !word.ends_with(':'));
        let words = words.map(|word| u32::from_str_radix(word, 16).ok().map(u32::to_le_bytes));
        let bytes = words.collect::<Option<Vec<_>>>().map(Vec::into_flattened);
        bytes.filter(|bytes| bytes.len() == range.len()).ok_or_else(|| {
            Error::new(format!("`probe-rs read` did not print the {} bytes asked for", range.len()))
                .fix("update probe-rs, or use --force to write without looking first")
        })
    }

    /// Erases these sectors, writes and verifies a model at their start, and restarts the firmware.
    pub fn write(&self, sectors: Range<u32>, model: &[u8]) -> Result<()> {
        let address = format!("{:#x}", sectors.start);
        let mut options = vec!["--binary-format", "bin", "--base-address", &address, "--verify"];
        let mut bytes = model.to_vec();
        if self.rewrites(sectors.clone()).is_some() {
            options.push("--restore-unwritten");
            // Or the end of a larger model would be restored too.
            bytes.resize(sectors.len(), self.flash.erased);
        }
        // A copy, so that the bytes written are the ones that were checked.
        let folder = crate::temporary_folder()?;
        let file = folder.path().join("model.bin");
        std::fs::write(&file, bytes).map_err(Error::at(&file))?;
        self.run("download", &options, Some(&file))?;
        // A download leaves the chip halted.
        self.run("reset", &[], None).map(drop)
    }

    fn run(&self, verb: &str, options: &[&str], file: Option<&Path>) -> Result<String> {
        let mut command = Command::new("probe-rs");
        command.args([verb, "--chip", self.chip, "--non-interactive"]).stdin(Stdio::null());
        command.args(self.selector.iter().flat_map(|probe| ["--probe", probe]));
        command.args(options).args(file);
        // With this, probe-rs erases the whole of a locked chip just to connect.
        command.env_remove("PROBE_RS_ALLOW_ERASE_ALL");
        let install = format!("{INSTALL}; or {MERGE}");
        let output = command.output().map_err(Error::starting("probe-rs", &install))?;
        if output.status.success() {
            return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
        }
        let cause = String::from_utf8_lossy(&output.stderr);
        let lower = cause.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let remedy = if says(NO_PROBE) {
            "connect the debug probe, and check that `probe-rs list` shows it; on Linux that needs \
             the udev rules from https://probe.rs"
        } else if says(&["probes were found", "probe index"]) {
            "choose a probe from `probe-rs list` with --probe VID:PID[:SERIAL]"
        } else if says(&["erase_all"]) {
            &format!("the chip is locked, and unlocking it erases the firmware; {MERGE}")
        } else if verb == "read" && self.flash.external {
            "check the probe, the board's power and --board; a probe reads external flash only once \
             firmware has set it up, and --force writes without reading"
        } else {
            "check the probe, the board's power and --board"
        };
        Err(Error::new(format!("`probe-rs {verb}` failed:\n{}", cause.trim())).fix(remedy))
    }
}
