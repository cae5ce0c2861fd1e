/*
 * Fills 1 GiB, times a plain scan of it for one word, and dumps core.
 */
#define _GNU_SOURCE 1
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define WORDS ((size_t)1 << 27)

static volatile uint64_t needle = 0x1122334455667788;
static volatile size_t found;

static double
Milliseconds(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

int
main(void)
{
    uint64_t *words = malloc(WORDS * sizeof *words);
    double best = 1e9;

    for (size_t i = 0; i < WORDS; i++) {
        words[i] = i;
    }
    for (int round = 0; round < 5; round++) {
        uint64_t wanted = needle;
        double start = Milliseconds();

        for (size_t i = 0; i < WORDS; i++) {
            if (words[i] == wanted) {
                found = i;
            }
        }
        double elapsed = Milliseconds() - start;
        best = elapsed < best ? elapsed : best;
    }
    printf("ready ms %f\n", best);
    fflush(stdout);
    abort();
}
