//! Opens a serial device.

use std::time::Duration;

use motenet_core::wire::FRAME_BYTES;
use serialport::SerialPort;

use super::LinkError;

pub type Port = Box<dyn SerialPort>;

/// Opens a device for this process alone, with eight data bits, no parity and one stop bit. Gives
/// it with the time that its reads wait: enough for a request, its handling and its reply.
pub fn open(path: &str, baud: u32) -> Result<(Port, Duration), LinkError> {
    let on_the_wire = Duration::from_secs(2 * 10 * FRAME_BYTES as u64) / baud;
    let tick = Duration::from_millis(150) + on_the_wire;
    // On macOS a pseudo-terminal, as `--serve` makes, refuses any speed. 0 sets none.
    let has_no_speed = cfg!(target_os = "macos") && path.starts_with("/dev/ttys");
    let settings = serialport::new(path, if has_no_speed { 0 } else { baud }).timeout(tick);
    Ok((open_alone(settings).map_err(LinkError::Open)?, tick))
}

/// A terminal's own exclusive mode outlives a killed process on a pseudo-terminal, and would lock
/// out the next. A file lock ends with its holder.
#[cfg(unix)]
#[allow(unsafe_code)]
fn open_alone(settings: serialport::SerialPortBuilder) -> std::io::Result<Port> {
    use std::os::fd::{AsRawFd, BorrowedFd};
    let port = settings.exclusive(false).open_native()?;
    // SAFETY: `port` keeps the descriptor open for longer than this statement.
    let twin = unsafe { BorrowedFd::borrow_raw(port.as_raw_fd()) }.try_clone_to_owned()?;
    std::fs::File::from(twin).try_lock()?;
    Ok(Box::new(port))
}

/// Windows always opens a port exclusively. Unlike Unix it leaves DTR low, and many USB devices then stay silent.
#[cfg(not(unix))]
fn open_alone(settings: serialport::SerialPortBuilder) -> std::io::Result<Port> {
    Ok(settings.dtr_on_open(true).open()?)
}
