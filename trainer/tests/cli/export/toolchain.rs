//! What a build needs of the user's Rust, and what it takes from their settings.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use super::succeed;
use crate::support::{Finished, Folder};

const EXPORT: &str = "export waves.mote --format c --out . --board";

#[test]
#[ignore = "needs the Rust targets"]
fn a_missing_target_leaves_out_one_build_and_says_so() {
    let hard = "thumbv7em-none-eabihf";
    let soft = "thumbv7em-none-eabi";
    for (installed, missing, flags) in [(hard, soft, ""), (soft, hard, "--float-abi softfp")] {
        let folder = Folder::with_models();
        let said = succeed(&folder, "rustc --print host-tuple --print sysroot").stdout;
        let (host, sysroot) = said.trim().split_once('\n').unwrap();
        std::fs::create_dir_all(folder.path("lib/rustlib")).unwrap();
        for triple in [host, installed] {
            let part = format!("lib/rustlib/{triple}");
            symlink(Path::new(sysroot).join(&part), folder.path(part)).unwrap();
        }
        // Only motenet's own question gets the smaller sysroot.
        let lesser =
            format!("[ \"$2\" = host-tuple ] && set -- \"$@\" --sysroot {:?}", folder.path(""));
        folder
            .write("bin/rustc", format!("#!/bin/sh\n{lesser}\nexec '{sysroot}/bin/rustc' \"$@\""));
        std::fs::set_permissions(folder.path("bin/rustc"), PermissionsExt::from_mode(0o755))
            .unwrap();
        let path = format!("{}:{}", folder.path("bin").display(), std::env::var("PATH").unwrap());

        let mut export = folder.command(&format!("{EXPORT} nrf52840 {flags}"));
        let exported = Finished::of(export.env("PATH", path)).exits(0);
        exported.says("has no build").says(&format!("rustup target add {missing}\n"));
        assert_eq!(folder.text("waves.h").contains("--float-abi soft"), missing == soft);
    }
}

#[test]
#[ignore = "needs QEMU, the Rust targets and the crates registry"]
fn the_users_cargo_settings_do_not_reach_firmware() {
    let folder = Folder::with_models();
    let sim = "sim waves.mote --board microbit --engine qemu --samples 1 --json";
    let usual = Finished::of(&mut folder.command(sim)).exits(0).json();
    let settings = "
        [build]
        target = 'wasm32v1-none'
        rustc = 'false'
        rustc-wrapper = 'false'
        rustc-workspace-wrapper = 'false'
        build-dir = 'elsewhere'
        incremental = true
        [target.thumbv6m-none-eabi]
        linker = 'false'
        runner = 'false'
        rustflags = ['-Clink-arg=-Tmissing.x']
        [profile.release]
        overflow-checks = true
        package.motenet-core = { opt-level = 0, debug-assertions = true }";
    folder.write(".cargo/config.toml", settings);
    let mut sim = folder.command(sim);
    let simulated = Finished::of(sim.env("MOTENET_CACHE", folder.path("cache"))).exits(0).json();
    for key in ["code_bytes", "stack_bytes", "cycles"] {
        assert!(usual[key].is_number() && simulated[key] == usual[key], "{simulated} {usual}");
    }
    assert!(!folder.path("elsewhere").exists());
}

#[test]
#[ignore = "needs the Rust targets"]
fn crates_come_from_the_users_mirror_and_missing_ones_get_a_remedy() {
    let folder = Folder::with_models();
    let export = || {
        let mut export = folder.command(&format!("{EXPORT} microbit"));
        export.env("MOTENET_CACHE", folder.path("cache")).env("CARGO_HOME", folder.path("home"));
        Finished::of(export.env("CARGO_NET_OFFLINE", "true")).exits(1)
    };
    let refused = export().says("could not download").says("fix: run this once with crates.io");
    assert_eq!(refused.stderr.lines().count(), 2, "{}", refused.stderr);
    let mirror = "[source]\ncrates-io.replace-with = 'ours'\nours.directory = 'our-mirror'";
    folder.write(".cargo/config.toml", mirror);
    export().says("our-mirror");
}
