/* What a vendor's start-up file and serial driver would do. */

#include <stdint.h>
#include <string.h>

#define REGISTER(address) (*(volatile uint32_t *)(address))
enum { UART = 0x40002000, TX_PIN = 24 };

extern char data_start[], data_end[], data_in_flash[], end[], stack_top[];
int main(void);

static void start_uart(void) {
    REGISTER(0x40000000) = 1;            /* start the crystal */
    REGISTER(0x50000508) = 1 << TX_PIN;  /* the pin is high, */
    REGISTER(0x50000518) = 1 << TX_PIN;  /* and an output */
    REGISTER(UART + 0x50C) = TX_PIN;     /* PSELTXD */
    REGISTER(UART + 0x524) = 0x01D7E000; /* BAUDRATE: 115,200 */
    REGISTER(UART + 0x500) = 4;          /* ENABLE */
    REGISTER(UART + 0x008) = 1;          /* STARTTX */
}

void print(const char *text) {
    while (*text) {
        REGISTER(UART + 0x11C) = 0;       /* TXDRDY */
        REGISTER(UART + 0x51C) = *text++; /* TXD */
        while (!REGISTER(UART + 0x11C)) {}
    }
}

void reset(void) {
    memcpy(data_start, data_in_flash, data_end - data_start);
    memset(data_end, 0, end - data_end);
    start_uart();
    if (main() != 0) print("failed\r\n");
    for (;;) {}
}

__attribute__((section(".vectors"), used)) static const struct {
    char *stack;
    void (*reset)(void);
} vectors = {stack_top, reset};
