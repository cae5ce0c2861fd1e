/*
 * Finding Tcl's values and blocks by following pointers, where its batches are not known.
 */
#include "heap/tclsurvey.h"

static void
ReachValue(MvTclSurvey *surveyPtr, MvAddress address, int32_t leastRefCount)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    if (MvTclLooksLikeValue(heapPtr, address, leastRefCount) &&
        MvMark(&heapPtr->claimed, address)) {
        MvTclAppend(heapPtr, &surveyPtr->values, address);
    }
}

static void
Reach(MvVisitor *visitorPtr, const MvScope *scopePtr, const MvStep *stepPtr, MvAddress target)
{
    MvTclSurvey *surveyPtr = (MvTclSurvey *)visitorPtr;

    (void)scopePtr;
    if (stepPtr->edgeFlags & MV_EDGE_AMBIGUOUS) {
        MvTclAppend(surveyPtr->heapPtr, &surveyPtr->suspects, target);
    } else {
        ReachValue(surveyPtr, target, 0);
    }
}

/* The middle of a struct may look like a value, and its node would displace the struct's. */
static bool
OverlapsNode(MvTclSurvey *surveyPtr, MvAddress address)
{
    const MvTclHeap *heapPtr = surveyPtr->heapPtr;

    for (uint64_t offset = 0; offset < heapPtr->layout.objSize; offset += heapPtr->wordSize) {
        if (MvIsMarked(&surveyPtr->covered, address + offset)) {
            return true;
        }
    }
    return false;
}

/* A block is not claimed here, since its owner may yet be found. Its header is marked instead. */
static void
Investigate(MvTclSurvey *surveyPtr, MvAddress address)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    uint64_t request;

    if (address % heapPtr->wordSize != 0) {
        return;
    }
    if (MvTclBlockSize(heapPtr, address, &request) == 0) {
        if (!OverlapsNode(surveyPtr, address)) {
            ReachValue(surveyPtr, address, 1);
        }
    } else if (!MvIsMarked(&heapPtr->claimed, address) &&
               MvPeek(heapPtr->graphPtr, address, request) != NULL &&
               MvMark(&heapPtr->claimed, address - heapPtr->layout.blockSize)) {
        MvTclAppend(heapPtr, &surveyPtr->blocks, address);
        for (uint64_t i = 0; i < request / heapPtr->wordSize; i++) {
            MvTclAppend(heapPtr, &surveyPtr->suspects,
                        MvGraphWord(heapPtr->graphPtr, address + i * heapPtr->wordSize));
        }
    }
}

/* A large block that has been freed may keep its header, while its memory is used again. */
static void
DropFreedBlocks(MvTclSurvey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;
    MvAddresses *blocksPtr = &surveyPtr->blocks;
    size_t kept = 0;

    for (size_t i = 0; i < blocksPtr->count; i++) {
        MvAddress block = blocksPtr->items[i];
        uint64_t request = 0;
        uint64_t offset = 0;

        MvTclBlockSize(heapPtr, block, &request);
        while (offset < request && !MvIsMarked(&heapPtr->claimed, block + offset)) {
            offset += heapPtr->wordSize;
        }
        blocksPtr->items[kept] = block;
        kept += offset >= request;
    }
    blocksPtr->count = kept;
}

/* A word that may be a pointer is followed only when no certain one is left. */
void
MvTclAddReachable(MvTclSurvey *surveyPtr)
{
    MvTclHeap *heapPtr = surveyPtr->heapPtr;

    surveyPtr->visitor.edge = Reach;
    for (size_t done = 0; !heapPtr->failed;) {
        if (surveyPtr->objects.count > 0) {
            MvTclAddObjects(surveyPtr);
        } else if (done < surveyPtr->values.count) {
            MvTclAddValue(surveyPtr, surveyPtr->values.items[done++]);
        } else if (surveyPtr->suspects.count > 0) {
            Investigate(surveyPtr, surveyPtr->suspects.items[--surveyPtr->suspects.count]);
        } else {
            break;
        }
    }
    DropFreedBlocks(surveyPtr);
}
