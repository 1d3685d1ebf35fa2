//! The simulator tells the truth: its bounds hold, and it notices a device that goes wrong.

use std::time::Duration;

use motenet::import::Network;
use motenet_core::model::{Format, dense};
use motenet_sim::build::{Crate, Toolchain};
use motenet_sim::footprint::bounds::RECORD;
use motenet_sim::qemu::Device;
use motenet_sim::simulation::compare;
use motenet_sim::{Board, Core, Engine, Firmware, Footprint, Machine, simulate};
use motenet_tests::probes::{self, measure, roomy_board};
use motenet_tests::random::Case;
use rayon::prelude::*;

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn native_bounds_are_never_below_real_builds_and_close_for_the_recipes() {
    let recorded = &RECORD.compiler;
    let compiler = &Toolchain::get().unwrap().version;
    if recorded != compiler {
        return println!("skipped: the bounds are for {recorded}, and this is {compiler}");
    }
    let recipes = probes::built_in().map(|(_, case)| (case, [1536, 400]));
    // The bounds were not fitted to these.
    let unseen = [2, 7].map(|seed| (Case::new(seed), [usize::MAX; 2]));
    let cases: Vec<_> = recipes
        .iter()
        .chain(&unseen)
        .flat_map(|case| {
            [Core::CortexM0, Core::CortexM3, Core::CortexM4, Core::Rv32imc].map(|core| (case, core))
        })
        .collect();
    cases.into_par_iter().for_each(|((case, slack), core)| {
        for firmware in [Firmware::Fixed, Firmware::Loader] {
            let (real, _) = measure(case, core, firmware);
            let bound = Footprint::bound(case.encode().mote(), core, firmware);
            let flash = bound.flash_bytes().checked_sub(real.flash_bytes());
            let ram = bound.ram_bytes().checked_sub(real.ram_bytes());
            assert!(
                flash.zip(ram).is_some_and(|(flash, ram)| flash <= slack[0] && ram <= slack[1]),
                "{core}, {firmware:?}: {bound:?} against {real:?}\nrun `cargo run --example bounds`"
            );
        }
    });
}

#[test]
fn cnn_is_refused_with_numbers_on_every_board_that_is_too_small() {
    let (_, case) = probes::built_in().into_iter().find(|(name, _)| *name == "cnn").unwrap();
    let (file, mut refused) = (case.encode(), Vec::new());
    for board in Board::all().into_iter().filter(|board| board.flash_bytes() < file.bytes().len()) {
        for engine in [Engine::Native, Engine::Qemu] {
            let simulation =
                simulate(file.mote(), &board, engine, Firmware::Fixed, &case.inputs[0]).unwrap();
            let message = simulation.misfit.unwrap().message;
            let sizes = [simulation.flash_bytes, board.flash_bytes()];
            assert!(sizes.iter().all(|bytes| message.contains(&bytes.to_string())), "{message}");
            assert!(message.contains("layer 7 (dense)"), "{message}");
        }
        refused.push(board.name);
    }
    assert_eq!(refused, ["stm32l011", "stm32f103", "microbit", "stm32f405", "nrf52840", "pico"]);
}

#[test]
fn the_native_engine_says_how_many_samples_it_compared() {
    // 270 x 1,000 + 1,000 x 730 is a million MACs, so the portable kernels take 1,000 samples.
    let case = probes::probe(Format::Int8, &[dense(1000), dense(730)]);
    let board = roomy_board(Core::CortexM4);
    let inputs = case.inputs[0].repeat(1003);
    let simulation =
        simulate(case.encode().mote(), &board, Engine::Native, Firmware::Fixed, &inputs).unwrap();
    let json = serde_json::json!(simulation);
    assert_eq!(["samples", "compared", "mismatches"].map(|key| json[key].clone()), [1003, 1000, 0]);
    assert!(simulation.to_string().ends_with(
        "outputs  1003 samples ran on this computer, without the cortex-m4's own kernels (see --engine qemu).
         On 1000 of them, the portable kernels were compared with the host's, and agree.
verdict  fits mps2-an386\n"
    ));
}

