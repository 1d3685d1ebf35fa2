//! From reset to `main`, and from a fault to its report.

use super::{host, stack};

#[cfg(target_arch = "arm")]
core::arch::global_asm!(
    ".section .start, \"ax\"",
    ".word _stack_top, reset, trap, trap",
    ".global reset",
    ".thumb_func",
    "reset:",
    // A machine may start elsewhere than at these vectors. The Cortex-M0 has no VTOR.
    ".if {vtor}
        ldr r0, =_stack_top
        mov sp, r0
        ldr r0, =0xE000ED08
        ldr r1, =_flash_start
        str r1, [r0]
    .endif",
    // Grants access to the FPU, in CPACR.
    ".if {fpu}
        ldr r0, =0xE000ED88
        ldr r1, =0x00F00000
        str r1, [r0]
        dsb
        isb
    .endif",
    "   ldr r0, =_data
        ldr r1, =_data_in_flash
        ldr r2, =_bss
        ldr r3, =_free_ram
    2:  movs r4, #0
        cmp r0, r2
        bhs 3f
        ldm r1!, {{r4}}
    3:  cmp r0, r3
        bhs 4f
        stm r0!, {{r4}}
        b 2b
    4:  bl main",
    // The faulting address is in the frame that the core pushed, unless the stack has left RAM.
    ".thumb_func",
    "trap:
        movs r0, #0
        ldr r1, =_data
        cmp sp, r1
        blo 5f
        ldr r0, [sp, #24]
    5:  ldr r1, =_stack_top
        mov sp, r1
        bl {fault}
    .ltorg",
    fpu = const cfg!(target_abi = "eabihf") as u8,
    vtor = const cfg!(target_has_atomic = "32") as u8,
    fault = sym fault,
);

#[cfg(target_arch = "riscv32")]
core::arch::global_asm!(
    ".section .start, \"ax\"",
    ".global reset",
    "reset:
        la sp, _stack_top
        la a0, trap
        csrw mtvec, a0
        li a0, 0x2000 # Switches any FPU on.
        csrs mstatus, a0
        la a0, _data
        la a1, _data_in_flash
        la a2, _bss
        la a3, _free_ram
    2:  li a4, 0
        bgeu a0, a2, 3f
        lw a4, (a1)
    3:  bgeu a0, a3, 4f
        sw a4, (a0)
        addi a0, a0, 4
        addi a1, a1, 4
        j 2b
    4:  call main",
    ".balign 4",
    "trap:
        csrr a0, mepc
        la sp, _stack_top
        call {fault}",
    fault = sym fault,
);

/// Leaves the faulting address and the stack's depth in the file `fault`, for the host.
extern "C" fn fault(address: usize) -> ! {
    if let Some(file) = host::File::create(c"fault") {
        file.write_words(&[address, stack::deepest()]);
    }
    host::exit(false)
}
