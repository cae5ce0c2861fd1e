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
    MvNode target;
    unsigned flags;
} Edge;

/* All references must be counted before any is followed. Reading them twice would cost double. */
typedef struct {
    MvEdgeSink sink;
    MvAccount *accounts;
    MV_ARRAY(Edge) edges;
    size_t *edgeEnds; /* By node. A node's edges begin where those of the one before it end. */
    MV_ARRAY(MvNode) held;
    MvHoldTest *mayHold;
    void *data;
    bool failed;
} Audit;

static bool
CountEdge(MvEdgeSink *sinkPtr, MvNode target, unsigned flags)
{
    Audit *auditPtr = (Audit *)sinkPtr;

    auditPtr->accounts[target].counted += (flags & MV_EDGE_COUNTED) != 0;
    if (flags & MV_EDGE_COUNTED || !(flags & MV_EDGE_WEAK)) {
        auditPtr->failed |= !MvScratchAppend(&auditPtr->edges, (Edge){target, flags});
    }
    return false;
}

static void
Hold(Audit *auditPtr, MvNode node)
{
    if (!auditPtr->accounts[node].isHeld) {
        auditPtr->accounts[node].isHeld = true;
        auditPtr->failed |= !MvScratchAppend(&auditPtr->held, node);
    }
}

/* A value that has been reprieved is held by the check itself. */
static void
OpenAccount(Audit *auditPtr, MvNode node)
{
    MvGraph *graphPtr = auditPtr->sink.graphPtr;
    MvAccount *accountPtr = &auditPtr->accounts[node];
    int64_t refCount = 0;

    accountPtr->isValue =
        MvNodeSpan(graphPtr, node) == sizeof(Tcl_Obj) && MvNodeRefCount(graphPtr, node, &refCount);
    accountPtr->refCount = (int32_t)MvTrueCount(refCount);
    if (MvRecordOf(graphPtr, node)->marks & MV_IS_ROOT || accountPtr->refCount != refCount) {
        Hold(auditPtr, node);
    }
    MvEachEdge(&auditPtr->sink, node);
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

/* No other word can be holding a value whose references are all explained. */
static bool
IsExplained(const MvAccount *accountPtr)
{
    return accountPtr->isValue && accountPtr->counted > 0 &&
           accountPtr->refCount <= (int64_t)accountPtr->counted;
}

static void
FollowEdges(Audit *auditPtr, MvNode node)
{
    bool isOwnStack = IsOwnStack(auditPtr->sink.graphPtr, node);

    for (size_t i = auditPtr->edgeEnds[node - 1]; i < auditPtr->edgeEnds[node]; i++) {
        Edge edge = auditPtr->edges.items[i];
        MvAccount *accountPtr = &auditPtr->accounts[edge.target];

        if (!(edge.flags & MV_EDGE_AMBIGUOUS) ||
            (!IsExplained(accountPtr) &&
             auditPtr->mayHold(auditPtr->data, node, edge.target, isOwnStack))) {
            accountPtr->others += !(edge.flags & MV_EDGE_COUNTED);
            Hold(auditPtr, edge.target);
        }
    }
}

bool
MvOpenLedger(MvLedger *ledgerPtr, MvGraph *graphPtr, MvHoldTest *mayHold, void *data)
{
    size_t slots = MvGraphSlots(graphPtr);
    Audit audit = {.sink = {.graphPtr = graphPtr, .found = CountEdge},
                   .accounts = MvTableAlloc(slots, sizeof(MvAccount)),
                   .edgeEnds = MvTableAlloc(slots, sizeof(size_t)),
                   .mayHold = mayHold,
                   .data = data};

    audit.failed = audit.accounts == NULL || audit.edgeEnds == NULL;
    *ledgerPtr = (MvLedger){graphPtr, audit.accounts};
    for (MvNode node = 1; !audit.failed && node <= graphPtr->lastNode; node++) {
        if (MvNodeTypeOf(graphPtr, node) != NULL) {
            OpenAccount(&audit, node);
        }
        audit.edgeEnds[node] = audit.edges.count;
    }
    while (!audit.failed && audit.held.count > 0) {
        FollowEdges(&audit, audit.held.items[--audit.held.count]);
    }
    MvScratchRelease(&audit.held);
    MvScratchRelease(&audit.edges);
    MvTableFree(audit.edgeEnds, slots, sizeof(size_t));
    return !audit.failed;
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
