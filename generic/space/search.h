/*
 * Finding bytes in a space.
 */
#ifndef MV_SPACE_SEARCH_H
#define MV_SPACE_SEARCH_H

#include "space/space.h"

#define MV_MAX_PATTERN 65536

typedef struct {
    const unsigned char *pattern;
    size_t size;        /* From 1 to MV_MAX_PATTERN. */
    uint64_t align;     /* Not zero. */
    MvAddress from, to; /* A match starts at or after the first, and before the second. */
    bool writableOnly;
    size_t limit;
    MV_ARRAY(MvAddress) matches;
} MvSearch;

/* Appends matches in address order, up to the limit. What cannot be read is passed over. */
bool MvRunSearch(MvSpace *spacePtr, MvSearch *searchPtr, MvError *errorPtr);

#endif
