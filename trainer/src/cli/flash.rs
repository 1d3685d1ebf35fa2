//! `motenet flash`: puts new weights on a device, and leaves its firmware alone.

use std::num::NonZeroU32;
use std::ops::Range;
use std::path::PathBuf;

use motenet_core::wire::ModelId;
use motenet_sim::link::{BAUD, Link, LinkError, Update};
use motenet_sim::probe::Probe;
use motenet_sim::{Board, Size};
use serde_json::json;

use super::target::{TargetArgs, address};
use super::{Outcome, inputs, note, progress_bar, sim, warn};
use crate::network::ModelFile;
use crate::{Result, files};

#[derive(clap::Args)]
#[command(mut_arg("board", |board| board.required(false).required_unless_present("port")))]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    #[command(flatten)]
    target: Option<TargetArgs>,
    /// Where in flash a probe writes it [default: the last sectors that nothing keeps]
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

pub fn run(args: Args) -> Result<Outcome> {
    let file = ModelFile::open(&args.model)?;
    if let Some(target) = &args.target {
        let fit = target.simulate(file.mote(), &inputs::noise(file.mote().plan(), 1)?)?;
        if !fit.fits {
            return Ok(sim::outcome(&fit));
        }
    }
    match (&args.port, &args.target) {
        (Some(port), _) => args.over_serial(&file, port),
        (None, Some(target)) => args.with_probe(file.bytes(), &Board::find(&target.board)?),
        (None, None) => unreachable!("clap requires --board or --port"),
    }
}

impl Args {
    fn with_probe(&self, bytes: &[u8], board: &Board) -> Result<Outcome> {
        let place = board.flash.place(bytes.len(), self.address)?;
        let address = place.start;
        let probe = Probe::new(board, self.probe.as_deref())?;
        board.flash.warnings(&place).for_each(warn);
        let sectors = Vec::from_iter(board.flash.covering(place.clone()));
        let erased = describe(&sectors);
        note(format_args!("will erase {erased}"));
        if let Some(Range { start, end }) = probe.rewrites(place.clone()) {
            note(format_args!(
                "probe-rs erases all of {start:#010x}..{end:#010x}, and writes the rest back; keep \
                 the power on"
            ));
        }
        if !self.force {
            probe.check_vacant(place.clone(), bytes)?;
        }
        probe.write(place, bytes)?;

        let model = ModelId::of(bytes);
        let wrote = format!("model {model} at {address:#010x}, verified it, and reset the chip");
        let json = json!({ "model": model, "address": address, "sectors": sectors });
        Ok(Outcome::from_parts(format!("erased   {erased}\nwrote    {wrote}"), json))
    }

    fn over_serial(&self, file: &ModelFile, port: &str) -> Result<Outcome> {
        let signature = &self.signature.as_deref().map_or(Ok(Vec::new()), files::read)?;
        let input = &inputs::noise(file.mote().plan(), 1)?;
        let output = &file.run(input).outputs;
        let update = Update { mote: *file.mote(), signature, input, output };

        let mut link = Link::open(port, self.baud).map_err(LinkError::on(port))?;
        let old = link.status().model;
        let bar = progress_bar(file.bytes().len(), "bytes");
        link.install(&update, |sent| bar.set_position(sent as u64)).map_err(LinkError::on(port))?;

        let new = ModelId::of(file.bytes());
        let sent = format!("model {new} to {port}, where it gave the host's test output");
        let retries = link.retries();
        let json = json!({ "model": new, "port": port, "replaced": old, "retries": retries });
        Ok(Outcome::from_parts(format!("sent     {sent}\nreplaced model {old}"), json))
    }
}

/// Names each run of sectors that have the same size.
fn describe(sectors: &[Range<u32>]) -> String {
    let runs = sectors.chunk_by(|one, next| one.len() == next.len()).map(|run| {
        let span = format!("{:#010x}..{:#010x}", run[0].start, run[run.len() - 1].end);
        let plural = if run.len() == 1 { "" } else { "s" };
        format!("{} sector{plural} of {} at {span}", run.len(), Size(run[0].len() as u32))
    });
    Vec::from_iter(runs).join(", ")
}
