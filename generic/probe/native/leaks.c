/*
 * The verdict of a leak check: what is wrong in the heap after a script, and was not before it.
 */
#include "commands/graph.h"
#include "probe/native/evidence.h"

#include <string.h>

typedef struct {
    const char *kind;
    const MvNodeType *typePtr;
    MvOrigin origin;
    uintptr_t deed; /* As wide as the rest, since this is a key and must have no padding. */
} FindingKey;

typedef struct Finding {
    FindingKey key;
    uint64_t count, bytes, direct;
    MvNode sample;
    struct Finding *nextPtr;
} Finding;

typedef struct {
    MvEdgeSink sink;
    MvEvidence evidence;
    MvLedger before, after; /* The first has no graph until one has been built. */
    bool needsOrigin;

    /* By node: the lost one from which it was reached, or itself. */
    MvNode *leaders;
    MV_ARRAY(MvNode) pending;
    MvNode leader;

    MvMap findings;
    MvArena arena;
    Finding *firstPtr;
    bool failed;
} Trial;

/* In doubt a thing was lost already, and so is not blamed on the script. */
static bool
MayHaveHeld(void *data, MvNode holder, MvNode target, bool isOwnStack)
{
    (void)data;
    (void)holder;
    (void)target;
    return !isOwnStack;
}

static bool
IsTcls(const MvGraph *graphPtr, MvNode node)
{
    return MvIsObject(graphPtr, node) && strcmp(MvNodeTypeOf(graphPtr, node)->lang, "tcl") == 0;
}

static bool
IsSuspect(Trial *trialPtr, MvNode node)
{
    return trialPtr->needsOrigin ? MvHasOrigin(&trialPtr->evidence, node)
                                 : !MvIsUntouched(&trialPtr->evidence, node);
}

/* The same object before the script, if that is known. One that the script made is not the same. */
static MvNode
Formerly(const Trial *trialPtr, MvNode node)
{
    MvGraph *graphPtr = trialPtr->before.graphPtr;
    MvAddress address = MvNodeAddress(trialPtr->after.graphPtr, node);
    MvNode former = graphPtr == NULL ? MV_NO_NODE : MvGraphFind(graphPtr, address);

    return former != MV_NO_NODE && MvNodeAddress(graphPtr, former) == address &&
                   MvOriginOf(&trialPtr->evidence, node, MV_MADE).sitePtr == NULL
               ? former
               : MV_NO_NODE;
}

static Finding *
NeedFinding(Trial *trialPtr, const FindingKey *keyPtr)
{
    Finding *findingPtr = MvMapGet(&trialPtr->findings, keyPtr, sizeof *keyPtr);

    if (findingPtr != NULL) {
        return findingPtr;
    }
    findingPtr = MvArenaAlloc(&trialPtr->arena, 1, sizeof *findingPtr);
    if (findingPtr == NULL || !MvMapPut(&trialPtr->findings, keyPtr, sizeof *keyPtr, findingPtr)) {
        trialPtr->failed = true;
        return NULL;
    }
    *findingPtr = (Finding){.key = *keyPtr, .nextPtr = trialPtr->firstPtr};
    trialPtr->firstPtr = findingPtr;
    return findingPtr;
}

/* `blamed` is the node whose origin stands for this one's. If `deed` is not known, its making does.
 */
static void
AddFinding(Trial *trialPtr, const char *kind, MvNode node, MvNode blamed, MvDeed deed, bool direct)
{
    MvGraph *graphPtr = trialPtr->after.graphPtr;

    if (MvOriginOf(&trialPtr->evidence, blamed, deed).sitePtr == NULL) {
        deed = MV_MADE;
    }
    FindingKey key = {kind, MvNodeTypeOf(graphPtr, node),
                      MvOriginOf(&trialPtr->evidence, blamed, deed), deed};
    Finding *findingPtr = NeedFinding(trialPtr, &key);

    if (findingPtr != NULL) {
        if (findingPtr->count == 0 || (direct && findingPtr->direct == 0)) {
            findingPtr->sample = node;
        }
        findingPtr->count++;
        findingPtr->direct += direct;
        findingPtr->bytes += MvNodeSize(graphPtr, node);
    }
}

