//! Many fixed models in one firmware, since a build takes far longer than a model's runs.
//!
//! Each has its own constant plan and its own dispatch, and they share the kernels' code.

use std::time::Duration;

use motenet_sim::build::Crate;
use motenet_sim::qemu::Emulator;
use motenet_sim::{Core, Machine};
use motenet_tests::Tolerance;
use motenet_tests::random::Case;

const MODELS_IN_A_BUILD: usize = 125;

/// Holds each case's outputs on a core to the host's bytes and to the reference.
pub fn check(cases: &[Case], core: Core) {
    for cases in cases.chunks(MODELS_IN_A_BUILD) {
        let models = Vec::from_iter(cases.iter().map(Case::encode));
        let mut source = Crate::new("many.rs").file("many.rs", include_str!("firmware.rs"));
        let (mut types, mut jobs) = (String::new(), String::new());
        for (index, (case, model)) in cases.iter().zip(&models).enumerate() {
            types += &model.mote().declaration(&format!("Net{index}")).to_string();
            jobs += &format!("job!(Net{index}, \"{index}\"),");
            source = source.file(&format!("{index}.mote"), model.bytes());
            source = source.file(&format!("{index}.inputs"), case.inputs.concat());
        }
        let source = source.file("jobs.rs", format!("{types}static JOBS: &[Job] = &[{jobs}];"));
        let (machine, folder) = (Machine::stand_in(core), tempfile::tempdir().unwrap());
        let ran = source
            .firmware(machine)
            .and_then(|elf| Emulator::run(machine, &elf, folder.path(), Duration::from_secs(120)));
        let outputs = std::fs::read(folder.path().join("outputs")).unwrap_or_default();
        let mut outputs = &outputs[..];
        for (case, model) in cases.iter().zip(&models) {
            let (engine, host) =
                (format!("fixed on {core}"), model.run(&case.inputs.concat()).outputs);
            let on_chip = outputs.split_off(..host.len());
            let on_chip = on_chip.unwrap_or_else(|| panic!("{engine}, {case}: {ran:?}"));
            Tolerance::Exact.check(format_args!("{engine}, {case}"), on_chip, &host);
            case.check(&engine, on_chip);
        }
        ran.unwrap();
    }
}
