//! Turns a panic into a fault, so that no message or formatting code is linked.

#[panic_handler]
fn panic(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: an undefined instruction touches nothing, and does not return.
    unsafe {
        core::cfg_select! {
            any(target_arch = "arm", target_arch = "aarch64") => {
                core::arch::asm!("udf #0", options(noreturn, nomem, nostack))
            }
            any(target_arch = "riscv32", target_arch = "riscv64") => {
                core::arch::asm!("unimp", options(noreturn, nomem, nostack))
            }
            _ => core::arch::asm!("ud2", options(noreturn, nomem, nostack)),
        }
    }
}
