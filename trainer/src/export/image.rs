//! The weights alone, as the files that flashing tools and bootloaders take.

use std::ops::Range;

use ihex::Record;
use motenet_sim::Board;

use crate::{Error, Result};

/// Intel HEX for `bytes` at `address`, which is a multiple of 16.
pub fn hex(bytes: &[u8], address: u32) -> String {
    let mut records = Vec::new();
    // Aligned records of 16 bytes never cross a 64K boundary.
    for (chunk, start) in bytes.chunks(16).zip((u64::from(address)..).step_by(16)) {
        let offset = start as u16;
        if records.is_empty() || offset == 0 {
            records.push(Record::ExtendedLinearAddress((start >> 16) as u16));
        }
        records.push(Record::Data { offset, value: chunk.to_vec() });
    }
    records.push(Record::EndOfFile);
    ihex::create_object_file_representation(&records).expect("the records are short, and end once")
}

/// The only payload size that every UF2 bootloader takes. Blocks must be aligned to it.
const PAYLOAD_BYTES: u32 = 256;

/// UF2 for `bytes`, and the sectors that they take: from `address`, or else the last ones that the
/// board's bootloader writes.
pub fn uf2(bytes: &[u8], board: &Board, address: Option<u32>) -> Result<(Vec<u8>, Range<u32>)> {
    const MAGIC: [u32; 3] = [0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30];
    const HAS_FAMILY: u32 = 0x2000;
    let Board { flash, name, .. } = board;
    let no_uf2 = || Error::new(format!("{name} has no UF2 bootloader")).fix("use --format hex");
    let uf2 = board.uf2.ok_or_else(no_uf2)?;
    let mut bytes = bytes.to_vec();
    bytes.resize(bytes.len().next_multiple_of(PAYLOAD_BYTES as usize), flash.erased);
    let window = uf2.start.unwrap_or(flash.usable().start)..uf2.end.unwrap_or(flash.usable().end);
    let place = match address {
        None => flash.place_within(window, bytes.len())?,
        Some(_) => flash.place(bytes.len(), address)?,
    };
    if !place.start.is_multiple_of(PAYLOAD_BYTES) {
        let cause = format!("address {:#x} is not aligned to a UF2 block", place.start);
        return Err(Error::new(cause).fix(format!("give --address a multiple of {PAYLOAD_BYTES}")));
    }

    let payloads = bytes.chunks(PAYLOAD_BYTES as usize);
    let count = payloads.len() as u32;
    let blocks = payloads.zip(0..).flat_map(|(payload, number)| {
        let start = place.start + number * PAYLOAD_BYTES;
        let header =
            [MAGIC[0], MAGIC[1], HAS_FAMILY, start, PAYLOAD_BYTES, number, count, uf2.family];
        let mut block = [header.map(u32::to_le_bytes).as_flattened(), payload].concat();
        block.resize(508, 0);
        block.into_iter().chain(MAGIC[2].to_le_bytes())
    });
    Ok((blocks.collect(), place))
}
