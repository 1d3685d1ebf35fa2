//! Real firmware under QEMU, against TensorFlow Lite Micro's outputs and the reference interpreter.
//!
//! Most random models run in a [`crowd`]. Imported ones go through the simulator's loader firmware,
//! and a few through its fixed firmware, which is a build for each. `MOTENET_THOROUGH=1` makes one
//! for every imported model, and runs all their inputs.

use motenet::network::ModelFile;
use motenet_sim::host::Run;
use motenet_sim::qemu::Device;
use motenet_sim::{Board, Core, Firmware};
use motenet_tests::probes::roomy_board;
use motenet_tests::random::{Case, cases, large_cases};
use motenet_tests::{Tolerance, fuzz, vectors};

use crate::crowd::{self, Job};

/// The work that an imported model gets, unless the test is thorough.
const MACS_FOR_A_MODEL: u64 = 20_000_000;
const FIXED_IN_A_BUILD: usize = 125;

/// Runs the inputs, and if the host gives other bytes, names the first step that differs.
fn run(what: &str, model: &ModelFile, core: Core, firmware: Firmware, inputs: &[u8]) -> Run {
    let fail = |error| -> ! { panic!("{firmware:?} firmware on {core:?}, {what}: {error}") };
    // The micro:bit is the one machine that faults on unaligned reads, so it runs what fits it.
    let board =
        if core == Core::CortexM0 { Board::find("microbit").unwrap() } else { roomy_board(core) };
    let device = Device::build(model.mote(), &board, firmware);
    let device = device.unwrap_or_else(|error| fail(error.to_string()));
    let run = device.run(inputs).unwrap_or_else(|error| fail(error.to_string()));
    let host = model.run(inputs);
    if (&run.outputs, &run.logits) == (&host.outputs, &host.logits) {
        return run;
    }
    for (sample, input) in inputs.chunks(model.mote().plan().input.bytes()).enumerate() {
        let on_chip = device.steps(input).unwrap();
        model.map(1, |_, session| {
            let mut on_chip = on_chip.iter();
            session.input().copy_from_slice(input);
            session.run_while(|step, bytes| {
                let differs = bytes.iter().zip(on_chip.next().unwrap()).position(|(a, b)| a != b);
                let Some(byte) = differs else { return true };
                let place = format!("byte {byte} of {step:?}");
                fail(format!("input {sample} first differs from the host at {place}"))
            });
        });
    }
    fail("its outputs differ from the host's".into())
}

fn check_case(case: &Case, core: Core, firmware: Firmware) {
    let run = run(&case.to_string(), &case.encode(), core, firmware, &case.inputs.concat());
    case.check(&format!("{core:?}"), &run.outputs);
}

/// Holds fixed and loaded models to the host's bytes and to the reference. Each also has a twin
/// whose sums wrap, which only the host can judge.
fn check_crowd(cases: &[Case], core: Core) {
    let twins = cases.iter().cloned().map(Case::overflowing);
    let jobs = Vec::from_iter(cases.iter().cloned().chain(twins).map(|case| {
        let inputs = case.inputs.concat();
        Job { name: case.to_string(), model: case.encode(), inputs }
    }));
    let loaded = crowd::loaded(&jobs, core);
    let fixed = crowd::fixed(&jobs, cases.len(), core);
    for (firmware, outputs) in [("loader", loaded), ("fixed", fixed)] {
        let engine = format!("{firmware} on {core}");
        for (Job { name, model, inputs }, outputs) in jobs.iter().zip(&outputs) {
            let on_host = model.run(inputs).outputs;
            Tolerance::Exact.check(format_args!("{engine}, {name}"), outputs, &on_host);
        }
        cases.iter().zip(&outputs).for_each(|(case, outputs)| case.check(&engine, outputs));
    }
}

fn random_models_match_the_reference(core: Core, fixed_seed: u64) {
    let random = Vec::from_iter(cases(64));
    random.chunks(FIXED_IN_A_BUILD).for_each(|cases| check_crowd(cases, core));
    // The simulator's own firmware starts afresh for each model, and so gets fewer.
    for case in (1000..1016).map(Case::new).chain(large_cases()) {
        check_case(&case, core, Firmware::Loader);
    }
    check_case(&Case::new(fixed_seed), core, Firmware::Fixed);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn damaged_files_that_load_neither_fault_nor_write_outside_their_arena_on_any_core() {
    let mutations = fuzz::Target::named("mote").mutations(20_000);
    let models = mutations.enumerate().filter_map(|(number, input)| {
        let model = ModelFile::new(&fuzz::mended_model(&input)).ok()?;
        let mote = model.mote();
        let inputs = fuzz::is_quick(mote).then(|| vec![0x35; mote.plan().input.bytes()])?;
        Some(Job { name: format!("mutation {number}"), model, inputs })
    });
    let jobs = Vec::from_iter(models);
    assert!(jobs.len() > 5000, "only {} load", jobs.len());
    println!("{} damaged files load", jobs.len());
    for core in [Core::CortexM0, Core::CortexM3, Core::CortexM4, Core::Rv32imc] {
        crowd::loaded(&jobs, core);
    }
}

fn imports_give_tflite_micros_bytes(core: Core, fixed_model: &str) {
    let thorough = std::env::var_os("MOTENET_THOROUGH").is_some();
    for mut vectors in vectors::fixtures().into_iter().chain(vectors::public()) {
        let model = vectors.import(false);
        if !thorough {
            let macs: u64 = model.mote().steps().map(|step| step.macs()).sum();
            vectors.keep_last((MACS_FOR_A_MODEL / macs.max(1)).max(3) as usize);
        }
        let fixed = (thorough || vectors.name == fixed_model).then_some(Firmware::Fixed);
        for firmware in fixed.into_iter().chain([Firmware::Loader]) {
            let run = run(&vectors.name, &model, core, firmware, &vectors.inputs);
            vectors.check(&model, &format!("{core:?}"), &run.outputs, &run.logits);
        }
    }
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn random_models_match_the_reference_on_cortex_m0() {
    random_models_match_the_reference(Core::CortexM0, 1);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn random_models_match_the_reference_on_cortex_m3() {
    random_models_match_the_reference(Core::CortexM3, 2);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn random_models_match_the_reference_on_cortex_m4() {
    random_models_match_the_reference(Core::CortexM4, 3);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn random_models_match_the_reference_on_rv32() {
    random_models_match_the_reference(Core::Rv32imc, 4);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn random_models_match_the_reference_on_rv32_with_an_fpu() {
    check_crowd(&Vec::from_iter(cases(64).filter(|case| case.seed % 4 == 3)), Core::Rv32imafc);
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn imports_give_tflite_micros_bytes_on_cortex_m0() {
    imports_give_tflite_micros_bytes(Core::CortexM0, "signal");
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn imports_give_tflite_micros_bytes_on_cortex_m4() {
    imports_give_tflite_micros_bytes(Core::CortexM4, "residual");
}

#[test]
#[ignore = "needs QEMU and the Rust targets"]
fn imports_give_tflite_micros_bytes_on_rv32() {
    imports_give_tflite_micros_bytes(Core::Rv32imc, "convolutions");
}
