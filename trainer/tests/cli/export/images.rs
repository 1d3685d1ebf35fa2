//! The weights, alone or merged into a firmware.

use super::succeed;
use crate::support::Folder;

/// `code` at 0, `data` across a record's edge at 0x1000e by a segment, and an entry point.
const FIRMWARE: &str = ":04000000636F646561\r\n:020000021000EC\r\n:04000E006461746154\r\n\
                        :04000005000000C136\r\n:00000001FF\r\n";

/// A word of the nRF51's settings, which lie outside its flash.
const SETTINGS: &str = ":020000041000EA\n:0410140000C0030015\n:020000040000FA\n";

/// The micro:bit's flash with `FIRMWARE` and a model, up to the model's end.
fn merged(model: &[u8]) -> Vec<u8> {
    let mut flash = vec![0xFF; 0x4_0000 - model.len().next_multiple_of(1024)];
    flash[..4].copy_from_slice(b"code");
    flash[0x1_000E..][..4].copy_from_slice(b"data");
    [&flash, model].concat()
}

#[test]
fn weights_alone_are_never_suggested_for_a_drive_that_wipes_the_firmware() {
    let folder = Folder::with_models();
    for board in ["microbit", "microbit-v2", "teensy40", "nano33ble", "uno-r4", "stm32l476"] {
        let export = |format| {
            folder.run(&format!("export digits1.mote --board {board} --out w --format {format}"))
        };
        export("uf2").exits(1).says("--format hex --into FIRMWARE.hex");
        for format in ["hex", "bin"] {
            export(format).exits(0).says("warning: this file holds no firmware").says("--into");
        }
    }
}

#[test]
fn weights_merge_into_a_firmware_and_lose_none_of_it() {
    let folder = Folder::with_models();
    let export = |arguments: &str| {
        let results = folder.json(&format!("export digits1.mote --board microbit {arguments}"));
        assert_eq!(results["warnings"].to_string(), "[]");
    };
    folder.write("app.hex", FIRMWARE);
    export("--format bin --into app.hex --out all.bin");
    assert!(folder.read("all.bin") == merged(&folder.read("digits1.mote")));

    folder.write("app.hex", format!("{SETTINGS}{FIRMWARE}"));
    export("--format hex --into app.hex --out all.hex");
    folder.json("export digits1.mote --board microbit --format hex --out alone.hex");
    let firmware = ":020000040000FA\n:04000000636F646561\n:020000040001F9\n\
                    :02000E0064612B\n:02001000746119\n";
    let weights = folder.text("alone.hex").replace(":00000001FF\n", "");
    let rest = ":020000041000EA\n:0410140000C0030015\n:04000005000000C136\n:00000001FF\n";
    assert_eq!(folder.text("all.hex"), format!("{firmware}{weights}{rest}"));
}

#[test]
#[ignore = "needs srec_cat"]
fn srecord_reads_both_firmware_and_weights_from_a_merged_hex() {
    let folder = Folder::with_models();
    folder.write("app.hex", FIRMWARE);
    folder.json("export digits1.mote --board microbit --format hex --into app.hex --out all.hex");
    let expected = merged(&folder.read("digits1.mote"));
    let line = format!("srec_cat all.hex -intel -fill 0xFF 0 {} -o all -binary", expected.len());
    assert_eq!(succeed(&folder, &line).stderr, "");
    assert!(folder.read("all") == expected);
}

#[test]
fn a_merge_that_would_lose_anything_is_refused() {
    let folder = Folder::with_models();
    let with_settings = format!("{SETTINGS}{FIRMWARE}");
    let last_byte = format!(":020000040003F7\n:01FFFF000100\n{FIRMWARE}");
    for (firmware, arguments, status, words) in [
        (
            &*last_byte,
            "hex --board microbit --out out",
            1,
            "bytes at 0x3ffff, in the weights' place",
        ),
        (FIRMWARE, "hex --board microbit --address 0x10000 --out out", 1, "bytes at 0x1000e"),
        (FIRMWARE, "hex --board teensy40 --out out", 1, "none of it lies in teensy40's flash"),
        (&with_settings, "bin --board microbit --out out", 1, "0x10001014, outside the flash"),
        (&FIRMWARE.replace("6561", "6562"), "hex --board microbit --out out", 1, "line 1"),
        (&FIRMWARE[..21], "hex --board microbit --out out", 1, "no end record"),
        ("\x7fELF\u{fffd}", "hex --board microbit --out out", 1, "objcopy -O ihex"),
        (":02000004FFFFFC\n:02FFFF000102FD\n", "hex --board microbit --out out", 1, "last address"),
        (FIRMWARE, "uf2 --board pico --out out", 2, "leave out --into"),
        (FIRMWARE, "hex --board microbit --out app.hex", 2, "it is an input"),
    ] {
        folder.write("app.hex", firmware);
        let line = format!("export digits1.mote --into app.hex --format {arguments}");
        folder.run(&line).exits(status).says(words);
        assert!(!folder.path("out").exists() && folder.text("app.hex") == firmware);
    }
}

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
    let boards = [
        ("pico", 0xE48B_FF56, 0x101F_E000),
        ("pico2", 0xE48B_FF57, 0x103F_D000),
        ("nrf52840", 0xADA5_2840, 0xE_A000),
    ];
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
