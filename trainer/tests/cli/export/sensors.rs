//! A model with every kind of channel, and with names that would break out of a comment.

use std::process::Command;
use std::time::Duration;

use motenet::data::Values;
use motenet::network::*;
use motenet::predict::{self, Prediction};
use motenet_core::meaning::{Quantisation, Scaling, Source, Task, Treatment};
use motenet_core::model::{Model, Shape, dense};
use motenet_sim::Machine;
use motenet_sim::qemu::Emulator;
use serde_json::json;

use super::succeed;
use crate::support::{Folder, ROOT};

const INPUT: Quantisation = Quantisation { scale: 1.0 / 64.0, zero_point: -3 };
const NAN: f32 = f32::NAN;
/// What the test programs push. A window is two readings.
const READINGS: [[f32; 6]; 4] = [
    [0.0, 12.25, 1.0, 0.0, 1.0, 0.0],
    [700.0, NAN, 0.0, 1.0, 0.0, 0.0],
    [1e6, -99.0, 1.0, 0.0, 0.0, 1.0],
    [-1.0, 3.5, 0.0, 0.0, 1.0, 0.0],
];
const CLIPPED: [usize; 4] = [0, 0, 2, 1];

pub fn interface() -> Interface {
    let texts = |all: &[&str]| Vec::from_iter(all.iter().map(|text| text.to_string()));
    let bit = Scaling { low: 0.0, high: 1.0, offset: 0.0, gain: 1.0 };
    let light = Scaling { low: 0.25, high: 65536.0, offset: 7.0, gain: 0.125 };
    let depth = Scaling { low: -20.0, high: 40.0, offset: 10.0, gain: 0.05 };
    let door =
        Words { column: "Tür".into(), channel: 2, words: texts(&["shut ???/", "`open`\n#error"]) };
    let mode = Words { column: "mode".into(), channel: 3, words: texts(&["a+", "a-", "*/ \"\\"]) };
    Interface {
        source: Source::Recording { stride: 1 },
        labels: texts(&["low", "middle", "high"]),
        columns: texts(&["lux", "depth", "Tür", "mode=a+", "mode=a-", "mode=*/ \"\\"]),
        input_scaling: vec![light, depth, bit, bit, bit, bit],
        treatments: [1, 2, 0, 0, 0, 0].map(Treatment).into(),
        conventions: Conventions {
            rate: Some(12.5),
            words: vec![door, mode],
            units: vec![("depth".into(), "cm".into())],
            names: Some("{label}_*".into()),
            drops_gaps: true,
            pads: true,
            ..Conventions::default()
        },
        ..Interface::new(Task::Classify)
    }
}

/// One dense layer with three outputs.
pub fn model(shape: Shape, interface: &Interface) -> ModelFile {
    let graph = Graph::new(Model::new(shape, &[dense(3)])).unwrap();
    let weights = Vec::from_iter((0..3 * shape.values()).map(|at| (at * 37 % 101) as i8 - 50));
    let dense = IntegerMatrix { weights, scales: vec![0.02; 3], biases: vec![100, -200, 0] };
    let tensors = vec![INPUT, Quantisation { scale: 0.05, zero_point: 4 }];
    IntegerNetwork { graph, tensors, layers: vec![vec![dense]] }.encode(interface).unwrap()
}

fn folder() -> Folder {
    Folder::with("sensors.mote", model(Shape::signal(2, 6), &interface()).bytes())
}

/// A reading's part of the input tensor, from the formulas in the manual.
fn by_hand(reading: [f32; 6]) -> [i8; 6] {
    let mut scaled = reading.map(f64::from);
    let lux = scaled[0].clamp(0.25, 65536.0);
    let octave = lux.log2().floor();
    scaled[0] = (octave + (lux / octave.exp2() - 1.0) - 7.0) / 8.0;
    scaled[1] = if scaled[1].is_nan() { 0.0 } else { (scaled[1].clamp(-20.0, 40.0) - 10.0) / 20.0 };
    scaled.map(|value| (value * 64.0).round() as i8 - 3)
}

/// What the test programs must print: clipped values, and each window's probabilities as bits.
fn expected(folder: &Folder) -> String {
    let file = folder.model("sensors");
    let mut text = format!("{}\n", CLIPPED[0]);
    for (window, clipped) in READINGS.windows(2).zip(&CLIPPED[1..]) {
        let tensor = predict::tensors(&file, &Values::Floats(window.concat())).unwrap();
        let worked = [by_hand(window[0]), by_hand(window[1])].concat();
        assert_eq!(bytemuck::cast_slice::<u8, i8>(&tensor), worked);
        let run = file.run(&tensor);
        let prediction = Prediction::each(&file, &run).next().unwrap();
        let weights = prediction.logits.iter().map(|&byte| (f64::from(byte as i8) * 0.05).exp());
        text += &format!("{clipped}");
        for (probability, weight) in prediction.probabilities().into_iter().zip(weights.clone()) {
            assert!((f64::from(probability) - weight / weights.clone().sum::<f64>()).abs() < 1e-6);
            text += &format!(" {:08x}", probability.to_bits());
        }
        text += "\n";
    }
    text
}

#[test]
fn inspect_says_what_each_channel_takes() {
    let folder = folder();
    let contents = folder.json("inspect sensors.mote");
    assert_eq!((&contents["rate"], &contents["pads"]), (&json!(12.5), &json!(true)));
    let channels = &contents["channels"];
    assert_eq!(
        (&channels[0]["range"], &channels[1]["unit"]),
        (&json!([0.0, 65536.0]), &json!("cm"))
    );
    assert_eq!(
        (&channels[2]["codes"][0], &channels[4]["word"]),
        (&json!("shut ???/"), &json!("a-"))
    );
    let shown = folder.run("inspect sensors.mote").says("12.5 a second").says("were padded");
    let shown = shown.says("0 to 65536, of which the model takes the logarithm");
    shown.says("-20 to 40, in `cm`; NAN if it is missing").says("1 for `a-`, else 0");
}

