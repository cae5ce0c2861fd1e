/*
 * A C program that waits for input, or with any argument, follows a null pointer.
 */
#include <stdio.h>

enum state {
    OPEN,
    SHIPPED
};

struct order {
    int id;
    enum state state;
    double total;
    const char *customer;
    struct order *next;
};

static struct order second = {8, SHIPPED, 4.25, "Grace", NULL};
static struct order first = {7, OPEN, 19.5, "Ada", &second};

static int
Confirm(const struct order *order)
{
    /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference) */
    printf("ready to confirm order %d\n", order->id);
    fflush(stdout);
    return getchar() == 'y';
}

int
main(int argc, char **argv)
{
    (void)argv;
    return Confirm(argc > 1 ? second.next : &first);
}
