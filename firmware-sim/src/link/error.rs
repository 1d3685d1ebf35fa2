//! How talking to a device fails, and what to do about it.

use std::io::{self, ErrorKind};
use std::time::Duration;

use motenet_core::wire::CHUNK_BYTES;
use motenet_core::wire::Refusal::{self, *};

use crate::{Error, Failure};

/// A failure of the serial link, or the device's refusal.
#[derive(Debug, thiserror::Error)]
pub enum LinkError {
    #[error("cannot open it: {0}")]
    Open(io::Error),
    #[error("the connection was lost: {0}")]
    Port(io::Error),
    #[error("the device did not answer within {0:?}")]
    Silent(Duration),
    #[error("the device sends bytes, but no whole reply")]
    Garbled,
    #[error("the device's reply is not one that this motenet knows")]
    Confused,
    #[error("a signature may have at most {CHUNK_BYTES} bytes")]
    TooLong,
    #[error("the device refused: {0}")]
    Refused(Refusal),
}

impl LinkError {
    /// Names the port that a failure came from, and adds its remedy and exit status, for `map_err`.
    pub fn on(port: &str) -> impl Fn(Self) -> Error {
        move |error| {
            let kind = match error {
                Self::Refused(SlotTooSmall { .. } | ArenaTooSmall { .. }) => Failure::DoesNotFit,
                Self::Refused(WrongOutput) => Failure::Mismatch,
                _ => Failure::Other,
            };
            Error::new(format!("{port}: {error}")).fix(error.fix()).kind(kind)
        }
    }

    fn fix(&self) -> &'static str {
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
            Self::Confused | Self::Refused(OtherFormat(_) | UnknownSection(_)) => {
                "build the firmware with this version of motenet"
            }
            Self::TooLong => "give the signature as raw bytes",
            Self::Refused(refusal) => match refusal {
                NoSlots | OtherModel => {
                    "use loader firmware with slots, or flash new firmware with a probe"
                }
                SlotTooSmall { .. } | ArenaTooSmall { .. } => {
                    "use a smaller model, or give the firmware more room"
                }
                MissingKernels(_) => "build the firmware with those kernels",
                BadSignature => "sign this model file, and pass --signature FILE",
                InputChanged => "pause the application's inference while the host talks",
                FlashFailed => "check that the slots are not write-protected or worn out",
                _ => "try again; the device still has a whole model",
            },
        }
    }
}
