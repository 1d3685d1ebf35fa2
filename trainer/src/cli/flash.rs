//! `motenet flash`: puts new weights on a device, and leaves its firmware alone.

use std::fmt;
use std::num::NonZeroU32;
use std::ops::Range;
use std::path::PathBuf;

use motenet_core::wire::ModelId;
use motenet_sim::link::{BAUD, Link, Update};
use motenet_sim::probe::Probe;
use motenet_sim::{Board, Size};
use serde::Serialize;

use super::target::{Target, address};
use super::{Outcome, inputs, note, port, sim};
use crate::network::ModelFile;
use crate::{Result, files};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.required(false).required_unless_present("port")))]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    #[command(flatten)]
    target: Option<Target>,
    /// Where in flash a probe writes it [default: the last sectors]
    #[arg(long, value_name = "ADDR", value_parser = address, conflicts_with = "port")]
    address: Option<u32>,
    /// Erase the sectors even if they hold something other than a model
    #[arg(long, conflicts_with = "port")]
    force: bool,
    /// Which probe to use, if there are several
    #[arg(long, value_name = "VID:PID[:SERIAL]", conflicts_with = "port")]
    probe: Option<String>,
    /// Send it to loader firmware on this serial port, instead of using a probe
    #[arg(long, value_name = "DEVICE")]
    port: Option<String>,
    /// The port's speed
    #[arg(long, default_value_t = BAUD, requires = "port")]
    baud: NonZeroU32,
    /// A signature of the model file, for firmware that checks one
    #[arg(long, value_name = "FILE", requires = "port")]
    signature: Option<PathBuf>,
}

#[derive(Serialize)]
struct Flashed {
    model: ModelId,
    #[serde(flatten)]
    route: Route,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Route {
    Probe { address: u32, sectors: Sectors },
    Serial { port: String, replaced: ModelId, retries: usize },
}

#[derive(Serialize)]
struct Sectors(Vec<Range<u32>>);

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    if let Some(target) = &args.target {
        let fit = target.simulate(file.mote(), &[])?;
        if !fit.fits {
            return Ok(sim::outcome(&fit));
        }
    }
    let route = match (&args.port, &args.target) {
        (Some(port), _) => args.over_serial(&file, port)?,
        (None, Some(target)) => args.with_probe(file.bytes(), &Board::find(&target.board)?)?,
        (None, None) => unreachable!("clap requires --board or --port"),
    };
    Ok(Outcome::new(&Flashed { model: ModelId::of(file.bytes()), route }))
}

impl Args {
    fn with_probe(&self, model: &[u8], board: &Board) -> Result<Route> {
        let place = board.flash.place(model.len(), self.address)?;
        let probe = Probe::new(board, self.probe.as_deref())?;
        let sectors = Sectors(board.flash.covering(place.clone()).collect());
        note(format_args!("will erase {sectors}"));
        if !self.force {
            probe.check_vacant(place.clone(), model)?;
        }
        probe.write(place.start, model)?;
        Ok(Route::Probe { address: place.start, sectors })
    }

    fn over_serial(&self, file: &ModelFile, path: &str) -> Result<Route> {
        let signature = self.signature.as_deref().map(files::read).transpose()?.unwrap_or_default();
        let input = inputs::noise(file.mote().plan(), 1)?;
        let output = file.run(&input).outputs;
        let update =
            Update { mote: *file.mote(), signature: &signature, input: &input, output: &output };

        let mut link = Link::open(path, self.baud).map_err(port::failure(path))?;
        let (replaced, bar) = (link.status().model, port::progress(file.bytes().len(), "bytes"));
        link.install(&update, |sent| bar.set_position(sent as u64)).map_err(port::failure(path))?;
        Ok(Route::Serial { port: path.into(), replaced, retries: link.retries() })
    }
}

impl fmt::Display for Sectors {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let alike = self.0.chunk_by(|one, next| one.len() == next.len()).map(|run| {
            let (start, end, size) =
                (run[0].start, run[run.len() - 1].end, Size(run[0].len() as u32));
            let plural = if run.len() == 1 { "" } else { "s" };
            format!("{} sector{plural} of {size} at {start:#010x}..{end:#010x}", run.len())
        });
        f.write_str(&alike.collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Flashed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let model = self.model;
        match &self.route {
            Route::Probe { address, sectors } => {
                writeln!(f, "erased   {sectors}")?;
                writeln!(
                    f,
                    "wrote    model {model} at {address:#010x}, verified it, and reset the chip"
                )
            }
            Route::Serial { port, replaced, .. } => {
                writeln!(
                    f,
                    "sent     model {model} to {port}, where it gave the host's test output"
                )?;
                writeln!(f, "replaced model {replaced}")
            }
        }
    }
}
