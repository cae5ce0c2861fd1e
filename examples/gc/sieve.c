/*
 * Makes a list of numbers, unlinks those that are not prime, and compacts what is left.
 */
#include "compact.h"

#include <stdio.h>

struct number {
    int value;
    struct number *next;
};

static struct number *
Range(int first, int last)
{
    const MemviewType *type = MemviewFindType("struct number");
    struct number *list = NULL;

    for (int value = last; value >= first; value--) {
        struct number *number = CompactNew(type, 1);

        *number = (struct number){value, list};
        list = number;
    }
    return list;
}

static void
Sieve(struct number *list)
{
    for (struct number *prime = list; prime != NULL; prime = prime->next) {
        for (struct number **link = &prime->next; *link != NULL;) {
            if ((*link)->value % prime->value == 0) {
                *link = (*link)->next;
            } else {
                link = &(*link)->next;
            }
        }
    }
}

int
main(void)
{
    struct number *primes = Range(2, 10000);
    CompactCounts counts;
    long sum = 0;

    Sieve(primes);
    if (!CompactCollect(&counts)) {
        fprintf(stderr, "%s\n", MemviewError());
        return 1;
    }
    for (const struct number *prime = primes; prime != NULL; prime = prime->next) {
        sum += prime->value;
    }
    printf("%zu freed, %zu live: %zu moved, %zu pinned\n", counts.freed, counts.live, counts.moved,
           counts.pinned);
    printf("the primes add up to %ld\n", sum);
    return 0;
}
