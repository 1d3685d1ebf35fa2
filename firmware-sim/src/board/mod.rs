//! Boards, as data. The built-in ones are the TOML files in `boards/`, in the format that users write.

mod cpu;
mod flash;
mod machine;
mod place;
mod size;

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::LazyLock;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use crate::{Error, Result, nearest};
pub use cpu::{Core, Isa, Pipeline};
pub use flash::{Flash, Kept};
pub use machine::Machine;
pub use size::Size;

const MAX_FILE_BYTES: u64 = 64 << 10;

const BUILT_IN: [&str; 23] = [
    include_str!("../../boards/stm32l011.toml"),
    include_str!("../../boards/stm32f103.toml"),
    include_str!("../../boards/microbit.toml"),
    include_str!("../../boards/uno-r4.toml"),
    include_str!("../../boards/microbit-v2.toml"),
    include_str!("../../boards/mps3-an547.toml"),
    include_str!("../../boards/stm32l476.toml"),
    include_str!("../../boards/stm32f405.toml"),
    include_str!("../../boards/xiao-nrf52840.toml"),
    include_str!("../../boards/nano33ble.toml"),
    include_str!("../../boards/nrf52840.toml"),
    include_str!("../../boards/nrf5340.toml"),
    include_str!("../../boards/nrf54l15.toml"),
    include_str!("../../boards/pico.toml"),
    include_str!("../../boards/teensy40.toml"),
    include_str!("../../boards/stm32h743.toml"),
    include_str!("../../boards/stm32u575.toml"),
    include_str!("../../boards/hifive1.toml"),
    include_str!("../../boards/esp32c3.toml"),
    include_str!("../../boards/pico2.toml"),
    include_str!("../../boards/mps2-an386.toml"),
    include_str!("../../boards/esp32c6.toml"),
    include_str!("../../boards/stm32n657.toml"),
];

