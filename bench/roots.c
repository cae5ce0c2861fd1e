/*
 * roots stack: the milliseconds that MemviewEachRoot and backtrace take on a stack of 100 frames.
 * roots compact COUNT: those that compacting a list of COUNT live and COUNT dead nodes takes.
 */
#include "../examples/gc/compact.h"

#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define DEPTH 100
#define CALLS 200
#define ROUNDS 15

struct node {
    struct node *next;
};

static double
Now(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static void
Count(void *counter, const MemviewRoot *root)
{
    *(long *)counter += root->kind != MEMVIEW_GLOBAL;
}

static void
TimeWalks(void)
{
    void *addresses[2 * DEPTH];

    for (int round = 0; round < ROUNDS; round++) {
        long roots = 0;
        double start = Now();

        for (int i = 0; i < CALLS; i++) {
            MemviewEachRoot(MEMVIEW_GLOBALS, Count, &roots);
        }
        double middle = Now();

        for (int i = 0; i < CALLS; i++) {
            backtrace(addresses, 2 * DEPTH);
        }
        printf("{%g %g %ld}\n", (middle - start) / CALLS, (Now() - middle) / CALLS, roots / CALLS);
    }
}

/* Each frame holds two pointers. */
__attribute__((noinline)) static void
Descend(struct node *outer, int depth)
{
    struct node node = {outer};

    if (depth == DEPTH) {
        TimeWalks();
    } else {
        Descend(&node, depth + 1);
    }
    __asm__ volatile("" : : "r"(outer), "r"(&node) : "memory");
}

static int
TimeCompaction(long count)
{
    const MemviewType *type = MemviewFindType("struct node");
    struct node *list = CompactNew(type, 1);
    CompactCounts counts;

    CompactCollect(&counts);
    for (long i = 0; i < count; i++) {
        CompactNew(type, 1);

        struct node *node = CompactNew(type, 1);
        node->next = list;
        list = node;
    }
    double start = Now();
    bool ok = CompactCollect(&counts);

    printf("%g\n", Now() - start);
    return !ok || (long)counts.moved < count / 2;
}

int
main(int argc, char **argv)
{
    if (argc == 3) {
        return TimeCompaction(strtol(argv[2], NULL, 10));
    }
    Descend(&(struct node){NULL}, 1);
    return 0;
}
