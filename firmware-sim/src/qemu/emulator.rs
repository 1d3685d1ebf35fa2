//! Starts QEMU, and makes sure that it ends.

use std::io::Read;
use std::ops::{Deref, DerefMut};
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use crate::{Error, Isa, Machine, Result};

const POLL: Duration = Duration::from_millis(2);

/// A running QEMU. It is killed when this is dropped, and on Linux also when the thread that
/// started it dies in any other way.
pub struct Emulator(Child);

impl Emulator {
    /// Starts a firmware with semihosting and no default devices. `adjust` adds arguments, and
    /// may redirect the standard streams: stderr is piped, and the others are closed.
    pub fn start(machine: Machine, elf: &Path, adjust: impl FnOnce(&mut Command)) -> Result<Self> {
        let (program, package) = if Isa::from(machine.core()).is_riscv() {
            ("qemu-system-riscv32", "qemu-system-misc")
        } else {
            ("qemu-system-arm", "qemu-system-arm")
        };
        let install = match std::env::consts::OS {
            "macos" => "brew install qemu",
            "windows" => {
                "winget install SoftwareFreedomConservancy.QEMU, and add its folder to PATH"
            }
            _ => &format!("sudo apt-get install --no-install-recommends {package}"),
        };
        let mut command = Command::new(program);
        command.args(machine.arguments().split(' ')).args(["-nodefaults", "-display", "none"]);
        command.args(["-semihosting-config", "enable=on,target=native", "-kernel"]).arg(elf);
        adjust(command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()));
        #[cfg(target_os = "linux")]
        die_with_parent(&mut command);
        command.spawn().map(Self).map_err(Error::starting(program, install))
    }

    /// Runs a firmware until it exits with success, and gives what it printed by semihosting.
    /// Its files are in `folder`.
    pub fn run(machine: Machine, elf: &Path, folder: &Path, limit: Duration) -> Result<String> {
        let mut emulator = Self::start(machine, elf, |qemu| _ = qemu.current_dir(folder))?;
        let mut stderr = emulator.stderr.take().expect("it is piped");
        let reader = thread::spawn(move || {
            let mut bytes = Vec::new();
            let _ = stderr.read_to_end(&mut bytes);
            let text = String::from_utf8_lossy(&bytes);
            text.split_inclusive('\n').filter(|line| !is_warning(line)).collect::<String>()
        });
        let status = emulator.watch(limit, |_| false);
        let printed = reader.join().unwrap_or_default();
        match status {
            Some(status) if status.success() => Ok(printed),
            Some(_) => Err(Error::new(format!("the firmware failed:\n{printed}"))),
            None => Err(Error::new(format!("the firmware still ran after {limit:?}:\n{printed}"))),
        }
    }

    /// Waits for QEMU to exit. `None` if it was killed because `progressed` was false for as long
    /// as `patience`.
    pub fn watch(
        mut self,
        patience: Duration,
        mut progressed: impl FnMut(&mut Child) -> bool,
    ) -> Option<ExitStatus> {
        let mut last_progress = Instant::now();
        while last_progress.elapsed() < patience {
            if let Some(status) = self.try_wait().ok()? {
                return Some(status);
            }
            if progressed(&mut self) {
                last_progress = Instant::now();
            }
            thread::sleep(POLL);
        }
        None
    }
}

/// Whether QEMU itself printed this, as it does about a machine's unconnected network card.
pub(super) fn is_warning(line: &str) -> bool {
    line.starts_with("qemu-system") && line.contains(": warning: ")
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn die_with_parent(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    // SAFETY: `prctl` is one system call, which is safe to make between `fork` and `exec`.
    unsafe {
        command.pre_exec(|| {
            libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL as libc::c_ulong);
            Ok(())
        })
    };
}

impl Deref for Emulator {
    type Target = Child;

    fn deref(&self) -> &Child {
        &self.0
    }
}

impl DerefMut for Emulator {
    fn deref_mut(&mut self) -> &mut Child {
        &mut self.0
    }
}

impl Drop for Emulator {
    fn drop(&mut self) {
        let _ = self.kill();
        let _ = self.wait();
    }
}