static void
JudgeCount(Trial *trialPtr, MvNode node)
{
    int64_t miscount = MvMiscount(&trialPtr->after, node);

    if (miscount == 0 || !IsSuspect(trialPtr, node)) {
        return;
    }
    MvNode former = Formerly(trialPtr, node);
    int64_t change = MvUnexplained(&trialPtr->after, node) -
                     (former == MV_NO_NODE ? 0 : MvUnexplained(&trialPtr->before, former));

    if (miscount > 0 && change > 0) {
        AddFinding(trialPtr, "surplus", node, node, MV_RAISED, true);
    } else if (miscount < 0 && change < 0) {
        AddFinding(trialPtr, "missing", node, node, MV_LOWERED, true);
        MvExtendReprieve(trialPtr->evidence.watchPtr,
                         MvNodeAddress(trialPtr->after.graphPtr, node));
    }
}

static bool
LeadAstray(MvEdgeSink *sinkPtr, MvNode target, unsigned flags)
{
    Trial *trialPtr = (Trial *)sinkPtr;
    MvNode leader = trialPtr->leaders[target];

    if (flags & MV_EDGE_WEAK || trialPtr->after.accounts[target].isHeld ||
        target == trialPtr->leader || (leader != MV_NO_NODE && leader != target)) {
        return false;
    }
    if (leader == MV_NO_NODE && !MvScratchAppend(&trialPtr->pending, target)) {
        trialPtr->failed = true;
    }
    trialPtr->leaders[target] = trialPtr->leader;
    return false;
}

/* Makes a newly lost object the leader of all that is lost with it, earlier leaders included. */
static void
JudgeLoss(Trial *trialPtr, MvNode node)
{
    if (trialPtr->leaders[node] != MV_NO_NODE || !IsSuspect(trialPtr, node)) {
        return;
    }
    MvNode former = Formerly(trialPtr, node);

    if (former != MV_NO_NODE && !trialPtr->before.accounts[former].isHeld) {
        return;
    }
    trialPtr->leaders[node] = trialPtr->leader = node;
    MvEachEdge(&trialPtr->sink, node);
    while (trialPtr->pending.count > 0) {
        MvEachEdge(&trialPtr->sink, trialPtr->pending.items[--trialPtr->pending.count]);
    }
}

/* Each step halves the chain for the next to walk. */
static MvNode
LastLeader(MvNode *leaders, MvNode node)
{
    while (leaders[node] != node) {
        leaders[node] = leaders[leaders[node]];
        node = leaders[node];
    }
    return node;
}

static void
Judge(Trial *trialPtr)
{
    const MvGraph *graphPtr = trialPtr->after.graphPtr;

    for (MvNode node = 1; node <= graphPtr->lastNode; node++) {
        if (IsTcls(graphPtr, node)) {
            (trialPtr->after.accounts[node].isHeld ? JudgeCount : JudgeLoss)(trialPtr, node);
        }
    }
    for (MvNode node = 1; node <= graphPtr->lastNode; node++) {
        if (trialPtr->leaders[node] != MV_NO_NODE && IsTcls(graphPtr, node)) {
            MvNode leader = LastLeader(trialPtr->leaders, node);

            AddFinding(trialPtr, "leaked", node, leader, MV_RAISED, leader == node);
        }
    }
}

