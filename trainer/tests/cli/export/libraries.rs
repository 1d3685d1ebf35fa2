//! The libraries' behaviour, on the desktop.

use motenet::data::{Values, inputs_for};
use motenet::network::ModelFile;

use super::succeed;
use crate::models::recording;
use crate::support::{Folder, with_crc};

/// Exports both models and writes what the test programs read. Gives what they must print.
fn prepare(folder: &Folder, format: &str) -> String {
    let for_host = format!("--format {format} --board host");
    folder.json(&format!("export digits1.mote {for_host} --name digits --out digits"));
    let core = if format == "rust" { "--full-core" } else { "" };
    folder.json(&format!("export waves.mote {for_host} --out waves {core}"));
    let pixels = Vec::from_iter((0..784).map(|at| if at % 28 / 3 == 4 { at as u8 } else { 0 }));
    folder.write("pixels.bin", &pixels);
    folder.write("take.csv", recording((0..63).map(|time| (time * time) as f32 / 70.0)));

    let mut relabelled = folder.read("digits1.mote");
    let label = relabelled.windows(4).position(|bytes| bytes == b"8\09\0").unwrap();
    relabelled[label] = b'B';
    folder.write("relabelled.mote", with_crc(&relabelled[..relabelled.len() - 4]));

    let outputs = |file: &ModelFile, values: Values| -> Vec<String> {
        let plan = file.mote().plan();
        let tensors = motenet::predict::tensors(file, &values).unwrap();
        let shown = |&byte: &u8| format!("{} ", byte as i8);
        let line = |output: &[u8]| String::from_iter(output.iter().map(shown)) + "\n";
        file.run(&tensors).outputs.chunks(plan.output.bytes()).map(line).collect()
    };
    let digits = [1, 2, 3, 4, 5, 1].map(|seed| folder.model(&format!("digits{seed}")));
    let quantisation = |index: usize| digits[index].mote().io_quantisation().output;
    assert_ne!(quantisation(0), quantisation(1));
    let mut expected: String =
        digits.iter().flat_map(|file| outputs(file, Values::Bytes(pixels.clone()))).collect();

    let waves = folder.model("waves");
    let shape = waves.mote().plan().input.shape;
    let windows = inputs_for(&folder.path("take.csv"), &waves.interface(), shape).unwrap();
    let predicted = folder.json("predict waves.mote take.csv");
    let predicted = predicted["predictions"].as_array().unwrap();
    assert_eq!(predicted.len(), 10);
    for (prediction, output) in predicted.iter().zip(outputs(&waves, windows.values)) {
        expected += &format!("{} {output}", prediction["label"].as_str().unwrap());
    }
    expected
}

#[test]
#[ignore = "needs a C and a C++ compiler"]
fn two_c_libraries_take_retrained_weights_and_readings_and_give_the_hosts_bytes() {
    let folder = Folder::with_models();
    let expected = prepare(&folder, "c");
    folder.write("host.c", include_str!("host.c"));
    for compiler in ["cc -std=c99", "c++ -std=c++11 -xc++"] {
        let libraries = "-Idigits -Iwaves -Ldigits -Lwaves -ldigits -lwaves";
        let warnings = "-Wall -Wextra -Wpedantic -Werror";
        succeed(&folder, &format!("{compiler} {warnings} host.c {libraries} -o host"));
        assert_eq!(succeed(&folder, folder.path("host").to_str().unwrap()).stdout, expected);
    }
}

#[test]
#[ignore = "needs the crates registry"]
fn two_rust_crates_take_retrained_weights_and_readings_and_give_the_hosts_bytes() {
    let folder = Folder::with_models();
    let expected = prepare(&folder, "rust");
    folder.write("src/main.rs", include_str!("host.rs.txt"));
    let dependencies = "digits.path = 'digits'\nwaves.path = 'waves'";
    folder.write("Cargo.toml", format!("[package]\nname = 'host'\nedition = '2024'\n[workspace]\n[dependencies]\n{dependencies}"));
    assert_eq!(succeed(&folder, "cargo run --quiet").stdout, expected);
    succeed(&folder, "cargo test --quiet --doc --package digits");
    if std::env::var_os("MOTENET_LINT_FIRMWARE").is_some() {
        succeed(&folder, "cargo clippy --quiet --package waves --no-deps -- -Dwarnings");
    }
}
