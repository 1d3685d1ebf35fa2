//! The weights alone, as the files that flashing tools and bootloaders take.

use ihex::Record;

/// Intel HEX for `bytes` at `address`, which is a multiple of 16.
pub fn hex(bytes: &[u8], address: u32) -> String {
    let mut records = Vec::new();
    // Aligned records of 16 bytes never cross a 64K boundary.
    for (chunk, start) in bytes.chunks(16).zip((u64::from(address)..).step_by(16)) {
        let (upper, offset) = ((start >> 16) as u16, start as u16);
        if records.is_empty() || offset == 0 {
            records.push(Record::ExtendedLinearAddress(upper));
        }
        records.push(Record::Data { offset, value: chunk.to_vec() });
    }
    records.push(Record::EndOfFile);
    ihex::create_object_file_representation(&records).expect("the records are short, and end once")
}

/// The only payload size that every UF2 bootloader takes. Blocks are aligned to it.
pub const UF2_PAYLOAD_BYTES: usize = 256;

/// UF2 for `bytes` at `address`. The last block is filled up with `erased`.
pub fn uf2(bytes: &[u8], address: u32, family: u32, erased: u8) -> Vec<u8> {
    const MAGIC: [u32; 3] = [0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30];
    const HAS_FAMILY: u32 = 0x2000;
    let (payloads, size) = (bytes.chunks(UF2_PAYLOAD_BYTES), UF2_PAYLOAD_BYTES as u32);
    let count = payloads.len() as u32;
    let blocks = payloads.zip(0..).flat_map(|(payload, number)| {
        let start = address + number * size;
        let header = [MAGIC[0], MAGIC[1], HAS_FAMILY, start, size, number, count, family];
        let mut block = [header.map(u32::to_le_bytes).as_flattened(), payload].concat();
        block.resize(size_of_val(&header) + UF2_PAYLOAD_BYTES, erased);
        block.resize(508, 0);
        block.into_iter().chain(MAGIC[2].to_le_bytes())
    });
    blocks.collect()
}
