//! `motenet export`: checks that a model fits, then writes it for a firmware or a flashing tool.

use std::fmt;
use std::ops::Range;
use std::path::PathBuf;

use clap::ValueEnum;
use motenet_core::file::Mote;
use motenet_sim::build::Target;
use motenet_sim::{Board, Firmware, Footprint};
use serde::Serialize;

use super::target::{TargetArgs, address};
use super::{Outcome, inputs, sim, spinner, warn};
use crate::export::{Library, Place, check_name, folder, image};
use crate::network::ModelFile;
use crate::{Error, Failure, Result, files};

#[derive(clap::Args)]
pub struct Args {
    /// The .mote file
    model: PathBuf,
    /// What to write
    #[arg(long)]
    format: Format,
    /// The folder for `c` and `rust`, and the file for the other formats
    #[arg(long)]
    out: PathBuf,
    #[command(flatten)]
    target: TargetArgs,
    /// What the library and its symbols are called [default: the model file's name]
    #[arg(long)]
    name: Option<String>,
    /// Where in flash the weights go [default: the last sectors that nothing keeps]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    address: Option<u32>,
    /// Merge the weights into this firmware, for a loader that erases the whole chip
    #[arg(long, value_name = "FIRMWARE.hex")]
    into: Option<PathBuf>,
    /// Build a C library for only some firmware [default: for every float ABI]
    #[arg(long)]
    float_abi: Option<FloatAbi>,
    /// Put `model!`, `Learner` and every core's kernels in a Rust crate too
    #[arg(long)]
    full_core: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum, Serialize)]
#[serde(rename_all = "lowercase")]
enum Format {
    /// A no_std crate
    Rust,
    /// A header and a static library. `--board host` builds it for the desktop
    C,
    /// The weights alone, as they lie in flash
    Bin,
    /// The weights alone, as Intel HEX
    Hex,
    /// The weights alone, for a UF2 bootloader's drive
    Uf2,
    /// A whole firmware that answers on the serial port
    Elf,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum FloatAbi {
    /// Only the build that uses the FPU
    Hard,
    /// The same as the default
    Softfp,
    /// Only the build that leaves the FPU alone
    Soft,
}

#[derive(Serialize)]
struct Exported {
    format: Format,
    board: String,
    /// As text, since JSON cannot hold a path that is not UTF-8.
    files: Vec<String>,
    /// Where weights go in flash.
    address: Option<u32>,
    flash_bytes: Option<usize>,
    ram_bytes: Option<usize>,
    #[serde(flatten)]
    footprint: Option<Footprint>,
    #[serde(skip)]
    place: Option<Range<u32>>,
}

pub fn run(args: Args) -> Result<Outcome> {
    let is_library = matches!(args.format, Format::Rust | Format::C);
    if is_library && args.target.firmware == Firmware::Loader {
        let cause = "a library is fixed firmware, built for one architecture";
        return Err(usage(cause, "leave out --firmware loader"));
    }
    if args.into.is_some() && !matches!(args.format, Format::Hex | Format::Bin) {
        return Err(usage("only hex and bin can hold your firmware too", "leave out --into"));
    }
    if args.format == Format::Elf && args.address.is_some() {
        return Err(usage("a whole firmware has its model built in", "leave out --address"));
    }
    if args.full_core && args.format != Format::Rust {
        return Err(usage("only a Rust export holds a copy of the core", "leave out --full-core"));
    }
    let file = ModelFile::open(&args.model)?;
    let mote = file.mote();
    if is_library && args.target.board == "host" {
        let files = args.library(mote, (Target::Host, None), 0, None)?;
        return Ok(args.exported("host", files, None, None));
    }

    let limited = args.target.board()?;
    let fpu = if args.float_abi == Some(FloatAbi::Soft) { Some(false) } else { limited.fpu };
    let simulation = args.target.simulate_on(
        &Board { fpu, ..limited },
        mote,
        &inputs::noise(mote.plan(), 1)?,
    )?;
    if !simulation.fits {
        return Ok(sim::outcome(&simulation));
    }
    // --flash limits the model's share, and does not move the end of the chip's flash.
    let board = Board::find(&args.target.board)?;
    let mut files = vec![args.out.clone()];
    let mut footprint = simulation.footprint;
    let place = match args.format {
        Format::Rust | Format::C => {
            let place = board.flash.place(mote.bytes().len(), args.address)?;
            board.flash.warnings(&place).for_each(warn);
            let crowded = args.check_room(&board, &footprint, &place).err();
            crowded.iter().for_each(|error| {
                warn(format_args!("the library has no place for retrained weights: {error}"))
            });
            let place = (board.flash.mapped && crowded.is_none()).then_some(place);
            let targets = args.compiler_targets(&board)?;
            let stored = place.clone().map(|range| Place::new(range, &board));
            files = args.library(mote, targets, footprint.stack_bytes, stored)?;
            place
        }
        Format::Bin | Format::Hex | Format::Uf2 => {
            // Merging sees the real firmware.
            if args.into.is_none() {
                args.check_room(
                    &board,
                    &footprint,
                    &board.flash.place(mote.bytes().len(), args.address)?,
                )?;
            }
            Some(args.weights(mote.bytes(), &board)?)
        }
        Format::Elf => {
            let firmware = args.target.serial_firmware(mote)?;
            args.write_out(&files::read(&firmware.elf)?)?;
            footprint = firmware.footprint;
            None
        }
    };
    Ok(args.exported(&board.name, files, place, Some(footprint)))
}

fn usage(message: impl fmt::Display, fix: impl fmt::Display) -> Error {
    Error::new(message).fix(fix).kind(Failure::Usage)
}

impl Args {
    /// Fails if the default place lies in a firmware that has this model built in, as a library's has.
    fn check_room(&self, board: &Board, footprint: &Footprint, place: &Range<u32>) -> Result<()> {
        let (needed, below) =
            (footprint.flash_bytes(), place.start.saturating_sub(board.flash.usable().start));
        if self.address.is_some() || needed <= below as usize {
            return Ok(());
        }
        let Range { start, end } = place;
        let cause = format!(
            "weights at {start:#x}..{end:#x} would overwrite the firmware, which takes {}{needed} bytes \
             with its built-in model, and has {below} below them",
            footprint.hedge()
        );
        let fix = format!(
            "use a smaller model or a larger board, or --address {start:#x} if your firmware ends below that"
        );
        Err(Error::new(cause).fix(fix).kind(Failure::DoesNotFit))
    }

