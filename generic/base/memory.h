/*
 * The engine's allocation. None of it aborts: running out of memory is an ordinary error.
 */
#ifndef MV_BASE_MEMORY_H
#define MV_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>

/* Declares a growable array. It starts zeroed, and free(items) ends it. */
#define MV_ARRAY(Type)                                                                             \
    struct {                                                                                       \
        Type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Appends a value to an MV_ARRAY; false when memory has run out. */
#define MvAppend(arrayPtr, ...)                                                                    \
    (MvReserve(&(arrayPtr)->items, &(arrayPtr)->capacity, (arrayPtr)->count + 1,                   \
               sizeof(__typeof__(*(arrayPtr)->items)))                                             \
         ? ((arrayPtr)->items[(arrayPtr)->count] = (__VA_ARGS__), (arrayPtr)->count++, true)       \
         : false)

bool MvReserve(void *itemsPtr, size_t *capacityPtr, size_t count, size_t itemSize);

/* Blocks that are freed together. It starts zeroed. */
typedef struct {
    struct MvArenaBlock *lastPtr;
} MvArena;

/* Zeroed room for `count` items, or NULL. */
void *MvArenaAlloc(MvArena *arenaPtr, size_t count, size_t itemSize);
char *MvArenaString(MvArena *arenaPtr, const char *text);
void MvArenaFree(MvArena *arenaPtr);

#endif
