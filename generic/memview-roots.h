/*
 * Where the calling program keeps its pointers, and what they point to, by its own debug
 * information. Compile with -g and link with -lmemview-roots.
 *
 * Any thread may call these functions, and so may a visitor; they take turns. They use malloc, so
 * a signal handler may not. Types and names last as long as the process.
 */
#ifndef MEMVIEW_ROOTS_H
#define MEMVIEW_ROOTS_H

#include <stdbool.h>
#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

typedef struct MemviewType MemviewType;

typedef enum {
    MEMVIEW_LOCAL,
    MEMVIEW_GLOBAL,
    MEMVIEW_THREAD,   /* A thread-local. */
    MEMVIEW_REGISTER, /* A local that is not in memory. */
    MEMVIEW_AMBIGUOUS /* A word that no variable declares to be a pointer. */
} MemviewRootKind;

typedef struct {
    MemviewRootKind kind;
    void *location;          /* Where the pointer is; NULL if it is in a register. */
    void *value;             /* Never NULL. It is rubbish if its variable is not yet set. */
    const MemviewType *type; /* What it points to; NULL if ambiguous, void or only declared. */
    const char *name;        /* Of the variable that holds it; NULL if ambiguous. */
    const char *function;    /* That declares the variable, or NULL. */
} MemviewRoot;

enum {
    /* Add globals, static variables and the calling thread's thread-locals. */
    MEMVIEW_GLOBALS = 1,

    /*
     * Add every other word of the registers and the stack, and with MEMVIEW_GLOBALS of all static
     * data, unless it is below 4096. Without this, live pointers may be missed even at -O0.
     */
    MEMVIEW_CONSERVATIVE = 2,

    /* Both of those, and every word of other writable memory, such as malloc's. */
    MEMVIEW_EVERYWHERE = 4 | MEMVIEW_GLOBALS | MEMVIEW_CONSERVATIVE,

    /* Visit nothing and fail if there is another thread, or a frame from main on is not -g -O0. */
    MEMVIEW_EXACT = 8
};

/*
 * Visits each pointer in the variables that are in scope in the calling thread's frames, also in
 * their members and elements, and whatever the flags add. The root is only lent. False on failure.
 */
bool MemviewEachRoot(unsigned flags, void (*visit)(void *data, const MemviewRoot *root),
                     void *data);

/* A type by its name, such as "struct node" or "Node". NULL on failure. It is slow: keep it. */
const MemviewType *MemviewFindType(const char *name);

size_t MemviewTypeSize(const MemviewType *type);

/* Writes the type as C spells it, cut to fit, and returns the buffer. */
char *MemviewTypeName(const MemviewType *type, char *buffer, size_t size);

/* A word of an object that holds a pointer to data, or could. */
typedef enum {
    MEMVIEW_SLOT_TYPED,
    MEMVIEW_SLOT_OPAQUE, /* It points to void, or to a type that is only declared. */
    MEMVIEW_SLOT_UNION,  /* Which member is in use cannot be told. */
    MEMVIEW_SLOT_INTEGER /* An integer as wide as a pointer. */
} MemviewSlotKind;

typedef struct {
    MemviewSlotKind kind;
    size_t offset;
    const MemviewType *type; /* What a typed slot points to; otherwise NULL. */
} MemviewSlot;

/* Visits in order the slots of an object of `size` bytes, to which a flexible array extends. */
void MemviewEachSlot(const MemviewType *type, size_t size,
                     void (*visit)(void *data, const MemviewSlot *slot), void *data);

/* Why the calling thread's last failed call did. */
const char *MemviewError(void);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