#[test]
#[ignore = "needs a C and a C++ compiler"]
fn the_c_library_gives_the_hosts_probabilities() {
    let folder = folder();
    folder.json("export sensors.mote --format c --board host --out .");
    assert!(folder.text("sensors.h").contains("sensors_push(next_reading())"));
    folder.write("main.c", include_str!("sensors.c"));
    for compiler in ["cc -std=c99", "c++ -std=c++11 -xc++"] {
        let warnings = "-Wall -Wextra -Wpedantic -Werror";
        succeed(&folder, &format!("{compiler} {warnings} main.c -L. -lsensors -o main"));
        assert_eq!(
            succeed(&folder, folder.path("main").to_str().unwrap()).stdout,
            expected(&folder)
        );
    }
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the C cross compilers"]
fn a_cortex_m0_gives_the_hosts_probabilities() {
    let folder = folder();
    folder.json("export sensors.mote --format c --board microbit --out .");
    folder.write("main.c", include_str!("sensors.c"));
    for (name, path) in
        [("start.c", "tests/semihosting.c"), ("microbit.ld", "docs/examples/c/microbit.ld")]
    {
        folder.write(name, std::fs::read(format!("{ROOT}/{path}")).unwrap());
    }
    let compile = "arm-none-eabi-gcc -mcpu=cortex-m0 -mthumb -Os -nostartfiles --specs=nano.specs \
        --specs=rdimon.specs -Wl,--gc-sections -Tmicrobit.ld main.c start.c \
        libsensors.a -o main.elf";
    succeed(&folder, compile);
    let printed = std::fs::File::create(folder.path("printed")).unwrap();
    let set_up = |qemu: &mut Command| _ = qemu.stdout(printed);
    let emulator = Emulator::start(Machine::Microbit, &folder.path("main.elf"), set_up).unwrap();
    assert!(emulator.watch(Duration::from_secs(60), |_| false).unwrap().success());
    assert_eq!(folder.text("printed"), expected(&folder));
}

#[test]
#[ignore = "needs the crates registry"]
fn the_rust_crate_gives_the_hosts_probabilities() {
    let folder = folder();
    folder.json("export sensors.mote --format rust --board host --out sensors");
    folder.write("src/main.rs", include_str!("sensors.rs.txt"));
    let manifest = "[package]\nname = 'readings'\nedition = \
     '2024'\n[workspace]\n[dependencies]\nsensors.path = 'sensors'";
    folder.write("Cargo.toml", manifest);
    assert_eq!(succeed(&folder, "cargo run --quiet").stdout, expected(&folder));
    assert_eq!(succeed(&folder, "cargo doc --quiet --no-deps --package sensors").stderr, "");
}

#[test]
#[ignore = "needs a C compiler"]
fn a_model_of_deep_pictures_says_how_they_lie_and_takes_16_bits() {
    let interface = Interface {
        source: Source::Picture,
        input_scaling: vec![Scaling { low: 0.0, high: 4095.0, offset: 0.0, gain: 1.0 / 4096.0 }],
        conventions: Conventions { deep_pixels: true, ..Conventions::default() },
        ..Interface::new(Task::Regress)
    };
    let folder = Folder::with("tints.mote", model(Shape::image(2, 4, 3), &interface).bytes());
    folder.json("export tints.mote --format c --board host --out .");
    folder.json("export tints.mote --format rust --board host --out .");
    assert_eq!(folder.json("inspect tints.mote").get("rate"), Some(&json!(null)));
    let inspected = folder.run("inspect tints.mote").stdout;
    for text in [folder.text("tints.h"), folder.text("src/lib.rs"), inspected] {
        for words in ["2 pixels high and 4 wide", "red, green and blue", "16 bits", "triangle"] {
            assert!(text.contains(words) && !text.contains("probabilities"), "{words}: {text}");
        }
    }
    let checks = "uint16_t raw[TINTS_INPUT_HEIGHT][TINTS_INPUT_WIDTH][3] = {{{2048, 0, 40000}}};
        if (tints_init() != 0 || tints_fill_u16(**raw) != 0 || tints_clipped_u16(**raw, 24) != 1) return 1;
        const int8_t *input = tints_input();
        return input[TINTS_CHANNEL_RED] != 32 - 3 || input[TINTS_CHANNEL_BLUE] != 64 - 3;";
    folder.write("main.c", format!("#include \"tints.h\"\nint main(void) {{ {checks} }}"));
    succeed(&folder, "cc -Werror main.c -L. -ltints -o main");
    succeed(&folder, folder.path("main").to_str().unwrap());
}

#[test]
fn whole_numbers_are_advised_only_where_they_resolve_the_range() {
    for (high, serve) in [(2.0, false), (2000.0, true), (1e5, false)] {
        let input_scaling = vec![Scaling { low: -high, high, offset: 0.0, gain: 1.0 / high }];
        let interface = Interface { input_scaling, ..Interface::new(Task::Classify) };
        let folder = Folder::with("m.mote", model(Shape::vector(3), &interface).bytes());
        folder.json("export m.mote --format rust --board host --out .");
        assert_eq!(folder.text("src/lib.rs").contains("integers serve as well"), serve, "{high}");
    }
}
