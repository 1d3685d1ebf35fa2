//! Which firmware can run a C library, as conditions on the macros that C compilers predefine.

use motenet_sim::Isa;

/// Ends the symbols of a build without the FPU, in a library that has both.
pub const SOFT: &str = "_soft";

/// The cores that run an instruction set.
pub fn described(isa: Isa) -> &'static str {
    match isa {
        Isa::Thumbv6m => "any Cortex-M",
        Isa::Thumbv7m => "a Cortex-M3 or later",
        Isa::Thumbv7em | Isa::Thumbv7emf => "a Cortex-M4, M7, M33 or M55",
        Isa::Rv32imc | Isa::Rv32imafc => "RV32IMC or later",
    }
}

/// Whether the compiler and the kernels load and store words at any address.
pub fn is_unaligned(isa: Isa) -> bool {
    match isa {
        Isa::Thumbv7m | Isa::Thumbv7em | Isa::Thumbv7emf => true,
        Isa::Thumbv6m | Isa::Rv32imc | Isa::Rv32imafc => false,
    }
}

/// Holds in firmware that cannot call the build for the FPU.
pub fn without_fpu(isa: Isa) -> &'static str {
    if isa.is_riscv() { "defined(__riscv_float_abi_soft)" } else { "!defined(__ARM_FP)" }
}

/// Each condition that rules a firmware out, with what that firmware is built for and the remedy.
/// `has_soft` is whether the library has a build that needs no FPU.
pub fn refusals(isa: Isa, has_soft: bool) -> Vec<(&'static str, String)> {
    let cortex_m =
        ("!defined(__ARM_ARCH_PROFILE) || __ARM_ARCH_PROFILE != 'M'", "another architecture");
    let thumb2 = ("__ARM_ARCH_ISA_THUMB < 2", "a core without Thumb-2");
    let dsp = ("!defined(__ARM_FEATURE_DSP)", "a core without the DSP extension");
    let rv32imc = [
        ("!defined(__riscv) || __riscv_xlen != 32", "another architecture"),
        ("defined(__riscv_32e) || defined(__riscv_abi_rve)", "16 registers"),
        ("!defined(__riscv_m) && !defined(__riscv_div)", "a core without the M extension"),
        ("!defined(__riscv_compressed) && !defined(__riscv_zca)", "a core without the C extension"),
    ];
    let ilp32f = ("defined(__riscv_float_abi_single)", "the float ABI ilp32f");
    let cores = match isa {
        Isa::Thumbv6m => vec![cortex_m],
        Isa::Thumbv7m => vec![cortex_m, thumb2],
        Isa::Thumbv7em | Isa::Thumbv7emf => vec![cortex_m, thumb2, dsp],
        Isa::Rv32imc => [&rv32imc[..], &[ilp32f]].concat(),
        Isa::Rv32imafc => rv32imc.into(),
    };
    let other_board = |(condition, what)| {
        (condition, format!("{what}: export it again with the --board of this firmware"))
    };
    let mut refusals = Vec::from_iter(cores.into_iter().map(other_board));
    if isa.is_riscv() {
        let advice = "the float ABI ilp32d: use -mabi=ilp32f or -mabi=ilp32";
        refusals.push(("defined(__riscv_float_abi_double)", advice.into()));
    }
    if !has_soft {
        let advice = "floats without the FPU: export it again with --float-abi soft";
        refusals.push((without_fpu(isa), advice.into()));
    }
    refusals
}
