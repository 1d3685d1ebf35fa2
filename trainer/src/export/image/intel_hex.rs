//! Intel HEX: runs of bytes at addresses.

use std::collections::BTreeMap;
use std::ops::Range;
use std::path::Path;

use ihex::Record;

use crate::{Error, Result, files};

/// Records that are aligned to this never cross a 64K boundary.
const RECORD_BYTES: u32 = 16;

#[derive(Default)]
pub struct IntelHex {
    /// By address. Each lies within one aligned record.
    pieces: BTreeMap<u32, Vec<u8>>,
    /// Where a firmware starts to run.
    entry: Option<Record>,
}

impl IntelHex {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(&String::from_utf8_lossy(&files::read(path)?)).map_err(|cause| {
            Error::in_file(path, format!("it is not whole Intel HEX: {cause}"))
                .fix("give --into your build's .hex, or make one with `objcopy -O ihex`")
        })
    }

    fn parse(text: &str) -> std::result::Result<Self, String> {
        let (mut file, mut base) = (Self::default(), 0);
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        for (line, number) in lines {
            let record = line.parse().map_err(|cause| format!("line {number}: {cause}"))?;
            match record {
                Record::Data { offset, value } => {
                    let start = base + u32::from(offset);
                    if start.checked_add(value.len() as u32).is_none() {
                        return Err(format!("line {number}: it passes the last address"));
                    }
                    file.insert(start, &value);
                }
                Record::ExtendedLinearAddress(upper) => base = u32::from(upper) << 16,
                Record::ExtendedSegmentAddress(segment) => base = u32::from(segment) << 4,
                Record::StartLinearAddress(_) | Record::StartSegmentAddress { .. } => {
                    file.entry = Some(record);
                }
                Record::EndOfFile => return Ok(file),
            }
        }
        Err("it has no end record".into())
    }

    pub fn insert(&mut self, mut start: u32, mut bytes: &[u8]) {
        while !bytes.is_empty() {
            let room = RECORD_BYTES - start % RECORD_BYTES;
            let (piece, rest) = bytes.split_at(bytes.len().min(room as usize));
            let known = self.pieces.entry(start).or_default();
            known.splice(..piece.len().min(known.len()), piece.iter().copied());
            (start, bytes) = (start + piece.len() as u32, rest);
        }
    }

    /// The address of each byte.
    fn addresses(&self) -> impl Iterator<Item = u32> {
        self.pieces.iter().flat_map(|(start, bytes)| *start..start + bytes.len() as u32)
    }

    pub fn origin(&self) -> u32 {
        self.addresses().next().unwrap_or(0)
    }

    pub fn first_inside(&self, range: &Range<u32>) -> Option<u32> {
        self.addresses().find(|address| range.contains(address))
    }

    pub fn first_outside(&self, range: &Range<u32>) -> Option<u32> {
        self.addresses().find(|address| !range.contains(address))
    }

    /// Every byte from the origin on, with `blank` in the gaps.
    pub fn flatten(&self, blank: u8) -> Vec<u8> {
        let (origin, mut flat) = (self.origin(), Vec::new());
        for (start, bytes) in &self.pieces {
            let offset = (start - origin) as usize;
            flat.resize(flat.len().max(offset + bytes.len()), blank);
            flat[offset..][..bytes.len()].copy_from_slice(bytes);
        }
        flat
    }

    pub fn emit(self) -> String {
        let (mut records, mut base) = (Vec::new(), None);
        for (start, value) in self.pieces {
            let upper = (start >> 16) as u16;
            if base.replace(upper) != Some(upper) {
                records.push(Record::ExtendedLinearAddress(upper));
            }
            records.push(Record::Data { offset: start as u16, value });
        }
        records.extend(self.entry.into_iter().chain([Record::EndOfFile]));
        ihex::create_object_file_representation(&records)
            .expect("the records are short, and end once")
    }
}
