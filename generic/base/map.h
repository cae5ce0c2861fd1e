/*
 * A hash table from byte strings to pointers: uthash, with its macros expanded in one place.
 */
#ifndef MV_BASE_MAP_H
#define MV_BASE_MAP_H

#include <stdbool.h>
#include <stddef.h>

/* It starts zeroed. */
typedef struct {
    struct MvMapEntry *entries;
} MvMap;

/* The value stored under the key, or NULL. */
void *MvMapGet(const MvMap *mapPtr, const void *key, size_t keySize);

/* Copies the key, and replaces any value that it had. False when memory has run out. */
bool MvMapPut(MvMap *mapPtr, const void *key, size_t keySize, void *value);

/* Empties the map, passing each value to freeValue unless that is NULL. */
void MvMapClear(MvMap *mapPtr, void (*freeValue)(void *));

#endif
