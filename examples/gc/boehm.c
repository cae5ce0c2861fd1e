/*
 * Gives the Boehm collector typed roots in place of its scan of the stack and of static data, and
 * so frees an object whose address survives only in an integer.
 *
 * That is sound only while every live object is reachable from a pointer variable whenever a
 * collection may start. docs/roots.md lists the ways in which a program breaks that rule.
 */
#include <gc/gc.h>
#include <gc/gc_mark.h>
#include <memview-roots.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

struct object {
    const char *name;
    struct object *next;
};

static struct object *global;

static void
PushRoot(void *unused, const MemviewRoot *root)
{
    void *value = root->value;

    (void)unused;
    GC_push_all_eager(&value, &value + 1);
}

static void
PushTypedRoots(void)
{
    if (!MemviewEachRoot(MEMVIEW_GLOBALS, PushRoot, NULL)) {
        fprintf(stderr, "%s\n", MemviewError());
        abort();
    }
}

/* In a collector that is built for threads, the hook that this replaces is what scans stacks. */
static void
UseTypedRoots(void)
{
    GC_set_no_dls(1);
    GC_clear_roots();
    GC_set_push_other_roots(PushTypedRoots);
}

static void
ReportFreed(void *object, void *unused)
{
    (void)unused;
    printf("  freed %s\n", ((struct object *)object)->name);
}

static struct object *
NewObject(const char *name)
{
    struct object *object = GC_NEW(struct object);

    object->name = name;
    GC_REGISTER_FINALIZER_NO_ORDER(object, ReportFreed, NULL, NULL, NULL);
    return object;
}

static void
Collect(const char *how)
{
    printf("%s:\n", how);
    GC_gcollect();
    GC_invoke_finalizers();
}

int
main(void)
{
    GC_INIT();

    struct object *local = NewObject("local");
    volatile uintptr_t stale = (uintptr_t)NewObject("stale");

    local->next = NewObject("field");
    global = NewObject("global");
    Collect("conservative roots");
    UseTypedRoots();
    Collect("typed roots");
    printf("kept %s, %s and %s\n", local->name, local->next->name, global->name);
    return stale == 0;
}
