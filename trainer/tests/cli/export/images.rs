//! The weights alone.

use super::succeed;
use crate::support::Folder;

#[test]
#[ignore = "needs srec_cat"]
fn srecord_reads_the_model_back_from_hex_across_a_64k_boundary() {
    let folder = Folder::with_models();
    for (board, address) in [("stm32f405", "0x0800C000"), ("microbit", "0x1F000")] {
        let place = format!("--board {board} --address {address}");
        folder.json(&format!("export digits1.mote --format hex {place} --out w.hex"));
        let read_back = format!("srec_cat w.hex -intel -offset -{address} -o {board}.bin -binary");
        assert_eq!(succeed(&folder, &read_back).stderr, "");
        assert_eq!(folder.read(&format!("{board}.bin")), folder.read("digits1.mote"));
    }
}

#[test]
fn bin_is_the_model_and_goes_in_the_last_sectors() {
    let folder = Folder::with_models();
    let report = folder.json("export digits1.mote --format bin --board microbit --out w.bin");
    let model = folder.read("digits1.mote");
    assert_eq!(report["address"], 0x4_0000 - model.len().next_multiple_of(1024));
    assert_eq!(folder.read("w.bin"), model);
}

#[test]
fn uf2_blocks_are_as_the_bootloaders_want_them() {
    let folder = Folder::with_models();
    let model = folder.read("digits1.mote");
    let boards = [("pico", 0xE48B_FF56, 0x1020_0000), ("nrf52840", 0xADA5_2840, 0xF_4000)];
    for (board, family, end) in boards {
        folder.json(&format!("export digits1.mote --format uf2 --board {board} --out w.uf2"));
        let (file, start) = (folder.read("w.uf2"), end - model.len().next_multiple_of(4096) as u32);
        let (blocks, []) = file.as_chunks::<512>() else { panic!("a block is cut short") };
        for (block, number) in blocks.iter().zip(0..) {
            let word = |index: usize| u32::from_le_bytes(block.as_chunks().0[index]);
            assert_eq!([0, 1, 127].map(word), [0x0A32_4655, 0x9E5D_5157, 0x0AB1_6F30], "magic");
            let header = [0x2000, start + 256 * number, 256, number, blocks.len() as u32, family];
            assert_eq!([2, 3, 4, 5, 6, 7].map(word), header);
        }
        let payload: Vec<_> = blocks.iter().flat_map(|block| block[32..288].to_vec()).collect();
        assert_eq!(payload[..model.len()], model);
    }
}
