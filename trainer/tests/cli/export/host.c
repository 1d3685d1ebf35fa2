/* Uses two exported models in one program. It is valid C and C++, and prints what the test checks. */

#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "digits.h"
#include "waves.h"

static size_t size;

static uint8_t *slurp(const char *path) {
    uint8_t *bytes = (uint8_t *)calloc(1, 1 << 16);
    FILE *file = fopen(path, "rb");
    size = fread(bytes, 1, 1 << 16, file);
    fclose(file);
    return bytes;
}

static void print_bytes(const void *bytes, int count) {
    for (int index = 0; index < count; index++) printf("%d ", ((const int8_t *)bytes)[index]);
    puts("");
}

static void retrained_weights_load(const uint8_t *pixels) {
    for (int seed = 1; seed <= 5; seed++) {
        char path[32];
        snprintf(path, sizeof path, "digits%d.mote", seed);
        const uint8_t *model = slurp(path);
        assert(digits_load(model, size) == 0 && digits_fill_u8(pixels) == 0 && digits_run() == 0);
        print_bytes(digits_output(), DIGITS_OUTPUT_BYTES);
    }
}

static void other_files_are_refused(void) {
    uint32_t active = digits_checksum();
    uint8_t *model = slurp("waves.mote");
    assert(digits_load(model, size) == DIGITS_ERROR_OTHER_MODEL);
    model = slurp("relabelled.mote");
    assert(digits_load(model, size) == DIGITS_ERROR_OTHER_MODEL);
    model = slurp("digits2.mote");
    assert(digits_load(model, size - 1) == DIGITS_ERROR_DAMAGED);
    memmove(model + 1, model, size);
    assert(digits_load(model + 1, size) == DIGITS_ERROR_UNALIGNED);
    model = slurp("digits2.mote");
    model[size / 2] ^= 1;
    assert(digits_load(model, size) == DIGITS_ERROR_DAMAGED);
    memset(model, 0xFF, size);
    assert(digits_load(model, size) == DIGITS_ERROR_NOT_A_MODEL);
    assert(digits_load(NULL, size) == DIGITS_ERROR_NOT_A_MODEL);
    assert(digits_checksum() == active && digits_run() == 0);
}

static void own_memory_leaves_the_globals_alone(const uint8_t *pixels) {
    static digits_handle handle;
    static digits_arena arena;
    uint32_t active = digits_checksum();
    assert(digits_run_with(&handle, &arena) == DIGITS_ERROR_NOT_LOADED);
    assert(digits_init_with(&handle) == 0 && digits_checksum_with(&handle) != active);
    assert(digits_fill_u8_with(&handle, &arena, pixels) == 0 && digits_run_with(&handle, &arena) == 0);
    print_bytes(digits_output_with(&arena), DIGITS_OUTPUT_BYTES);
    assert(digits_checksum() == active);
}

static void readings_become_windows(void) {
    FILE *file = fopen("take.csv", "r");
    float reading[WAVES_INPUT_CHANNELS], lost[WAVES_INPUT_CHANNELS] = {0, NAN};
    assert(waves_init() == 0 && fscanf(file, "%*[^\n]") == 0);
    while (fscanf(file, "%f,%f", &reading[0], &reading[1]) == 2) {
        assert(waves_push(lost) == WAVES_ERROR_NOT_A_NUMBER);
        if (waves_push(reading) == 1) {
            assert(waves_run() == 0);
            printf("%s ", waves_label(waves_class()));
            print_bytes(waves_output(), WAVES_OUTPUT_BYTES);
        }
    }
    assert(waves_label(2) == NULL && waves_label(-1) == NULL);
}

int main(void) {
    const uint8_t *pixels = slurp("pixels.bin");
    assert(digits_run() == DIGITS_ERROR_NOT_LOADED);
    retrained_weights_load(pixels);
    other_files_are_refused();
    own_memory_leaves_the_globals_alone(pixels);
    readings_become_windows();
    return 0;
}
