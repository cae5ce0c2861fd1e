/*
 * The words that no variable describes. Debug information does not name every root, even without
 * optimisation: in f(make(), make()) the first result has no name while the second call runs.
 */
#include "roots/roots.h"

#include "unwind/unwind.h"

#include <stdlib.h>

typedef struct {
    const MvRootSearch *searchPtr;
    const MvSeenRoots *seenPtr;
    int64_t thread;
    MV_ARRAY(MvRange) done; /* Stacks and thread-local blocks, which have been scanned apart. */
} Scanner;

static int
CompareAddresses(const void *first, const void *second)
{
    MvAddress a = *(const MvAddress *)first;
    MvAddress b = *(const MvAddress *)second;

    return (a > b) - (a < b);
}

static bool
IsCovered(const Scanner *scannerPtr, MvAddress address)
{
    const MvSeenRoots *seenPtr = scannerPtr->seenPtr;

    for (size_t i = 0; scannerPtr->thread == 0 && i < scannerPtr->done.count; i++) {
        if (address >= scannerPtr->done.items[i].start && address < scannerPtr->done.items[i].end) {
            return true;
        }
    }
    return seenPtr->typed.count > 0 && bsearch(&address, seenPtr->typed.items, seenPtr->typed.count,
                                               sizeof address, CompareAddresses) != NULL;
}

static bool
ScanWords(const Scanner *scannerPtr, MvAddress start, const unsigned char *bytes, size_t size,
          MvError *errorPtr)
{
    const MvRootSearch *searchPtr = scannerPtr->searchPtr;
    const MvSpace *spacePtr = searchPtr->spacePtr;
    MvRoot root = {.kind = MV_ROOT_AMBIGUOUS, .thread = scannerPtr->thread};

    for (size_t i = 0; i + spacePtr->wordSize <= size; i += spacePtr->wordSize) {
        root.location = start + i;
        root.value = MvLoad(bytes + i, spacePtr->wordSize, spacePtr->bigEndian);
        if (root.value >= MV_PAGE_SIZE && !IsCovered(scannerPtr, root.location) &&
            !searchPtr->proc(searchPtr->data, &root, errorPtr)) {
            return false;
        }
    }
    return true;
}

/* Memory that was left out of a core holds no root that can be given. */
static bool
ScanRun(void *data, MvAddress start, MvAddress end, MvError *errorPtr)
{
    const Scanner *scannerPtr = data;
    MvSpace *spacePtr = scannerPtr->searchPtr->spacePtr;
    unsigned char bytes[4 * MV_PAGE_SIZE];
    size_t size = sizeof bytes;

    for (MvAddress next = MvRoundUp(start, spacePtr->wordSize); next < end && size == sizeof bytes;
         next += size) {
        size = MvSpaceRead(spacePtr, next, bytes, end - next < size ? (size_t)(end - next) : size);
        if (!ScanWords(scannerPtr, next, bytes, size, errorPtr)) {
            return false;
        }
    }
    return true;
}

static bool
Scan(Scanner *scannerPtr, MvAddress start, MvAddress end, MvError *errorPtr)
{
    return MvSpaceEachRun(scannerPtr->searchPtr->spacePtr, &(MvRange){start, end, true}, ScanRun,
                          scannerPtr, errorPtr);
}

static bool
ScanRegisters(const MvRootSearch *searchPtr, const MvThread *topPtr, MvError *errorPtr)
{
    const MvArch *archPtr = searchPtr->spacePtr->archPtr;

    for (size_t i = 0; i < archPtr->slotCount; i++) {
        unsigned number = archPtr->slots[i].number;
        MvRoot root = {.kind = MV_ROOT_AMBIGUOUS,
                       .value = topPtr->registers.values[number],
                       .registerName = archPtr->slots[i].name,
                       .thread = topPtr->id};

        if (topPtr->registers.known[number] && root.value != 0 && number != archPtr->sp &&
            number != archPtr->threadPointer &&
            !searchPtr->proc(searchPtr->data, &root, errorPtr)) {
            return false;
        }
    }
    return true;
}

