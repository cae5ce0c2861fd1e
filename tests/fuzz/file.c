/*
 * ELF cores and SBCL images. Regions that name a file are not read, since the name is the input's.
 */
#include "fuzz.h"

#include "space/search.h"

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    MvSpace *spacePtr = OpenInput(data, size);
    const MvRegions *regionsPtr = spacePtr == NULL ? NULL : MvSpaceRegions(spacePtr, NULL);

    for (size_t i = 0; regionsPtr != NULL && i < regionsPtr->count && i < 32; i++) {
        MvAddress start = regionsPtr->items[i].start;
        size_t viewed;
        const volatile unsigned char *bytes = MvSpaceView(spacePtr, start, &viewed);

        if (bytes != NULL) {
            MvSearch search = {.pattern = data, .size = 1, .align = 1, .limit = 1, .from = start};

            (void)bytes[viewed - 1];
            search.to = start + 1;
            MvRunSearch(spacePtr, &search, NULL);
            free(search.matches.items);
        }
    }
    MvSpaceRelease(spacePtr);
    return 0;
}
