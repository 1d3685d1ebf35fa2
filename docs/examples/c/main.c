/* Reads one digit on a micro:bit, and prints the answer by semihosting. */

#include <inttypes.h>
#include <stdio.h>

#include "digits.h"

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
    printf("model %08" PRIx32 " reads %s\n", digits_checksum(), digits_label(digits_class()));
    return 0;
}
