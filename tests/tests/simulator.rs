//! The simulator tells the truth: its bounds hold, and it notices a device that goes wrong.

use std::time::Duration;

use motenet::import::Network;
use motenet_core::model::*;
use motenet_sim::application::Raw;
use motenet_sim::build::Crate;
use motenet_sim::footprint::bounds::RECORD;
use motenet_sim::qemu::Device;
use motenet_sim::simulation::compare;
use motenet_sim::{Board, Core, Engine, Firmware, Footprint, Isa, Machine, simulate};
use motenet_tests::probes::{self, Application, measure, roomy_board};
use motenet_tests::random::{Case, cases};
use rayon::prelude::*;

/// Models that neither the bounds nor the costs were fitted to: a recording, and one in floats.
fn unseen() -> [Case; 2] {
    let recording = Application { raw: Some(Raw::I16), stride: Some(7), ..Application::BARE };
    [recording.around(Case::new(2)), Case::new(7)]
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn native_bounds_are_never_below_real_builds_and_close_for_the_recipes() {
    if let Some(compiler) = RECORD.other_compiler() {
        return println!("skipped: the bounds are for {}, and this is {compiler}", RECORD.compiler);
    }
    // The bound for a loop is that of an integer input, which takes more code than `linear`'s floats.
    let slack = |name| [if name == "linear" { 2200 } else { 1024 }, 400];
    let recipes = probes::built_in().map(|(name, case)| (case, slack(name)));
    let unseen = unseen().map(|case| (case, [usize::MAX; 2]));
    let boards = probes::one_board_for_each_isa();
    let cases = recipes
        .iter()
        .chain(&unseen)
        .flat_map(|case| boards.iter().map(move |board| (case, board)));
    Vec::from_iter(cases).into_par_iter().for_each(|((case, slack), board)| {
        for firmware in [Firmware::Fixed, Firmware::Loader] {
            let (real, _) = measure(case, board, firmware);
            let (isa, file) = (board.isa(), case.encode());
            let bound = Footprint::bound(file.mote(), isa, firmware);
            let flash = bound.flash_bytes().checked_sub(real.flash_bytes());
            let ram = bound.ram_bytes().checked_sub(real.ram_bytes());
            assert!(
                flash.zip(ram).is_some_and(|(flash, ram)| flash <= slack[0] && ram <= slack[1]),
                "{isa}, {firmware:?}: {bound:?} against {real:?}\nrun `cargo run --example bounds`"
            );
        }
    });
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn native_cycles_are_within_a_fifth_of_qemus_on_models_that_they_were_not_fitted_to() {
    let loaded = cases(16).map(|case| (case, Firmware::Loader));
    let all = Vec::from_iter(loaded.chain(unseen().map(|case| (case, Firmware::Fixed))));
    let boards = probes::one_board_for_each_pipeline();
    let pairs = all.iter().flat_map(|case| boards.iter().map(move |board| (case, board)));
    Vec::from_iter(pairs).into_par_iter().for_each(|((case, firmware), board)| {
        let (file, inputs) = (case.encode(), case.inputs[..2].concat());
        let [native, qemu] = [Engine::Native, Engine::Qemu].map(|engine| {
            let simulation = simulate(file.mote(), board, engine, *firmware, &inputs).unwrap();
            assert_eq!(simulation.mismatches, 0);
            let speed = simulation.speed.unwrap();
            [speed.cycles as f64, speed.cycles_without_zeros as f64, speed.answer_milliseconds]
        });
        let is_close =
            native.iter().zip(qemu).all(|(native, qemu)| (native / qemu - 1.0).abs() < 0.2);
        let (isa, pipeline) = (board.isa(), board.pipeline());
        assert!(is_close, "{isa}, {pipeline}, {firmware:?}: {native:?} against {qemu:?}\n{case}");
    });
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn each_core_runs_on_a_machine_of_its_own_kind_with_and_without_its_fpu() {
    // Conversions at both ends bring floats into a network of integer kernels.
    let [to_int8, to_floats] = [Element::I8, Element::F32].map(|to| Layer::new(Op::Convert { to }));
    let layers = [to_int8, conv(9, 3).same(), relu(), depthwise(3), dense(5), to_floats];
    let model =
        Model { input_element: Some(Element::F32), ..Model::new(Shape::image(6, 6, 3), &layers) };
    let case = Case::with_numbers(1, model);
    let has_choice = |core| Isa::from(core).has_fpu() && !Isa::from(core).is_riscv();
    let without = Core::all().filter(|&core| has_choice(core)).map(|core| (core, Some(false)));
    let cores = Vec::from_iter(Core::all().map(|core| (core, None)).chain(without));
    cores.into_par_iter().for_each(|(core, fpu)| {
        let (file, board) = (case.encode(), Board { fpu, ..roomy_board(core) });
        let device = Device::build(file.mote(), &board, Firmware::Fixed).unwrap();
        case.check(&core.to_string(), &device.run(&case.inputs.concat()).unwrap().outputs);
        let emulated = if core == Core::CortexM0Plus { Core::CortexM0 } else { core };
        assert_eq!(device.machine.core(), emulated);
        let has_soft_floats = device
            .image
            .symbols
            .iter()
            .any(|(name, _)| name == "__mulsf3" || name == "__aeabi_fmul");
        assert_eq!(has_soft_floats, !board.isa().has_fpu(), "{core}, {fpu:?}");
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
    assert!(refused.len() > 10 && refused.contains(&"pico".into()), "{refused:?}");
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
