//! Bombs and absurd sizes, under a memory cap of 1 GB: each gets one error, and none an abort.

use std::io::{Cursor, Write};

use flate2::{Compression, Crc, write::GzEncoder};
use image::{ImageFormat, RgbImage};
use motenet::import::{self, Network};
use motenet_core::file::{Header, Prefix};
use motenet_core::plan::Plan;
use zip::write::SimpleFileOptions;

use crate::recipes::with_recipe;
use crate::support::{Folder, fixture, with_crc};

#[track_caller]
fn refused(folder: &Folder, line: &str, words: &str) {
    let finished = folder.run_after("ulimit -v 1000000", line).exits(1).says(words);
    assert_eq!(finished.stderr.matches("error: ").count(), 1, "{}", finished.stderr);
    assert!(finished.stderr.len() < 1000, "{}", finished.stderr);
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut packer = GzEncoder::new(Vec::new(), Compression::default());
    packer.write_all(bytes).and_then(|()| packer.finish()).unwrap()
}

fn idx(dims: &[u32]) -> Vec<u8> {
    let sizes = dims.iter().flat_map(|size| size.to_be_bytes());
    [0, 0, 8, dims.len() as u8].into_iter().chain(sizes).collect()
}

fn npy(shape: &str) -> Vec<u8> {
    let header = format!("{{'descr': '|u1', 'fortran_order': False, 'shape': ({shape})}}\n");
    [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()].concat()
}

/// Makes a file longer, with zeros that take no room on the disk.
fn lengthen(folder: &Folder, name: &str, bytes: u64) {
    let file = std::fs::File::options().write(true).open(folder.path(name)).unwrap();
    file.set_len(bytes).unwrap();
}

#[test]
fn bombs_are_refused() {
    let folder = Folder::new();
    let zeros = gzip(&[0; 1 << 20]).repeat(2000);
    folder.write("set/y.npy", [npy("2,"), vec![0, 1]].concat());
    folder.write("set/x.gz", [gzip(&idx(&[500, 1024, 1024])), zeros].concat());
    refused(&folder, "new r.toml --data set", "over 100 times");
    let row = format!("{}a\n", "0.000000,".repeat(100));
    folder.write("rows.csv.gz", gzip(row.repeat(1000).as_bytes()).repeat(2000));
    refused(&folder, "new r.toml --data rows.csv.gz", "over 100 times");
    folder.write("row.csv.gz", gzip(&[b'1'; 1 << 20]).repeat(2000));
    refused(&folder, "new r.toml --data row.csv.gz", "a row is over 8 MiB");

    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in [("x.npy", 40 << 20), ("y.npy", 1)] {
        archive.start_file(name, SimpleFileOptions::default()).unwrap();
        archive.write_all(&[npy(&format!("1, {bytes}")), vec![0; bytes]].concat()).unwrap();
    }
    folder.write("set.npz", archive.finish().unwrap().into_inner());
    refused(&folder, "new r.toml --data set.npz", "over 100 times");
}

#[test]
fn absurd_arrays_are_refused() {
    let folder = Folder::new();
    let refuse = |x: Vec<u8>, y: Vec<u8>, bytes: [u64; 2], words| {
        for ((name, header), bytes) in [("set/x", x), ("set/y", y)].into_iter().zip(bytes) {
            folder.write(name, &header);
            lengthen(&folder, name, header.len() as u64 + bytes);
        }
        refused(&folder, "new r.toml --data set", words);
    };
    refuse(idx(&[u32::MAX; 3]), idx(&[2]), [0, 2], "limit of 2 GiB");
    refuse(idx(&[2_000_000, 28, 28]), idx(&[2]), [784, 2], "cut short");
    refuse(npy("2000000, 784"), npy("2,"), [2_000_000 * 784, 2], "not enough memory");
    refuse(npy("30000000,"), npy("2,"), [30_000_000, 2], "20,000,000 samples");
    refuse(npy("2,"), npy("130000000,"), [2, 130_000_000], "20,000,000 samples");
    refuse(npy("2,"), npy("2, 30000000"), [2, 60_000_000], "answers");
}

#[test]
fn absurd_pictures_are_refused() {
    let folder = Folder::new();
    let small = |format| {
        let mut file = Cursor::new(Vec::new());
        RgbImage::new(8, 8).write_to(&mut file, format).unwrap();
        file.into_inner()
    };
    let sides = [(65_000u16, "limit of 120,000,000 pixels"), (10_900, "not enough memory")];
    for (side, words) in sides {
        let (mut png, mut crc) = (small(ImageFormat::Png), Crc::new());
        png[16..24].copy_from_slice(&u32::from(side).to_be_bytes().repeat(2));
        crc.update(&png[12..29]);
        png[29..33].copy_from_slice(&crc.sum().to_be_bytes());
        let mut jpeg = small(ImageFormat::Jpeg);
        let frame = jpeg.windows(2).position(|marker| marker == [0xFF, 0xC0]).unwrap();
        jpeg[frame + 5..][..4].copy_from_slice(&side.to_be_bytes().repeat(2));
        for (kind, file) in [("png", png), ("jpg", jpeg)] {
            folder.write(&format!("{kind}/a/1.{kind}"), &file);
            folder.write(&format!("{kind}/b/1.{kind}"), &file);
            refused(&folder, &format!("new r.toml --data {kind}"), words);
        }
    }
}

