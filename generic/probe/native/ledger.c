/*
 * Casting the accounts of a heap graph. What is held differs from what the heap reports call
 * reachable: a leak check must find a single value, which one stale word could hide.
 */
#include "probe/native/ledger.h"

#include "probe/native/origins.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    MvEdgeSink sink;
    MvAccount *accounts;
    MvHoldTest *mayHold;
    void *data;
    bool isOwnStack; /* Of the node whose edges are being followed. */
    MvNode *queue;
    size_t head, tail;
} Audit;

static bool
CountEdge(MvEdgeSink *sinkPtr, MvNode target, unsigned flags)
{
    ((Audit *)sinkPtr)->accounts[target].counted += (flags & MV_EDGE_COUNTED) != 0;
    return false;
}

static void
Hold(Audit *auditPtr, MvNode node)
{
    if (!auditPtr->accounts[node].isHeld) {
        auditPtr->accounts[node].isHeld = true;
        auditPtr->queue[auditPtr->tail++] = node;
    }
}

/* A word cannot be holding a value whose references are all explained. */
static bool
FollowEdge(MvEdgeSink *sinkPtr, MvNode target, unsigned flags)
{
    Audit *auditPtr = (Audit *)sinkPtr;
    MvAccount *accountPtr = &auditPtr->accounts[target];
    bool isExplained = accountPtr->isValue && accountPtr->counted > 0 &&
                       accountPtr->refCount <= (int64_t)accountPtr->counted;

    if (flags & MV_EDGE_AMBIGUOUS &&
        (isExplained ||
         !auditPtr->mayHold(auditPtr->data, sinkPtr->source, target, auditPtr->isOwnStack))) {
        return false;
    }
    accountPtr->others += !(flags & (MV_EDGE_COUNTED | MV_EDGE_WEAK));
    if (!(flags & MV_EDGE_WEAK) || flags & MV_EDGE_COUNTED) {
        Hold(auditPtr, target);
    }
    return false;
}

/* The roots for a thread's stack and registers have names that end with its id. */
static bool
IsOwnStack(MvGraph *graphPtr, MvNode node)
{
    char name[MV_NAME_SIZE];
    const char *last = NULL;

    if (MvNodeTypeOf(graphPtr, node)->flags & MV_NODE_FLEETING &&
        MvNodeName(graphPtr, node, name)) {
        last = strrchr(name, ' ');
    }
    return last != NULL && strtol(last, NULL, 10) == gettid();
}

static void
OpenAccount(Audit *auditPtr, MvNode node)
{
    MvGraph *graphPtr = auditPtr->sink.graphPtr;
    MvAccount *accountPtr = &auditPtr->accounts[node];
    int64_t refCount = 0;

    if (MvNodeTypeOf(graphPtr, node) == NULL) {
        return;
    }
    accountPtr->isValue =
        MvNodeSpan(graphPtr, node) == sizeof(Tcl_Obj) && MvNodeRefCount(graphPtr, node, &refCount);
    accountPtr->refCount = (int32_t)MvTrueCount(refCount);
    if (MvRecordOf(graphPtr, node)->marks & MV_IS_ROOT || accountPtr->refCount != refCount) {
        Hold(auditPtr, node);
    }
    MvEachEdge(&auditPtr->sink, node);
}

bool
MvOpenLedger(MvLedger *ledgerPtr, MvGraph *graphPtr, MvHoldTest *mayHold, void *data)
{
    size_t slots = MvGraphSlots(graphPtr);
    Audit audit = {.sink = {.graphPtr = graphPtr, .found = CountEdge},
                   .accounts = MvTableAlloc(slots, sizeof(MvAccount)),
                   .mayHold = mayHold,
                   .data = data,
                   .queue = MvTableAlloc(slots, sizeof(MvNode))};
    bool hasRoom = audit.accounts != NULL && audit.queue != NULL;

    *ledgerPtr = (MvLedger){graphPtr, audit.accounts};
    for (MvNode node = 1; hasRoom && node <= graphPtr->lastNode; node++) {
        OpenAccount(&audit, node);
    }
    audit.sink.found = FollowEdge;
    while (audit.head < audit.tail) {
        MvNode node = audit.queue[audit.head++];

        audit.isOwnStack = IsOwnStack(graphPtr, node);
        MvEachEdge(&audit.sink, node);
    }
    MvTableFree(audit.queue, slots, sizeof(MvNode));
    return hasRoom;
}

void
MvCloseLedger(MvLedger *ledgerPtr)
{
    if (ledgerPtr->graphPtr != NULL) {
        MvTableFree(ledgerPtr->accounts, MvGraphSlots(ledgerPtr->graphPtr), sizeof(MvAccount));
    }
}

int64_t
MvUnexplained(const MvLedger *ledgerPtr, MvNode node)
{
    const MvAccount *accountPtr = &ledgerPtr->accounts[node];

    return accountPtr->isValue ? (int64_t)accountPtr->refCount - accountPtr->counted : 0;
}

int64_t
MvMiscount(const MvLedger *ledgerPtr, MvNode node)
{
    int64_t unexplained = MvUnexplained(ledgerPtr, node);
    int64_t others = ledgerPtr->accounts[node].others;

    return unexplained < 0 ? unexplained : unexplained > others ? unexplained - others : 0;
}
