//! Keeps an emulated board running behind a serial device.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::process::Stdio;
use std::time::Duration;

use tempfile::TempDir;

use super::SerialFirmware;
use crate::link::{BAUD, Link};
use crate::qemu::Emulator;
use crate::{Error, Result};

/// A running board. It stops when this is dropped.
pub struct Server {
    pub port: String,
    emulator: Emulator,
    /// QEMU looks for a new user of an unused device only once a second.
    _held_open: File,
    /// QEMU's working folder, where a fault leaves its report.
    _folder: TempDir,
}

impl Server {
    /// Starts the board, and waits until it answers.
    pub fn start(firmware: &SerialFirmware) -> Result<Self> {
        if cfg!(not(unix)) {
            return Err(Error::new("serving needs a pseudo-terminal, which this system lacks")
                .fix("run motenet under WSL"));
        }
        let folder = crate::temporary_folder()?;
        let mut emulator = Emulator::start(firmware.machine, &firmware.elf, |qemu| {
            qemu.args(["-serial", "pty"]).current_dir(folder.path()).stdout(Stdio::piped());
        })?;
        let lines = BufReader::new(emulator.stdout.as_mut().expect("it is piped")).lines();
        let announced = |line: String| {
            Some(line.strip_prefix("char device redirected to ")?.split(' ').next()?.to_owned())
        };
        let port = lines.map_while(std::io::Result::ok).find_map(announced);
        let port = port.ok_or_else(|| stopped(&mut emulator))?;
        let held_open = hold(&port).map_err(Error::at(port.as_ref()))?;
        Link::open(&port, BAUD).map_err(|error| Error::new(format!("{port}: {error}")))?;
        Ok(Self { port, emulator, _held_open: held_open, _folder: folder })
    }

    /// Runs until QEMU quits or `stop` gives true. `stop` should block for the time that it is given.
    pub fn run(mut self, mut stop: impl FnMut(Duration) -> bool) -> Result<()> {
        while !stop(Duration::from_millis(100)) {
            match self.emulator.try_wait() {
                Ok(None) => {}
                Ok(Some(status)) if status.success() => break,
                _ => return Err(stopped(&mut self.emulator)),
            }
        }
        Ok(())
    }
}

fn stopped(emulator: &mut Emulator) -> Error {
    let printed = emulator.stderr.take().and_then(|stderr| std::io::read_to_string(stderr).ok());
    let message = format!("the emulated board has stopped\n{}", printed.unwrap_or_default());
    Error::new(message.trim_end())
}

/// Opens a terminal without making it this process's own.
fn hold(path: &str) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, libc::O_NOCTTY);
    options.read(true).open(path)
}
