/*
 * A mark-compact collector for programs of one thread that are compiled with -g -O0.
 */
#ifndef COMPACT_H
#define COMPACT_H

#include <memview-roots.h>

/*
 * Zeroed room for `count` objects of a type, or for `count` bytes if the type is NULL. Gives NULL
 * if the arena is full: collect, and try again.
 */
void *CompactNew(const MemviewType *type, size_t count);

/* In blocks. A pinned one may be referred to by a word that is not known to be a pointer. */
typedef struct {
    size_t live, freed, moved, pinned;
} CompactCounts;

/* False if it cannot be done soundly; then nothing has changed, and MemviewError says why. */
bool CompactCollect(CompactCounts *counts);

#endif