#[test]
fn huge_and_endless_files_are_refused() {
    let folder = with_recipe(4, "steps = 5");
    for name in ["huge.toml", "out/r/checkpoint"] {
        folder.write(name, "");
        lengthen(&folder, name, 3 << 30);
    }
    refused(&folder, "train r.toml --resume", "larger than the limit");
    for file in ["huge.toml", "/dev/zero"] {
        refused(&folder, &format!("inspect {file}"), "limit of 320 MiB");
        refused(&folder, &format!("import {file} --out m.mote"), "limit of 320 MiB");
    }
    refused(&folder, "train huge.toml", "limit of 2 MiB");
}

#[test]
fn absurd_recipes_are_refused_before_training() {
    let folder = Folder::new();
    let refuse = |layers: &str, training: &str, words| {
        let layers = format!("model.layers = [{layers} {{ type = \"dense\", units = 10 }}]");
        folder.write("r.toml", format!("data.path = \"mnist\"\n{layers}\n[train]\n{training}"));
        refused(&folder, "run r.toml", words);
    };
    let dense = |units: u64| format!("{{ type = \"dense\", units = {units} }},");
    let conv = |filters, kernel| {
        format!(r#"{{ type = "conv", filters = {filters}, kernel = {kernel}, padding = "same" }},"#)
    };
    refuse(&dense(1_000_000_000), "", "passes the limit");
    refuse(&dense(80_000), "", "not enough memory");
    refuse(&[conv(1000, 1), conv(1000, 5)].concat(), "", "operations an inference");
    refuse(&"{ type = \"relu\" },".repeat(2000), "", "from 1 to 1024 layers");
    refuse(&"[".repeat(100_000), "", "r.toml:2");
    refuse("", "batch = 1_000_000_000", "`batch` must be from 1 to 20,000,000");
    refuse(&conv(64, 3), "batch = 50_000", "smaller batch");
}

#[test]
fn more_samples_than_can_be_held_are_refused() {
    let folder = Folder::trained("linear");
    refused(&folder, "sim model.mote --board microbit --samples 1000000000", "fewer at a time");
    refused(&folder, "sim model.mote --board microbit --samples 100000000", "fewer at a time");
}

#[test]
fn a_model_file_that_asks_for_a_huge_arena_is_refused() {
    let folder = Folder::trained("linear");
    let model = folder.model("model");
    let (mote, steps) = (model.mote(), Vec::from_iter(model.mote().steps()));
    let plan = Plan { arena_bytes: 1 << 29, ..*mote.plan() };
    let header = postcard::to_stdvec(&Header { plan, ..*mote.header() }).unwrap();
    let mut header = steps.iter().fold(header, |all, step| postcard::to_extend(step, all).unwrap());
    let (prefix, rest) = model.bytes().split_at(size_of::<Prefix>());
    let mut prefix: Prefix = bytemuck::pod_read_unaligned(prefix);
    let rest = &rest[(prefix.header_bytes as usize).next_multiple_of(4)..rest.len() - 4];
    prefix.header_bytes = header.len() as u32;
    header.resize(header.len().next_multiple_of(4), 0);
    prefix.file_bytes = (size_of::<Prefix>() + header.len() + rest.len() + 4) as u32;

    let mended = plan.fingerprint(&steps).to_le_bytes();
    for (fingerprint, words) in [(prefix.fingerprint, "invalid"), (mended, "bytes of arena")] {
        let file = [bytemuck::bytes_of(&Prefix { fingerprint, ..prefix }), &header, rest].concat();
        folder.write("m.mote", with_crc(&file));
        refused(&folder, "sim m.mote --board microbit", words);
    }
}

#[test]
fn an_import_whose_sum_could_overflow_is_refused() {
    let folder = Folder::new();
    let mut file = fixture("digits");
    let Network::Integer(network) = import::parse(&file, None).unwrap().network else { panic!() };
    let layer = network.layers.iter().flatten().find(|layer| !layer.biases.is_empty()).unwrap();
    let biases: &[u8] = bytemuck::cast_slice(&layer.biases);
    let place = file.windows(biases.len()).position(|bytes| bytes == biases).unwrap();
    file[place..][..4].copy_from_slice(&i32::MAX.to_le_bytes());
    folder.write("m.tflite", file);
    refused(&folder, "import m.tflite --out m.mote", "overflow the 32-bit sums");
    assert!(!folder.path("m.mote").exists());
}
