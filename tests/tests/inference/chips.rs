//! Real firmware under QEMU, against TensorFlow Lite Micro's outputs and the reference interpreter.
//!
//! One loader firmware serves every model on a core, so most models go through that. Random fixed
//! models share builds, and a few others have their own. `MOTENET_THOROUGH=1` makes one for every
//! imported model, and runs all their inputs.

use motenet::network::ModelFile;
use motenet_sim::qemu::{Device, Run};
use motenet_sim::{Board, Core, Firmware};
use motenet_tests::probes::roomy_board;
use motenet_tests::random::{Case, cases, large_cases};
use motenet_tests::vectors;

use crate::many_fixed;

/// The work that an imported model gets, unless the test is thorough.
const MACS_FOR_A_MODEL: u64 = 20_000_000;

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
                differs.is_none_or(|byte| {
                    fail(format!(
                        "input {sample} first differs from the host at byte {byte} of {step:?}"
                    ))
                })
            });
        });
    }
    fail("its outputs differ from the host's".into())
}

fn check_case(case: &Case, core: Core, firmware: Firmware) {
    let run = run(&case.to_string(), &case.encode(), core, firmware, &case.inputs.concat());
    case.check(&format!("{core:?}"), &run.outputs);
}

fn random_models_match_the_reference(core: Core, fixed_seed: u64) {
    cases(120).chain(large_cases()).for_each(|case| check_case(&case, core, Firmware::Loader));
    many_fixed::check(&Vec::from_iter(cases(24)), core);
    check_case(&Case::new(fixed_seed), core, Firmware::Fixed);
    for case in cases(16).map(Case::overflowing) {
        run(&case.to_string(), &case.encode(), core, Firmware::Loader, &case.inputs.concat());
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
