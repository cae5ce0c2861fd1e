/*
 * Weighing the evidence of a leak check. Tcl reuses a place at once, so what a script leaks very
 * often lies where old words still point.
 */
#include "probe/native/evidence.h"

#include <string.h>

/* The header of a Tcl_Alloc block, which changes when the block is freed. */
#define BLOCK_HEADER 16

/* How much of a block shows whether it was touched. */
#define BLOCK_SAMPLE 64

#define MAX_REGION_LIST 65536

MvOrigin
MvOriginOf(const MvEvidence *evidencePtr, MvNode node, MvDeed deed)
{
    MvGraph *graphPtr = evidencePtr->afterPtr->graphPtr;
    MvAddress address = MvNodeAddress(graphPtr, node);

    if (evidencePtr->afterPtr->accounts[node].isValue) {
        return MvValueOrigin(evidencePtr->watchPtr, graphPtr, address, deed);
    }
    return deed == MV_MADE
               ? MvBlockOrigin(evidencePtr->watchPtr, address, MvNodeSpan(graphPtr, node))
               : (MvOrigin){0};
}

bool
MvHasOrigin(const MvEvidence *evidencePtr, MvNode node)
{
    for (MvDeed deed = 0; deed < MV_DEEDS; deed++) {
        if (MvOriginOf(evidencePtr, node, deed).sitePtr != NULL) {
            return true;
        }
    }
    return false;
}

static bool
IsUnchanged(const MvEvidence *evidencePtr, MvAddress address, uint64_t size)
{
    const unsigned char *now = MvGraphBytes(evidencePtr->afterPtr->graphPtr, address, size);
    unsigned char then[MV_PAGE_SIZE];

    for (uint64_t done = 0; now != NULL && done < size; done += sizeof then) {
        size_t step = size - done < sizeof then ? (size_t)(size - done) : sizeof then;

        if (MvSpaceRead(evidencePtr->beforePtr, address + done, then, step) < step ||
            memcmp(now + done, then, step) != 0) {
            return false;
        }
    }
    return now != NULL;
}

bool
MvIsUntouched(const MvEvidence *evidencePtr, MvNode node)
{
    const MvGraph *graphPtr = evidencePtr->afterPtr->graphPtr;
    uint64_t header = evidencePtr->afterPtr->accounts[node].isValue ? 0 : BLOCK_HEADER;
    uint64_t span = MvNodeSpan(graphPtr, node);

    return IsUnchanged(evidencePtr, MvNodeAddress(graphPtr, node) - header,
                       header + (span < BLOCK_SAMPLE ? span : BLOCK_SAMPLE)) &&
           !MvHasOrigin(evidencePtr, node);
}

/* Whether a node is a block that the script did not write, such as a channel's buffer. */
static bool
IsIdleBlock(MvEvidence *evidencePtr, MvNode node)
{
    const MvGraph *graphPtr = evidencePtr->afterPtr->graphPtr;
    uint64_t span = MvNodeSpan(graphPtr, node);

    if (node != evidencePtr->lastHolder) {
        evidencePtr->lastHolder = node;
        evidencePtr->lastHolderWasIdle =
            MvNodeTypeOf(graphPtr, node)->flags & MV_NODE_BLOCK &&
            IsUnchanged(evidencePtr, MvNodeAddress(graphPtr, node) - BLOCK_HEADER,
                        BLOCK_HEADER + span);
    }
    return evidencePtr->lastHolderWasIdle;
}

/* Whether the place of an object was free before the script. A dead value has a length of -1. */
static bool
WasVacant(const MvEvidence *evidencePtr, MvNode node)
{
    MvAddress address = MvNodeAddress(evidencePtr->afterPtr->graphPtr, node);
    Tcl_Obj value;

    if (!evidencePtr->afterPtr->accounts[node].isValue) {
        return !IsUnchanged(evidencePtr, address - BLOCK_HEADER, BLOCK_HEADER);
    }
    return MvSpaceReadAll(evidencePtr->beforePtr, address, &value, sizeof value, NULL) &&
           value.length == -1;
}

/*
 * Whether a holder points into an object only at the start of a page. That is where the heap once
 * ended, as a list of regions recalls. A large holder is no such list, and would be slow to search.
 */
static bool
PointsAtBoundary(MvGraph *graphPtr, MvNode holder, MvNode target)
{
    MvAddress start = MvNodeAddress(graphPtr, target);
    MvAddress end = start + MvNodeSpan(graphPtr, target);
    MvAddress words = MvNodeAddress(graphPtr, holder);
    uint64_t span = MvNodeSpan(graphPtr, holder);
    bool found = false;

    if (start / MV_PAGE_SIZE == end / MV_PAGE_SIZE || span > MAX_REGION_LIST) {
        return false;
    }
    for (uint64_t offset = 0; offset < span; offset += sizeof(void *)) {
        uint64_t word = MvGraphWord(graphPtr, words + offset);

        if (word >= start && word < end) {
            if (word == start || word % MV_PAGE_SIZE != 0) {
                return false;
            }
            found = true;
        }
    }
    return found;
}

/*
 * The script has returned, so this thread's stack holds nothing of its doing. Nor does any word
 * hold a new value that has no reference; nor one that was written before its target was made.
 */
bool
MvMayHold(void *data, MvNode holder, MvNode target, bool isOwnStack)
{
    MvEvidence *evidencePtr = data;
    const MvAccount *accountPtr = &evidencePtr->afterPtr->accounts[target];

    if (isOwnStack) {
        return MvIsUntouched(evidencePtr, target);
    }
    if (!MvHasOrigin(evidencePtr, target)) {
        return true;
    }
    if (accountPtr->isValue && accountPtr->refCount == 0) {
        return false;
    }
    return !(WasVacant(evidencePtr, target) && IsIdleBlock(evidencePtr, holder)) &&
           !PointsAtBoundary(evidencePtr->afterPtr->graphPtr, holder, target);
}
