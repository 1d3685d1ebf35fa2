//! The place for retrained weights: a linker keeps the firmware and other models out of it.

use motenet_sim::Machine;

use super::{attempt, memory, rust_firmware, succeed};
use crate::support::{Finished, Folder};

const COMPILE: &str = "arm-none-eabi-gcc -mcpu=cortex-m0 -Os -c";

/// GNU ld, and the lld that comes with Rust.
fn linkers(folder: &Folder) -> [String; 2] {
    let libraries = succeed(folder, "rustc --print target-libdir").stdout;
    ["arm-none-eabi-ld".into(), format!("{}/../bin/rust-lld -flavor gnu", libraries.trim())]
}

/// `digits` takes 9K from 0x20000, and `waves` 1K from `address`.
fn export_both(folder: &Folder, format: &str, address: &str) {
    let export = format!("export --format {format} --board microbit");
    folder.json(&format!("{export} digits1.mote --name digits --out digits --address 0x20000"));
    folder.json(&format!("{export} waves.mote --out waves --address {address}"));
}

#[track_caller]
fn names_the_flag(link: Finished) {
    assert_ne!(link.status, 0);
    link.says("two models keep weights at 0x20400: export one with another --address");
}

#[test]
#[ignore = "needs the C cross compilers"]
fn the_fragment_takes_any_section_names_and_changes_nothing_in_the_firmware() {
    let folder = Folder::with_models();
    // Both kinds of library have the same fragment, and this one needs no build.
    folder.json("export digits1.mote --format rust --board microbit --out . --address 0x2000");
    let source = "const char code[CODE] = {1}; char data[DATA] = {1};";
    folder.write("main.c", source);
    for (code, data, fits) in [(7000, 1000, true), (7000, 2000, false), (9000, 4, false)] {
        succeed(&folder, &format!("{COMPILE} -DCODE={code} -DDATA={data} main.c"));
        for (text, datas) in [(".text", ".data"), ("text", "datas"), ("program", "variables")] {
            let sections = format!(
                "SECTIONS {{ {text} : {{ *(.text .rodata) }} > FLASH {datas} : {{ *(.data .bss) }} > RAM AT > FLASH }}"
            );
            folder.write("link.x", memory(Machine::Microbit) + &sections);
            for linker in linkers(&folder) {
                let link = format!("{linker} --fatal-warnings -e0 main.o -Tlink.x");
                if fits {
                    let layouts = ["", "-Tdigits1.ld"].map(|fragment| {
                        succeed(&folder, &format!("{link} {fragment}"));
                        succeed(&folder, "arm-none-eabi-readelf --segments a.out").stdout
                    });
                    assert_eq!(layouts[0], layouts[1]);
                } else if text != "program" {
                    let refused = attempt(&folder, &format!("{link} -Tdigits1.ld"));
                    refused.exits(1).says("keeps for weights");
                }
            }
        }
    }
}

#[test]
#[ignore = "needs the Rust targets and the C cross compilers"]
fn two_c_libraries_link_unless_both_use_one_place() {
    let folder = Folder::with_models();
    let sections = "SECTIONS { .text : { *(.text* .rodata*) } > FLASH .bss : { *(.bss*) } > RAM }";
    folder.write("link.x", memory(Machine::Microbit) + sections);
    for (address, overlaps) in [("0x20400", true), ("0x1fc00", false)] {
        export_both(&folder, "c", address);
        for name in ["digits", "waves"] {
            for (file, call) in [("init", "init()"), ("load", &format!("load({name}_stored, 99)"))]
            {
                let source = format!("int {name}(void) {{ return {name}_{call}; }}");
                folder.write(&format!("{name}_{file}.c"), source);
                succeed(&folder, &format!("{COMPILE} -include {name}/{name}.h {name}_{file}.c"));
            }
        }
        for linker in linkers(&folder) {
            let link = |inputs: &str| {
                let options = "--gc-sections --fatal-warnings -edigits -uwaves -Tlink.x";
                let archives = "digits/libdigits.a waves/libwaves.a";
                attempt(&folder, &format!("{linker} {options} {inputs} {archives}"))
            };
            link("digits_init.o waves_init.o").exits(0);
            link("digits_load.o waves_init.o").exits(0);
            let symbols = succeed(&folder, "arm-none-eabi-nm a.out").stdout;
            assert!(symbols.contains("00020000 A digits_stored"), "{symbols}");
            for inputs in [
                "digits_load.o waves_load.o",
                "digits_load.o waves_load.o -Tdigits/digits.ld -Twaves/waves.ld",
                "digits_init.o waves_init.o -Tdigits/digits.ld -Twaves/waves.ld",
            ] {
                if overlaps { names_the_flag(link(inputs)) } else { _ = link(inputs).exits(0) }
            }
        }
    }
}

#[test]
#[ignore = "needs the Rust targets and the crates registry"]
fn two_rust_crates_build_unless_both_use_one_place() {
    let folder = Folder::with_models();
    // Modules are compiled apart, so `digits` claims its place in two objects.
    let main = r#"use core::hint::black_box;
        mod other {
            #[inline(never)]
            pub fn work() {
                super::black_box((unsafe { digits::stored() }, waves::Model::new().is_ok()));
                #[cfg(feature = "both")]
                super::black_box(unsafe { waves::stored() });
            }
        }
        #[unsafe(no_mangle)]
        extern "C" fn main() -> ! {
            black_box(unsafe { [digits::stored(), digits::stored()] });
            other::work();
            runtime::host::exit(true)
        }"#;
    let manifest = "digits.path = 'digits'\nwaves.path = 'waves'\n[features]\nboth = []
        [profile.release]\nopt-level = 's'\nlto = true\ncodegen-units = 1";
    rust_firmware(&folder, "places", Machine::Microbit, manifest, main);
    let build = |options: &str| {
        let cargo = "cargo rustc --quiet --target thumbv6m-none-eabi";
        attempt(&folder, &format!("{cargo} {options} -- -Clink-arg=-Tlink.x"))
    };
    export_both(&folder, "rust", "0x20400");
    for profile in ["", "--release"] {
        build(profile).exits(0);
        names_the_flag(build(&format!("{profile} --features both")));
    }
}
