/* Starts a C program under QEMU, for docs/examples/c/microbit.ld. It prints and exits by semihosting. */

#include <stdlib.h>
#include <string.h>

extern char data_start[], data_end[], data_in_flash[], end[], stack_top[];
void initialise_monitor_handles(void);
int main(void);

void reset(void) {
    memcpy(data_start, data_in_flash, data_end - data_start);
    memset(data_end, 0, end - data_end);
    initialise_monitor_handles();
    exit(main());
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
} vectors = {stack_top, reset};