/// A microcontroller and its memory.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Board {
    /// What `--board` and messages call it.
    #[serde(default)]
    pub name: String,
    /// The part number, for people.
    #[serde(default)]
    pub chip: String,
    /// Its processor.
    pub core: Core,
    /// Whether it has an FPU. By default it has, if its core can.
    pub fpu: Option<bool>,
    /// What prices its instructions, if not its core's usual pipeline.
    #[doc(hidden)]
    pub pipeline: Option<Pipeline>,
    /// Its clock.
    pub mhz: f64,
    #[doc(hidden)]
    pub flash: Flash,
    #[doc(hidden)]
    pub ram: Ram,
    /// What probe-rs calls the chip.
    pub probe_chip: Option<String>,
    /// A drive or an uploader of this board's that erases the firmware to write any file.
    pub wiped_by: Option<String>,
    #[doc(hidden)]
    pub uf2: Option<Uf2>,
    /// The QEMU machine that is this very chip.
    #[doc(hidden)]
    pub machine: Option<Machine>,
    /// The longest that one answer's work may take.
    #[serde(skip)]
    pub most_milliseconds: Option<f64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Ram {
    #[serde(default)]
    pub start: u32,
    #[serde(rename(deserialize = "size"), deserialize_with = "size::one")]
    pub bytes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Uf2 {
    pub family: u32,
    /// The first address that it writes, if not the flash's.
    pub start: Option<u32>,
    /// The address after the last that it writes, if not the flash's end.
    pub end: Option<u32>,
}

impl Board {
    /// The built-in boards, from the least flash to the most.
    pub fn all() -> Vec<Self> {
        static ALL: LazyLock<Vec<Board>> = LazyLock::new(|| {
            BUILT_IN.map(|text| Board::parse(text).expect("the built-in boards are valid")).into()
        });
        ALL.clone()
    }

    /// The names of the built-in boards that pass a test, with commas between them.
    pub(crate) fn names(test: impl FnMut(&Self) -> bool) -> String {
        Vec::from_iter(Self::all().into_iter().filter(test).map(|board| board.name)).join(", ")
    }

    /// The built-in board of this name, or else the board in this TOML file.
    pub fn find(name: &str) -> Result<Self> {
        if let Some(source) = Self::source(name) {
            return Self::parse(source).map_err(Error::new);
        }
        let path = Path::new(name);
        // The "0" of "Teensy 4.0" is no file's extension.
        let is_word = |ending: &OsStr| ending.to_string_lossy().contains(char::is_alphabetic);
        if !path.extension().is_some_and(is_word) && !path.is_file() {
            let names = Self::names(|_| true);
            let is_chip =
                |board: &Self| board.chip.to_lowercase().starts_with(&name.to_lowercase());
            let with_chip = Self::all().into_iter().rfind(is_chip).map(|board| board.name);
            let nearest =
                with_chip.as_deref().or(meant(name, names.split(", "))).unwrap_or_default();
            return Err(Error::new(format!(
                "there is no board called `{name}`; did you mean `{nearest}`?"
            ))
            .fix(format!("use one of {names}, or a TOML file of your own")));
        }
        let file = File::open(path).map_err(Error::at(path))?;
        let decoded = DecodeReaderBytesBuilder::new().strip_bom(true).build(file);
        let text = io::read_to_string(decoded.take(MAX_FILE_BYTES + 1)).map_err(Error::at(path))?;
        let mut board = Self::parse(&text).map_err(|cause| {
            Error::new(format!("{name}: {}", cause.trim_end()))
                .fix("`motenet boards NAME` prints a built-in board in this format")
        })?;
        if board.name.is_empty() {
            board.name = path.file_stem().unwrap_or_default().to_string_lossy().into();
        }
        Ok(board)
    }

    /// The TOML text of the built-in board of this name.
    #[doc(hidden)]
    pub fn source(name: &str) -> Option<&'static str> {
        let index = Self::all().iter().position(|board| board.name.eq_ignore_ascii_case(name))?;
        Some(BUILT_IN[index])
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        if text.len() as u64 > MAX_FILE_BYTES {
            return Err(format!("a board file has at most {MAX_FILE_BYTES} bytes"));
        }
        let board: Self = toml::from_str(text).map_err(|error| error.to_string())?;
        board.flash.check()?;
        if !(board.mhz.is_finite() && board.mhz > 0.0) {
            return Err("mhz must be above 0".into());
        }
        if board.fpu == Some(true) && !board.isa().has_fpu() {
            return Err(format!("a {} has no FPU", board.core));
        }
        if !Pipeline::all().contains(&(board.isa(), board.pipeline())) {
            return Err(format!("pipeline {} is not that of a {}", board.pipeline(), board.core));
        }
        let keepers = board.flash.kept.iter().map(|kept| &kept.by);
        let is_broken = |name: &String| name.contains(char::is_control);
        if keepers.chain(&board.wiped_by).chain([&board.name]).any(is_broken) {
            return Err("each name must be one line of text".into());
        }
        let writable = board.flash.writable();
        let mut edges = board.uf2.iter().flat_map(|uf2| [uf2.start, uf2.end]).flatten();
        if edges.any(|edge| edge < writable.start || edge > writable.end) {
            return Err("uf2.start and uf2.end must lie in the flash".into());
        }
        match board.machine {
            Some(machine) if machine.core() != board.core => {
                Err(format!("machine {machine} has a {}, not a {}", machine.core(), board.core))
            }
            _ => Ok(board),
        }
    }

    /// What its firmware is compiled for.
    pub fn isa(&self) -> Isa {
        let isa = Isa::from(self.core);
        if self.fpu == Some(false) { isa.without_fpu() } else { isa }
    }

    #[doc(hidden)]
    pub fn pipeline(&self) -> Pipeline {
        self.pipeline.unwrap_or(self.core.pipeline())
    }

    #[doc(hidden)]
    pub fn milliseconds(&self, cycles: u64) -> f64 {
        cycles as f64 / (self.mhz * 1000.0)
    }

    /// The flash that firmware and model may take.
    pub fn flash_bytes(&self) -> usize {
        self.flash.usable().len()
    }

    /// The RAM that they may take.
    pub fn ram_bytes(&self) -> usize {
        self.ram.bytes as usize
    }

    /// The same board with only this much left for the model. A limit cannot be raised.
    #[doc(hidden)]
    pub fn tightened(mut self, flash: Option<Size>, ram: Option<Size>) -> Result<Self> {
        let name = &self.name;
        let limits = [("flash", flash, self.flash_bytes()), ("ram", ram, self.ram_bytes())];
        for (memory, asked, has) in limits {
            if let Some(asked) = asked.filter(|asked| asked.0 as usize > has) {
                let has = Size(has as u32);
                return Err(Error::new(format!("--{memory} {asked} is more than {name}'s {has}"))
                    .fix("choose a larger board, or describe yours in a TOML file"));
            }
        }
        if let Some(Size(bytes)) = flash {
            // What remains is the start of the usable flash, where nothing is kept.
            self.flash.reserved_bytes = self.flash.usable().start - self.flash.start;
            self.flash.bytes = self.flash.reserved_bytes + bytes;
            self.flash.kept.clear();
        }
        if let Some(Size(bytes)) = ram {
            self.ram.bytes = bytes;
        }
        Ok(self)
    }
}

