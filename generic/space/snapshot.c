/*
 * Copying a target into scratch memory. Of a process, only the pages that exist and differ from a
 * file are copied, and nothing is allocated with malloc until its threads run again.
 */
#include "space/open.h"

#include "space/stored.h"

#include <stdio.h>
#include <string.h>

/* One region's copy. Each is a scratch block, on a list. */
typedef struct Piece {
    struct Piece *nextPtr;
    MvRegion region;
    MvContent content;
    MvExtent extent;
    char path[MV_PATH_SIZE];
} Piece;

typedef struct {
    MvSpace *spacePtr;
    Piece *piecesPtr;
    uint64_t residentBytes;
    MvThread *threads;
    size_t threadCount;
} Capture;

static bool
NotePiece(void *data, const MvRegion *regionPtr, MvContent content, uint64_t residentBytes,
          MvError *errorPtr)
{
    Capture *capturePtr = data;

    /* Listing this process can make its stack grow, and a region that grew is given again. */
    if (capturePtr->piecesPtr != NULL && regionPtr->start < capturePtr->piecesPtr->region.end) {
        return true;
    }
    Piece *piecePtr = MvScratchAlloc(sizeof *piecePtr);
    if (piecePtr == NULL) {
        return MvFailMemory(errorPtr);
    }
    snprintf(piecePtr->path, sizeof piecePtr->path, "%s", regionPtr->path);
    piecePtr->region = *regionPtr;
    piecePtr->region.path = piecePtr->path;
    piecePtr->content = content;
    piecePtr->nextPtr = capturePtr->piecesPtr;
    capturePtr->piecesPtr = piecePtr;
    capturePtr->residentBytes += residentBytes;
    return true;
}

/* Copies a region as far as it can be read. A mapping may be longer than its file. */
static bool
CopyReadable(MvSpace *spacePtr, const MvRegion *regionPtr, MvExtent *extentPtr, MvError *errorPtr)
{
    size_t size = (size_t)(regionPtr->end - regionPtr->start);
    unsigned char *bytes = MvScratchAlloc(size);

    if (bytes == NULL) {
        return MvFailMemory(errorPtr);
    }
    size_t count = spacePtr->readerPtr->read(spacePtr, regionPtr->start, bytes, size);
    if (count < size) {
        unsigned char *shorter = count == 0 ? NULL : MvScratchAlloc(count);

        if (shorter != NULL) {
            memcpy(shorter, bytes, count);
        }
        MvScratchFree(bytes, size);
        bytes = shorter;
    }
    *extentPtr = (MvExtent){.start = regionPtr->start,
                            .end = regionPtr->start + (bytes == NULL ? 0 : count),
                            .storage = MV_IN_MEMORY,
                            .bytes = bytes};
    return bytes != NULL || count == 0 || MvFailMemory(errorPtr);
}

typedef struct {
    MvProcess *processPtr;
    const MvExtent *extentPtr;
} Copy;

static bool
CopyRun(void *data, MvAddress start, MvAddress end, MvError *errorPtr)
{
    const Copy *copyPtr = data;
    size_t offset = (size_t)(start - copyPtr->extentPtr->start);
    size_t size = (size_t)(end - start);
    unsigned char *bytes = copyPtr->extentPtr->bytes + offset;

    memset(copyPtr->extentPtr->touched + offset / MV_PAGE_SIZE, true, size / MV_PAGE_SIZE);
    MvScratchWillFill(bytes, size);
    if (MvProcessRead(copyPtr->processPtr, start, bytes, size) == size) {
        return true;
    }
    return MvProcessCheck(copyPtr->processPtr, errorPtr) &&
           MvFail(errorPtr, MV_UNAVAILABLE, "cannot copy the memory at 0x%" PRIx64, start);
}

static bool
CopyPiece(MvSpace *spacePtr, Piece *piecePtr, MvError *errorPtr)
{
    const MvRegion *regionPtr = &piecePtr->region;
    MvExtent *extentPtr = &piecePtr->extent;
    size_t size = (size_t)(regionPtr->end - regionPtr->start);

    if (piecePtr->content == MV_CONTENT_FILE) {
        return true;
    }
    if (piecePtr->content == MV_CONTENT_ALL) {
        return CopyReadable(spacePtr, regionPtr, extentPtr, errorPtr);
    }
    *extentPtr = (MvExtent){.start = regionPtr->start, .end = regionPtr->end};
    if (piecePtr->content != MV_CONTENT_PAGES) {
        extentPtr->storage = piecePtr->content == MV_CONTENT_ZERO ? MV_ZERO : MV_LOST;
        return true;
    }
    extentPtr->storage = MV_IN_MEMORY;
    extentPtr->bytes = MvScratchAlloc(size);
    extentPtr->touched = MvScratchAlloc(size / MV_PAGE_SIZE);
    if (extentPtr->bytes == NULL || extentPtr->touched == NULL) {
        return MvFailMemory(errorPtr);
    }
    Copy copy = {spacePtr->processPtr, extentPtr};
    return MvProcessEachRun(spacePtr->processPtr, regionPtr, CopyRun, &copy, errorPtr);
}

