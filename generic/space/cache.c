#include "space/cache.h"

#define SLOTS 4096

/* Direct-mapped. A slot filled in an earlier epoch is empty. */
struct MvCache {
    unsigned char pages[SLOTS][MV_PAGE_SIZE];
    struct {
        MvAddress start;
        uint64_t epoch;
    } tags[SLOTS];
};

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
    size_t slot = (size_t)(start / MV_PAGE_SIZE % SLOTS);
    unsigned char *page = cachePtr->pages[slot];

    if (cachePtr->tags[slot].start != start || cachePtr->tags[slot].epoch != spacePtr->epoch) {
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
