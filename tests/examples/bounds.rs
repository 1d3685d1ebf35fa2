//! Regenerates the native engine's bounds from real builds. Run it after changing the core:
//!
//! ```sh
//! cargo run --example bounds
//! ```
//!
//! Firmware with one kernel each shows which functions a kernel brings, and how deep its stack is.
//! Mixed models then show what the compiler adds when kernels meet, which becomes a margin.

use std::collections::BTreeMap;

use motenet_core::model::{Format, tanh};
use motenet_core::plan::{Kernels, Plan};
use motenet_sim::build::Toolchain;
use motenet_sim::footprint::bounds::Bounds;
use motenet_sim::qemu::Image;
use motenet_sim::{Core, Firmware, Footprint};
use motenet_tests::probes::{self, measure};
use motenet_tests::random::Case;
use rayon::prelude::*;

const MIXED_MODELS: u64 = 16;
/// Added to the worst that the mixed models showed, for those that were not tried.
const SPARE_CODE_BYTES: usize = 192;
const SPARE_STACK_BYTES: usize = 48;

fn main() {
    let compiler = &Toolchain::get().expect("cargo runs this").version;
    let mut record = format!(
        "# Written by `cargo run --example bounds`. Each pair is a set of kernels, and bytes.\ncompiler = {compiler:?}\n"
    );
    for core in [Core::CortexM0, Core::CortexM3, Core::CortexM4, Core::Rv32imc] {
        for (name, firmware) in [("fixed", Firmware::Fixed), ("loader", Firmware::Loader)] {
            eprintln!("{core}, {name} firmware");
            let Bounds { step_bytes, static_bytes, code, stack } = fit(core, firmware);
            record += &format!("\n[{core}.{name}]\n");
            record += &format!("step_bytes = {step_bytes}\nstatic_bytes = {static_bytes}\n");
            for (key, costs) in [("code", code), ("stack", stack)] {
                let pairs = costs.iter().map(|(set, bytes)| format!("[{:#x}, {bytes}]", set.0));
                record += &format!("{key} = [{}]\n", Vec::from_iter(pairs).join(", "));
            }
        }
    }
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../firmware-sim/src/footprint/bounds.toml");
    std::fs::write(path, record).expect("the checkout can be written");
}

struct Build {
    plan: Plan,
    footprint: Footprint,
    image: Image,
}

fn fit(core: Core, firmware: Firmware) -> Bounds {
    let build = |cases: &[Case]| -> Vec<Build> {
        let one = |case: &Case| {
            let (footprint, image) = measure(case, core, firmware);
            Build { plan: *case.encode().mote().plan(), footprint, image }
        };
        cases.par_iter().map(one).collect()
    };
    let lengths = build(&[8, 24].map(|steps| probes::probe(Format::Int8, &vec![tanh(); steps])));
    let step_bytes =
        (lengths[1].footprint.code_bytes - lengths[0].footprint.code_bytes).div_ceil(16);

    let alone = build(&probes::one_for_each_kernel());
    let has_probe = |kernel| alone.iter().any(|one| one.plan.kernels == Kernels::NONE.with(kernel));
    assert!(Kernels::ALL.iter().all(has_probe), "a kernel has no probe");
    let static_bytes = alone.iter().map(|build| build.footprint.static_bytes).max().unwrap_or(0);
    let stack = alone.iter().map(|one| (one.plan.kernels, one.footprint.stack_bytes)).collect();
    let mut bounds = Bounds { step_bytes, static_bytes, code: pieces(&alone, step_bytes), stack };

    let (names, mut mixed): (Vec<_>, Vec<_>) = probes::built_in().into_iter().unzip();
    mixed.extend((1000..1000 + MIXED_MODELS).map(Case::new));
    let mixed = build(&mixed);
    let (mut code_margin, mut stack_margin) = (0, 0);
    for Build { plan, footprint: real, .. } in &mixed {
        code_margin = code_margin.max(real.code_bytes.saturating_sub(bounds.code_bytes(plan)));
        stack_margin = stack_margin.max(real.stack_bytes.saturating_sub(bounds.stack_bytes(plan)));
    }
    bounds.code.push((Kernels::ALL, code_margin + SPARE_CODE_BYTES));
    bounds.stack.iter_mut().for_each(|(_, bytes)| *bytes += stack_margin + SPARE_STACK_BYTES);

    eprintln!(
        "  mixing kernels adds up to {code_margin} bytes of code and {stack_margin} of stack"
    );
    for (name, Build { plan, footprint, .. }) in names.iter().zip(&mixed) {
        let Footprint { code_bytes, stack_bytes, .. } = footprint;
        let code = bounds.code_bytes(plan) - code_bytes;
        let stack = bounds.stack_bytes(plan) - stack_bytes;
        eprintln!("  {name:8} code {code_bytes:6} + {code:4}, stack {stack_bytes:5} + {stack:3}");
    }
    bounds
}

/// Splits the builds' code into pieces, by the kernels that need them. Of a function that several
/// builds have, the smallest size is shared, and each kernel pays for what it adds.
fn pieces(builds: &[Build], step_bytes: usize) -> Vec<(Kernels, usize)> {
    let mut users = BTreeMap::<String, Vec<(u64, usize)>>::new();
    for build in builds {
        let mut sizes = function_sizes(&build.image);
        let named = sizes.values().sum::<usize>() + build.plan.steps * step_bytes;
        sizes.insert(String::new(), build.footprint.code_bytes.saturating_sub(named));
        for (name, bytes) in sizes {
            users.entry(name).or_default().push((build.plan.kernels.0, bytes));
        }
    }
    let mut pieces = BTreeMap::<u64, usize>::new();
    for users in users.values() {
        let shared = users.iter().map(|&(_, bytes)| bytes).min().unwrap_or(0);
        *pieces.entry(users.iter().fold(0, |all, (kernel, _)| all | kernel)).or_default() += shared;
        for &(kernel, bytes) in users {
            *pieces.entry(kernel).or_default() += bytes - shared;
        }
    }
    pieces.retain(|_, bytes| *bytes > 0);
    pieces.into_iter().map(|(bits, bytes)| (Kernels(bits), bytes)).collect()
}

/// Each function's size, by a name that is the same in every build.
fn function_sizes(image: &Image) -> BTreeMap<String, usize> {
    let code = image.code_start..image.code_start + image.code.len() as u32;
    let mut symbols = Vec::from_iter(&image.symbols);
    symbols.retain(|(_, range)| !range.is_empty() && code.contains(&range.start));
    symbols.dedup_by_key(|(_, range)| range.start);
    let mut sizes = BTreeMap::new();
    for (name, range) in symbols {
        // What is in the firmware's own crate has that crate's hash in its name.
        let own = name.split_once("firmware_").map(|(_, rest)| &rest[16..]);
        let own = own.map(|name| name.rsplit_once("17h").map_or(name, |(path, _)| path));
        *sizes.entry(own.unwrap_or(name).to_owned()).or_default() += range.len();
    }
    sizes
}
