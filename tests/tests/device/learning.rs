//! The two examples of learning on the chip, on an emulated micro:bit with no allocator.

use std::time::Duration;

use crate::rotated::last_layer::RATE;
use crate::rotated::{LESSONS, Recovery, adapted, correct, digits, small};
use motenet::data::mnist;
use motenet_core::file::CRC;
use motenet_sim::Machine;
use motenet_sim::build::Crate;
use motenet_sim::qemu::{Emulator, Image};

#[path = "../../../firmware-sim/firmware/learning/from_scratch.rs"]
mod from_scratch;

const LIMIT: Duration = Duration::from_secs(600);

#[test]
#[ignore = "needs QEMU and thumbv6m-none-eabi"]
fn a_cortex_m0_learns_from_scratch_with_the_hosts_bits() {
    let line = from_scratch::fit_line().unwrap();
    let mut circle = from_scratch::fit_circle().unwrap();
    let ([slope, intercept], score) = (*line.parameters(), from_scratch::score_circle(&mut circle));
    assert!((slope - 0.1).abs() < 1e-4 && (intercept - 0.3).abs() < 1e-4, "{slope} {intercept}");
    assert!(score > 900, "{score}");

    let elf = Crate::new("learn_from_scratch.rs").firmware(Machine::Microbit).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let printed = Emulator::run(Machine::Microbit, &elf, folder.path(), LIMIT).unwrap();
    let line = line.parameters().map(f32::to_bits);
    let circle = circle.parameters().map(f32::to_bits);
    assert_eq!(printed, format!("line {line:x?}\ncircle {circle:x?}\ncorrect {score}\n"));
    let flash_bytes = Image::open(&elf).unwrap().flash_bytes;
    println!("y = {slope} x + {intercept}; circle: {score} of 1000; {flash_bytes} bytes of flash");
}

#[test]
#[ignore = "needs QEMU and thumbv6m-none-eabi"]
fn a_microbit_wins_back_half_of_the_lost_accuracy_and_keeps_it_through_a_reset() {
    let mnist = mnist();
    let (model, lessons) = (small(&mnist, 1), digits(&mnist.train, LESSONS, 30.0));
    let (exam, folder) = (digits(&mnist.test, 500, 30.0), tempfile::tempdir().unwrap());
    std::fs::write(folder.path().join("train"), lessons.as_flattened()).unwrap();
    std::fs::write(folder.path().join("test"), exam.as_flattened()).unwrap();
    let source = Crate::new("learn_last_layer.rs").file("model.mote", model.bytes()).cfg("nrf51");
    let elf = source.firmware(Machine::Microbit).unwrap();
    let printed = Emulator::run(Machine::Microbit, &elf, folder.path(), LIMIT).unwrap();

    // The chip's layer is the host's, bit for bit, so the host may score it on the whole test set.
    let mut layer = adapted(&model, &lessons, RATE);
    let (checksum, score) = (CRC.checksum(layer.bytes()), correct(&model, &mut layer, &exam));
    let (stored, restored) = printed.split_once('\n').unwrap();
    assert_eq!(restored, format!("restored {checksum:08x}, {score} correct\n"));
    let recovery = Recovery::of(&model, &mut layer, &mnist.test);
    assert!(recovery.won_back() >= 0.5, "{recovery:?}");

    let Image { flash_bytes, static_bytes, .. } = Image::open(&elf).unwrap();
    let stack_bytes: usize = stored.split(' ').find_map(|word| word.parse().ok()).unwrap();
    assert!(static_bytes + stack_bytes < 16 << 10, "the stack reaches the statics");
    println!("{recovery:.4?}; flash {flash_bytes}, statics {static_bytes}, stack {stack_bytes}");
}
