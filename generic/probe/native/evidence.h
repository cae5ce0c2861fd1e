/*
 * What is known of a node's part in a script: its origins, and how it looked before.
 */
#ifndef MV_PROBE_EVIDENCE_H
#define MV_PROBE_EVIDENCE_H

#include "probe/native/ledger.h"
#include "probe/native/origins.h"

typedef struct {
    const MvWatch *watchPtr;
    MvSpace *beforePtr;
    const MvLedger *afterPtr; /* Nodes are those of its graph. */

    MvNode lastHolder;
    bool lastHolderWasIdle;
} MvEvidence;

MvOrigin MvOriginOf(const MvEvidence *evidencePtr, MvNode node, MvDeed deed);
bool MvHasOrigin(const MvEvidence *evidencePtr, MvNode node);

/* Whether there is no sign that the script made or touched an object. */
bool MvIsUntouched(const MvEvidence *evidencePtr, MvNode node);

/* An MvHoldTest, whose data is the evidence. */
bool MvMayHold(void *data, MvNode holder, MvNode target, bool isOwnStack);

#endif
