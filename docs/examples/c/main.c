/* Reads one digit on a micro:bit, and prints the answer on its USB serial port at 115,200 baud. */

#include "digits.h"

void print(const char *text); /* in start.c */

static uint8_t pixels[DIGITS_INPUT_VALUES];

/* Where a camera would be read, this draws a 1. */
static void take_picture(void) {
    for (int row = 4; row < 24; row++) {
        for (int column = 13; column < 16; column++) pixels[row * 28 + column] = 255;
    }
}

int main(void) {
    /* Retrained weights if the flash holds any, and else the built-in ones. */
    if (digits_load(digits_stored, DIGITS_STORED_BYTES) != 0 && digits_init() != 0) return 1;

    take_picture();
    if (digits_fill_u8(pixels) != 0 || digits_run() != 0) return 1;

    char checksum[9] = "";
    for (int at = 0; at < 8; at++) checksum[7 - at] = "0123456789abcdef"[digits_checksum() >> 4 * at & 15];
    print("model ");
    print(checksum);
    print(" reads ");
    print(digits_label(digits_class()));
    print("\r\n");
    return 0;
}
