/* Updates through the library's two slots, on flash that loses power in each operation in turn.
 * Takes the checksums of digits1.mote, which is built in, digits2.mote and digits3.mote. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "digits.h"

enum { PAGE = 1024, UNIT = 8 };
static uint64_t words[2 * 9 * PAGE / 8];
static uint8_t *const chip = (uint8_t *)words;
static long operations_left = -1;
static int32_t verdict;

static int32_t erase(void *context, uintptr_t address) {
    assert(context == &verdict && (address - (uintptr_t)chip) % PAGE == 0);
    int cut = operations_left-- == 0;
    memset((void *)address, 0, cut ? PAGE / 3 : PAGE);
    return cut;
}

static int32_t program(void *context, uintptr_t address, const void *bytes, size_t size) {
    assert(context == &verdict && address % UNIT == 0 && size % UNIT == 0);
    for (size_t index = 0; index < size; index++) assert(((uint8_t *)address)[index] == 0);
    int cut = operations_left-- == 0;
    memcpy((void *)address, bytes, cut ? size / 2 : size);
    return cut;
}

static int32_t approve(void *context, const void *model, size_t size) {
    assert(size > 4 && memcmp(model, "MOTE", 4) == 0);
    return *(int32_t *)context;
}

static uint32_t restart(void) {
    digits_flash flash = {words, sizeof words, PAGE, UNIT, erase, program, approve, &verdict};
    operations_left = -1;
    assert(digits_slots_init(&flash) == 0);
    return digits_checksum();
}

static int32_t update(const char *name, const void *input, const void *output) {
    static uint8_t bytes[sizeof words];
    FILE *file = fopen(name, "rb");
    size_t size = fread(bytes, 1, sizeof bytes, file);
    fclose(file);
    int32_t status = digits_update_begin(size);
    for (size_t sent = 0; status == 0 && sent < size; sent += 37)
        status = digits_update_write(bytes + sent, size - sent < 37 ? size - sent : 37);
    return status != 0 ? status : digits_update_finish(input, output);
}

int main(int count, char **arguments) {
    static uint8_t input[DIGITS_INPUT_BYTES], output[DIGITS_OUTPUT_BYTES];
    uint32_t checksums[4] = {0};
    for (int seed = 1; seed < count; seed++) checksums[seed] = strtoul(arguments[seed], NULL, 10);
    memset(words, 0x5A, sizeof words);

    assert(digits_update_begin(1) == DIGITS_ERROR_NOT_LOADED);
    assert(restart() == checksums[1]);
    assert(digits_update_write("a", 1) == DIGITS_ERROR_OUT_OF_ORDER);
    assert(digits_update_begin(9 * PAGE) == DIGITS_ERROR_TOO_LARGE);
    assert(update("waves.mote", NULL, NULL) == DIGITS_ERROR_OTHER_MODEL);
    assert(update("digits2.mote", input, output) == DIGITS_ERROR_WRONG_OUTPUT);
    verdict = 1;
    assert(update("digits2.mote", NULL, NULL) == DIGITS_ERROR_REJECTED);
    verdict = 0;
    assert(digits_checksum() == checksums[1] && restart() == checksums[1]);

    assert(update("digits2.mote", NULL, NULL) == 0 && digits_checksum() == checksums[2]);
    memcpy(digits_input(), input, sizeof input);
    assert(digits_run() == 0);
    memcpy(output, digits_output(), sizeof output);
    assert(update("digits2.mote", input, output) == 0);

    long cuts = 0;
    for (;; cuts++) {
        assert(restart() == checksums[2]);
        operations_left = cuts;
        int32_t status = update("digits3.mote", NULL, NULL);
        if (status == 0) break;
        assert(status == DIGITS_ERROR_FLASH && digits_checksum() == checksums[2]);
    }
    assert(cuts > 30 && restart() == checksums[3]);
    return 0;
}