    /// What a library is built for, and any second build for firmware that leaves the FPU alone.
    fn compiler_targets(&self, board: &Board) -> Result<(Target, Option<Target>)> {
        let [own, soft] = [board.isa(), board.isa().without_fpu()].map(Target::Chip);
        match self.float_abi {
            Some(FloatAbi::Hard) if own == soft => {
                return Err(usage(format!("{} has no FPU", board.name), "leave out --float-abi"));
            }
            Some(FloatAbi::Hard) => return Ok((own, None)),
            Some(FloatAbi::Soft) => return Ok((soft, None)),
            _ if own == soft || self.format == Format::Rust => return Ok((own, None)),
            Some(FloatAbi::Softfp) | None => {}
        }
        let (only, left_out, missing) = match (own.require(), soft.require()) {
            (Ok(()), Ok(())) => return Ok((own, Some(soft))),
            (Ok(()), Err(missing)) => (own, "for firmware that leaves the FPU alone", missing),
            (Err(missing), Ok(())) => (soft, "that uses the FPU", missing),
            (Err(missing), Err(_)) => return Err(missing),
        };
        warn(format_args!("the library has no build {left_out}, because {missing}"));
        Ok((only, None))
    }

    /// Writes a library, and gives the files that a user deals with.
    fn library(
        &self,
        mote: &Mote,
        (target, soft): (Target, Option<Target>),
        measured_stack_bytes: usize,
        stored: Option<Place>,
    ) -> Result<Vec<PathBuf>> {
        let stem = self.model.file_stem().unwrap_or_default().to_string_lossy();
        let stem = stem.replace(['-', '.', ' '], "_");
        let default_name = if check_name(&stem).is_ok() { &stem } else { "model" };
        let name = self.name.as_deref().unwrap_or(default_name);
        check_name(name)?;
        let library = Library { mote, name, target, measured_stack_bytes, stored };
        let _waiting = spinner("building the library");
        let tree = if self.format == Format::C {
            library.c(soft)?
        } else {
            library.rust(self.full_core)?
        };
        folder::write(&self.out, &tree)?;
        let own = tree.keys().filter(|path| !path.starts_with("core/"));
        Ok(own.map(|path| self.out.join(path)).collect())
    }

    /// Writes the weights, alone or in a firmware, and gives the sectors that they take.
    fn weights(&self, model: &[u8], board: &Board) -> Result<Range<u32>> {
        let weights = image::Weights { model, board, address: self.address };
        let image = match self.format {
            Format::Uf2 => weights.uf2()?,
            Format::Hex => weights.hex(self.into.as_deref())?,
            _ => weights.bin(self.into.as_deref())?,
        };
        files::check_apart(&self.out, &self.into)?;
        self.write_out(&image.bytes)?;
        image.warnings.iter().for_each(super::warn);
        if self.format == Format::Bin && self.into.is_some() {
            super::note(format_args!("the file starts with the firmware, at {:#x}", image.origin));
        }
        Ok(image.place)
    }

    fn write_out(&self, bytes: &[u8]) -> Result<()> {
        files::check_apart(&self.out, [&self.model])?;
        files::write(&self.out, bytes)
    }

    fn exported(
        &self,
        board: &str,
        files: Vec<PathBuf>,
        place: Option<Range<u32>>,
        footprint: Option<Footprint>,
    ) -> Outcome {
        Outcome::new(&Exported {
            format: self.format,
            board: board.into(),
            files: files.iter().map(|file| file.display().to_string()).collect(),
            address: place.as_ref().map(|place| place.start),
            flash_bytes: footprint.map(|footprint| footprint.flash_bytes()),
            ram_bytes: footprint.map(|footprint| footprint.ram_bytes()),
            footprint,
            place,
        })
    }
}

impl fmt::Display for Exported {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.files.iter().try_for_each(|file| writeln!(f, "wrote    {file}"))?;
        if let Some(needs) = self.footprint {
            write!(f, "needs    {}{} bytes of flash", needs.hedge(), needs.flash_bytes())?;
            writeln!(f, " and {} of RAM on {}", needs.ram_bytes(), self.board)?;
        }
        let Some(Range { start, end }) = self.place else { return Ok(()) };
        if matches!(self.format, Format::Rust | Format::C) {
            writeln!(
                f,
                "weights  retrained ones go at {start:#x}..{end:#x}, which the .ld file guards"
            )
        } else {
            writeln!(f, "address  {start:#x}, for a library exported with --address {start:#x}")
        }
    }
}
