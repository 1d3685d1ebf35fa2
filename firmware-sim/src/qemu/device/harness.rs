//! The host's side of `firmware/harness.rs`: one start of QEMU, from its orders to its results.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::ops::Range;
use std::path::Path;
use std::process::{ExitStatus, Stdio};
use std::thread;

use super::Device;
use crate::cycles::Trace;
use crate::qemu::emulator::{Emulator, is_warning};
use crate::{Error, Firmware, Result};

/// One run of the model.
pub struct Order<'a> {
    pub input: &'a [u8],
    pub steps: usize,
    /// The parts of the arena to send back afterwards.
    pub wanted: [Range<usize>; 2],
}

/// What the firmware sent back.
pub struct Results {
    /// What each order wanted, one after another.
    pub bytes: Vec<u8>,
    pub stack_bytes: usize,
}

impl Device<'_> {
    /// Starts the firmware, and waits for it to carry out the orders. `trace` reads what it ran.
    pub(super) fn execute(&self, orders: &[Order], trace: Option<&mut Trace>) -> Result<Results> {
        let folder = crate::temporary_folder()?;
        let folder = folder.path();
        let write =
            |name, bytes: &[u8]| fs::write(folder.join(name), bytes).map_err(Error::at(folder));
        write("orders", &encode(orders))?;
        let model = if self.firmware == Firmware::Loader { self.mote.bytes() } else { &[] };
        // QEMU refuses to load an empty file.
        write("flash", &[model, &self.raw_values, &[0]].concat())?;
        let address = self.image.symbol("_free_flash")?.start;
        let mut arguments = format!("-device loader,file=flash,addr={address},force-raw=on");
        match trace {
            Some(_) => arguments += " -d in_asm -monitor stdio",
            None => write("go", &[])?,
        }
        let monitor = if trace.is_some() { Stdio::piped() } else { Stdio::null() };
        let emulator = Emulator::start(self.machine, &self.elf, |qemu| {
            qemu.current_dir(folder).args(arguments.split_whitespace()).stdin(monitor);
        })?;
        let (status, complaint) = self.follow(emulator, folder, trace);

        let results = fs::read(folder.join("results")).unwrap_or_default();
        let wanted = |order: &Order| order.wanted.iter().map(Range::len).sum::<usize>();
        // The model's checksum comes first, and the stack's depth last.
        let whole = status.is_some_and(|status| status.success())
            && results.len() == 8 + orders.iter().map(wanted).sum::<usize>()
            && words(&results).next() == Some(self.mote.checksum());
        let Some((sent, &depth)) = results.split_last_chunk().filter(|_| whole) else {
            return Err(self.diagnose(folder, status, &complaint, !results.is_empty()));
        };
        Ok(Results { bytes: sent[4..].to_vec(), stack_bytes: u32::from_le_bytes(depth) as usize })
    }

    /// Gives how QEMU ended, and the first thing that it complained of.
    fn follow(
        &self,
        mut emulator: Emulator,
        folder: &Path,
        mut trace: Option<&mut Trace>,
    ) -> (Option<ExitStatus>, String) {
        let stderr = emulator.stderr.take().expect("it is piped");
        let mut log = BufReader::with_capacity(1 << 16, stderr);
        let mut monitor = emulator.stdin.take();
        thread::scope(|scope| {
            let reader = scope.spawn(move || {
                let mut line = String::new();
                let mut complaint = String::new();
                while log.read_line(&mut line).is_ok_and(|bytes| bytes > 0) {
                    if line.starts_with("qemu") && !is_warning(&line) && complaint.is_empty() {
                        complaint = line.trim().into();
                    } else if let Some(trace) = &mut trace {
                        trace.read(&line);
                    }
                    line.clear();
                }
                complaint
            });
            let mut sent = 0;
            let status = emulator.watch(self.patience, |_| {
                let now = fs::metadata(folder.join("results")).map_or(0, |file| file.len());
                if let Some(monitor) = monitor.as_mut().filter(|_| sent == 0 && now > 0) {
                    // Checking a large model would swamp the log, so it starts only now. Saving a
                    // byte of memory then makes the file that the firmware is waiting for.
                    let _ = monitor.write_all(b"log in_asm,exec,nochain\npmemsave 0 1 go\n");
                }
                std::mem::replace(&mut sent, now) < now
            });
            (status, reader.join().unwrap_or_default())
        })
    }

    fn diagnose(
        &self,
        folder: &Path,
        status: Option<ExitStatus>,
        complaint: &str,
        started: bool,
    ) -> Error {
        let fault = fs::read(folder.join("fault")).unwrap_or_default();
        let (_, ram) = self.machine.memory();
        let room = ram.len().saturating_sub(self.image.static_bytes).min(PAINTED_BYTES);
        let cause = match (&words(&fault).collect::<Vec<_>>()[..], status) {
            (&[_, depth], _) if depth as usize >= room => {
                format!("overflowed its stack, which passed {depth} bytes")
            }
            (&[address, _], _) => format!("faulted at {}", self.image.describe(address)),
            (_, None) => format!("hung: it sent nothing for {:.0?}", self.patience),
            _ if complaint.contains("Lockup") => {
                format!("faulted while handling a fault ({complaint})")
            }
            _ if !complaint.is_empty() => return Error::new(format!("QEMU failed: {complaint}")),
            (_, Some(status)) if started => format!("stopped before it had finished ({status})"),
            (_, Some(status)) => format!("did not accept the model ({status})"),
        };
        let elf = self.elf.display();
        Error::new(format!("the firmware {cause}"))
            .fix(format!("this is a fault in motenet: please report it, with the model and {elf}"))
    }
}

/// The most stack that the firmware's runtime can measure.
const PAINTED_BYTES: usize = 64 << 10;

fn encode(orders: &[Order]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for Order { input, steps, wanted: [first, second] } in orders {
        let words = [*steps, first.start, first.len(), second.start, second.len()];
        bytes.extend(words.map(|word| (word as u32).to_le_bytes()).as_flattened());
        bytes.extend(*input);
    }
    bytes
}

fn words(bytes: &[u8]) -> impl Iterator<Item = u32> {
    bytes.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word))
}