static bool
CaptureProcess(Capture *capturePtr, const MvThread *threads, size_t count, MvError *errorPtr)
{
    MvSpace *spacePtr = capturePtr->spacePtr;

    capturePtr->threads = MvScratchAlloc(count * sizeof *threads);
    if (capturePtr->threads == NULL) {
        return MvFailMemory(errorPtr);
    }
    memcpy(capturePtr->threads, threads, count * sizeof *threads);
    capturePtr->threadCount = count;

    bool ok =
        MvProcessEachContent(spacePtr->processPtr, 0, UINT64_MAX, NotePiece, capturePtr, errorPtr);
    for (Piece *piecePtr = capturePtr->piecesPtr; ok && piecePtr != NULL;
         piecePtr = piecePtr->nextPtr) {
        ok = CopyPiece(spacePtr, piecePtr, errorPtr);
    }
    return ok;
}

static bool
CaptureStopped(void *data, const MvStop *stopPtr, MvError *errorPtr)
{
    return CaptureProcess(data, stopPtr->threads, stopPtr->count, errorPtr);
}

/* Moves the pieces into the snapshot, or frees them if anything has failed. */
static bool
AdoptPieces(MvSpace *snapshotPtr, Piece *piecePtr, bool ok, MvError *errorPtr)
{
    while (piecePtr != NULL) {
        Piece *nextPtr = piecePtr->nextPtr;

        ok = MvStoredAdd(snapshotPtr, piecePtr->extent, ok ? errorPtr : NULL) && ok &&
             MvSpaceAddRegion(snapshotPtr, &piecePtr->region, errorPtr);
        MvScratchFree(piecePtr, sizeof *piecePtr);
        piecePtr = nextPtr;
    }
    return ok;
}

typedef struct {
    MvThread *threads;
    size_t count;
} KeptThreads;

static void
FreeThreads(void *statePtr)
{
    KeptThreads *keptPtr = statePtr;

    MvScratchFree(keptPtr->threads, keptPtr->count * sizeof(MvThread));
}

static bool
CopyProcess(MvSpace *spacePtr, MvSpace *snapshotPtr, MvError *errorPtr)
{
    static const MvStateKey threadsKey = {sizeof(KeptThreads), FreeThreads};
    KeptThreads *keptPtr = MvSpaceState(snapshotPtr, &threadsKey);
    Capture capture = {.spacePtr = spacePtr};

    if (keptPtr == NULL) {
        return MvFailMemory(errorPtr);
    }
    if (spacePtr->still && spacePtr->isSelf) {
        return MvFail(errorPtr, MV_USAGE,
                      "cannot copy this process during a report on its threads");
    }
    bool ok = spacePtr->still
                  ? CaptureProcess(&capture, spacePtr->threads, spacePtr->threadCount, errorPtr)
                  : MvProcessIsolate(spacePtr->processPtr, CaptureStopped, &capture, errorPtr);

    *keptPtr = (KeptThreads){capture.threads, capture.threadCount};
    snapshotPtr->threads = capture.threads;
    snapshotPtr->threadCount = capture.threadCount;
    snapshotPtr->residentBytes = capture.residentBytes;
    return AdoptPieces(snapshotPtr, capture.piecesPtr, ok, errorPtr);
}

static bool
CopyRegions(MvSpace *spacePtr, MvSpace *snapshotPtr, MvError *errorPtr)
{
    for (size_t i = 0; i < spacePtr->regions.count; i++) {
        const MvRegion *regionPtr = &spacePtr->regions.items[i];
        MvExtent extent;

        if (!CopyReadable(spacePtr, regionPtr, &extent, errorPtr) ||
            !MvStoredAdd(snapshotPtr, extent, errorPtr) ||
            !MvSpaceAddRegion(snapshotPtr, regionPtr, errorPtr)) {
            return false;
        }
    }
    return true;
}

static bool
OpenOriginsFile(void *data, MvSpace *spacePtr, const MvRegion *regionPtr, MvFile *filePtr,
                MvError *errorPtr)
{
    (void)spacePtr;
    return MvSpaceOpenMapped(data, regionPtr, filePtr, errorPtr);
}

static void
ReleaseOrigin(void *data)
{
    MvSpaceRelease(data);
}

MvSpace *
MvOpenSnapshot(MvSpace *spacePtr, MvError *errorPtr)
{
    if (spacePtr->still && spacePtr->processPtr == NULL) {
        return MvSpaceRetain(spacePtr);
    }
    MvSpace *snapshotPtr = MvStoredCreate("snapshot", NULL, errorPtr);
    if (snapshotPtr == NULL) {
        return NULL;
    }
    /* The origin is kept for its files, and for the strings that the snapshot shares with it. */
    MvStoredSetMappedFiles(
        snapshotPtr, (MvMappedFiles){OpenOriginsFile, ReleaseOrigin, MvSpaceRetain(spacePtr)});
    snapshotPtr->archPtr = spacePtr->archPtr;
    snapshotPtr->wordSize = spacePtr->wordSize;
    snapshotPtr->longSize = spacePtr->longSize;
    snapshotPtr->bigEndian = spacePtr->bigEndian;
    snapshotPtr->pid = spacePtr->pid;
    snapshotPtr->isSelf = spacePtr->isSelf;
    snapshotPtr->executable = spacePtr->executable;
    snapshotPtr->auxv = spacePtr->auxv;
    snapshotPtr->auxvSize = spacePtr->auxvSize;

    bool ok = spacePtr->processPtr != NULL ? CopyProcess(spacePtr, snapshotPtr, errorPtr)
                                           : CopyRegions(spacePtr, snapshotPtr, errorPtr);
    return MvStoredFinish(snapshotPtr, ok, errorPtr);
}
