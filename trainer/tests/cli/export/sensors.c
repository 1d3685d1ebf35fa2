/* Pushes readings with every kind of channel. It is valid C and C++, and prints what the test checks. */

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "sensors.h"

static void push(float lux, float depth, int door, int mode) {
    float reading[SENSORS_INPUT_CHANNELS] = {0}, probabilities[SENSORS_CLASSES];
    reading[SENSORS_CHANNEL_LUX] = NAN;
    assert(sensors_push(reading) == SENSORS_ERROR_NOT_A_NUMBER);
    reading[SENSORS_CHANNEL_LUX] = lux;
    reading[SENSORS_CHANNEL_DEPTH] = depth;
    reading[SENSORS_CHANNEL_TUR] = (float)door;
    reading[mode] = 1;
    printf("%d", (int)sensors_clipped(reading, SENSORS_INPUT_CHANNELS));
    if (sensors_push(reading) == 1) {
        assert(sensors_run() == 0 && sensors_probabilities(probabilities) == 0);
        for (int index = 0; index < SENSORS_CLASSES; index++) {
            uint32_t bits;
            memcpy(&bits, &probabilities[index], sizeof bits);
            printf(" %08" PRIx32, bits);
        }
    }
    puts("");
}

int main(void) {
    static sensors_handle handle;
    const int16_t counts[SENSORS_INPUT_VALUES] = {-1, 41, 0, 0, 0, 1, 0, 40, 2, 0, 0, 1};
    assert(sensors_clipped_i16(counts, SENSORS_INPUT_VALUES) == SENSORS_ERROR_NOT_LOADED);
    assert(sensors_init_with(&handle) == 0 && sensors_clipped_with(&handle, NULL, 0) == 0);
    assert(sensors_clipped_i16_with(&handle, counts, SENSORS_INPUT_VALUES) == 3);

    assert(sensors_init() == 0 && SENSORS_RATE_HZ == 12.5f);
    assert(sensors_input_low(SENSORS_CHANNEL_LUX) == 0 && sensors_input_high(SENSORS_CHANNEL_DEPTH) == 40);
    assert(isnan(sensors_input_low(SENSORS_INPUT_CHANNELS)));
    push(0, 12.25f, SENSORS_CODE_TUR_OPEN_ERROR, SENSORS_CHANNEL_MODE_A_4);
    push(700, NAN, SENSORS_CODE_TUR_SHUT, SENSORS_CHANNEL_MODE_A);
    push(1e6f, -99, SENSORS_CODE_TUR_OPEN_ERROR, SENSORS_CHANNEL_MODE);
    push(-1, 3.5f, SENSORS_CODE_TUR_SHUT, SENSORS_CHANNEL_MODE_A_4);
    return 0;
}
