//! Publishes this folder to dependants, and picks the inference backend for the target.

use std::env;

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    // The simulator embeds this source, to build firmware where there is no checkout.
    println!("cargo::metadata=source={}", variable("CARGO_MANIFEST_DIR"));
    println!("cargo::rerun-if-changed=src/backend");

    // Stable Rust does not show Arm's target features, so this goes by the target's name.
    let target = variable("TARGET");
    let (architecture, _) = target.split_once('-').unwrap_or_default();
    let features = variable("CARGO_CFG_TARGET_FEATURE");
    let has = |feature| features.split(',').any(|known| known == feature);
    let enabled = |feature| env::var_os(format!("CARGO_FEATURE_{feature}")).is_some();
    // The backends that the target can run, fastest first.
    let usable: &[&str] = match architecture {
        "thumbv7em" => &["arm_dsp", "thumb"],
        "thumbv8m.main" if !enabled("NO_DSP") => &["arm_dsp", "thumb"],
        "thumbv6m" | "thumbv7m" | "thumbv8m.base" | "thumbv8m.main" => &["thumb"],
        _ if architecture.starts_with("riscv32i") && has("m") && has("c") => &["riscv"],
        "x86_64" | "aarch64" if enabled("STD") => &["simd"],
        _ => &["portable"],
    };
    // A Rust export carries only the assembly that its own board's core can run.
    let chips = std::fs::read_to_string("src/backend/chip/mod.rs").unwrap_or_default();
    let is_carried = |backend: &&str| {
        matches!(*backend, "simd" | "portable") || chips.contains(&format!("mod {backend};"))
    };
    let backend = usable.iter().copied().find(is_carried).unwrap_or_else(|| {
        println!("cargo::warning=this export is for another core, so it is slow on {target}");
        "portable"
    });
    let backends = r#""arm_dsp", "thumb", "riscv", "simd", "portable""#;
    println!("cargo::rustc-check-cfg=cfg(backend, values({backends}))");
    println!(r#"cargo::rustc-cfg=backend="{backend}""#);
    // `exported` and `slim` are never set. They mark what a Rust export's copy leaves out.
    println!("cargo::rustc-check-cfg=cfg(no_long_multiply, optional_dsp, exported, slim)");
    if matches!(architecture, "thumbv6m" | "thumbv8m.base") {
        println!("cargo::rustc-cfg=no_long_multiply");
    }
    if architecture == "thumbv8m.main" {
        println!("cargo::rustc-cfg=optional_dsp");
    }
}