static bool
ScanThread(Scanner *scannerPtr, const MvRegions *regionsPtr, const MvThread *topPtr,
           MvError *errorPtr)
{
    const MvRootSearch *searchPtr = scannerPtr->searchPtr;
    MvAddress sp = topPtr->registers.values[searchPtr->spacePtr->archPtr->sp];
    const MvRegion *regionPtr = MvFindRegion(regionsPtr, sp);
    MvRange stack =
        regionPtr == NULL ? (MvRange){0} : (MvRange){regionPtr->start, regionPtr->end, true};
    MvFrame frame;

    scannerPtr->thread = topPtr->id;
    bool ok = (MvAppend(&scannerPtr->done, stack) || MvFailMemory(errorPtr)) &&
              ScanRegisters(searchPtr, topPtr, errorPtr) &&
              (regionPtr == NULL || Scan(scannerPtr, sp, stack.end, errorPtr));

    MvUnwindStart(searchPtr->spacePtr, searchPtr->modulesPtr, &topPtr->registers, true, &frame);
    for (size_t i = 0; ok && searchPtr->statics && i < searchPtr->modulesPtr->count; i++) {
        MvModule *modulePtr = searchPtr->modulesPtr->items[i];
        const MvSegment *segmentPtr = MvFindSegment(modulePtr, PT_TLS);
        MvRange block;

        /* A new thread's static blocks lie at the top of its stack. */
        if (segmentPtr != NULL && MvThreadBlock(&frame, modulePtr, &block.start, NULL) &&
            (block.start < sp || block.start >= stack.end)) {
            block.end = block.start + segmentPtr->size;
            ok = (MvAppend(&scannerPtr->done, block) || MvFailMemory(errorPtr)) &&
                 Scan(scannerPtr, block.start, block.end, errorPtr);
        }
    }
    scannerPtr->thread = 0;
    return ok;
}

static bool
ScanModule(Scanner *scannerPtr, const MvModule *modulePtr, MvError *errorPtr)
{
    bool ok = true;

    for (size_t i = 0; ok && i < modulePtr->segmentCount; i++) {
        const MvSegment *segmentPtr = &modulePtr->segments[i];
        MvRange data = {segmentPtr->start, segmentPtr->start + segmentPtr->size, true};

        if (segmentPtr->type == PT_LOAD && (segmentPtr->permissions & MV_WRITE)) {
            ok = (modulePtr == scannerPtr->searchPtr->ownPtr ||
                  Scan(scannerPtr, data.start, data.end, errorPtr)) &&
                 (!scannerPtr->searchPtr->everywhere || MvAppend(&scannerPtr->done, data) ||
                  MvFailMemory(errorPtr));
        }
    }
    return ok;
}

static bool
ScanWritableRun(void *data, MvAddress start, MvAddress end, MvError *errorPtr)
{
    const MvRegions *regionsPtr = &((const Scanner *)data)->searchPtr->spacePtr->regions;
    const MvRegion *regionPtr = MvFindRegion(regionsPtr, start);

    return regionPtr == NULL || !(regionPtr->permissions & MV_WRITE) ||
           ScanRun(data, start, end, errorPtr);
}

bool
MvEachAmbiguousRoot(const MvRootSearch *searchPtr, MvSeenRoots *seenPtr, MvError *errorPtr)
{
    Scanner scanner = {.searchPtr = searchPtr, .seenPtr = seenPtr};
    const MvRegions *regionsPtr = MvSpaceRegions(searchPtr->spacePtr, errorPtr);
    bool ok = regionsPtr != NULL;

    if (seenPtr->typed.count > 1) {
        qsort(seenPtr->typed.items, seenPtr->typed.count, sizeof(MvAddress), CompareAddresses);
    }
    for (size_t i = 0; ok && i < seenPtr->tops.count; i++) {
        ok = ScanThread(&scanner, regionsPtr, &seenPtr->tops.items[i], errorPtr);
    }
    for (size_t i = 0; ok && searchPtr->statics && i < searchPtr->modulesPtr->count; i++) {
        ok = ScanModule(&scanner, searchPtr->modulesPtr->items[i], errorPtr);
    }
    ok = ok && (!searchPtr->everywhere ||
                MvSpaceEachRun(searchPtr->spacePtr, &(MvRange){0, UINT64_MAX, true},
                               ScanWritableRun, &scanner, errorPtr));
    free(scanner.done.items);
    return ok;
}
