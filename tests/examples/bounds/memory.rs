//! Measures the bounds for code and stack.
//!
//! Firmware with one kernel each shows which functions a kernel brings, and how deep its stack is. So
//! does firmware with one part of a loop each. Mixed models then show what the compiler adds when kernels meet, which becomes a margin.

use std::collections::BTreeMap;

use motenet::network::ModelFile;
use motenet_core::model::{Format, dense, tanh};
use motenet_core::plan::Kernels;
use motenet_sim::application::Loop;
use motenet_sim::build::Toolchain;
use motenet_sim::footprint::bounds::Bounds;
use motenet_sim::qemu::Image;
use motenet_sim::{Board, Firmware, Footprint};
use motenet_tests::probes::{self, Application, measure};
use motenet_tests::random::Case;
use rayon::prelude::*;

const MIXED_MODELS: u64 = 27;
/// Added to the worst that the mixed models showed, for those that were not tried.
const SPARE_CODE_BYTES: usize = 192;
const SPARE_STACK_BYTES: usize = 48;

pub fn record() -> String {
    let compiler = Toolchain::version().expect("cargo runs this");
    let mut record = format!(
        "# Each pair is a set of kernels or of a loop's parts, and bytes.\ncompiler = {compiler:?}\n"
    );
    for board in probes::one_board_for_each_isa() {
        let isa = board.isa();
        for (name, firmware) in [("fixed", Firmware::Fixed), ("loader", Firmware::Loader)] {
            eprintln!("{isa}, {name} firmware");
            let Bounds { step_bytes, static_bytes, code, stack } = fit(&board, firmware);
            record += &format!("\n[{isa}.{name}]\n");
            record += &format!("step_bytes = {step_bytes}\nstatic_bytes = {static_bytes}\n");
            for (key, costs) in [("code", code), ("stack", stack)] {
                let pairs = costs.iter().map(|(set, bytes)| format!("[{:#x}, {bytes}]", set.0));
                record += &format!("{key} = [{}]\n", Vec::from_iter(pairs).join(", "));
            }
        }
    }
    record
}

fn chain(steps: usize) -> Case {
    Application::BARE.around(probes::probe(Format::Int8, &vec![tanh(); steps]))
}

/// The model that the parts of a loop are measured around. It links no `memcpy` or other helper
/// that would hide theirs, and takes little stack.
pub fn smallest() -> Case {
    Application::BARE.around(probes::probe(Format::Int8, &[dense(9), dense(4)]))
}

pub fn one_for_each_part() -> Vec<Case> {
    Application::all().into_iter().map(|application| application.around(smallest())).collect()
}

/// The built-in recipes, and then random models in every kind of loop.
pub fn mixed() -> Vec<Case> {
    let random =
        (1000..1000 + MIXED_MODELS).map(Case::new).zip(Application::all().into_iter().cycle());
    let random = random.map(|(case, application)| application.around(case));
    probes::built_in().into_iter().map(|(_, case)| case).chain(random).collect()
}

struct Build {
    file: ModelFile,
    footprint: Footprint,
    image: Image,
}

/// A kernel or a part of a loop, and the size of each function that it needs.
type Sizes = (Kernels, BTreeMap<String, usize>);

impl Build {
    fn sizes(&self, step_bytes: usize) -> BTreeMap<String, usize> {
        let mut sizes = function_sizes(&self.image);
        let named = sizes.values().sum::<usize>() + self.file.mote().plan().steps * step_bytes;
        sizes.insert(String::new(), self.footprint.code_bytes.saturating_sub(named));
        sizes
    }
}