/// The name that a slip stands for: one that it shortens, else one that it extends, else any.
fn meant<'a>(slip: &str, names: impl Iterator<Item = &'a str> + Clone) -> Option<&'a str> {
    let bare = |name: &str| name.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    let given = bare(slip);
    let is_shortened = |name: &&str| {
        let mut letters = name.chars();
        given.chars().all(|wanted| letters.any(|letter| letter == wanted))
    };
    nearest(slip, names.clone().filter(is_shortened))
        .or_else(|| nearest(slip, names.clone().filter(|name| given.contains(&bare(name)))))
        .or_else(|| nearest(slip, names))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OWN: &str = "core = 'cortex-m3'\nmhz = 8\n[flash]\nsize = '32K'\n[ram]\nsize = 4096\n";

    #[test]
    fn built_in_boards_ascend_by_flash_and_their_sectors_fill_it() {
        let boards = Board::all();
        assert!(boards.is_sorted_by_key(|board| (board.flash.bytes, board.ram.bytes)));
        for Board { flash, .. } in boards {
            let last = flash.sectors().last().unwrap();
            assert_eq!(last.end, flash.start + flash.bytes);
            assert_eq!(Some(&(last.end - last.start)), flash.erase_bytes.last());
        }
    }

    #[test]
    fn a_users_board_needs_only_a_core_a_clock_and_two_sizes() {
        let board = Board::parse(OWN).unwrap();
        assert_eq!((board.flash_bytes(), board.ram_bytes()), (32768, 4096));
    }

    #[test]
    fn a_limit_on_flash_is_exact_and_cannot_reach_what_is_kept() {
        for board in Board::all() {
            let limited = |bytes: usize| board.clone().tightened(Some(Size(bytes as u32)), None);
            for bytes in [0, 5000, board.flash_bytes()] {
                assert_eq!(limited(bytes).unwrap().flash_bytes(), bytes, "{}", board.name);
            }
            assert!(limited(board.flash_bytes() + 1).is_err());
        }
    }

    #[test]
    fn a_faulty_board_is_refused_with_its_cause() {
        for (from, to, cause) in [
            ("mhz", "mzh", "unknown field `mzh`"),
            ("= 8", "= 0", "mhz must be"),
            ("'32K'", "'32Q'", "line 4"),
            ("'32K'", "'32K'\nerase = 0", "flash.erase"),
            ("'32K'", "'32K'\nstart = 0xFFFF_F000", "address space"),
            ("'32K'", "'32K'\nprobe_erase = 1000", "flash.probe_erase"),
            ("'32K'", "'32K'\nkept = [{ start = 0x7000, size = '8K', by = 'us' }]", "in the flash"),
            ("'32K'", "'32K'\nkept = [{ start = 0, size = '32K', by = 'us' }]", "leaves no flash"),
            ("'32K'", "'32K'\nkept = [{ start = 0, size = '4K' }]", "missing field `by`"),
            ("= 8", "= 8\nmachine = 'virt'", "rv32imc"),
            ("cortex-m3", "Cortex M33", "did you mean `cortex-m33`?"),
            ("cortex-m3", "riscv32imac", "did you mean `rv32imac`?"),
            ("= 8", "= 8\nfpu = true", "a cortex-m3 has no FPU"),
            ("= 8", "= 8\npipeline = 'rv32'", "not that of a cortex-m3"),
            ("\n", &"\n".repeat(20_000), "at most"),
        ] {
            let message = Board::parse(&OWN.replace(from, to)).unwrap_err();
            assert!(message.contains(cause), "{message}");
        }
    }
}