static Tcl_Obj *
NewFindingObj(const Trial *trialPtr, const Finding *findingPtr)
{
    static const char *const deeds[MV_DEEDS] = {"made", "raised", "lowered"};
    const FindingKey *keyPtr = &findingPtr->key;
    const MvAccount *accountPtr = &trialPtr->after.accounts[findingPtr->sample];
    bool isKnown = keyPtr->origin.sitePtr != NULL;
    Tcl_Obj *rowObj = Tcl_NewDictObj();

    MvPut(rowObj, "kind", Tcl_NewStringObj(keyPtr->kind, -1));
    MvPut(rowObj, "lang", Tcl_NewStringObj(keyPtr->typePtr->lang, -1));
    MvPut(rowObj, "type", MvNewTextObj(keyPtr->typePtr->name, -1));
    MvPut(rowObj, "count", MvNewUnsignedObj(findingPtr->count));
    MvPut(rowObj, "bytes", MvNewUnsignedObj(findingPtr->bytes));
    MvPut(rowObj, "direct", MvNewUnsignedObj(findingPtr->direct));
    MvPut(rowObj, "sample",
          MvNewUnsignedObj(MvNodeAddress(trialPtr->after.graphPtr, findingPtr->sample)));
    MvPut(rowObj, "refcount",
          accountPtr->isValue ? Tcl_NewIntObj(accountPtr->refCount) : Tcl_NewObj());
    MvPutSite(rowObj, isKnown ? keyPtr->origin.sitePtr : &(MvSite){"", 0, "", ""});
    MvPut(rowObj, "deed", Tcl_NewStringObj(isKnown ? deeds[keyPtr->deed] : "", -1));
    MvPut(rowObj, "pc", isKnown ? MvNewUnsignedObj(keyPtr->origin.pc) : Tcl_NewObj());
    return rowObj;
}

/* Returns the findings, or NULL for want of memory. */
static Tcl_Obj *
HoldTrial(Trial *trialPtr, MvGraph *graphPtr, MvGraph *formerPtr)
{
    Tcl_Obj *rowsObj = NULL;

    trialPtr->sink = (MvEdgeSink){.graphPtr = graphPtr, .found = LeadAstray};
    trialPtr->leaders = MvTableAlloc(MvGraphSlots(graphPtr), sizeof(MvNode));
    if (trialPtr->leaders != NULL &&
        MvOpenLedger(&trialPtr->after, graphPtr, MvMayHold, &trialPtr->evidence) &&
        (formerPtr == NULL || MvOpenLedger(&trialPtr->before, formerPtr, MayHaveHeld, NULL))) {
        Judge(trialPtr);
        rowsObj = trialPtr->failed ? NULL : Tcl_NewObj();
    }
    for (const Finding *nextPtr = trialPtr->firstPtr; rowsObj && nextPtr;
         nextPtr = nextPtr->nextPtr) {
        Tcl_ListObjAppendElement(NULL, rowsObj, NewFindingObj(trialPtr, nextPtr));
    }
    MvCloseLedger(&trialPtr->after);
    MvCloseLedger(&trialPtr->before);
    MvTableFree(trialPtr->leaders, MvGraphSlots(graphPtr), sizeof(MvNode));
    MvScratchRelease(&trialPtr->pending);
    MvMapClear(&trialPtr->findings, NULL);
    MvArenaFree(&trialPtr->arena);
    return rowsObj;
}

/*
 * Implements [engine::leaks after before id needsOrigin], on two snapshots of this process. If the
 * earlier has no graph, the findings include what was already wrong and has since been touched.
 */
static int
LeaksCmd(MvCall *callPtr)
{
    MvGraph *graphPtr = MvGetSealedGraph(callPtr);
    MvSpace *beforePtr = MvGetSpace(callPtr, callPtr->objv[0]);
    const MvWatch *watchPtr = MvGetWatch(callPtr, callPtr->objv[1], &mvOriginsKind);
    uint64_t needsOrigin;

    if (graphPtr == NULL || beforePtr == NULL || watchPtr == NULL ||
        !MvGetUnsigned(callPtr, callPtr->objv[2], "needsOrigin", &needsOrigin)) {
        return MvRaise(callPtr);
    }
    Trial trial = {
        .evidence = {.watchPtr = watchPtr, .beforePtr = beforePtr, .afterPtr = &trial.after},
        .needsOrigin = needsOrigin != 0};
    Tcl_Obj *rowsObj = HoldTrial(&trial, graphPtr, MvGraphOf(beforePtr, NULL));

    return rowsObj != NULL ? MvReturn(callPtr, rowsObj)
                           : MvRaiseNew(callPtr, MV_LIMIT, "out of memory");
}

MV_COMMANDS(Leaks) = {
    {"engine::leaks", LeaksCmd, "space before id needsOrigin", 3, 3, NULL},
    {0},
};