fn fit(board: &Board, firmware: Firmware) -> Bounds {
    let build = |cases: &[Case]| -> Vec<Build> {
        let one = |case: &Case| {
            let (footprint, image) = measure(case, board, firmware);
            Build { file: case.encode(), footprint, image }
        };
        cases.par_iter().map(one).collect()
    };
    let lengths = build(&[chain(8), chain(24)]);
    let step_bytes =
        (lengths[1].footprint.code_bytes - lengths[0].footprint.code_bytes).div_ceil(16);

    let (kernels, parts) = (build(&probes::one_for_each_kernel()), build(&one_for_each_part()));
    let bare = &build(&[smallest()])[0];
    let of_kernel = |one: &Build| (one.file.mote().plan().kernels, one.sizes(step_bytes));
    let of_part = |one: &Build| {
        // Inlining moves code between its other functions, so only the compiler's helpers count apart.
        let helpers = function_sizes(&bare.image);
        let mut added = function_sizes(&one.image);
        let is_helper = |name: &str| name.starts_with("__") || name.contains("compiler_builtins");
        added.retain(|name, _| is_helper(name) && !helpers.contains_key(name));
        let known = bare.footprint.code_bytes + added.values().sum::<usize>();
        let parts = Loop::of(one.file.mote()).parts();
        added.insert(format!("part {parts}"), one.footprint.code_bytes.saturating_sub(known));
        (Kernels(parts), added)
    };
    let sizes = Vec::from_iter(kernels.iter().map(of_kernel).chain(parts.iter().map(of_part)));
    let has_probe = |kernel| sizes.iter().any(|(set, _)| *set == Kernels::NONE.with(kernel));
    assert!(Kernels::ALL.iter().all(has_probe), "a kernel has no probe");
    let static_bytes =
        kernels.iter().chain(&parts).map(|one| one.footprint.static_bytes).max().unwrap_or(0);
    let depth = |one: &Build| (one.file.mote().plan().kernels, one.footprint.stack_bytes);
    // A header gives one figure for all its functions.
    let any_loop = parts.iter().map(|one| one.footprint.stack_bytes).max().unwrap_or(0);
    let stack = kernels.iter().map(depth).chain([(Kernels::ALL, any_loop)]).collect();
    let mut bounds = Bounds { step_bytes, static_bytes, code: pieces(sizes), stack };

    let mixed = build(&mixed());
    let (mut code_margin, mut stack_margin) = (0, 0);
    for Build { file, footprint: real, .. } in &mixed {
        let mote = file.mote();
        code_margin = code_margin.max(real.code_bytes.saturating_sub(bounds.code_bytes(mote)));
        stack_margin = stack_margin
            .max(real.stack_bytes.saturating_sub(bounds.stack_bytes(mote.plan().kernels)));
    }
    bounds.code.push((Kernels::ALL, code_margin + SPARE_CODE_BYTES));
    bounds.stack.iter_mut().for_each(|(_, bytes)| *bytes += stack_margin + SPARE_STACK_BYTES);

    eprintln!("  mixing adds up to {code_margin} bytes of code and {stack_margin} of stack");
    for ((name, _), Build { file, footprint, .. }) in probes::built_in().iter().zip(&mixed) {
        let Footprint { code_bytes, stack_bytes, .. } = footprint;
        let code = bounds.code_bytes(file.mote()) - code_bytes;
        let stack = bounds.stack_bytes(file.mote().plan().kernels) - stack_bytes;
        eprintln!("  {name:8} code {code_bytes:6} + {code:4}, stack {stack_bytes:5} + {stack:3}");
    }
    bounds
}

/// Splits the builds' code into pieces, by the kernels and parts that need them. Of a function that
/// several builds have, the smallest size is shared, and each pays for what it adds.
fn pieces(builds: Vec<Sizes>) -> Vec<(Kernels, usize)> {
    let mut users = BTreeMap::<String, Vec<(u64, usize)>>::new();
    for (Kernels(set), sizes) in builds {
        sizes
            .into_iter()
            .for_each(|(name, bytes)| users.entry(name).or_default().push((set, bytes)));
    }
    let mut pieces = BTreeMap::<u64, usize>::new();
    for users in users.values() {
        let shared = users.iter().map(|&(_, bytes)| bytes).min().unwrap_or(0);
        *pieces.entry(users.iter().fold(0, |all, (set, _)| all | set)).or_default() += shared;
        for &(set, bytes) in users {
            *pieces.entry(set).or_default() += bytes - shared;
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
