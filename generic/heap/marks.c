/*
 * The pages of a set of addresses.
 */
#include "heap/marks.h"

#include "platform.h"

/* Enough for words of four bytes. What is not used is never touched. */
#define PAGE_BYTES (((size_t)1 << MV_MARK_PAGE_BITS) / 4 / 8)

uint64_t *
MvMarkPageOf(MvMarks *marksPtr, MvAddress address)
{
    uint64_t number = address >> MV_MARK_PAGE_BITS;
    uint64_t *bits = MvMapGet(&marksPtr->pages, &number, sizeof number);

    if (bits == NULL) {
        bits = marksPtr->failed ? NULL : MvScratchAlloc(PAGE_BYTES);
        if (bits == NULL || !MvMapPut(&marksPtr->pages, &number, sizeof number, bits)) {
            MvScratchFree(bits, PAGE_BYTES);
            marksPtr->failed = true;
            return NULL;
        }
    }
    marksPtr->recent[number % MV_COUNT(marksPtr->recent)] = (MvMarkPage){number, bits};
    return bits;
}

static void
FreePage(void *bits)
{
    MvScratchFree(bits, PAGE_BYTES);
}

void
MvMarksFree(MvMarks *marksPtr)
{
    MvMapClear(&marksPtr->pages, FreePage);
}
