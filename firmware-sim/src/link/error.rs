//! How talking to a device fails, and what to do about it.

use std::io::{self, ErrorKind};
use std::time::Duration;

use motenet_core::wire::{CHUNK_BYTES, Refusal};

/// A failure of the serial link, or the device's refusal.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    /// The serial device did not open.
    #[error("cannot open it: {0}")]
    Open(io::Error),
    /// It stopped working.
    #[error("the connection was lost: {0}")]
    Port(io::Error),
    /// Nothing came back in this time.
    #[error("the device did not answer within {0:?}")]
    Silent(Duration),
    /// Bytes came back, but never the reply.
    #[error("the device sends bytes, but no whole reply")]
    Garbled,
    /// A whole reply made no sense.
    #[error("the device's reply is not one that this motenet knows")]
    Confused,
    /// A signature does not fit a message.
    #[error("a signature may have at most {CHUNK_BYTES} bytes")]
    TooLong,
    /// The device said no.
    #[error("the device refused: {0}")]
    Refused(Refusal),
}

impl LinkError {
    /// The remedy.
    pub fn fix(&self) -> &'static str {
        match self {
            Self::Open(error) if error.kind() == ErrorKind::PermissionDenied => {
                "give your user access to it; on Linux, join the group `dialout` or `uucp`"
            }
            Self::Open(error) if error.kind() == ErrorKind::WouldBlock => {
                "close the terminal or the other motenet that is using it"
            }
            Self::Open(_) => {
                "name a serial device that no other program holds, such as /dev/ttyACM0 or COM3"
            }
            Self::Port(_) => "check the cable and the board's power, and try again",
            Self::Silent(_) | Self::Garbled => {
                "check the cable and --baud, and that the firmware answers motenet's messages, as \
                 that of `motenet export --format elf` does"
            }
            Self::Confused
            | Self::Refused(Refusal::OtherFormat(_) | Refusal::UnknownSection(_)) => {
                "build the firmware with this version of motenet"
            }
            Self::TooLong => "give the signature as raw bytes",
            Self::Refused(refusal) => match refusal {
                Refusal::NoSlots | Refusal::OtherModel => {
                    "use loader firmware with slots, or flash new firmware with a probe"
                }
                Refusal::SlotTooSmall { .. } | Refusal::ArenaTooSmall { .. } => {
                    "use a smaller model, or give the firmware more room"
                }
                Refusal::MissingKernels(_) => "build the firmware with those kernels",
                Refusal::BadSignature => "sign this model file, and pass --signature FILE",
                Refusal::InputChanged => "pause the application's inference while the host talks",
                Refusal::FlashFailed => "check that the slots are not write-protected or worn out",
                _ => "try again; the device still has a whole model",
            },
        }
    }
}
