/* Checks two models and classifies a digit with each, with a mark around every part. */

#include <stdio.h>
#include <time.h>

#include "best.h"
#include "small.h"

static const uint8_t pixels[] = {
#include "pixels.txt"
};

/* On a chip, the emulator's log shows each call. */
__attribute__((noinline)) void mark(void) {
#ifdef ON_HOST
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    printf("%lld%09ld\n", (long long)now.tv_sec, now.tv_nsec);
#endif
    __asm__ volatile("");
}

#define MEASURE(name)                                                   \
    if (name##_init() != 0) return 1;                                   \
    mark();                                                             \
    for (int turn = 0; turn < REPEATS; turn++) {                        \
        if (name##_fill_u8(pixels) != 0 || name##_run() != 0) return 1; \
        if (name##_class() != 7) return 1;                              \
    }                                                                   \
    mark()

int main(void) {
    mark(); /* The first is slow. */
    mark();
    MEASURE(small);
    MEASURE(best);
    return 0;
}
