#include "space/cache.h"

const unsigned char *
MvCachedPage(MvSpace *spacePtr, MvAddress start)
{
    if (spacePtr->cachePtr == NULL) {
        spacePtr->cachePtr = MvScratchAlloc(sizeof *spacePtr->cachePtr);
        if (spacePtr->cachePtr == NULL) {
            return NULL;
        }
    }
    struct MvCache *cachePtr = spacePtr->cachePtr;
    size_t slot = (size_t)(start / MV_PAGE_SIZE % MV_CACHE_SLOTS);
    unsigned char *page = cachePtr->pages[slot];

    if (MvCachedBytes(spacePtr, start, MV_PAGE_SIZE) == NULL) {
        cachePtr->tags[slot].epoch = 0;
        if (spacePtr->readerPtr->read(spacePtr, start, page, MV_PAGE_SIZE) < MV_PAGE_SIZE) {
            return NULL;
        }
        cachePtr->tags[slot].start = start;
        cachePtr->tags[slot].epoch = spacePtr->epoch;
    }
    return page;
}

void
MvCacheFree(struct MvCache *cachePtr)
{
    MvScratchFree(cachePtr, sizeof *cachePtr);
}
