/*
 * Crashes while it holds a list of a million nodes.
 */
#include <stdlib.h>

struct node {
    long id;
    struct node *next;
};

struct node *head;

int
main(void)
{
    for (long id = 1000000; id > 0; id--) {
        struct node *node = malloc(sizeof *node);

        *node = (struct node){id, head};
        head = node;
    }
    abort();
}
