/* Updates through the library's two slots, on flash that loses power in each operation in turn.
 * Takes the checksums of digits1.mote, which is built in, digits2.mote and digits3.mote.
 * The flash writes words of UNIT bytes. If ECC is 1, a slot with a torn word faults at the start. */
#define _POSIX_C_SOURCE 200809L
#include <assert.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "digits.h"

/* A slot is whole pages of any desktop, so that it can be made to fault. */
enum { PAGE = 1024, SLOT = 64 * PAGE };
static uint8_t *chip, torn[2 * SLOT];
static long operations_left = -1;
static int32_t verdict, guarded;

static uint8_t *torn_at(uintptr_t address) { return torn + (address - (uintptr_t)chip); }

static void guard(int on) {
    guarded = on;
    for (int start = 0; start < 2 * SLOT; start += SLOT) {
        int faults = ECC && on && memchr(torn + start, 1, SLOT);
        assert(mprotect(chip + start, SLOT, faults ? PROT_NONE : PROT_READ | PROT_WRITE) == 0);
    }
}

static int32_t erase(void *context, uintptr_t address) {
    assert(context == &verdict && (address - (uintptr_t)chip) % PAGE == 0);
    int cut = operations_left-- == 0, spared = cut ? PAGE / 4 : 0;
    memset((uint8_t *)address + spared, 0, PAGE - spared);
    memset(torn_at(address) + spared, cut, PAGE - spared);
    return cut;
}

static int32_t program(void *context, uintptr_t address, const void *bytes, size_t size) {
    assert(context == &verdict && address % UNIT == 0 && size % UNIT == 0);
    for (size_t index = 0; index < size; index++) assert(((uint8_t *)address)[index] == 0);
    int cut = operations_left-- == 0;
    memcpy((void *)address, bytes, cut ? size / 3 : size);
    memset(torn_at(address) + size / 3 / UNIT * UNIT, cut, UNIT);
    return cut;
}

static int32_t try_read(void *context, uintptr_t address, void *bytes, size_t size) {
    assert(context == &verdict && size <= 32);
    int was_guarded = guarded;
    guard(0);
    memcpy(bytes, (void *)address, size);
    guard(was_guarded);
    return memchr(torn_at(address), 1, size) != NULL;
}

static int32_t approve(void *context, const void *model, size_t size) {
    assert(size > 4 && memcmp(model, "MOTE", 4) == 0);
    return *(int32_t *)context;
}

static digits_flash flash = {NULL, 2 * SLOT, PAGE, UNIT, erase, program, approve, &verdict};

static uint32_t restart(void) {
    operations_left = -1;
    guard(1);
    assert((ECC ? digits_slots_init_ecc(&flash, try_read) : digits_slots_init(&flash)) == 0);
    guard(0);
    return digits_checksum();
}

static sigjmp_buf reset;

static void on_fault(int number) {
    guard(0);
    assert(digits_slots_erase(&flash) == 0);
    siglongjmp(reset, number);
}

/* Whether a start with no fallible read faults. */
static int plain_start_faults(void) {
    if (sigsetjmp(reset, 1)) return 1;
    signal(SIGSEGV, on_fault);
    signal(SIGBUS, on_fault);
    guard(1);
    assert(digits_slots_init(&flash) == 0);
    guard(0);
    return 0;
}

static int32_t update(const char *name, const void *input, const void *output) {
    static uint8_t bytes[SLOT];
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
    void *memory;
    assert(posix_memalign(&memory, SLOT, 2 * SLOT) == 0);
    flash.start = chip = memset(memory, 0x5A, 2 * SLOT);

    assert(digits_update_begin(1) == DIGITS_ERROR_NOT_LOADED);
    assert(restart() == checksums[1]);
    assert(digits_update_write("a", 1) == DIGITS_ERROR_OUT_OF_ORDER);
    assert(digits_update_begin(SLOT) == DIGITS_ERROR_TOO_LARGE);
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

    operations_left = 0;
    assert(update("digits2.mote", NULL, NULL) == DIGITS_ERROR_FLASH);
    assert(plain_start_faults() == ECC);
    if (!ECC) assert(digits_slots_erase(&flash) == 0);
    assert(digits_run() == DIGITS_ERROR_NOT_LOADED);
    assert(digits_update_begin(1) == DIGITS_ERROR_NOT_LOADED);
    assert(!plain_start_faults() && digits_checksum() == checksums[1]);
    return 0;
}