fn three_layers() -> Case {
    probes::probe(Format::F32, &[dense(6), dense(5), dense(4)])
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn a_mismatch_names_its_first_sample_layer_and_element() {
    let mut case = three_layers();
    let Network::Float(network) = &mut case.network else { unreachable!() };
    // A weight of output 3, which matters only if the layer's inputs are not all zero.
    network.layers[0][0].biases.fill(0.0);
    let before = case.encode();
    let Network::Float(network) = &mut case.network else { unreachable!() };
    network.layers[1][0].weights[3] += 1.0;

    let zeros = vec![0; case.inputs[0].len()];
    let inputs = [&zeros[..], &case.inputs[0], &case.inputs[2]].concat();
    let board = roomy_board(Core::CortexM0);
    let device = Device::build(before.mote(), &board, Firmware::Loader).unwrap();
    let run = device.run(&inputs).unwrap();
    let against = |host: &motenet::network::ModelFile| {
        compare(host.mote(), &inputs, &run, |input| device.steps(input)).unwrap()
    };
    assert_eq!(against(&before), (0, None));
    let (mismatches, first) = against(&case.encode());
    let first = first.unwrap();
    assert_eq!((mismatches, first.sample, first.layer, first.element), (2, 1, 2, 3));
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn broken_firmware_ends_in_a_clear_error_and_leaves_no_emulator() {
    let (case, folder) = (three_layers(), tempfile::tempdir().unwrap());
    let file = case.encode();
    for (core, patch, words) in [
        (Core::CortexM0, &[0xFE, 0xE7][..], "hung"), // b .
        (Core::CortexM0, &[0x00, 0xDE], ", in motenet_mark"), // udf
        (Core::CortexM0, &[0xFF, 0xB4, 0xFD, 0xE7], "overflowed its stack"), // push {r0-r7}; b .-2
        (Core::CortexM4, &[0x00, 0xDE], ", in motenet_mark"),
        (Core::Rv32imc, &[0x00, 0x00], ", in motenet_mark"), // unimp
    ] {
        let mut device = Device::build(file.mote(), &roomy_board(core), Firmware::Loader).unwrap();
        let mut elf = std::fs::read(&device.elf).unwrap();
        let is_code = |bytes: &[u8]| bytes == device.image.code;
        let code = elf.windows(device.image.code.len()).position(is_code).unwrap();
        let mark = device.image.symbol("motenet_mark").unwrap().start - device.image.code_start;
        elf[code + mark as usize..][..patch.len()].copy_from_slice(patch);
        device.elf = folder.path().join("broken.elf");
        std::fs::write(&device.elf, elf).unwrap();
        if words == "hung" {
            device.patience = Duration::from_secs(1);
        }

        let message = device.run(&case.inputs[0]).unwrap_err().message;
        assert!(message.contains(words), "{core}: {message}");
        for process in std::fs::read_dir("/proc").into_iter().flatten().flatten() {
            let command =
                std::fs::read_to_string(process.path().join("cmdline")).unwrap_or_default();
            assert!(!command.contains(device.elf.to_str().unwrap()), "{command} still runs");
        }
    }
}

#[test]
#[ignore = "needs the Rust targets"]
fn a_wrong_shape_is_a_compile_error_in_plain_words() {
    let source = "#![no_std]\n#![no_main]
        motenet_core::model!(Wrong: Shape::image(8, 8, 1) => [max_pool(2), conv(4, 5)]);";
    let built = Crate::new("wrong.rs").file("wrong.rs", source).firmware(Machine::Microbit);
    let message = built.unwrap_err().message;
    let words = "layer 2 (conv) has a 5x5 window, but its input is only 4x4";
    assert!(message.contains(words), "{message}");
}
