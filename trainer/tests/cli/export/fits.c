/* The least firmware around the header's own example, which the test puts in loop.c. */

#include "net.h"

extern char bss_start[], bss_end[], stack_top[];

/* The firmware's own values are not counted, so they lie outside its memory. */
__attribute__((section(".values"))) static const RAW raw[NET_INPUT_VALUES] = {3, 1, 4};
__attribute__((section(".variables"))) float results[NET_OUTPUT_VALUES];
__attribute__((section(".variables"))) static int calls;

static inline __attribute__((always_inline)) void leave(void) {
#ifdef __arm__
    __asm__ volatile("movs r0, #0x18; ldr r1, =0x20026; bkpt 0xAB");
#else
    __asm__ volatile(".option norvc; li a0, 0x18; li a1, 0x20026; .balign 16\n"
                     "slli x0, x0, 0x1F; ebreak; srai x0, x0, 7; .option rvc");
#endif
}

#define next_input() (++calls > CALLS ? leave() : (void)0, raw)
#define next_reading next_input
#define puts(label) (*(const char *volatile *)results = (label))

void reset(void) {
#ifdef __ARM_FP
    *(volatile uint32_t *)0xE000ED88 = 0xF00000;
#endif
    for (volatile char *byte = bss_start; byte < bss_end; byte++) *byte = 0;
#include "loop.c"
}

#ifdef __arm__
__attribute__((section(".start"), used)) static const void *const vectors[] = {stack_top, reset};
#else
__asm__(".section .start, \"ax\"; la sp, stack_top; j reset");
#endif
