#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

struct MvArenaBlock {
    struct MvArenaBlock *previousPtr;
    max_align_t contents[];
};

bool
MvReserve(void *itemsPtr, size_t *capacityPtr, size_t count, size_t itemSize)
{
    if (count <= *capacityPtr) {
        return true;
    }
    if (count > SIZE_MAX / 2 / itemSize) {
        return false;
    }
    size_t capacity = count < 8 ? 8 : count + count / 2;
    void *items;

    memcpy(&items, itemsPtr, sizeof items);
    items = realloc(items, capacity * itemSize);
    if (items == NULL) {
        return false;
    }
    memcpy(itemsPtr, &items, sizeof items);
    *capacityPtr = capacity;
    return true;
}

void *
MvArenaAlloc(MvArena *arenaPtr, size_t count, size_t itemSize)
{
    if (itemSize != 0 && count > SIZE_MAX / 2 / itemSize) {
        return NULL;
    }
    struct MvArenaBlock *blockPtr = calloc(1, sizeof *blockPtr + count * itemSize);

    if (blockPtr == NULL) {
        return NULL;
    }
    blockPtr->previousPtr = arenaPtr->lastPtr;
    arenaPtr->lastPtr = blockPtr;
    return blockPtr->contents;
}

char *
MvArenaString(MvArena *arenaPtr, const char *text)
{
    size_t size = strlen(text) + 1;
    char *copy = MvArenaAlloc(arenaPtr, size, 1);

    return copy == NULL ? NULL : memcpy(copy, text, size);
}

void
MvArenaFree(MvArena *arenaPtr)
{
    while (arenaPtr->lastPtr != NULL) {
        struct MvArenaBlock *blockPtr = arenaPtr->lastPtr;

        arenaPtr->lastPtr = blockPtr->previousPtr;
        free(blockPtr);
    }
}
