//! `motenet sim --serve`: an emulated board behind a serial device, until Ctrl-C.

use std::fmt;
use std::sync::mpsc;

use motenet_core::file::Mote;
use motenet_sim::serial::Server;
use serde::Serialize;

use super::Outcome;
use super::target::Target;
use crate::{Error, Result};

#[derive(Serialize)]
struct Serving {
    port: String,
    board: String,
}

pub fn run(mote: &Mote, target: &Target) -> Result<Outcome> {
    let server = Server::start(&target.serial_firmware(mote)?)?;
    let (interrupt, interrupted) = mpsc::channel();
    ctrlc::set_handler(move || _ = interrupt.send(())).map_err(Error::new)?;
    let serving = Serving { port: server.port.clone(), board: target.board()?.name };
    let serve = move || Ok(server.run(|wait| interrupted.recv_timeout(wait).is_ok())?);
    Ok(Outcome::new(&serving).then(serve))
}

impl fmt::Display for Serving {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} answers on {} until Ctrl-C", self.board, self.port)
    }
}
