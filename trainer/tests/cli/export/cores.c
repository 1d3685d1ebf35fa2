/* Bare firmware for any core. It gives `waves` a window, and prints the bits of some floats. */

#include "waves.h"

#ifdef __riscv
__asm__(".section .start, \"ax\"\n la sp, stack_top\n j reset\n .text");

__attribute__((naked, aligned(16))) static void host(uintptr_t, uintptr_t) {
    __asm__(".option push; .option norvc; slli x0, x0, 31; ebreak; srai x0, x0, 7; .option pop; ret");
}
#else
__asm__(".section .start, \"ax\"\n .word stack_top, reset, fault, fault\n .text");

__attribute__((naked)) static void host(uintptr_t, uintptr_t) { __asm__("bkpt 0xAB; bx lr"); }
#endif

void fault(void) { host(0x18, 0x20023); }

static void print(float value) {
    union { float value; uint32_t bits; } both = {value};
    for (int shift = 28; shift >= 0; shift -= 4) {
        host(3, (uintptr_t)&"0123456789abcdef"[both.bits >> shift & 15]);
    }
}

/* It may become a jump, which is right only if both return floats in the same register. */
__attribute__((noinline)) float high(size_t channel) { return waves_input_high(channel); }

__attribute__((noinline)) static void work(void) {
    float probabilities[WAVES_CLASSES];
    waves_init();
    for (int16_t time = 0; time < WAVES_WINDOW; time++) {
        waves_push_i16((int16_t[]){time % 5 * 300 - 600, 40 + time});
    }
    waves_run();
    waves_probabilities(probabilities);
    print(probabilities[0]);
    print(waves_input_scale());
    print(high(1));
}

/* The FPU stays off unless this firmware is built to use it. */
void reset(void) {
#if defined(__ARM_FP)
    *(volatile uint32_t *)0xE000ED88 = 0xF << 20;
    __asm__ volatile("dsb; isb");
#elif defined(__riscv_flen)
    __asm__ volatile("csrs mstatus, %0" ::"r"(0x2000));
#endif
#ifdef TRAP_UNALIGNED
    *(volatile uint32_t *)0xE000ED14 |= 1 << 3;
#endif
    work();
    host(0x18, 0x20026);
}
