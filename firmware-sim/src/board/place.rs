//! Where a model goes in flash.

use std::ops::Range;

use super::{Flash, Size};
use crate::{Error, Result};

impl Flash {
    /// The flash that a model of `bytes` takes.
    ///
    /// By default that is the end of the usable flash, with all that a probe erases to write there.
    /// At any other `address` it is the model's own sectors, which may be [kept](Self::warnings), and
    /// around which [a probe may erase more](Self::probe_erases).
    pub fn place(&self, bytes: usize, address: Option<u32>) -> Result<Range<u32>> {
        let default = self.place_within(self.usable(), bytes);
        let better = default.as_ref().ok().map(|place| place.start);
        let Some(start) = address.filter(|&start| Some(start) != better) else { return default };

        let refuse = |cause: String, better: Option<u32>| {
            let error = Error::new(format!("address {start:#x} {cause}"));
            let Some(better) = better else { return error.fix("use a smaller model") };
            error.fix(format!("use --address {better:#x}, or leave it out for the default place"))
        };
        let writable = self.writable();
        if !writable.contains(&start) {
            let span = format!("{:#x}..{:#x}", writable.start, writable.end);
            return Err(refuse(
                format!("is outside the flash that may be written, {span}"),
                better,
            ));
        }
        let room = writable.end - start;
        if bytes > room as usize {
            return Err(refuse(format!("leaves {room} bytes, but the model has {bytes}"), better));
        }
        let sectors = Vec::from_iter(self.covering(start..start + bytes.max(1) as u32));
        let first = &sectors[0];
        if first.start != start {
            let size = Size(first.end - first.start);
            let cause =
                format!("is not aligned: it is inside the {size} sector at {:#x}", first.start);
            return Err(refuse(cause, better.map(|last| last.min(first.end))));
        }
        Ok(start..sectors[sectors.len() - 1].end)
    }

    /// What to tell a user whose weights go there.
    pub fn warnings(&self, place: &Range<u32>) -> impl Iterator<Item = String> {
        self.keepers(place.clone()).map(|kept| {
            let (Range { start, end }, by) = (kept.range(), &kept.by);
            format!(
                "the weights reach into {start:#x}..{end:#x}, which is kept for {by}; if your \
                 board uses that, one will overwrite the other"
            )
        })
    }

    /// The last whole sectors of `window` that hold `bytes`, and that a probe erases by themselves.
    pub fn place_within(&self, window: Range<u32>, bytes: usize) -> Result<Range<u32>> {
        let is_edge = |&edge: &u32| {
            (window.start..=window.end).contains(&edge) && self.probe_erases(edge..edge).is_empty()
        };
        let edges = [self.start].into_iter().chain(self.sectors().map(|sector| sector.end));
        let edges = Vec::from_iter(edges.filter(is_edge));
        let mut places = edges.iter().rev().map(|&start| start..edges[edges.len() - 1]);
        places.find(|place| place.len() >= bytes.max(1)).ok_or_else(|| {
            let span = format!("{:#x}..{:#x}", window.start, window.end);
            Error::new(format!("{bytes} bytes do not fit the flash at {span}"))
        })
    }
}

#[cfg(test)]
mod tests {
    use crate::Board;

    fn place(board: &str, bytes: usize, address: Option<u32>) -> std::ops::Range<u32> {
        Board::find(board).unwrap().flash.place(bytes, address).unwrap()
    }

    #[test]
    fn a_model_takes_the_last_whole_sectors() {
        assert_eq!(place("microbit", 1024, None), 0x3_FC00..0x4_0000);
        assert_eq!(place("microbit", 1025, None), 0x3_F800..0x4_0000);
        assert_eq!(place("stm32f405", 10, None), 0x080E_0000..0x0810_0000);
        assert_eq!(place("stm32f405", 900 << 10, None), 0x0801_0000..0x0810_0000);
    }

    #[test]
    fn only_the_default_place_holds_all_that_a_probe_erases() {
        assert_eq!(place("stm32l011", 600, None), 0x0800_3C00..0x0800_4000);
        assert_eq!(place("stm32l011", 600, Some(0x0800_3C00)), 0x0800_3C00..0x0800_4000);
        assert_eq!(place("stm32l011", 600, Some(0x0800_3800)), 0x0800_3800..0x0800_3A80);
        assert_eq!(place("stm32l011", 600, Some(0x0800_3D80)), 0x0800_3D80..0x0800_4000);
    }

    #[test]
    fn a_bad_address_is_refused_with_its_cause() {
        let flash = Board::find("pico").unwrap().flash;
        assert_eq!(flash.place(5000, Some(0x1010_0000)).unwrap(), 0x1010_0000..0x1010_2000);
        for (address, cause) in [
            (0x1010_0100, "not aligned"),
            (0x1000_0000, "outside"),
            (0x1020_0000, "outside"),
            (0x101F_F000, "leaves 4096 bytes"),
        ] {
            let message = flash.place(5000, Some(address)).unwrap_err().message;
            assert!(message.contains(cause), "{message}");
        }
    }
}
