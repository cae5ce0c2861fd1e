/*
 * The pages of a still space that were read last. A system call costs as much for a word as for a
 * page, so small reads go through here.
 */
#ifndef MV_SPACE_CACHE_H
#define MV_SPACE_CACHE_H

#include "space/space.h"

#define MV_CACHE_SLOTS 1024

/* Direct-mapped. A slot filled in an earlier epoch is empty. */
struct MvCache {
    unsigned char pages[MV_CACHE_SLOTS][MV_PAGE_SIZE];
    struct {
        MvAddress start;
        uint64_t epoch;
    } tags[MV_CACHE_SLOTS];
};

/* The bytes at an address if all of them are cached, and in one page; or NULL. */
static inline const unsigned char *
MvCachedBytes(const MvSpace *spacePtr, MvAddress address, size_t size)
{
    const struct MvCache *cachePtr = spacePtr->cachePtr;
    size_t slot = (size_t)(address / MV_PAGE_SIZE % MV_CACHE_SLOTS);
    size_t offset = (size_t)(address % MV_PAGE_SIZE);

    return cachePtr != NULL && cachePtr->tags[slot].epoch == spacePtr->epoch &&
                   cachePtr->tags[slot].start == address - offset && size <= MV_PAGE_SIZE - offset
               ? cachePtr->pages[slot] + offset
               : NULL;
}

/* The whole page that starts at an address, until the next call; NULL if part is unreadable. */
const unsigned char *MvCachedPage(MvSpace *spacePtr, MvAddress start);
void MvCacheFree(struct MvCache *cachePtr);

#endif
